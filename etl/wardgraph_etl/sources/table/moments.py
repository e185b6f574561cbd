"""Times as people write them: dates in many spellings and zones, or the time since admission."""

import re
from dataclasses import dataclass
from typing import Literal

import duckdb
import numpy as np
import pandas as pd

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import DAY, MINUTE
from wardgraph_etl.sources.table.cells import Database, listed, quoted
from wardgraph_etl.sources.table.clocks import (
    COMPACT_DATE,
    COUNTS,
    DATE,
    EXCEL_DAYS,
    TWENTY_YEARS,
    is_clock_format,
    is_date_format,
    read_clocks,
    read_days,
    read_parts,
)
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.names import TIME_UNITS

_STAY_TIMES = ("admitted_at", "time", "reported_at", "ended_at", "died_at", "unit_entered_at", "unit_left_at")
TIME_ROLES = (*_STAY_TIMES, "born_at")

# Clocks change on a quarter of an hour, so one offset holds for a whole quarter.
_QUARTER = 15 * MINUTE
_FIRST_YEAR = 1870
_FIRST_YEAR_OF_BIRTH = 1800  # MIMIC-III moves the birth of anyone over 89 back by 300 years.
_LAST_YEAR = 2470
_COMPACT_MOMENT = rf"{COMPACT_DATE}(?:\d{{4}}|\d{{6}})?(?:$|\D)"
_MIDNIGHT = r"(?i)[ T:](?:00[:.]00[:0.]*|12[:.]00[:0.]* ?am)$"
_FORMAT_EXAMPLES = 'time_format = "%d/%m/%Y %H%M", "epoch seconds" or "excel days"'


@dataclass(frozen=True)
class _Cell:
    """A text in one of a sheet's columns of times, with the first line that has it."""

    layout: Layout
    line: int
    text: str
    role: str

    @property
    def place(self) -> str:
        """The line, with its file if the sheet has several."""
        return self.layout.sheet.where(self.line).removeprefix(f"{self.layout.sheet.name}, ")

    def ask(self, fault: str, key: str | None) -> None:
        """Ask about this cell. `key` is the key of the mapping that mends the fault."""
        places = self.layout.places(self.role) + (self.layout.places("date") if self.role == "time" else [])
        self.layout.ask(self._said(fault), places, key)

    def refuse(self, fault: str) -> None:
        """Refuse a fault that only the file can mend. If there are questions already, it goes with them."""
        if not self.layout.questions:
            raise InputError(self._said(fault))
        self.ask(fault, None)

    def _said(self, fault: str) -> str:
        return f"{self.layout.sheet.where(self.line)}: {fault}"


def shows_dates(layout: Layout, places: list[int] | None = None) -> bool:
    """Say whether the first rows have dates in these columns, or else in those that hold the times of a stay."""
    places = places or [place for role in (*_STAY_TIMES, "date") for place in layout.places(role)]
    return any(_shows_dates(layout, place) for place in places)


def _shows_dates(layout: Layout, place: int) -> bool:
    cells = [row[place].strip() for row in layout.sheet.head if place < len(row)]
    role = next((role for role in (*TIME_ROLES, "date") if place in layout.places(role)), None)
    unit = _unit_size(layout, role) if role else None
    spelling = DATE if unit and role != "admitted_at" else f"{DATE}|{_COMPACT_MOMENT}"
    if any(re.match(spelling, cell.lower()) for cell in cells):
        return True
    time_format = _date_format(layout)
    if time_format in COUNTS:
        size, origin = COUNTS[time_format]
        numbers = [float(digits[0]) for cell in cells if (digits := re.match(r"-?\d+", cell))]
        return (min(numbers, default=0) - origin) * size > TWENTY_YEARS
    if not time_format:
        return False
    if role == "date":  # There the format is for the date and the time of day together.
        return any(cells)
    with duckdb.connect() as db:
        fits = f"SELECT count(try_strptime(text, {quoted(time_format)})) FROM unnest({listed(cells)}) t(text)"
        return db.execute(fits).fetchall() != [(0,)]


