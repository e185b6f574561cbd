"""A window as one row of numbers, for the models that take a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from wardgraph.arrays import Floats, Floats32, Ints
from wardgraph.models.composites import read_composites
from wardgraph.models.scales import Statics
from wardgraph.windows import Cut

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge

# "Recent" and "settled" are means whose weights halve every 3 and 12 hours. "Day" is the last 24 hours.
STATISTICS = (
    *("last", "mean", "lowest", "highest", "count"),
    *("first", "recent", "settled", "day_lowest", "day_highest"),
    *("spread", "slope", "change", "hours_since", "day_count", "day_sum"),
)
_COUNT = len(STATISTICS)
_PLAIN = 5
_COMBINED = [STATISTICS.index(name) for name in ("last", "settled", "mean")]
_EXTREMES = [STATISTICS.index(name) for name in ("day_lowest", "day_highest")]
_UNMEASURED = np.array([0 if name.endswith("count") else np.nan for name in STATISTICS], np.float32)
_LEAST_SHARE = 0.005

Points = tuple[int, list[float], list[float]]
Abnormality = tuple[int, int, float]


class Absences(NamedTuple):
    """Cells of the summaries, in order of window, each with the value that it has without one feature."""

    window: Ints
    column: Ints
    feature: Ints
    value: Floats32


class _Sum(NamedTuple):
    """A column that adds up `parts`, which is parts by windows. Each part comes from one of `features`.

    A feature's low and high abnormality are two parts, of which at most one is not zero.
    """

    features: Ints
    parts: NDArray[Any]


class _Dependence(NamedTuple):
    """Pairs of a column and a feature. `without` is windows by pairs: the column's value without that feature."""

    columns: Ints
    features: Ints
    without: NDArray[Any]


NO_ABSENCES = Absences(np.empty(0, int), np.empty(0, int), np.empty(0, int), np.empty(0, np.float32))


@dataclass(frozen=True)
class Summariser:
    """Features are positions in the model's own list.

    `columns` are the statistics that are kept. `abnormalities` are a feature, a sign and a threshold, and each
    of `branches` lists those that lie under one HPO term.
    """

    features: int
    statics: Statics
    columns: list[int]
    ratios: list[tuple[int, int]]
    scores: list[list[Points]]
    abnormalities: list[Abnormality]
    branches: list[list[int]]

    @classmethod
    def fit(cls, cut: Cut, features: Sequence[str], knowledge: Knowledge, statics: Statics, plain: bool) -> Summariser:
        """`plain` keeps only each feature's last value, mean, extremes and count."""
        table = _statistics(cut.starts, cut.feature, cut.hours_ago, cut.value, len(features), cut.ranked)
        useful = (np.isfinite(table).mean(0) >= _LEAST_SHARE) & (np.fmax.reduce(table) > np.fmin.reduce(table))
        useful[:, _PLAIN:] &= not plain
        basis = (len(features), statics, np.flatnonzero(useful).tolist())
        if plain:
            return cls(*basis, [], [], [], [])
        place = {feature: index for index, feature in enumerate(features)}
        composites = read_composites()
        ratios = [(place[a], place[b]) for a, b in composites.ratios.values() if a in place and b in place]
        scores = [
            [(place[feature], part.thresholds, part.points) for feature, part in score.items() if feature in place]
            for score in composites.scores.values()
        ]
        abnormalities: list[Abnormality] = []
        under = defaultdict(list)
        for feature in features:
            for direction, threshold, term in knowledge.indications.get(feature, []):
                for ancestor in knowledge.hierarchy.ancestors[term]:
                    under[ancestor].append(len(abnormalities))
                abnormalities.append((place[feature], 1 if direction == "high" else -1, threshold))
        branches = sorted({tuple(own) for own in under.values() if len({abnormalities[i][0] for i in own}) > 2})
        return cls(*basis, ratios, [own for own in scores if len(own) > 1], abnormalities, list(map(list, branches)))

    def __call__(self, cut: Cut) -> Floats32:
        """Windows by columns, with NaN for what is missing."""
        table = self._table(cut)
        return self._rows(cut, table, self._sums(table))

    def with_absences(self, cut: Cut) -> tuple[Floats32, Absences]:
        """The same, and what would change in them had each feature not been measured."""
        table = self._table(cut)
        sums = self._sums(table)
        rows = self._rows(cut, table, sums)

        dependences = self._dependences(sums, len(cut))
        columns = np.concatenate([own.columns for own in dependences])
        features = np.concatenate([own.features for own in dependences])
        without = np.hstack([own.without for own in dependences], dtype=np.float32)

        given = rows[:, columns]
        window, pair = np.nonzero((without != given) & ~np.isnan(given))
        return rows, Absences(window, columns[pair], features[pair], without[window, pair])

    def column_features(self, width: int) -> Ints:
        """For each of the `width` columns, the feature that it summarises, or -1 for statics and composites."""
        features = np.full(width, -1)
        first = self.statics.width
        features[first : first + len(self.columns)] = np.array(self.columns, int) // _COUNT
        return features

    def _dependences(self, sums: list[_Sum], windows: int) -> list[_Dependence]:
        """Which features each column needs: the statistics' own, the two of a ratio, and the parts of a sum."""
        first_statistic = self.statics.width
        first_ratio = first_statistic + len(self.columns)
        first_sum = first_ratio + len(self.ratios) * len(_COMBINED)

        features, statistics = np.divmod(np.array(self.columns, int), _COUNT)
        unmeasured = np.tile(_UNMEASURED[statistics], (windows, 1))
        dependences = [_Dependence(np.arange(first_statistic, first_ratio), features, unmeasured)]

        # A ratio has a column at each level, and is missing without either of its features.
        ratio_columns = np.arange(first_ratio, first_sum).repeat(2)
        ratio_features = np.array(self.ratios, int).repeat(len(_COMBINED), axis=0).ravel()
        missing = np.full((windows, len(ratio_columns)), np.nan)
        dependences.append(_Dependence(ratio_columns, ratio_features, missing))

        for column, total in enumerate(sums, start=first_sum):
            other_parts = total.parts.sum(0)[:, None] - total.parts.T
            dependences.append(_Dependence(np.full(len(total.features), column), total.features, other_parts))
        return dependences

    def _table(self, cut: Cut) -> Floats32:
        return _statistics(cut.starts, cut.feature, cut.hours_ago, cut.value, self.features, cut.ranked)

    def _rows(self, cut: Cut, table: Floats32, sums: list[_Sum]) -> Floats32:
        levels = table[:, :, _COMBINED]
        parts: list[NDArray[Any]] = [self.statics(cut), table.reshape(len(table), -1).take(self.columns, 1)]
        parts += [levels[:, a] / np.where(levels[:, b] > 0, levels[:, b], np.nan) for a, b in self.ratios]
        parts += [total.parts.sum(0) for total in sums]
        return np.column_stack([part.astype(np.float32, copy=False) for part in parts])

    def _sums(self, table: Floats32) -> list[_Sum]:
        """Each severity score at three levels and at the day's worst, then the abnormal features in each branch."""
        sums = []
        for score in self.scores:
            features = np.array([feature for feature, _, _ in score])
            points = np.nan_to_num([np.interp(table[:, f, _COMBINED + _EXTREMES], x, y) for f, x, y in score])
            sums += [_Sum(features, points[:, :, level]) for level in range(len(_COMBINED))]
            sums.append(_Sum(features, points[:, :, len(_COMBINED) :].max(2)))
        if self.branches:
            feature, sign, threshold = map(np.array, zip(*self.abnormalities, strict=True))
            abnormal = ((table[:, feature, STATISTICS.index("settled")] - threshold) * sign > 0).T
            sums += [_Sum(feature[branch], abnormal[branch]) for branch in self.branches]
        return sums


