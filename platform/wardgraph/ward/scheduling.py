"""The scoring service. APScheduler keeps time, and the graph keeps the lease and the ticks that are owed."""

import logging
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler
from neo4j.exceptions import DriverError, Neo4jError

from wardgraph.ward.crew import Member
from wardgraph.ward.inbox import Inbox
from wardgraph.ward.runs import schedule_key
from wardgraph.ward.scoring import Scorer
from wardgraph.ward.timetable import Timetable
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError, LoginError, OperationalError, WardgraphError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.times import MINUTE, SECOND

log = logging.getLogger(__name__)

# APScheduler warns of each heartbeat that comes while the last still waits for the server.
logging.getLogger("apscheduler").addHandler(logging.NullHandler())


@dataclass
class Schedule:
    """What this process did. Another scheduler on the same ward may have done more."""

    model: str
    dataset: str
    ticks: int = 0
    new_risks: int = 0
    last_tick: datetime | None = None


def schedule(
    graph: Graph,
    dataset: str,
    model: str | None = None,
    every: str | None = None,
    ticks: int | None = None,
    stop: threading.Event | None = None,
    cohort: str | None = None,
    *,
    cron: str | None = None,
    inbox: Path | str | None = None,
    mapping: Path | str | None = None,
    timezone: str | None = None,
    retrain: str | None = None,
    catch_up: int = 48,
    lease: float = 10,
    port: int | None = None,
) -> Schedule:
    """Score on every tick, by default hourly, until `stop` is set or `ticks` ticks are done.

    docs/scoring.md explains the options.
    """
    if every and cron:
        raise InputError("Give either --every or --cron, not both.")
    if (ticks is not None and ticks < 1) or not 0 <= catch_up <= 10_000 or not 1 <= lease <= 3_600:
        raise InputError("--ticks is at least 1, --catch-up is 0 to 10,000, and --lease is 1 to 3,600 seconds.")
    timetable = Timetable.cron(cron) if cron else Timetable.every(every or "1h")
    retraining = Timetable.cron(retrain) if retrain else None
    stop, feed = stop or threading.Event(), Inbox.of(inbox, mapping, timezone)
    while True:
        try:
            service = _Service(Scorer(graph, dataset, model, cohort, feed), timetable, catch_up, lease, stop)
            break
        except OperationalError as error:
            if isinstance(error, LoginError) or stop.wait(1):
                raise
            log.warning("Waiting for Neo4j")
            with suppress(OperationalError):
                graph.recover()
    clock = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True})
    clock.add_job(service.wake.set, timetable)
    clock.add_job(service.heartbeat, "interval", seconds=lease / 4)
    if retraining:
        clock.add_job(service.retrain, retraining)
    with ExitStack() as stack:
        if port is not None:
            from wardgraph.web.running import in_background
            from wardgraph.web.watch import watch_app

            stack.enter_context(in_background(watch_app(graph, dataset), port))
        stack.callback(service.leave)
        clock.start()
        stack.callback(clock.shutdown)
        log.info("Started", extra={"facts": {"dataset": dataset, "timetable": timetable.text}})
        return service.run(ticks)


