"""One model's risks for some stays, written once per stay, model, horizon and time, and the alerts that they raise."""

from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypedDict

import numpy as np

from wardgraph.alerting import QUIET_HOURS
from wardgraph.critical import CriticalMeasurement
from wardgraph.registry import Trained
from wardgraph.risk_rows import RiskRow, critical_at, risk_rows
from wardgraph.selection import Selection
from wardgraph.splits import learned_from
from wardgraph.stays import Stays
from wardgraph.windows import Windows
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Transaction
from wardgraph_cypher.overlap import one_ahead
from wardgraph_cypher.times import HOUR

_STAYS_AT_ONCE = 1_000
_WINDOWS_AT_ONCE = 1_000


@dataclass
class Tally:
    """`outcomes` counts pairs of a stay and a time by the reason that they were not scored, or '' if they were.

    `critical` counts the pairs that have a critical value, and `few_inputs` those scored from too few inputs.
    """

    stays: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    critical: int = 0
    few_inputs: int = 0
    new_risks: int = 0
    alerts: int = 0
    scorers: int = 1
    shadow_error: str | None = None

    def __add__(self, other: Tally) -> Tally:
        sums = {name: value + getattr(other, name) for name, value in vars(self).items() if name != "shadow_error"}
        return Tally(**sums, shadow_error=self.shadow_error or other.shadow_error)


class _Check(TypedDict):
    """A stay at a time after its score was fixed: its critical values, and any `reason` that it cannot be scored."""

    stay: str
    as_of: int
    critical: list[CriticalMeasurement]
    reason: str | None


@dataclass(frozen=True)
class _Batch:
    """What one transaction writes. `checks` has a list for each time, in order of time."""

    trained: Trained
    run: str
    at: int | None
    simulated: bool
    threshold: float | None
    rows: list[RiskRow]
    checks: list[list[_Check]]


@dataclass(frozen=True)
class _Written:
    risks: int
    alerts: int


def write_risks(
    selection: Selection,
    trained: Trained,
    ids: list[str],
    at: int | None,
    run: str,
    now: int,
    threshold: float | None = None,
) -> Tally:
    """Score stays at one time or, with None, at each of the task's times. With a threshold, alerts are raised too.

    The next batch is read, and the last one written, while this one is scored.
    """
    trained.require_causal()
    tally = Tally(len(ids))
    simulated = selection.dataset.simulated or trained.simulated
    check_times = _check_times(selection, at)
    id_batches = [ids[start : start + _STAYS_AT_ONCE] for start in range(0, len(ids), _STAYS_AT_ONCE)]
    writes: list[Future[_Written]] = []
    with ThreadPoolExecutor(1) as writer:
        for stays in one_ahead(map(selection.read, id_batches)):
            trained_on = learned_from(trained.roles, selection.dataset, stays)
            for windows in _windows(trained, stays, at, now).batches(_WINDOWS_AT_ONCE):
                rows = risk_rows(trained, stays, windows, trained_on)
                checks = [
                    _check_fixed_scores(trained, stays, windows, rows, check_times[0], time) for time in check_times
                ]
                batch = _Batch(trained, run, at, simulated, threshold, rows, checks)
                _count(batch, tally)
                if writes:
                    writes[-1].result()
                writes.append(writer.submit(selection.graph.transact, partial(_write, batch)))
    for write in writes:
        tally.new_risks += write.result().risks
        tally.alerts += write.result().alerts
    return tally


def _windows(trained: Trained, stays: Stays, at: int | None, now: int) -> Windows:
    if at is None:
        return trained.task.windows(stays)
    # A risk is never rewritten, so one from the future would stand in for the real one when its time came.
    if at > now and stays.is_open.any():
        raise InputError("That time is in the future, and some stays are still open.")
    return trained.task.windows_at(stays, at)


def _check_times(selection: Selection, at: int | None) -> list[int]:
    """The times at which to check fixed scores for critical values.

    A tick that is caught up late checks the newest tick's time too, or what it found would stand as the latest.
    """
    if at is None:
        return []
    newest_tick = selection.graph.read("runs/scored_at", dataset=selection.dataset.id)[0]["at"]
    return [at, newest_tick] if newest_tick is not None and newest_tick > at else [at]


