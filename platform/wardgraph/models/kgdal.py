"""KGDAL, the knowledge-graph guided double-attention LSTM of Liu et al. 2021, with its ablations and controls."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pandas as pd
import torch
from pydantic import Field, PositiveInt, TypeAdapter, model_validator
from torch import Tensor

from wardgraph.arrays import Floats
from wardgraph.groups import Grouping
from wardgraph.models.base import Arrays, State
from wardgraph.models.kgdal_latest import LatestPath
from wardgraph.models.kgdal_network import KgdalNetwork, KgdalOutput, Pooling
from wardgraph.models.kgdal_ward_networks import Guidance, HistoryNetwork
from wardgraph.models.neural import NeuralModel, NeuralSettings
from wardgraph.models.neural_training import Lesson
from wardgraph.models.samples import Folds, Samples
from wardgraph.models.threads import side_by_side
from wardgraph.windows import Cut, Windows

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge


# The history's share of the score rises with the stays that ended in death, and is half of its most at this many.
_MOST_HISTORY_SHARE = 0.5
_HALF_SHARE_DEATHS = 200
_REAL_ROWS = 16_000
_MADE_UP_ROWS = 16_000
_LATEST = "latest."


class KgdalSettings(NeuralSettings):
    """docs/models.md explains the fields."""

    design: Literal["ward", "paper"] = "ward"
    units: int = Field(16, ge=1, le=1024)
    pooling: Pooling = "sum"
    level: int = Field(1, ge=1, le=20)
    target: str | None = None
    embedding: str = "transe"
    terms: dict[str, list[str]] | None = None
    windows_per_stay: PositiveInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_design(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A paper's preprocessing brings the paper's design, and the ward's design has a training of its own."""
        is_a_papers = given.get("preprocessing", "default") != "default"
        given = {"design": "paper" if is_a_papers else cls.model_fields["design"].default} | given
        ward_defaults = {"step_hours": 3, "steps": 16, "batch_size": 128, "learning_rate": 0.01, "patience": 3}
        return ward_defaults | given if given["design"] == "ward" else given


class PaperSettings(KgdalSettings):
    design: Literal["paper"] = "paper"


class _RegularisedLesson(Lesson):
    def loss(self, targets: Tensor, network: KgdalNetwork | HistoryNetwork, output: KgdalOutput) -> Tensor:
        return super().loss(targets, network, output) + network.regulariser(output)  # (18)


