"""What was known of a stay at a time. Training, evaluation and scoring all cut stays here."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from wardgraph.arrays import Flags, Floats, Ints, starts_of
from wardgraph.stays import Stays
from wardgraph_cypher.times import HOUR
from wardgraph_etl.comorbidities import charlson_scores


@dataclass(frozen=True)
class Cut:
    """Raw values of a batch of windows: all that a model may see.

    Window i owns the values `starts[i]:starts[i + 1]`, grouped by feature and oldest first. They are the values
    measured within the look-back and, for each feature, its latest one from before that. The other fields hold
    one entry a window. `numbers` are age, height, weight, Charlson score and hours on the task's clock;
    `categories` are sex, race and unit; `comorbidities` leaves out those that no stay has.

    Values of one feature and time are rivals, and all are here. If `ranked`, the last is the one that stands.
    """

    starts: Ints
    feature: Ints
    hours_ago: Floats
    value: Floats
    numbers: dict[str, Floats]
    categories: dict[str, NDArray[Any]]
    comorbidities: dict[str, Flags]
    lookback: Floats
    ranked: bool = True

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def window(self) -> Ints:
        """The window that owns each value."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def without(self, removed: Flags) -> Self:
        kept = ~removed
        starts = starts_of(np.bincount(self.window[kept], minlength=len(self)))
        return replace(
            self,
            starts=starts,
            feature=self.feature[kept],
            hours_ago=self.hours_ago[kept],
            value=self.value[kept],
        )


class Windows:
    """Pairs of a stay and a time. Values are cut out a batch at a time, never all held at once."""

    def __init__(
        self,
        stays: Stays,
        stay: Ints,
        as_of: Ints,
        lookback: float,
        lengths: Floats | None = None,
        clock_start: Ints | None = None,
    ) -> None:
        """`lengths`, for the KGDAL paper's windows, are hours within the look-back.

        `clock_start` has, for each of `stays`, the time that its hours count from. By default that is its admission.
        """
        self._stays = stays
        self.stay = stay
        self.as_of = as_of
        self.lookback = lookback
        self._lengths = lengths
        self._clock_start = stays.admitted_at if clock_start is None else clock_start

    def __len__(self) -> int:
        return len(self.stay)

    def __getitem__(self, rows: Ints | Flags | slice) -> Windows:
        lengths = None if self._lengths is None else self._lengths[rows]
        return Windows(self._stays, self.stay[rows], self.as_of[rows], self.lookback, lengths, self._clock_start)

    @property
    def stay_ids(self) -> NDArray[Any]:
        return self._stays.columns["id"][self.stay]

    @property
    def hours(self) -> Floats:
        """Hours since the clock started. Until it has they are NaN, since nobody yet knows when it will."""
        start = self._clock_start[self.stay]
        return np.where(start <= self.as_of, (self.as_of - start) / HOUR, np.nan)

    @property
    def is_child(self) -> Flags:
        return self._stays.is_child[self.stay]

    def units(self) -> NDArray[Any]:
        """The ICU that each stay was in at the time, or None."""
        visits = self._stays.units
        units = [
            next((unit for start, end, unit in reversed(visits[stay]) if start <= at < end), None)
            for stay, at in zip(self.stay.tolist(), self.as_of.tolist(), strict=True)
        ]
        return np.array(units, object)

    def checksum(self) -> int:
        """Of the times, and of every value of their stays."""
        return zlib.crc32(self.as_of.tobytes(), zlib.crc32(self._stays.value.data))

    def batches(self, size: int) -> Iterator[Windows]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def cut(self, features: Sequence[str], limits: Floats | None = None, ranked: bool = True) -> Cut:
        """Values of the given features, which `Cut.feature` then indexes.

        `limits` is features by their low and high critical limit. With it, a feature whose values are all critical
        is read further back, to its latest value that is not. Without `ranked`, rivals come in the order in which they
        were stored, which is how a model of format 1 learned them.
        """
        stays = self._stays
        starts, feature, hours_ago, value = self._values(features, self.lookback, limits, ranked)
        numbers = {name: stays.columns[name][self.stay] for name in ("age", "height", "weight")}
        categories = {name: stays.columns[name][self.stay] for name in ("sex", "race")} | {"unit": self.units()}
        known = {name: known_at[self.stay] <= self.as_of for name, known_at in stays.comorbidities.items()}
        numbers |= {"charlson": np.zeros(len(self)) + charlson_scores(known), "hours": self.hours}
        lookback = np.full(len(self), float(self.lookback)) if self._lengths is None else self._lengths
        return Cut(starts, feature, hours_ago, value, numbers, categories, known, lookback, ranked)

    def features_seen(self) -> tuple[str, ...]:
        """The features of which some window has a value."""
        features = self._stays.features
        seen = np.zeros(len(features), bool)
        for batch in self.batches(50_000):
            seen[batch._values(features, 0)[1]] = True
        return tuple(name for name, present in zip(features, seen, strict=True) if present)

    def latest(self, features: Sequence[str]) -> Floats:
        """Windows by features: the value that stands for the newest known time, or NaN."""
        starts, feature, _, value = self._values(features, 0)
        table = np.full((len(self), len(features)), np.nan)
        table[np.repeat(np.arange(len(self)), np.diff(starts)), feature] = value
        return table

    def data_age(self, features: Sequence[str] | None = None) -> Floats:
        """Hours since the newest known value of these features (or of any) was measured; infinite if none."""
        ages = [np.empty(0)]
        for batch in self.batches(50_000):
            starts, _, hours_ago, _ = batch._values(self._stays.features if features is None else features, 0)
            ages.append(np.full(len(batch), np.inf))
            np.minimum.at(ages[-1], np.repeat(np.arange(len(batch)), np.diff(starts)), hours_ago)
        return np.concatenate(ages)

    def _values(
        self, features: Sequence[str], lookback: float, limits: Floats | None = None, ranked: bool = True
    ) -> tuple[Ints, Ints, Floats, Floats]:
        s = self._stays
        value = s.history.ranked_value if ranked else s.value
        if limits is None:
            limits = np.tile([-np.inf, np.inf], (len(features), 1))
        position = {name: index for index, name in enumerate(features)}
        code = np.array([position.get(name, -1) for name in s.features], np.int64)
        starts, series, rows = _known_rows(
            *(s.first_series, s.series_feature, s.first_value, s.measured, s.known, s.history.replaced_at, value),
            *(code, self.stay, self.as_of, int(lookback * HOUR), limits),
        )
        hours_ago = (np.repeat(self.as_of, np.diff(starts)) - s.measured[rows]) / HOUR
        return starts, code[s.series_feature[series]], hours_ago, value[rows]


