"""Stage the ICD codes in a sheet's columns of diagnoses."""

import re

from wardgraph_etl.sources.table.cells import Database, provenance
from wardgraph_etl.sources.table.layout import IGNORE, Layout
from wardgraph_etl.sources.table.mapping import Column
from wardgraph_etl.sources.table.rows import timed
from wardgraph_etl.spelling import name_key

_ICD9 = r"\d{3,5}|\d{1,3}\.\d{1,2}|V\d\d(\.?\d{1,2})?|E\d{3}(\.?\d)?"
_ICD10 = r"[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?"
# A spreadsheet drops the zeros before 038.9, but its point shows where they were.
_WITH_LEADING_ZEROS = r"if(regexp_matches(code, '^\d\d?\.'), repeat('0', 4 - strpos(code, '.')) || code, code)"
_LEAST_SHARE_OF_CODES = 0.5


def check_diagnoses(db: Database, layout: Layout) -> None:
    """Leave a guessed column unread unless it holds ICD codes, and ask for their version where nothing tells it."""
    for place in layout.guessed.intersection(layout.places("diagnosis")):
        [(share,)] = db.execute(f"SELECT avg((fits_9 OR fits_10)::INT) FROM {_codes(layout.table, place)}").fetchall()
        if (share or 0) < _LEAST_SHARE_OF_CODES:
            del layout.columns[place]

    for place in layout.places("diagnosis"):
        header = layout.sheet.header[place]
        if _stated_version(layout, place) or layout.has("icd_version"):
            continue
        codes = _codes(layout.table, place)
        [(nines, tens, either, dotted)] = db.execute(f"""
            SELECT bool_or(fits_9 AND NOT fits_10), bool_or(fits_10 AND NOT fits_9),
                min(code) FILTER (fits_9 AND fits_10), bool_or(contains(code, '.'))
            FROM {codes}
        """).fetchall()
        # Bare numbers could as well be a hospital's own codes.
        may_be_local = nines and not tens and not dotted and place in layout.guessed and "icd" not in header.lower()
        if may_be_local or (either and nines == tens):
            layout.ask(
                f"{layout.sheet.name}: are the codes in {header!r} ICD-9 or ICD-10? "
                'Set icd_version = 9 or 10, or the column to "ignore".',
                [place],
                "icd_version",
            )
            layout.offer(place, Column(role="diagnosis"), IGNORE)


def stage_diagnoses(db: Database, layout: Layout, relative: bool) -> None:
    """Stage each code once a stay. It is known when its stay ends, unless a sheet of diagnoses gives a report time."""
    rows = timed(layout, layout.facts, relative, "reported_at")
    known_at = "NULL::BIGINT" if layout.measures else "reported_at"
    for place in layout.places("diagnosis"):
        version = _stated_version(layout, place) or "NULL"
        own_version = f"try_cast(regexp_extract({layout.cell('icd_version')}, '9|10') AS INT)"
        db.execute(f"""
            INSERT INTO diagnoses BY NAME
            SELECT stay, 'icd' || version AS system, known_at, {provenance(layout.sheet, "first_line")},
                if(version = 9, {_WITH_LEADING_ZEROS}, code) AS code,
                coalesce(left_out, if((version = 9 AND fits_9) OR (version = 10 AND fits_10), NULL, 'not an ICD code'))
                    AS reason
            FROM (
                SELECT stay, code, fits_9, fits_10, left_out, version, {known_at} AS known_at, min(line) AS first_line
                FROM (
                    SELECT *, coalesce({own_version}, {version}, CASE
                        WHEN fits_9 <> fits_10 THEN if(fits_9, 9, 10)
                        WHEN fits_9 THEN if(bool_or(fits_10 AND NOT fits_9) OVER (), 10, 9)
                    END) AS version
                    FROM {_codes(rows, place)}
                )
                GROUP BY ALL
            )
        """)


def _stated_version(layout: Layout, place: int) -> int | None:
    in_header = re.search("icd(9|10)", name_key(layout.sheet.header[place]))
    return layout.rule.icd_version or (int(in_header[1]) if in_header else None)


def _codes(rows: str, place: int) -> str:
    """Return SQL for a row for each code in a column, with the versions that it fits. A cell may list several."""
    return f"""(
        SELECT *, regexp_full_match(code, '{_ICD9}') AS fits_9, regexp_full_match(code, '{_ICD10}') AS fits_10
        FROM (SELECT *, upper(trim(unnest(regexp_split_to_array(filled(c{place}), '[;|]|, ?')))) AS code FROM {rows})
        WHERE code <> ''
    )"""
