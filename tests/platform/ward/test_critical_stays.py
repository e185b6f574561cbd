"""A critical value leads the ward and raises an alert, whatever the model makes of it."""

import os
import re
import time

import pandas as pd
import pytest

import wardgraph
from tests.support import command, faults_in_risks, one, rows
from wardgraph import eligibility
from wardgraph.registry import read_model
from wardgraph.selection import select
from wardgraph.ward.risks import write_risks
from wardgraph.ward.scoring import Scorer
from wardgraph_cypher import times
from wardgraph_cypher.questions import library

SHOCK = {
    "lactate": 14,
    "systolic_bp": 55,
    "diastolic_bp": 30,
    "mean_bp": 38,
    "heart_rate": 165,
    "respiratory_rate": 42,
}


@pytest.fixture(scope="module")
def once(ward):
    wardgraph.train(ward, "logistic", "ward", "once", "hospital-48h", settings={"members": 1})
    return "once"


@pytest.fixture(scope="module")
def first_days(ward):
    task = wardgraph.Task(name="first-days", horizons=(24,), step=6, last_hour=48)
    wardgraph.train(ward, "logistic", "ward", "first-days", task, settings={"members": 1})
    return "first-days"


def test_a_shock_in_the_inbox_takes_its_patient_to_the_top_with_an_alert(graph, tmp_path):
    wardgraph.promote_model(graph, "m")
    before = wardgraph.score(graph, "ward")
    assert before.critical <= before.stays / 10
    calmest = wardgraph.query(graph, "ward", dataset="ward").dropna(subset="probability")["stay"].iloc[-1]
    shock = pd.DataFrame([{"stay_id": calmest.partition("/")[2], "time": times.to_datetime(times.now())} | SHOCK])
    shock.to_csv(tmp_path / "shock.csv", index=False)
    os.utime(tmp_path / "shock.csv", (time.time() - 5,) * 2)

    after = wardgraph.score(graph, "ward", inbox=tmp_path)
    top = wardgraph.query(graph, "ward", dataset="ward").iloc[0]
    assert (top["stay"], top["critical"]) == (calmest, sorted(SHOCK))
    assert (after.critical, after.alerts) == (before.critical + 1, 1)
    assert wardgraph.query(graph, "highest-risk")["stay"][0] == calmest
    alert = wardgraph.list_alerts(graph).iloc[0]
    assert (top["alerts"], alert["critical"]) == ([alert["id"]], sorted(SHOCK))
    assert re.search(r"lactate 14 mmol/L \(\d min old\), mean_bp 38 mmHg", command("alert", "list").stdout)
    assert wardgraph.query(graph, "why", stay=calmest)["critical"][0] == sorted(SHOCK)
    assert wardgraph.explain(graph, calmest).critical == sorted(SHOCK)
    assert not faults_in_risks(graph)


def test_critical_stays_lead_then_missing_data_then_risks_then_those_that_no_model_is_for(unit, tmp_path):
    unit.admit("well")
    unit.admit("silent", values={})
    unit.admit("child", age=0.1)
    unit.measure("child", 1, heart_rate=160)
    unit.admit("arrest")
    unit.measure("arrest", 1, heart_rate=0, systolic_bp=0)
    # The model has never seen glucose, so it cannot score this stay.
    unit.admit("low-sugar", values={"glucose": 20})
    unit.open()
    assert unit.score().critical == 2

    board = unit.query("ward")
    expected = {
        "arrest": ["heart_rate", "systolic_bp"],
        "low-sugar": ["glucose"],
        "silent": [],
        "well": [],
        "child": [],
    }
    assert list(board["critical"].items()) == list(expected.items())
    assert board["reason"]["low-sugar"] == eligibility.NO_INPUTS
    assert unit.query("ward", limit=1).index.tolist() == ["arrest"]
    assert unit.query("highest-risk").index.tolist()[:3] == ["arrest", "low-sugar", "well"]
    assert unit.query("alerts")["critical"].to_dict() == {stay: names for stay, names in expected.items() if names}
    with pytest.raises(wardgraph.InputError, match=r"critical values of glucose 20 mg/dL \((29|30) h old\)"):
        wardgraph.explain(unit.graph, f"{unit.dataset}/low-sugar")

    for name in ("risks.parquet", "risks.csv"):
        wardgraph.export_risks(unit.graph, tmp_path / name, unit.dataset)
    assert (
        pd.read_parquet(tmp_path / "risks.parquet").set_index("source_id")["critical"].map(list).to_dict() == expected
    )
    assert set(pd.read_csv(tmp_path / "risks.csv")["critical"].dropna()) == {"heart_rate systolic_bp", "glucose"}


