"""A tick: take in the inbox, score with the promoted and shadow models, raise alerts, and record the run."""

import json
import logging
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal
from uuid import uuid4

from wardgraph.alerting import DEFAULT_RATE, threshold_for
from wardgraph.registry import model_name, model_roles, read_model
from wardgraph.selection import Selection, select
from wardgraph.ward.inbox import Inbox, Intake
from wardgraph.ward.risks import Tally, write_risks
from wardgraph.ward.runs import recorded, schedule_key
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError, OperationalError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import check_name
from wardgraph_cypher.times import MINUTE
from wardgraph_etl.datasets import read_datasets

log = logging.getLogger(__name__)

Which = Literal["open", "open then", "present", "all"] | list[str]

# `score` is taken to be run hourly.
_LATE_AFTER_SCORE = 90 * MINUTE


@dataclass(frozen=True)
class Scoring:
    """`scored` and `not_scored` (by reason) count pairs of a stay and a time. Each has a risk a horizon."""

    model: str
    shadow: str | None
    dataset: str
    simulated: bool
    run: str
    as_of: datetime | None
    stays: int
    scored: int
    not_scored: dict[str, int]
    new_risks: int
    alerts: int
    inbox: Intake | None


def score(
    graph: Graph,
    dataset: str,
    model: str | None = None,
    at: datetime | str | None = None,
    backfill: bool = False,
    cohort: str | None = None,
    inbox: Path | str | None = None,
    mapping: Path | str | None = None,
    timezone: str | None = None,
) -> Scoring:
    """Score the open stays now; or the stays in hospital `at` a time; or every stay at all its task's times."""
    if backfill and at is not None:
        raise InputError("Give either a time or --backfill, not both.")
    scorer = Scorer(graph, dataset, model, cohort, Inbox.of(inbox, mapping, timezone))
    moment, run = None if at is None else times.to_millis(at), f"{dataset}/{uuid4().hex[:12]}"
    if backfill or moment is not None:
        return scorer.tick(f"{'backfill' if backfill else 'score'}/{run}", moment, "all" if backfill else "present")
    result = scorer.tick(f"score/{run}", None, "open", times.now() + _LATE_AFTER_SCORE)
    if not result.stays:
        log.info("No stay of %s is open now. --backfill scores past stays.", dataset)
    return result


class Scorer:
    """With no `model` named, each tick uses the one promoted at that moment."""

    def __init__(self, graph: Graph, dataset: str, model: str | None, cohort: str | None, inbox: Inbox | None) -> None:
        self.graph, self.dataset, self.cohort = graph, dataset, cohort
        self._named, self._inbox = model, inbox
        self._read = lru_cache(maxsize=2)(partial(read_model, graph))
        check_name("dataset", dataset)
        if not inbox or cohort:
            select(graph, dataset, cohort)
        self._first = model_name(graph, model, dataset)
        self._read(self._first).require_causal()

    def current_model(self) -> str:
        return self._named or model_roles(self.graph, self.dataset).get("model") or self._first

    def tick(self, run: str, at: int | None, which: Which, late_after: int | None = None) -> Scoring:
        """With no time, open stays are scored as of now, and others at each of their task's times.

        A tick that is given `late_after` makes the ward up to date until then.
        """
        graph, dataset = self.graph, self.dataset
        with recorded(graph, run, dataset, self.cohort, times.now() if at is None else at) as results:
            intake = self._inbox.take_in(graph, dataset) if self._inbox else None
            if at is None and which == "open":
                at = times.now()
            roles, trained = model_roles(graph, dataset), self._read(self.current_model())
            shadow = roles.get("shadow") if roles.get("shadow") != trained.name and at is not None else None
            # Another model's risks are stored, but do not stand for the ward.
            leads = roles.get("model") in (None, trained.name) and trained.name != roles.get("shadow")
            if late_after is not None and not leads:
                log.warning("Model %s is not the promoted one, so it raises no alerts", trained.name)
            tally, simulated = Tally(), trained.simulated
            ids: list[str] = []
            # A new dataset waits for its first file.
            if not self._inbox or dataset in read_datasets(graph):
                selection = select(graph, dataset, self.cohort)
                ids, simulated = _stays(selection, at, which), simulated or selection.dataset.simulated
                threshold = threshold_for(trained.profile.alert_rates, roles.get("alert_rate") or DEFAULT_RATE)
                tally = write_risks(selection, trained, ids, at, run, threshold if leads and at is not None else None)
                graph.write("models/scored_by", dataset=dataset, model=trained.name, live=leads and bool(late_after))
                try:
                    tally.new_risks += (
                        write_risks(selection, self._read(shadow), ids, at, run).new_risks if shadow else 0
                    )
                except OperationalError:
                    raise
                except Exception as error:
                    results["shadow_error"] = repr(error)
                    log.warning("The shadow model failed. The run's shadow_error says why.")
            scored, unscored = tally.outcomes.pop("", 0), dict(tally.outcomes)
            results |= {"model": trained.name, "shadow": shadow, "stays": len(ids), "scored": scored}
            results |= {"unscored": sum(unscored.values()), "reasons": json.dumps(unscored)}
            results |= {"new_risks": tally.new_risks, "alerts": tally.alerts} | (asdict(intake) if intake else {})
            if late_after is not None and leads:
                ward = {"schedule": schedule_key(dataset, self.cohort), "dataset": dataset, "cohort": self.cohort}
                graph.write("runs/advance_schedule", **ward, at=at, run=run, late_after=late_after)
        as_of = None if at is None else times.to_datetime(at)
        counts = (len(ids), scored, unscored, tally.new_risks, tally.alerts)
        return Scoring(trained.name, shadow, dataset, simulated, run, as_of, *counts, intake)


def _stays(selection: Selection, at: int | None, which: Which) -> list[str]:
    if isinstance(which, list):
        return which
    if at is None or which == "all":
        return selection.ids()
    if which == "open then":
        return sorted(selection.ids_at(at, "open") + selection.ids_at(at, "ended_after"))
    return selection.ids_at(at, which)
