import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

import wardgraph
from tests.support import COMMAND, one, rows
from wardgraph.registry import read_model
from wardgraph.stays import read_stays, stay_ids

HOUR = timedelta(hours=1)


@pytest.fixture
def graph(ward):
    rows(ward, "MATCH (r:Risk) DETACH DELETE r")
    return ward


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


def test_the_scheduler_scores_every_tick_on_the_clock(graph):
    result = wardgraph.schedule(graph, "ward", "m", every="1s", ticks=3)
    ticks = one(graph, "MATCH (r:Risk) WITH r ORDER BY r.as_of RETURN collect(DISTINCT r.as_of.epochMillis)")
    assert np.diff(ticks).tolist() == [1000, 1000] and ticks[0] % 1000 == 0
    assert result.new_risks == 9 * count(graph, "(:Open {dataset: 'ward'})")


def test_sigterm_ends_the_scheduler_cleanly_and_a_restart_repeats_nothing(graph):
    arguments = ["schedule", "--dataset", "ward", "--model", "m", "--every", "1d", "--json"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"Tick")
        process.terminate()
        result = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 0 and result["new_risks"] == count(graph, "(:Risk)") > 0
    wardgraph.score(graph, "ward", "m", result["last_tick"])
    assert count(graph, "(:Open)-[:HAS_RISK]->()") == result["new_risks"]
