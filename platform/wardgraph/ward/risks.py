"""One model's risks for some stays, written once per stay, model, horizon and time."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from wardgraph.alerting import QUIET_HOURS
from wardgraph.arrays import Flags
from wardgraph.eligibility import reasons
from wardgraph.registry import Trained
from wardgraph.selection import Selection
from wardgraph.splits import learned_from
from wardgraph.stays import Stays
from wardgraph.windows import Windows
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Transaction
from wardgraph_cypher.overlap import one_ahead

_STAYS_AT_ONCE = 1_000
_WINDOWS_AT_ONCE = 1_000
_DRIVERS = 3


@dataclass
class Tally:
    """`outcomes` counts pairs of a stay and a time by the reason that they were not scored, or '' if they were."""

    stays: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    new_risks: int = 0
    alerts: int = 0
    scorers: int = 1
    shadow_error: str | None = None

    def __add__(self, other: "Tally") -> "Tally":
        sums = {name: value + getattr(other, name) for name, value in vars(self).items() if name != "shadow_error"}
        return Tally(**sums, shadow_error=self.shadow_error or other.shadow_error)


def write_risks(
    selection: Selection,
    trained: Trained,
    ids: list[str],
    at: int | None,
    run: str,
    now: int,
    threshold: float | None = None,
) -> Tally:
    """At one time or, with None, at each of the task's times. With a threshold, alerts are raised too.

    The next batch is read, and the last one written, while this one is scored.
    """
    trained.require_causal()
    tally, simulated = Tally(len(ids)), selection.dataset.simulated or trained.simulated
    write = partial(_write, trained, {"simulated": simulated, "run": run}, threshold)
    batches = [ids[start : start + _STAYS_AT_ONCE] for start in range(0, len(ids), _STAYS_AT_ONCE)]
    writes: list[Future[tuple[int, int]]] = []
    with ThreadPoolExecutor(1) as writer:
        for stays in one_ahead(map(selection.read, batches)):
            learned = learned_from(trained.roles, selection.dataset, stays)
            for windows in _windows(trained, stays, at, now).batches(_WINDOWS_AT_ONCE):
                rows = list(_rows(trained, windows, learned))
                tally.outcomes.update(row[2] or "" for row in rows)
                if writes:
                    writes[-1].result()
                writes.append(writer.submit(selection.graph.transact, partial(write, rows)))
    for created, raised in (done.result() for done in writes):
        tally.new_risks, tally.alerts = tally.new_risks + created, tally.alerts + raised
    return tally


def _windows(trained: Trained, stays: Stays, at: int | None, now: int) -> Windows:
    if at is None:
        return trained.task.windows(stays)
    windows = trained.task.windows_at(stays, at)
    # A risk is never rewritten, so one from the future would stand in for the real one when its time came.
    if (windows.as_of[stays.is_open] > now).any():
        raise InputError("That time is in the future, and some stays are still open.")
    return windows


def _rows(trained: Trained, windows: Windows, trained_on: Flags) -> Iterator[list[Any]]:
    """As the statement `risks/write` takes them."""
    model, age = trained.model, windows.data_age(trained.model.features)
    reason = reasons(windows, trained.task, model.features)
    scores: Iterator[Any] = iter(())
    if len(scored := windows[reason == ""]):
        risks, falls = model.risks_and_falls(model.cut(scored))
        top = np.argsort(-np.abs(falls), axis=2, kind="stable")[:, :, :_DRIVERS]
        scores = zip(risks.tolist(), top.tolist(), np.take_along_axis(falls, top, 2).tolist(), strict=True)
    columns = (windows.stay_ids, windows.as_of.tolist(), reason, trained_on[windows.stay].tolist(), age.tolist())
    for stay, as_of, why, learned, hours in zip(*columns, strict=True):
        horizons = [] if why else zip(*next(scores), strict=True)
        own = [[risk, *(pair for pair in zip(*drivers, strict=True) if pair[1])] for risk, *drivers in horizons]
        yield [stay, as_of, why or None, learned, hours if hours < np.inf else None, own]


def _write(
    trained: Trained, stamp: dict[str, Any], threshold: float | None, rows: list[list[Any]], transaction: Transaction
) -> tuple[int, int]:
    """Lock, create, then move the latest link: leaving out any one of them lets two scorers collide."""
    latest, horizons = {row[0]: row[1] for row in rows}, list(trained.task.horizons)
    key: dict[str, Any] = {"model": trained.name, "horizons": horizons}
    transaction.run("stays/lock", ids=list(latest))
    created = transaction.run("risks/write", rows=rows, **stamp, **key)[0]["created"]
    transaction.run("risks/advance_latest", rows=list(latest.items()), **key)
    if threshold is None or not (above := [row[0] for row in rows if row[5] and row[5][0][0] >= threshold]):
        return created, 0
    limits = {"threshold": threshold, "quiet_hours": QUIET_HOURS, "horizon": horizons[0]}
    return created, transaction.run("alerts/raise", stays=above, **limits, **key)[0]["raised"]
