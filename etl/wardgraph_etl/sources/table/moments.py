"""Times as people write them: dates in many spellings and zones, or the time since admission."""

import re

import numpy as np
import pandas as pd

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import DAY, HOUR, MINUTE, SECOND
from wardgraph_etl.sources.table.cells import Database, first_cell, listed, quoted
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.mapping import NeedsMapping
from wardgraph_etl.sources.table.names import TIME_UNITS

_STAY_TIMES = ("admitted_at", "time", "reported_at", "ended_at", "died_at", "unit_entered_at", "unit_left_at")
TIME_ROLES = (*_STAY_TIMES, "born_at")

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|\d\d?[- ]?{_MONTH}[- ,]*\d\d(?:\d\d)?|{_MONTH}\.? \d\d?,? \d{{4}}"
)
_CLOCK = r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?"
_MOMENT = rf"^({_DATE})(?:(?:,? +|t|:){_CLOCK} ?(z|utc|gmt|[-+][01]\d(?::?[0-5]\d)?)?)?$"
_ELAPSED = r"^(?:(-?\d+) days?,? \+?)?(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"
_NAMED = ["%d %b %y", "%d %b %Y", "%d %B %y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%y", "%d%b%Y"]
_ORDERS = {"day first": ["%d %m %y", "%d %m %Y"], "month first": ["%m %d %y", "%m %d %Y"]}
# Clocks change on a quarter of an hour, so one offset holds for a whole quarter.
_QUARTER = 15 * MINUTE
_CENTURY = 36_525 * DAY


def shows_dates(layout: Layout, places: list[int] | None = None) -> bool:
    """In these columns, or else in those that hold times."""
    places = places or [place for role in (*_STAY_TIMES, "date") for place in layout.places(role)]
    cells = (row[place] for row in layout.sheet.head for place in places if place < len(row))
    return any(re.match(_DATE, cell.strip().lower()) for cell in cells)


def time_cell(layout: Layout, role: str) -> str:
    """A role's text in SQL. A measurement's date and time of day may be in two columns."""
    cell, date = f"filled({layout.cell(role)})", f"filled({layout.cell('date')})"
    if role != "time" or not layout.has("date"):
        return cell
    if not layout.has("time"):
        return date
    return f"""CASE WHEN regexp_matches(lower({cell}), '^({_DATE})') THEN {cell} WHEN {date} IS NOT NULL
        THEN concat_ws(' ', regexp_replace({date}, '[ T]00:00[:0.]*$', ''), {cell}) END"""


def read_moments(db: Database, layout: Layout, timezone: str | None, relative: bool) -> None:
    """Create `<table>_moments`: for each role and text, an `instant` or the time `elapsed` since admission.

    A text with neither is in a repeated hour that the mapping leaves out.
    """
    usual = TIME_UNITS.get(layout.rule.time_unit or "", "NULL")
    texts = " UNION ALL ".join(
        f"""SELECT '{role}' AS role, {time_cell(layout, role)} AS text, min(line) AS line,
            {TIME_UNITS.get(_unit(layout, role), usual)}::DOUBLE AS unit, {_unit(layout, role) == "utc"} AS utc
        FROM {layout.table} WHERE left_out IS NULL AND text IS NOT NULL GROUP BY text"""
        for role in TIME_ROLES
    )
    db.execute(f"""
        CREATE OR REPLACE TABLE parts AS
        SELECT *, unnest(regexp_extract(lower(text), '{_MOMENT}', ['day', 'h', 'm', 's', 'half', 'zone']))
        FROM ({texts})
    """)
    _read_days(db, layout)
    _read_clocks(db)
    _refuse_unread(db, layout, relative)
    _read_offsets(db, layout, layout.rule.timezone or timezone)
    db.execute(f"""
        CREATE TABLE {layout.table}_moments AS
        SELECT role, text, elapsed::BIGINT AS elapsed, clock - coalesce(stated, ahead) AS instant,
            clock IS NOT NULL AND (untimed OR {_holds_dates(layout)}) AS date_only
        FROM clocks LEFT JOIN offsets ON quarter = floor(clock / {_QUARTER})::BIGINT;
        DROP TABLE parts; DROP TABLE clocks
    """)


