"""wardgraph load table"""

from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import AllowLoss, DatasetName, Json
from wardgraph.cli.output import show_account


def table(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="CSV, TSV, Excel, Parquet, SAS, Stata or SPSS files, or a folder or .zip of them."
        ),
    ],
    dataset: DatasetName,
    mapping: Annotated[
        Path | None, typer.Option(help="A TOML file that says what the columns hold. By default, the dataset's own.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of times with no offset, like Europe/Berlin.")] = None,
    features: Annotated[Path | None, typer.Option(help="A TOML file that extends the feature catalogue.")] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The encoding of text files that are not UTF-8, like windows-1252 or utf-16.")
    ] = None,
    allow_loss: AllowLoss = False,
    json: Json = False,
) -> None:
    """Load your own tables of stays, measurements and outcomes."""
    with wardgraph.connect() as graph:
        account = wardgraph.load_table(graph, files, dataset, mapping, timezone, features, encoding, allow_loss)
        show_account(account, json)
