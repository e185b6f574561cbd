"""Users' own tables, as far as the staging tables."""

import gzip
import json
import tomllib
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.etl.tables import CATALOGUE, save, stage
from wardgraph.splits import read_split
from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.table import files

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
HOUR = 3_600_000
ORIGIN = 946_684_800_000
MARCH = 1_709_251_200_000  # 2024-03-01T00:00Z
WIDE = """\
stay_id,age,sex,time,Heart rate,Creatinine (umol/L),outcome
7,64,F,2024-03-01 08:00,88,76.5,Alive
8,> 89,M,2024-03-14 21:30,,1210.25,Expired
"""
LATER = MARCH + (13 * 24 + 21) * HOUR + HOUR // 2
VALUES = [
    ("7", "creatinine", "umol/L", MARCH + 8 * HOUR, 76.5),
    ("7", "heart_rate", None, MARCH + 8 * HOUR, 88),
    ("8", "creatinine", "umol/L", LATER, 1210.25),
]


pytestmark = pytest.mark.usefixtures("in_a_folder")


def values(rows):
    return rows("measurements", "stay item unit measured_at value")


def series(times, cells=None, header="stay,time,hr", **options):
    lines = [f'1,"{time}","{cell}"' for time, cell in zip(times, cells or [80] * len(times), strict=True)]
    return stage(save("\n".join([header, *lines])), **options)


def in_order(rows, columns):
    return [row[1:] if " " in columns else row[1] for row in rows("measurements", f"line {columns}")]


def test_a_wide_file_with_ordinary_names_needs_no_mapping():
    rows = stage(save(WIDE))
    assert values(rows) == VALUES
    assert rows("stays", "stay age sex file line") == [("7", 64, "female", "t.csv", 2), ("8", 90, "male", "t.csv", 3)]
    assert rows("outcomes", "stay outcome") == [("7", "discharge"), ("8", "death")]
    assert not rows.source.relative and not list(Path().glob("*.toml"))


SAVED = {
    "semicolons and decimal commas": WIDE.replace(",", ";").replace(".", ","),
    "tabs": WIDE.replace(",", "\t"),
    "capitals, BOM and CRLF": "\ufeff" + WIDE.upper().replace("UMOL", "umol").replace("\n", "\r\n"),
    "a title and empty rows": "Export, ward 3\n\n" + WIDE.replace("\n", "\n,,,\n  \n"),
    "day first": WIDE.replace("2024-03-01", "01/03/2024").replace("2024-03-14", "14/03/2024"),
    "month first": WIDE.replace("2024-03-01 08:00", "3/1/24 8:00 AM").replace("2024-03-14 21:30", "3/14/24 9:30 PM"),
    "month names": WIDE.replace("2024-03-01", "1 March 2024").replace("2024-03-14", "14-Mar-24"),
    "ids as floats": WIDE.replace("\n7,", "\n7.0,"),
    "thousands": WIDE.replace("1210.25", '"1,210.25"'),
    "a row of units": WIDE.replace(" (umol/L),outcome", ",outcome\n,years,,,,umol/L,"),
    "the header again": WIDE.replace("\n8,", "\n" + WIDE.splitlines()[0] + "\n8,"),
    "NA for a blank": WIDE.replace(",,", ",NA,"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_same_values(way):
    assert values(stage(save(SAVED[way]))) == VALUES


def test_every_format_gives_the_same_values():
    frame = pd.read_csv(save(WIDE), parse_dates=["time"])
    frame.to_parquet("t.parquet")
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"Notes": ["Exported in March"]}).to_excel(book, sheet_name="notes", index=False)
        frame.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    zoned = frame.assign(time=frame["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")).set_index("stay_id")
    for one in ("t.parquet", "t.xlsx", save(gzip.compress(WIDE.encode()), "t.csv.gz"), frame, zoned):
        assert values(stage(one)) == VALUES
    assert stage("t.xlsx")("stays", "line") == [(4,), (5,)]


def test_a_frame_is_identified_by_its_content():
    frame = pd.read_csv(save(WIDE))
    assert stage(frame).inputs == stage(frame.copy()).inputs != stage(frame.assign(age=50)).inputs


