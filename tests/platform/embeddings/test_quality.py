import numpy as np
import pytest

from wardgraph.embeddings import ranking
from wardgraph.embeddings.common_ancestors import common_ancestor_triples
from wardgraph.embeddings.link_prediction import false_links, link_auc
from wardgraph.embeddings.skipgram import SkipgramSettings, fit_skipgram
from wardgraph.embeddings.transe import TransESettings, fit_transe, transe_quality, vectors_of
from wardgraph.embeddings.triples import Triples
from wardgraph.hierarchy import Hierarchy


@pytest.mark.parametrize("p", [1, 2])
def test_ranks_are_filtered_two_sided_and_count_a_tie_as_half(p, monkeypatch):
    monkeypatch.setattr(ranking, "_CELLS", 6)
    nodes, relations = np.float32([[0], [1], [1.5], [3], [2.5]]), np.float32([[2]])
    # From node 0 the guess is 2. Nodes 2 and 4 are nearer than node 3, node 1 ties, and node 2 is a true answer.
    # From node 3 the guess is 1. Nodes 1 and 2 are nearer than node 0.
    found = ranking.ranks(nodes, relations, p, np.array([[0, 0, 3]]), np.array([[0, 0, 3], [0, 0, 2]]))
    assert found.tolist() == [2.5, 3]
    assert ranking.rank_quality(found) == pytest.approx(
        {"mrr": (0.4 + 1 / 3) / 2, "hits_at_1": 0, "hits_at_3": 1, "hits_at_10": 1}
    )


def test_the_papers_relation_counts_shared_ancestors_without_the_terms_themselves():
    parents = {"HP:0000001": [], "HP:0000118": ["HP:0000001"], "a": ["HP:0000118"], "b": ["a"], "c": ["a"]}
    triples = common_ancestor_triples(Hierarchy(dict.fromkeys(parents, ""), parents), "c", seed=0)
    assert {(triples.nodes[h][1], triples.nodes[t][1]): triples.relations[r] for h, r, t in triples.rows} == {
        **{("HP:0000118", term): "shares 01" for term in "abc"},
        **{("a", "b"): "shares 02", ("a", "c"): "shares 02", ("b", "c"): "shares 03"},
    }


def planted():
    """Ten kinds of stay, each with six of its kind's ten terms. Stays and terms use the same ids."""
    random = np.random.default_rng(0)
    terms = [[("Term", str(s % 10 * 10 + t)) for t in random.choice(10, 6, replace=False)] for s in range(300)]
    return [(("Stay", str(s)), "HAS", own) for s, own in enumerate(terms)] + [(("Stay", "alone"), "HAS", [])]


@pytest.mark.parametrize("engine", ["numba", "pyg"])
def test_both_engines_find_planted_structure(engine):
    triples = Triples.of(planted())
    train, held = triples.hold_out(0.05, seed=0)
    model = fit_transe(train, TransESettings(engine=engine, dimension=20, epochs=100, batch_size=512, threads=1))
    assert transe_quality(model, held, triples.rows, 1)["hits_at_10"] > 0.4
    vectors = fit_skipgram(train, SkipgramSettings(engine=engine, dimension=20, walks_per_node=5, threads=1))
    assert link_auc(triples, *vectors, held, false_links(triples, held, 0)) > 0.95


def test_one_thread_and_a_seed_give_identical_vectors_whatever_the_order_of_the_rows():
    def vectors(links, seed):
        triples, settings = Triples.of(links), {"threads": 1, "seed": seed, "dimension": 20}
        transe = vectors_of(fit_transe(triples, TransESettings(epochs=3, **settings)))[0]
        return transe.tobytes(), fit_skipgram(triples, SkipgramSettings(walks_per_node=1, **settings))[0].tobytes()

    first, other = vectors(planted(), 1), vectors(planted(), 2)
    assert first == vectors(planted()[::-1], 1)
    assert first[0] != other[0] and first[1] != other[1]


def test_holding_out_leaves_every_node_a_triple_and_hetero_data_has_ids_by_type():
    triples = Triples.of([(("A", "x"), "R", [("B", "x"), ("B", "y")]), (("A", "y"), "R", [("B", "y")])])
    train, held = triples.hold_out(1, seed=0)
    assert held.tolist() == [[0, 0, 3]]
    data = train.to_hetero_data()
    assert data["B"].node_ids == ["x", "y"] and data["A", "R", "B"].edge_index.tolist() == [[0, 1], [0, 1]]