def _holds_dates(layout: Layout) -> str:
    """SQL for whether a role's column holds dates written as midnights. One time of day shows that it does not.

    Text can leave the time out, so there it takes a column called a date, or stays that end on several midnights.
    """
    midnights = f"bool_and(clock % {DAY} = 0) OVER (PARTITION BY role)"
    if not layout.sheet.separator:
        return midnights
    several = "role IN ('ended_at', 'died_at') AND stated IS NULL AND count(clock) OVER (PARTITION BY role) > 1"
    return f"({midnights} AND ((role = 'time' AND {not layout.has('time')}) OR ({several})))"


def _unit(layout: Layout, role: str) -> str:
    return (layout.unit(role) or "").lower()


def _read_days(db: Database, layout: Layout) -> None:
    db.execute(f"""
        CREATE OR REPLACE TABLE days AS
        SELECT *, CASE WHEN regexp_full_match(day, '\\d{{4}}.*') THEN try_strptime(spaced, '%Y %m %d')
                ELSE try_strptime(spaced, {_formats(_NAMED)}) END AS plain,
            try_strptime(spaced, {_formats(_ORDERS["day first"])}) AS day_first,
            try_strptime(spaced, {_formats(_ORDERS["month first"])}) AS month_first
        FROM (
            SELECT day, regexp_replace(day, '[-/., ]+', ' ', 'g') AS spaced, min(line) AS line
            FROM parts WHERE day <> '' GROUP BY day
        )
    """)
    order = layout.rule.dates or _date_order(db, layout)
    db.execute(f"UPDATE days SET plain = {order.replace(' ', '_')} WHERE plain IS NULL")


def _formats(formats: list[str]) -> str:
    return listed(formats).removesuffix("::TEXT[]")


def _date_order(db: Database, layout: Layout) -> str:
    """One date such as 31/01/2024 decides for the whole sheet. Dates with dots are day first."""
    day_first = first_cell(
        db, "days", "day", "plain IS NULL AND day_first IS NOT NULL AND (month_first IS NULL OR contains(day, '.'))"
    )
    month_first = first_cell(db, "days", "day", "plain IS NULL AND month_first IS NOT NULL AND day_first IS NULL")
    if day_first and month_first:
        raise InputError(
            f"{layout.sheet.name}: {day_first[0][1]!r} on line {day_first[0][0]} is day first, and "
            f"{month_first[0][1]!r} on line {month_first[0][0]} is month first. Write them all like 2024-01-31."
        )
    if not day_first and not month_first:
        for line, day in first_cell(db, "days", "day", "plain IS NULL AND day_first <> month_first"):
            raise NeedsMapping(
                f"{layout.sheet.name}, line {line}: {day!r} could be either of two dates. "
                'Set dates = "day first" or dates = "month first".'
            )
    return "month first" if month_first else "day first"


def _read_clocks(db: Database) -> None:
    """`clock` is the time on the wall, and `stated` the offset that the text gives."""
    units = f"MAP {{{', '.join(f'{quoted(name)}: {size}::DOUBLE' for name, size in TIME_UNITS.items())}}}"
    db.execute(rf"""
        CREATE OR REPLACE TEMP MACRO part(x) AS coalesce(try_cast(replace(x, ',', '.') AS DOUBLE), 0);
        CREATE OR REPLACE TEMP MACRO span(p, unit) AS CASE WHEN p.h <> '' AND (p.d <> '' OR unit IS NOT NULL) THEN
            part(p.d) * {DAY}
            + if(p.sign = '-', -1, 1) * (part(p.h) * {HOUR} + part(p.m) * {MINUTE} + part(p.s) * {SECOND})
        END;
        CREATE OR REPLACE TABLE clocks AS
        SELECT role, text, parts.line, h = '' AS untimed,
            CASE WHEN part(h) <= if(half = '', 23, 12) OR (h = '24' AND part(m) + part(s) = 0 AND half = '') THEN
                epoch_ms(plain) + (
                    if(half = '', part(h), part(h) % 12 + if(half = 'pm', 12, 0)) * {HOUR}
                    + part(m) * {MINUTE} + part(s) * {SECOND}
                )::BIGINT
            END AS clock,
            CASE WHEN zone IN ('z', 'utc', 'gmt') OR (utc AND zone = '') THEN 0 WHEN zone <> '' THEN (
                if(zone[1] = '-', -1, 1) * (part(zone[2:3]) * {HOUR} + part(ltrim(zone[4:], ':')) * {MINUTE})
            )::BIGINT END AS stated,
            CASE WHEN day = '' THEN coalesce(
                number(text) * unit,
                number(regexp_extract(text, '^(.*\d) ?[a-z]+$', 1)) * {units}[regexp_extract(text, '[a-z]+$')],
                span(regexp_extract(text, '{_ELAPSED}', ['d', 'sign', 'h', 'm', 's']), unit)
            ) END AS elapsed
        FROM parts LEFT JOIN days USING (day)
    """)


