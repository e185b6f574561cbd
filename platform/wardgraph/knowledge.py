"""What a model may ask of the graph while it trains. Nothing here knows of a held-out patient."""

from collections.abc import Sequence

from wardgraph.embeddings.skipgram import SkipgramSettings, fit_skipgram
from wardgraph.embeddings.stay_vectors import Shares, stay_metapaths, stay_triples
from wardgraph.embeddings.store import find_embedding, read_term_vectors
from wardgraph.groups import DEFAULT_TARGET, Grouping, group_features
from wardgraph.hierarchy import read_hierarchy
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.ontology import current_term


class Knowledge:
    def __init__(self, graph: Graph, training_stays: Sequence[str]) -> None:
        self._graph = graph
        self._training_stays = training_stays

    def stay_embedding(self, seed: int) -> Shares:
        """A skip-gram of the training stays alone. The one in the graph has seen every patient, so no model gets it."""
        triples = stay_triples(self._graph, self._training_stays)
        settings = SkipgramSettings(seed=seed, threads=1, metapaths=stay_metapaths(triples))
        return Shares.fit(triples, fit_skipgram(triples, settings)[0])

    def grouping(self, features: Sequence[str], level: int, target: str | None, name: str) -> Grouping:
        """Groups of these features, with the vectors of their terms from the embedding in use under a name."""
        graph = self._graph
        embedding = find_embedding(graph, name)
        target = current_term(graph, target or embedding.settings.get("target", DEFAULT_TARGET))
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
