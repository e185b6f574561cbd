"""What a model may ask of the graph while it trains. Nothing here knows of a held-out patient."""

from collections.abc import Sequence

from wardgraph.embeddings.store import current_embedding, read_term_vectors
from wardgraph.groups import Grouping, group_features
from wardgraph.hierarchy import read_hierarchy
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.ontology import current_term


class Knowledge:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def grouping(self, features: Sequence[str], level: int, target: str | None) -> Grouping:
        """Groups of these features, with the vectors of their terms from the TransE embedding in use."""
        graph = self._graph
        embedding = current_embedding(graph, "transe")
        target = current_term(graph, target or embedding.settings["target"])
        linked = {row["feature"]: sorted(row["terms"]) for row in graph.read("features/terms")}
        terms: dict[str, Sequence[str]] = {feature: linked[feature] for feature in features}
        wanted = sorted({target}.union(*terms.values()))
        vectors = read_term_vectors(graph, embedding, wanted)
        if missing := [term for term in wanted if term not in vectors]:
            raise InputError(
                f"Embedding {embedding.id} has no vector for {missing[0]}. Run `wardgraph embed transe` again."
            )
        groups = group_features(terms, read_hierarchy(graph), level)
        return Grouping(groups, target, {term: vectors[term].tolist() for term in wanted}, embedding.id)
