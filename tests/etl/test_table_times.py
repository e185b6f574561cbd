"""How the times in users' tables are read, and what is asked about them."""

from datetime import datetime, timedelta

import duckdb
import pandas as pd
import pytest

from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.table.cells import copy_cells, define_macros
from wardgraph_etl.sources.table.files import open_frame
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.mapping import Column, FileRule
from wardgraph_etl.sources.table.moments import read_moments, shows_dates, time_cell
from wardgraph_etl.sources.table.numbers import define_number

HALF_PAST_EIGHT = "2021-03-01T08:30Z"


def lay_out(columns, **rule):
    """A layout whose columns are named after their roles."""
    layout = Layout(open_frame("t", pd.DataFrame(columns)), FileRule(**rule), "t")
    layout.columns = {place: Column.model_construct(role=role) for place, role in enumerate(columns)}
    return layout


def read(columns, zone="UTC", **rule):
    """The layout after its times are read, and each role's instants or spans in the order of the rows."""
    layout = lay_out(columns, **rule)
    with duckdb.connect(config={"threads": 1}) as db:
        db.execute("SET TimeZone = 'UTC'")
        define_macros(db)
        copy_cells(db, layout.sheet, "cells")
        db.execute("CREATE VIEW t AS SELECT *, NULL::TEXT AS left_out FROM cells")
        define_number(db, layout)
        read_moments(db, layout, zone, relative=not shows_dates(layout))
        found = {}
        for role in set(columns) - {"date"}:
            rows = db.sql(f"""
                SELECT instant, elapsed FROM t JOIN t_moments ON role = '{role}' AND text = {time_cell(layout, role)}
                ORDER BY line
            """).fetchall()
            found[role] = [instant if span is None else timedelta(milliseconds=span) for instant, span in rows]
    return layout, found


def times(columns, zone="UTC", **rule):
    layout, found = read(columns, zone, **rule)
    assert layout.questions == []
    return found


def asked(columns, zone="UTC", **rule):
    return [question.key for question in read(columns, zone, **rule)[0].questions]


def at(*moments):
    return [round(datetime.fromisoformat(moment).timestamp() * 1000) for moment in moments]


SPELLINGS = {
    "01-MAR-21 08.30.00 AM": HALF_PAST_EIGHT,
    "01-MAR-21 12.05.00 AM": "2021-03-01T00:05Z",
    "01-MAR-2021 08.30.00.123456789 PM +01:00": "2021-03-01T19:30:00.123Z",
    "01.03.21 08.30.00,000000": HALF_PAST_EIGHT,
    "2021-03-01-08.30.00.000000": HALF_PAST_EIGHT,
    "202103010830": HALF_PAST_EIGHT,
    "202103010830.0": HALF_PAST_EIGHT,
    "20210301083000.123+0100": "2021-03-01T07:30:00.123Z",
    "202103010830-0500": "2021-03-01T13:30Z",
    "20210301": "2021-03-01T00:00Z",
    "20210301T083000Z": HALF_PAST_EIGHT,
    "20210301 08:30": HALF_PAST_EIGHT,
    "01MAR2021:08:30:00": HALF_PAST_EIGHT,
    "01mar2021 08:30:00": HALF_PAST_EIGHT,
    "Mar  1 2021  8:30AM": HALF_PAST_EIGHT,
    "1 Sept 2021 8h30": "2021-09-01T08:30Z",
}


def test_the_spellings_of_databases_and_standards_need_no_format():
    assert times({"time": list(SPELLINGS)})["time"] == at(*SPELLINGS.values())


def test_a_time_of_day_beside_a_date_may_have_a_dot_or_no_mark():
    clocks = ["8.30", "0830", "830.0", "083000", "08.30.00", "8.30 am", "1899-12-30 08:30:00", "202103010830"]
    dates = ["2021-03-01", "20210301", "01MAR2021:00:00:00", "01-MAR-21 12.00.00 AM"] * 2
    assert times({"date": dates, "time": clocks})["time"] == at(HALF_PAST_EIGHT) * 8


def test_a_number_beside_a_date_that_may_not_be_a_clock_needs_a_format():
    columns = {"date": "2021-03-01", "time": ["30", "130"]}
    assert asked(columns) == ["time_format"]
    assert times(columns, time_format="%H%M")["time"] == at("2021-03-01T00:30Z", "2021-03-01T01:30Z")
    assert asked({"date": "2021-03-01", "time": ["8.25"]}, time_unit="hours") == ["time_format"]


