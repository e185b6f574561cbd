"""Score windows, and give each one's risks as the row that the statement `risks/write` takes."""

from typing import NotRequired, TypedDict

import numpy as np

from wardgraph.arrays import Flags
from wardgraph.coverage import Coverage
from wardgraph.critical import CriticalMeasurement, critical_measurements
from wardgraph.eligibility import reasons
from wardgraph.evidence import pack_evidence
from wardgraph.registry import Trained
from wardgraph.stays import Stays
from wardgraph.tasks import Task
from wardgraph.windows import Windows
from wardgraph_cypher.times import HOUR

_DRIVERS = 3


class Scores(TypedDict):
    """Each list has an entry for every horizon. A driver is a position in the model's features."""

    probabilities: list[float]
    drivers: list[list[int]]
    contributions: list[list[float]]
    evidence: bytes
    warning: str | None
    expires_at: int | None


class RiskRow(TypedDict):
    """A stay at a time. It has either `scores` or the `reason` that it has none.

    A row has `carried_from` if its task fixed the score at that earlier time.
    """

    stay: str
    as_of: int
    scores: Scores | None
    reason: str | None
    critical: list[CriticalMeasurement]
    trained_on: bool
    data_age: float | None
    carried_from: NotRequired[int]


def risk_rows(trained: Trained, stays: Stays, windows: Windows, trained_on: Flags) -> list[RiskRow]:
    """Make a row for each window. `trained_on` marks the stays whose patients the model learned from."""
    reason = reasons(windows, trained.task, trained.model.features)
    scores = iter(_scores(trained, windows[reason == ""]))
    critical = critical_at(trained, Windows(stays, windows.stay, windows.as_of, lookback=0))
    data_age = windows.data_age(trained.model.features)
    return [
        RiskRow(
            stay=stay,
            as_of=int(windows.as_of[index]),
            scores=None if reason[index] else next(scores),
            reason=reason[index] or None,
            critical=critical[index],
            trained_on=bool(trained_on[windows.stay[index]]),
            data_age=float(data_age[index]) if data_age[index] < np.inf else None,
        )
        for index, stay in enumerate(windows.stay_ids)
    ]


def critical_at(trained: Trained, windows: Windows) -> list[list[CriticalMeasurement]]:
    """List each window's critical values. A child has none, because the limits are those of adults.

    Only the latest values matter, so windows with no look-back give the same answer sooner.
    """
    critical = critical_measurements(windows, trained.model.limits)
    return [[] if is_child else values for values, is_child in zip(critical, windows.is_child, strict=True)]


def _scores(trained: Trained, windows: Windows) -> list[Scores]:
    if not len(windows):
        return []
    model = trained.model
    probabilities, contributions = model.risks_and_falls(model.cut(windows))
    drivers = np.argsort(-np.abs(contributions), axis=2, kind="stable")[:, :, :_DRIVERS]
    driver_contributions = np.take_along_axis(contributions, drivers, axis=2)
    values = windows.latest(model.features)
    evidence = pack_evidence(values, contributions)
    measured = np.isfinite(values).sum(axis=1).tolist()
    coverage = Coverage(trained.profile)
    expires_at = _expiry_times(trained.task, windows)
    return [
        Scores(
            probabilities=probabilities[index].tolist(),
            drivers=drivers[index].tolist(),
            contributions=driver_contributions[index].tolist(),
            evidence=evidence[index],
            warning=coverage.warning(measured[index]),
            expires_at=expires_at[index],
        )
        for index in range(len(windows))
    ]


def _expiry_times(task: Task, windows: Windows) -> list[int | None]:
    """A risk within some hours expires when its task's last hour ends. A risk of death in hospital never does."""
    if task.last_hour is None or not task.is_timed:
        return [None] * len(windows)
    hours_left = task.last_hour + 1 - windows.hours
    return (windows.as_of + np.round(hours_left * HOUR).astype(np.int64)).tolist()
