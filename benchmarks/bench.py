"""A scratch server, a stopwatch and a timed command."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import wardgraph
from wardgraph_cypher.graph import Graph

T = TypeVar("T")


@contextmanager
def scratch_graph() -> Iterator[Graph]:
    """A new private server, which commands started from here use too. No other graph is ever touched."""
    with tempfile.TemporaryDirectory(prefix="wardgraph-benchmark-") as home:
        os.environ.pop("NEO4J_URI", None)
        os.environ["WARDGRAPH_HOME"] = home
        try:
            with wardgraph.connect() as graph:
                yield graph
        finally:
            wardgraph.PrivateServer().stop()


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def time_command(*arguments: object) -> str:
    """Wall time and peak memory of one `wardgraph` command, the server not included."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "wardgraph", *map(str, arguments)]
    # A child inherits its parent's peak, so a small Python stands between them and reports the figure.
    probe = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    probe += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    result = subprocess.run([sys.executable, "-c", probe, *command], capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr)
    return f"{time.perf_counter() - start:.1f} s, {int(result.stdout) / 1e6:.2f} GB"
