"""Users' own tables, into the graph."""

from dataclasses import replace

import pandas as pd
import pytest

import wardgraph
from tests.contents import contents
from tests.support import command, command_json, one, rows
from wardgraph_cypher.times import HOUR, to_millis
from wardgraph_etl.datasets import read_datasets
from wardgraph_etl.loading import load
from wardgraph_etl.staging import RELATIVE_ORIGIN, Source

SERIES = "MATCH (s:Stay)-[:MEASURED]->(x) RETURN s.source_id, x.feature, x.times, x.values ORDER BY x.feature"
EIGHT = 1_709_276_400_000  # 2024-03-01 08:00 in Berlin


def test_a_later_load_uses_the_stored_mapping_and_the_stored_admission(graph):
    stays = pd.DataFrame({"Fall": [1], "admitted_at": ["2024-03-01 08:00"]})
    labs = pd.DataFrame({"Fall": [1], "hours": [0], "Krea": [88.4]})
    columns = {"Fall": "stay", "Krea": {"feature": "creatinine", "unit": "umol/L"}}
    wardgraph.load_table(graph, [stays, labs], "own", {"files": {"*": {"columns": columns}}}, "Europe/Berlin")
    wardgraph.load_table(graph, labs.assign(hours=1, Krea=176.8), "own")
    account = wardgraph.load_table(graph, pd.DataFrame({"Fall": [1], "died": [1], "time": ["2024-03-02 09:00"]}), "own")
    [(stay, feature, times, values)] = rows(graph, SERIES)
    assert (stay, feature, times) == ("1", "creatinine", [EIGHT, EIGHT + 3_600_000])
    assert [round(value, 2) for value in values] == [1, 2]
    assert (account.stays, account.deaths, account.open_stays) == (1, 1, 0)