def _check_fixed_scores(
    trained: Trained, stays: Stays, windows: Windows, rows: list[RiskRow], at: int, time: int
) -> list[_Check]:
    """A task can fix a stay's score at an hour before `at`, but its values go on changing. Look at them at `time`."""
    fixed = np.flatnonzero((windows.as_of < at) & (time < stays.ended_at[windows.stay]))
    if not len(fixed):
        return []
    latest = Windows(stays, windows.stay[fixed], np.full(len(fixed), time), lookback=0)
    return [
        _Check(stay=rows[index]["stay"], as_of=time, critical=critical, reason=rows[index]["reason"])
        for index, critical in zip(fixed.tolist(), critical_at(trained, latest), strict=True)
    ]


def _count(batch: _Batch, tally: Tally) -> None:
    checked = {check["stay"]: check["critical"] for check in batch.checks[0]} if batch.checks else {}
    for row in batch.rows:
        tally.outcomes[row["reason"] or ""] += 1
        tally.critical += bool(checked.get(row["stay"], row["critical"]))
        tally.few_inputs += bool(row["scores"] and row["scores"]["warning"])


def _write(batch: _Batch, transaction: Transaction) -> _Written:
    """Lock, create, then move the latest link: leaving out any one of them lets two scorers collide."""
    key = {"model": batch.trained.name, "horizons": list(batch.trained.task.horizons)}
    latest = {row["stay"]: row["as_of"] for row in batch.rows}
    transaction.run("stays/lock", ids=list(latest))
    [written] = transaction.run("risks/write", rows=batch.rows, run=batch.run, simulated=batch.simulated, **key)
    risks = written["created"]
    newest = [{"stay": stay, "as_of": as_of} for stay, as_of in latest.items()]
    transaction.run("risks/advance_latest", rows=newest, **key)
    for checks in filter(None, batch.checks):
        [carried] = transaction.run("risks/carry_forward", rows=checks, run=batch.run, **key)
        risks += carried["created"]
        if carried["outdated"]:
            rows = _replacements(batch.rows, checks, set(carried["outdated"]))
            [replaced] = transaction.run("risks/write", rows=rows, run=batch.run, simulated=batch.simulated, **key)
            risks += replaced["created"]
        transaction.run("risks/advance_latest", rows=checks, **key)
    return _Written(risks, _raise_alerts(batch, transaction))


def _replacements(rows: list[RiskRow], checks: list[_Check], outdated: set[str]) -> list[RiskRow]:
    """Make new risks for stays whose fixed one a correction has overturned, such as a child who is an adult after all.

    A stored risk is never rewritten, so each is this tick's row for the fixed hour, carried to the time of its check.
    """
    fixed_rows = {row["stay"]: row for row in rows}
    replacements = []
    for check in checks:
        if check["stay"] not in outdated:
            continue
        row = fixed_rows[check["stay"]].copy()
        if row["data_age"] is not None:
            row["data_age"] += (check["as_of"] - row["as_of"]) / HOUR
        row["carried_from"] = row["as_of"]
        row["as_of"] = check["as_of"]
        row["critical"] = check["critical"]
        replacements.append(row)
    return replacements


def _raise_alerts(batch: _Batch, transaction: Transaction) -> int:
    """The statement holds the rule. It is spared the stays that are neither critical nor at the threshold."""
    if batch.threshold is None:
        return 0
    stays = {row["stay"] for row in batch.rows if row["critical"]}
    stays |= {check["stay"] for checks in batch.checks for check in checks if check["critical"]}
    stays |= {
        row["stay"] for row in batch.rows if row["scores"] and row["scores"]["probabilities"][0] >= batch.threshold
    }
    if not stays:
        return 0
    [result] = transaction.run(
        "alerts/raise",
        stays=sorted(stays),
        at=batch.at,
        model=batch.trained.name,
        horizon=batch.trained.task.horizons[0],
        threshold=batch.threshold,
        quiet_hours=QUIET_HOURS,
    )
    return result["raised"]