def time_cell(layout: Layout, role: str) -> str:
    """Return a role's text in SQL. A measurement's date and time of day may be in two columns."""
    cell = f"filled({layout.cell(role)})"
    date = f"filled({layout.cell('date')})"
    if role != "time" or not layout.has("date"):
        return cell
    if not layout.has("time"):
        return date
    # 08.30.00 could pass for a date, and Excel and Access put a time of day on their first day.
    is_clock = rf"regexp_full_match({cell}, '(?i)\d\d?\.\d\d\.\d\d([.,]\d+)? ?([ap]m)?|(1899-12-3.|1900-01-01) .*')"
    day = rf"regexp_replace({date}, '{_MIDNIGHT}|\.0$', '')"
    if layout.rule.time_format == EXCEL_DAYS:
        day = f"coalesce({_excel_text(day, '%Y-%m-%d')}, {day})"
    return f"""CASE
        WHEN regexp_matches(lower({cell}), '^({DATE}|{_COMPACT_MOMENT})') AND NOT {is_clock} THEN {cell}
        WHEN {date} IS NOT NULL THEN concat_ws(' ', {day}, {_time_of_day(layout, cell)})
    END"""


def _time_of_day(layout: Layout, cell: str) -> str:
    """Return SQL for the text of a time of day that is beside a date."""
    time_format = layout.rule.time_format or ""
    clock = rf"regexp_replace({cell}, '^(?:1899-12-3.|1900-01-01) |^(\d{{3,}})\.0$', '\1')"
    if time_format == EXCEL_DAYS:
        return f"coalesce(CASE WHEN number({cell}) < 1 THEN {_excel_text(cell, '%H:%M:%S')} END, {clock})"
    # A spreadsheet saves 0030 as 30.
    width = {"%H%M": 4, "%H%M%S": 6}.get(time_format.rpartition(" ")[2])
    if width:
        digits = f"whole({clock})"
        clock = f"if(length({digits}) < {width}, lpad({digits}, {width}, '0'), {digits})"
    if is_clock_format(time_format):
        # A text that does not fit the format is marked, so that it is not read in some other way.
        return f"coalesce(strftime(try_strptime({clock}, {quoted(time_format)}), '%H:%M:%S'), {cell} || '?')"
    return clock


def _excel_text(cell: str, codes: str) -> str:
    """Return SQL that writes Excel's count of days in strftime's codes, and gives null for any other text."""
    size, origin = COUNTS[EXCEL_DAYS]
    moment = f"epoch_ms(round((number({cell}) - {origin}) * {size}, -3)::BIGINT)"
    return f"CASE WHEN number({cell}) BETWEEN 0 AND 1e6 THEN strftime({moment}, '{codes}') END"


