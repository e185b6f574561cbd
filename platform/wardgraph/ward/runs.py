"""Every run is a node, with its counts, timing and error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from wardgraph_cypher import times
from wardgraph_cypher.errors import WardgraphError
from wardgraph_cypher.graph import Graph


def schedule_key(dataset: str, cohort: str | None) -> str:
    return f"{dataset}/{cohort}" if cohort else dataset


@contextmanager
def recorded(graph: Graph, run: str, dataset: str, cohort: str | None, at: int) -> Iterator[dict[str, Any]]:
    """Yields the properties to store when the run ends. A run's id begins with its kind."""
    facts = {"kind": run.partition("/")[0], "dataset": dataset, "schedule": schedule_key(dataset, cohort)}
    graph.write("runs/begin", id=run, properties=facts, at=at, now=times.now())
    results: dict[str, Any] = {}
    start = time.perf_counter()

    def end(status: str, error: str | None) -> None:
        outcome = {"status": status, "error": error, "seconds": time.perf_counter() - start}
        graph.write("runs/end", id=run, properties=results | outcome, now=times.now())

    try:
        yield results
    except BaseException as error:
        # A server that has just failed to answer would only make the caller wait again.
        with suppress(WardgraphError):
            graph.ping()
            end("failed", str(error) if isinstance(error, WardgraphError) else type(error).__name__)
        raise
    end("done", None)