def test_rows_keep_their_lines_across_batches(monkeypatch):
    monkeypatch.setattr(files, "_CELLS_A_BATCH", 6)
    frame = pd.DataFrame({"stay": [1, None, None, 2, None], "hours": range(5), "hr": range(80, 85)})
    frame.to_csv("t.csv", index=False)
    for one, first in ((frame, 1), ("t.csv", 2)):
        found = stage(one, fill_down="stay")("measurements", "line stay value")
        assert found == [(first + n, stay, 80 + n) for n, stay in enumerate("11122")]


def test_a_long_file_stages_every_row_with_its_unit_or_its_reason():
    rows = stage(
        save("""\
stay,hours,test,result,units
1,0,NA,140,mEq/L
1,1,Troponin I (ng/L),<0.5,
1,2,Potassium,haemolysed,
1,3,Mystery,4,mg
,4,Sodium,141,
1,5,Sodium,,
Total,,,285,
""")
    )
    assert in_order(rows, "item unit value reason") == [
        ("sodium", "mEq/L", 140, None),
        ("troponin_i", "ng/L", 0.5, None),
        ("potassium", None, None, "not a number"),
        ("Mystery", "mg", 4, None),
        ("sodium", None, 141, "no stay id"),
        ("sodium", None, None, None),
        (None, None, 285, "a row of totals"),
    ]
    assert rows("notes", "line") == [(3,)]


def test_relative_times_count_from_the_admission_in_another_file():
    stays = save("stay,admitted_at,weight (lb)\n1,2024-03-01T02:00+02:00,100\n", "stays.csv")
    labs = save("stay,time (min),hr\n1,-60,80\n2,0,81\n", "labs.csv")
    ends = save("stay,hours,died\n1,30,1\n", "ends.csv")
    rows = stage([labs, ends, stays], zone=None)
    assert in_order(rows, "measured_at reason") == [(MARCH - HOUR, None), (None, "its stay has no admission time")]
    assert rows("outcomes", "outcome ended_at") == [("death", MARCH + 30 * HOUR)]
    assert rows("stays", "stay weight") == [("1", pytest.approx(45.36, abs=0.01))]


def test_relative_times_alone_count_from_the_origin_and_a_bin_from_its_end():
    rows = series(["1.5", "02:15", "1 days 01:00:00", "90 min"], time_unit="hours", bin="1h")
    hours = [1.5, 2.25, 25, 1.5]
    assert in_order(rows, "measured_at known_at") == [(ORIGIN + h * HOUR, ORIGIN + (h + 1) * HOUR) for h in hours]
    assert rows.source.relative and rows("stays", "admitted_at") == [(ORIGIN,)]


def test_a_date_and_a_time_of_day_may_be_two_columns_and_a_bare_date_is_known_at_its_end():
    rows = stage(save("stay,date,time,hr\n1,2024-03-01,08:00,80\n1,2024-03-01,,81\n"))
    assert in_order(rows, "measured_at known_at") == [(MARCH + 8 * HOUR, None), (MARCH, MARCH + 24 * HOUR)]
    assert rows("notes", "line") == [(3,)]


def test_both_half_past_ones_of_an_autumn_night_stay_distinct():
    first = 1_730_611_800_000  # 2024-11-03T05:30Z
    zone, night = "America/New_York", "2024-11-03 01:30"
    assert in_order(series([f"{night}-04:00", f"{night}-05:00"]), "measured_at") == [first, first + HOUR]
    with pytest.raises(InputError, match=r"line 2: '2024-11-03 01:30' happened twice"):
        series([night], zone=zone)
    chosen = [in_order(series([night], zone=zone, repeated_hour=c), "measured_at")[0] for c in ("first", "second")]
    assert chosen == [first, first + HOUR]
    assert in_order(series([night], zone=zone, repeated_hour="leave out"), "reason")[0].endswith("of the clocks")


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 4_000_000_000), st.integers(-48, 56)), min_size=1, max_size=20))
def test_a_time_with_an_offset_is_the_same_instant_whatever_the_zone(moments):
    zoned = [datetime.fromtimestamp(s, UTC).astimezone(timezone(timedelta(minutes=15 * q))) for s, q in moments]
    rows = series([moment.isoformat() for moment in zoned], zone="Asia/Tokyo")
    assert in_order(rows, "measured_at") == [seconds * 1000 for seconds, _ in moments]


