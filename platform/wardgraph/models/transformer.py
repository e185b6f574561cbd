"""A Transformer encoder over the steps of a window. B windows, T steps."""

import torch
from pydantic import Field
from torch import Tensor, nn

from wardgraph.models.encoding import Encoder
from wardgraph.models.layers import Dropout, Output, real_steps, risk_logits
from wardgraph.models.neural import NeuralModel, NeuralSettings

_HEADS = 4


class TransformerSettings(NeuralSettings):
    hidden: int = Field(32, ge=_HEADS, le=2048, multiple_of=_HEADS)
    layers: int = Field(1, ge=1, le=24)
    feature_dropout: float = Field(0.15, ge=0, lt=1)
    forecasting: float = Field(0.5, ge=0)
    weight_decay: float = Field(0.05, ge=0)


class TransformerNetwork(nn.Module):
    def __init__(self, encoder: Encoder, settings: TransformerSettings, horizons: int) -> None:
        super().__init__()
        hidden = settings.hidden
        self.series = nn.Linear(len(encoder.scales) * encoder.channels, hidden)
        self.statics = nn.Linear(encoder.statics.width, hidden)
        self.places = nn.Parameter(0.1 * torch.randn(encoder.steps, hidden))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(hidden, _HEADS, 2 * hidden, dropout=0, batch_first=True, norm_first=True)
            for _ in range(settings.layers)
        )
        self.dropout = Dropout(settings.dropout)
        self.dense = nn.Linear(hidden, horizons)

    def forward(self, series: Tensor, statics: Tensor, lengths: Tensor) -> Output:
        states = self.dropout(self.series(series.flatten(2))) + self.statics(statics)[:, None] + self.places
        # A step sees itself and the real steps before it, so its state can forecast.
        step = torch.arange(series.shape[1], device=series.device)
        seen = (real_steps(lengths, len(step))[:, None] & (step < step[:, None])) | (step == step[:, None])  # B, T, T
        for layer in self.layers:
            states = layer(states, ~seen.repeat_interleave(_HEADS, 0))
        return Output(risk_logits(self.dense(self.dropout(states[:, -1]))), states)


class Transformer(NeuralModel):
    Settings = TransformerSettings
    settings: TransformerSettings

    def _build(self) -> nn.Module:
        return TransformerNetwork(self.encoder, self.settings, self.horizons)
