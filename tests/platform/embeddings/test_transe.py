import numpy as np
import pytest

import wardgraph
from tests.support import rows
from wardgraph.embeddings.triples import common_ancestor_triples
from wardgraph.hierarchy import Hierarchy, read_hierarchy


def test_the_relation_counts_shared_ancestors_without_the_terms_themselves():
    parents = {"HP:0000001": [], "HP:0000118": ["HP:0000001"], "a": ["HP:0000118"], "b": ["a"], "c": ["a"]}
    triples = common_ancestor_triples(Hierarchy(dict.fromkeys(parents, ""), parents), "c", seed=0)
    assert {(triples.entities[h], triples.entities[t]): triples.relations[r] for h, r, t in triples.rows} == {
        **{("HP:0000118", term): "shares 1" for term in "abc"},
        **{("a", "b"): "shares 2", ("a", "c"): "shares 2", ("b", "c"): "shares 3"},
    }


def test_the_papers_release_gives_the_papers_counts(empty, real_data):
    wardgraph.load_hpo(empty, real_data / "hpo" / "hp-2021-02-08.obo.gz")
    triples = common_ancestor_triples(read_hierarchy(empty), "HP:0001919", seed=0)
    assert len(triples.entities) == 15_560
    assert len(triples.rows) == pytest.approx(1_566_460, abs=300)


def test_each_run_stores_a_version_of_normalised_vectors_and_leaves_earlier_ones(graph):
    def vectors(version):
        cypher = "MATCH (t:Term)-[:HAS_VECTOR]->(v {embedding: $id}) RETURN v.values ORDER BY t.id"
        return np.array([values for (values,) in rows(graph, cypher, id=version)])

    first = wardgraph.embed_transe(graph, dimension=8)
    stored = vectors(first.id)
    second = wardgraph.embed_transe(graph, dimension=8, epochs=20)
    assert stored.shape == (first.terms, 8)
    assert np.abs(stored).sum(1) == pytest.approx(1)
    assert second.loss < first.loss
    assert (vectors(first.id) == stored).all() and (vectors(second.id) != stored).any()
