"""The stays that a dataset already has, to which a load's rows may refer."""

from collections.abc import Callable

from wardgraph_cypher.graph import Graph, Row
from wardgraph_cypher.keys import key_prefix

# `find_stored_stays`, with its graph and dataset given.
StoredStays = Callable[[list[str], list[str]], list[Row]]


def find_stored_stays(graph: Graph, dataset: str, stays: list[str], patients: list[str]) -> list[Row]:
    """Return the `stay`, `patient`, `admitted_at` and `ended_at` of these stays, and of all those of these patients."""
    prefix = key_prefix(dataset)
    of_patients = graph.read("stays/of_patients", prefix=prefix, patients=patients) if patients else []
    wanted = {*stays, *(row["stay"] for row in of_patients)}
    return graph.read("stays/stored", prefix=prefix, stays=sorted(wanted))
