"""What the published databases have in common: a folder of large CSV tables, scanned by DuckDB."""

import glob
import gzip
import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import HOUR
from wardgraph_etl.charting import CHARTING
from wardgraph_etl.settings_file import read_toml
from wardgraph_etl.sources.bounds import BOUND_NOTE, is_bound, without_sign
from wardgraph_etl.sources.compression import refuse_overpacked
from wardgraph_etl.staging import Staging

THERAPIES = read_toml(Path(__file__).parents[1] / "data" / "therapies.toml")

_MOST_COLUMNS = 2_000
_LONGEST_LINE = 1_000_000
# The types that the databases declare, by a column's name: how a cell is read, and what it should be.
# A subset that was saved by pandas or R has ids like 10006.0 or 1e+05.
_TYPES = {
    r"(?!uniquepid)\w+id|icd_version|hospital_expire_flag": ("try_cast({} AS BIGINT)::TEXT", "a whole number"),
    r"\w+offset": ("try_cast({} AS INT)", "a number of minutes"),
    r"\w+time|dob": ("dated({})", "a time like 2150-01-31 14:00:00"),
}
_TABLE = re.compile(r"(\w+)\.csv(\.gz)?")
_LIKE_A_TABLE = re.compile(r".+\.(csv|tsv|parquet|xlsx)(\.\w+)?", re.IGNORECASE)
# What follows the sign of a bound: its number, perhaps a star and a unit, and perhaps further sentences.
_AFTER_THE_SIGN = r"^(-?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?)\*?(?: ?[A-Za-z%/]+)?(?:\.?\s*$|\.\s)"


class Database:
    """The tables under a folder, by lower-case name. In SQL, `rows` is the table that is being read."""

    def __init__(self, staging: Staging, folder: Path, title: str, required: Sequence[str]) -> None:
        self._staging = staging
        self._title = title
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give the one that holds the tables of {title}.")
        self._paths: dict[str, Path] = {}
        self._read: set[str] = set()
        found_paths = sorted([*folder.glob("*"), *folder.glob("*/*")], key=lambda path: path.name.lower())
        self._files = [path for path in found_paths if path.is_file() and not path.name.startswith(".")]
        # Where a table is there both zipped and unzipped, the zipped one is as it was published.
        for path in self._files:
            if match := _TABLE.fullmatch(path.name.lower()):
                if self._paths.get(match[1], path).parent != path.parent:
                    raise InputError(f"{folder} holds two tables named {match[1]}. Give the folder of one database.")
                self._paths[match[1]] = path
        if missing := [name for name in required if name not in self._paths]:
            found = ", ".join(sorted(path.name for path in self._paths.values())[:30]) or "no CSV files"
            raise InputError(f"{title} needs {', '.join(missing)} (.csv or .csv.gz) in {folder}. Found: {found}.")

    def __contains__(self, table: str) -> bool:
        return table in self._paths

    def read(self, table: str, sql: str, optional: Collection[str] = ()) -> None:
        """Run SQL over one table, with `file` and `line` added.

        The table may be absent. So may its `optional` columns, which are then blank.
        """
        self._read.add(table)
        if (path := self._paths.get(table)) is None:
            return
        try:
            self._define_rows(path, optional)
            self._staging.record_input(path)
            self._staging.db.execute(sql)
        except duckdb.BinderException as error:
            column = re.search(r'(?:column|named) "(\w+)"', str(error), re.IGNORECASE)
            raise InputError(
                f"{path} is not a table of {self._title}: it has no column {column[1] if column else 'that is needed'}."
                " Its first line should be the published header, with commas."
            ) from error
        except (
            duckdb.DataError,
            duckdb.InvalidInputException,
            duckdb.IOException,
            OSError,
            EOFError,
            zlib.error,
        ) as error:
            if misfit := re.match(r"Invalid Input Error: (line \d+: \w+ should be .*)", str(error)):
                raise InputError(f"{path}, {misfit[1]}. Use the table as it was published.") from None
            # DuckDB's message quotes the row, so only its number is passed on.
            line = re.search(r"Line: (\d+)", str(error))
            raise InputError(
                f"{path} is damaged or unreadable{f' at line {line[1]}' if line else ''}. It should be UTF-8, with "
                f"commas, one kind of line end, the header's cells on every line, "
                f"and lines under {_LONGEST_LINE:,} bytes."
            ) from error

    def record_skipped(self) -> None:
        """Record why each table that has not been read by now is skipped."""
        for path in self._files:
            if _LIKE_A_TABLE.fullmatch(path.name) and (reason := self._why_skipped(path)):
                self._staging.skipped[path.name] = reason

    def _why_skipped(self, path: Path) -> str | None:
        match = _TABLE.fullmatch(path.name.lower())
        if match is None:
            return "only a .csv or .csv.gz file with its published name is read"
        table = match[1]
        if table in self._read:
            return None if self._paths[table] == path else f"{self._paths[table].name} is read in its place"
        reasons: dict[str, str] = CHARTING["skipped_tables"]
        return next(reason for reason, pattern in reasons.items() if re.fullmatch(pattern, table))

    def _define_rows(self, path: Path, optional: Collection[str]) -> None:
        refuse_overpacked(path)
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rb") as file:
            header = file.readline(_LONGEST_LINE)
        if header.count(b",") >= _MOST_COLUMNS:
            raise InputError(f"{path} is over the limit of {_MOST_COLUMNS:,} columns.")
        scan = f"""read_csv({quoted(glob.escape(str(path)))}, header = true, all_varchar = true, delim = ',',
            quote = '"', escape = '"', skip = 0, comment = '', nullstr = ['', 'NA', 'NULL'],
            max_line_size = {_LONGEST_LINE})"""
        names = self._staging.db.sql(f"FROM {scan}").columns
        columns = [_typed(name) for name in names if re.fullmatch(r"\w+", name)]
        present = {name.lower() for name in names}
        columns += [f"NULL::TEXT AS {name}" for name in optional if name not in present]
        self._staging.db.execute(f"""
            CREATE OR REPLACE TEMP VIEW rows AS SELECT {", ".join([*columns, "line"])}, {quoted(path.name)} AS file
            FROM (SELECT row_number() OVER () + 1 AS line, * FROM {scan})
        """)


