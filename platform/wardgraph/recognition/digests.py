"""Digests of a stay's measurements. They ignore ids, times and statics, so they survive any change to those.

There are two kinds. A *run* is some consecutive values of one feature, and suits features that are measured often.
A *panel* is the opening values of several features, and suits stays with few values of each. A `Recipe`, fitted to
the training stays, makes both long enough that two patients are very unlikely to share one by chance.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from wardgraph.arrays import Floats, Ints, starts_of
from wardgraph.stays import Stays

Digests = NDArray[np.uint64]
_Bits = Any  # one np.uint64, or an array of them

NOBODY = -1

# A digest identifies a patient if it has this many more bits than it takes to number the training stays.
_SPARE_BITS = 28
_LONGEST_RUN = 24
_LEAST_SHARE_WITH_A_RUN = 0.1
_MOST_PANELS = 10
_MOST_SAMPLED = 200_000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class FeatureRule:
    """How one feature is digested.

    `first_bits` is the information in a first value, and `next_bits` that in each later one. A run has `run_length`
    values, where 0 means that the feature has no runs. A panel takes up to `opening_length` of its first values.
    """

    first_bits: float
    next_bits: float
    run_length: int
    opening_length: int


@dataclass(frozen=True)
class Recipe:
    """`features` has the most widely measured first. A digest needs `enough_bits` to identify a patient."""

    features: dict[str, FeatureRule]
    panels: list[list[str]]
    enough_bits: float


@dataclass(frozen=True)
class Runs:
    """Series j has the runs `digests[starts[j]:starts[j + 1]]`, one for each value that a run can begin with.

    Each has `length[j]` values.
    """

    length: Ints
    starts: Ints
    digests: Digests


@dataclass(frozen=True)
class Panel:
    """The stays that have enough values of one panel's features to identify them, each with its digest."""

    stay: Ints
    digests: Digests


class Sequences:
    """The values of each series, in order and without their times.

    A value that repeats one of the two before it is skipped. It says little, and a copy that carries values forward
    then has the same sequence as its source. Values are compared as float32, which is all that MEDS keeps.
    """

    def __init__(self, stays: Stays) -> None:
        self.stays = stays
        self.starts, self.values = _changing_values(stays.first_value, stays.value)
        self.lengths = np.diff(self.starts)
        self.stay = np.repeat(np.arange(len(stays)), np.diff(stays.first_series))

    def series_of(self, feature: str) -> Ints:
        """The series of a feature that have any value."""
        if feature not in self.stays.features:
            return np.empty(0, np.int64)
        is_own = self.stays.series_feature == self.stays.features.index(feature)
        return np.flatnonzero(is_own & (self.lengths > 0))

    def runs(self, recipe: Recipe) -> Runs:
        run_length = self._by_series({name: rule.run_length for name, rule in recipe.features.items()})
        counts = np.where(run_length > 0, np.maximum(self.lengths - run_length + 1, 0), 0)
        return self._digest(run_length, counts)

    def panels(self, recipe: Recipe) -> Iterator[Panel]:
        longest = self._by_series({name: rule.opening_length for name, rule in recipe.features.items()})
        opening_length = np.minimum(longest, self.lengths)
        openings = self._digest(opening_length, np.minimum(opening_length, 1))
        for features in recipe.panels:
            digests = np.repeat(digest_texts(["/".join(features)]), len(self.stays))
            bits = np.zeros(len(self.stays))
            for feature in features:
                series = self.series_of(feature)
                stay = self.stay[series]
                rule = recipe.features[feature]
                digests[stay] += openings.digests[openings.starts[series]]
                bits[stay] += rule.first_bits + rule.next_bits * (opening_length[series] - 1)
            identified = np.flatnonzero(bits >= recipe.enough_bits)
            yield Panel(identified, digests[identified])

    def first_values(self, feature: str) -> Floats:
        """Each stay's first value of a feature, or NaN."""
        series = self.series_of(feature)
        first = np.full(len(self.stays), np.nan)
        first[self.stay[series]] = self.values[self.starts[series]]
        return first

    @cached_property
    def _feature_keys(self) -> Digests:
        return digest_texts(self.stays.features)[self.stays.series_feature]

    def _by_series(self, by_feature: dict[str, int]) -> Ints:
        numbers = np.array([by_feature.get(name, 0) for name in self.stays.features], np.int64)
        return numbers[self.stays.series_feature]

    def _digest(self, run_length: Ints, counts: Ints) -> Runs:
        run_starts = starts_of(counts)
        codes = self.values.view(np.uint32)
        return Runs(
            run_length, run_starts, _rolling_digests(self.starts, codes, self._feature_keys, run_length, run_starts)
        )


def digest_texts(texts: Iterable[str]) -> Digests:
    content = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(content, "<u8")


