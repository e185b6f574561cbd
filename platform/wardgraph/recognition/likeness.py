"""Whether stays that were not recognised are other people. Only values that contradict the training stays show that.

A stay is weighed against every training stay, by their landmarks and by the range of each feature. Dropping rows,
adding rows, averaging them or moving them in time all leave a copy's range touching that of its source.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import logsumexp

from wardgraph.arrays import Flags, Floats, Ints
from wardgraph.recognition.landmarks import Landmarks, count_at_any_time, evidence, evidence_at_any_shift
from wardgraph.recognition.levels import CONTRADICTION, NO_LEVEL, Levels, Readings

_MOST_WEIGHED = 400
# A copy may have rounded its times to the hour.
_SLACK_MINUTES = 59
_BITS_AGAINST_A_SEPARATE_RANGE = 6.0
# Features rise and fall together, so ranges that touch say less than they would if they were independent.
_WEIGHT_OF_A_TOUCHING_RANGE = 0.3
_MOST_TRIED_SHIFTED = 16
_BITS_FOR_A_SHIFT = 16.0

_MOST_BITS_TO_DIFFER = -2.0
_LEAST_SHARE_DIFFERING = 0.7
_LEAST_BITS_TO_BE_ALIKE = 14.0
_LEAST_BITS_TO_BE_FAINTLY_ALIKE = 4.0
_FEWEST_REWORKED = 3
_LEAST_SHARE_FAINTLY_ALIKE = 0.03


class Ranges(NamedTuple):
    """Stays by features: the lowest and the highest level, or NO_LEVEL."""

    low: Levels
    high: Levels


class Likeness(NamedTuple):
    """`bits` is log2 of how much likelier each weighed stay's values are if it was in training than if it was not.

    `weighed` has the numbers of those stays. They are a sample where there are many.
    """

    weighed: Ints
    bits: Floats

    @property
    def alike(self) -> Ints:
        """The stays that closely resemble a training stay."""
        return self.weighed[self.bits >= _LEAST_BITS_TO_BE_ALIKE]

    @property
    def has_reworked_copies(self) -> bool:
        """Whether more stays resemble training stays than chance explains. Other copies may then have been missed."""
        faintly_alike = int((self.bits >= _LEAST_BITS_TO_BE_FAINTLY_ALIKE).sum())
        too_many = max(_FEWEST_REWORKED, _LEAST_SHARE_FAINTLY_ALIKE * len(self.bits))
        return len(self.alike) >= _FEWEST_REWORKED or faintly_alike >= too_many

    def other_people(self, readings: Readings) -> Flags:
        """If most weighed stays contradict the training stays, mark all that have enough values to do the same."""
        differing = self.weighed[self.bits <= _MOST_BITS_TO_DIFFER]
        if len(differing) <= _LEAST_SHARE_DIFFERING * len(self.weighed):
            return np.zeros(len(readings.first), bool)
        sizes = (readings.last - readings.first).sum(axis=1)
        is_other: Flags = sizes >= sizes[differing].min() / 2
        return is_other


def weigh(landmarks: Landmarks, ranges: Ranges, readings: Readings, stays: Ints) -> Likeness:
    """Weigh the stays with these numbers against the training stays, which have these landmarks and ranges."""
    weighed = np.random.default_rng(0).permutation(stays)[:_MOST_WEIGHED]
    own = ranges_of(readings, weighed)
    bits = np.empty(len(weighed))
    for position, stay in enumerate(weighed):
        by_range = _evidence_of_ranges(ranges, own.low[position], own.high[position])
        by_owner = _with_landmarks(by_range, landmarks, readings, stay)
        # Beforehand, the stay is as likely to be one training stay as another.
        bits[position] = logsumexp(by_owner * np.log(2), b=1 / len(by_owner)) / np.log(2)
    return Likeness(weighed, bits)


@njit(cache=True, nogil=True)
def ranges_of(readings: Readings, stays: Ints) -> Ranges:
    low = np.zeros((len(stays), readings.first.shape[1]), np.uint8)
    high = np.zeros_like(low)
    for position, stay in enumerate(stays):
        for feature in range(low.shape[1]):
            for level in readings.level[readings.first[stay, feature] : readings.last[stay, feature]]:
                if level != NO_LEVEL and (low[position, feature] == NO_LEVEL or level < low[position, feature]):
                    low[position, feature] = level
                high[position, feature] = max(high[position, feature], level)
    return Ranges(low, high)


def _evidence_of_ranges(ranges: Ranges, low: Levels, high: Levels) -> Floats:
    """Weigh one stay's ranges against each training stay's. To touch counts for more where few training stays do."""
    compared = (ranges.low != NO_LEVEL) & (low != NO_LEVEL)
    gap = np.maximum(ranges.low, low).astype(np.int16) - np.minimum(ranges.high, high)
    separate = compared & (gap > CONTRADICTION)
    touching = compared & ~separate
    rarity = np.log2((compared.sum(axis=0) + 1) / (touching.sum(axis=0) + 1))
    bits_for = _WEIGHT_OF_A_TOUCHING_RANGE * (touching * rarity).sum(axis=1)
    bits: Floats = bits_for - _BITS_AGAINST_A_SEPARATE_RANGE * separate.sum(axis=1)
    return bits


@njit(cache=True, nogil=True)
def _with_landmarks(by_range: Floats, landmarks: Landmarks, readings: Readings, stay: int) -> Floats:
    """Add the evidence of landmarks. Those of the nearest training stays are also tried with admission moved."""
    bits = by_range.copy()
    for owner in range(len(bits)):
        bits[owner] += evidence(landmarks, owner, readings, stay, 0, _SLACK_MINUTES)
    nearness = by_range + count_at_any_time(landmarks, readings, stay)
    for owner in np.argsort(-nearness)[:_MOST_TRIED_SHIFTED]:
        shifted = evidence_at_any_shift(landmarks, owner, readings, stay) - _BITS_FOR_A_SHIFT
        bits[owner] = max(bits[owner], by_range[owner] + shifted)
    return bits
