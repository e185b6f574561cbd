"""Random scores: the floor of any comparison. A window's score is a hash of its values, so it is repeatable."""

import zlib
from typing import TYPE_CHECKING

import numpy as np

from wardgraph.arrays import Floats
from wardgraph.models.base import Arrays, Model, State
from wardgraph.models.samples import Folds
from wardgraph.windows import Cut

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge


class Chance(Model):
    def _learn(self, folds: Folds, typical: Cut, knowledge: Knowledge) -> None:
        """There is nothing to learn."""

    def _logits(self, cut: Cut, fold: int | None) -> Floats:
        windows = np.split(cut.value + cut.hours_ago, cut.starts[1:-1])
        hashes = [zlib.crc32(np.sort(values).tobytes(), self.settings.seed % 2**32) / 2**32 for values in windows]
        return np.tile(np.array(hashes)[:, None], self.horizons)

    def _state(self) -> tuple[State, Arrays]:
        return {}, {}

    def _restore(self, state: State, arrays: Arrays) -> None:
        """Nothing was stored."""
