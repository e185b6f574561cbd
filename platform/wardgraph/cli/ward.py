"""wardgraph score, schedule and replay"""

from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.logs import log_as_service, quieten_loads
from wardgraph.cli.options import At, CohortName, DatasetName, Json, ModelName, given, stop_on_signal
from wardgraph.cli.output import show

app = typer.Typer()

InboxFolder = Annotated[Path | None, typer.Option(help="Load the files dropped in this folder before scoring.")]
MappingFile = Annotated[Path | None, typer.Option(help="The inbox's mapping. By default, the dataset's own.")]
Zone = Annotated[str | None, typer.Option(help="The zone of the inbox's times that have no offset.")]


@app.command()
def score(
    dataset: DatasetName,
    model: ModelName = None,
    cohort: CohortName = None,
    at: At = None,
    backfill: Annotated[bool, typer.Option("--backfill", help="Every stay, at each of its times.")] = False,
    inbox: InboxFolder = None,
    mapping: MappingFile = None,
    timezone: Zone = None,
    json: Json = False,
) -> None:
    """Write risks to the graph, by default for the open stays now."""
    quieten_loads()
    with wardgraph.connect() as graph:
        show(wardgraph.score(graph, dataset, model, at, backfill, cohort, inbox, mapping, timezone), json)


@app.command()
def schedule(
    dataset: DatasetName,
    model: ModelName = None,
    cohort: CohortName = None,
    every: Annotated[str | None, typer.Option(help="The period, such as 15m. The default is 1h.")] = None,
    cron: Annotated[str | None, typer.Option(help="A crontab time in UTC, in place of a period.")] = None,
    inbox: InboxFolder = None,
    mapping: MappingFile = None,
    timezone: Zone = None,
    retrain: Annotated[str | None, typer.Option(help="A crontab time at which to train a candidate.")] = None,
    catch_up: Annotated[int | None, typer.Option(help="How many missed ticks to run. The default is 48.")] = None,
    lease: Annotated[float | None, typer.Option(help="Seconds before another takes over. The default is 10.")] = None,
    port: Annotated[int | None, typer.Option(help="Serve /health and /metrics on this loopback port.")] = None,
    ticks: Annotated[int | None, typer.Option(help="Stop after this many ticks.")] = None,
    json: Json = False,
) -> None:
    """Score the open stays on every tick, until stopped."""
    log_as_service()
    stop = stop_on_signal()
    options = given(cron=cron, inbox=inbox, mapping=mapping, timezone=timezone, retrain=retrain)
    options |= given(catch_up=catch_up, lease=lease, port=port)
    with wardgraph.connect() as graph:
        show(wardgraph.schedule(graph, dataset, model, every, ticks, stop, cohort, **options), json)


@app.command()
def replay(
    dataset: DatasetName,
    into: Annotated[str, typer.Option(help="A new dataset to be the ward.")],
    model: ModelName = None,
    beds: Annotated[int | None, typer.Option(help="For relative times. The default is 50.")] = None,
    until: At = None,
    seed: Annotated[int, typer.Option(help="For the order of admission.")] = 0,
    json: Json = False,
) -> None:
    """Feed past patients that a model has not learned from to a new dataset, as a live ward."""
    quieten_loads()
    with wardgraph.connect() as graph:
        show(wardgraph.replay(graph, dataset, into, model, beds, until, seed), json)
