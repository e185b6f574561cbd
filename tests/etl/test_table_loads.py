"""Users' own tables, into the graph."""

import pandas as pd

import wardgraph
from tests.support import command, command_json, rows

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