def test_the_command_writes_a_draft_and_then_loads_with_it(graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labs.csv").write_text("patient,time,creatinine,died\nA,2024-03-01 08:00,88.4,1\n")
    load = ("load", "table", "labs.csv", "--dataset", "own", "--timezone", "Europe/Berlin")
    refused = command(*load)
    assert refused.returncode == 2 and "own-mapping.toml" in refused.stderr
    assert rows(graph, "MATCH (d:Dataset) RETURN d") == []
    assert command_json(*load, "--mapping", "own-mapping.toml")["deaths"] == 1
    assert [row[:3] for row in rows(graph, SERIES)] == [("A", "creatinine", [EIGHT])]


def test_a_file_alone_repairs_its_values_and_not_the_outcomes_worked_out_with_another(graph, caplog):
    stays = pd.DataFrame({"stay": [1, 2], "admitted_at": "2024-03-01 08:00", "ended_at": "2024-03-04 08:00"})
    stays = stays.assign(time="2024-03-01 09:00", gcs_eye=4, gcs_verbal=5, gcs_motor=6, Krea=[8.8, 9.9])
    deaths = pd.DataFrame({"stay": [1], "died_at": ["2024-03-04 07:00"]})

    def mapping(unit):
        return {"files": {"*": {"columns": {"Krea": {"feature": "creatinine", "unit": unit}}}}}

    wardgraph.load_table(graph, {"stays": stays, "deaths": deaths}, "own", mapping("mg/dL"), "UTC")
    account = wardgraph.load_table(graph, {"renamed": stays}, "own", mapping("mg/L"))
    assert (account.removed_values, account.new_values) == (2, 2)
    assert "load all those files together" in caplog.text
    wardgraph.load_table(graph, {"stays": stays, "deaths": deaths}, "clean", mapping("mg/L"), "UTC")
    assert contents(graph, "own") == contents(graph, "clean")
    assert [values for stay, feature, _, values in rows(graph, SERIES) if feature == "gcs"] == [[15]] * 4


def test_ignoring_a_file_removes_what_it_gave_only_if_that_mends_its_load(graph, tmp_path):
    (tmp_path / "a.csv").write_text("stay,hours,sodium\n1,1,140\n")
    (tmp_path / "b.csv").write_text("stay,hours,glucose\n1,1,100\n")
    wardgraph.load_table(graph, tmp_path, "own")
    (tmp_path / "c.csv").write_text("stay,hours,potassium\n1,1,4\n")

    def features_after(files, ignored):
        wardgraph.load_table(graph, files, "own", {"files": {ignored: {"ignore": True}, "*": {}}})
        return [row[1] for row in rows(graph, SERIES)]

    assert features_after(tmp_path, "[ab].csv") == ["glucose", "potassium", "sodium"]
    assert features_after([tmp_path / "a.csv", tmp_path / "b.csv"], "b.csv") == ["potassium", "sodium"]


def test_a_table_adds_measurements_to_a_dataset_of_another_source_and_leaves_its_kind(graph, caplog):
    wardgraph.load_simulated(graph, "s", 3, until="2024-03-01T00:00Z")
    before = read_datasets(graph)["s"]
    [(stay, admitted_at)] = rows(graph, "MATCH (s:Stay) RETURN s.source_id, toString(s.admitted_at) LIMIT 1")
    labs = pd.DataFrame({"stay": [stay, "stranger"], "time": admitted_at, "albumin (g/dL)": 3.5})
    account = wardgraph.load_table(graph, labs, "s", allow_loss=True)
    assert (account.new_values, account.stays, account.simulated) == (1, 3, True)
    assert replace(read_datasets(graph)["s"], mapping=None) == before
    assert "labelled as simulated too" in caplog.text


def test_a_mended_feature_file_moves_a_name_and_repairs_its_values(graph, tmp_path):
    labs = pd.DataFrame({"stay": [1], "hours": [2], "test": ["X7"], "value": [101]})
    for feature in ("chloride", "sodium"):
        (tmp_path / "ours.toml").write_text(f'[{feature}]\nnames = ["X7"]\nids.mimic4 = ["7"]')
        wardgraph.load_table(graph, labs, "d", features=tmp_path / "ours.toml")
    assert one(graph, "MATCH (x:Series) RETURN collect([x.feature, x.values])") == [["sodium", [101]]]


def test_a_table_that_adds_to_another_source_makes_no_stay_and_counts_hours_from_each_admission(graph):
    admitted = RELATIVE_ORIGIN + 20 * HOUR

    def stage(staging):
        staging.inputs["stays"] = "0"
        stays = {"stay": ["11"], "patient": "A", "admitted_at": admitted, "file": "stays", "line": 2}
        staging.add("stays", pd.DataFrame(stays))

    load(graph, Source("test", "test", stage, relative=True), "d")
    with pytest.raises(wardgraph.InputError, match="its stay is unknown"):
        wardgraph.load_table(graph, pd.DataFrame({"stay": [99], "patient": "A", "hours": 1, "lactate": 2}), "d")
    wardgraph.load_table(graph, pd.DataFrame({"stay": [11], "hours": 1, "lactate": 2}), "d")
    assert rows(graph, SERIES) == [("11", "lactate", [admitted + HOUR], [2])]


def test_values_with_only_a_patient_find_an_earlier_loads_stay_and_are_repaired_alone(graph):
    stays = pd.DataFrame({"stay": [1], "patient": "A", "admitted_at": "2024-03-01 08:00"})
    labs = pd.DataFrame({"patient": ["A"], "time": "2024-03-02 10:00", "lactate": 3})
    wardgraph.load_table(graph, stays, "d", timezone="UTC")
    for zone, time in (("UTC", "10:00"), ("Europe/Berlin", "09:00")):
        wardgraph.load_table(graph, labs, "d", timezone=zone)
        assert rows(graph, SERIES) == [("1", "lactate", [to_millis(f"2024-03-02 {time}Z")], [3])]

    with pytest.raises(wardgraph.InputError, match="another mapping or time zone than the dataset's latest"):
        wardgraph.load_table(graph, stays, "d")


def test_a_repair_names_the_other_loads_that_had_the_same_mapping(graph, caplog):
    first = pd.DataFrame({"stay": [1], "hours": 1, "crp": 12})
    second = pd.DataFrame({"stay": 1, "hours": [1, 2], "crp": 12})

    def warns(frame, unit):
        caplog.clear()
        wardgraph.load_table(graph, frame, "d", {"files": {"*": {"columns": {"crp": {"unit": unit}}}}})
        return "the mapping that this one replaces: load 1." in caplog.text

    assert [warns(first, "mg/dL"), warns(second, "mg/dL"), warns(second, "mg/L")] == [False, False, True]
    warns(first, "mg/L")
    assert "replaces" not in caplog.text
    assert [values for *_, values in rows(graph, SERIES)] == [[12, 12]]
