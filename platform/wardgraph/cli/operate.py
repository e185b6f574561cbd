"""wardgraph status, retire, monitor, model and alert"""

from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import CohortName, DatasetName, Json, ModelName, given
from wardgraph.cli.output import show
from wardgraph_cypher.errors import InputError

app = typer.Typer()
models = typer.Typer(help="Choose the model that scores a dataset.", no_args_is_help=True)
alerts = typer.Typer(help="List and acknowledge alerts.", no_args_is_help=True)

AnyDataset = Annotated[str | None, typer.Option(help="Only this dataset.")]
OwnDataset = Annotated[str | None, typer.Option(help="By default, the one that the model was trained on.")]


@app.command()
def status(dataset: AnyDataset = None, json: Json = False) -> None:
    """Say whether scoring is up to date, and exit with 1 if it is not."""
    with wardgraph.connect() as graph:
        result = wardgraph.status(graph, dataset)
    from wardgraph.results import to_json_value

    wards = {
        " ".join(filter(None, [row.pop("dataset"), row.pop("cohort")])): row for row in to_json_value(result.wards)
    }
    show(result if json else {"summary": result.summary} | {f"ward {name}": row for name, row in wards.items()}, json)
    raise typer.Exit(0 if result.up_to_date else 1)


@app.command()
def retire(dataset: DatasetName, cohort: CohortName = None, json: Json = False) -> None:
    """Stop expecting a dataset or cohort to be scored."""
    with wardgraph.connect() as graph:
        show(wardgraph.retire(graph, dataset, cohort), json)


@app.command()
def monitor(dataset: DatasetName, model: ModelName = None, days: float = 30, json: Json = False) -> None:
    """Compare recent inputs and scores with training, and predicted deaths with observed ones."""
    with wardgraph.connect() as graph:
        show(wardgraph.monitor(graph, dataset, model, days), json)


@models.command("list")
def list_models(json: Json = False) -> None:
    """List the models."""
    with wardgraph.connect() as graph:
        show(wardgraph.list_models(graph), json)


@models.command()
def promote(
    model: str,
    dataset: OwnDataset = None,
    alert_rate: Annotated[float | None, typer.Option(help="Alerts a patient-day. The default is 0.1.")] = None,
    json: Json = False,
) -> None:
    """Score with this model from the next tick."""
    with wardgraph.connect() as graph:
        show(wardgraph.promote_model(graph, model, dataset, **given(alert_rate=alert_rate)), json)


@models.command()
def shadow(
    model: Annotated[str | None, typer.Argument()] = None,
    dataset: OwnDataset = None,
    off: Annotated[bool, typer.Option("--off", help="Stop scoring in shadow.")] = False,
    json: Json = False,
) -> None:
    """Score with this model too, raising no alerts."""
    if off == (model is not None):
        raise InputError("Give either a model or --off.")
    with wardgraph.connect() as graph:
        show(wardgraph.shadow_model(graph, model, dataset), json)


@models.command()
def rollback(dataset: AnyDataset = None, json: Json = False) -> None:
    """Undo the latest promotion."""
    with wardgraph.connect() as graph:
        show(wardgraph.roll_back_model(graph, dataset), json)


@models.command()
def retrain(dataset: DatasetName, model: ModelName = None, json: Json = False) -> None:
    """Train a candidate like the model in use, and compare the two. Nothing is promoted."""
    with wardgraph.connect() as graph:
        show(wardgraph.retrain(graph, dataset, model), json)


@alerts.command("list")
def list_alerts(
    dataset: AnyDataset = None,
    every: Annotated[bool, typer.Option("--all", help="Also acknowledged ones, and those of closed stays.")] = False,
    json: Json = False,
) -> None:
    """List the open alerts."""
    with wardgraph.connect() as graph:
        found = wardgraph.list_alerts(graph, dataset, every)
    # The column of critical measurements names the same features.
    show(found if json else found.drop(columns="critical"), json)


@alerts.command()
def ack(alert: Annotated[str, typer.Argument(metavar="ID")], json: Json = False) -> None:
    """Acknowledge an alert."""
    with wardgraph.connect() as graph:
        show(wardgraph.acknowledge_alert(graph, alert), json)
