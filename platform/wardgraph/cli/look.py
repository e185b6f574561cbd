"""wardgraph explain, plot and query"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import At, Json, ModelName, pairs, typed_pairs
from wardgraph.cli.output import show
from wardgraph_cypher.errors import InputError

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