def read_moments(db: Database, layout: Layout, timezone: str | None, relative: bool) -> None:
    """Create `<table>_moments`: for each role and text, an `instant` or the time `elapsed` since admission.

    A text with neither is in a change of the clocks that the mapping leaves out, or is the subject of a question
    on the layout.
    """
    asked = len(layout.questions)
    format_is_sound = _check_format(layout)
    read_parts(db, _distinct_texts(layout), _date_format(layout))
    read_days(db)
    order = layout.rule.dates or _date_order(db, layout)
    read_clocks(db, order or "day first")
    if not order:
        # Until the order is settled, all that is known of these dates is that they need a time zone.
        db.execute("UPDATE clocks SET clock = 0 WHERE day IN (SELECT day FROM days WHERE plain IS NULL)")
    if format_is_sound:
        _ask_about_unread(db, layout)
    _ask_about_centuries(db, layout)
    all_read = len(layout.questions) == asked
    db.execute(f"""
        CREATE OR REPLACE TABLE clocks AS
        SELECT * REPLACE (if(role = 'born_at', coalesce(stated, 0), stated) AS stated),
            floor(clock / {_QUARTER})::BIGINT AS quarter,
            clock IS NOT NULL AND (untimed OR {_holds_dates(layout)}) AS date_only
        FROM clocks
    """)
    _refuse_out_of_range(db, layout)
    timezone = layout.rule.timezone or timezone
    _read_offsets(db, timezone, layout.rule.repeated_hour)
    _ask_about_zone(db, layout, timezone)
    if all_read:
        _refuse_mixed_kinds(db, layout, relative)
    db.execute(f"""
        CREATE TABLE {layout.table}_moments AS
        SELECT role, text, try_cast(elapsed AS BIGINT) AS elapsed, date_only,
            clock - coalesce(stated, if(date_only, ahead_at_first, ahead)) AS instant
        FROM clocks LEFT JOIN offsets USING (quarter);
        DROP TABLE parts; DROP TABLE clocks
    """)


def _distinct_texts(layout: Layout) -> str:
    """Return SQL for each text of each role, with its first line and what its column says of units and zones."""
    return " UNION ALL ".join(
        f"""SELECT '{role}' AS role, {time_cell(layout, role)} AS text, min(line) AS line,
            {_unit_size(layout, role) or "NULL"}::DOUBLE AS unit, {_unit(layout, role) == "utc"} AS utc
        FROM {layout.table} WHERE left_out IS NULL AND text IS NOT NULL GROUP BY text"""
        for role in TIME_ROLES
    )


def _unit(layout: Layout, role: str) -> str:
    return (layout.unit(role) or "").lower()


def _unit_size(layout: Layout, role: str) -> float | None:
    """Return the milliseconds in the unit of a role's numbers, if they count from admission."""
    usual = None if role == "born_at" else layout.rule.time_unit
    return TIME_UNITS.get(_unit(layout, role)) or TIME_UNITS.get(usual or "")


def _date_format(layout: Layout) -> str | None:
    time_format = layout.rule.time_format
    return time_format if time_format and is_date_format(time_format) else None


def _first(db: Database, layout: Layout, table: str, condition: str, column: str = "text") -> _Cell | None:
    """Return the first cell that meets a condition, if there is one."""
    found = db.execute(f"""
        SELECT line, left({column}, 80), role FROM {table} WHERE {condition} ORDER BY line, role LIMIT 1
    """).fetchone()
    return _Cell(layout, *found) if found else None


def _check_format(layout: Layout) -> bool:
    """Ask about a `time_format` that cannot be used, and return whether it can."""
    time_format = layout.rule.time_format
    if not time_format or is_date_format(time_format) or (is_clock_format(time_format) and layout.has("date")):
        return True
    layout.ask(
        f"{layout.sheet.name}: the time_format {time_format!r} should give a year, month and day in strptime's codes, "
        f"or name a count. Write it like {_FORMAT_EXAMPLES}.",
        key="time_format",
    )
    return False


def _holds_dates(layout: Layout) -> str:
    """SQL for whether a role's column holds dates written as midnights. One time of day shows that it does not.

    Text can leave the time out, so there it takes a column called a date, or stays that end on several midnights.
    """
    midnights = f"bool_and(clock % {DAY} = 0) OVER (PARTITION BY role)"
    if not layout.sheet.separator or layout.rule.time_format == EXCEL_DAYS:
        return midnights
    several = "role IN ('ended_at', 'died_at') AND stated IS NULL AND count(clock) OVER (PARTITION BY role) > 1"
    return f"({midnights} AND ((role = 'time' AND {not layout.has('time')}) OR ({several})))"


