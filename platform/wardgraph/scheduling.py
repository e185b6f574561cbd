"""Score a dataset's open stays on every tick of an APScheduler clock."""

import logging
import re
import threading
from dataclasses import dataclass
from datetime import UTC, datetime

from apscheduler.events import EVENT_JOB_ERROR, JobExecutionEvent
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.interval import IntervalTrigger

from wardgraph.registry import read_model
from wardgraph.scoring import score_stays
from wardgraph.selection import select
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError, WardgraphError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.times import DAY, HOUR, MINUTE, SECOND

log = logging.getLogger(__name__)

# APScheduler warns of each tick that comes while the last still runs. The next run catches those up.
logging.getLogger("apscheduler").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Schedule:
    model: str
    dataset: str
    ticks: int
    new_risks: int
    last_tick: datetime | None


def schedule(
    graph: Graph,
    dataset: str,
    model: str | None = None,
    every: str = "1h",
    ticks: int | None = None,
    stop: threading.Event | None = None,
    cohort: str | None = None,
) -> Schedule:
    """Run until `stop` is set or `ticks` ticks are done.

    Ticks fall on multiples of the period in UTC, starting with the one just past. So every scheduler with that
    period has the same ticks, and a restart repeats no risk. A tick that fails or overruns is caught up.
    """
    period, stop = _period(every), stop or threading.Event()
    if ticks is not None and ticks < 1:
        raise InputError("The number of ticks must be at least 1.")
    select(graph, dataset, cohort)
    trained = read_model(graph, model)
    first = times.now() // period * period
    done = new_risks = 0
    bugs: list[BaseException] = []

    def run_due_ticks() -> None:
        nonlocal done, new_risks
        while (at := first + done * period) <= times.now() and not stop.is_set():
            try:
                selection = select(graph, dataset, cohort)
                result = score_stays(selection, trained, selection.ids_at(at, only_open=True), at)
            except WardgraphError as error:
                log.warning("Tick %s will be tried again. %s", times.to_datetime(at), error)
                return
            log.info("Tick %s: %d open stays, %d new risks", result.as_of, result.stays, result.new_risks)
            done, new_risks = done + 1, new_risks + result.new_risks
            if done == ticks:
                stop.set()

    def end_on_bug(event: JobExecutionEvent) -> None:
        bugs.append(event.exception)
        stop.set()

    scheduler = BackgroundScheduler(timezone=UTC)
    scheduler.add_listener(end_on_bug, EVENT_JOB_ERROR)
    trigger = IntervalTrigger(seconds=period // SECOND, start_date=times.to_datetime(first), timezone=UTC)
    scheduler.add_job(
        run_due_ticks, trigger, next_run_time=times.to_datetime(first), misfire_grace_time=None, coalesce=True
    )
    scheduler.start()
    try:
        stop.wait()
    finally:
        stop.set()
        scheduler.shutdown()
    if bugs:
        raise bugs[0]
    last_tick = times.to_datetime(first + (done - 1) * period) if done else None
    return Schedule(trained.name, dataset, done, new_risks, last_tick)


def _period(every: str) -> int:
    if not (match := re.fullmatch(r"([1-9]\d{0,4}) ?([smhd])", every.strip().lower())):
        raise InputError(f"{every!r} is not a period. Write it like 30s, 15m, 1h or 1d.")
    return int(match[1]) * {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY}[match[2]]
