"""wardgraph load"""

from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.load_table import table
from wardgraph.cli.options import AllowLoss, DatasetName, FeatureFile, Json
from wardgraph.cli.output import show, show_account

app = typer.Typer(help="Load the ontology or patients.", no_args_is_help=True)


@app.command()
def hpo(
    file: Annotated[
        Path | None, typer.Argument(help="An HPO release, as OBO or JSON, gzipped or not. By default, the bundled one.")
    ] = None,
    annotations: Annotated[
        Path | None, typer.Option(help="A phenotype.hpoa. The bundled release brings its own.")
    ] = None,
    json: Json = False,
) -> None:
    """Load the Human Phenotype Ontology and its disease annotations."""
    with wardgraph.connect() as graph:
        show(wardgraph.load_hpo(graph, file, annotations), json)


def _add_source(name: str, summary: str) -> None:
    @app.command(name, help=summary)
    def command(
        path: Path,
        dataset: DatasetName,
        features: FeatureFile = None,
        allow_loss: AllowLoss = False,
        json: Json = False,
    ) -> None:
        load = getattr(wardgraph, f"load_{name}")
        with wardgraph.connect() as graph:
            show_account(load(graph, path, dataset, features, allow_loss), json)


_add_source("physionet2012", "Load a PhysioNet 2012 set: a folder or archive, beside its outcome file.")
_add_source("mimic3", "Load MIMIC-III from its folder.")
_add_source("mimic4", "Load MIMIC-IV from the folder that holds hosp and icu.")
_add_source("eicu", "Load eICU from its folder.")
_add_source("meds", "Load a MEDS folder.")


@app.command()
def simulated(dataset: DatasetName, stays: int = 1_000, seed: int = 0, json: Json = False) -> None:
    """Load a simulated ICU of any size."""
    with wardgraph.connect() as graph:
        show_account(wardgraph.load_simulated(graph, dataset, stays, seed), json)


app.command()(table)
