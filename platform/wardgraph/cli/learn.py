"""wardgraph demo, train and evaluate"""

from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import CohortName, DatasetName, Json, SettingList, pairs
from wardgraph.cli.output import show

app = typer.Typer()


@app.command()
def demo(json: Json = False) -> None:
    """Run the whole job on a simulated ICU."""
    with wardgraph.connect() as graph:
        result = wardgraph.demo(graph)
    if json:
        return show(result, json)
    print("\nSIMULATED patients: these figures say nothing about real ones.\n\nOn the held-out test patients")
    show(result.evaluation.metrics[["horizon", "n", "deaths", "auroc", "auprc"]], json)
    print("\nHighest risk of death within 24 hours, on the ward now")
    show(result.highest_risk[["stay", "probability", "as_of", "reason"]].dropna(axis=1, how="all"), json)
    print(f"""
Try next:
  wardgraph query trajectory --param stay={result.highest_risk["stay"][0]} --param horizon=24
  wardgraph query --cypher "MATCH (f:Feature)-[:INDICATES]->(t) RETURN f.id, t.name"
  wardgraph schedule --dataset demo --model demo --every 1m
  wardgraph db stop
(After `make demo`, run `source .venv/bin/activate` first.)""")


@app.command()
def train(
    kind: Annotated[str, typer.Argument(help="The kind of model, such as kgdal.")],
    dataset: DatasetName,
    name: Annotated[str, typer.Option(help="A name for the model.")],
    task: Annotated[str, typer.Option(help="rolling, hospital-48h or a TOML file.")] = "rolling",
    split: Annotated[Path | None, typer.Option(help="A table of patient,split.")] = None,
    test: Annotated[float, typer.Option(help="The share of patients to set aside for testing.")] = 0.0,
    cohort: CohortName = None,
    settings: SettingList = None,
    json: Json = False,
) -> None:
    """Train, calibrate and store a model."""
    with wardgraph.connect() as graph:
        show(wardgraph.train(graph, kind, dataset, name, task, split, test, pairs(settings), cohort), json)


@app.command()
def evaluate(
    model: str,
    dataset: Annotated[str | None, typer.Option(help="By default, the model's own dataset.")] = None,
    cohort: CohortName = None,
    json: Json = False,
) -> None:
    """Measure a model on patients that it has not learned from."""
    with wardgraph.connect() as graph:
        show(wardgraph.evaluate(graph, model, dataset, cohort), json)
