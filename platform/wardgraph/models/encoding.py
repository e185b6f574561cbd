"""Raw windows as a regular grid of scaled values, for the models that need one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numba import njit
from scipy.special import ndtr, ndtri

from wardgraph.arrays import Floats, Floats32, Ints, starts_of
from wardgraph.windows import Cut

CHANNELS = 3
_KNOTS = 64
_HALF_LIFE = 12  # hours
_LEAST_CATEGORY_SHARE = 0.01


@dataclass(frozen=True)
class Scale:
    """Maps a value to the normal score of its rank in the training data. Extremes stay extreme, but bounded."""

    values: list[float]
    scores: list[float]

    @classmethod
    def fit(cls, values: Floats) -> "Scale":
        values = np.sort(values[np.isfinite(values)])
        if not len(values):
            return cls([0.0], [0.0])
        knots = np.unique(np.quantile(values, ndtr(np.linspace(-3.3, 3.3, _KNOTS)), method="inverted_cdf"))
        middle_rank = (np.searchsorted(values, knots) + np.searchsorted(values, knots, side="right")) / 2
        return cls(knots.tolist(), ndtri(middle_rank / len(values)).tolist())

    def __call__(self, values: Floats) -> Floats:
        """A missing value scores 0."""
        return np.nan_to_num(np.interp(values, self.values, self.scores))


@dataclass(frozen=True)
class Encoder:
    """Everything that is fitted on the training windows to turn a `Cut` into tensors."""

    steps: int
    step_hours: float
    scales: list[Scale]
    numbers: dict[str, Scale]
    categories: dict[str, list[str]]

    @classmethod
    def fit(cls, cut: Cut, features: int, lookback: float, step_hours: float) -> "Encoder":
        categories = {}
        for name, column in cut.categories.items():
            shares = pd.Series(column).value_counts() / len(column)
            categories[name] = sorted(shares.index[shares >= _LEAST_CATEGORY_SHARE])
        return cls(
            int(np.ceil(lookback / step_hours)),
            step_hours,
            [Scale.fit(cut.value[cut.feature == feature]) for feature in range(features)],
            {name: Scale.fit(column) for name, column in _numbers(cut).items()},
            categories,
        )

    @property
    def static_width(self) -> int:
        return len(self.numbers) + sum(map(len, self.categories.values()))

    def statics(self, cut: Cut) -> Floats32:
        """Windows by `static_width`."""
        numbers = _numbers(cut)
        columns = [scale(numbers[name]) for name, scale in self.numbers.items()]
        columns += [cut.categories[name] == c for name, known in self.categories.items() for c in known]
        return np.column_stack(columns).astype(np.float32)

    def series(self, cut: Cut) -> tuple[Floats32, Ints]:
        """The grid, windows by steps by features by `CHANNELS`, and each window's number of real steps.

        The last step ends at the window's time. The channels are the step's mean score, carried forward;
        whether the step had a value; and how fresh the carried value is.
        """
        steps_ago, decay = cut.hours_ago / self.step_hours, 0.5 ** (self.step_hours / _HALF_LIFE)
        grid = _grid(cut.starts, cut.feature, steps_ago, cut.value, *self._knots, self.steps, decay)
        span = cut.numbers["hours"].copy()
        np.maximum.at(span, cut.window, cut.hours_ago)
        return grid, np.clip(span // self.step_hours + 1, 1, self.steps).astype(np.int64)

    @cached_property
    def _knots(self) -> tuple[Ints, Floats, Floats]:
        return (
            starts_of(np.array([len(scale.values) for scale in self.scales])),
            np.concatenate([scale.values for scale in self.scales]),
            np.concatenate([scale.scores for scale in self.scales]),
        )


def _numbers(cut: Cut) -> dict[str, Floats]:
    return cut.numbers | {"bmi": cut.numbers["weight"] / (cut.numbers["height"] / 100) ** 2}


@njit(cache=True, nogil=True)
def _grid(
    starts: Ints,
    feature: Ints,
    steps_ago: Floats,
    value: Floats,
    first_knot: Ints,
    knots: Floats,
    scores: Floats,
    steps: int,
    decay: float,
) -> Floats32:
    grid = np.zeros((len(starts) - 1, steps, len(first_knot) - 1, CHANNELS), np.float32)
    for window in range(len(starts) - 1):
        row, end = starts[window], starts[window + 1]
        while row < end:
            own = feature[row]
            low, high = first_knot[own], first_knot[own + 1]
            level, freshness = 0.0, 0.0
            # Step -1 takes the value from before the look-back.
            for step in range(-1, steps):
                total, count = 0.0, 0
                while row < end and feature[row] == own and steps - 1 - int(steps_ago[row]) <= step:
                    total += _score(value[row], knots, scores, low, high)
                    count += 1
                    row += 1
                freshness *= decay
                if count:
                    level = total / count
                    freshness = decay ** (int(steps_ago[row - 1]) - (steps - 1 - step))
                if step >= 0:
                    grid[window, step, own, 0] = level
                    grid[window, step, own, 1] = count > 0
                    grid[window, step, own, 2] = freshness
    return grid


@njit(cache=True, inline="always")
def _score(value: float, knots: Floats, scores: Floats, low: int, high: int) -> float:
    above = low + int(np.searchsorted(knots[low:high], value))
    if not low < above < high:
        return float(scores[min(above, high - 1)])
    share = (value - knots[above - 1]) / (knots[above] - knots[above - 1])
    return float(scores[above - 1] + share * (scores[above] - scores[above - 1]))
