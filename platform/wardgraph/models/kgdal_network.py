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


@dataclass
class KgdalOutput(Output):
    time_attention: Tensor  # B, T: alpha
    feature_attention: Tensor  # B, G, m: epsilon, scaled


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
        pooling: Literal["sum", "max"],
        attends_to_features: bool = True,
    ) -> None:
        """`graph_distances` has the pairs i < j of the leading groups, those that have terms."""
        super().__init__()
        self.groups = groups
        self.units = units
        self.pooling = pooling
        self.attends_to_features = attends_to_features
        self.register_buffer("group_weights", group_weights)
        self.register_buffer("graph_distances", graph_distances)
        self.lstms = nn.ModuleList(
            nn.LSTM(len(group) * channels + statics, units, batch_first=True) for group in groups
        )
        self.w_alpha = nn.Parameter(0.1 * torch.randn(len(groups) * units))
        self.w_beta = nn.Parameter(0.01 * torch.randn(steps))
        self.dropout = Dropout(dropout)
        self.dense = nn.Linear(len(groups) * units, horizons)

    def forward(self, series: Tensor, statics: Tensor, lengths: Tensor) -> KgdalOutput:
        """`series` is B, T, F, C, and only the last `lengths` steps of each window are real."""
        real = real_steps(lengths, series.shape[1])  # B, T
        hidden = self._hidden_states(series, statics, lengths, real)  # B, T, Gm

        squashed = torch.tanh(hidden)  # (10), (12)
        alpha = (squashed @ self.w_alpha).masked_fill(~real, -torch.inf).softmax(1)  # (11)
        beta = (self.w_beta @ squashed).softmax(1)  # (13)
        if not self.attends_to_features:
            beta = torch.ones_like(beta)
        epsilon = beta.unflatten(1, (len(self.groups), -1)) * self.group_weights[:, None]  # (14)
        epsilon = epsilon / epsilon.mean((1, 2), keepdim=True)  # (17)
        if self.pooling == "sum":  # (15), (16)
            pooled = (alpha[:, None] @ hidden)[:, 0]
        else:
            pooled = (hidden * alpha[:, :, None]).masked_fill(~real[:, :, None], -torch.inf).amax(1)
        hazards = self.dense(self.dropout(pooled * epsilon.flatten(1)))
        return KgdalOutput(risk_logits(hazards), hidden, alpha, epsilon)

    def regulariser(self, output: KgdalOutput) -> Tensor:
        """(20). Theta_i - Theta_j is (epsilon_i - epsilon_j) times alpha, and unit scaling cancels alpha."""
        pairs = len(self.graph_distances)
        if pairs < 3:
            return output.logits.new_zeros(())
        matched = round((1 + (1 + 8 * pairs) ** 0.5) / 2)
        first, second = torch.triu_indices(matched, matched, 1)
        distances = (output.feature_attention[:, first] - output.feature_attention[:, second]).norm(dim=2)
        gap = functional.normalize(distances, dim=1) - functional.normalize(self.graph_distances, dim=0)
        return gap.abs().mean()

    def _hidden_states(self, series: Tensor, statics: Tensor, lengths: Tensor, real: Tensor) -> Tensor:
        """(4) to (9)."""
        order = torch.tensor([feature for group in self.groups for feature in group], device=series.device)
        columns = (order[:, None] * series.shape[3] + torch.arange(series.shape[3], device=series.device)).flatten()
        ordered = series.flatten(0, 1).flatten(1).index_select(1, columns).unflatten(0, real.shape)
        parts = zip(self.lstms, ordered.split([len(group) * series.shape[3] for group in self.groups], 2), strict=True)
        if series.is_cpu and series.dtype == torch.float32 and self.units <= MOST_UNITS:
            return torch.cat([fused_states(cast(nn.LSTM, lstm), x, statics, lengths) for lstm, x in parts], 2)
        # Each window is rolled to start at step 0, so that no state comes from padding.
        statics = statics[:, None].expand(-1, series.shape[1], -1)
        states = [lstm(torch.cat([rolled(x, lengths), statics], 2))[0] for lstm, x in parts]
        return rolled(torch.cat(states, 2), -lengths).masked_fill(~real[:, :, None], 0)
