"""A sheet's rows as a DuckDB table of tidy text: `line`, and `c0`, `c1`, ... with null for a blank."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import pandas as pd

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.overlap import one_ahead
from wardgraph_etl.sources.table.files import LINES_A_FILE, Sheet, open_file, open_frame
from wardgraph_etl.sources.table.headers import BLANKS
from wardgraph_etl.spelling import name_key

Database = duckdb.DuckDBPyConnection

_MOST_LINES_IN_MEMORY = 5_000_000
# The clients of SQL Server and PostgreSQL end a result with a line like `(12 rows affected)`.
_IS_A_COUNT_OF_ROWS = r"len(cells) = 1 AND regexp_full_match(cells[1], '\(\d+ rows?( affected)?\)')"

# Full-width letters, no-break spaces and the minus sign, and what they stand for.
_ODD = "".join(map(chr, range(0xFF01, 0xFF5F))) + "\u00a0\u202f\u2009\u3000\u2212"
_PLAIN = "".join(map(chr, range(0x21, 0x7F))) + "    -"


def quoted(text: str | None) -> str:
    """A literal in SQL."""
    return "NULL::TEXT" if text is None else "'" + text.replace("\0", "").replace("'", "''") + "'"


def listed(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(quoted, texts))}]::TEXT[]"


def file_number(line: str = "line") -> str:
    """Return SQL for which of a sheet's files a row is in, from 0, given SQL for its line in the table of cells."""
    return f"(({line}) // {LINES_A_FILE})"


def provenance(sheet: Sheet, line: str = "line") -> str:
    """Return SQL for the `file` and `line` of a staged row, given SQL for its line in the table of cells."""
    if not sheet.files:
        return f"{quoted(sheet.name)} AS file, {line} AS line"
    file = f"getvariable('files_{sheet.files_key}')[{file_number(line)} + 1]"
    return f"{file} AS file, ({line}) % {LINES_A_FILE} AS line"


def define_macros(db: Database) -> None:
    db.execute(rf"""
        CREATE OR REPLACE TEMP MACRO tidy(x) AS CASE
            -- Most cells of an hourly table may be NaN, so it takes the quick way that a blank does.
            WHEN x IN ('', 'NaN') THEN NULL
            WHEN regexp_full_match(x, '[!-~]([ -~]*[!-~])?') THEN x
            ELSE nullif(trim(nfc_normalize(
                translate(regexp_replace(x, '[\x00-\x1f]+', ' ', 'g'), {quoted(_ODD)}, {quoted(_PLAIN)})
            )), '')
        END;
        CREATE OR REPLACE TEMP MACRO filled(x) AS CASE
            WHEN lower(x) NOT IN ({", ".join(map(quoted, BLANKS))}) THEN x
        END;
        -- 12.0 is 12, and so is 1.20E+01. 1.2E+05 has lost digits, and stays as it is.
        CREATE OR REPLACE TEMP MACRO whole(x) AS CASE
            WHEN NOT contains(x, '.') THEN x
            WHEN regexp_full_match(x, '-?\d+\.0+') THEN split_part(x, '.', 1)
            WHEN regexp_full_match(x, '\d\.\d+[eE]\+0?\d')
                AND length(regexp_extract(x, '\.(\d+)', 1)) >= try_cast(right(x, 1) AS INT)
                THEN try_cast(try_cast(x AS DOUBLE) AS BIGINT)::TEXT
            ELSE x
        END;
        CREATE OR REPLACE TEMP MACRO word(x) AS coalesce(lower(whole(rtrim(filled(x), '.'))), '');
    """)


def copy_cells(db: Database, sheet: Sheet, table: str, most_lines: int | None = None) -> None:
    """Empty rows are left out, and so are repeats of the header, as in files that were joined."""
    header = sheet.header[: sheet.id_place]
    width = len(header)
    named = max((place + 1 for place, name in enumerate(header) if name), default=0)
    columns = [f"c{place}" for place in range(len(sheet.header))]
    db.execute(f"CREATE TABLE {table} (line BIGINT, {', '.join(f'{column} TEXT' for column in columns)})")
    tidied = ", ".join(f"tidy(cells[{place + 1}]) AS c{place}" for place in range(width))
    if sheet.id_place is not None:
        tidied += ", tidy(id)"
    if sheet.files:
        # Thousands of names would be slow to parse again in each statement that needs them.
        db.execute(f"SET VARIABLE files_{sheet.files_key} = {listed(sheet.files)}")
    for batch in one_ahead(sheet.batches()):
        if most_lines and len(batch) and batch["line"][-1].as_py() > most_lines:
            raise InputError(f"{sheet.name} is over the limit of {most_lines:,} lines.")
        db.register("rows_read", batch)
        db.execute(f"CREATE OR REPLACE TEMP VIEW batch AS FROM rows_read WHERE NOT ({_IS_A_COUNT_OF_ROWS})")
        for line, count in db.execute(f"""
            SELECT line, len(cells) FROM (FROM batch WHERE len(cells) <> {width})
            WHERE tidy(array_to_string(CASE WHEN len(cells) < {named} THEN cells ELSE cells[{width + 1}:] END, ''))
                IS NOT NULL
            ORDER BY line LIMIT 1
        """).fetchall():
            raise InputError(
                f"{sheet.where(line)} has {count} cells and the header has {width}. "
                "Complete or remove the line, and put quotes round any cell that holds the separator."
            )
        db.execute(f"""
            INSERT INTO {table} FROM (SELECT line, {tidied} FROM batch WHERE cells <> {listed(header)})
            WHERE coalesce({", ".join(columns[:width])}) IS NOT NULL
        """)
        db.execute("DROP VIEW batch")
        db.unregister("rows_read")


def first_cell(db: Database, table: str, cell: str, condition: str) -> list[tuple[int, str]]:
    """The line and text of the first cell that meets a condition, if there is one."""
    return db.execute(f"SELECT line, left({cell}, 80) FROM {table} WHERE {condition} ORDER BY line LIMIT 1").fetchall()


def read_columns(table: Path | str | pd.DataFrame, columns: Sequence[str], name: str = "The table") -> pd.DataFrame:
    """Those columns of any table that `load table` can open, as text, indexed by line. A blank is ''.

    Names match whatever their case and spacing. `name` is what messages call a DataFrame.
    """
    keys = [name_key(column) for column in columns]
    sheets = [open_frame(name, table)] if isinstance(table, pd.DataFrame) else open_file(Path(table), keys)
    fitting = [sheet for sheet in sheets if all([*map(name_key, sheet.header)].count(key) == 1 for key in keys)]
    if len(fitting) > 1:
        raise InputError(f"{table} has the columns {' and '.join(columns)} on several sheets. Keep one.")
    if not fitting:
        raise InputError(
            f"{sheets[0].name} should have the columns {' and '.join(columns)}, once each. "
            f"Found: {', '.join(sheets[0].header[:20])[:300]}."
        )
    found = [name_key(column) for column in fitting[0].header]
    with duckdb.connect() as db:
        define_macros(db)
        copy_cells(db, fitting[0], "cells", _MOST_LINES_IN_MEMORY)
        chosen = ", ".join(f"coalesce(whole(c{found.index(key)}), '')" for key in keys)
        frame = db.sql(f"SELECT line, {chosen} FROM cells ORDER BY line").df()
    return frame.set_index("line").set_axis(list(columns), axis="columns")
