"""wardgraph explain and plot"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import At, Json, ModelName
from wardgraph.cli.output import show

app = typer.Typer()


@app.command()
def explain(
    stay: Annotated[str, typer.Argument(help="As dataset/source id.")],
    at: At = None,
    model: ModelName = None,
    horizon: Annotated[str | None, typer.Option(help="By default, the model's shortest.")] = None,
    json: Json = False,
) -> None:
    """Show what raised or lowered a stay's risk, by default its latest."""
    with wardgraph.connect() as graph:
        result = wardgraph.explain(graph, stay, at, model, horizon)
    show(result if json else replace(result, attention=None), json)


@app.command()
def plot(
    kind: Annotated[str, typer.Argument(help="subtree, tsne, clusters, trajectory or attention.")],
    file: Annotated[Path, typer.Argument(help="A .png, .svg or .pdf file.")],
    dataset: Annotated[str | None, typer.Option(help="For clusters.")] = None,
    stay: Annotated[str | None, typer.Option(help="For trajectory and attention.")] = None,
    model: ModelName = None,
    at: At = None,
    json: Json = False,
) -> None:
    """Draw a figure."""
    with wardgraph.connect() as graph:
        show(wardgraph.plot(graph, kind, file, dataset, stay, model, at), json)
