"""The commands, as a user runs them."""

import subprocess
import sys

import pytest

import wardgraph
from tests.support import command, command_json, rows


def test_physionet_from_files_to_risk_nodes(empty, small_hpo, real_data):
    command_json("load", "hpo", small_hpo)
    for name, read, deaths in (("a", 1_757_980, 554), ("b", 1_762_535, 568)):
        account = command_json("load", "physionet2012", real_data / f"physionet2012/set-{name}.zip", "--dataset", name)
        assert (account["stays"], account["deaths"]) == (4000, deaths)
        assert {table["table"]: table["read"] for table in account["tables"]}["measurements"] == read
    command_json("embed", "transe")
    assert "needs times of death" in command("train", "kgdal", "--dataset", "a", "--name", "hourly").stderr
    command_json("train", "kgdal", "--dataset", "a", "--task", "hospital-48h", "--name", "first")
    evaluation = command_json("evaluate", "first", "--dataset", "b")
    [metrics] = evaluation["metrics"]
    assert evaluation["protocol"] == "unseen"
    assert metrics["auroc"] >= 0.87 and metrics["auprc"] >= 0.55
    assert (metrics["n"], metrics["unscored"], evaluation["stays_of_children"]) == (3985, 7, 8)
    command_json("score", "--dataset", "b", "--model", "first", "--backfill")
    assert rows(
        empty,
        "MATCH (s:Stay {dataset: 'b'})-[:HAS_RISK]->(r) RETURN EXISTS { (s)-[:MEASURED]->() } AS measured, "
        "count(s), count(r.probability), count(r.reason) ORDER BY measured",
    ) == [(False, 7, 0, 7), (True, 3993, 3985, 8)]


def test_the_demo_ends_on_a_labelled_table_of_open_stays_and_can_run_again(graph):
    first = wardgraph.demo(graph, stays=150)
    assert first.highest_risk["simulated"].all() and set(first.highest_risk["status"]) == {"open"}
    is_critical = first.highest_risk["critical"].map(len) > 0
    assert is_critical.is_monotonic_decreasing and is_critical.sum() <= 2
    assert first.highest_risk["probability"][~is_critical].dropna().is_monotonic_decreasing
    assert len(wardgraph.query(graph, "trajectory", stay=first.highest_risk["stay"][0], horizon=24)) > 1
    assert wardgraph.demo(graph, stays=150).evaluation.metrics.equals(first.evaluation.metrics)


def test_each_step_run_too_early_names_the_one_to_run_first(empty, small_hpo):
    def needs(step, function, *arguments):
        with pytest.raises(wardgraph.InputError, match=f"`wardgraph {step}"):
            function(empty, *arguments)

    needs("load hpo", wardgraph.load_simulated, "d")
    needs("load hpo", wardgraph.embed_transe)
    wardgraph.load_hpo(empty, small_hpo)
    needs("load", wardgraph.train, "kgdal", "d", "m")
    wardgraph.load_simulated(empty, "d", 120)
    needs("embed transe", wardgraph.train, "kgdal", "d", "m")
    needs("train", wardgraph.evaluate, "m")
    needs("train", wardgraph.score, "d")
    needs("train", wardgraph.schedule, "d")
    needs("score", wardgraph.query, "highest-risk")


def test_bad_input_is_one_line_and_exit_code_2(empty):
    result = command("load", "hpo", "no such.obo", "--json")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == "Error: Cannot read no such.obo: No such file or directory.\n"


def test_a_query_does_not_import_torch():
    code = "import sys, wardgraph.cli; wardgraph.query, wardgraph.connect; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
