import json
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import numpy as np
import pytest

import wardgraph
from tests.support import COMMAND, command, faults_in_risks, one, rows, snapshot
from wardgraph.ward.timetable import Timetable
from wardgraph.web.guard import read_token
from wardgraph_cypher import times

# Far longer than anything here takes on a busy machine. Only a test that is failing waits so long.
PATIENCE_SECONDS = 300


def wait_until(condition, description):
    """Poll until the condition holds. A server that does not answer is asked again."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(wardgraph.OperationalError):
            if condition():
                return
        time.sleep(0.01)
    pytest.fail(f"Waited {PATIENCE_SECONDS} s in vain until {description}")


@contextmanager
def when_out_of_patience(action):
    timer = threading.Timer(PATIENCE_SECONDS, action)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def run_ticks(graph, every, count, **options):
    """Schedule in this process for that many ticks. A scheduler left to itself retries a failing tick for ever."""
    stop = threading.Event()
    with when_out_of_patience(stop.set):
        done = wardgraph.schedule(graph, "ward", "m", every, ticks=count, stop=stop, **options)
    assert done.ticks == count
    return done


@contextmanager
def scheduler(*options):
    arguments = ["schedule", "--dataset", "ward", "--model", "m", "--lease", "2", "--json", *options]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            # Killing it ends any wait for a line of its log.
            with when_out_of_patience(process.kill):
                yield process
        finally:
            process.kill()


def logged(process, start):
    """Its next log line that starts so. Every line is JSON."""
    for line in map(json.loads, process.stderr):
        if line["message"].startswith(start):
            return line
    pytest.fail(f"The scheduler ended without logging {start!r}")


def ticks(graph, status):
    return one(
        graph,
        "MATCH (r:Run {kind: 'tick', status: $s}) WITH r ORDER BY r.as_of RETURN collect(r.as_of.epochMillis)",
        s=status,
    )


def is_caught_up(graph, last_tick):
    """Whether that tick is done, and so is every other that was planned."""
    unfinished = "RETURN COUNT { (r:Run {kind: 'tick'}) WHERE r.status <> 'done' }"
    return last_tick in ticks(graph, "done") and one(graph, unfinished) == 0


def test_cron_means_what_crontab_means():
    def following(text, moment):
        return f"{times.to_datetime(Timetable.cron(text).after(times.to_millis(moment))):%a %d %H:%M}"

    assert following("30 2 * * 0", "2026-10-21") == following("30 2 * * 7", "2026-10-21") == "Sun 25 02:30"
    assert following("30 2 * * *", "2026-10-25T02:30Z") == "Mon 26 02:30"
    assert following("0 0 1 * 5", "2026-10-21") == "Fri 23 00:00"
    hourly = Timetable.cron("@hourly")
    assert [hourly.latest(times.HOUR + offset) for offset in (-1, 0, 999)] == [0, times.HOUR, times.HOUR]
    for text in ("61 * * * *", "0 0 30 2 *", "often"):
        with pytest.raises(wardgraph.InputError, match="not a crontab time"):
            Timetable.cron(text)


def test_missed_ticks_are_caught_up_newest_first_or_recorded(graph):
    newest = times.to_millis(run_ticks(graph, "1d", 1).last_tick)
    rows(graph, "MATCH (r:Run {kind: 'tick'}) DELETE r")
    rows(graph, "MATCH (s:Schedule) SET s.planned_until = s.planned_until - duration('P10D')")
    run_ticks(graph, "1d", 3, catch_up=2)
    order = "MATCH (r:Run {kind: 'tick', status: 'done'}) RETURN r.as_of.epochMillis ORDER BY r.started_at"
    assert rows(graph, order) == [(newest - days * times.DAY,) for days in range(3)]
    [ward] = wardgraph.status(graph).wards.to_dict("records")
    assert (ward["up_to_date"], ward["ticks_missed"], ward["ticks_owed"]) == (True, 7, 0)
    assert not faults_in_risks(graph)


def test_status_fails_before_any_scoring_and_once_a_tick_is_late(graph):
    assert command("status").returncode == 1
    wardgraph.score(graph, "ward", "m")
    assert (result := command("status")).returncode == 0 and "up to date" in result.stdout
    rows(graph, "MATCH (s:Schedule) SET s.late_after = datetime() - duration('PT1S')")
    assert wardgraph.status(graph).summary == "Scoring is late for ward."
    assert wardgraph.retire(graph, "ward").wards.empty


def test_a_second_scheduler_shares_each_tick_takes_over_after_a_kill_and_ends_cleanly(graph):
    with scheduler("--every", "1s") as first:
        logged(first, "Tick")
        with scheduler("--every", "1s", "--port", "0") as second:
            address = logged(second, "Listening").pop("message").split()[-1]
            part, _ = (logged(second, "Part of a tick") for _ in "ab")
            [(scorers, stays, new)] = rows(
                graph, "MATCH (r:Run {id: $run}) RETURN r.scorers, r.stays, r.new_risks", **part
            )
            assert (scorers, stays, new) == (2, one(graph, "RETURN COUNT { (:Open) }"), 3 * stays)
            assert 0 < part["stays"] < stays and part["new_risks"] == 3 * part["stays"]
            assert one(graph, "MATCH (r:Run {kind: 'tick'}) RETURN max(r.attempts)") == 1
            wait_until(lambda: ticks(graph, "running"), "a tick runs")
            first.kill()
            for _ in range(6):
                logged(second, "Tick")
            with httpx.Client(base_url=address, trust_env=False) as client:
                assert client.get("/health").status_code == client.get("/metrics").status_code == 401
                client.headers["Authorization"] = f"Bearer {read_token()}"
                assert client.get("/health").json()["up_to_date"]
                assert 'wardgraph_scheduler_running{cohort="",dataset="ward"} 1.0' in client.get("/metrics").text
            for _ in range(2):
                second.terminate()
                time.sleep(0.05)
            assert json.loads(second.communicate(timeout=60)[0])["ticks"] >= 6 and second.returncode == 0
    assert not wardgraph.status(graph).wards["scheduler_running"][0]
    assert set(np.diff(sorted(ticks(graph, "done") + ticks(graph, "due")))) == {1000}
    assert not ticks(graph, "running") and not faults_in_risks(graph)


def test_the_part_of_a_scheduler_that_stalls_is_scored_by_the_leader(graph):
    rows(graph, "CREATE (:Scheduler {id: 'stalled', schedule: 'ward', expires_at: datetime() + duration('PT1H')})")
    done = run_ticks(graph, "1h", 1, lease=1)
    assert '"parts":2' in one(graph, "MATCH (s:Scheduler) RETURN s.part")
    assert rows(graph, "MATCH (r:Run {kind: 'tick'}) RETURN r.scorers, r.stays * 3") == [(1, done.new_risks)]
    assert done.new_risks == 3 * one(graph, "RETURN COUNT { (:Open) }") and not faults_in_risks(graph)


@pytest.fixture
def own_server(monkeypatch, tmp_path, small_hpo):
    for name in [name for name in os.environ if name.startswith("NEO4J_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WARDGRAPH_HOME", str(tmp_path / "a home"))
    try:
        with wardgraph.connect() as graph:
            wardgraph.load_hpo(graph, small_hpo)
            wardgraph.load_simulated(graph, "ward", stays=150, seed=1)
            wardgraph.embed_transe(graph)
            wardgraph.train(graph, "logistic", "ward", "m", settings={"members": 1})
            yield graph
    finally:
        wardgraph.PrivateServer().stop()


def test_a_killed_server_is_waited_out_and_a_backup_brings_everything_back(own_server, tmp_path, monkeypatch):
    graph, file = own_server, tmp_path / "ward backup.dump"
    with ThreadPoolExecutor(1) as pool:
        stop = threading.Event()
        service = pool.submit(wardgraph.schedule, graph, "ward", "m", "2s", stop=stop, lease=2, catch_up=10_000)
        try:
            wait_until(lambda: ticks(graph, "running"), "a tick runs")
            os.kill(wardgraph.PrivateServer().status().pid, signal.SIGKILL)
            two_ticks_on = times.now() + 4000
            wait_until(lambda: max(ticks(graph, "done"), default=0) > two_ticks_on, "scoring starts again")

            # The newest tick goes first, so on a busy machine new ones could keep the owed ones waiting for ever.
            last_tick = times.now() // 2000 * 2000 + 2000
            real_now = times.now
            with monkeypatch.context() as patch:
                patch.setattr(times, "now", lambda: min(real_now(), last_tick))
                wait_until(lambda: is_caught_up(graph, last_tick), "every owed tick is done")
                stop.set()
                done = service.result(PATIENCE_SECONDS)
        finally:
            stop.set()
    assert done.ticks > 2
    assert set(np.diff(ticks(graph, "done"))) == {2000}
    assert not faults_in_risks(graph)

    before = snapshot(graph)
    wardgraph.backup(file)
    assert file.stat().st_mode & 0o077 == 0
    wardgraph.delete_dataset(graph, "ward")
    assert one(graph, "RETURN COUNT { (:Risk|Alert|Run|Schedule|Lease) }") == 0
    with pytest.raises(wardgraph.InputError, match="not empty"):
        wardgraph.restore(file)
    (tmp_path / "cut.dump").write_bytes(file.read_bytes()[:20_000])
    with pytest.raises(wardgraph.InputError, match="graph is unchanged"):
        wardgraph.restore(tmp_path / "cut.dump", replace=True)
    wardgraph.restore(file, replace=True)
    assert len(wardgraph.query(graph, "models")) == 1
    assert snapshot(graph) == before
    assert len(wardgraph.query(graph, "similar-terms", term="HP:0001919")) == 10
