"""The guard: whatever a model has learned, a critical value can only raise its risk.

Training data has few lethal values, so a model's answer to one is chance. The model therefore scores the window
without its standing critical values, and each critical feature then adds two things that cannot be negative:

- its *learned rise*: the most that the model's own score rises by when those values are put back at the limit;
- its *surcharge*: a fixed amount, and more the further past the limit the worst of them lies.

Neither depends on another feature's critical values. So one more critical value, or a worse one, lowers nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wardgraph.arrays import Floats, Ints, starts_of
from wardgraph.critical import CriticalValues, Limit, find_critical
from wardgraph.windows import Cut

# Log-odds for reaching a limit, and for each unit of log(1 + excess) past it.
_AT_THE_LIMIT = 0.15
_PAST_THE_LIMIT = 0.5


@dataclass(frozen=True)
class Guard:
    """A batch of windows, taken apart for the guard.

    `safe` is the cut without its standing critical values. `surcharges` is windows by features, in calibrated log-odds.
    Each window of `probes` is window `probe_window` of `safe`, with values of `probe_feature` put back at the limit.
    """

    safe: Cut
    surcharges: Floats
    probes: Cut
    probe_window: Ints
    probe_feature: Ints

    @classmethod
    def of(cls, cut: Cut, features: Sequence[str], limits: Sequence[Limit]) -> Self:
        critical = find_critical(cut, features, limits)
        rows = np.flatnonzero(critical.standing)
        surcharges = np.zeros((len(cut), len(features)))
        by_value = _AT_THE_LIMIT + _PAST_THE_LIMIT * np.log1p(critical.excess[rows])
        np.maximum.at(surcharges, (cut.window[rows], cut.feature[rows]), by_value)
        last_rows = _probe_ends(cut, rows)
        probes = _probes(cut, critical, last_rows)
        safe = cut.without(critical.standing) if len(rows) else cut
        return cls(safe, surcharges, probes, cut.window[last_rows], cut.feature[last_rows])

    def learned_rises(self, safe_logits: Floats, logits_of: Callable[[Cut], Floats]) -> Floats:
        """Windows by horizons by features, in the model's own logits. `safe_logits` are those of `safe`."""
        rises = np.zeros((*self.surcharges.shape, safe_logits.shape[1]))
        if len(self.probes):
            by_probe = logits_of(self.probes) - safe_logits[self.probe_window]
            np.maximum.at(rises, (self.probe_window, self.probe_feature), by_probe)
        return rises.swapaxes(1, 2)


def _probe_ends(cut: Cut, standing_rows: Ints) -> Ints:
    """The 1st, 2nd, 4th, 8th... standing value of each feature. A probe puts back the values up to one of these.

    A further value thus adds a probe or none, and never takes one away.
    """
    series = np.column_stack([cut.window[standing_rows], cut.feature[standing_rows]])
    _, first, series_number = np.unique(series, axis=0, return_index=True, return_inverse=True)
    place = np.arange(len(standing_rows)) - first[series_number] + 1
    return standing_rows[np.bitwise_count(place) == 1]


def _probes(cut: Cut, critical: CriticalValues, last_rows: Ints) -> Cut:
    """For each of `last_rows`, its window with no standing value but its own feature's up to it, at the limit."""
    windows = cut.window[last_rows]
    counts = np.diff(cut.starts)[windows]
    starts = starts_of(counts)
    probe = np.repeat(np.arange(len(windows)), counts)
    rows = cut.starts[windows][probe] + np.arange(len(probe)) - starts[probe]
    standing = critical.standing[rows]
    copies = replace(
        cut,
        starts=starts,
        feature=cut.feature[rows],
        hours_ago=cut.hours_ago[rows],
        value=np.where(standing, critical.limit[rows], cut.value[rows]),
        numbers={name: column[windows] for name, column in cut.numbers.items()},
        categories={name: column[windows] for name, column in cut.categories.items()},
        comorbidities={name: column[windows] for name, column in cut.comorbidities.items()},
        lookback=cut.lookback[windows],
    )
    put_back = (cut.feature[rows] == cut.feature[last_rows][probe]) & (rows <= last_rows[probe])
    return copies.without(standing & ~put_back)
