"""What the fused CPU loops share. Their threads update one table with no locks (Recht et al. 2011)."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np
import torch
from numba import njit
from pydantic import Field

from wardgraph.arrays import Floats32
from wardgraph.models.threads import cores
from wardgraph_etl.settings_file import Settings

LANES = 16
# A tuple's length is part of its Numba type. Passing a row's width as one compiles the loops for that width.
Width = tuple[int, ...]


class JobSettings(Settings):
    """`learning_rate` and `epochs` default to what suits the engine."""

    engine: Literal["numba", "pyg"] = "numba"
    device: str = "cpu"
    threads: int = Field(default_factory=cores, ge=1, le=1024)
    seed: int = Field(0, ge=0)
    learning_rate: float | None = Field(None, gt=0)
    batch_size: int | None = Field(None, ge=1)

    @property
    def uses_pyg(self) -> bool:
        return self.engine == "pyg" or self.device != "cpu"


@contextmanager
def torch_session(settings: JobSettings) -> Iterator[None]:
    """PyTorch seeded and on the job's threads, and afterwards as it was."""
    threads = torch.get_num_threads()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        torch.set_num_threads(settings.threads)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def padded(table: Floats32) -> Floats32:
    """A copy whose rows fill whole cache lines. The padding is zero, gets no gradient and so stays zero."""
    width = -(-table.shape[1] // LANES) * LANES
    copy = torch.zeros(len(table), width).numpy()  # PyTorch aligns its memory to a cache line
    copy[:, : table.shape[1]] = table
    return copy


def width_of(table: Floats32) -> Width:
    return (0,) * (table.shape[1] // LANES)


@contextmanager
def as_padded(parameter: torch.Tensor) -> Iterator[Floats32]:
    """A module's parameter as a padded table, which is written back to it afterwards."""
    weights = parameter.detach().numpy()
    table = padded(weights)
    yield table
    weights[:] = table[:, : weights.shape[1]]


@njit(forceinline=True, fastmath=True)
def draw(state: np.uint64, count: int) -> tuple[np.uint64, np.int64]:
    """The next state of a 64-bit linear congruential generator, and a number below `count` from its high bits."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.int64(((state >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))
