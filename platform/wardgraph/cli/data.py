"""wardgraph dataset, cohort and export"""

import sys
from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import CohortName, DatasetName, Json, read_cypher
from wardgraph.cli.output import show, show_account

datasets = typer.Typer(help="List, report on and delete datasets.", no_args_is_help=True)
cohorts = typer.Typer(help="Pick stays out of a dataset.", no_args_is_help=True)
exports = typer.Typer(help="Write risks, a cohort or a dataset to files.", no_args_is_help=True)

CohortsDataset = Annotated[str | None, typer.Option(help="Needed if several datasets have a cohort of this name.")]
TableFile = Annotated[Path, typer.Argument(help="A .csv or .parquet file.")]


@datasets.command("list")
def list_datasets(json: Json = False) -> None:
    """List the datasets."""
    with wardgraph.connect() as graph:
        show(wardgraph.list_datasets(graph), json)


@datasets.command("report")
def dataset_report(
    name: str,
    load: Annotated[int | None, typer.Option(help="Which load, from 1. By default, the latest.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Show every row of the account, and not one screen.")] = False,
    json: Json = False,
) -> None:
    """Show the account of a load again."""
    with wardgraph.connect() as graph:
        show_account(wardgraph.dataset_report(graph, name, load), json, full)


@datasets.command()
def delete(
    name: str,
    patient: Annotated[str | None, typer.Option(help="Delete only this patient, by source id.")] = None,
    json: Json = False,
) -> None:
    """Delete a dataset, or one patient, with all their measurements and risks."""
    if sys.stdin.isatty():
        typer.confirm(f"Delete {'this patient from' if patient else 'all of'} {name!r}?", abort=True, err=True)
    with wardgraph.connect() as graph:
        show(wardgraph.delete_dataset(graph, name, patient), json)


@cohorts.command()
def create(
    name: str,
    dataset: DatasetName,
    preset: Annotated[str | None, typer.Option(help="aki-d, aki-d-live or covid-icu.")] = None,
    cypher: Annotated[Path | None, typer.Option(help="A file of read-only Cypher that returns stays.")] = None,
    json: Json = False,
) -> None:
    """Define a cohort and show its flow table."""
    text = read_cypher(cypher)
    with wardgraph.connect() as graph:
        show(wardgraph.create_cohort(graph, name, dataset, preset, text), json)


@cohorts.command("report")
def cohort_report(name: str, dataset: CohortsDataset = None, json: Json = False) -> None:
    """Show a cohort's flow table."""
    with wardgraph.connect() as graph:
        show(wardgraph.cohort_report(graph, name, dataset), json)


@cohorts.command("delete")
def delete_cohort(name: str, dataset: CohortsDataset = None, json: Json = False) -> None:
    """Delete a cohort, and keep its stays."""
    with wardgraph.connect() as graph:
        show(wardgraph.delete_cohort(graph, name, dataset), json)


@exports.command()
def risks(
    file: TableFile,
    dataset: DatasetName,
    model: Annotated[str | None, typer.Option(help="Only this model's risks.")] = None,
    cohort: CohortName = None,
    json: Json = False,
) -> None:
    """Export risks."""
    with wardgraph.connect() as graph:
        show(wardgraph.export_risks(graph, file, dataset, model, cohort), json)


@exports.command("cohort")
def export_cohort(
    file: TableFile, cohort: Annotated[str, typer.Option()], dataset: CohortsDataset = None, json: Json = False
) -> None:
    """Export a cohort's stays."""
    with wardgraph.connect() as graph:
        show(wardgraph.export_cohort(graph, file, cohort, dataset), json)


@exports.command()
def meds(folder: Path, dataset: DatasetName, cohort: CohortName = None, json: Json = False) -> None:
    """Export a dataset as MEDS, into a new folder."""
    with wardgraph.connect() as graph:
        show(wardgraph.export_meds(graph, folder, dataset, cohort), json)
