import json
import subprocess
import time

import numpy as np
import pytest

import wardgraph
from tests.support import COMMAND, command_json, one, rows
from wardgraph.embeddings.common_ancestors import common_ancestor_triples
from wardgraph.hierarchy import read_hierarchy
from wardgraph.knowledge import Knowledge

QUICK = {"walks_per_node": 5}
OWN = "MATCH (s:Stay)-[r:HAS_PHENOTYPE|OUTCOME]->(t) RETURN s AS head, r AS relation, t AS tail"


def stored(graph, version, kind):
    found = rows(graph, "MATCH (v:Vector {embedding: $e, type: $t}) RETURN v.key, v.values", e=version, t=kind)
    return {key: np.array(values) for key, values in found}


def indexes(graph):
    return rows(graph, "SHOW VECTOR INDEXES YIELD name, state RETURN name, state ORDER BY name")


def in_use(graph, name):
    return one(graph, "MATCH (e:Embedding {name: $name, in_use: true}) RETURN e", name=name)


def test_the_papers_release_gives_the_papers_counts(empty, real_data):
    wardgraph.load_hpo(empty, real_data / "hpo" / "hp-2021-02-08.obo.gz")
    triples = common_ancestor_triples(read_hierarchy(empty), "HP:0001919", seed=0)
    assert len(triples.nodes) == 15_560
    assert len(triples.rows) == pytest.approx(1_566_460, abs=300)


def test_a_version_keeps_what_made_it_and_only_the_one_in_use_keeps_its_index(graph):
    first = wardgraph.embed_transe(graph, dimension=20, seed=3, triples="paper", target="HP:0001945", level=2)
    vectors, node = stored(graph, first.id, "Term"), in_use(graph, "transe")
    assert np.linalg.norm(list(vectors.values()), axis=1) == pytest.approx(1, abs=1e-5)
    assert (node["seed"], json.loads(node["quality"])) == (3, first.quality) and "IS_A" in node["query"]
    assert json.loads(node["settings"])["target"] == "HP:0001945"

    second = command_json("embed", "transe")
    assert len(second["groups"]) < len(first.groups)
    assert in_use(graph, "transe")["id"] == second["id"]
    assert indexes(graph) == [(in_use(graph, "transe")["index"], "ONLINE")]
    np.testing.assert_equal(stored(graph, first.id, "Term"), vectors)

    current = stored(graph, second["id"], "Term")
    nearest = sorted(current, key=lambda term: -current[term] @ current["HP:0002153"])[1:6]
    assert wardgraph.query(graph, "similar-terms", term="HP:0002153", limit=5)["term"].tolist() == nearest


def test_a_killed_job_leaves_the_previous_version_in_use_and_the_next_one_clears_up(graph):
    first = wardgraph.embed_transe(graph)
    before = wardgraph.query(graph, "similar-terms", term="HP:0002153")
    # Holding this lock stops the job just short of its last step, with its vectors and index written.
    with graph._driver.session() as session, session.begin_transaction() as lock:
        lock.run("MATCH (o:Ontology) SET o.held = true").consume()
        with subprocess.Popen([*COMMAND, "embed", "transe", "--seed", "1"], stderr=subprocess.DEVNULL) as process:
            while len(indexes(graph)) < 2 and process.poll() is None:
                time.sleep(0.1)
            process.kill()
        lock.rollback()
    assert in_use(graph, "transe")["id"] == first.id and len(indexes(graph)) == 2
    assert wardgraph.query(graph, "similar-terms", term="HP:0002153").equals(before)
    last = wardgraph.embed_transe(graph)
    assert set(one(graph, "MATCH (v:Vector) RETURN collect(DISTINCT v.embedding)")) == {first.id, last.id}
    assert len(indexes(graph)) == 1


