"""A load that would drop much of a table stops and names the cause. Nothing here is written to the graph."""

import json
from pathlib import Path

import pandas as pd
import pytest

from wardgraph_cypher.errors import InputError
from wardgraph_etl.account import draw_up
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.cleaning import clean
from wardgraph_etl.losses import refuse_large_losses
from wardgraph_etl.sources.table import read_mapping, table
from wardgraph_etl.staging import BY_THE_MAPPING, Source, staging_area

CATALOGUE = read_catalogue()
HOUR = 3_600_000
MARCH_2 = 1_709_337_600_000  # 2024-03-02T00:00Z
STAYS = [{"stay": stay, "patient": f"p{n}x", "admitted_at": MARCH_2} for n, stay in enumerate(["007", "Ab1", "V-55"])]
ENDS = [
    {"stay": row["stay"], "outcome": "discharge", "ended_at": MARCH_2 + (30 + n) * HOUR} for n, row in enumerate(STAYS)
]


@pytest.fixture
def judge(connection):
    """A function from a source to the refusal of it, which is empty if the source would load."""

    def refusal(source):
        with staging_area(dict(CATALOGUE)) as staging:
            source.stage(staging)
            clean(connection, staging, "losses", source.name)
            refusal.account = json.loads(draw_up(staging))
            try:
                refuse_large_losses(staging, source)
            except InputError as error:
                return str(error)
        return ""

    return refusal


def staged(name="table", **tables):
    def stage(staging):
        for table_name, rows in ({"stays": STAYS, "outcomes": ENDS} | tables).items():
            lines = [{"file": f"{table_name}.csv", "line": n + 2} | row for n, row in enumerate(rows)]
            staging.add(table_name, pd.DataFrame(lines))

    return Source(name, name, stage)


def values(count, **changes):
    good = {"stay": "007", "item": "sodium", "unit": "mmol/L", "value": 140.0}
    return [good | {"measured_at": MARCH_2 + n * 1000} | changes for n in range(count)]


@pytest.mark.parametrize(
    ("lost", "kept", "stops"),
    [(1, 1, True), (2, 3, False), (3, 6, True), (9, 30, False), (10, 40, True), (99, 400, False), (1000, 9000, True)],
)
def test_the_share_that_stops_a_load_falls_as_the_table_grows(judge, lost, kept, stops):
    refusal = judge(staged(measurements=values(kept) + values(lost, stay="999")))
    assert (f"measurements.csv would lose {lost:,} of {lost + kept:,} values" in refusal) == stops


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"stay": "aB 1"}, "'aB 1' may be stay Ab1"),
        ({"stay": "55"}, "55 may be stay 'V-55'"),
        ({"stay": "p1x"}, 'set it to "patient"'),
        ({"stay": "999"}, "different patients"),
        ({"stay": None, "patient": "Ab1"}, 'set it to "stay"'),
        ({"measured_at": MARCH_2 + 35 * HOUR}, "time zones"),
        ({"stay": None, "patient": "p0x", "measured_at": MARCH_2 - 28 * 24 * HOUR + HOUR}, "day and month swapped"),
        ({"unit": "furlongs"}, "sodium in 'furlongs' (stored in"),
        ({"value": 9000.0}, "sodium in 'mmol/L' (possible from"),
        ({"item": "creatinine", "unit": None, "value": 90.0}, "is creatinine in umol/L?"),
        ({"item": "Natrium"}, "unknown items are 'Natrium'"),
        ({"reason": "not a number", "value": None}, 'set that one to "value"'),
        ({"value": None}, "Every value is blank"),
    ],
)
def test_a_refusal_names_the_likely_cause(judge, changes, cause):
    refusal = judge(staged(measurements=values(60, **changes)))
    assert "60 of 60 values (100%)" in refusal
    assert "such as measurements.csv:2" in refusal
    assert cause in refusal


