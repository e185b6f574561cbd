"""Read each distinct text in a sheet's columns of times as a time on the wall, or as the time since admission."""

import re

from wardgraph_cypher.times import DAY, HOUR, MINUTE, SECOND
from wardgraph_etl.sources.table.cells import Database, quoted
from wardgraph_etl.sources.table.names import TIME_UNITS

TWENTY_YEARS = 7_305 * DAY

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|\d\d?[- /.]{{0,2}}{_MONTH}[- ,/.]*\d\d(?:\d\d)?|{_MONTH}\.? +\d\d?,? \d{{4}}"
)
# HL7, DICOM and the basic form of ISO 8601 write a date as 20210301.
COMPACT_DATE = r"((?:1[89]|2[0-4])\d\d)(0[1-9]|1[0-2])([0-3]\d)"
_ZONE = r"z|utc|gmt|[-+][01]\d(?::?[0-5]\d)?"
_CLOCK = r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?"
_MOMENT = rf"^({DATE})(?:(?:,? +|t|:){_CLOCK} ?({_ZONE})?)?$"
_ELAPSED = r"^(?:(-?\d+) days?,? \+?)?(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"

# These rewrite other spellings as the usual one, in this order. Each has a condition, a pattern and its result.
_ENDING = rf"( ?(?:[ap]m)? ?(?:{_ZONE})?)$"
# With a unit, digits count from admission. The admission itself cannot.
_UNITLESS = "(unit IS NULL OR role = 'admitted_at')"
_RESPELLINGS = [
    # 20210301083000, from HL7 and DICOM
    (_UNITLESS, rf"^{COMPACT_DATE}(\d{{4}}(?:\d\d(?:[.,]\d+)?)?){_ENDING}", r"\1-\2-\3 \4\5"),
    (_UNITLESS, rf"^{COMPACT_DATE}($|[ t].*)", r"\1-\2-\3\4"),
    # 08.30.00, from Oracle and Db2
    ("true", rf"^({DATE})[- t]+(\d\d?)\.(\d\d)\.(\d\d(?:[.,]\d+)?){_ENDING}", r"\1 \2:\3:\4\5"),
    # 083000, then 8.30, 8h30 and 0830
    (_UNITLESS, rf"^({DATE})[ t]+(\d\d)(\d\d)(\d\d(?:[.,]\d+)?){_ENDING}", r"\1 \2:\3:\4\5"),
    (_UNITLESS, rf"^({DATE})[ t]+(\d\d?)[.h]?(\d\d){_ENDING}", r"\1 \2:\3\4"),
    # A year or month of birth is read as its first day.
    ("role = 'born_at'", r"^(\d{4})$", r"\1-01-01"),
    ("role = 'born_at'", r"^(\d{4})[-/.](\d\d?)$", r"\1-\2-01"),
]

_NAMED = ["%d %b %y", "%d %b %Y", "%d %B %y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%y", "%d%b%Y"]
_DAY_FIRST = ["%d %m %y", "%d %m %Y"]
_MONTH_FIRST = ["%m %d %y", "%m %d %Y"]

EXCEL_DAYS = "excel days"
# Formats that count from an origin: the milliseconds in one, and the count at the start of 1970.
COUNTS = {
    "%s": (SECOND, 0),
    "epoch seconds": (SECOND, 0),
    "epoch milliseconds": (1, 0),
    EXCEL_DAYS: (DAY, 25_569),
}
_CODES = re.compile(r"(?:[^%]|%[aAbBdfHIjmMpSyYzZ%])+")


def is_date_format(time_format: str) -> bool:
    """Say whether a `time_format` is made of known codes, and gives a whole date."""
    codes = set(re.findall("%(.)", time_format))
    has_day = "j" in codes or ("d" in codes and codes & set("mbB"))
    return time_format in COUNTS or bool(_CODES.fullmatch(time_format) and codes & set("yY") and has_day)


def is_clock_format(time_format: str) -> bool:
    """Say whether a `time_format` gives only a time of day."""
    return bool(re.fullmatch(r"[^%]*%[HI](?:[^%]|%[MSfp])*", time_format))


def read_parts(db: Database, texts: str, time_format: str | None) -> None:
    """Create `parts`: each of the `texts` with its `day`, hour and so on, or as `formatted` by the mapping's format.

    A column in which any text fits that format is read by it alone, so that no text is read in another order.
    """
    # A column of whole numbers with a blank in it is often saved with decimals.
    spelled = r"SELECT *, regexp_replace(lower(text), '^(\d{4,})\.0$', '\1') AS spelled FROM " + f"({texts})"
    for condition, spelling, usual in _RESPELLINGS:
        # Most columns are written like 2021-03-01 08:30, and are spared the slow patterns.
        wanted = f"{condition} AND spelled NOT LIKE '____-__-_____:__%'"
        respelled = f"CASE WHEN {wanted} THEN regexp_replace(spelled, '{spelling}', '{usual}') ELSE spelled END"
        spelled = f"SELECT * REPLACE ({respelled} AS spelled) FROM ({spelled})"
    formatted, dated = _formatted(time_format)
    by_format = "count(formatted) OVER (PARTITION BY role) > 0" if time_format else "false"
    in_utc = re.search("%[szZ]|^epoch", time_format or "")
    db.execute(f"""
        CREATE OR REPLACE TABLE parts AS
        SELECT *, by_format AND {bool(in_utc)} AND dated IS NULL AS formatted_in_utc, unnest(
            regexp_extract(if(by_format, '', spelled), '{_MOMENT}', ['day', 'h', 'm', 's', 'half', 'zone'])
        )
        FROM (
            SELECT *, {by_format} AS by_format
            FROM (SELECT *, {dated} AS dated, coalesce({formatted}, dated) AS formatted FROM ({spelled}))
        )
    """)


