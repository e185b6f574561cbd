"""Time to the same quality: every contender trains afresh at several budgets and settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import wardgraph
from benchmarks.bench import timed
from wardgraph.embeddings.stay_vectors import stay_triples
from wardgraph.embeddings.triples import Triples
from wardgraph.selection import select
from wardgraph_cypher.graph import Graph

OURS = "wardgraph"


@dataclass(frozen=True)
class Lap:
    contender: str
    seconds: float
    quality: float


def lap[T](contender: str, settings: object, train: Callable[[], T], measure: Callable[[T], float]) -> Lap:
    seconds, trained = timed(train)
    result = Lap(contender, seconds, measure(trained))
    print(f"  {contender:10} {settings!s:60} {seconds:7.2f} s  {result.quality:.4f}", flush=True)
    return result


def verdict(laps: Iterable[Lap], level: Callable[[float], float]) -> None:
    """The quickest run of each side that reaches `level` of the best quality that any peer reached."""
    laps = list(laps)
    best = max(lap.quality for lap in laps if lap.contender != OURS)
    reached = sorted((lap for lap in laps if lap.quality >= level(best)), key=lambda lap: lap.seconds)
    peer = next(lap for lap in reached if lap.contender != OURS)
    ours = next((lap for lap in reached if lap.contender == OURS), None)
    outcome = f"{ours.seconds:.2f} s, ratio {peer.seconds / ours.seconds:.1f}" if ours else "never"
    print(f"  best peer {best:.4f}; to {level(best):.4f}: {peer.contender} {peer.seconds:.2f} s, {OURS} {outcome}")


def patient_graph(graph: Graph, physionet: Path) -> Triples:
    """PhysioNet set B, on which no embedding setting was chosen."""
    wardgraph.load_physionet2012(graph, physionet / "set-b.zip", "b")
    return stay_triples(graph, select(graph, "b").ids())