def test_any_stay_finds_similar_closed_ones_from_what_was_known_at_a_time(graph):
    wardgraph.load_simulated(graph, "s", 150)
    with pytest.raises(wardgraph.InputError, match="`wardgraph embed skipgram` first"):
        wardgraph.query(graph, "similar-stays", stay="s/SIM-000001")
    bare = one(graph, "MATCH (s:Stay&!Open) RETURN min(s.id)")
    rows(graph, "MATCH (:Stay {id: $id})-[r:HAS_PHENOTYPE|HAS_COMORBIDITY]->() DELETE r", id=bare)
    report = wardgraph.embed_skipgram(graph, **QUICK)
    assert report.simulated and report.quality["auc"] > 0.7
    past = stored(graph, report.id, "Stay")
    assert set(past) == set(one(graph, "MATCH (s:Stay&!Open) RETURN collect(s.id)")) - {bare}
    assert wardgraph.stay_vectors(graph, list(past)).to_numpy() == pytest.approx(
        np.array(list(past.values())), abs=1e-6
    )

    wardgraph.load_simulated(graph, "new", 40, seed=9)
    [(stay, at)] = rows(
        graph,
        "MATCH (s:Open {dataset: 'new'}) RETURN s.id, s.admitted_at + duration('PT3H') ORDER BY s.admitted_at LIMIT 1",
    )
    early, late = (wardgraph.stay_vectors(graph, [stay], time).iloc[0].to_numpy() for time in (at.to_native(), None))
    assert early @ late < 0.999
    similar = wardgraph.query(graph, "similar-stays", stay=stay, at=at.to_native(), limit=3)
    assert similar["cosine"].tolist() == pytest.approx(
        sorted((v @ early for v in past.values()), reverse=True)[:3], abs=1e-5
    )
    assert set(similar["outcome"]) <= {"death", "discharge"}
    rows(graph, "MATCH (:Stay {id: $id})-[r:HAS_PHENOTYPE WHERE r.known_at > $at]->() DELETE r", id=stay, at=at)
    assert wardgraph.stay_vectors(graph, [stay], at.to_native()).iloc[0].tolist() == early.tolist()

    wardgraph.delete_dataset(graph, "s")
    assert one(graph, "RETURN COUNT { (:Vector|Embedding) }") == 0 and indexes(graph) == []


def test_a_models_own_graph_holds_its_training_stays_alone(graph):
    wardgraph.load_simulated(graph, "s", 60)
    links = sorted(rows(graph, "MATCH (s:Stay)-[:OUTCOME]->(o) RETURN s.id, o.id"))[:40]
    data = Knowledge(graph).outcome_graph([stay for stay, _ in links])
    edges = data["Stay", "OUTCOME", "Outcome"].edge_index.T.tolist()
    assert [(data["Stay"].node_ids[s], data["Outcome"].node_ids[o]) for s, o in edges] == links


def test_your_own_query_is_stored_beside_the_shipped_embedding_and_never_replaces_it(graph):
    wardgraph.load_simulated(graph, "s", 40)
    shipped = wardgraph.embed_transe(graph)
    own = wardgraph.embed_transe(graph, OWN, engine="pyg", epochs=2)
    assert (own.name, own.simulated, in_use(graph, "transe")["id"]) == ("own-transe", True, shipped.id)
    assert set(stored(graph, own.id, "Relation")) == {"HAS_PHENOTYPE", "OUTCOME"}
    walked = wardgraph.embed_skipgram(graph, cypher=OWN, name="mine", metapaths="OUTCOME ~OUTCOME", **QUICK)
    assert one(graph, "RETURN COUNT { (:Stay)-[:HAS_VECTOR]->({embedding: $e}) }", e=walked.id) == 40
    with pytest.raises(wardgraph.InputError, match="must lead back"):
        wardgraph.embed_skipgram(graph, cypher=OWN, metapaths="OUTCOME")


@pytest.mark.parametrize("job", ["embed_transe", "embed_skipgram"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cypher": OWN}, "no links"),
        ({"cypher": "MATCH (t:Term) RETURN t.id AS id"}, "head, relation and tail. It returns id"),
        ({"cypher": "MATCH (t:Term) SET t.x = 1 RETURN t AS head, 'r' AS relation, t AS tail"}, "only reading"),
        ({"cypher": "RETURN 1.5 AS head, 'r' AS relation, 2 AS tail"}, "must be nodes"),
        ({"cypher": OWN, "name": "transe"}, "kept for the shipped job"),
        ({"dimensions": 8}, "Did you mean 'dimension'"),
        ({"cypher": "RETURN 1 AS head, 'r' AS relation, 2 AS tail", "device": "abacus"}, "cannot use the device"),
    ],
)
def test_a_bad_query_or_option_is_named_and_stores_nothing(graph, job, options, message):
    with pytest.raises(wardgraph.InputError, match=message):
        getattr(wardgraph, job)(graph, **options)
    assert one(graph, "RETURN COUNT { (:Vector|Embedding) }") == 0
