"""Risks written back to the graph: once per stay, model, horizon and time."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from wardgraph.arrays import Flags
from wardgraph.eligibility import reasons
from wardgraph.registry import Trained, read_model
from wardgraph.selection import Selection, select
from wardgraph.splits import patient_marks
from wardgraph.stays import Stays
from wardgraph.tasks import Task
from wardgraph.windows import Windows
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph, Row, Transaction
from wardgraph_cypher.times import SECOND

log = logging.getLogger(__name__)

_STAYS_AT_ONCE = 1_000
_WINDOWS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Scoring:
    """`scored` and `not_scored` (by reason) count pairs of a stay and a time. Each has a risk a horizon."""

    model: str
    dataset: str
    simulated: bool
    as_of: datetime | None
    stays: int
    scored: int
    not_scored: dict[str, int]
    new_risks: int


def score(
    graph: Graph,
    dataset: str,
    model: str | None = None,
    at: datetime | str | None = None,
    backfill: bool = False,
    cohort: str | None = None,
) -> Scoring:
    """Score the open stays now; or the stays in hospital `at` a time; or every stay at all its task's times."""
    if backfill and at is not None:
        raise InputError("Give either a time or --backfill, not both.")
    moment = times.now() // SECOND * SECOND if at is None else times.to_millis(at)
    selection, trained = select(graph, dataset, cohort), read_model(graph, model)
    if backfill:
        return score_stays(selection, trained, selection.ids(), None)
    if not (ids := selection.ids_at(moment, only_open=at is None)):
        log.info("No stay of %s is open at that time. --backfill scores past stays.", dataset)
    return score_stays(selection, trained, ids, moment)


def score_stays(selection: Selection, trained: Trained, ids: list[str], at: int | None) -> Scoring:
    """Score these stays at one time or, with None, at each of the task's times."""
    trained.require_causal()
    graph, dataset = selection.graph, selection.dataset
    simulated = dataset.simulated or trained.simulated
    outcomes: Counter[str] = Counter()
    created = 0
    for start in range(0, len(ids), _STAYS_AT_ONCE):
        stays = selection.read(ids[start : start + _STAYS_AT_ONCE])
        windows = trained.task.windows(stays) if at is None else _windows_at(trained.task, stays, at)
        learned_from = patient_marks(dataset, stays).map(trained.roles).isin(["train", "validation"]).to_numpy()
        for batch in windows.batches(_WINDOWS_AT_ONCE):
            rows = list(_risk_rows(trained, stays, batch, learned_from))
            outcomes.update(row["reason"] or "" for row in rows)
            created += graph.transact(partial(_write, trained, simulated, rows))
        if len(ids) > _STAYS_AT_ONCE:
            log.info("Scored %d of %d stays", start + len(stays), len(ids))
    as_of = None if at is None else times.to_datetime(at)
    scored = outcomes.pop("", 0)
    return Scoring(trained.name, dataset.id, simulated, as_of, len(ids), scored, dict(outcomes), created)


def _windows_at(task: Task, stays: Stays, at: int) -> Windows:
    windows = task.windows_at(stays, at)
    # A risk is never rewritten, so one from the future would stand in for the real one when its time came.
    if (windows.as_of[stays.is_open] > times.now()).any():
        raise InputError("That time is in the future, and some stays are still open.")
    return windows


def _risk_rows(trained: Trained, stays: Stays, windows: Windows, learned_from: Flags) -> Iterator[Row]:
    reason = reasons(windows, trained.task, trained.model.features)
    risks = iter(trained.model.predict(windows[reason == ""]).tolist())
    for stay, as_of, why in zip(windows.stay, windows.as_of.tolist(), reason, strict=True):
        yield {
            "stay": stays.columns["id"][stay],
            "as_of": as_of,
            "probabilities": None if why else next(risks),
            "reason": why or None,
            "trained_on": bool(learned_from[stay]),
        }


def _write(trained: Trained, simulated: bool, rows: list[Row], transaction: Transaction) -> int:
    """Lock, merge, then move the latest link: leaving out any one of them lets two scorers collide."""
    latest = {row["stay"]: row["as_of"] for row in rows}
    key = {"model": trained.name, "horizons": list(trained.task.horizons)}
    transaction.run("stays/lock", ids=list(latest))
    created: int = transaction.run("risks/write", rows=rows, simulated=simulated, **key)[0]["created"]
    transaction.run("risks/advance_latest", rows=list(latest.items()), **key)
    return created