@njit(cache=True, nogil=True)
def _known_rows(
    first_series: Ints,
    series_feature: Ints,
    first_value: Ints,
    measured: Ints,
    known: Ints,
    replaced_at: Ints,
    value: Floats,
    code: Ints,
    stay: Ints,
    as_of: Ints,
    lookback: int,
    limits: Floats,
) -> tuple[Ints, Ints, Ints]:
    """The series and row of every value in each window: counted in one pass and filled in a second."""
    starts = np.zeros(len(stay) + 1, np.int64)
    owners = rows = np.empty(0, np.int64)
    for filling in (False, True):
        for window in range(len(stay)):
            at, count = as_of[window], 0
            for series in range(first_series[stay[window] + 1] - 1, first_series[stay[window]] - 1, -1):
                if code[series_feature[series]] < 0:
                    continue
                low, high = first_value[series], first_value[series + 1]
                taken = -1
                critical_low, critical_high = limits[code[series_feature[series]]]
                all_critical = True
                for row in range(low + np.searchsorted(measured[low:high], at, side="right") - 1, low - 1, -1):
                    if not all_critical and measured[row] < measured[taken] < at - lookback:
                        break
                    if known[row] <= at < replaced_at[row] and not np.isnan(value[row]):
                        taken = row
                        all_critical &= not critical_low < value[row] < critical_high
                        count += 1
                        if filling:
                            owners[starts[window + 1] - count] = series
                            rows[starts[window + 1] - count] = row
            starts[window + 1] = starts[window] + count
        if not filling:
            owners, rows = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int64)
    return starts, owners, rows
