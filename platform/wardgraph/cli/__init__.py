"""The command line. A command parses its options, calls one function of the Python API and prints the result."""

import gc
import sys
import warnings

import typer

from wardgraph.cli import data, db, embed, learn, load, look, operate, ward
from wardgraph.cli.logs import log_progress
from wardgraph.cli.options import unwinding_on_signal
from wardgraph_cypher.errors import ListedError, WardgraphError

app = typer.Typer(
    help="ICU mortality risk on a Neo4j graph. Start with `wardgraph demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(learn.app)
app.add_typer(ward.app)
app.add_typer(look.app)
app.add_typer(operate.app)
app.add_typer(operate.models, name="model")
app.add_typer(operate.alerts, name="alert")
app.add_typer(db.app, name="db")
app.add_typer(load.app, name="load")
app.add_typer(data.datasets, name="dataset")
app.add_typer(data.cohorts, name="cohort")
app.add_typer(data.exports, name="export")
app.add_typer(embed.app, name="embed")


def main() -> None:
    # The default of 700 has the collector take a tenth of the time that importing PyTorch does.
    gc.set_threshold(50_000)
    log_progress()
    warnings.filterwarnings("ignore", ".*torch.jit.script")
    try:
        with unwinding_on_signal():
            app(prog_name="wardgraph")
    except (WardgraphError, OSError) as error:
        lines = error.lines if isinstance(error, ListedError) else [str(error)]
        print("Error:", "\n".join(" ".join(line.split()) for line in lines), file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
