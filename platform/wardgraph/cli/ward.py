"""wardgraph score, schedule and query"""

import signal
import threading
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import CohortName, DatasetName, Json, ModelName, pairs, typed_pairs
from wardgraph.cli.output import show
from wardgraph_cypher.errors import InputError

app = typer.Typer()


@app.command()
def score(
    dataset: DatasetName,
    model: ModelName = None,
    cohort: CohortName = None,
    at: Annotated[str | None, typer.Option(help="An ISO 8601 time; UTC unless it has an offset.")] = None,
    backfill: Annotated[bool, typer.Option("--backfill", help="Every stay, at each of its times.")] = False,
    json: Json = False,
) -> None:
    """Write risks to the graph, by default for the open stays now."""
    with wardgraph.connect() as graph:
        show(wardgraph.score(graph, dataset, model, at, backfill, cohort), json)


@app.command()
def schedule(
    dataset: DatasetName,
    model: ModelName = None,
    cohort: CohortName = None,
    every: Annotated[str, typer.Option(help="The period, such as 15m or 1h.")] = "1h",
    ticks: Annotated[int | None, typer.Option(help="Stop after this many ticks.")] = None,
    json: Json = False,
) -> None:
    """Score the open stays on every tick, until stopped."""
    stop = threading.Event()
    with wardgraph.connect() as graph:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        show(wardgraph.schedule(graph, dataset, model, every, ticks, stop, cohort), json)


@app.command()
def query(
    name: Annotated[str | None, typer.Argument(help="A query of the library. Leave out to list them.")] = None,
    param: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="May be repeated.")] = None,
    cypher: Annotated[str | None, typer.Option(help="Your own statement.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Let --cypher change the graph.")] = False,
    json: Json = False,
) -> None:
    """Ask the graph a question."""
    if (name and cypher is not None) or (write and cypher is None):
        raise InputError("Give either a query's name or --cypher. --write goes with --cypher.")
    if name is None and cypher is None:
        return show(wardgraph.list_queries(), json)
    with wardgraph.connect() as graph:
        if name is not None:
            show(wardgraph.query(graph, name, **pairs(param)), json)
        else:
            show(wardgraph.cypher(graph, cypher or "", typed_pairs(param), write), json)
