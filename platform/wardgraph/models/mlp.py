"""A shallow network on the window's means: the first baseline of Wanyan et al. 2020."""

import torch
from pydantic import Field
from torch import Tensor, nn

from wardgraph.models.layers import Dropout, Output, real_steps, risk_logits
from wardgraph.models.neural import NeuralModel, NeuralSettings


class MlpSettings(NeuralSettings):
    hidden: int = Field(64, ge=1, le=2048)


class MlpNetwork(nn.Module):
    def __init__(self, inputs: int, settings: MlpSettings, horizons: int) -> None:
        super().__init__()
        hidden = settings.hidden
        self.layers = nn.Sequential(
            nn.Linear(inputs, hidden), nn.ReLU(), Dropout(settings.dropout), nn.Linear(hidden, horizons)
        )

    def forward(self, series: Tensor, statics: Tensor, lengths: Tensor) -> Output:
        means = (series.flatten(2) * real_steps(lengths, series.shape[1])[:, :, None]).sum(1) / lengths[:, None]
        return Output(risk_logits(self.layers(torch.cat([means, statics], 1))), None)


class Mlp(NeuralModel):
    Settings = MlpSettings
    settings: MlpSettings

    def _build(self) -> nn.Module:
        inputs = len(self.features) * self.encoder.channels + self.encoder.statics.width
        return MlpNetwork(inputs, self.settings, self.horizons)