def fit_recipe(sequences: Sequences) -> Recipe:
    enough_bits = float(np.log2(max(len(sequences.stays), 1)) + _SPARE_BITS)
    series = {feature: sequences.series_of(feature) for feature in sequences.stays.features}
    widest_first = sorted((name for name in series if len(series[name])), key=lambda name: -len(series[name]))
    rules = {name: _fit_rule(sequences, series[name], enough_bits) for name in widest_first}
    expected_bits = {}
    for name, rule in rules.items():
        share_measured = len(series[name]) / len(sequences.stays)
        expected_bits[name] = share_measured * (rule.first_bits + rule.next_bits * (rule.opening_length - 1))
    return Recipe(rules, _choose_panels(expected_bits, enough_bits), enough_bits)


def _fit_rule(sequences: Sequences, series: Ints, enough_bits: float) -> FeatureRule:
    lengths = sequences.lengths[series]
    sampled = series[:_MOST_SAMPLED]
    first_bits = _collision_bits(sequences.values[sequences.starts[sampled]])

    # A value tends to be near the last one, so it adds only the information in their difference.
    continued = sampled[sequences.lengths[sampled] > 1]
    middle = sequences.starts[continued] + sequences.lengths[continued] // 2
    steps = np.round(sequences.values[middle].astype(float) - sequences.values[middle - 1], 4)
    next_bits = min(first_bits, _collision_bits(steps))

    run_length = 1 + int(np.ceil((enough_bits - first_bits) / max(next_bits, 0.1)))
    if run_length > _LONGEST_RUN or np.mean(lengths >= run_length) < _LEAST_SHARE_WITH_A_RUN:
        run_length = 0
    # A short opening also matches a copy that ends early. Without runs, the panels need all that most stays have.
    opening_length = min(int(np.quantile(lengths, 0.25)), 3 if run_length else _LONGEST_RUN)
    return FeatureRule(first_bits, next_bits, run_length, opening_length)


def _collision_bits(values: NDArray[np.floating]) -> float:
    """Minus log2 of the chance that two of the values are equal. A small sample can show only a few bits."""
    counts = np.unique(values, return_counts=True)[1]
    equal_pairs = (counts * (counts - 1)).sum() / 2
    pairs = len(values) * (len(values) - 1) / 2
    return float(np.log2((pairs + 1) / (equal_pairs + 1)))


def _choose_panels(expected_bits: dict[str, float], enough_bits: float) -> list[list[str]]:
    """Deal the features into separate panels, so that leaving one feature out spoils only one panel."""
    panels: list[list[str]] = []
    panel: list[str] = []
    for feature in expected_bits:
        panel.append(feature)
        # The margin is for stays that have fewer values than most.
        if sum(expected_bits[name] for name in panel) >= 1.25 * enough_bits:
            panels.append(panel)
            panel = []
    if len(panels) >= 3:
        return panels[:_MOST_PANELS]

    # There is too little for that. So take all the features together, and all but one.
    features = list(expected_bits)
    panels.append(features)
    panels += [[name for name in features if name != left_out] for left_out in features[:_MOST_PANELS]]
    return [list(own) for own in dict.fromkeys(map(tuple, panels)) if own]


@njit(cache=True, nogil=True)
def scramble(bits: _Bits) -> _Bits:
    """The finaliser of SplitMix64: every bit of the result depends on every bit of the input."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@njit(cache=True, nogil=True)
def _changing_values(first_value: Ints, value: Floats) -> tuple[Ints, NDArray[np.float32]]:
    starts = np.zeros(len(first_value), np.int64)
    kept = np.empty(len(value), np.float32)
    count = 0
    for series in range(len(first_value) - 1):
        last = before_last = np.float32(np.nan)
        for row in range(first_value[series], first_value[series + 1]):
            # Adding zero makes -0.0 the same as 0.0.
            current = np.float32(value[row] + 0.0)
            if np.isnan(current) or current == last:
                continue
            if current != before_last:
                kept[count] = current
                count += 1
            before_last = last
            last = current
        starts[series + 1] = count
    return starts, kept[:count]


@njit(cache=True, nogil=True)
def _rolling_digests(
    starts: Ints, codes: NDArray[np.uint32], keys: Digests, run_length: Ints, run_starts: Ints
) -> Digests:
    """A polynomial hash, moved along each series by adding one value and taking one away. Overflow is intended."""
    digests = np.empty(run_starts[-1], np.uint64)
    for series in range(len(starts) - 1):
        count = run_starts[series + 1] - run_starts[series]
        if count == 0:
            continue
        first = starts[series]
        length = run_length[series]
        state = np.uint64(0)
        oldest_weight = np.uint64(1)
        for row in range(first, first + length - 1):
            state = state * _MULTIPLIER + scramble(np.uint64(codes[row]) + keys[series])
            oldest_weight *= _MULTIPLIER
        for run in range(count):
            state = state * _MULTIPLIER + scramble(np.uint64(codes[first + run + length - 1]) + keys[series])
            digests[run_starts[series] + run] = scramble(state)
            state -= oldest_weight * scramble(np.uint64(codes[first + run]) + keys[series])
    return digests
