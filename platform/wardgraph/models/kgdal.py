"""KGDAL, the knowledge-graph guided double-attention LSTM of Liu et al. 2021."""

from dataclasses import asdict
from functools import partial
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
from wardgraph.models.threads import on_one_thread
from wardgraph.windows import Cut, Windows

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge


_WARD_DEFAULTS: dict[str, Any] = {"step_hours": 3, "steps": 16, "batch_size": 128, "learning_rate": 0.01, "patience": 3}
# The history's share of the score rises with the stays that ended in death, and is half of its most at this many.
_MOST_HISTORY_SHARE = 0.5
_HALF_SHARE_DEATHS = 200
_LATEST_PREFIX = "latest."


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
        if given.get("preprocessing", "default") != "default":
            given = {"design": "paper"} | given
        if given.get("design", cls.model_fields["design"].default) == "ward":
            given = _WARD_DEFAULTS | given
        return given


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

    def check(self, knowledge: Knowledge) -> None:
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

    def _learn(self, folds: Folds, typical: Cut, knowledge: Knowledge) -> None:
        self.grouping = self._group(knowledge)
        super()._learn(folds, typical, knowledge)
        if self.settings.design == "ward":
            self.latest = self._learn_latest(folds, typical, knowledge)
            learned = folds.learned()
            deaths = len(np.unique(learned.windows.stay[learned.labels[:, -1] > 0]))
            self.history_share = _MOST_HISTORY_SHARE * deaths / (deaths + _HALF_SHARE_DEATHS)

    def _learn_latest(self, folds: Folds, typical: Cut, knowledge: Knowledge) -> LatestPath:
        # Imported here, so that scoring does not load LightGBM.
        from wardgraph.models.teachers import Teachers

        settings = self.settings
        teachers = Teachers.fit(settings, folds, knowledge)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            path = LatestPath.untrained(
                teachers.summariser, typical, self._positions(), self._guidance(), settings.members
            )
        teachers.teach(path, folds)
        return path

    def _logits(self, cut: Cut, fold: int | None) -> Floats:
        logits = super()._logits(cut, fold)
        if self.latest is None:
            return logits
        of_latest = on_one_thread(partial(self.latest.logits, cut, self._members(fold)))
        return self._blend(logits, of_latest)

    def _logits_and_falls(self, cut: Cut) -> tuple[Floats, Floats]:
        logits, falls = super()._logits_and_falls(cut)
        if self.latest is None:
            return logits, falls
        latest_logits, latest_falls = on_one_thread(partial(self.latest.logits_and_falls, cut))
        return self._blend(logits, latest_logits), self._blend(falls, latest_falls)

    def _blend(self, of_history: Floats, of_latest: Floats) -> Floats:
        """The history has horizons on its second axis. The latest values give one score for them all."""
        return self.history_share * of_history + (1 - self.history_share) * of_latest[:, None]

    def _has_smooth_grid(self) -> bool:
        return self.settings.design == "ward"

    def _group(self, knowledge: Knowledge) -> Grouping:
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

    def _lesson(self, samples: Samples, knowledge: Knowledge) -> Lesson:
        return _RegularisedLesson(samples)

    def _state(self) -> tuple[State, Arrays]:
        state, arrays = super()._state()
        state |= {"grouping": asdict(self.grouping)}
        if self.latest:
            latest_state, latest_arrays = self.latest.state()
            state |= {"latest": latest_state, "history_share": self.history_share}
            arrays |= {_LATEST_PREFIX + name: array for name, array in latest_arrays.items()}
        return state, arrays

    def _restore(self, state: State, arrays: Arrays) -> None:
        self.grouping = TypeAdapter(Grouping).validate_python(state["grouping"])
        if self.settings.design == "ward":
            names = [name for name in arrays if name.startswith(_LATEST_PREFIX)]
            own = {name.removeprefix(_LATEST_PREFIX): arrays.pop(name) for name in names}
            self.latest = LatestPath.restored(
                state["latest"], own, self._positions(), self._guidance(), self.settings.members
            )
            self.history_share = state["history_share"]
        super()._restore(state, arrays)


class PaperKgdal(Kgdal):
    """The paper's equations, on any task."""

    Settings = PaperSettings
