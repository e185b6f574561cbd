"""What the models on summaries share.

Each learns one score a window, whose target is the share of horizons that the death falls within. Calibration
then gives each horizon its risk.
"""

import logging
from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import PositiveInt, TypeAdapter

from wardgraph.arrays import Flags, Floats, Floats32
from wardgraph.models.base import Arrays, Model, ModelSettings, State
from wardgraph.models.samples import Folds
from wardgraph.models.scales import Statics
from wardgraph.models.summaries import Absences, Summariser
from wardgraph.models.thinning import choose_windows, window_budget
from wardgraph.windows import Cut, Windows

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge

log = logging.getLogger(__name__)

_BATCH = 1024


class TabularSettings(ModelSettings):
    """`windows_per_stay` is how many windows to draw for each stay, on average. `thinning` has the default."""

    summaries: Literal["rich", "plain"] = "rich"
    windows_per_stay: PositiveInt | None = None


@dataclass(frozen=True)
class TableSize:
    """Of the `windows` that training offered, `windows_used` became rows. Each of the `stays` has at least one."""

    stays: int
    windows: int
    windows_used: int
    columns: int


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
    # Models from release 0.1.0 did not record it.
    _table_size: TableSize | None = None

    def describe(self) -> dict[str, Any]:
        table = asdict(self._table_size) if self._table_size else {}
        return super().describe() | table

    def member_log_odds(self, rows: Floats32, member: int) -> Floats:
        """One member's score for rows of summaries, on the calibrated scale but with no intercept."""
        return self._score(rows, slice(member, member + 1)) * self._calibration[:, 0].mean()

    def _learn(self, folds: Folds, typical: Cut, knowledge: Knowledge) -> None:
        statics = Statics.fit(typical, self.settings.preprocessing)
        self.summariser = Summariser.fit(typical, self.features, knowledge, statics, self.settings.summaries == "plain")
        stays = len(np.unique(folds.samples.windows.stay))
        columns = self.summariser(typical).shape[1]

        budget = window_budget(stays, columns, self.settings.windows_per_stay)
        used = folds[choose_windows(folds.samples, budget, np.random.default_rng(self.settings.seed))]
        self._table_size = TableSize(stays, len(folds.samples), len(used.samples), columns)
        _report(self._table_size)

        rows = self._summarise(used.samples.windows, columns)
        held = [used.held_by(member) for member in range(self.settings.members)]
        self._fit(Table(rows, used.samples.labels.mean(1), held, len(rows) / stays))

    def _summarise(self, windows: Windows, columns: int) -> Floats32:
        """Windows by columns. The table is filled in place, so that it is never in memory twice."""
        rows = np.empty((len(windows), columns), np.float32)
        for start in range(0, len(windows), _BATCH):
            batch = slice(start, start + _BATCH)
            rows[batch] = self.summariser(self.inputs(windows[batch]))
        return rows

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
        table_size = asdict(self._table_size) if self._table_size else None
        return {"summariser": asdict(self.summariser), "table_size": table_size}, self._arrays()

    def _restore(self, state: State, arrays: Arrays) -> None:
        self.summariser = TypeAdapter(Summariser).validate_python(state["summariser"])
        if table_size := state.get("table_size"):
            self._table_size = TableSize(**table_size)
        self._from_arrays(arrays)

    @abstractmethod
    def _fit(self, table: Table) -> None: ...

    @abstractmethod
    def _score(self, rows: Floats32, members: slice) -> Floats: ...

    @abstractmethod
    def _arrays(self) -> Arrays: ...

    @abstractmethod
    def _from_arrays(self, arrays: Arrays) -> None: ...


def _report(size: TableSize) -> None:
    megabytes = size.windows_used * size.columns * np.dtype(np.float32).itemsize / 1e6
    advice = " The setting windows_per_stay changes how many are used." if size.windows_used < size.windows else ""
    log.info(
        "Using %d of %d windows, from all %d stays, in a table of %.0f MB.%s",
        size.windows_used,
        size.windows,
        size.stays,
        megabytes,
        advice,
    )