class _Service:
    """Ticks run one at a time in the caller's thread. The clock's threads only wake it and keep the lease."""

    def __init__(
        self, scorer: Scorer, timetable: Timetable, catch_up: int, lease: float, stop: threading.Event
    ) -> None:
        self.wake = threading.Event()
        self._scorer, self._graph, self._timetable = scorer, scorer.graph, timetable
        self._catch_up, self._stop, self._member = catch_up, stop, Member(scorer, lease)
        self._key, self._behind = schedule_key(scorer.dataset, scorer.cohort), False
        self._retraining: subprocess.Popen[bytes] | None = None
        self._done = Schedule(scorer.first_model, scorer.dataset)

    def run(self, ticks: int | None) -> Schedule:
        self.wake.set()
        while not self._stop.is_set() and self._done.ticks != ticks:
            try:
                if self.wake.wait(0.1):
                    self.wake.clear()
                    if self._member.report_in() and self._run_newest_owed():
                        self.wake.set()
                    self._behind = False
                elif not self._member.leads and not self._behind:
                    self._help_out()
            except LoginError:
                raise
            except WardgraphError as error:
                self._wait_out(error)
        return self._done

    def heartbeat(self) -> None:
        led = self._member.leads
        with suppress(WardgraphError):
            self._member.report_in()
        if self._behind or (self._member.leads and not led):
            self.wake.set()
        if (process := self._retraining) and process.poll() is not None:
            self._retraining = None
            log.log(
                logging.WARNING if process.returncode else logging.INFO,
                "Retraining ended",
                extra={"facts": {"exit_code": process.returncode}},
            )

    def retrain(self) -> None:
        """In a process of its own, which can be ended at once and whose memory is given back."""
        if self._member.leads and self._retraining is None:
            options = ["--dataset", self._scorer.dataset, "--model", self._done.model]
            command = [sys.executable, "-m", "wardgraph", "model", "retrain", *options]
            self._retraining = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            log.info("Retraining")

    def leave(self) -> None:
        if self._retraining:
            self._retraining.terminate()
            self._retraining.wait()
        with suppress(WardgraphError):
            self._graph.ping()
            self._member.leave()
        log.info("Stopped")

    def _run_newest_owed(self) -> bool:
        newest = self._plan()
        owed = self._graph.read("runs/owed", schedule=self._key)
        if missed := [run["id"] for run in owed[self._catch_up + 1 :]]:
            self._graph.write("runs/miss", ids=missed)
            log.warning("Ticks missed", extra={"facts": {"ticks": len(missed)}})
        if not owed:
            return False
        run, at = owed[0]["id"], owed[0]["at"]
        following = self._timetable.after(at)
        late_after = following + min(max(following - at, 5 * SECOND), 5 * MINUTE)
        result = self._scorer.tick(run, at, "open" if at >= newest else "open then", late_after, self._member.deal)
        logged = ("as_of", "model", "stays", "scored", "critical", "few_inputs", "new_risks", "alerts")
        facts = {name: getattr(result, name) for name in logged}
        log.info("Tick", extra={"facts": facts | (vars(result.inbox) if result.inbox else {})})
        for warning in result.warnings:
            log.warning(warning)
        self._count(result.model, at, result.new_risks)
        return True

    def _help_out(self) -> None:
        if helped := self._member.help_out():
            order, tally = helped
            facts = {"run": order.run, "stays": tally.stays, "new_risks": tally.new_risks, "alerts": tally.alerts}
            log.info("Part of a tick", extra={"facts": facts})
            self._count(order.model, order.at or 0, tally.new_risks)

    def _count(self, model: str, at: int, new_risks: int) -> None:
        done = self._done
        done.model, done.ticks, done.new_risks = model, done.ticks + 1, done.new_risks + new_risks
        done.last_tick = max(filter(None, [done.last_tick, times.to_datetime(at)]))

    def _plan(self) -> int:
        """Record the ticks that have come since the last were recorded, and return the newest."""
        timetable, scorer = self._timetable, self._scorer
        ward = {"schedule": self._key, "dataset": scorer.dataset, "cohort": scorer.cohort}
        planned = self._graph.write("runs/open_schedule", **ward, timetable=timetable.text)[0]["planned_until"]
        at = newest = timetable.latest(times.now())
        planned = newest - 1 if planned is None else planned
        ticks: list[dict[str, object]] = []
        while at > planned and len(ticks) <= self._catch_up:
            ticks.append({"at": at, "status": "due", "ticks": 1})
            at = timetable.latest(at - 1)
        if at > planned:
            # One node stands for a whole gap, however long.
            ticks.append({"at": at, "status": "missed", "ticks": timetable.count(planned, at)})
            log.warning("Ticks missed", extra={"facts": {"ticks": ticks[-1]["ticks"]}})
        if ticks:
            self._graph.write("runs/plan", schedule=self._key, until=newest, ticks=ticks)
        return newest

    def _wait_out(self, error: WardgraphError) -> None:
        """The next heartbeat tries again. A server's own words could quote a patient's values, so are not logged."""
        if not self._behind:
            cause = (
                "Neo4j failed or is not answering."
                if isinstance(error.__cause__, Neo4jError | DriverError)
                else str(error)
            )
            log.warning("The tick will be tried again", extra={"facts": {"cause": cause}})
        self._behind = True
        if isinstance(error, OperationalError):
            with suppress(OperationalError):
                self._graph.recover()
