"""wardgraph explain, plot, query, serve and browser"""

import sys
from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import At, Json, ModelName, pairs, stop_on_signal, typed_pairs
from wardgraph.cli.output import show
from wardgraph_cypher.errors import InputError

app = typer.Typer()

_FIGURES = "subtree, tsne, clusters, trajectory, attention, roc, precision-recall, calibration, decision or epochs."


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
    if json:
        return show(result, json)
    from wardgraph.queries import describe_critical

    # A score that its task fixed is older than its critical values, so each time says what it is the time of.
    record = {"scored_at" if name == "as_of" else name: value for name, value in vars(result).items()}
    record["critical"] = [describe_critical(measurement) for measurement in record.pop("critical_measurements")]
    del record["attention"]
    show(record, json)


@app.command()
def plot(
    kind: Annotated[str, typer.Argument(help=_FIGURES)],
    file: Annotated[Path, typer.Argument(help="A .png, .svg or .pdf file.")],
    dataset: Annotated[str | None, typer.Option(help="For clusters, and for a model's curves.")] = None,
    stay: Annotated[str | None, typer.Option(help="For trajectory and attention.")] = None,
    comparison: Annotated[Path, typer.Option(help="For curves with no --model: what compare wrote.")] = Path(
        "comparison.json"
    ),
    model: ModelName = None,
    at: At = None,
    json: Json = False,
) -> None:
    """Draw a figure."""
    with wardgraph.connect() as graph:
        show(wardgraph.plot(graph, kind, file, dataset, stay, model, at, comparison), json)


@app.command()
def query(
    name: Annotated[str | None, typer.Argument(help="A query of the library. Leave out to list them.")] = None,
    param: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="May be repeated.")] = None,
    cypher: Annotated[str | None, typer.Option(help="Your own statement.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Let --cypher change the graph.")] = False,
    text: Annotated[bool, typer.Option("--text", help="Print the query, to paste into another client.")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    json: Json = False,
) -> None:
    """Ask the graph a question."""
    if (name and cypher is not None) or (write and cypher is None):
        raise InputError("Give either a query's name or --cypher. --write goes with --cypher.")
    if (csv and json) or (text and not name):
        raise InputError("Give either --csv or --json. --text goes with a query's name.")
    from wardgraph.queries import find_query
    from wardgraph.results import csv_text

    if name and text:
        pasted = find_query(name).for_pasting()
        return show({"cypher": pasted}, json) if json else print(pasted, end="")
    if name is None and cypher is None:
        rows = wardgraph.list_queries()
    else:
        with wardgraph.connect() as graph:
            if name is not None:
                rows = wardgraph.query(graph, name, **pairs(param))
            else:
                rows = wardgraph.cypher(graph, cypher or "", typed_pairs(param), write)
    print(csv_text(rows), end="") if csv else show(rows, json)


@app.command()
def serve(
    port: Annotated[int, typer.Option(help="On loopback. 0 takes any free one.")] = 8470, json: Json = False
) -> None:
    """Serve the ward board, patient pages and graph explorer, until stopped."""
    stop = stop_on_signal()
    with wardgraph.connect() as graph, wardgraph.serve(graph, port) as site:
        show(site if json else {"open": site.link}, json)
        sys.stdout.flush()
        stop.wait()


@app.command()
def browser(
    launch: Annotated[bool, typer.Option("--open/--no-open", help="Open it in your web browser.")] = True,
    json: Json = False,
) -> None:
    """Open Neo4j Browser on the private server, with a style sheet and the query library to drop into it."""
    show(wardgraph.browser(launch and not json), json)
