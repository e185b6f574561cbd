import pandas as pd
import pytest

import wardgraph
from tests.support import one, rows
from wardgraph.registry import read_model
from wardgraph_cypher import times
from wardgraph_etl.datasets import read_datasets
from wardgraph_etl.sources.simulated import simulated_until

QUICK = {"epochs": 1, "members": 1}


def test_evaluation_uses_test_patients_only_even_when_the_source_is_loaded_twice(ward):
    own = wardgraph.evaluate(ward, "m")
    assert (own.protocol, own.simulated) == ("test", True)
    assert 35 < own.stays < 55 and own.stays + own.stays_left_out + own.stays_without_a_labelled_time == 200
    assert own.metrics["horizon"].tolist() == [24, 48, 72]
    until = times.to_datetime(simulated_until(read_datasets(ward)["ward"].population))
    wardgraph.load_simulated(ward, "copy", stays=200, seed=1, until=until)
    pd.testing.assert_frame_equal(wardgraph.evaluate(ward, "m", "copy").metrics, own.metrics)


def test_without_test_patients_the_figures_are_labelled_validation(ward):
    training = wardgraph.train(ward, "kgdal", "ward", "all", "hospital-48h", settings=QUICK)
    assert training.patients["role"].tolist() == ["train", "validation"]
    assert training.evaluation.protocol == "validation"
    pd.testing.assert_frame_equal(wardgraph.evaluate(ward, "all").metrics, training.evaluation.metrics)
    groups = {group["group"]: group["features"] for group in training.details["groups"]}
    assert "white_cells" in groups["Abnormality of blood and blood-forming tissues"]
    assert groups["No HPO term"] == ["crrt", "haemodialysis"]


@pytest.mark.parametrize("kind", ["kgdal", "hgm", "ensemble"])
def test_nothing_about_a_test_patient_changes_the_model(ward, tmp_path, kind):
    wardgraph.load_simulated(ward, kind, stays=150, seed=2)
    patients = one(ward, "MATCH (p:Patient {dataset: $d}) WITH p ORDER BY p.id RETURN collect(p.source_id)", d=kind)
    split = pd.DataFrame({"patient": patients, "split": ["test"] * 30 + ["train"] * (len(patients) - 30)})
    split.to_csv(tmp_path / "split.csv", index=False)
    wardgraph.train(ward, kind, kind, f"{kind}-before", "hospital-48h", split=tmp_path / "split.csv", settings=QUICK)
    held_out = f"MATCH (p:Patient {{dataset: '{kind}'}})-[:HAD_STAY]->(s) WHERE p.source_id IN $ids"
    rows(ward, f"{held_out} MATCH (s)-[:MEASURED]->(x) SET x.values = [v IN x.values | v * 2]", ids=patients[:30])
    flip = "MATCH (s)-[r:OUTCOME]->(o), (other:Outcome WHERE other <> o) DELETE r CREATE (s)-[:OUTCOME]->(other)"
    rows(ward, f"{held_out} {flip} SET s.age = 18", ids=patients[:30])
    wardgraph.train(ward, kind, kind, f"{kind}-after", "hospital-48h", split=split, settings=QUICK)
    assert read_model(ward, f"{kind}-before").model.save() == read_model(ward, f"{kind}-after").model.save()


def test_too_few_deaths_or_an_unfinished_load_is_refused(ward):
    wardgraph.load_simulated(ward, "tiny", stays=15)
    with pytest.raises(wardgraph.InputError, match="at least 10 deaths"):
        wardgraph.train(ward, "kgdal", "tiny", "x")
    rows(ward, "MATCH (r:Run)-[:LOADED]->({id: 'tiny'}) SET r.unfinished = true")
    with pytest.raises(wardgraph.InputError, match="has not finished"):
        wardgraph.train(ward, "kgdal", "tiny", "x")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "m"}, "models never change"),
        ({"kind": "kgdl"}, "Did you mean 'kgdal'"),
        ({"dataset": "wrad"}, "Did you mean 'ward'"),
        ({"task": "roling"}, "Did you mean 'rolling'"),
        ({"settings": {"unit": 4}}, "Did you mean 'units'"),
        ({"settings": {"features": ["creatinin"]}}, "Did you mean 'creatinine'"),
        ({"settings": {"target": "HP:9"}}, "not a live term"),
        ({"split": pd.DataFrame({"patient": ["1", "1"], "split": ["train", "test"]})}, "two splits"),
    ],
)
def test_a_mistake_is_named_and_stores_no_model(ward, arguments, message):
    with pytest.raises(wardgraph.InputError, match=message):
        wardgraph.train(ward, **{"kind": "kgdal", "dataset": "ward", "name": "x"} | arguments)
    assert one(ward, "RETURN COUNT { (:Model {id: 'x'}) }") == 0


def test_validation_patients_are_scored_only_by_members_that_never_learned_from_them(ward):
    """The outcomes are shuffled, so only a model that had seen them could rank them."""
    wardgraph.load_simulated(ward, "noise", stays=600, seed=7)
    rows(
        ward,
        "MATCH (s:Stay {dataset: 'noise'})-[r:OUTCOME]->() DELETE r WITH s "
        "MATCH (o:Outcome {id: CASE toInteger(right(s.id, 3)) % 2 WHEN 0 THEN 'death' ELSE 'discharge' END}) "
        "CREATE (s)-[:OUTCOME]->(o)",
    )
    settings = {"members": 6, "leaf_stays": 1, "trees": 30}
    wardgraph.train(ward, "random-forest", "noise", "forest", "hospital-48h", settings=settings)
    assert wardgraph.evaluate(ward, "forest").metrics["auroc"][0] < 0.7


def test_no_model_gets_an_embedding_that_saw_patients(ward):
    wardgraph.embed_skipgram(ward, "ward", walks_per_node=1)
    with pytest.raises(wardgraph.InputError, match="no model may use it"):
        wardgraph.train(ward, "kgdal", "ward", "x", settings={"embedding": "skipgram"})
