"""Stage a sheet's measurements: each row of a long sheet, and each filled cell of a wide one."""

from dataclasses import asdict

import pyarrow as pa

from wardgraph_cypher.times import DAY
from wardgraph_etl.sources.bounds import BOUND_NOTE, is_bound
from wardgraph_etl.sources.table.cells import Database, provenance
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.mapping import milliseconds
from wardgraph_etl.sources.table.names import BLOOD_PRESSURE, PRESSURE_FEATURES, PRESSURES
from wardgraph_etl.sources.table.readings import Reading, kind_sql
from wardgraph_etl.sources.table.rows import timed

# `part` is which number of a cell like 128/76 a row takes, from 1.
_MEANINGS = pa.schema(
    dict.fromkeys(["name", "code", "unit", "specimen"], pa.string())
    | dict.fromkeys(["rule", "part"], pa.int32())
    | dict.fromkeys(["own_item", "own_label", "own_unit", "own_reason"], pa.string())
)


def stage_measurements(db: Database, layout: Layout, readings: list[Reading], relative: bool) -> None:
    """Stage every value of a sheet as its reading says."""
    # A value dated only to the day may have been taken at any time of it.
    width = milliseconds(layout.rule.bin) if layout.rule.bin else f"if(time_is_date, {DAY}, NULL)"
    kind = "VIEW" if len(layout.measures) == 1 else "TABLE"
    db.execute(f"""
        CREATE {kind} timed_rows AS
        SELECT *, greatest(time + {width}, reported_at + if(reported_at_is_date, {DAY}, 0)) AS known_at
        FROM {timed(layout, layout.table, relative, "time", "reported_at")}
    """)
    has_bare_dates = db.execute(f"FROM {layout.table}_moments WHERE role = 'time' AND date_only LIMIT 1").fetchall()
    if has_bare_dates and not layout.rule.bin:
        _note(db, layout, "timed_rows", "a row dated only to the day, known at its end", "time_is_date")
    staged = []
    for place in layout.measures:
        own = [reading for reading in readings if reading.place == place]
        if own and (place not in layout.unknown or holds_numbers(own)):
            _stage_column(db, layout, place, own)
            staged.append(f"c{place}")
    if staged:
        cells = f"(UNPIVOT (SELECT line, left_out, {', '.join(staged)} FROM {layout.table}) ON {', '.join(staged)})"
        _note(db, layout, cells, BOUND_NOTE, f"{is_bound('value')} AND number(value) NOT NULL")
    db.execute(f"DROP {kind} timed_rows")


def holds_numbers(readings: list[Reading]) -> bool:
    """Say whether any of these readings has a number."""
    return any(reading.sizes.values for reading in readings)


def _stage_column(db: Database, layout: Layout, place: int, readings: list[Reading]) -> None:
    cell = f"c{place}"
    db.register("meanings", pa.Table.from_pylist([row for one in readings for row in _meanings(one)], _MEANINGS))
    same_kind = [f"m.{field} IS NOT DISTINCT FROM {sql}" for field, sql in kind_sql(db, layout, place).items()]
    is_long = layout.columns[place].role == "value"
    value = f"number({cell})"
    if any(reading.feature == BLOOD_PRESSURE for reading in readings):
        extracted = ", ".join(f"regexp_extract({cell}, '{PRESSURES}', {part})" for part in (1, 2, 3))
        value = f"if(part IS NULL, {value}, try_cast(replace([{extracted}][part], ',', '.') AS DOUBLE))"
    db.execute(f"""
        INSERT INTO measurements BY NAME
        SELECT stay, patient, own_item AS item, own_label AS label, own_unit AS unit, time AS measured_at, known_at,
            {value} AS value, {provenance(layout.sheet)},
            coalesce(
                left_out, own_reason, untimed, if(value IS NULL AND filled({cell}) NOT NULL, 'not a number', NULL)
            ) AS reason
        FROM timed_rows JOIN meanings m ON {" AND ".join(same_kind) or "true"}
        WHERE ({is_long} OR filled({cell}) NOT NULL) AND (coalesce(part, 1) = 1 OR {value} NOT NULL)
    """)
    db.unregister("meanings")


def _meanings(reading: Reading) -> list[dict[str, object]]:
    """Return the rows of `meanings` for a reading: one, or one for each number of a blood pressure."""
    row = asdict(reading.kind) | {"own_unit": reading.unit, "own_reason": reading.reason}
    if reading.feature:
        # Its own name tells an arterial pressure from a cuff's, so that the later is not taken for a correction.
        row["own_label"] = reading.name
    if reading.feature == BLOOD_PRESSURE:
        return [row | {"own_item": item, "part": part} for part, item in enumerate(PRESSURE_FEATURES, start=1)]
    return [row | {"own_item": reading.feature or reading.name or None}]


def _note(db: Database, layout: Layout, rows: str, note: str, condition: str) -> None:
    db.execute(f"""
        INSERT INTO notes SELECT 'measurements', '{note}', {provenance(layout.sheet)}
        FROM {rows} WHERE left_out IS NULL AND {condition}
    """)
