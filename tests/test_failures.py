"""Signals, full disks, bad settings and commands that run at once."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import wardgraph
from tests.support import COMMAND, T0, one, rows
from wardgraph.files import drafted
from wardgraph_cypher import times
from wardgraph_etl import deletion
from wardgraph_etl.writing import loads

DISGUISED_INTERRUPT = """
import signal
from wardgraph.cli.options import unwinding_on_signal
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
with unwinding_on_signal():
    signal.raise_signal(signal.SIGHUP)
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        signal.raise_signal(signal.SIGTERM)
        print("cleared up", flush=True)
        raise RuntimeError("Query interrupted")
"""


def test_a_terminated_load_leaves_no_patient_data_in_the_temporary_folder(graph, tmp_path):
    arguments = [*COMMAND, "load", "simulated", "--dataset", "s", "--stays", "300"]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(arguments, env=env, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline() == "Reading simulated\n"
        assert list(tmp_path.glob("*/staging.duckdb"))
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_ctrl_c_is_no_traceback_whatever_a_library_raises_and_outlasts_nohup_and_a_doubled_signal():
    result = subprocess.run([sys.executable, "-c", DISGUISED_INTERRUPT], capture_output=True, timeout=60)
    assert (result.returncode, result.stdout, result.stderr) == (-signal.SIGINT, b"cleared up\n", b"")


def test_a_write_that_fails_names_its_file_and_keeps_the_previous_one(tmp_path):
    path = tmp_path / "risks.csv"
    path.write_text("whole")
    with pytest.raises(wardgraph.OperationalError, match=r"risks\.csv: No space left"), drafted(path) as draft:
        draft.write_text("ha")
        raise OSError(errno.ENOSPC, "Error writing bytes to file")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]


def test_what_keeps_the_server_from_starting_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(wardgraph.OperationalError, match=r"Cannot write .*file/home"):
        wardgraph.PrivateServer(tmp_path / "file" / "home").start()
    monkeypatch.setenv("WARDGRAPH_HEAP", "2 GB")
    with pytest.raises(wardgraph.InputError, match="WARDGRAPH_HEAP"):
        wardgraph.PrivateServer(tmp_path).start()
    monkeypatch.delenv("WARDGRAPH_HEAP")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=400_000))
    with pytest.raises(wardgraph.OperationalError, match="is full"):
        wardgraph.PrivateServer(tmp_path).start()


def test_two_loads_at_once_into_one_dataset_equal_one_load(graph):
    def load(dataset):
        return wardgraph.load_simulated(graph, dataset, 25, until=times.to_datetime(T0)).new_values

    def content(dataset):
        stays = "MATCH (s:Stay {dataset: $d})"
        series = f"{stays}-[:MEASURED]->(x) RETURN s.source_id, x.feature, x.chunk, x.times, x.values"
        links = f"{stays}-[r]->(b) RETURN s.source_id, type(r), coalesce(b.id, '')"
        return [sorted(rows(graph, cypher, d=dataset)) for cypher in (series, links)]

    with ThreadPoolExecutor(3) as pool:
        first, second, alone = pool.map(load, ["both", "both", "alone"])
    assert first + second == alone > 0
    assert content("both") == content("alone")


def test_nothing_is_reused_after_the_task_or_the_data_changes(graph, tmp_path):
    task = tmp_path / "mine.toml"

    def evaluated(name, horizon):
        task.write_text(f"horizons = [{horizon}]\nstep = 24")
        training = wardgraph.train(graph, "logistic", "s", name, task, settings={"members": 1})
        return training.evaluation.metrics["horizon"].tolist(), training.patients["deaths"].sum()

    wardgraph.load_simulated(graph, "s", 150, seed=1, until=times.to_datetime(T0))
    horizons, deaths = evaluated("first", 48)
    died = "MATCH (p)-[:HAD_STAY]->(s)-[:OUTCOME]->({id: 'death'}) WHERE s.ended_at > s.admitted_at + duration('P2D')"
    wardgraph.delete_dataset(graph, "s", one(graph, f"{died} RETURN min(p.source_id)"))
    assert (horizons, evaluated("second", 72)) == ([48], ([72], deaths - 1))


@pytest.mark.parametrize("step", ["write_stays", "write_series"])
def test_a_dataset_deleted_during_its_load_leaves_nothing(graph, monkeypatch, step):
    write = getattr(loads, step)
    monkeypatch.setattr(loads, step, lambda *given: (wardgraph.delete_dataset(graph, "s"), write(*given))[1])
    with pytest.raises(wardgraph.InputError, match="deletion from dataset 's'"):
        wardgraph.load_simulated(graph, "s", 5)
    assert one(graph, "RETURN COUNT { (:Patient|Stay|Series|Dataset|Run) }") == 0


def test_what_is_written_during_a_deletion_is_deleted_too(graph, monkeypatch):
    wardgraph.load_simulated(graph, "s", 5)
    monkeypatch.setattr(deletion, "_drain", lambda *_, **__: None)
    wardgraph.delete_dataset(graph, "s")
    assert one(graph, "RETURN COUNT { (:Patient|Stay|Series) }") == 0
