"""wardgraph load table"""

from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import DatasetName, Json
from wardgraph.cli.output import show


def table(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="CSV, TSV, Excel or Parquet, long or wide.")],
    dataset: DatasetName,
    mapping: Annotated[
        Path | None, typer.Option(help="A TOML file that says what the columns hold. By default, the dataset's own.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of times with no offset, like Europe/Berlin.")] = None,
    features: Annotated[Path | None, typer.Option(help="A TOML file that extends the feature catalogue.")] = None,
    json: Json = False,
) -> None:
    """Load your own tables of stays, measurements and outcomes."""
    with wardgraph.connect() as graph:
        show(wardgraph.load_table(graph, files, dataset, mapping, timezone, features), json)
