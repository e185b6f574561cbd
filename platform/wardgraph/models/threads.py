"""Small networks side by side, one a core.

PyTorch's own threads gain little on networks this small, and they spin while they wait: two jobs that share
the cores each run thirty times as slowly.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

T = TypeVar("T")
R = TypeVar("R")


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        torch.set_num_threads(cores)


class Dropout(nn.Module):
    """Dropout with its own generator, so that a seed gives the same network however the threads interleave."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self._share = share
        self._random = np.random.default_rng(int(torch.randint(2**62, ())))

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        kept = torch.from_numpy(self._random.random(values.shape, np.float32) >= self._share)
        return values * kept.to(values.device) / (1 - self._share)
