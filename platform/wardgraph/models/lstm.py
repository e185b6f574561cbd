"""An LSTM over the measurements, beside a dense layer over the statics: the baseline of both papers.

B windows, T steps, F features, C channels.
"""

import torch
from pydantic import Field
from torch import Tensor, nn

from wardgraph.models.encoding import Encoder
from wardgraph.models.layers import Dropout, Output, risk_logits, rolled
from wardgraph.models.neural import NeuralModel, NeuralSettings


class LstmSettings(NeuralSettings):
    hidden: int = Field(96, ge=1, le=2048)
    static_units: int = Field(16, ge=1, le=2048)


class PatientEncoder(nn.Module):
    """The patient vector of Wanyan et al. 2020."""

    def __init__(self, encoder: Encoder, settings: LstmSettings) -> None:
        super().__init__()
        self.width = settings.hidden + settings.static_units
        self.lstm = nn.LSTM(len(encoder.scales) * encoder.channels, settings.hidden, batch_first=True)
        self.statics = nn.Linear(encoder.statics.width, settings.static_units)
        self.dropout = Dropout(settings.dropout)

    def forward(self, series: Tensor, statics: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The vector, B by `width`, and the state at each step. `series` is B, T, F, C."""
        states = rolled(self.lstm(rolled(series.flatten(2), lengths))[0], -lengths)
        return self.dropout(torch.cat([states[:, -1], self.statics(statics).relu()], 1)), states


class LstmNetwork(nn.Module):
    def __init__(self, patient: PatientEncoder, horizons: int) -> None:
        super().__init__()
        self.patient = patient
        self.dense = nn.Linear(patient.width, horizons)

    def forward(self, *inputs: Tensor) -> Output:
        vector, states = self.patient(*inputs)
        return Output(risk_logits(self.dense(vector)), states)


class Lstm(NeuralModel):
    Settings = LstmSettings
    settings: LstmSettings

    def _build(self) -> nn.Module:
        return LstmNetwork(PatientEncoder(self.encoder, self.settings), self.horizons)