class Kgdal(NeuralModel):
    """The `members` read each window's history. In the ward's design, `latest` reads its latest values too.

    The two learn apart, and the score is a weighted mean of their logits in which the history has `history_share`.
    """

    Settings = KgdalSettings
    settings: KgdalSettings
    grouping: Grouping
    latest: LatestPath | None = None
    history_share = 1.0
    _FORMAT_1_SETTINGS: ClassVar[dict[str, object]] = {"design": "paper"}
    _attends_to_features = True

    def check(self, knowledge: "Knowledge") -> None:
        super().check(knowledge)
        knowledge.grouping([], 1, self.settings.target, self.settings.embedding, None)

    def describe(self) -> dict[str, Any]:
        grouping = self.grouping
        groups = [
            {"group": group.name, "weight": float(weight), "features": group.features}
            for group, weight in zip(grouping.groups, self._graph_inputs()[0], strict=True)
        ]
        facts: dict[str, Any] = {"design": self.settings.design, "history_share": self.history_share}
        facts |= {"embedding": grouping.embedding, "target": grouping.target, "groups": groups}
        return facts | super().describe()

    @torch.inference_mode()
    def attention(self, window: Windows) -> pd.DataFrame:
        """The history's attention, as groups by the hours before the score of each step. It sums to 1.

        It shows where the network looks, and is not a reason.
        """
        series, statics, lengths = self.tensors(self.inputs(window))
        maps = []
        for member in self.members:
            output = member(series, statics, lengths)
            joint = output.time_attention[0] * output.feature_attention[0].mean(1)  # steps by groups
            maps.append((joint / joint.sum()).T.numpy())
        real = slice(-int(lengths[0]), None)
        names = pd.Index([group.name for group in self.grouping.groups], name="group")
        return pd.DataFrame(np.mean(maps, axis=0)[:, real], names, self.encoder.step_ages[real])

    def _learn(self, folds: Folds, typical: Cut, knowledge: "Knowledge") -> None:
        self.grouping = self._group(knowledge)
        super()._learn(folds, typical, knowledge)
        if self.settings.design == "ward":
            self.latest = self._learn_latest(folds, typical, knowledge)
            learned = folds.learned()
            deaths = len(np.unique(learned.windows.stay[learned.labels[:, -1] > 0]))
            self.history_share = _MOST_HISTORY_SHARE * deaths / (deaths + _HALF_SHARE_DEATHS)

    def _learn_latest(self, folds: Folds, typical: Cut, knowledge: "Knowledge") -> LatestPath:
        # Imported here, so that scoring does not load LightGBM.
        from wardgraph.models.teachers import Teachers, mixed_rows

        settings = self.settings
        teachers = Teachers.fit(settings, folds, knowledge)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            path = LatestPath.untrained(
                teachers.summariser, typical, self._positions(), self._guidance(), settings.members
            )
        drawn = folds[folds.samples.telling_rows(_REAL_ROWS, np.random.default_rng(settings.seed))]
        rows = np.concatenate([path.summariser(self.inputs(batch)) for batch in drawn.samples.windows.batches(1024)])
        column_features = path.summariser.column_features(rows.shape[1])

        def teach(member: int) -> None:
            random = np.random.default_rng([settings.seed, member])
            made_up = mixed_rows(rows[~drawn.held_by(member)], column_features, _MADE_UP_ROWS, random)
            path.teach(member, made_up, teachers.log_odds(made_up, member), random)

        side_by_side(teach, range(settings.members))
        return path

    def _logits(self, cut: Cut, fold: int | None) -> Floats:
        logits = super()._logits(cut, fold)
        if self.latest is None:
            return logits
        latest = self.latest
        [of_latest] = side_by_side(lambda own: latest.logits(own, self._members(fold)), [cut])
        return self._blend(logits, of_latest)

    def _logits_and_falls(self, cut: Cut) -> tuple[Floats, Floats]:
        logits, falls = super()._logits_and_falls(cut)
        if self.latest is None:
            return logits, falls
        [(latest_logits, latest_falls)] = side_by_side(self.latest.logits_and_falls, [cut])
        return self._blend(logits, latest_logits), self._blend(falls, latest_falls)

    def _blend(self, of_history: Floats, of_latest: Floats) -> Floats:
        """The history has horizons on its second axis. The latest values give one score for them all."""
        return self.history_share * of_history + (1 - self.history_share) * of_latest[:, None]

    def _has_smooth_grid(self) -> bool:
        return self.settings.design == "ward"

    def _group(self, knowledge: "Knowledge") -> Grouping:
        settings = self.settings
        return knowledge.grouping(self.features, settings.level, settings.target, settings.embedding, settings.terms)

    def _graph_inputs(self) -> tuple[Floats, Floats]:
        """The groups' weights, and the distances between them."""
        return self.grouping.weights(), self.grouping.pair_distances()

    def _guidance(self) -> Guidance:
        weights, distances = (torch.tensor(values, dtype=torch.float32) for values in self._graph_inputs())
        return Guidance(weights, distances, self._attends_to_features)

    def _positions(self) -> list[list[int]]:
        """Each group's features, as positions in `features`."""
        return [[self.features.index(feature) for feature in group.features] for group in self.grouping.groups]

    def _build(self) -> KgdalNetwork | HistoryNetwork:
        guidance = self._guidance()
        sizes: dict[str, Any] = {
            "channels": self.encoder.channels,
            "statics": self.encoder.statics.width,
            "horizons": self.horizons,
            "units": self.settings.units,
            "dropout": self.settings.dropout,
            "pooling": self.settings.pooling,
        }
        if self.settings.design == "ward":
            step_ages = torch.tensor(self.encoder.step_ages, dtype=torch.float32)
            return HistoryNetwork(self._positions(), guidance, step_ages, **sizes)
        return KgdalNetwork(
            self._positions(),
            guidance.weights,
            guidance.distances,
            steps=self.encoder.steps,
            attends_to_features=guidance.attends,
            **sizes,
        )

    def _lesson(self, samples: Samples, knowledge: "Knowledge") -> Lesson:
        return _RegularisedLesson(samples)

    def _state(self) -> tuple[State, Arrays]:
        state, arrays = super()._state()
        state |= {"grouping": asdict(self.grouping)}
        if self.latest:
            latest_state, latest_arrays = self.latest.state()
            state |= {"latest": latest_state, "history_share": self.history_share}
            arrays |= {_LATEST + name: array for name, array in latest_arrays.items()}
        return state, arrays

    def _restore(self, state: State, arrays: Arrays) -> None:
        self.grouping = TypeAdapter(Grouping).validate_python(state["grouping"])
        if self.settings.design == "ward":
            names = [name for name in arrays if name.startswith(_LATEST)]
            own = {name.removeprefix(_LATEST): arrays.pop(name) for name in names}
            self.latest = LatestPath.restored(
                state["latest"], own, self._positions(), self._guidance(), self.settings.members
            )
            self.history_share = state["history_share"]
        super()._restore(state, arrays)


class PaperKgdal(Kgdal):
    """The paper's equations, on any task."""

    Settings = PaperSettings


class NoGraph(Kgdal):
    """Both attentions, with equal group weights and no regulariser."""

    def _graph_inputs(self) -> tuple[Floats, Floats]:
        return np.ones(len(self.grouping.groups)), np.empty(0)


class TimeOnly(NoGraph):
    """Attention over time alone."""

    _attends_to_features = False


class ShuffledWeights(Kgdal):
    """A control: the real groups, each with another's weight and distances."""

    def _group(self, knowledge: "Knowledge") -> Grouping:
        real = super()._group(knowledge)
        order = np.random.default_rng(self.settings.seed).permutation([i for i, g in enumerate(real.groups) if g.terms])
        groups = list(real.groups)
        for own, other in zip(order, np.roll(order, 1), strict=True):
            groups[own] = replace(groups[own], terms=real.groups[other].terms)
        return replace(real, groups=groups)


class RandomGroups(Kgdal):
    """A control: groups of the real sizes, weights and distances, with the features dealt at random."""

    def _group(self, knowledge: "Knowledge") -> Grouping:
        real = super()._group(knowledge)
        dealt = iter(np.random.default_rng(self.settings.seed).permutation(self.features).tolist())
        groups = [
            replace(group, name=f"Random group {number}", features=[next(dealt) for _ in group.features])
            for number, group in enumerate(real.groups, start=1)
        ]
        return replace(real, groups=groups)