def _formatted(time_format: str | None) -> tuple[str, str]:
    """Return SQL for a text's milliseconds by a whole format, and by just its date."""
    nothing = "NULL::BIGINT"
    if not time_format:
        return nothing, nothing
    if time_format in COUNTS:
        size, origin = COUNTS[time_format]
        counted = f"(number(text) - {origin}) * {size}"
        # A column with small numbers counts from admission, and four digits are a year of birth.
        is_count = f"if(role = 'born_at', length(text) <> 4, min({counted}) OVER (PARTITION BY role) > {TWENTY_YEARS})"
        # A fraction of a day is not exact, so it is taken to the second.
        digits = -3 if size == DAY else 0
        return f"CASE WHEN {is_count} THEN try_cast(round({counted}, {digits}) AS BIGINT) END", nothing

    def parsed(codes: str) -> str:
        return f"epoch_ms(try_strptime(text, {quoted(codes)}))"

    date_format = re.sub(r"[^%\w]*T?%[HI].*", "", time_format)
    if not re.search("%[HI]", time_format):
        return nothing, parsed(time_format)
    return parsed(time_format), parsed(date_format) if is_date_format(date_format) else nothing


def read_days(db: Database) -> None:
    """Create `days`: each `day` as a `plain` date where it can be only one, and else in each order."""
    db.execute(rf"""
        CREATE OR REPLACE TABLE days AS
        SELECT *, CASE WHEN regexp_full_match(day, '\d{{4}}.*') THEN try_strptime(spaced, '%Y %m %d')
                ELSE try_strptime(spaced, {_NAMED}) END AS plain,
            try_strptime(spaced, {_DAY_FIRST}) AS day_first,
            try_strptime(spaced, {_MONTH_FIRST}) AS month_first,
            try_strptime(day, '%y-%m-%d') AS year_first
        FROM (
            SELECT day, regexp_replace(regexp_replace(day, '[-/., ]+', ' ', 'g'), 'sept\b', 'sep') AS spaced,
                min(line) AS line, arg_min(role, line) AS role
            FROM parts WHERE day <> '' GROUP BY day
        )
    """)


def read_clocks(db: Database, order: str) -> None:
    """Create `clocks`, given the `order` of day and month.

    `clock` is the time on the wall, and `stated` the offset that the text gives. An `untimed` text has only a date.
    """
    units = f"MAP {{{', '.join(f'{quoted(name)}: {size}::DOUBLE' for name, size in TIME_UNITS.items())}}}"
    db.execute(rf"""
        CREATE OR REPLACE TEMP MACRO part(x) AS coalesce(try_cast(replace(x, ',', '.') AS DOUBLE), 0);
        CREATE OR REPLACE TEMP MACRO span(p, unit) AS CASE WHEN p.h <> '' AND (p.d <> '' OR unit IS NOT NULL) THEN
            part(p.d) * {DAY}
            + if(p.sign = '-', -1, 1) * (part(p.h) * {HOUR} + part(p.m) * {MINUTE} + part(p.s) * {SECOND})
        END;
        CREATE OR REPLACE TABLE clocks AS
        SELECT parts.role, text, parts.line, day, by_format, if(by_format, dated IS NOT NULL, h = '') AS untimed,
            CASE WHEN by_format THEN formatted
                WHEN part(h) <= if(half = '', 23, 12) OR (h = '24' AND part(m) + part(s) = 0 AND half = '') THEN
                epoch_ms(coalesce(plain, {order.replace(" ", "_")})) + (
                    if(half = '', part(h), part(h) % 12 + if(half = 'pm', 12, 0)) * {HOUR}
                    + part(m) * {MINUTE} + part(s) * {SECOND}
                )::BIGINT
            END AS clock,
            CASE WHEN zone IN ('z', 'utc', 'gmt') OR (utc AND zone = '') OR formatted_in_utc THEN 0
                WHEN zone <> '' THEN (
                    if(zone[1] = '-', -1, 1) * (part(zone[2:3]) * {HOUR} + part(ltrim(zone[4:], ':')) * {MINUTE})
                )::BIGINT
            END AS stated,
            CASE WHEN day = '' AND NOT by_format AND parts.role <> 'born_at' THEN coalesce(
                number(text) * unit,
                number(regexp_extract(text, '^(.*\d) ?[a-z]+$', 1)) * {units}[regexp_extract(text, '[a-z]+$')],
                span(regexp_extract(text, '{_ELAPSED}', ['d', 'sign', 'h', 'm', 's']), unit)
            ) END AS elapsed
        FROM parts LEFT JOIN days USING (day)
    """)
