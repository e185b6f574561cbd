"""When a probability raises an alert, and the threshold that gives a stated rate of them.

Alerts for critical values come on top of that rate. The statement `alerts/raise` raises both kinds on a ward.
"""

import numpy as np
from numba import njit

from wardgraph.arrays import Flags, Floats, Ints
from wardgraph.tasks import Task
from wardgraph.windows import Windows
from wardgraph_cypher.times import HOUR

QUIET_HOURS = 12
DEFAULT_RATE = 0.1  # alerts a patient-day
_THRESHOLDS = 200


def raised(windows: Windows, risks: Floats, threshold: float) -> Flags:
    """For windows in order of stay and time: at or above the threshold, and not in the quiet after an alert."""
    return _raised(windows.stay, windows.as_of, risks >= threshold, QUIET_HOURS * HOUR)


def alert_rates(task: Task, windows: Windows, risks: Floats) -> list[tuple[float, float]]:
    """Thresholds, highest first, each with the alerts a patient-day that it gives on these windows."""
    if not len(windows):
        return []
    thresholds = np.unique(np.quantile(risks, 1 - np.linspace(0, 1, _THRESHOLDS) ** 2))[::-1]
    return [(float(t), float(raised(windows, risks, t).sum() / patient_days(task, windows))) for t in thresholds]


def threshold_for(rates: list[tuple[float, float]], rate: float) -> float:
    """The lowest threshold down to which the rate stays within the one asked for. 1 raises no alert."""
    chosen = 1.0
    for threshold, found in rates:
        if found > rate:
            break
        chosen = threshold
    return chosen


def patient_days(task: Task, windows: Windows) -> float:
    """A task with one prediction a stay counts it as a day."""
    return len(windows) * (task.step / 24 if task.is_rolling else 1)


@njit(cache=True, nogil=True)
def _raised(stay: Ints, as_of: Ints, above: Flags, quiet: int) -> Flags:
    alerts, last = np.zeros(len(stay), np.bool_), -1
    for point in np.flatnonzero(above):
        if last < 0 or stay[last] != stay[point] or as_of[point] - as_of[last] >= quiet:
            alerts[point], last = True, int(point)
    return alerts
