"""Which value stands for a feature at a time. Every reader of stored values asks here.

A *report* is the values of one series that share a measured time and a known time. There are two rules.

**Reports.** Of the reports for one measured time, the latest that is known stands. A NaN is no value, so a report
that holds nothing else retracts the one before it.

**Rivals.** The values of one report, such as an arterial and a cuff pressure, are rivals. All of them are kept. Where
one must stand for their time, it is the most abnormal: a critical value first, then the one furthest towards or past
an abnormal side of the reference range, then the highest.

Cypher cannot call this module, so its queries share `fragments/standing_values.cypher`. A test holds the two together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wardgraph_etl.catalogue import Feature

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NEVER = np.iinfo(np.int64).max


class Standing(NamedTuple):
    """One value for each measured time of each series. `known` is when that value was first reported."""

    series: Ints
    measured: Ints
    known: Ints
    value: Floats


@dataclass(frozen=True)
class History:
    """Every report of some series, a row a value.

    Series i owns the rows `first_value[i]:first_value[i + 1]`, in order of measured time and then known time. It
    measures `features[series_feature[i]]`, which is None for a feature that the catalogue lacks.
    """

    features: Sequence[Feature | None]
    series_feature: Ints
    first_value: Ints
    measured: Ints
    known: Ints
    value: Floats

    @classmethod
    def of_frame(cls, values: pd.DataFrame, features: Sequence[Feature]) -> Self:
        """Take rows that are in order of `stay_number`, `feature_number` and `measured_at`.

        The history has the same rows as the frame, provided that each time's rows are in order of `known_at` too.
        """
        if ((np.diff(values["measured_at"]) == 0) & (np.diff(values["known_at"]) < 0)).any():
            values = values.sort_values(["stay_number", "feature_number", "measured_at", "known_at"])
        stay = values["stay_number"].to_numpy(np.int64)
        feature = values["feature_number"].to_numpy(np.int64)
        first_rows = np.flatnonzero((np.diff(stay, prepend=-1) != 0) | (np.diff(feature, prepend=-1) != 0))
        return cls(
            features,
            series_feature=feature[first_rows],
            first_value=np.append(first_rows, len(values)),
            measured=values["measured_at"].to_numpy(np.int64),
            known=values["known_at"].to_numpy(np.int64),
            value=values["value"].to_numpy(np.float64),
        )

    @cached_property
    def replaced_at(self) -> Ints:
        """For each row, when the next report for its measured time became known, or NEVER.

        This is the rule for reports: a row is in force at time t if `known <= t < replaced_at`.
        """
        last_rows = np.flatnonzero(self._ends_a_report)
        is_replaced = ~self._ends_a_time[last_rows]
        by_report = np.full(len(last_rows), NEVER)
        by_report[is_replaced] = self.known[last_rows[is_replaced] + 1]
        return np.repeat(by_report, np.diff(last_rows, prepend=-1))

    @cached_property
    def ranked_value(self) -> Floats:
        """`value` with each report's rivals put in order, so that the last of them is the one that stands.

        This is the rule for rivals.
        """
        has_next = ~self._ends_a_report
        rows = np.flatnonzero(has_next | np.roll(has_next, 1))
        if not len(rows):
            return self.value
        rivals = self.value[rows]
        report = np.cumsum(self._ends_a_report[rows - 1])
        is_critical, distance = _abnormality(rivals, self.series_feature[self.series_of(rows)], self.features)
        ranked = self.value.copy()
        # The last key decides first.
        ranked[rows] = rivals[np.lexsort((rivals, distance, is_critical, ~np.isnan(rivals), report))]
        return ranked

    def standing(self) -> Standing:
        """Give the value that stands for each measured time once every report is known. A retracted time has none."""
        rows = np.flatnonzero(self._ends_a_time)
        value = self.ranked_value[rows]
        counts = np.diff(rows, prepend=-1)
        known_if_same = np.where(self.value == np.repeat(value, counts), self.known, NEVER)
        first_known = np.minimum.reduceat(known_if_same, rows - counts + 1)
        kept = ~np.isnan(value)
        return Standing(self.series_of(rows[kept]), self.measured[rows[kept]], first_known[kept], value[kept])

    def outranked(self) -> Flags:
        """Mark the rows of `ranked_value` that were never replaced, but that a rival stands for."""
        return (self.replaced_at == NEVER) & ~self._ends_a_report & ~np.isnan(self.ranked_value)

    def series_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.first_value, rows, side="right") - 1

    @cached_property
    def _ends_a_time(self) -> Flags:
        ends = np.ones(len(self.measured), bool)
        ends[:-1] = self.measured[:-1] != self.measured[1:]
        ends[self.first_value[1:] - 1] = True
        return ends

    @cached_property
    def _ends_a_report(self) -> Flags:
        ends = self._ends_a_time.copy()
        ends[:-1] |= self.known[:-1] != self.known[1:]
        return ends


def _abnormality(value: Floats, feature_number: Ints, features: Sequence[Feature | None]) -> tuple[Flags, Floats]:
    """Tell whether each value is critical, and how far it lies past the reference range on its worse side.

    Only a side that has an HPO term counts. A distance is negative within the range, and 1 at the critical limit. On
    a side with no such limit, it is a share of the range's own bound.
    """
    is_critical = np.zeros(len(value), bool)
    distance = np.full(len(value), -np.inf)
    for number in np.unique(feature_number):
        feature = features[number]
        if feature is None:
            continue
        rows = np.flatnonzero(feature_number == number)
        for direction, threshold, _ in feature.indications:
            limit = feature.critical_limit(direction)
            span = abs(threshold if limit is None else limit - threshold) or 1.0
            past = threshold - value[rows] if direction == "low" else value[rows] - threshold
            distance[rows] = np.maximum(distance[rows], past / span)
            if limit is not None:
                is_critical[rows] |= past >= span
    return is_critical, distance