def test_the_ward_query_knows_each_reason_that_is_not_missing_data():
    reasons = {text for name, text in vars(eligibility).items() if name.isupper() and isinstance(text, str)}
    unlisted = {reason for reason in reasons if reason not in library()["ward"].cypher}
    assert unlisted == {eligibility.NO_DATA, eligibility.NO_INPUTS, eligibility.STALE}


def test_each_feature_alerts_when_it_turns_critical_and_then_at_most_once_in_twelve_hours(unit):
    unit.admit("1")
    for hours_ago, pressure in ((20, 0), (19, 120), (18, 0), (17, 120)):
        unit.measure("1", hours_ago, systolic_bp=pressure)
    unit.measure("1", 16, potassium=7.5)
    unit.measure("1", 15, potassium=7.6)
    unit.open()
    for hours_ago in (21, 20, 20, 19, 18, 17, 16, 15, 5, 4, 3):
        unit.score(hours_ago)
    alerts = wardgraph.list_alerts(unit.graph, unit.dataset)
    assert list(zip(alerts["at"], alerts["critical"], strict=True)) == [
        (unit.time(4), ["potassium"]),
        (unit.time(16), ["potassium"]),
        (unit.time(20), ["systolic_bp"]),
    ]


@pytest.mark.parametrize("model", ["m", "once"])
def test_a_measurement_alerts_once_and_is_listed_for_48_hours(unit, once, model):
    unit.admit("1", hours_ago=200)
    unit.measure("1", 80, lactate=9)
    unit.measure("1", 60, lactate=11)
    unit.open(model)
    assert [unit.score(hours_ago).alerts for hours_ago in (80, 65, 60, 40)] == [1, 0, 1, 0]

    assert unit.score(12).critical == 1
    [measurement] = unit.query("ward", at=unit.time(12))["critical_measurements"]["1"]
    assert measurement == {
        "feature": "lactate",
        "value": 11,
        "unit": "mmol/L",
        "measured_at": unit.time(60),
        "hours_old": 48,
    }
    assert wardgraph.explain(unit.graph, f"{unit.dataset}/1", unit.time(12)).critical_measurements == [measurement]
    assert unit.score(11).critical == 0
    assert unit.query("ward")["critical"].tolist() == [[]]
    assert [listed[0]["value"] for listed in unit.query("alerts")["critical_measurements"]] == [11, 9]


def test_a_value_measured_in_the_quiet_hours_of_a_fixed_score_alerts_when_they_end(unit, once):
    unit.admit("1", hours_ago=200)
    unit.measure("1", 20, lactate=9)
    unit.measure("1", 15, lactate=11)
    unit.open(once)
    assert [unit.score(hours_ago).alerts for hours_ago in (20, 15, 9, 8)] == [1, 0, 0, 1]
    assert unit.query("alerts")["at"].tolist() == [unit.time(8), unit.time(20)]


def test_a_fresh_critical_value_ranks_above_a_stale_one_with_a_higher_risk(unit):
    unit.admit("a-stale")
    unit.measure("a-stale", 20, lactate=9)
    unit.admit("b-fresh")
    unit.measure("b-fresh", 1, lactate=15)
    unit.open()
    unit.score()
    rows(unit.graph, "MATCH (r:Risk) SET r.probability = CASE WHEN r.stay ENDS WITH 'stale' THEN 0.9 ELSE 0.1 END")
    for name in ("ward", "highest-risk"):
        assert unit.query(name).index.tolist() == ["b-fresh", "a-stale"]
        assert unit.query(name, limit=1).index.tolist() == ["b-fresh"]


