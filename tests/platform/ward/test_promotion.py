"""Which model is a ward's own, and what is said of one that may not suit it."""

import pytest

import wardgraph
from tests.support import command, rows

VITALS = {"heart_rate": 80, "systolic_bp": 120, "respiratory_rate": 16}


@pytest.fixture(scope="module")
def second(ward):
    wardgraph.train(ward, "logistic", "ward", "second", settings={"members": 1})
    return "second"


def test_a_ward_with_few_of_the_inputs_is_told_so_at_every_step(unit, second):
    unit.admit("1", values=VITALS)
    [warning] = unit.open().warnings
    assert "only 3 of the model's 17 inputs" in warning and "diastolic_bp" in warning
    assert "'second'" in wardgraph.shadow_model(unit.graph, second, unit.dataset).warnings[1]
    assert f"WARNING: {warning}" in command("model", "promote", "m", "--dataset", unit.dataset).stdout

    result = unit.score()
    assert result.few_inputs == 1 and "much of the model's input absent" in result.warnings[0]
    assert unit.query("ward")["warning"]["1"].startswith("only 3 of the model's 17 inputs")
    assert "only 3 of" in wardgraph.explain(unit.graph, f"{unit.dataset}/1").warnings[0]
    monitoring = wardgraph.monitor(unit.graph, unit.dataset)
    assert set(monitoring.drift["name"][~monitoring.drift["drifted"]]) == set(VITALS)
    assert "only 3 of" in monitoring.warnings[0]


def test_a_patient_who_lacks_some_tests_as_most_do_gets_no_warning(unit):
    unit.admit("usual")
    unit.admit("also-usual")
    unit.admit("bare", values=VITALS)
    assert unit.open().warnings == []
    assert unit.score().few_inputs == 1
    assert unit.query("ward")["warning"].dropna().index.tolist() == ["bare"]
    assert wardgraph.monitor(unit.graph, unit.dataset).warnings == []


def test_with_nothing_promoted_no_model_alerts_and_a_trial_does_not_take_the_board(unit, second):
    unit.admit("1")
    unit.measure("1", 1, lactate=15)
    unit.load()
    rows(unit.graph, "MATCH (d:Dataset {id: $id}) SET d.simulated = true", id=unit.dataset)
    for model in ("m", second):
        result = unit.score(model=model)
        assert (result.critical, result.alerts) == (1, 0)
        assert "raises no alerts" in result.warnings[0]
        for name in ("ward", "highest-risk"):
            assert unit.query(name)["model"].tolist() == ["m"]
    assert unit.query("ward")["probability"].notna().all()
    assert "No alerts are raised" in wardgraph.status(unit.graph, unit.dataset).summary

    wardgraph.promote_model(unit.graph, second, unit.dataset)
    assert unit.score(model="m").alerts == 0
    assert unit.score().alerts == 1
    assert unit.query("ward")["model"].tolist() == [second]
    assert wardgraph.status(unit.graph, unit.dataset).summary == "Scoring is up to date."


def test_a_simulated_model_neither_alerts_on_real_patients_nor_takes_their_board(unit):
    unit.admit("1")
    unit.measure("1", 1, lactate=15)
    unit.load()
    assert unit.score(model="m").alerts == 0
    for name in ("ward", "highest-risk"):
        with pytest.raises(wardgraph.InputError, match="No model is promoted"):
            unit.query(name)
        assert unit.query(name, model="m")["simulated"].tolist() == [True]


def test_a_model_of_a_hindsight_cohort_is_labelled_even_after_the_cohort_is_gone(graph):
    cohorts = {
        "ended": "MATCH (s:Stay {dataset: $dataset})-[:OUTCOME]->() RETURN s",
        "adults": "MATCH (s:Stay {dataset: $dataset}) WHERE s.age >= 18 RETURN s",
    }
    for name, cypher in cohorts.items():
        wardgraph.create_cohort(graph, name, "ward", cypher=cypher)
        wardgraph.train(graph, "logistic", "ward", name, "hospital-48h", settings={"members": 1}, cohort=name)

    def labelled():
        models = wardgraph.list_models(graph)
        return models["model"][models["hindsight"]].tolist()

    assert labelled() == ["ended"]
    wardgraph.delete_cohort(graph, "ended")
    assert labelled() == ["ended"]
    assert "cohort 'ended', which was chosen with hindsight" in wardgraph.promote_model(graph, "ended").warnings[0]
    assert wardgraph.promote_model(graph, "adults").warnings == []
