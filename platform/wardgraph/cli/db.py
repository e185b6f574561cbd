"""wardgraph db"""

from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import Json
from wardgraph.cli.output import show

app = typer.Typer(help="Run the private Neo4j.", no_args_is_help=True)

_REPLACE = typer.Option("--replace", "--force", help="Overwrite what is there.")


@app.command()
def start(json: Json = False) -> None:
    """Start the private server. Any other command also does, when it needs to."""
    server = _private_server()
    wardgraph.connect().close()
    show(server.status(), json)


@app.command()
def stop(json: Json = False) -> None:
    """Stop the private server."""
    show(_private_server().stop(), json)


@app.command()
def status(json: Json = False) -> None:
    """Say whether the server is running, and where."""
    from wardgraph.connection import outside_uri

    if uri := outside_uri():
        wardgraph.connect(migrated=False).close()
        show({"running": True, "uri": uri}, json)
    else:
        show(wardgraph.PrivateServer().status(), json)


@app.command()
def migrate(json: Json = False) -> None:
    """Bring the graph's format up to date. Every command that opens the graph also does."""
    with wardgraph.connect(migrated=False) as graph:
        applied = wardgraph.migrate(graph)
    show({"applied": applied, "up_to_date": True}, json)


@app.command()
def backup(file: Path, replace: Annotated[bool, _REPLACE] = False, json: Json = False) -> None:
    """Write the whole graph to a file."""
    show(wardgraph.backup(file, replace), json)


@app.command()
def restore(file: Path, replace: Annotated[bool, _REPLACE] = False, json: Json = False) -> None:
    """Put a backup in place of an empty graph, or with --replace of any."""
    show(wardgraph.restore(file, replace), json)


def _private_server() -> wardgraph.PrivateServer:
    from wardgraph.connection import private_server

    return private_server()
