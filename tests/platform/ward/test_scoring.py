from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

import wardgraph
from tests.support import one, rows
from wardgraph.registry import read_model
from wardgraph.selection import select
from wardgraph.splits import known_roles
from wardgraph.stays import read_stays, stay_ids

HOUR = timedelta(hours=1)


def this_hour():
    return datetime.now(UTC).replace(minute=0, second=0, microsecond=0)


def count(graph, pattern):
    return one(graph, f"RETURN COUNT {{ {pattern} }}")


def test_each_open_stay_gets_one_risk_a_horizon_and_closed_stays_get_none(graph):
    result = wardgraph.score(graph, "ward", "m")
    assert result.simulated and result.stays == count(graph, "(:Open {dataset: 'ward'})") > 5
    linked = "(s:Open)-[:HAS_RISK]->(r:Risk {simulated: true, stay: s.id})-[:SCORED_BY]->(), (s)-[:LATEST_RISK]->(r)"
    assert count(graph, linked) == count(graph, "(:Risk)") == result.new_risks == 3 * result.stays


def test_one_instant_is_one_key_however_it_is_spelled_and_whoever_writes_it(graph):
    at = this_hour() - 2 * HOUR
    spellings = [at, at.astimezone(timezone(HOUR)), at.replace(tzinfo=None).isoformat(), at.isoformat()]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda spelling: wardgraph.score(graph, "ward", "m", spelling), spellings))
    assert sum(r.new_risks for r in results) == count(graph, "(:Risk)") == 3 * results[0].stays > 0
    assert count(graph, "()-[:LATEST_RISK]->()") == 3 * results[0].stays


def test_the_latest_risk_only_moves_forwards(graph):
    now = this_hour()
    for hours_ago in (1, 0, 2):
        wardgraph.score(graph, "ward", "m", now - hours_ago * HOUR)
    assert one(graph, "MATCH (:Open)-[:LATEST_RISK]->(r) RETURN collect(DISTINCT r.as_of)") == [now]
    with pytest.raises(wardgraph.InputError, match="future"):
        wardgraph.score(graph, "ward", "m", now + 2 * HOUR)


def test_a_backfill_stores_what_the_model_predicts_and_agrees_with_a_single_time(graph):
    wardgraph.load_simulated(graph, "few", stays=6, seed=5)
    result = wardgraph.score(graph, "few", "m", backfill=True)
    trained = read_model(graph, "m")
    windows = trained.task.windows(read_stays(graph, stay_ids(graph, "few")))
    stored = "MATCH (r:Risk) RETURN r.probability ORDER BY r.stay, r.as_of, r.horizon"
    risks = np.array(rows(graph, stored), float).reshape(-1, 3)
    scored = ~np.isnan(risks[:, 0])
    assert scored.sum() == result.scored > 100
    assert risks[scored] == pytest.approx(trained.model.predict(windows[scored]), abs=1e-6)
    assert wardgraph.score(graph, "few", "m", backfill=True).new_risks == 0

    at = one(graph, "MATCH (r:Risk {stay: 'few/SIM-000001'}) RETURN max(r.as_of)")
    rows(graph, "MATCH (r:Risk {as_of: $at}) DETACH DELETE r", at=at)
    wardgraph.score(graph, "few", "m", at.to_native())
    assert np.array(rows(graph, stored), float).reshape(-1, 3) == pytest.approx(risks, abs=1e-6, nan_ok=True)


def test_a_stay_that_cannot_be_scored_has_a_reason_and_no_probability(graph):
    wardgraph.load_simulated(graph, "old", stays=60, seed=3, until=this_hour() - 100 * HOUR)
    first, second, *_ = one(graph, "MATCH (s:Open {dataset: 'old'}) RETURN collect(s.id)")
    rows(graph, "MATCH (x:Series {stay: $id}) DETACH DELETE x", id=first)
    rows(graph, "MATCH (x:Series {stay: $id}) SET x.feature = 'gcs'", id=second)
    result = wardgraph.score(graph, "old", "m")
    assert result.not_scored == {
        "no measurements yet": 1,
        "none of the model's inputs measured": 1,
        "measurements too old": result.stays - 2,
    }
    assert count(graph, "(r:Risk WHERE r.reason IS NOT NULL AND r.probability IS NULL)") == 3 * result.stays


def test_risks_of_training_patients_are_marked(graph):
    at = one(graph, "MATCH (s:Stay {dataset: 'ward'})-[:OUTCOME]->() RETURN s.ended_at ORDER BY s.id LIMIT 1")
    marks = set()
    for days in range(0, 200, 20):
        wardgraph.score(graph, "ward", "m", at.to_native() - days * 24 * HOUR - HOUR)
        marks |= set(one(graph, "MATCH (r:Risk) RETURN collect(DISTINCT r.trained_on)"))
    assert marks == {True, False}