def _typed(name: str) -> str:
    """A column in SQL. A cell of the wrong type is refused: read as a blank, a report time would count too early."""
    cell = f'"{name}"'
    for pattern, (cast, kind) in _TYPES.items():
        if re.fullmatch(pattern, name.lower()):
            refusal = f"error('line ' || line || ': {name} should be {kind}')"
            return f"coalesce({cast.format(cell)}, CASE WHEN trim({cell}) <> '' THEN {refusal} END) AS {cell}"
    return cell


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def define_macros(staging: Staging) -> None:
    staging.db.execute(f"""
        -- DuckDB would read 10/11/12 as a date in the year 10.
        CREATE TEMP MACRO dated(text) AS CASE WHEN text LIKE '____-%' THEN try_cast(text AS TIMESTAMP) END;
        CREATE TEMP MACRO number(text) AS CASE WHEN isfinite(try_cast(text AS DOUBLE))
            THEN try_cast(text AS DOUBLE) END;
        CREATE TEMP MACRO bound(text) AS CASE WHEN {is_bound("text")}
            THEN number(replace(regexp_extract({without_sign("text")}, '{_AFTER_THE_SIGN}', 1), ',', '')) END;
        CREATE TEMP MACRO unit_of(text) AS nullif(trim(text), '');
        CREATE TEMP MACRO sex_of(text) AS CASE upper(text[1]) WHEN 'F' THEN 'female' WHEN 'M' THEN 'male' END;
        CREATE TEMP TABLE sessions (stay TEXT, item TEXT, began BIGINT, ended BIGINT, file TEXT, line BIGINT);
    """)


def bound_reason(text: str) -> str:
    """Return SQL for the `reason` that marks a row whose text is a bound, until `note_bounds` clears it."""
    return f"CASE WHEN bound({text}) NOT NULL THEN '{BOUND_NOTE}' END"


def note_bounds(staging: Staging, vocabulary: str) -> None:
    """Count the marked rows whose items are in the catalogue, and clear every mark."""
    items = [item for feature in staging.catalogue.values() for item in feature.ids.get(vocabulary, [])]
    staging.db.execute(
        "INSERT INTO notes SELECT 'measurements', reason, file, line FROM measurements WHERE reason = ? AND item IN ?",
        [BOUND_NOTE, items],
    )
    staging.db.execute("UPDATE measurements SET reason = NULL WHERE reason = ?", [BOUND_NOTE])


def first_match(patterns: Mapping[str, str], text: str) -> str:
    """Return SQL for the first key whose regular expression matches the whole text."""
    cases = (f"WHEN regexp_full_match({text}, {quoted(pattern)}) THEN '{key}'" for key, pattern in patterns.items())
    return f"CASE {' '.join(cases)} END"


def therapy_sql(kind: str, column: str) -> str:
    """SQL for the flag that a column's text means, by one table of `data/therapies.toml`."""
    return first_match(THERAPIES[kind], column)


def assumed_duration(flag: str) -> str:
    """Return SQL for how long a therapy lasts, in milliseconds, when its end is not on record."""
    cases = " ".join(f"WHEN '{name}' THEN {hours * HOUR}" for name, hours in THERAPIES["assumed_hours"].items())
    return f"CASE {flag} {cases} END"


def stage_sessions(staging: Staging) -> None:
    """Each row of `sessions` switches a flag on, then off unless another session has begun or the patient has died."""
    staging.db.execute(f"""
        UPDATE sessions SET ended = began + {assumed_duration("item")} WHERE ended IS NULL;
        INSERT INTO measurements BY NAME SELECT stay, item, began AS measured_at, 1 AS value, file, line FROM sessions;
        INSERT INTO measurements BY NAME
        SELECT DISTINCT stay, item, ended AS measured_at, 0 AS value, 'ends of therapy sessions' AS file FROM sessions a
        WHERE ended > began AND NOT EXISTS (
            FROM sessions b WHERE b.stay = a.stay AND b.item = a.item AND b.began <= a.ended AND b.ended > a.ended
        ) AND NOT EXISTS (
            FROM outcomes o
            WHERE o.stay = a.stay AND o.outcome = 'death' AND o.date_only IS NOT TRUE AND o.ended_at <= a.ended
        )
    """)