@njit(cache=True, nogil=True, error_model="numpy")
def _statistics(starts: Ints, feature: Ints, hours_ago: Floats, value: Floats, features: int, ranked: bool) -> Floats32:
    """Windows by features by `STATISTICS`."""
    table = np.empty((len(starts) - 1, features, _COUNT), np.float32)
    table[:] = _UNMEASURED
    for window in range(len(starts) - 1):
        first = starts[window]
        for end in range(first + 1, starts[window + 1] + 1):
            if end == starts[window + 1] or feature[end] != feature[first]:
                _summarise(hours_ago[first:end], value[first:end], ranked, table[window, feature[first]])
                first = end
    return table


@njit(cache=True, nogil=True, error_model="numpy")
def _summarise(ago: Floats, values: Floats, ranked: bool, row: Floats32) -> None:
    """One feature's values, oldest first. If `ranked`, the last of a time's rivals is the one that stands."""
    first = 0
    while ranked and first + 1 < len(ago) and ago[first + 1] == ago[0]:
        first += 1
    count, mean, middle = len(values), values.mean(), ago.mean()
    spread = moment = lever = recent = recent_weight = settled = settled_weight = day_sum = 0.0
    day_count, day_lowest, day_highest = 0, values[-1], values[-1]
    for i in range(count):
        spread += (values[i] - mean) ** 2
        moment += (values[i] - mean) * (middle - ago[i])
        lever += (ago[i] - middle) ** 2
        weight = 0.5 ** ((ago[i] - ago[-1]) / 12)
        settled, settled_weight = settled + weight * values[i], settled_weight + weight
        recent, recent_weight = recent + weight**4 * values[i], recent_weight + weight**4
        if ago[i] <= 24:
            day_count, day_sum = day_count + 1, day_sum + values[i]
            day_lowest, day_highest = min(day_lowest, values[i]), max(day_highest, values[i])
    row[0], row[1], row[2], row[3], row[4] = values[-1], mean, values.min(), values.max(), count
    row[5], row[6], row[7] = values[first], recent / recent_weight, settled / settled_weight
    row[8], row[9], row[13], row[14] = day_lowest, day_highest, ago[-1], day_count
    if count > 1:
        # The slope is shrunk, since two values an hour apart say little about a trend.
        row[10], row[11], row[12] = np.sqrt(spread / (count - 1)), moment / (lever + 50), values[-1] - mean
    if day_count:
        row[15] = day_sum