def test_a_risk_names_its_run_release_data_age_and_the_drivers_that_explain_gives(graph):
    result = wardgraph.score(graph, "ward", "m")
    stay = wardgraph.query(graph, "highest-risk", dataset="ward")["stay"][0]
    risk = "MATCH ({id: $stay})-[:LATEST_RISK]->(r {horizon: 48})"
    [(run, release, age)] = rows(graph, f"{risk} RETURN r.run, r.hpo_release, r.data_age", stay=stay)
    assert (run, release) == (result.run, "2025-01-16") and 0 <= age < 12
    drivers = dict(rows(graph, f"{risk}-[d:DRIVEN_BY]->(f) RETURN f.id, d.contribution", stay=stay))
    reasons = wardgraph.explain(graph, stay, model="m", horizon=48).features.head(3)
    assert drivers == pytest.approx(dict(zip(reasons["feature"], reasons["contribution"], strict=True)), abs=1e-4)
    assert rows(graph, "MATCH (r:Run {id: $id}) RETURN r.status, r.new_risks", id=run) == [("done", result.new_risks)]


def test_an_alert_is_raised_once_in_a_quiet_period_and_can_be_acknowledged(graph):
    roles, now = wardgraph.promote_model(graph, "m", alert_rate=1), this_hour()
    first = wardgraph.score(graph, "ward", at=now - 13 * HOUR)
    above = one(
        graph,
        "RETURN COUNT { (:Open)-[:HAS_RISK]->(r {horizon: 24}) WHERE r.probability >= $t OR r.critical <> [] }",
        t=roles.alert_threshold,
    )
    assert first.alerts == above > 0
    for hours_ago in (13, 12, 2, 0):
        wardgraph.score(graph, "ward", at=now - hours_ago * HOUR)
    alerts = wardgraph.list_alerts(graph, "ward")
    gaps = alerts[alerts["critical"].map(len) == 0].sort_values("at").groupby("stay")["at"].diff().dropna()
    assert len(gaps) and gaps.min() >= 12 * HOUR
    wardgraph.acknowledge_alert(graph, alerts["id"][0])
    assert wardgraph.list_alerts(graph)["id"].tolist() == alerts["id"].tolist()[1:]
    assert len(wardgraph.list_alerts(graph, every=True)) == len(alerts)
    with pytest.raises(wardgraph.InputError, match="no alert"):
        wardgraph.acknowledge_alert(graph, "0")


def test_a_promotion_switches_the_model_and_can_be_undone_and_a_shadow_raises_no_alert(graph):
    wardgraph.train(graph, "logistic", "ward", "second", settings={"members": 1})
    wardgraph.promote_model(graph, "m", alert_rate=1)
    wardgraph.shadow_model(graph, "second")
    both = wardgraph.score(graph, "ward")
    assert (both.model, both.shadow, both.new_risks) == ("m", "second", 6 * both.stays)
    assert set(wardgraph.list_alerts(graph)["model"]) == set(wardgraph.query(graph, "highest-risk")["model"]) == {"m"}
    assert wardgraph.promote_model(graph, "second").shadow is None
    assert wardgraph.score(graph, "ward").model == "second"
    wardgraph.shadow_model(graph, "m")
    back = wardgraph.roll_back_model(graph)
    assert (back.alert_rate, back.shadow, wardgraph.score(graph, "ward").model) == (1, None, "m")
    with pytest.raises(wardgraph.InputError, match="no earlier model"):
        wardgraph.roll_back_model(graph)


def test_retraining_yields_a_compared_candidate_and_promotes_nothing(graph):
    wardgraph.promote_model(graph, "m")
    result = wardgraph.retrain(graph, "ward")
    auroc = result.comparison.query("horizon == 24").set_index("model")["auroc"]
    assert auroc["difference"] == pytest.approx(auroc[result.candidate] - auroc["m"])
    ward = select(graph, "ward")
    old, new = (
        known_roles(read_model(graph, name).roles, ward.dataset, ward.read()) for name in ("m", result.candidate)
    )
    assert result.protocol == "test" and set(old[new == "test"]) == {"test"}
    assert wardgraph.score(graph, "ward").model == "m"
    assert count(graph, "(r:Run {kind: 'retrain', status: 'done'}) WHERE r.comparison IS NOT NULL") == 1


def test_monitoring_finds_a_changed_unit_and_a_lost_feed_and_nothing_else(graph):
    wardgraph.load_simulated(graph, "drift", stays=60, seed=9)
    wardgraph.score(graph, "drift", "m", backfill=True)
    steady = wardgraph.monitor(graph, "drift", "m", days=400)
    assert not steady.drift["drifted"].any()
    for row in steady.outcomes.itertuples():
        [(observed,)] = rows(
            graph,
            "MATCH (r:Risk) WITH max(r.as_of) AS now MATCH (s:Stay {dataset: 'drift'})-[:HAS_RISK]->(r {horizon: $h}) "
            "WITH s, r.as_of + duration({hours: $h}) AS due WHERE r.probability > 0 AND due <= now "
            "RETURN avg(toInteger(EXISTS { (s)-[o:OUTCOME]->({id: 'death'}) WHERE o.at <= due }))",
            h=row.horizon,
        )
        assert row.observed == pytest.approx(observed) and observed > 0
    series = "MATCH (:Stay {dataset: 'drift'})-[:MEASURED]->(x {feature: $f})"
    rows(graph, f"{series} SET x.values = [v IN x.values | v * 88]", f="creatinine")
    rows(graph, f"{series} DETACH DELETE x", f="lactate")
    drift = wardgraph.monitor(graph, "drift", "m", days=400).drift
    assert set(drift["name"][drift["drifted"]]) == {"creatinine", "lactate"}
