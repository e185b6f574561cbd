"""What a model may ask of the graph while it trains. Nothing here knows of a held-out patient."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from wardgraph.critical import Limit, read_limits
from wardgraph.groups import DEFAULT_TARGET, Grouping, group_features
from wardgraph.hierarchy import Hierarchy, read_hierarchy
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph, statement
from wardgraph_etl.ontology import current_term

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

# A direction, low or high; the threshold beyond which a value is abnormal; and the term for that.
Indication = tuple[str, float, str]


class Knowledge:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return read_hierarchy(self._graph)

    @cached_property
    def indications(self) -> dict[str, list[Indication]]:
        return {row["feature"]: sorted(map(tuple, row["indications"])) for row in self._graph.read("features/terms")}

    @cached_property
    def limits(self) -> list[Limit]:
        return read_limits(self._graph)

    def terms(self, features: Sequence[str]) -> dict[str, list[str]]:
        return {feature: sorted({term for *_, term in self.indications.get(feature, [])}) for feature in features}

    def outcome_graph(self, training_stays: Sequence[str]) -> HeteroData:
        """These stays, linked to the outcome nodes."""
        from wardgraph.embeddings.triples import read_triples

        return read_triples(self._graph, statement("stays/outcomes"), {"stays": list(training_stays)}).to_hetero_data()

    def grouping(
        self, features: Sequence[str], level: int, target: str | None, name: str, own: Mapping[str, list[str]] | None
    ) -> Grouping:
        """Groups of these features, by their `own` terms or the catalogue's, with the vectors in use under a name."""
        from wardgraph.embeddings.store import find_embedding, read_term_vectors

        graph = self._graph
        embedding = find_embedding(graph, name)
        if embedding.datasets:
            raise InputError(
                f"Embedding {name!r} learned from patients, held-out ones among them, so no model may use it."
            )
        target = current_term(graph, target or embedding.settings.get("target", DEFAULT_TARGET))
        terms = self.terms(features)
        if own is not None:
            terms = {feature: [current_term(graph, term) for term in own.get(feature, [])] for feature in features}
        wanted = sorted({target}.union(*terms.values()))
        vectors = read_term_vectors(graph, embedding, wanted)
        if missing := [term for term in wanted if term not in vectors]:
            raise InputError(
                f"Embedding {embedding.id} has no vector for {missing[0]}. Run `wardgraph embed transe` again."
            )
        groups = group_features(terms, self.hierarchy, level)
        return Grouping(groups, target, {term: vectors[term].tolist() for term in wanted}, embedding.id)