def test_digits_are_a_date_only_with_no_unit_and_if_the_column_agrees():
    found = times({"admitted_at": ["202103010830"], "time": ["20210301"]}, time_unit="ms")
    assert found == {"admitted_at": at(HALF_PAST_EIGHT), "time": [timedelta(milliseconds=20_210_301)]}
    assert asked({"time": ["20210301", "19999999"]}, zone=None) == ["time_unit"]


@pytest.mark.parametrize(
    ("time_format", "text"),
    [
        ("%Y%j %H%M", "2021060 0930"),
        ("%m|%d|%Y %Hh%M %z", "03|01|2021 03h30 -0500"),
        ("%s", "1614587400"),
        ("epoch milliseconds", "1614587400000"),
        ("excel days", "44256.395833"),
    ],
)
def test_the_mapping_may_give_any_other_format(time_format, text):
    found = times({"admitted_at": [text], "time": ["2"]}, "Europe/Berlin", time_format=time_format, time_unit="h")
    assert found == {"admitted_at": at(HALF_PAST_EIGHT), "time": [timedelta(hours=2)]}


def test_excels_count_of_days_may_be_beside_a_time_of_day():
    found = times({"date": "44256", "time": ["08:30", "0.25"]}, time_format="excel days")
    assert found["time"] == at(HALF_PAST_EIGHT, "2021-03-01T06:00Z")


def test_a_column_in_the_format_is_read_in_no_other_and_may_leave_out_the_time():
    rule = {"time_format": "%m/%d/%Y %H:%M"}
    assert times({"time": ["03/01/2021 08:30", "03/02/2021"]}, **rule)["time"] == at(HALF_PAST_EIGHT, "2021-03-02T00Z")
    assert asked({"time": ["03/01/2021 08:30", "13/01/2021 08:30"]}, **rule) == ["time_format"]
    assert asked({"time": ["08:30"]}, time_format="%H:%M") == ["time_format"]


def test_a_birth_may_be_a_year_or_long_ago_and_has_no_zone():
    births = ["1950", "1950.0", "1812-05-01", "2021-03-28 02:30"]
    expected = at("1950-01-01T00Z", "1950-01-01T00Z", "1812-05-01T00Z", "2021-03-28T02:30Z")
    assert not shows_dates(lay_out({"born_at": births}))
    for zone in (None, "Europe/Berlin"):
        assert times({"born_at": births}, zone, time_unit="h")["born_at"] == expected
    with pytest.raises(InputError, match="line 1: '1799-12-31' is not between 1800"):
        read({"born_at": ["1799-12-31"]})


def test_a_year_of_two_digits_is_asked_about_where_it_could_mislead():
    assert asked({"born_at": ["01-MAY-50"]}) == ["columns"]
    assert asked({"time": ["21-03-01 08:30"]}) == ["dates"]


def test_a_date_starts_at_its_first_instant_where_midnight_is_skipped_or_repeated():
    found = times({"ended_at": ["2021-03-14", "2021-11-07"]}, "America/Havana")
    assert found["ended_at"] == at("2021-03-14T01:00-04:00", "2021-11-07T00:00-04:00")


def test_all_the_questions_come_at_once_and_each_only_once():
    columns = {
        "admitted_at": ["01/02/2021", "03/04/2021"],
        "time": ["36", "37"],
        "unit_entered_at": ["soon", "later"],
        "unit_left_at": ["9999-12-31", "2021-03-01"],
    }
    layout, _ = read(columns, zone=None)
    found = [(question.key, question.places) for question in layout.questions]
    assert found == [("dates", (0,)), ("time_unit", (1,)), ("time_format", (2,)), (None, (3,)), ("timezone", (0,))]
    assert all(question.text.startswith("t, line 1: ") for question in layout.questions)


def test_a_change_of_the_clocks_is_not_asked_about_until_the_date_is_settled():
    assert asked({"time": ["07/11/2021 01:30", "11/07/2021 01:30"]}, "America/New_York") == ["dates"]
    assert asked({"time": ["2021-03-14 02:30", "2021-11-07 01:30"]}, "America/New_York") == ["repeated_hour"]