def test_a_corrected_age_overturns_a_fixed_score_and_rewrites_nothing(unit, once):
    unit.admit("adult", hours_ago=52, age=7)
    unit.admit("child", hours_ago=52, age=60)
    unit.admit("twin", hours_ago=52, age=70)
    for stay in ("adult", "child"):
        unit.measure(stay, 3, lactate=15)
    unit.open(once)
    unit.score(2)
    every_risk = "MATCH (r:Risk) RETURN properties(r)"
    before = rows(unit.graph, every_risk)

    unit.correct("adult", age=70)
    unit.correct("child", age=6)
    corrected = unit.score(1)
    assert (corrected.new_risks, corrected.alerts) == (2, 1)
    board = unit.query("ward")
    assert board["reason"].dropna().to_dict() == {"child": eligibility.CHILD}
    assert board["critical"].to_dict() == {"adult": ["lactate"], "twin": [], "child": []}
    assert board["probability"]["adult"] == pytest.approx(board["probability"]["twin"])
    assert board["data_age"]["adult"] == pytest.approx(board["data_age"]["twin"])
    explanation = wardgraph.explain(unit.graph, f"{unit.dataset}/adult")
    assert (explanation.stored, explanation.as_of) == (True, unit.time(52 - 48))

    assert unit.score().new_risks == 0
    after = rows(unit.graph, every_risk)
    assert all(risk in after for risk in before)
    assert not faults_in_risks(unit.graph)


def test_an_alert_for_a_score_that_was_fixed_long_ago_is_dated_at_its_tick(unit, once):
    unit.admit("1", hours_ago=700)
    unit.open(once)
    tally = write_risks(
        select(unit.graph, unit.dataset),
        read_model(unit.graph, once),
        [f"{unit.dataset}/1"],
        at=times.to_millis(unit.time(1)),
        run="score/late",
        now=times.now(),
        threshold=0,
    )
    assert tally.alerts == 1
    alert = unit.query("alerts").iloc[0]
    assert (alert["at"], alert["scored_at"]) == (unit.time(1), unit.time(700 - 48))


def test_a_trajectory_of_a_stay_that_was_never_scored_gives_the_reason(unit, tmp_path):
    unit.admit("1", age=6)
    unit.open()
    unit.score()
    with pytest.raises(wardgraph.InputError, match=f"nothing to draw: {eligibility.CHILD}"):
        wardgraph.plot(unit.graph, "trajectory", tmp_path / "risk.png", stay=f"{unit.dataset}/1")


def test_a_critical_alert_does_not_silence_the_threshold(unit):
    unit.admit("1")
    unit.measure("1", 5, glucose=20)
    unit.open()
    assert unit.score(5).alerts == 1
    rows(unit.graph, "MATCH (r:Risk) SET r.probability = 1.0")
    rule = {"model": "m", "horizon": 24, "threshold": 0.9, "quiet_hours": 12}
    unit.graph.write("alerts/raise", stays=[f"{unit.dataset}/1"], at=times.to_millis(unit.time(5)), **rule)
    assert sorted(unit.query("alerts")["probability"] >= 0.9) == [False, True]


