"""The KGDAL network: Liu et al. 2021, equations 4 to 20. docs/models.md lists our readings of its gaps.

B windows, T steps, F features, C channels, S statics, G groups, m units a group, K horizons.
"""

from dataclasses import dataclass
from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from wardgraph.models.layers import Dropout, Output, real_steps, risk_logits, rolled
from wardgraph.models.small_lstm import MOST_UNITS, fused_states

Pooling = Literal["sum", "max"]


@dataclass
class KgdalOutput(Output):
    time_attention: Tensor  # B, T, G: alpha, which the paper's groups share
    feature_attention: Tensor  # B, G, m: epsilon, scaled


class GroupLstms(nn.ModuleList):
    """Equations 4 to 9: an LSTM for each group, whose input is the group's features and then the statics."""

    def __init__(self, groups: list[list[int]], channels: int, statics: int, units: int) -> None:
        super().__init__(nn.LSTM(len(group) * channels + statics, units, batch_first=True) for group in groups)
        self.groups = groups
        self.units = units

    def forward(self, series: Tensor, statics: Tensor, lengths: Tensor) -> Tensor:
        """The hidden states, B, T, Gm. They are zero before the last `lengths` steps."""
        _, steps, _, channels = series.shape
        order = torch.tensor([feature for group in self.groups for feature in group], device=series.device)
        columns = (order[:, None] * channels + torch.arange(channels, device=series.device)).flatten()
        ordered = series.flatten(0, 1).flatten(1).index_select(1, columns).unflatten(0, series.shape[:2])
        parts = zip(self, ordered.split([len(group) * channels for group in self.groups], 2), strict=True)
        if series.is_cpu and series.dtype == torch.float32 and self.units <= MOST_UNITS:
            return torch.cat([fused_states(cast(nn.LSTM, lstm), x, statics, lengths) for lstm, x in parts], 2)
        # Each window is rolled to start at step 0, so that no state comes from padding.
        statics = statics[:, None].expand(-1, steps, -1)
        states = [lstm(torch.cat([rolled(x, lengths), statics], 2))[0] for lstm, x in parts]
        return rolled(torch.cat(states, 2), -lengths).masked_fill(~real_steps(lengths, steps)[:, :, None], 0)


class KgdalNetwork(nn.Module):
    group_weights: Tensor
    graph_distances: Tensor

    def __init__(
        self,
        groups: list[list[int]],
        group_weights: Tensor,
        graph_distances: Tensor,
        *,
        channels: int,
        statics: int,
        steps: int,
        horizons: int,
        units: int,
        dropout: float,
        pooling: Pooling,
        attends_to_features: bool = True,
    ) -> None:
        """`graph_distances` has the pairs i < j of the leading groups, those that have terms."""
        super().__init__()
        self.pooling = pooling
        self.attends_to_features = attends_to_features
        self.register_buffer("group_weights", group_weights)
        self.register_buffer("graph_distances", graph_distances)
        self.lstms = GroupLstms(groups, channels, statics, units)
        self.w_alpha = nn.Parameter(0.1 * torch.randn(len(groups) * units))
        self.w_beta = nn.Parameter(0.01 * torch.randn(steps))
        self.dropout = Dropout(dropout)
        self.dense = nn.Linear(len(groups) * units, horizons)

    def forward(self, series: Tensor, statics: Tensor, lengths: Tensor) -> KgdalOutput:
        """`series` is B, T, F, C, and only the last `lengths` steps of each window are real."""
        real = real_steps(lengths, series.shape[1])  # B, T
        hidden = self.lstms(series, statics, lengths)  # B, T, Gm

        squashed = torch.tanh(hidden)  # (10), (12)
        alpha = (squashed @ self.w_alpha).masked_fill(~real, -torch.inf).softmax(1)  # (11)
        beta = (self.w_beta @ squashed).softmax(1)  # (13)
        if not self.attends_to_features:
            beta = torch.ones_like(beta)
        groups = len(self.lstms)
        epsilon = beta.unflatten(1, (groups, -1)) * self.group_weights[:, None]  # (14)
        epsilon = epsilon / epsilon.mean((1, 2), keepdim=True)  # (17)
        alpha = alpha[:, :, None].expand(-1, -1, groups)
        pooled = pool_over_time(hidden.unflatten(2, (groups, -1)), alpha, real, self.pooling)  # (15), (16)
        hazards = self.dense(self.dropout((pooled * epsilon).flatten(1)))
        return KgdalOutput(risk_logits(hazards), hidden, alpha, epsilon)

    def regulariser(self, output: KgdalOutput) -> Tensor:
        return guidance_loss(output.feature_attention, self.graph_distances)


def pool_over_time(hidden: Tensor, attention: Tensor, real: Tensor, pooling: Pooling) -> Tensor:
    """B, G, m: the states (B, T, G, m) times their attention (B, T, G), pooled over the `real` steps (B, T)."""
    weighted = hidden * attention[..., None]
    if pooling == "sum":
        return weighted.sum(1)
    return weighted.masked_fill(~real[:, :, None, None], -torch.inf).amax(1)


def guidance_loss(feature_attention: Tensor, graph_distances: Tensor) -> Tensor:
    """Equation 20: groups that lie close in the embedding should get similar attention.

    Theta_i - Theta_j is (epsilon_i - epsilon_j) times alpha, and unit scaling cancels alpha.
    """
    pairs = len(graph_distances)
    if pairs < 3:
        return feature_attention.new_zeros(())
    matched = round((1 + (1 + 8 * pairs) ** 0.5) / 2)
    first, second = torch.triu_indices(matched, matched, 1)
    distances = (feature_attention[:, first] - feature_attention[:, second]).norm(dim=2)
    gap = functional.normalize(distances, dim=1) - functional.normalize(graph_distances, dim=0)
    return gap.abs().mean()
