"""A stored risk is explained by what it saw, whatever has been loaded or corrected since."""

import numpy as np
import pandas as pd
import pytest

import wardgraph
from tests.support import rows
from wardgraph.registry import read_model
from wardgraph.stays import read_stay
from wardgraph_cypher import times

WITHOUT_EVIDENCE = "MATCH (r:Risk)-[link:SCORED_BY]->() REMOVE link.evidence, r.critical"


@pytest.fixture
def stay(unit):
    unit.admit("1")
    unit.measure("1", 6, lactate=2.3, heart_rate=110)
    unit.load()
    unit.score(2, "m")
    return f"{unit.dataset}/1"


def explain(unit, stay, **options):
    return wardgraph.explain(unit.graph, stay, model="m", **options)


def load_late_file(unit):
    unit.measure("1", 4, lactate=7, heart_rate=140, bilirubin=9)
    unit.load()


@pytest.mark.parametrize("k", [0, 2])
def test_the_stored_values_and_contributions_are_the_models_own(unit, stay, k):
    trained = read_model(unit.graph, "m")
    window = trained.task.windows_at(read_stay(unit.graph, stay), times.to_millis(unit.time(2)))
    found = explain(unit, stay, horizon=trained.task.horizons[k])
    features = found.features.set_index("feature")
    expected = trained.model.explain(window, k).iloc[0][features.index]
    assert features["contribution"].to_dict() == pytest.approx(expected.to_dict(), abs=1e-5)
    assert (len(features), features["value"]["lactate"]) == (12, 2.3)
    assert found.stored and found.warnings == [] and found.attention is not None


@pytest.mark.parametrize("change", ["late file", "age = 25", "age = 5", "ended_at = s.admitted_at + duration('PT5H')"])
def test_a_later_change_to_the_record_leaves_the_explanation_as_it_was(unit, stay, change):
    before = explain(unit, stay, horizon=48)
    if change == "late file":
        load_late_file(unit)
    else:
        rows(unit.graph, f"MATCH (s:Stay {{id: $id}}) SET s.{change}", id=stay)
    for at in (None, unit.time(2)):
        after = explain(unit, stay, horizon=48, at=at)
        assert after.probability == before.probability
        pd.testing.assert_frame_equal(after.features, before.features)
        assert (after.attention is None) == (not change.startswith("ended_at"))


def test_a_time_with_no_stored_risk_is_scored_afresh_and_says_so(unit, stay):
    load_late_file(unit)
    found = explain(unit, stay, at=unit.time(3))
    assert not found.stored and "No risk is stored" in found.warnings[0]
    assert found.features.set_index("feature")["value"]["lactate"] == 7


def test_a_risk_with_no_evidence_is_explained_in_full_only_while_scoring_again_reproduces_it(unit, stay):
    whole = explain(unit, stay)
    rows(unit.graph, WITHOUT_EVIDENCE)
    pd.testing.assert_frame_equal(explain(unit, stay).features, whole.features, atol=1e-5)

    load_late_file(unit)
    found = explain(unit, stay)
    assert found.probability == whole.probability
    assert found.features["feature"].tolist() == whole.features["feature"].tolist()[:3]
    assert np.allclose(found.features["contribution"], whole.features["contribution"][:3], atol=1e-5)
    assert found.features["value"].isna().all() and found.attention is None
    assert "Only its main drivers are known" in found.warnings[0]


def test_a_repaired_record_is_never_shown_as_what_a_risk_with_no_evidence_saw(unit, stay):
    whole = explain(unit, stay)
    rows(unit.graph, "MATCH (s:Stay {id: $id}) SET s.repaired = true", id=stay)
    pd.testing.assert_frame_equal(explain(unit, stay).features, whole.features)

    rows(unit.graph, WITHOUT_EVIDENCE)
    found = explain(unit, stay)
    assert found.probability == whole.probability and found.features["value"].isna().all()
    assert "has been repaired since" in found.warnings[0]


def test_the_paths_that_queries_return_do_not_carry_the_evidence(unit, stay):
    paths = wardgraph.query(unit.graph, "stay-graph", stay=stay)["path"]
    keys = {key for path in paths for node in path for key in node}
    assert "probability" in keys and "evidence" not in keys
