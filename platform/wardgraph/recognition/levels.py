"""Measurements as coarse levels, which can be compared after a change of units or of rounding."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from wardgraph.arrays import Floats, Ints
from wardgraph.stays import Stays
from wardgraph_cypher.times import MINUTE

Levels = NDArray[np.uint8]

LEVELS = 256
NO_LEVEL = 0
# Levels this close agree, and levels further apart than CONTRADICTION cannot be two copies of one value.
AGREEMENT = 1
CONTRADICTION = 4

_MOST_FEATURES = 32
_MOST_SAMPLED = 100_000
_LEVELS_PER_SPREAD = 21
# From the 10th to the 90th centile of a normal distribution, in standard deviations.
_SPREADS_BETWEEN_DECILES = 2.56


@dataclass(frozen=True)
class Scale:
    """A feature's median and spread in the training stays."""

    centre: float
    spread: float


class Readings(NamedTuple):
    """Stay i has the rows `first[i, j]:last[i, j]` of the feature with the j-th scale, in order of time.

    `minute` counts from the stay's admission. A retraction has NO_LEVEL.
    """

    first: Ints
    last: Ints
    minute: NDArray[np.int32]
    level: Levels


def fit_scales(stays: Stays) -> dict[str, Scale]:
    """Fit a scale to each of the most widely measured features, unless it never varies."""
    stays_measured = np.bincount(stays.series_feature, minlength=len(stays.features))
    feature_of_row = np.repeat(stays.series_feature.astype(np.int32), np.diff(stays.first_value))
    scales = {}
    for feature in np.argsort(-stays_measured, kind="stable")[:_MOST_FEATURES]:
        values = stays.value[(feature_of_row == feature) & ~np.isnan(stays.value)][:_MOST_SAMPLED]
        if len(values) == 0 or values.min() == values.max():
            continue
        low, centre, high = np.quantile(values, [0.1, 0.5, 0.9])
        spread = (high - low) / _SPREADS_BETWEEN_DECILES or values.std()
        scales[stays.features[feature]] = Scale(float(centre), float(spread))
    return scales


def readings_of(stays: Stays, scales: dict[str, Scale]) -> Readings:
    numbers = {name: number for number, name in enumerate(scales)}
    scale_of_series = np.array([numbers.get(name, -1) for name in stays.features], np.int64)[stays.series_feature]
    series = np.flatnonzero(scale_of_series >= 0)
    stay = np.repeat(np.arange(len(stays)), np.diff(stays.first_series))[series]
    first = np.zeros((len(stays), len(scales)), np.int64)
    last = np.zeros_like(first)
    first[stay, scale_of_series[series]] = stays.first_value[series]
    last[stay, scale_of_series[series]] = stays.first_value[series + 1]

    readings = Readings(first, last, np.zeros(len(stays.value), np.int32), np.zeros(len(stays.value), np.uint8))
    centres = np.array([scale.centre for scale in scales.values()], float)
    spreads = np.array([scale.spread for scale in scales.values()], float)
    _fill(readings, stays.measured, stays.value, stays.admitted_at, centres, spreads)
    return readings


@njit(cache=True, nogil=True)
def _fill(
    readings: Readings, measured: Ints, value: Floats, admitted_at: Ints, centres: Floats, spreads: Floats
) -> None:
    middle = LEVELS // 2
    reach = middle - 2
    for stay in range(len(admitted_at)):
        for feature in range(len(centres)):
            for row in range(readings.first[stay, feature], readings.last[stay, feature]):
                readings.minute[row] = (measured[row] - admitted_at[stay]) // MINUTE
                distance = (value[row] - centres[feature]) / spreads[feature] * _LEVELS_PER_SPREAD
                if np.isfinite(distance):
                    # Levels widen away from the centre, so that every value has one.
                    readings.level[row] = int(middle + 0.5 + distance * reach / (reach + abs(distance)))
