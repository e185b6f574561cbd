"""Stage a sheet's measurements: each row of a long sheet, and each filled cell of a wide one."""

import logging

import pyarrow as pa

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import DAY
from wardgraph_etl.catalogue import features_by_name
from wardgraph_etl.sources.table.cells import first_cell, quoted
from wardgraph_etl.sources.table.layout import Layout, measured
from wardgraph_etl.sources.table.mapping import Column, milliseconds
from wardgraph_etl.sources.table.rows import matches, timed
from wardgraph_etl.spelling import name_key
from wardgraph_etl.staging import Staging

log = logging.getLogger(__name__)

MOST_NAMES = 100_000
_IGNORED = "ignored by the mapping"


def find_doubts(staging: Staging, layout: Layout) -> None:
    """Note each column with no unit whose median does not fit its feature's unit, but fits another."""
    for place, column in layout.columns.items():
        feature = column.role if column.role in ("height", "weight") else column.feature
        if feature and not column.unit and not column.leave_out and place not in layout.unit_columns:
            plain = " AND ".join(f"({rule}) IS NOT TRUE" for rule, _ in _exceptions(staging, layout, place)) or "true"
            [(median, count)] = staging.db.execute(f"""
                SELECT median(number(c{place})), count(*) FROM {layout.table}
                WHERE c{place} IS NOT NULL AND left_out IS NULL AND {plain}
            """).fetchall()
            evidence = (count, True) if feature in staging.settled else ()
            if median is not None and (units := staging.catalogue[feature].likelier_units(median, *evidence)):
                layout.doubts[place] = units


def stage_measurements(staging: Staging, layout: Layout, relative: bool) -> None:
    # A value dated only to the day may have been taken at any time of it.
    width = milliseconds(layout.rule.bin) if layout.rule.bin else f"if(time_is_date, {DAY}, NULL)"
    kind = "VIEW" if len(layout.measures) == 1 else "TABLE"
    staging.db.execute(f"""
        CREATE {kind} readings AS
        SELECT *, greatest(time + {width}, reported_at + if(reported_at_is_date, {DAY}, 0)) AS known_at
        FROM {timed(layout, relative, "time", "reported_at")}
    """)
    if not layout.rule.bin:
        staging.db.execute(f"""
            INSERT INTO notes SELECT 'measurements', 'a row dated only to the day, known at its end',
                {quoted(layout.sheet.name)}, line
            FROM readings WHERE time_is_date AND left_out IS NULL
        """)
    for place in layout.measures:
        column, name = layout.columns[place], layout.sheet.header[place]
        if column.role == "value":
            _name_items(staging, layout)
            rows = f"readings LEFT JOIN long_names ON spelling = {layout.cell('feature')}"
            unit = f"coalesce(own_unit, {quoted(column.unit)})"
            _stage_column(staging, layout, place, rows, "own_item", unit, "if(spelling IS NULL, 'no name', own_reason)")
        elif column.feature or first_cell(staging.db, "readings", f"c{place}", f"number(c{place}) IS NOT NULL"):
            rows = f"readings WHERE filled(c{place}) IS NOT NULL"
            item, unit, reason = map(quoted, (column.feature or name, column.unit, column.leave_out))
            _stage_column(staging, layout, place, rows, item, unit, reason)
        else:
            log.warning("%s: the column %r is not recognised and holds no number", layout.sheet.name, name)
    staging.db.execute(f"DROP {kind} readings")


def _stage_column(staging: Staging, layout: Layout, place: int, rows: str, item: str, unit: str, reason: str) -> None:
    cell, file = f"c{place}", quoted(layout.sheet.name)
    if place in layout.unit_columns:
        unit = f"coalesce(filled(c{layout.unit_columns[place]}), {unit})"
    for rule, column in reversed(_exceptions(staging, layout, place)):
        item = f"if({rule}, {quoted(column.feature) if column.feature else item}, {item})"
        unit = f"if({rule}, {quoted(column.unit) if column.feature or column.unit else unit}, {unit})"
        reason = f"if({rule}, {quoted(column.leave_out)}, {reason})"
    staging.db.execute(f"""
        INSERT INTO measurements BY NAME
        SELECT stay, patient, {item} AS item, {unit} AS unit, time AS measured_at, known_at, number({cell}) AS value,
            {file} AS file, line,
            coalesce(
                left_out, {reason}, untimed, if(value IS NULL AND filled({cell}) IS NOT NULL, 'not a number', NULL)
            ) AS reason
        FROM {rows}
    """)
    staging.db.execute(f"""
        INSERT INTO notes SELECT 'measurements', 'a bound such as <0.01, taken as its number', {file}, line
        FROM readings WHERE left({cell}, 1) IN ('<', '>', '≤', '≥') AND left_out IS NULL AND number({cell}) IS NOT NULL
    """)


def _exceptions(staging: Staging, layout: Layout, place: int) -> list[tuple[str, Column]]:
    """The rules under which a column means something else, each as a condition in SQL."""
    return [
        (matches(staging.db, layout, rows), column)
        for rows in layout.rule.rows
        for name, column in rows.columns.items()
        if layout.place_of(name) == place
    ]


def _name_items(staging: Staging, layout: Layout) -> None:
    """Register `long_names`: the item, unit and reason that go with each spelling in the feature column."""
    cell = layout.cell("feature")
    found = staging.db.execute(f"SELECT DISTINCT {cell} FROM {layout.table} LIMIT {MOST_NAMES + 1}").fetchall()
    if len(found) > MOST_NAMES:
        raise InputError(f"{layout.sheet.name} is over the limit of {MOST_NAMES:,} different feature names.")
    features = features_by_name(staging.catalogue)
    stated = {name_key(name): column for name, column in layout.rule.names.items()}
    rows = []
    for name in [name for (name,) in found if name]:
        column = stated.get(name_key(name)) or stated.get(name_key(name.removesuffix(".0"))) or Column()
        if column.role in ("height", "weight"):
            column = Column(feature=column.role, unit=column.unit)
        column = measured(name, column, features, staging.catalogue)
        reason = _IGNORED if column.role == "ignore" else column.leave_out
        rows.append(
            {"spelling": name, "own_item": column.feature or name, "own_unit": column.unit, "own_reason": reason}
        )
    schema = pa.schema(dict.fromkeys(["spelling", "own_item", "own_unit", "own_reason"], pa.string()))
    staging.db.register("long_names", pa.Table.from_pylist(rows, schema))
