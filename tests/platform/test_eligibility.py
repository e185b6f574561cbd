"""Who gets a reason in place of a risk."""

import pandas as pd
import pytest

import wardgraph
from tests.support import T0, load_rows, rows, simulated_ward
from wardgraph.eligibility import CHILD, TOO_LATE
from wardgraph_cypher import times
from wardgraph_cypher.times import HOUR

ONE_MEMBER = {"members": 1}


@pytest.fixture(scope="module")
def graph(connection, small_hpo):
    simulated_ward(connection, small_hpo)
    wardgraph.train(connection, "logistic", "ward", "m", test=0.25, settings=ONE_MEMBER)
    return connection


def lactates(stay, hours):
    return [{"stay": stay, "item": "lactate", "measured_at": T0 + hour * HOUR, "value": 2.0} for hour in hours]


def latest(graph, dataset, model):
    """By stay: the hour of its latest risk, whether that has a probability, and its reason."""
    found = rows(
        graph,
        "MATCH (s:Stay {dataset: $dataset})-[:LATEST_RISK]->(r {model: $model}) "
        "RETURN s.source_id, r.as_of.epochMillis, r.probability IS NOT NULL, r.reason",
        dataset=dataset,
        model=model,
    )
    return {stay: ((as_of - T0) / HOUR, scored, reason) for stay, as_of, scored, reason in found}


def test_a_child_gets_a_reason_and_an_adult_or_someone_of_unknown_age_a_risk(graph):
    ages = {"newborn": 0, "teenager": 17.9, "adult": 18, "unknown": None}
    stays = [{"stay": stay, "admitted_at": T0, "age": age} for stay, age in ages.items()]
    load_rows(graph, "ages", stays=stays, measurements=[row for stay in ages for row in lactates(stay, [1])])
    at = times.to_datetime(T0 + 2 * HOUR)
    assert wardgraph.score(graph, "ages", "m", at).not_scored == {CHILD: 2}
    assert latest(graph, "ages", "m") == {
        "newborn": (2, False, CHILD),
        "teenager": (2, False, CHILD),
        "adult": (2, True, None),
        "unknown": (2, True, None),
    }
    with pytest.raises(wardgraph.InputError, match=CHILD):
        wardgraph.explain(graph, "ages/newborn", at, "m")


def test_children_are_counted_and_change_neither_a_model_nor_its_figures(graph):
    young = "MATCH (s:Stay {dataset: $dataset}) WHERE s.patient ENDS WITH '3'"
    for dataset in ("mixed", "adults"):
        wardgraph.load_simulated(graph, dataset, stays=150, seed=2, until="2020-01-01")
    [(children,)] = rows(graph, f"{young} SET s.age = 7 RETURN count(s)", dataset="mixed")
    rows(graph, f"{young} DETACH DELETE s", dataset="adults")
    mixed, adults = (
        wardgraph.train(graph, "logistic", dataset, dataset, "hospital-48h", test=0.3, settings=ONE_MEMBER)
        for dataset in ("mixed", "adults")
    )
    pd.testing.assert_frame_equal(mixed.evaluation.metrics, adults.evaluation.metrics)
    assert mixed.evaluation.stays_of_children == children > 10
    flow = wardgraph.compare(graph, "mixed", "logistic", "hospital-48h", test=0.3, settings=ONE_MEMBER).flow
    assert flow.set_index("step")["excluded"]["a child"] == children


@pytest.mark.parametrize(
    ("horizon", "at_hour_700"), [(24, (700, False, TOO_LATE)), ("hospital", (168, True, None))], ids=["24", "hospital"]
)
def test_past_the_last_hour_only_a_risk_about_the_whole_stay_stands(graph, horizon, at_hour_700):
    name = f"week-{horizon}"
    task = wardgraph.Task(name=name, horizons=(horizon,), step=12, last_hour=168)
    wardgraph.train(graph, "logistic", "ward", name, task, settings=ONE_MEMBER)
    load_rows(graph, name, stays=[{"stay": "1", "admitted_at": T0}], measurements=lactates("1", [167, 699]))
    wardgraph.score(graph, name, name, times.to_datetime(T0 + 168 * HOUR))
    assert latest(graph, name, name) == {"1": (168, True, None)}
    wardgraph.score(graph, name, name, times.to_datetime(T0 + 700 * HOUR))
    assert latest(graph, name, name) == {"1": at_hour_700}
