"""KGDAL's two networks for a live ward: one over each group's history, and one over its latest values.

Both keep the paper's groups, its attention over them, and its guidance from the embedding.
B windows, T steps, F features, C channels, S statics, N columns, G groups, m units a group, K horizons.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from wardgraph.models.kgdal_network import GroupLstms, KgdalOutput, Pooling, guidance_loss, pool_over_time
from wardgraph.models.layers import Dropout, real_steps, risk_logits

_HISTORY_MIXING_UNITS = 32
_LATEST_MIXING_UNITS = 64
_LATEST_UNITS = 24
# At the start of training, a step's attention falls by a factor of e for each this many hours of its age.
_FIRST_MEMORY_HOURS = 6
_PIECES = 4


@dataclass(frozen=True)
class Guidance:
    """What the graph tells the attention over groups.

    `weights` has one entry a group. `distances` has the pairs i < j of the groups with terms, and may be empty.
    """

    weights: Tensor
    distances: Tensor
    attends: bool


class GroupAttention(nn.Module):
    """Equations 13, 14 and 17, from the groups' vectors instead of a weight for each step."""

    group_weights: Tensor
    graph_distances: Tensor

    def __init__(self, guidance: Guidance, units: int) -> None:
        super().__init__()
        self.attends = guidance.attends
        self.register_buffer("group_weights", guidance.weights)
        self.register_buffer("graph_distances", guidance.distances)
        width = len(guidance.weights) * units
        self.scores = nn.Linear(width, width)
        nn.init.zeros_(self.scores.weight)
        nn.init.zeros_(self.scores.bias)

    def forward(self, vectors: Tensor) -> Tensor:
        """A weight for each of the B, G, m `vectors`. A window's weights have a mean of 1."""
        attention = self.group_weights[:, None].expand_as(vectors)
        if self.attends:
            scores = self.scores(vectors.tanh().flatten(1))
            attention = attention * scores.softmax(1).view_as(vectors)
        return attention / attention.mean((1, 2), keepdim=True)


class HistoryNetwork(nn.Module):
    """An LSTM a group, attention over time that knows each step's age, then attention over groups."""

    step_ages: Tensor

    def __init__(
        self,
        groups: list[list[int]],
        guidance: Guidance,
        step_ages: Tensor,
        *,
        channels: int,
        statics: int,
        horizons: int,
        units: int,
        dropout: float,
        pooling: Pooling,
    ) -> None:
        """`step_ages` gives, for each step, how many hours before the score it lies."""
        super().__init__()
        self.pooling = pooling
        self.register_buffer("step_ages", step_ages)
        # Statics stay out of the LSTMs, which would learn to recognise single patients by them.
        self.lstms = GroupLstms(groups, channels, 0, units)
        self.relevance = nn.Parameter(0.1 * torch.randn(len(groups), units))
        self.log_forgetting = nn.Parameter(torch.zeros(len(groups)))
        self.group_attention = GroupAttention(guidance, units)
        self.mixing = nn.Linear(len(groups) * units + statics, _HISTORY_MIXING_UNITS)
        self.hazards = nn.Linear(_HISTORY_MIXING_UNITS + statics, horizons)
        self.dropout = Dropout(dropout)

    def forward(self, series: Tensor, statics: Tensor, lengths: Tensor) -> KgdalOutput:
        """`series` is B, T, F, C, and only the last `lengths` steps of each window are real."""
        real = real_steps(lengths, series.shape[1])  # B, T
        hidden = self.lstms(series, statics[:, :0], lengths)  # B, T, Gm
        by_group = hidden.unflatten(2, self.relevance.shape)  # B, T, G, m

        relevance = (by_group * self.relevance).sum(3)  # B, T, G
        forgotten = self.step_ages[:, None] * self.log_forgetting.exp() / _FIRST_MEMORY_HOURS  # T, G
        time_attention = (relevance - forgotten).masked_fill(~real[:, :, None], -torch.inf).softmax(1)  # B, T, G
        vectors = pool_over_time(by_group, time_attention, real, self.pooling)  # B, G, m

        group_attention = self.group_attention(vectors)  # B, G, m
        attended = self.dropout((vectors * group_attention).flatten(1))
        mixed = self.dropout(self.mixing(torch.cat([attended, statics], 1)).tanh())
        hazards = self.hazards(torch.cat([mixed, statics], 1))  # B, K
        return KgdalOutput(risk_logits(hazards), hidden, time_attention, group_attention)

    def regulariser(self, output: KgdalOutput) -> Tensor:
        return guidance_loss(output.feature_attention, self.group_attention.graph_distances)


@dataclass(frozen=True)
class LatestOutput:
    logit: Tensor  # B
    group_attention: Tensor  # B, G, m


class LatestNetwork(nn.Module):
    """A layer a group over the summaries of its features, attention over groups, then a layer across them."""

    def __init__(self, columns_by_group: list[int], shared_columns: int, guidance: Guidance) -> None:
        """The columns come group by group. The last `shared_columns`, such as age and severity scores, are in none."""
        super().__init__()
        self.widths = [_PIECES * columns for columns in (*columns_by_group, shared_columns)]
        self.layers = nn.ModuleList(nn.Linear(width, _LATEST_UNITS) for width in self.widths)
        self.group_attention = GroupAttention(guidance, _LATEST_UNITS)
        width = len(self.widths) * _LATEST_UNITS
        self.mixing = nn.Linear(width, _LATEST_MIXING_UNITS)
        self.output = nn.Linear(width + _LATEST_MIXING_UNITS, 1)

    def forward(self, pieces: Tensor) -> LatestOutput:
        """`pieces` is B, N, 4, from `as_pieces`."""
        inputs = pieces.flatten(1).split(self.widths, 1)
        *groups, shared = (layer(own) for layer, own in zip(self.layers, inputs, strict=True))
        vectors = torch.stack(groups, 1)  # B, G, m
        group_attention = self.group_attention(vectors)
        attended = torch.cat([(vectors * group_attention).flatten(1), shared], 1)
        mixed = functional.gelu(self.mixing(attended))
        return LatestOutput(self.output(torch.cat([attended, mixed], 1))[:, 0], group_attention)

    def regulariser(self, output: LatestOutput) -> Tensor:
        return guidance_loss(output.group_attention, self.group_attention.graph_distances)


def as_pieces(scores: Tensor) -> Tensor:
    """Each normal score as four numbers: its middle, its high tail, its low tail, and whether it is missing (NaN).

    Each tail has a weight of its own, so both extremes can raise a risk, and neither is flattened.
    """
    known = scores.nan_to_num()
    middle = known.clamp(-1, 1)
    high = (known - 0.5).relu()
    low = (-known - 0.5).relu()
    return torch.stack([middle, high, low, 0.25 * scores.isnan()], -1)