def _date_order(db: Database, layout: Layout) -> str | None:
    """One date such as 31/01/2024 decides for the whole sheet. Dates with dots are day first.

    Where nothing decides, this asks and returns None.
    """

    def first(condition: str) -> _Cell | None:
        return _first(db, layout, "days", f"plain IS NULL AND {condition}", "day")

    if not first("year_first IS NULL") and (cell := first("year_first IS NOT NULL")):
        cell.ask(
            f'{cell.text!r} could start with its year. If so, give its format, like time_format = "%y-%m-%d %H:%M". '
            'If not, set dates = "day first" or dates = "month first".',
            "dates",
        )
        return None
    day_first = first("day_first IS NOT NULL AND (month_first IS NULL OR contains(day, '.'))")
    month_first = first("month_first IS NOT NULL AND day_first IS NULL")
    if day_first and month_first:
        day_first.ask(
            f"the dates disagree. {day_first.text!r} on {day_first.place} is day first, and "
            f"{month_first.text!r} on {month_first.place} is month first. "
            "Write them all like 2024-01-31.",
            None,
        )
        return None
    if not day_first and not month_first and (cell := first("day_first <> month_first")):
        cell.ask(
            f'{cell.text!r} could be either of two dates. Set dates = "day first" or dates = "month first".', "dates"
        )
        return None
    return "month first" if month_first else "day first"


def _ask_about_unread(db: Database, layout: Layout) -> None:
    """Ask once about numbers with no unit, and once about anything else that is not a time."""
    unread = "clock IS NULL AND elapsed IS NULL"
    is_number = r"regexp_full_match(text, '[-+]?\d*[.,]?\d+|-?\d+(:\d\d){1,2}') AND NOT by_format AND role <> 'born_at'"
    if cell := _first(db, layout, "clocks", f"{unread} AND {is_number}"):
        cell.ask(
            f"the time {cell.text!r} has no date and no unit. If it counts from admission, set "
            'time_unit = "hours", "minutes" or the like. If it is a date, give its format, like '
            f"{_FORMAT_EXAMPLES}.",
            "time_unit",
        )
        # Digits are dates only if their whole column agrees, so nothing more is asked about these.
        db.execute(f"""
            UPDATE clocks SET clock = NULL
            WHERE {is_number} AND role IN (SELECT role FROM clocks WHERE {unread} AND {is_number})
        """)
    cell = _first(db, layout, "clocks", f"({unread} AND NOT ({is_number})) OR abs(elapsed) > {TWENTY_YEARS}")
    if cell and layout.rule.time_format:
        cell.ask(
            f"{cell.text!r} is not a date in the time_format {layout.rule.time_format!r}. "
            "Change the format, or mend the cell or leave it blank.",
            "time_format",
        )
    elif cell:
        cell.ask(
            f"{cell.text!r} is not a date, or a time within twenty years of admission. Write it like 2024-01-31 14:00, "
            f"leave it blank, or give its format, like {_FORMAT_EXAMPLES}.",
            "time_format",
        )


def _ask_about_centuries(db: Database, layout: Layout) -> None:
    """Someone born in '21 may be an infant or a hundred years old."""
    short_format = "%y" in (layout.rule.time_format or "")
    short_year = rf"if(by_format, {short_format}, day <> '' AND NOT regexp_matches(day, '\d{{4}}'))"
    if cell := _first(db, layout, "clocks", f"role = 'born_at' AND {short_year}"):
        cell.ask(
            f"the date of birth {cell.text!r} does not give its century. "
            'Save it with years of four digits, or set its column to "ignore".',
            "columns",
        )


def _refuse_out_of_range(db: Database, layout: Layout) -> None:
    first_year = f"if(role = 'born_at', {_FIRST_YEAR_OF_BIRTH}, {_FIRST_YEAR})"
    outside = f"""clock NOT BETWEEN epoch_ms(make_date({first_year}, 1, 1)) AND epoch_ms(DATE '{_LAST_YEAR}-01-01')"""
    if cell := _first(db, layout, "clocks", outside):
        year = _FIRST_YEAR_OF_BIRTH if cell.role == "born_at" else _FIRST_YEAR
        cell.refuse(f"{cell.text!r} is not between {year} and {_LAST_YEAR}. Mend it, or list it in `blanks`.")
        db.execute(f"UPDATE clocks SET clock = NULL, quarter = NULL WHERE {outside}")


