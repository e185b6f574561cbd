"""The printed account of a load fits one screen, and starts with what was lost."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from typer.testing import CliRunner

import wardgraph
from tests.support import T0, rows, wipe
from wardgraph.cli import app
from wardgraph.cli.account_summary import summarise
from wardgraph_etl.loading import load
from wardgraph_etl.staging import Source


def stage(staging):
    staging.skipped["notes.csv"] = "holds free text"
    staging.add("stays", pd.DataFrame([{"stay": "1", "admitted_at": T0, "file": "s.csv", "line": 2}]))
    values = pd.DataFrame({"item": ["sodium", "sodium", "shoe size"], "value": [140.0, 141.0, 44.0], "line": [2, 3, 4]})
    staging.add("measurements", values.assign(stay="1", measured_at=T0 + values["line"], file="m.csv"))


@pytest.fixture(scope="module")
def account(connection, small_hpo):
    wipe(connection)
    wardgraph.load_hpo(connection, small_hpo)
    return load(connection, Source("test", "test", stage), "d")


def report(*options):
    return CliRunner().invoke(app, ["dataset", "report", "d", *options], catch_exceptions=False).stdout


def test_the_report_is_brief_and_says_how_to_get_the_rest(account):
    assert report().splitlines()[1:8] == [
        "Dropped: 1 of 4 rows",
        "          1  33% of measurements: not in the catalogue (m.csv:4)",
        "                   shoe size",
        "Tables not read: 1",
        "  holds free text: notes.csv",
        "Stored: 2 values of 1 feature",
        "  the dataset: 1 patient, 1 stay, 0 ICU visits, 0 deaths, 1 open stay",
    ]
    assert "wardgraph dataset report d --full" in report()
    assert "sodium" in report("--full")
    assert json.loads(report("--json"))["skipped"] == [{"file": "notes.csv", "reason": "holds free text"}]


def test_the_longest_account_fits_one_screen_and_shows_a_few_lost_outcomes(account):
    names = [f"\x1b[2J{'long name ' * 20}{n}" for n in range(50)]
    dropped = [{"table": "measurements", "reason": name, "rows": 1000, "example": name} for name in names]
    dropped.append({"table": "outcomes", "reason": "its stay is unknown", "rows": 2, "example": None})
    notes = [
        {"table": table, "note": name, "rows": 1, "example": name} for name in names for table in ("columns", "stays")
    ]
    lines = summarise(
        replace(
            account,
            simulated=True,
            dropped=pd.DataFrame(dropped),
            tables=pd.DataFrame({"table": ["measurements", "outcomes"], "read": [10**6, 10]}),
            unmatched=pd.DataFrame({"item": names[:3], "reason": names[:3], "label": None, "unit": None, "hint": None}),
            skipped=pd.DataFrame({"file": names, "reason": names}),
            adjusted=pd.DataFrame(notes),
            removed_values=3,
            repaired_stays=0,
        )
    )
    assert len(lines) <= 30
    assert all(len(line) <= 100 and line.isprintable() for line in lines)
    assert "          2  20% of outcomes: its stay is unknown" in lines
    assert "  this load: 2 new values, 3 removed values" in lines


def test_an_account_stored_without_skipped_tables_has_none(account, connection):
    [(stored,)] = rows(connection, "MATCH (r:Run) RETURN r.account")
    older = json.dumps({name: frame for name, frame in json.loads(stored).items() if name != "skipped"})
    rows(connection, "MATCH (r:Run) SET r.account = $account", account=older)
    skipped = wardgraph.dataset_report(connection, "d").skipped
    rows(connection, "MATCH (r:Run) SET r.account = $account", account=stored)
    assert (list(skipped.columns), len(skipped)) == (["file", "reason"], 0)
