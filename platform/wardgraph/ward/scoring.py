"""A tick: take in the inbox, score with the promoted and shadow models, raise alerts, and record the run."""

import json
import logging
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal
from uuid import uuid4

from wardgraph.alerting import threshold_for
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
    """`scored` and `not_scored` (by reason) count pairs of a stay and a time. Each has a risk a horizon.

    `critical` counts the pairs that have a critical value, and `few_inputs` those scored with much of the model's
    input absent.
    """

    model: str
    shadow: str | None
    dataset: str
    simulated: bool
    run: str
    as_of: datetime | None
    stays: int
    scored: int
    not_scored: dict[str, int]
    critical: int
    few_inputs: int
    new_risks: int
    alerts: int
    inbox: Intake | None
    warnings: list[str]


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


@dataclass(frozen=True)
class Order:
    """What a tick scores. Processes that share it each take the stays whose ids hash to their `part`."""

    run: str
    at: int | None
    now: int
    which: Which
    model: str
    shadow: str | None
    threshold: float | None
    part: int = 0
    parts: int = 1


@dataclass(frozen=True)
class _Standing:
    """What a model is to a ward. Its risks are stored whatever its standing.

    Only a model that `is_promoted` raises alerts. One that `leads` is the promoted one or, with none, has no rival:
    its ticks make the ward up to date. The board shows it, unless it is simulated and the patients are real.
    """

    is_promoted: bool
    leads: bool


class Scorer:
    """With no `model` named, each tick uses the one promoted at that moment. No open stay is scored past `clock`."""

    def __init__(
        self,
        graph: Graph,
        dataset: str,
        model: str | None,
        cohort: str | None = None,
        inbox: Inbox | None = None,
        clock: Callable[[], int] = times.now,
    ) -> None:
        self.graph, self.dataset, self.cohort = graph, dataset, cohort
        self._named, self._inbox, self._clock = model, inbox, clock
        self._read = lru_cache(maxsize=2)(partial(read_model, graph))
        check_name("dataset", dataset)
        if not inbox or cohort:
            select(graph, dataset, cohort)
        self.first_model = model_name(graph, model, dataset)
        (first := self._read(self.first_model)).require_causal()
        if model is None and first.simulated and not getattr(read_datasets(graph).get(dataset), "simulated", False):
            raise InputError(f"Model {first.name!r} learned from simulated patients. Say which model with --model.")

    def tick(
        self,
        run: str,
        at: int | None,
        which: Which,
        late_after: int | None = None,
        carry_out: Callable[[Order], Tally] | None = None,
    ) -> Scoring:
        """With no time, open stays are scored as of now, and others at each of their task's times.

        A tick that is given `late_after` makes the ward up to date until then.
        """
        graph, dataset = self.graph, self.dataset
        with recorded(graph, run, dataset, self.cohort, times.now() if at is None else at) as results:
            intake = self._inbox.take_in(graph, dataset) if self._inbox else None
            if at is None and which == "open":
                at = times.now()
            order, standing = self._order(run, at, which)
            source = read_datasets(graph).get(dataset)
            # A new dataset waits for its first file.
            tally = (carry_out or self.carry_out)(order) if source or not self._inbox else Tally()
            trained = self._read(order.model)
            if standing.leads and source and (source.simulated or not trained.simulated):
                graph.write("models/scored_by", dataset=dataset, model=order.model)
            scored, unscored = tally.outcomes.pop("", 0), dict(tally.outcomes)
            results |= {name: value for name, value in vars(tally).items() if name != "outcomes"}
            results |= {"model": order.model, "shadow": order.shadow, "scored": scored, "reasons": json.dumps(unscored)}
            results |= {"unscored": sum(unscored.values())} | (asdict(intake) if intake else {})
            if standing.leads and late_after is not None:
                ward = {"schedule": schedule_key(dataset, self.cohort), "dataset": dataset, "cohort": self.cohort}
                graph.write("runs/advance_schedule", **ward, at=at, run=run, late_after=late_after)
        warnings = []
        if at is not None and not standing.is_promoted:
            warnings.append(
                f"Model {order.model!r} is not promoted for {dataset!r}, so it raises no alerts. "
                "`wardgraph model promote` chooses the model that does."
            )
        if tally.few_inputs:
            warnings.append(
                f"{tally.few_inputs} of the {scored} scores were made with much of the model's input absent. "
                "`wardgraph monitor` shows which inputs."
            )
        return Scoring(
            model=order.model,
            shadow=order.shadow,
            dataset=dataset,
            simulated=trained.simulated or bool(source and source.simulated),
            run=run,
            as_of=None if at is None else times.to_datetime(at),
            stays=tally.stays,
            scored=scored,
            not_scored=unscored,
            critical=tally.critical,
            few_inputs=tally.few_inputs,
            new_risks=tally.new_risks,
            alerts=tally.alerts,
            inbox=intake,
            warnings=warnings,
        )

    def carry_out(self, order: Order) -> Tally:
        selection = select(self.graph, self.dataset, self.cohort)
        ids = [stay for stay in _stays(selection, order) if zlib.crc32(stay.encode()) % order.parts == order.part]
        where = (ids, order.at, order.run, order.now)
        tally = write_risks(selection, self._read(order.model), *where, order.threshold)
        try:
            if order.shadow:
                tally.new_risks += write_risks(selection, self._read(order.shadow), *where).new_risks
        except OperationalError:
            raise
        except Exception as error:
            tally.shadow_error = repr(error)
            log.warning("The shadow model failed. The run's shadow_error says why.")
        return tally

    def _order(self, run: str, at: int | None, which: Which) -> tuple[Order, _Standing]:
        """Choose the tick's models and its alert threshold."""
        roles = model_roles(self.graph, self.dataset)
        model, shadow = self._named or roles.get("model") or self.first_model, roles.get("shadow")
        on_the_board = roles.get("model") or roles.get("scored_by")
        standing = _Standing(model == roles.get("model"), leads=on_the_board in (None, model) and model != shadow)
        threshold = None
        if standing.is_promoted and at is not None:
            threshold = threshold_for(self._read(model).profile.alert_rates, roles["alert_rate"])
        if at is None or shadow == model:
            shadow = None
        return Order(run, at, self._clock(), which, model, shadow, threshold), standing


def _stays(selection: Selection, order: Order) -> list[str]:
    at, which = order.at, order.which
    if isinstance(which, list):
        return which
    if at is None or which == "all":
        return selection.ids()
    if which == "open then":
        return sorted(selection.ids_at(at, "open") + selection.ids_at(at, "ended_after"))
    return selection.ids_at(at, which)
