"""Kill a scheduler, or Neo4j under it, at random points of its ticks, and check that every risk is there once.

    python -m benchmarks.soak [KILLS]

Three schedulers share the ward. One kill in twelve is of Neo4j. Files keep landing in the inbox.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import wardgraph
from benchmarks.bench import scratch_graph
from tests.support import faults_in_risks, one, rows
from wardgraph_cypher.graph import Graph

_OWED = "RETURN COUNT { (r:Run {kind: 'tick'}) WHERE r.status IN ['due', 'running', 'failed'] }"


class Scheduler(subprocess.Popen[bytes]):
    def __init__(self, inbox: Path) -> None:
        self.log = inbox.parent / f"{time.time_ns()}.log"
        options = f"schedule --dataset ward --every 3s --lease 1 --catch-up 1000 --inbox {inbox}".split()
        with self.log.open("wb") as log:
            super().__init__([sys.executable, "-m", "wardgraph", *options], stdout=log, stderr=log)

    def leads(self) -> bool:
        assert self.poll() is None, self.log.read_text()
        lines = [line for line in self.log.read_text().splitlines() if "lease" in line]
        return bool(lines) and "Holding" in lines[-1]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline:
        with suppress(wardgraph.OperationalError):
            if condition():
                return
        time.sleep(0.02)
    raise TimeoutError


def soak(graph: Graph, inbox: Path, schedulers: list[Scheduler], kills: int) -> None:
    chance, hit = random.Random(0), Counter[str]()
    done = 0
    stay = one(graph, "MATCH (s:Open) RETURN min(s.source_id)")
    for number in range(kills):
        if number % 4 == 0:
            (inbox / f"{number}.csv").write_text(
                f"stay_id,time,glucose\n{stay},{datetime.now(UTC).isoformat()},{100 + number}\n"
            )
            os.utime(inbox / f"{number}.csv", (0, 0))
        # A new leader's first tick is spent warming up, so one is let finish.
        finished = "RETURN COUNT { (:Run {kind: 'tick', status: 'done'}) }"
        wait_until(lambda finished=finished, done=done: one(graph, finished) > done)
        since = time.time_ns() // 1_000_000
        running = "RETURN EXISTS { (r:Run {status: 'running'}) WHERE r.started_at.epochMillis >= $since }"
        wait_until(
            lambda since=since, running=running: one(graph, running, since=since) and any(s.leads() for s in schedulers)
        )
        done = one(graph, finished)
        time.sleep(chance.uniform(0, 0.4))
        if number % 12 == 11:
            os.kill(wardgraph.PrivateServer().status().pid, signal.SIGKILL)
            hit["Neo4j"] += 1
        else:
            victim = (min if number % 4 == 2 else max)(schedulers, key=Scheduler.leads)
            hit["leader" if victim.leads() else "helper"] += 1
            victim.kill()
            victim.wait()
            schedulers[schedulers.index(victim)] = Scheduler(inbox)
    wait_until(lambda: not [*inbox.glob("*.csv"), *inbox.glob("loading/*")] and not one(graph, _OWED))
    for scheduler in schedulers:
        scheduler.kill()
        scheduler.wait()
    glucose = one(graph, "MATCH (x:Series {feature: 'glucose'}) UNWIND x.values AS v RETURN collect(v)")
    runs = rows(graph, "MATCH (r:Run {kind: 'tick'}) RETURN r.status, sum(r.ticks), sum(toInteger(r.attempts > 1))")
    span = one(
        graph, "MATCH (r:Run {kind: 'tick'}) RETURN (max(r.as_of.epochSeconds) - min(r.as_of.epochSeconds)) / 3 + 1"
    )
    print(f"killed: {dict(hit)}; status, ticks and those begun again: {runs}")
    print("ticks by scorers:", rows(graph, "MATCH (r:Run {kind: 'tick'}) RETURN r.scorers, count(*)"))
    print(f"risks: {one(graph, 'RETURN COUNT { (:Risk) }'):,}; faults: {faults_in_risks(graph)}")
    assert not faults_in_risks(graph) and sum(ticks for _, ticks, _ in runs) == span
    assert sorted(glucose) == list(range(100, 100 + kills, 4))


def main(kills: int) -> None:
    with scratch_graph() as graph, tempfile.TemporaryDirectory() as folder:
        wardgraph.load_hpo(graph)
        wardgraph.load_simulated(graph, "ward", 1_500)
        wardgraph.train(graph, "logistic", "ward", "m", settings={"members": 1})
        (inbox := Path(folder, "inbox")).mkdir()
        schedulers = [Scheduler(inbox) for _ in range(3)]
        try:
            soak(graph, inbox, schedulers, kills)
        finally:
            for scheduler in schedulers:
                scheduler.kill()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
