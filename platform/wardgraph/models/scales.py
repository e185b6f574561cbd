"""Values and static facts as numbers of a modest size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numba import njit
from scipy.special import ndtr, ndtri

from wardgraph.arrays import Floats, Floats32, Ints, starts_of
from wardgraph.models.papers import STATICS
from wardgraph.windows import Cut

_KNOTS = 64
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Scale:
    """A piecewise linear map from values to scores, constant beyond its ends."""

    values: list[float]
    scores: list[float]

    @classmethod
    def by_rank(cls, values: Floats, knots: int = _KNOTS) -> Scale:
        """The normal score of a value's rank in the training data. Extremes stay extreme, but bounded."""
        values = np.sort(values[np.isfinite(values)])
        if not len(values):
            return cls([0.0], [0.0])
        chosen = np.unique(values[(ndtr(np.linspace(-3.3, 3.3, knots)) * len(values)).astype(int)])
        middle_rank = (np.searchsorted(values, chosen) + np.searchsorted(values, chosen, side="right")) / 2
        return cls(chosen.tolist(), ndtri(middle_rank / len(values)).tolist())

    @classmethod
    def standard(cls, values: Floats) -> Scale:
        """The z-score."""
        if not len(values) or not np.ptp(values):
            return cls([0.0], [0.0])
        ends = np.array([values.min(), values.max()])
        return cls(ends.tolist(), ((ends - values.mean()) / values.std()).tolist())

    def __call__(self, values: Floats) -> Floats:
        """A missing value scores 0."""
        return np.nan_to_num(np.interp(values, self.values, self.scores))


@dataclass(frozen=True)
class JoinedScales:
    """Many scales end to end, so that one compiled loop applies them all."""

    starts: Ints
    knots: Floats

    @classmethod
    def of(cls, scales: list[Scale]) -> JoinedScales:
        knots = np.hstack([[scale.values, scale.scores] for scale in scales]).astype(float, order="C")
        return cls(starts_of(np.array([len(scale.values) for scale in scales])), knots)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __call__(self, scale: Ints, values: Floats) -> Floats:
        """Each value on the scale of that number. A missing value scores 0."""
        return _scores(scale, values, self.starts, *self.knots)


@dataclass(frozen=True)
class Statics:
    """What is known of a window besides its measurements. Rare categories and comorbidities are left out."""

    numbers: dict[str, Scale]
    categories: dict[str, list[str]]
    comorbidities: list[str]

    @classmethod
    def fit(cls, cut: Cut, preprocessing: str) -> Statics:
        used = STATICS.get(preprocessing, {*_numbers(cut), *cut.categories, "comorbidities"})
        shares = {name: pd.Series(column).value_counts() / len(cut) for name, column in cut.categories.items()}
        return cls(
            {name: Scale.by_rank(column) for name, column in _numbers(cut).items() if name in used},
            {name: sorted(own.index[own >= _LEAST_SHARE]) for name, own in shares.items() if name in used},
            [name for name, has in cut.comorbidities.items() if has.mean() >= _LEAST_SHARE and "comorbidities" in used],
        )

    @property
    def width(self) -> int:
        return len(self.numbers) + sum(map(len, self.categories.values())) + len(self.comorbidities)

    def __call__(self, cut: Cut) -> Floats32:
        """Windows by `width`."""
        numbers = _numbers(cut)
        columns = [scale(numbers[name]) for name, scale in self.numbers.items()]
        columns += [cut.categories[name] == c for name, known in self.categories.items() for c in known]
        columns += [cut.comorbidities.get(name, np.zeros(len(cut))).astype(float) for name in self.comorbidities]
        return np.column_stack(columns).astype(np.float32)


def _numbers(cut: Cut) -> dict[str, Floats]:
    return cut.numbers | {"bmi": cut.numbers["weight"] / (cut.numbers["height"] / 100) ** 2}


@njit(cache=True, nogil=True)
def _scores(feature: Ints, value: Floats, first_knot: Ints, knots: Floats, scores: Floats) -> Floats:
    result = np.zeros(len(value))
    for row in range(len(value)):
        if np.isnan(value[row]):
            continue
        low, high = first_knot[feature[row]], first_knot[feature[row] + 1] - 1
        if not knots[low] < value[row] < knots[high]:
            result[row] = scores[low] if value[row] <= knots[low] else scores[high]
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if knots[middle] <= value[row] else (low, middle)
        result[row] = scores[low] + (value[row] - knots[low]) / (knots[high] - knots[low]) * (
            scores[high] - scores[low]
        )
    return result
