"""Choose the server and open its graph."""

import os
from contextlib import ExitStack

from wardgraph.server.private import PrivateServer
from wardgraph_cypher import migrations
from wardgraph_cypher.errors import InputError, OperationalError
from wardgraph_cypher.graph import Graph


def outside_uri() -> str | None:
    return os.environ.get("NEO4J_URI") or None


def private_server() -> PrivateServer:
    if outside_uri():
        raise InputError("NEO4J_URI selects an outside server, which has its own tools. Unset it for the private one.")
    return PrivateServer()


def connect(*, migrated: bool = True) -> Graph:
    """The graph at `NEO4J_URI`, or else the private one, started if need be. It is migrated on opening."""
    if uri := outside_uri():
        if not (password := os.environ.get("NEO4J_PASSWORD")):
            raise InputError("NEO4J_URI is set, so NEO4J_PASSWORD must be set too.")
        user = os.environ.get("NEO4J_USERNAME") or "neo4j"
        graph = Graph(uri, user, password, os.environ.get("NEO4J_DATABASE") or "neo4j")
    else:
        server = PrivateServer()
        graph = server.connect()
        graph.own(server.start)
    with ExitStack() as on_failure:
        on_failure.enter_context(graph)
        try:
            _open(graph, migrated)
        except OperationalError:
            if uri:
                raise
            # The private server died just after it answered.
            graph.recover()
            _open(graph, migrated)
        on_failure.pop_all()
    return graph


def migrate(graph: Graph) -> list[str]:
    """Bring the graph and its features up to this version, and return the names of the migrations applied."""
    return migrations.migrate(graph, _refresh_catalogue)


def _refresh_catalogue(graph: Graph) -> None:
    # Imported here, so that opening a graph that needs no migration does not wait for pydantic.
    from wardgraph_etl.catalogue import refresh_catalogue

    refresh_catalogue(graph)


def _open(graph: Graph, migrated: bool) -> None:
    graph.ping()
    if migrated:
        migrate(graph)
