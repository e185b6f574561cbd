"""Raw windows as a regular grid of scaled values, for the models that need one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from wardgraph.arrays import Floats, Floats32, Ints
from wardgraph.models.papers import KGDAL_BIN_HOURS, STEP_HOURS, is_flag, paper_grid
from wardgraph.models.scales import JoinedScales, Scale, Statics
from wardgraph.models.smooth_grid import CHANNELS, smooth_grid
from wardgraph.windows import Cut

_HALF_LIFE = 12  # hours


@dataclass(frozen=True)
class Encoder:
    """Everything that is fitted on the training windows to turn a `Cut` into tensors."""

    preprocessing: str
    steps: int
    step_hours: float
    scales: list[Scale]
    bins: list[int]
    flags: list[bool]
    statics: Statics
    smooth: bool = False

    @classmethod
    def fit(
        cls,
        cut: Cut,
        features: Sequence[str],
        lookback: float,
        preprocessing: str,
        step_hours: float,
        steps: int,
        smooth: bool = False,
    ) -> Encoder:
        """The grid has at most `steps` steps, except that a paper's covers its whole window.

        A `smooth` grid is `smooth_grid`'s, which has one more step for the moment of the score.
        """
        values = [cut.value[cut.feature == feature] for feature in range(len(features))]
        flags = [is_flag(own) for own in values]
        if preprocessing == "default":
            steps, scales = min(steps, int(np.ceil(lookback / step_hours))), [Scale.by_rank(own) for own in values]
        else:
            step_hours = STEP_HOURS[preprocessing]
            steps = int(np.ceil(lookback / step_hours))
            scales = [Scale([0, 1], [0, 1]) if is_flag(own) else Scale.standard(own) for own in values]
        bins = [KGDAL_BIN_HOURS.get(feature, 1) if preprocessing == "kgdal-paper" else 1 for feature in features]
        smooth = smooth and preprocessing == "default"
        statics = Statics.fit(cut, preprocessing)
        return cls(preprocessing, steps + smooth, step_hours, scales, bins, flags, statics, smooth)

    @property
    def channels(self) -> int:
        return CHANNELS if self.preprocessing == "default" else 1

    def series(self, cut: Cut) -> tuple[Floats32, Ints]:
        """The grid, windows by steps by features by channels, and each window's number of real steps.

        The last step ends at the window's time. The default channels are the step's mean score, carried forward;
        whether the step had a value; and how fresh the carried value is. A feature with no values is all zeros.
        `smooth_grid` has the channels of a smooth grid.
        """
        rows = (cut.starts, cut.feature, cut.hours_ago / self.step_hours, self._joined(cut.feature, cut.value))
        if self.smooth:
            grid = smooth_grid(*rows, self.steps, len(self.scales), self.step_hours / _HALF_LIFE)
        elif self.preprocessing == "default":
            grid = _grid(*rows, self.steps, len(self.scales), 0.5 ** (self.step_hours / _HALF_LIFE))
        else:
            fill = self.preprocessing == "kgdal-paper"
            grid = paper_grid(*rows, self.steps, np.array(self.bins), np.array(self.flags), fill)
        span = cut.numbers["hours"].copy()
        np.maximum.at(span, cut.window, cut.hours_ago)
        lengths = np.minimum(span, cut.lookback) // self.step_hours + 1 + self.smooth
        return grid, np.clip(lengths, 1, self.steps).astype(np.int64)

    @property
    def step_ages(self) -> Floats:
        """For each step, oldest first, the hours from its middle (smooth) or its end (otherwise) to the score."""
        steps_back = np.arange(self.steps)[::-1]
        return np.maximum(steps_back - 0.5 * self.smooth, 0) * self.step_hours

    @cached_property
    def _joined(self) -> JoinedScales:
        return JoinedScales.of(self.scales)


@njit(cache=True, nogil=True)
def _grid(
    starts: Ints, feature: Ints, steps_ago: Floats, score: Floats, steps: int, features: int, decay: float
) -> Floats32:
    grid = np.zeros((len(starts) - 1, steps, features, CHANNELS), np.float32)
    for window in range(len(starts) - 1):
        row, end = starts[window], starts[window + 1]
        while row < end:
            own = feature[row]
            level, freshness = 0.0, 0.0
            # Step -1 takes the latest value from before the grid.
            for step in range(-1, steps):
                total, count = 0.0, 0
                while row < end and feature[row] == own and steps - 1 - int(steps_ago[row]) <= step:
                    total += score[row]
                    count += 1
                    row += 1
                freshness *= decay
                if count:
                    level = total / count if step >= 0 else score[row - 1]
                    freshness = 1.0 if step >= 0 else decay ** (int(steps_ago[row - 1]) - steps)
                if step >= 0:
                    grid[window, step, own, 0] = level
                    grid[window, step, own, 1] = count > 0
                    grid[window, step, own, 2] = freshness
    return grid
