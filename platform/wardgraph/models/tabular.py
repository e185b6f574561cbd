"""What the models on summaries share.

Each learns one score a window, whose target is the share of horizons that the death falls within. Calibration
then gives each horizon its risk.
"""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import TypeAdapter

from wardgraph.arrays import Flags, Floats, Floats32
from wardgraph.models.base import Arrays, Model, ModelSettings, State
from wardgraph.models.samples import Folds
from wardgraph.models.scales import Statics
from wardgraph.models.summaries import Absences, Summariser
from wardgraph.windows import Cut

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge

_MOST_CELLS = 60_000_000
# A stay's windows are much alike, so more of them add time and little else.
_WINDOWS_A_STAY = 12
_FEWEST_ROWS = 10_000


class TabularSettings(ModelSettings):
    summaries: Literal["rich", "plain"] = "rich"


@dataclass(frozen=True)
class Table:
    """`held` has a mask a member. `repeats` is rows a stay, by which any count of rows must be scaled."""

    rows: Floats32
    targets: Floats
    held: list[Flags]
    repeats: float

    def loss(self, held_logits: list[Floats]) -> float:
        """Cross-entropy over all members' held-out rows. One member's alone are too few to choose by."""
        logits, targets = np.concatenate(held_logits), np.concatenate([self.targets[own] for own in self.held])
        return float(np.mean(np.logaddexp(0, logits) - targets * logits))


class TabularModel(Model):
    settings: TabularSettings
    summariser: Summariser

    def _learn(self, folds: Folds, typical: Cut, knowledge: "Knowledge") -> None:
        statics = Statics.fit(typical, self.settings.preprocessing)
        self.summariser = Summariser.fit(typical, self.features, knowledge, statics, self.settings.summaries == "plain")
        stays, width = len(np.unique(folds.samples.windows.stay)), self.summariser(typical).shape[1]
        count = min(max(_WINDOWS_A_STAY * stays, _FEWEST_ROWS), _MOST_CELLS // width)
        folds = folds[folds.samples.telling_rows(count, np.random.default_rng(self.settings.seed))]
        rows = np.concatenate([self.summariser(self.cut(batch)) for batch in folds.samples.windows.batches(1024)])
        held = [folds.held_by(member) for member in range(self.settings.members)]
        self._fit(Table(rows, folds.samples.labels.mean(1), held, max(len(rows) / stays, 1)))

    def _logits(self, cut: Cut, fold: int | None) -> Floats:
        return np.tile(self._score(self.summariser(cut), self._members(fold))[:, None], self.horizons).astype(float)

    def _logits_and_falls(self, cut: Cut) -> tuple[Floats, Floats]:
        logits, falls = self._score_and_falls(*self.summariser.with_absences(cut))
        return np.tile(logits[:, None], self.horizons).astype(float), np.repeat(falls[:, None], self.horizons, 1)

    def _score_and_falls(self, rows: Floats32, absences: Absences) -> tuple[Floats, Floats]:
        """And, as windows by features, how far it falls without each. A subclass may know a quicker way."""
        whole, falls = self._score(rows, slice(None)), np.zeros((len(rows), len(self.features)))
        for feature in np.unique(absences.feature):
            own, without = absences.feature == feature, rows.copy()
            without[absences.window[own], absences.column[own]] = absences.value[own]
            falls[:, feature] = whole - self._score(without, slice(None))
        return whole, falls

    def _state(self) -> tuple[State, Arrays]:
        return {"summariser": asdict(self.summariser)}, self._arrays()

    def _restore(self, state: State, arrays: Arrays) -> None:
        self.summariser = TypeAdapter(Summariser).validate_python(state["summariser"])
        self._from_arrays(arrays)

    @abstractmethod
    def _fit(self, table: Table) -> None: ...

    @abstractmethod
    def _score(self, rows: Floats32, members: slice) -> Floats: ...

    @abstractmethod
    def _arrays(self) -> Arrays: ...

    @abstractmethod
    def _from_arrays(self, arrays: Arrays) -> None: ...