def _refuse_mixed_kinds(db: Database, layout: Layout, relative: bool) -> None:
    """A dataset has dates or counts from admission. In one with dates, each admission needs a date."""
    if relative and (cell := _first(db, layout, "clocks", "clock IS NOT NULL AND role <> 'born_at'")):
        cell.refuse(
            f"{cell.text!r} is a date, and this dataset's times count from admission. "
            "Load all the files into a new dataset, with an admission time for each stay."
        )
    if not relative and (cell := _first(db, layout, "clocks", "role = 'admitted_at' AND elapsed IS NOT NULL")):
        cell.refuse(f"the admission time {cell.text!r} should be a date, like the others.")


def _read_offsets(db: Database, timezone: str | None, repeated_hour: str | None) -> None:
    """Create `offsets`: how far the zone is `ahead` of UTC in each `quarter` that has a time with no offset.

    A date starts at its first instant even where midnight is skipped or repeated, and `ahead_at_first` gives that.
    """
    offsets = db.sql("SELECT DISTINCT quarter FROM clocks WHERE stated IS NULL AND quarter IS NOT NULL").df()
    wall = pd.DatetimeIndex((offsets["quarter"].to_numpy(np.int64) * _QUARTER).astype("datetime64[ms]"))

    def ahead(summer: bool, nonexistent: Literal["NaT", "shift_forward"]) -> pd.Index[float]:
        zoned = wall.tz_localize(timezone or "UTC", ambiguous=np.full(len(wall), summer), nonexistent=nonexistent)
        return (wall - zoned.tz_convert(None)) / pd.Timedelta(milliseconds=1)

    offsets["summer"] = ahead(True, "NaT")
    offsets["winter"] = ahead(False, "NaT")
    offsets["after_gap"] = ahead(True, "shift_forward")
    # The clock is further ahead of UTC the first time round.
    rounds = {"first": "greatest(summer, winter)", "second": "least(summer, winter)"}
    chosen = rounds.get(repeated_hour or "", "if(summer = winter, summer, NULL)")
    db.register("zoned", offsets)
    db.execute(f"""
        CREATE OR REPLACE TABLE offsets AS
        SELECT quarter, summer IS NULL AS skipped, ({chosen})::BIGINT AS ahead,
            coalesce({rounds["first"]}, after_gap)::BIGINT AS ahead_at_first
        FROM zoned
    """)
    db.unregister("zoned")


def _ask_about_zone(db: Database, layout: Layout, timezone: str | None) -> None:
    if not timezone:
        if cell := _first(db, layout, "clocks", "stated IS NULL AND clock IS NOT NULL"):
            cell.ask(
                f"{cell.text!r} has no time zone. "
                "Give one with --timezone, such as UTC or Europe/Berlin, or as timezone in the mapping.",
                "timezone",
            )
        return
    if layout.rule.repeated_hour == "leave out":
        return
    local = "(FROM clocks JOIN offsets USING (quarter) WHERE stated IS NULL AND NOT date_only)"
    if cell := _first(db, layout, local, "skipped"):
        cell.ask(
            f"{cell.text!r} never happened in {timezone}, where the clocks went forward. "
            'Check the time zone, or set repeated_hour = "leave out".',
            "repeated_hour",
        )
    elif cell := _first(db, layout, local, "ahead IS NULL"):
        cell.ask(
            f"{cell.text!r} happened twice in {timezone}, where the clocks went back. "
            'Add its offset, like +01:00, or set repeated_hour = "first", "second" or "leave out".',
            "repeated_hour",
        )