def test_ends_at_midnight_are_suspected_of_being_dates(judge):
    ends = [row | {"ended_at": MARCH_2 + 24 * HOUR} for row in ENDS]
    assert "only dates" in judge(staged(outcomes=ends, measurements=values(4, measured_at=MARCH_2 + 33 * HOUR)))


def test_an_id_that_lost_its_zeros_stops_a_load_however_few_its_rows(judge):
    assert "7 may be stay 007" in judge(staged(measurements=values(500) + values(1, stay="7")))


def test_every_large_loss_is_named_at_once_even_that_of_one_feature_or_outcome(judge):
    stays = [{"stay": str(n), "admitted_at": MARCH_2} for n in range(100, 200)]
    outcomes = [{"stay": row["stay"], "outcome": "discharge"} for row in stays]
    outcomes += [{"stay": f"gone{n}", "outcome": "death"} for n in range(4)]
    measurements = values(500, stay="100") + values(2, stay="100", item="creatinine", unit="furlongs")
    refusal = judge(staged(stays=stays, outcomes=outcomes, measurements=measurements))
    assert "2 of 2 creatinine values" in refusal
    assert "4 of 4 death outcomes" in refusal


@pytest.mark.parametrize(
    ("item", "unit", "possible", "stops"),
    [
        ("potassium", "mmol/L", 3, True),
        ("creatinine", "mg/dL", 0, True),
        ("creatinine", "mg/dL", 3, False),
        ("pdw", "fL", 0, False),
    ],
)
def test_a_few_impossible_values_stop_a_load_if_their_feature_matters(judge, item, unit, possible, stops):
    feature = values(5, item=item, unit=unit, value=400.0) + values(possible, item=item, unit=unit, value=5.0)
    assert (f"{item} values" in judge(staged(measurements=values(500) + feature))) == stops


def test_repeats_blanks_and_what_the_mapping_leaves_out_are_no_loss(judge):
    harmless = values(30, measured_at=MARCH_2) + values(30, value=None) + values(30, value=None, measured_at=None)
    harmless += values(30, reason=f"{BY_THE_MAPPING}: cancelled")
    harmless += values(30, item="urine colour", value=None, reason="not a number")
    still_open = [{"stay": row["stay"], "reason": "alive with no end time, so still open"} for row in STAYS * 5]
    assert judge(staged(measurements=harmless, outcomes=still_open)) == ""


def test_unknown_items_stop_a_long_table_but_not_a_wide_one_or_a_database(judge):
    long = values(10) + [row for n in range(9) for row in values(10, item=f"item{n}")]
    wide = [row | {"line": n % 10} for n, row in enumerate(long)]
    assert "90 of 100 values" in judge(staged(measurements=long))
    assert judge(staged(measurements=wide)) == ""
    assert judge(staged("mimic4", measurements=long)) == ""


def test_a_database_may_have_labs_outside_its_stays_but_not_other_patients(judge):
    outpatient = values(60, stay=None, patient="p0x", measured_at=MARCH_2 + 900 * HOUR)
    assert judge(staged("mimic4", measurements=values(40) + outpatient)) == ""
    assert "different patients" in judge(staged("mimic4", measurements=values(40) + values(60, stay="999")))


def test_a_file_a_stay_is_judged_and_counted_as_one_table(judge):
    rows = [row | {"file": f"p{n}.psv"} for n, row in enumerate(values(30) + values(1, value=9000.0))]
    assert judge(staged(measurements=rows)) == ""
    assert ["measurements", "p*.psv", 31, 30, 1] in judge.account["tables"]["data"]


def test_ids_under_merged_cells_are_refused_until_they_are_filled_down(judge, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("labs.csv").write_text("stay_id,time,sodium\n4,2024-03-01 01:00,140\n,2024-03-01 02:00,141\n")

    def source(**rule):
        return table("labs.csv", "losses", read_mapping({"files": {"*": rule}}, None, "UTC"), CATALOGUE)

    assert "fill_down" in judge(source())
    assert judge(source(fill_down=["stay_id"])) == ""
