"""KGDAL, the knowledge-graph guided double-attention LSTM of Liu et al. 2021, with its ablations and controls."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import torch
from pydantic import Field, TypeAdapter
from torch import Tensor

from wardgraph.arrays import Floats
from wardgraph.groups import Grouping
from wardgraph.models.base import Arrays, State
from wardgraph.models.kgdal_network import KgdalNetwork, KgdalOutput
from wardgraph.models.neural import NeuralModel, NeuralSettings
from wardgraph.models.neural_training import Lesson
from wardgraph.models.samples import Folds, Samples
from wardgraph.windows import Cut, Windows

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge


class KgdalSettings(NeuralSettings):
    units: int = Field(16, ge=1, le=1024)
    pooling: Literal["sum", "max"] = "sum"
    level: int = Field(1, ge=1, le=20)
    target: str | None = None
    embedding: str = "transe"
    terms: dict[str, list[str]] | None = None


class _RegularisedLesson(Lesson):
    def loss(self, targets: Tensor, network: KgdalNetwork, output: KgdalOutput) -> Tensor:
        return super().loss(targets, network, output) + network.regulariser(output)  # (18)


class Kgdal(NeuralModel):
    Settings = KgdalSettings
    settings: KgdalSettings
    grouping: Grouping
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
        return {"embedding": grouping.embedding, "target": grouping.target, "groups": groups} | super().describe()

    @torch.inference_mode()
    def attention(self, window: Windows) -> pd.DataFrame:
        """Groups by the hours before the score at which each step ends; it sums to 1. It is not a reason."""
        series, statics, lengths = self.tensors(self.cut(window))
        outputs = [member(series, statics, lengths) for member in self.members]
        maps = [torch.outer(output.feature_attention[0].mean(1), output.time_attention[0]) for output in outputs]
        shares = np.mean([own.numpy() / float(own.sum()) for own in maps], axis=0)[:, -int(lengths[0]) :]
        hours = np.arange(shares.shape[1])[::-1] * self.encoder.step_hours
        return pd.DataFrame(shares, pd.Index([group.name for group in self.grouping.groups], name="group"), hours)

    def _learn(self, folds: Folds, typical: Cut, knowledge: "Knowledge") -> None:
        self.grouping = self._group(knowledge)
        super()._learn(folds, typical, knowledge)

    def _group(self, knowledge: "Knowledge") -> Grouping:
        settings = self.settings
        return knowledge.grouping(self.features, settings.level, settings.target, settings.embedding, settings.terms)

    def _graph_inputs(self) -> tuple[Floats, Floats]:
        """The groups' weights, and the distances between them."""
        return self.grouping.weights(), self.grouping.pair_distances()

    def _build(self) -> KgdalNetwork:
        weights, distances = (torch.tensor(values, dtype=torch.float32) for values in self._graph_inputs())
        return KgdalNetwork(
            [[self.features.index(feature) for feature in group.features] for group in self.grouping.groups],
            weights,
            distances,
            channels=self.encoder.channels,
            statics=self.encoder.statics.width,
            steps=self.encoder.steps,
            horizons=self.horizons,
            units=self.settings.units,
            dropout=self.settings.dropout,
            pooling=self.settings.pooling,
            attends_to_features=self._attends_to_features,
        )

    def _lesson(self, samples: Samples, knowledge: "Knowledge") -> Lesson:
        return _RegularisedLesson(samples)

    def _state(self) -> tuple[State, Arrays]:
        state, arrays = super()._state()
        return state | {"grouping": asdict(self.grouping)}, arrays

    def _restore(self, state: State, arrays: Arrays) -> None:
        self.grouping = TypeAdapter(Grouping).validate_python(state["grouping"])
        super()._restore(state, arrays)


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
