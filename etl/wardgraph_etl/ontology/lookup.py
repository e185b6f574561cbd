"""What the rest of Wardgraph asks of the loaded ontology."""

from wardgraph_cypher.errors import InputError, UnfinishedError
from wardgraph_cypher.graph import Graph


def require_ontology(graph: Graph) -> str:
    """The release in the graph."""
    if not (rows := graph.read("ontology/state")):
        raise InputError("The graph has no ontology yet. Run `wardgraph load hpo` first.")
    if rows[0]["loading"]:
        raise UnfinishedError(
            f"The load of HPO {rows[0]['release']} has not finished. "
            "If it was stopped, run `wardgraph load hpo` again with the same files."
        )
    return str(rows[0]["release"])


def current_term(graph: Graph, term: str) -> str:
    """The live term that an id stands for."""
    if rows := graph.read("ontology/current", ids=[term]):
        return str(rows[0]["current"])
    candidates = [key for row in graph.read("ontology/unresolved") if row["term"] == term for key in row["consider"]]
    advice = f"Consider {' or '.join(candidates)}." if candidates else "Ids look like HP:0001919."
    raise InputError(f"{term!r} is not a live term of the HPO in the graph. {advice}")
