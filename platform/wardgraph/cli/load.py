"""wardgraph load"""

from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import DatasetName, Json
from wardgraph.cli.output import show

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


@app.command()
def physionet2012(
    path: Annotated[Path, typer.Argument(help="One set, as a folder or archive, beside its outcome file.")],
    dataset: DatasetName,
    json: Json = False,
) -> None:
    """Load a set of the PhysioNet 2012 challenge."""
    with wardgraph.connect() as graph:
        show(wardgraph.load_physionet2012(graph, path, dataset), json)


@app.command()
def simulated(dataset: DatasetName, stays: int = 1_000, seed: int = 0, json: Json = False) -> None:
    """Load a simulated ICU of any size."""
    with wardgraph.connect() as graph:
        show(wardgraph.load_simulated(graph, dataset, stays, seed), json)
