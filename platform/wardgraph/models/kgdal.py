"""KGDAL, the knowledge-graph guided double-attention LSTM of Liu et al. 2021."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal

import torch
from pydantic import Field, TypeAdapter
from torch import Tensor

from wardgraph.groups import Grouping
from wardgraph.models.base import Arrays, Samples
from wardgraph.models.encoding import CHANNELS
from wardgraph.models.kgdal_network import KgdalNetwork, KgdalOutput
from wardgraph.models.neural import NeuralModel, NeuralSettings

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge


class KgdalSettings(NeuralSettings):
    units: int = Field(16, ge=1, le=1024)
    pooling: Literal["sum", "max"] = "sum"
    level: int = Field(1, ge=1, le=20)
    target: str | None = None
    embedding: str = "transe"


class Kgdal(NeuralModel):
    Settings = KgdalSettings
    settings: KgdalSettings
    grouping: Grouping

    def describe(self) -> dict[str, Any]:
        grouping = self.grouping
        groups = [
            {"group": group.name, "weight": float(weight), "features": group.features}
            for group, weight in zip(grouping.groups, grouping.weights(), strict=True)
        ]
        return {"embedding": grouping.embedding, "target": grouping.target, "groups": groups}

    def _learn(self, train: Samples, validation: Samples, knowledge: "Knowledge") -> None:
        self.grouping = knowledge.grouping(
            self.features, self.settings.level, self.settings.target, self.settings.embedding
        )
        super()._learn(train, validation, knowledge)

    def _build(self) -> KgdalNetwork:
        return KgdalNetwork(
            [[self.features.index(feature) for feature in group.features] for group in self.grouping.groups],
            torch.tensor(self.grouping.weights(), dtype=torch.float32),
            torch.tensor(self.grouping.pair_distances(), dtype=torch.float32),
            channels=CHANNELS,
            statics=self.encoder.static_width,
            steps=self.encoder.steps,
            horizons=self.horizons,
            units=self.settings.units,
            dropout=self.settings.dropout,
            pooling=self.settings.pooling,
        )

    def _loss(self, network: KgdalNetwork, output: KgdalOutput, labels: Tensor) -> Tensor:
        return super()._loss(network, output, labels) + network.regulariser(output)  # (18)

    def _state(self) -> tuple[dict[str, Any], Arrays]:
        state, arrays = super()._state()
        return state | {"grouping": asdict(self.grouping)}, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        self.grouping = TypeAdapter(Grouping).validate_python(state["grouping"])
        super()._restore(state, arrays)
