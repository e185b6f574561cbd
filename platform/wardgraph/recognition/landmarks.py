"""A stay's landmarks are its rarest readings, each a feature, a minute since admission and a level.

Each stands alone, so those that remain in a copy are found whatever rows were dropped or added around them.
Evidence is counted in bits: positive for two stays being one, negative against, and zero where nothing can be compared.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from wardgraph.arrays import Floats, Ints, Ints32, starts_of
from wardgraph.recognition.digests import NOBODY, scramble
from wardgraph.recognition.levels import AGREEMENT, CONTRADICTION, LEVELS, NO_LEVEL, Levels, Readings

_MOST_LANDMARKS = 40
_LAST_MINUTE = np.iinfo(np.int16).max
# Each landmark that a feature already has makes its next one count for less, so that they cover many features.
_BITS_OFF_PER_LANDMARK = 1.0
_BITS_AGAINST_AT_THE_SAME_MINUTE = 2.0
_BITS_AGAINST_NEARBY = 1.5
_WEIGHT_NEARBY = 0.6
_FEWEST_VOTES = 3
_MOST_OWNERS = 8
_BUCKETS_PER_LANDMARK = 4


class Landmarks(NamedTuple):
    """Each field is training stays by landmarks. A stay with too few is padded with NO_LEVEL.

    `bits` is minus log2 of the share of the feature's readings that agree with the level.
    """

    feature: NDArray[np.uint8]
    minute: NDArray[np.int16]
    level: Levels
    bits: NDArray[np.uint8]


class LandmarkIndex(NamedTuple):
    """A hash table. The training stays with a landmark in bucket i are `owners[starts[i]:starts[i + 1]]`."""

    starts: Ints32
    owners: Ints32


def choose_landmarks(readings: Readings, stays: Ints) -> Landmarks:
    """Choose the landmarks of the stays with these numbers."""
    counts = _count_levels(readings)
    agreeing = sum(np.roll(counts, step, axis=1) for step in range(-AGREEMENT, AGREEMENT + 1))
    rarity = np.log2((counts.sum(axis=1, keepdims=True) + 1) / (agreeing + 1))
    shape = (len(stays), _MOST_LANDMARKS)
    landmarks = Landmarks(
        feature=np.zeros(shape, np.uint8),
        minute=np.zeros(shape, np.int16),
        level=np.zeros(shape, np.uint8),
        bits=np.zeros(shape, np.uint8),
    )
    _choose(landmarks, readings, stays, rarity)
    return landmarks


def index_landmarks(landmarks: Landmarks) -> LandmarkIndex:
    """Index the landmarks, but for those that so many stays share that they point at nobody."""
    is_used = landmarks.level != NO_LEVEL
    owners = np.nonzero(is_used)[0].astype(np.int32)
    bucket_count = 1 << (_BUCKETS_PER_LANDMARK * len(owners)).bit_length()
    buckets = _buckets(landmarks.feature[is_used], landmarks.minute[is_used], landmarks.level[is_used], bucket_count)
    is_rare = np.bincount(buckets, minlength=bucket_count)[buckets] <= _MOST_OWNERS
    starts = starts_of(np.bincount(buckets[is_rare], minlength=bucket_count))
    return LandmarkIndex(starts.astype(np.int32), owners[is_rare][np.argsort(buckets[is_rare])])


@njit(cache=True, nogil=True)
def find_owners(landmarks: Landmarks, index: LandmarkIndex, readings: Readings, enough_bits: float) -> Ints:
    """Find the training stay that each stay is, or NOBODY. Readings vote, and the winner is then compared in full."""
    stay_count, feature_count = readings.first.shape
    bucket_count = len(index.starts) - 1
    owners = np.full(stay_count, NOBODY)
    votes = np.zeros(len(landmarks.level), np.int32)
    voter = np.full(len(landmarks.level), NOBODY, np.int32)
    for stay in range(stay_count):
        winner = NOBODY
        most_votes = _FEWEST_VOTES - 1
        for feature in range(feature_count):
            for row in range(readings.first[stay, feature], readings.last[stay, feature]):
                bucket = _bucket(feature, readings.minute[row], readings.level[row], bucket_count)
                for position in range(index.starts[bucket], index.starts[bucket + 1]):
                    owner = index.owners[position]
                    votes[owner] = votes[owner] + 1 if voter[owner] == stay else 1
                    voter[owner] = stay
                    if votes[owner] > most_votes:
                        winner = owner
                        most_votes = votes[owner]
        if winner != NOBODY and evidence(landmarks, winner, readings, stay, 0, 0) >= enough_bits:
            owners[stay] = winner
    return owners


@njit(cache=True, nogil=True)
def evidence(landmarks: Landmarks, owner: int, readings: Readings, stay: int, shift: int, slack: int) -> float:
    """Weigh a training stay's landmarks, moved by `shift` minutes, against a stay's readings within `slack` minutes."""
    bits = 0.0
    for mark in range(landmarks.level.shape[1]):
        level = np.int64(landmarks.level[owner, mark])
        if level == NO_LEVEL:
            break
        minute = landmarks.minute[owner, mark] + shift
        first = readings.first[stay, landmarks.feature[owner, mark]]
        last = readings.last[stay, landmarks.feature[owner, mark]]

        compared = 0
        nearest = np.int64(LEVELS)
        at_the_same_minute = False
        row = _first_from(readings.minute, first, last, minute - slack)
        while row < last and readings.minute[row] <= minute + slack:
            if readings.level[row] != NO_LEVEL:
                compared += 1
                nearest = np.minimum(nearest, abs(np.int64(readings.level[row]) - level))
                at_the_same_minute |= readings.minute[row] == minute
            row += 1

        if nearest <= AGREEMENT:
            rarity = min(float(landmarks.bits[owner, mark]), _rarity_within(readings.level[first:last], level))
            # Among several readings, one is that much more likely to agree by chance.
            worth = max(rarity - np.log2(compared), 0.0)
            bits += worth if at_the_same_minute else _WEIGHT_NEARBY * worth
        elif compared > 0 and nearest > CONTRADICTION:
            bits -= _BITS_AGAINST_AT_THE_SAME_MINUTE if at_the_same_minute else _BITS_AGAINST_NEARBY
    return bits


@njit(cache=True, nogil=True)
def evidence_at_any_shift(landmarks: Landmarks, owner: int, readings: Readings, stay: int) -> float:
    """Try each shift that lays a landmark on a reading that agrees with it, and return the best evidence."""
    best = 0.0
    for mark in range(landmarks.level.shape[1]):
        level = np.int64(landmarks.level[owner, mark])
        if level == NO_LEVEL:
            break
        feature = landmarks.feature[owner, mark]
        for row in range(readings.first[stay, feature], readings.last[stay, feature]):
            if abs(np.int64(readings.level[row]) - level) <= AGREEMENT:
                shift = readings.minute[row] - landmarks.minute[owner, mark]
                # The landmark that set the shift agrees by construction.
                bits = evidence(landmarks, owner, readings, stay, shift, 0) - landmarks.bits[owner, mark]
                best = max(best, bits)
    return best


@njit(cache=True, nogil=True)
def count_at_any_time(landmarks: Landmarks, readings: Readings, stay: int) -> Ints:
    """For each training stay, count the landmarks whose level a stay has, whenever that was."""
    has_level = np.zeros((readings.first.shape[1], LEVELS), np.int64)
    for feature in range(len(has_level)):
        for row in range(readings.first[stay, feature], readings.last[stay, feature]):
            has_level[feature, readings.level[row]] = 1
    counts = np.zeros(len(landmarks.level), np.int64)
    for owner in range(len(counts)):
        for mark in range(landmarks.level.shape[1]):
            if landmarks.level[owner, mark] != NO_LEVEL:
                counts[owner] += has_level[landmarks.feature[owner, mark], landmarks.level[owner, mark]]
    return counts


@njit(cache=True, nogil=True)
def _rarity_within(series: Levels, level: np.int64) -> float:
    """The bits of a level in a series that has it. A rare level says little of a patient who stays at it."""
    others = -1
    for own in series:
        if abs(np.int64(own) - level) <= AGREEMENT:
            others += 1
    return float(np.log2(len(series) / others)) if others else np.inf


@njit(cache=True, nogil=True)
def _first_from(minutes: Ints32, first: int, last: int, minute: int) -> int:
    """A binary search, which spares the cost of the slice that `np.searchsorted` would need."""
    while first < last:
        middle = (first + last) // 2
        if minutes[middle] < minute:
            first = middle + 1
        else:
            last = middle
    return first


@njit(cache=True, nogil=True)
def _bucket(feature: int, minute: int, level: int, bucket_count: int) -> int:
    key = (np.int64(minute) * LEVELS + np.int64(feature)) * LEVELS + np.int64(level)
    return int(np.int64(scramble(np.uint64(key)) & np.uint64(bucket_count - 1)))


@njit(cache=True, nogil=True)
def _buckets(features: NDArray[np.uint8], minutes: NDArray[np.int16], levels: Levels, bucket_count: int) -> Ints:
    buckets = np.empty(len(levels), np.int64)
    for mark in range(len(levels)):
        buckets[mark] = _bucket(features[mark], minutes[mark], levels[mark], bucket_count)
    return buckets


@njit(cache=True, nogil=True)
def _count_levels(readings: Readings) -> Ints:
    """Features by levels: how many readings have each."""
    stay_count, feature_count = readings.first.shape
    counts = np.zeros((feature_count, LEVELS), np.int64)
    for stay in range(stay_count):
        for feature in range(feature_count):
            for row in range(readings.first[stay, feature], readings.last[stay, feature]):
                counts[feature, readings.level[row]] += 1
    counts[:, NO_LEVEL] = 0
    return counts


@njit(cache=True, nogil=True)
def _choose(landmarks: Landmarks, readings: Readings, stays: Ints, rarity: Floats) -> None:
    for owner, stay in enumerate(stays):
        # Features by levels. A level is taken once, since a value that is carried forward says nothing new.
        row_of = np.full(rarity.shape, -1)
        for feature in range(len(rarity)):
            for row in range(readings.first[stay, feature], readings.last[stay, feature]):
                level = readings.level[row]
                if level != NO_LEVEL and row_of[feature, level] < 0 and abs(readings.minute[row]) <= _LAST_MINUTE:
                    row_of[feature, level] = row

        features, levels = np.nonzero(row_of >= 0)
        worth = np.array([rarity[features[i], levels[i]] for i in range(len(levels))])
        taken = np.zeros(len(rarity))
        for candidate in np.argsort(-worth):
            worth[candidate] -= _BITS_OFF_PER_LANDMARK * taken[features[candidate]]
            taken[features[candidate]] += 1

        for mark, candidate in enumerate(np.argsort(-worth)[:_MOST_LANDMARKS]):
            feature = features[candidate]
            level = levels[candidate]
            landmarks.feature[owner, mark] = feature
            landmarks.minute[owner, mark] = readings.minute[row_of[feature, level]]
            landmarks.level[owner, mark] = level
            landmarks.bits[owner, mark] = int(rarity[feature, level])
