"""Why a window cannot be scored. Such a window gets its reason, and never a low risk."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wardgraph.tasks import Task
from wardgraph.windows import Windows

NO_DATA = "no measurements yet"
NO_INPUTS = "none of the model's inputs measured"
STALE = "measurements too old"
NOT_IN_ICU = "not in an ICU"
BEFORE_ICU = "not yet admitted to an ICU"
TOO_EARLY = "before the task's first hour"
TOO_LATE = "past the task's last hour"
CHILD = "a child, and models are for adults"


def reasons(windows: Windows, task: Task, features: Sequence[str] | None = None) -> NDArray[Any]:
    """One reason a window, or '' where it can be scored from `features` (by default, from any)."""
    age = windows.data_age(features)
    reason = np.full(len(windows), "", object)
    reason[age > task.stale_after] = STALE
    empty = np.isinf(age)
    reason[empty] = np.where(np.isinf(windows[empty].data_age()), NO_DATA, NO_INPUTS)
    reason[windows.hours < task.first_hour] = TOO_EARLY
    reason[np.isnan(windows.hours)] = BEFORE_ICU if task.hours_from == "icu" else TOO_EARLY
    if task.last_hour is not None:
        # The last hour lasts until the next begins, so an hourly tick falls within it whenever the stay started.
        reason[windows.hours >= task.last_hour + 1] = TOO_LATE
    if task.only_in_icu:
        reason[~windows.units().astype(bool)] = NOT_IN_ICU
    reason[windows.is_child] = CHILD
    return reason
