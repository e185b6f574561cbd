"""What a tick costs, on simulated wards.

    python -m benchmarks.ticks [memory] [large] [inbox] [history]

The peer for a large ward is the same code on one stay at a time, timed on 300 stays.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import median

import psutil

import wardgraph
from benchmarks.bench import scratch_graph, time_command, timed
from wardgraph.registry import read_model
from wardgraph.selection import select
from wardgraph.ward.risks import write_risks
from wardgraph.ward.scoring import Scorer
from wardgraph_cypher import times
from wardgraph_cypher.graph import Graph
from wardgraph_etl.loading import load
from wardgraph_etl.sources.simulated import simulated


def open_ward(graph: Graph, name: str, stays: int, share: float = 1) -> Callable[[], object]:
    """Loads a ward, and returns its tick."""
    load(graph, simulated(stays, 1, times.now() // times.HOUR * times.HOUR, open_share=share), name)
    scorer = Scorer(graph, name, "m")
    return lambda: scorer.tick(f"tick/{name}/{time.time_ns()}", None, "open", times.now())


def large(graph: Graph) -> None:
    tick = open_ward(graph, "large", 10_500)
    runs = [timed(tick) for _ in range(3)]
    stays, seconds = runs[0][1].stays, [round(own, 1) for own, _ in runs]
    selection, trained, now = select(graph, "large"), read_model(graph, "m"), times.now()
    sample = selection.ids_at(now, "open")[:350]
    alone = [timed(partial(write_risks, selection, trained, [stay], now, "peer", now))[0] for stay in sample][50:]
    peer = sum(alone) / len(alone) * stays
    print(f"{stays:,} open stays: {seconds} s; one at a time {peer:.0f} s; ratio {peer / median(seconds):.1f}")
    print("as a command:", time_command("score", "score", "--dataset", "large", "--model", "m"))


def inbox(graph: Graph) -> None:
    open_ward(graph, "fed", 105)
    stays, seconds = [stay.partition("/")[2] for stay in select(graph, "fed").ids_at(times.now(), "open")], []
    with tempfile.TemporaryDirectory() as folder:
        for lactate in range(2, 6):
            lines = [f"{stay},{datetime.now(UTC).isoformat()},{lactate}\n" for stay in stays]
            Path(folder, "labs.csv").write_text("stay_id,time,lactate\n" + "".join(lines))
            took, result = timed(partial(wardgraph.score, graph, "fed", "m", inbox=folder))
            assert result.inbox and result.inbox.new_values == len(stays)
            seconds.append(round(took, 1))
    print(f"a file that lands as the tick starts, {len(stays)} open stays: {seconds} s")


def history(graph: Graph) -> None:
    ticks = {}
    for closed in (100, 10_000):
        name = f"history{closed}"
        ticks[closed] = open_ward(graph, name, 100 + closed, 105 / (100 + closed))
        graph.run_text(_PAST_RISKS, {"dataset": name}, write=True)
    laps = {closed: [] for closed in ticks}
    for _ in range(15):
        for closed, tick in ticks.items():
            took, result = timed(tick)
            laps[closed].append(took / result.stays * 100)
    short, long = (median(own[5:]) for own in laps.values())
    print(
        f"for each 100 open stays, beside 100 and 10,000 closed: {short:.3f} s, {long:.3f} s, ratio {long / short:.2f}"
    )


# Thirty risks a closed stay. Their values do not matter here.
_PAST_RISKS = """
MATCH (m:Model {id: 'm'}), (s:Stay&!Open {dataset: $dataset})
CALL (m, s) {
  UNWIND range(1, 10) AS hour UNWIND m.horizons AS horizon
  CREATE (s)-[:HAS_RISK]->(:Risk {stay: s.id, model: 'm', horizon: horizon, simulated: true, probability: rand(),
                                  as_of: s.admitted_at + duration({hours: hour})})-[:SCORED_BY]->(m)
} IN TRANSACTIONS OF 200 ROWS
"""


def memory(graph: Graph) -> None:
    tick = open_ward(graph, "small", 10)
    for number in range(1, 1_001):
        tick()
        if number in (100, 500, 1_000):
            print(f"after {number} ticks: {psutil.Process(os.getpid()).memory_info().rss / 1e6:.0f} MB")


def main(names: list[str]) -> None:
    with scratch_graph() as graph:
        wardgraph.load_hpo(graph)
        wardgraph.embed_transe(graph)
        wardgraph.load_simulated(graph, "past", 300)
        wardgraph.train(graph, "kgdal", "past", "m", settings={"epochs": 1})
        for run in (memory, large, inbox, history):
            if run.__name__ in (names or [run.__name__]):
                run(graph)


if __name__ == "__main__":
    main(sys.argv[1:])