@pytest.mark.parametrize(
    ("times", "cells", "options", "message"),
    [
        (["2024-03-01 08:00"], None, {"zone": None}, "line 2: '2024-03-01 08:00' has no time zone.*--timezone"),
        (["2024-03-31 02:30"], None, {"zone": "Europe/Berlin"}, "never happened"),
        (["01/02/2024 08:00"], None, {}, "line 2: '01/02/2024' could be either.*day first"),
        (["13/02/2024", "02/13/2024"], None, {}, "on line 2 is day first.*on line 3 is month first"),
        (["2024-02-30 08:00"], None, {}, "is not a date"),
        (["2024-03-01 25:00"], None, {}, "is not a date"),
        (["9999-12-31"], None, {}, "not between"),
        (["36"], None, {}, "line 2: the time '36' has no date and no unit"),
        (["1709280000"], None, {"time_unit": "seconds"}, "within twenty years"),
        (["1 h"], ["1,234"], {}, "line 2: '1,234' could have decimals or thousands"),
        (["1 h"], None, {"zone": "Berlin"}, "Unknown time zone"),
        (["1 h"], None, {"time_units": "h"}, "Did you mean 'time_unit'"),
        (["1 h"], None, {"columns": {"hr": "heart_rat"}}, "Did you mean 'heart_rate'"),
        (["1 h"], None, {"mapping": {"files": {"labs*": {}}}}, "matches none"),
        (["1 h"], None, {"header": "stay,time,timestamp"}, "could each be"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_fix(times, cells, options, message):
    with pytest.raises(InputError, match=message):
        series(times, cells, **options)


def test_the_mapping_settles_dates_and_decimals():
    rows = series(["01/03/2024 08:00"], ["1,234"], dates="day first", decimal=",", columns={"hr": {"unit": "/min"}})
    assert in_order(rows, "measured_at value") == [(MARCH + 8 * HOUR, 1.234)]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "is empty"),
        ("stay,time,hr\n", "t.csv", "no rows"),
        (WIDE.replace("76.5", "76,5"), "t.csv", "line 2 has 8 cells and the header has 7"),
        (WIDE[:-12], "t.csv", "line 3 has 6 cells"),
        (WIDE.replace("Alive", '"Alive'), "t.csv", "line 2.*quotation marks"),
        (WIDE.replace("\n7,", "\n1.23457E+11,"), "t.csv", "rounded the id"),
        (WIDE.replace(",F,", ",1,"), "t.csv", "the sex where 'sex' holds '1'"),
        (WIDE.replace("Alive", "Hospice"), "t.csv", "the outcome where 'outcome' holds 'Hospice'"),
        (WIDE.replace(",64,", ",old,"), "t.csv", "the age 'old' is not a number"),
        (WIDE.encode("utf-16"), "t.csv", "not text in UTF-8"),
        (gzip.compress(WIDE.encode())[:-20], "t.csv.gz", "damaged"),
        (WIDE, "t.xlsx", "damaged"),
        (WIDE, "t.parquet", "damaged"),
        (gzip.compress(b"1,1,80\n" * 150_000) * 100, "t.csv.gz", "limit of 100 times its size"),
        (pd.DataFrame({"stay": ["x" * 131_073]}).to_parquet(), "t.parquet", "limit of 131,072 bytes"),
        (WIDE + "1," * 2001, "t.csv", "limit of 2,000 columns"),
        ("stay," * 2001, "t.csv", "limit of 2,000 columns"),
        ("x" * 1_000_001, "t.csv", "limit of 1,000,000 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_file_is_named(content, name, message):
    with pytest.raises(InputError, match=message):
        stage(save(content, name))


def test_spellings_of_an_outcome_agree():
    flags = [1, 1.0, True, "1", "Expired", 0, False, "alive.", None]
    rows = stage(pd.DataFrame({"stay": list("abcdefghi"), "age": 50, "died": flags}))
    assert [outcome for _, outcome in rows("outcomes", "stay outcome")] == ["death"] * 5 + ["discharge"] * 3


def test_stated_outcome_codes_replace_the_usual_ones():
    name = save("stay,outcome\n1,1\n2,2\n")
    assert stage(name, outcomes={"discharge": 1, "death": 2})("outcomes", "line outcome") == [
        (2, "discharge"),
        (3, "death"),
    ]
    with pytest.raises(InputError, match="the outcome where 'outcome' holds '1'"):
        stage(name, outcomes={"death": 2})


def test_an_open_stay_is_no_survivor_and_a_bare_date_is_marked():
    rows = stage(save("stay,died,discharge date\n1,1,2024-03-01\n2,0,\n"))
    assert rows("outcomes", "stay ended_at date_only reason") == [
        ("1", MARCH, True, None),
        ("2", None, False, "alive with no end time, so still open"),
    ]


def test_a_date_of_death_after_discharge_is_not_a_death_in_the_stay():
    rows = stage(save("stay,discharged_at,dod\n1,2024-03-01 10:00,2024-03-01\n2,2024-03-01 10:00,2024-06-01\n"))
    assert rows("outcomes", "stay outcome ended_at") == [
        ("1", "death", MARCH + 10 * HOUR),
        ("2", "discharge", MARCH + 10 * HOUR),
    ]


def test_a_death_dated_the_day_after_discharge_is_not_a_death_in_the_stay():
    rows = stage(save("stay,discharged_at,dod\n1,2024-03-01 10:00,2024-03-02\n2,2024-03-01 10:00,2024-03-02 09:00\n"))
    assert rows("outcomes", "stay outcome") == [("1", "discharge"), ("2", "death")]


def test_a_midnight_is_a_time_if_its_column_has_other_times_and_otherwise_a_date():
    mixed, midnights = ["2024-03-01 00:00", "2024-03-01 08:00"], ["2024-03-01 00:00", "2024-03-02 00:00"]
    for name, dates, ends in (("t.xlsx", mixed, mixed), ("t.csv", midnights, midnights)):
        frame = pd.DataFrame({"stay": [1, 2], "date": dates, "hr": 80, "died": 1, "ended_at": ends})
        if name == "t.xlsx":
            frame.astype({"date": "datetime64[s]", "ended_at": "datetime64[s]"}).to_excel(name, index=False)
        else:
            frame.to_csv(name, index=False)
        rows, is_date = stage(name), dates is midnights
        assert rows("outcomes", "stay ended_at date_only")[0] == ("1", MARCH, is_date)
        assert in_order(rows, "measured_at known_at")[0] == (MARCH, MARCH + 24 * HOUR if is_date else None)


def test_empty_cells_beyond_the_limit_of_columns_do_not_count():
    [sheet] = files.open_file(Path(save(WIDE.replace("\n", "," * 16_377 + "\n"))), ["stayid", "age"])
    assert next(sheet.batches())["cells"][1].as_py()[:3] == ["8", "> 89", "M"]


def test_a_column_whose_size_does_not_fit_gets_a_draft_that_proposes_its_unit():
    save("mine", "d-mapping.toml")
    name = save("stay,hours,creatinine\n1,0,76\n1,1,80\n", "labs-2024-03.csv")
    with pytest.raises(InputError, match=r"'creatinine' states no unit.*fits umol/L.*--mapping d-mapping-2\.toml"):
        stage(name)
    assert Path("d-mapping.toml").read_text() == "mine"
    next_month = Path(name).rename("labs-2024-04.csv")
    assert stage(next_month, "d-mapping-2.toml")("measurements", "unit value") == [("umol/L", 76), ("umol/L", 80)]


def test_a_draft_lists_unknown_columns_and_keeps_what_the_mapping_said():
    rule = {"bin": "1h", "rows": [{"where": {"Fall": ["0"]}, "leave_out": "a test"}]}
    with pytest.raises(InputError, match="no column of stay or patient ids"):
        stage(save('Fall;Zeit;"Größe ""x"""\n1;2;3\n'), **rule)
    draft = Path("d-mapping.toml").read_text(encoding="utf-8")
    assert '# "Zeit" = "ignore"  # CHECK' in draft
    assert tomllib.loads(draft)["files"] == {"*": rule | {"columns": {}}}


def test_a_mapping_renames_keeps_ignores_and_leaves_out():
    columns = {"Fall": "Stay", "Zeit": "time", "hr": "ignore", "NEWS": {"feature": "news", "unit": "1", "keep": True}}
    rows = stage(
        save("Fall,Zeit,hr,NEWS,Other,Status\n1,1,80,3,5,ok\n1,2,80,4,,Cancelled\n"),
        columns=columns,
        time_unit="h",
        rows=[{"where": {"status": "cancelled"}, "leave_out": "cancelled"}],
    )
    assert rows("measurements", "item value reason") == [
        ("Other", 5, None),
        ("news", 3, None),
        ("news", 4, "left out by the mapping: cancelled"),
    ]
    assert rows.catalogue["news"].name == "NEWS"
    assert json.loads(rows.source.mapping)["files"]["*"]["time_unit"] == "h"


def test_measurements_with_only_a_patient_go_to_that_patient():
    stays = save("stay,patient,admitted_at\n1,P,2024-03-01 00:00\n", "stays.csv")
    rows = stage([stays, save("patient,time,creatinine,creatinine unit\nP,2024-03-01 08:00,76,umol/L\n")])
    assert rows("measurements", "stay patient unit") == [(None, "P", "umol/L")]


def test_a_split_is_read_however_it_was_saved():
    split = read_split(save("\ufeffMy split\n\nPatient;Split\n007; Train\n8.0;TEST\n;\n"))
    assert split.to_dict() == {"007": "train", "8": "test"}
    with pytest.raises(InputError, match="should have the columns patient and split"):
        read_split(save("id,split\n1,train\n"))


def test_a_split_may_use_the_words_of_meds_but_no_rounded_id():
    split = read_split(pd.DataFrame({"subject_id": [1, 2, 3], "split": ["train", "tuning", "held_out"]}))
    assert split.to_dict() == {"1": "train", "2": "validation", "3": "test"}
    with pytest.raises(InputError, match="line 2: a spreadsheet has rounded the id"):
        read_split(save("patient,split\n1.23457E+11,train\n"))


def test_tongji_has_its_published_counts_and_no_urine_in_its_blood(real_data):
    rows = stage(list((real_data / "tongji-covid").glob("*.xlsx")), EXAMPLES / "tongji.toml", None)
    assert len(rows("stays", "stay")) == 375
    assert rows("outcomes", "outcome").count(("death",)) == 174
    columns = "stay item value measured_at reason"
    found = pd.DataFrame(rows("measurements", columns), columns=columns.split())
    ends = found["stay"].map(dict(rows("outcomes", "stay ended_at")))
    assert set(found["item"]) <= set(CATALOGUE) and found["item"].nunique() == 74 + 3
    dated = found[(found["measured_at"] <= ends) & found["reason"].isna()].groupby("item")["value"]
    assert dated.size()[["urine_ph", "ph", "urine_white_cells"]].tolist() == [273, 381 - 273, 168]
    assert dated.min()["ph"] > 6.8


def test_hourly_eicu_has_its_published_counts(real_data):
    tables = [*(real_data / "eicu-demo-hourly").glob("*.parquet"), real_data / "eicu-demo" / "patient.csv.gz"]
    rows = stage(tables, EXAMPLES / "eicu-hourly.toml", None)
    kept = [row for row in rows("stays", "stay patient reason") if not row[2]]
    assert len({stay for stay, *_ in kept}) == 2267
    assert len({patient for _, patient, _ in kept} - {None}) == 1751
    assert len(set(rows("measurements", "item"))) == 48
    assert {known - measured for measured, known in rows("measurements", "measured_at known_at")} == {HOUR}


@pytest.mark.parametrize("columns", ["hr", "test,value"])
def test_an_unknown_column_that_may_hold_report_times_is_not_passed_over(columns):
    cells = "80" if columns == "hr" else "hr,80"
    with pytest.raises(InputError, match="'Verified on' may say when"):
        stage(save(f"stay,time,{columns},Verified on\n1,2024-03-01 08:00,{cells},2024-03-01 10:00\n"))