def test_a_score_that_is_fixed_at_hour_48_still_follows_critical_values(unit, once):
    unit.admit("calm", hours_ago=710, age=90)
    unit.admit("late", hours_ago=710, age=30)
    unit.measure("late", 10, lactate=15)
    unit.measure("late", 5, lactate=2)
    unit.open(once)
    assert unit.score(11).new_risks == 2
    fixed = unit.query("ward")

    turned = unit.score(10)
    assert (turned.critical, turned.new_risks, turned.alerts) == (1, 1, 1)
    board = unit.query("ward")
    assert list(board["critical"].items()) == [("late", ["lactate"]), ("calm", [])]
    for column in ("probability", "as_of", "raised_by"):
        assert board[column].to_dict() == fixed[column].to_dict()
    assert unit.query("alerts")["at"].to_dict() == {"late": unit.time(10)}
    explanation = wardgraph.explain(unit.graph, f"{unit.dataset}/late")
    assert (explanation.as_of, explanation.critical) == (unit.time(710 - 48), ["lactate"])
    assert explanation.features.set_index("feature")["value"]["lactate"] == 1.2
    for name in ("ward", "highest-risk"):
        top = unit.query(name).iloc[0]
        assert (top["as_of"], top["critical_as_of"]) == (unit.time(710 - 48), unit.time(10))
    printed = command("explain", f"{unit.dataset}/late").stdout
    assert f"scored at: {unit.time(710 - 48):%Y-%m-%d %H:%MZ}" in printed
    assert f"critical as of: {unit.time(10):%Y-%m-%d %H:%MZ}" in printed
    assert re.search(r"critical: lactate 15 mmol/L \(1[01] h old\)", printed)

    unchanged = unit.score(9)
    assert (unchanged.critical, unchanged.new_risks, unchanged.alerts) == (1, 0, 0)
    unit.score()
    assert unit.query("ward")["critical"].tolist() == [[], []]
    assert unit.query("ward", at=unit.time(8))["critical"].tolist() == [["lactate"], []]
    assert not faults_in_risks(unit.graph)


def test_a_tick_that_is_caught_up_late_leaves_no_old_critical_value_on_a_fixed_score(unit, once):
    unit.admit("1", hours_ago=100)
    unit.measure("1", 10, lactate=15)
    unit.measure("1", 5, lactate=2)
    unit.open(once)
    unit.score()
    assert unit.score(8).alerts == 0
    assert unit.query("ward")["critical"].tolist() == [[]]
    assert unit.query("ward", at=unit.time(7))["critical"].tolist() == [["lactate"]]


@pytest.mark.parametrize("stored_by_0_1_0", [False, True])
def test_no_risk_within_hours_stands_past_the_last_hour(unit, first_days, stored_by_0_1_0):
    unit.admit("old", hours_ago=700)
    unit.measure("old", 1, lactate=15)
    unit.admit("new", hours_ago=20)
    unit.open(first_days)
    wardgraph.score(unit.graph, unit.dataset, backfill=True)
    if stored_by_0_1_0:
        rows(unit.graph, "MATCH (r:Risk) REMOVE r.expires_at, r.critical")
    assert unit.query("ward", at=unit.time(700 - 48))["probability"].notna().all()
    assert unit.query("ward", at=unit.time(700 - 49))["probability"].isna().all()
    assert unit.query("ward")["probability"].notna().to_dict() == {"new": True, "old": False}
    assert unit.query("highest-risk").index.tolist() == ["new"]
    assert unit.query("not-scored").index.tolist() == ["old"]

    assert unit.score().alerts == 1
    top = unit.query("ward").iloc[0]
    assert (top.name, top["reason"], top["critical"]) == ("old", eligibility.TOO_LATE, ["lactate"])
    assert unit.query("not-scored")["reason"].to_dict() == {"old": eligibility.TOO_LATE}


def test_risks_and_alerts_that_have_no_list_of_critical_features_still_work(graph, tmp_path):
    wardgraph.promote_model(graph, "m", alert_rate=1)
    at = times.now()
    first = Scorer(graph, "ward", None).tick("score/first", at, "open")
    rows(graph, "MATCH (a:Alert) WHERE NOT a.probability >= a.threshold DETACH DELETE a")
    rows(graph, "MATCH (n:Risk|Alert) REMOVE n.critical, n.critical_values, n.critical_measured_at")
    assert first.alerts > 0
    for name in ("ward", "highest-risk", "alerts"):
        found = wardgraph.query(graph, name, dataset="ward")
        assert set(found["critical"].map(len)) == set(found["critical_measurements"].map(len)) == {0}
    assert Scorer(graph, "ward", None).tick("score/again", at, "open").alerts == 0
    exported = wardgraph.export_risks(graph, tmp_path / "risks.csv", "ward")
    assert exported.rows == one(graph, "RETURN COUNT { (:Risk) }")
