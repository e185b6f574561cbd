"""What the networks share. B windows, T steps, K horizons."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wardgraph.processes import process_rank


@dataclass
class Output:
    logits: Tensor  # B, K: the log-odds of death by each horizon
    states: Tensor | None  # B, T, any: what the network knew at each step, for forecasting the next

    unbatched: ClassVar[tuple[str, ...]] = ()  # the fields that do not have a row a window


def risk_logits(hazard_logits: Tensor) -> Tensor:
    """From the hazard of each interval between horizons, so that risk cannot fall as the horizon grows."""
    alive = functional.logsigmoid(-hazard_logits).cumsum(1).clamp(max=-1e-12)
    return torch.log(-torch.expm1(alive)) - alive


def real_steps(lengths: Tensor, steps: int) -> Tensor:
    """B, T. Windows align on their last step."""
    return torch.arange(steps, device=lengths.device) >= steps - lengths[:, None]


def rolled(values: Tensor, shifts: Tensor) -> Tensor:
    """Each window moved later by its shift, wrapping round. Shifting by its length starts it at step 0."""
    batch, steps = values.shape[:2]
    if not (shifts % steps).any():
        return values
    step = (torch.arange(steps, device=values.device) - shifts[:, None]) % steps
    rows = step + steps * torch.arange(batch, device=values.device)[:, None]
    return values.flatten(0, 1).index_select(0, rows.flatten()).view_as(values)


class Dropout(nn.Module):
    """Dropout with its own generator, so that a seed gives the same network however the threads interleave."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self._share = share
        self._random = np.random.default_rng(int(torch.randint(2**62, ())) + process_rank())

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        kept = torch.from_numpy(self._random.random(values.shape, np.float32) >= self._share)
        return values * kept.to(values.device) / (1 - self._share)
