"""wardgraph db"""

import typer

import wardgraph
from wardgraph.cli.options import Json
from wardgraph.cli.output import show
from wardgraph_cypher.errors import InputError

app = typer.Typer(help="Run the private Neo4j.", no_args_is_help=True)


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


def _private_server() -> "wardgraph.PrivateServer":
    from wardgraph.connection import outside_uri

    if outside_uri():
        raise InputError("NEO4J_URI selects an outside server. Unset it to start or stop the private one.")
    return wardgraph.PrivateServer()
