"""The two papers' own preprocessing, which their tasks select."""

import numpy as np
from numba import njit

from wardgraph.arrays import Flags, Floats, Floats32, Ints
from wardgraph.windows import Cut

# The share of training values that is dropped at each end.
TAILS = {"kgdal-paper": 0.025, "hgm-paper": 0.005}
STEP_HOURS = {"kgdal-paper": 1.0, "hgm-paper": 2.0}
# Neither paper has the hour of stay. At the outcome, that and the unit would give the outcome away.
STATICS = {
    "kgdal-paper": {"age", "sex", "race", "weight", "bmi", "charlson", "unit"},
    "hgm-paper": {"age", "sex", "race", "height", "weight", "comorbidities"},
}
KGDAL_BIN_HOURS = {"creatinine": 6}


def fit_ranges(cut: Cut, features: int, tail: float) -> Floats:
    """Features by (lowest, highest). A flag's range is infinite, since its rare value is the one that matters."""
    ranges = np.tile([-np.inf, np.inf], (features, 1))
    for feature in np.unique(cut.feature):
        if not is_flag(values := cut.value[cut.feature == feature]):
            ranges[feature] = np.quantile(values, [tail, 1 - tail])
    return ranges


def is_flag(values: Floats) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def trimmed(cut: Cut, ranges: Floats) -> Cut:
    """Without outliers, or values from before the window. A flag that was set earlier still holds."""
    low, high = ranges[cut.feature].T
    earlier = (cut.hours_ago > cut.lookback[cut.window]) & np.isfinite(low)
    return cut.without((cut.value < low) | (cut.value > high) | earlier)


@njit(cache=True, nogil=True)
def paper_grid(
    starts: Ints, feature: Ints, steps_ago: Floats, score: Floats, steps: int, bins: Ints, flags: Flags, fill: bool
) -> Floats32:
    """Windows by steps by features by 1: the median of each bin of `bins` steps, and zeros where there is none.

    With `fill`, gaps are interpolated and the ends held. A flag always keeps its last state.
    """
    grid = np.zeros((len(starts) - 1, steps, len(bins), 1), np.float32)
    places, levels = np.empty(steps + 1), np.empty(steps + 1)
    for window in range(len(starts) - 1):
        row, end = starts[window], starts[window + 1]
        while row < end:
            own, found = feature[row], 0
            while row < end and feature[row] == own:
                first, number = row, min(int(steps_ago[row]), steps - 1) // bins[own]
                while row < end and feature[row] == own and min(int(steps_ago[row]), steps - 1) // bins[own] == number:
                    row += 1
                place = max(steps - 1 - int(steps_ago[row - 1]), 0)
                places[found], levels[found] = place, np.median(score[first:row])
                grid[window, place, own, 0] = levels[found]
                if flags[own]:
                    grid[window, place:, own, 0] = score[row - 1]
                found += 1
            if fill and not flags[own]:
                grid[window, :, own, 0] = np.interp(np.arange(steps), places[:found], levels[:found])
    return grid
