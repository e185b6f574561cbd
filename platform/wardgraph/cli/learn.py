"""wardgraph demo, train, evaluate and compare"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import CohortName, DatasetName, Json, SettingList, given, typed_pairs
from wardgraph.cli.output import show
from wardgraph.models import KINDS
from wardgraph.processes import is_first_process

app = typer.Typer()

TaskName = Annotated[str, typer.Option(help="rolling, hospital-48h, kgdal-paper, hgm-paper or a TOML file.")]
TestShare = Annotated[float | None, typer.Option(help="The share of patients to set aside for testing.")]
Device = Annotated[str | None, typer.Option(help="Where networks train, such as cuda. Other models use the CPU.")]


@app.command()
def demo(json: Json = False) -> None:
    """Run the whole job on a simulated ICU."""
    with wardgraph.connect() as graph:
        result = wardgraph.demo(graph)
    if json:
        return show(result, json)
    print("\nSIMULATED patients: these figures say nothing about real ones.\n\nOn the held-out test patients")
    show(result.evaluation.metrics[["horizon", "n", "positives", "deaths", "auroc", "auprc"]], json)
    print("\nHighest risk of death within 24 hours, on the ward now")
    show(result.highest_risk[["stay", "probability", "as_of", "reason"]].dropna(axis=1, how="all"), json)
    print(f"""
See the ward board, with each patient's history:
  wardgraph serve

Or try:
  wardgraph explain {result.highest_risk["stay"][0]}
  wardgraph query rising-risk --param dataset=demo
  wardgraph schedule --dataset demo --every 1m
  wardgraph browser
  wardgraph db stop
(After `make demo`, run `source .venv/bin/activate` first.)""")


@app.command()
def train(
    kind: Annotated[str, typer.Argument(help=f"One of {', '.join(KINDS)}.")],
    dataset: DatasetName,
    name: Annotated[str, typer.Option(help="A name for the model.")],
    task: TaskName = "rolling",
    split: Annotated[Path | None, typer.Option(help="A table of patient,split.")] = None,
    test: TestShare = None,
    device: Device = None,
    cohort: CohortName = None,
    settings: SettingList = None,
    json: Json = False,
) -> None:
    """Train, calibrate and store a model."""
    options = typed_pairs(settings) | given(device=device)
    with wardgraph.connect() as graph:
        result = wardgraph.train(graph, kind, dataset, name, task, split, test, options, cohort)
    if is_first_process():
        details = {key: value for key, value in result.details.items() if json or key != "epochs"}
        show(replace(result, details=details), json)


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


@app.command()
def compare(
    dataset: DatasetName,
    models: Annotated[str | None, typer.Option(help="Kinds with commas between, or all.")] = None,
    task: TaskName = "rolling",
    folds: Annotated[int | None, typer.Option(help="Folds by patient. The default is 5.")] = None,
    split: Annotated[Path | None, typer.Option(help="A table of patient,split or of patient,fold.")] = None,
    test: TestShare = None,
    test_from: Annotated[str | None, typer.Option(help="Test on patients first admitted from this time.")] = None,
    report: Annotated[Path, typer.Option(help="The HTML report. Its JSON goes beside it.")] = Path("comparison.html"),
    alert_rate: Annotated[float | None, typer.Option(help="Alerts a patient-day to aim for.")] = None,
    cohort: CohortName = None,
    device: Device = None,
    settings: SettingList = None,
    json: Json = False,
) -> None:
    """Train several models on the same patients, and report how they differ."""
    options = given(models=models, folds=folds, split=split, test=test, test_from=test_from, alert_rate=alert_rate)
    options["settings"] = typed_pairs(settings) | given(device=device)
    with wardgraph.connect() as graph:
        result = wardgraph.compare(graph, dataset, task=task, cohort=cohort, report=report, **options)
    shown = ["task", "model", "horizon", "n", "positives", "deaths"]
    shown += ["auroc", "auroc_low", "auroc_high", "auprc", "brier"]
    summary = {name: getattr(result, name) for name in ("simulated", "protocols", "refused")}
    show(result if json else summary | {"metrics": result.metrics[shown], "report": report}, json)