def _refuse_unread(db: Database, layout: Layout, relative: bool) -> None:
    name = layout.sheet.name
    unread = "clock IS NULL AND elapsed IS NULL"
    unitless = rf"{unread} AND regexp_full_match(text, '[-+]?\d*[.,]?\d+|-?\d+(:\d\d){{1,2}}')"
    for line, text in first_cell(db, "clocks", "text", unitless):
        raise NeedsMapping(
            f"{name}, line {line}: the time {text!r} has no date and no unit. If it counts from admission, set "
            'time_unit = "hours", "minutes" or the like. If it is a date, write it like 2024-01-31 14:00.'
        )
    for line, text in first_cell(db, "clocks", "text", f"({unread}) OR abs(elapsed) > {_CENTURY // 10}"):
        raise InputError(
            f"{name}, line {line}: {text!r} is not a date, or a time within ten years of admission. "
            "Write it like 2024-01-31 14:00, or leave it blank."
        )
    for line, text in first_cell(db, "clocks", "text", f"clock NOT BETWEEN {-_CENTURY} AND {5 * _CENTURY}"):
        raise InputError(f"{name}, line {line}: {text!r} is not between 1870 and 2470. Mend it or leave it blank.")
    if relative:
        for line, text in first_cell(db, "clocks", "text", "clock IS NOT NULL"):
            raise InputError(
                f"{name}, line {line}: {text!r} is a date, and this dataset's times count from admission. "
                "Load all the files into a new dataset, with an admission time for each stay."
            )
    else:
        for line, text in first_cell(db, "clocks", "text", "role = 'admitted_at' AND clock IS NULL"):
            raise InputError(f"{name}, line {line}: the admission time {text!r} should be a date, like the others.")


def _read_offsets(db: Database, layout: Layout, timezone: str | None) -> None:
    """Create `offsets`: how far the zone is `ahead` of UTC in each `quarter` that has a time with no offset."""
    name, choice = layout.sheet.name, layout.rule.repeated_hour
    local = f"(SELECT *, floor(clock / {_QUARTER})::BIGINT AS quarter FROM clocks WHERE stated IS NULL)"
    if not timezone:
        for line, text in first_cell(db, local, "text", "clock IS NOT NULL"):
            raise InputError(
                f"{name}, line {line}: {text!r} has no time zone. "
                "Give one with --timezone, such as UTC or Europe/Berlin, or as timezone in the mapping."
            )
    offsets = db.sql(f"SELECT DISTINCT quarter FROM {local} WHERE clock IS NOT NULL").df()
    wall = pd.DatetimeIndex((offsets["quarter"].to_numpy(np.int64) * _QUARTER).astype("datetime64[ms]"))
    for column, summer in (("a", True), ("b", False)):
        zoned = wall.tz_localize(timezone or "UTC", ambiguous=np.full(len(wall), summer), nonexistent="NaT")
        offsets[column] = (wall - zoned.tz_convert(None)) / pd.Timedelta(milliseconds=1)
    # The clock is further ahead of UTC the first time round.
    chosen = {"first": "greatest(a, b)", "second": "least(a, b)"}.get(choice or "", "if(a = b, a, NULL)")
    db.register("zoned", offsets)
    db.execute(f"CREATE OR REPLACE TABLE offsets AS SELECT quarter, a, ({chosen})::BIGINT AS ahead FROM zoned")
    db.unregister("zoned")
    joined = f"{local} JOIN offsets USING (quarter)"
    if choice != "leave out":
        for line, text in first_cell(db, joined, "text", "a IS NULL"):
            raise InputError(
                f"{name}, line {line}: {text!r} never happened in {timezone}, where the clocks went forward. "
                'Check the time zone, or set repeated_hour = "leave out".'
            )
        for line, text in first_cell(db, joined, "text", "ahead IS NULL"):
            raise NeedsMapping(
                f"{name}, line {line}: {text!r} happened twice in {timezone}, where the clocks went back. "
                'Add its offset, like +01:00, or set repeated_hour = "first", "second" or "leave out".'
            )
