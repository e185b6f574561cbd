"""A scratch server, a stopwatch and a timed command."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import wardgraph
from wardgraph_cypher.graph import Graph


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


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


@dataclass(frozen=True)
class Cost:
    """Seconds as a command and as a Python function, and the command's peak memory, the server not included."""

    command: float
    python: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{figure(self.command)} / {figure(self.python)} s, {self.gigabytes:.1f} GB"


def figure(number: float) -> str:
    return f"{number:.0f}" if number >= 10 else f"{number:.1f}" if number >= 1 else f"{number:.2f}"


def time_command(function: str, *arguments: object, again: bool = False) -> Cost:
    """`function` is the one behind the command. With `again`, it changes nothing and so can be timed once warm."""
    with tempfile.NamedTemporaryFile() as record:
        command = [sys.executable, "-m", "benchmarks.probe", record.name, function, str(int(again))]
        run = partial(subprocess.run, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        seconds, result = timed(partial(run, [*command, *map(str, arguments)]))
        if result.returncode:
            raise RuntimeError(result.stderr or result.stdout)
        found = json.load(record)
    return Cost(seconds - sum(found["laps"][1:]), found["laps"][-1], found["gigabytes"])
