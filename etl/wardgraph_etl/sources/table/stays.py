"""Stage a sheet's stays. A fact that a sheet repeats on each row of a stay is one row."""

from wardgraph_cypher.times import DAY
from wardgraph_etl.catalogue import Catalogue
from wardgraph_etl.sources.table.cells import Database, first_cell, provenance, quoted
from wardgraph_etl.sources.table.codes import race_sql, sex_sql
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.names import AGE_UNITS
from wardgraph_etl.sources.table.rows import commonest_cells, timed
from wardgraph_etl.staging import RELATIVE_ORIGIN, Staging

_SIZES = ("height", "weight")


def ask_about_sizes(db: Database, layout: Layout, catalogue: Catalogue) -> None:
    """Ask about an age, height or weight that is no number, or is in no known unit."""
    for role in ("age", *_SIZES):
        if not layout.has(role):
            continue
        given = _units_of(db, layout, role)
        if role == "age":
            units = ["years", "months", "weeks", "days"]
            unknown = [unit for unit in given if unit.lower() not in AGE_UNITS]
        else:
            units = [catalogue[role].unit, *catalogue[role].conversions]
            unknown = [unit for unit in given if catalogue[role].conversion(unit) is None]
        if unknown:
            text = f"{layout.sheet.name}: {unknown[0]!r} is not a unit of {role}. Use one of {', '.join(units)}."
            layout.ask(text, layout.places(role))
            continue

        cell = f"filled({layout.cell(role)})"
        number = _age(layout) if role == "age" else f"number({cell})"
        is_unread = f"left_out IS NULL AND lower({cell}) <> 'unknown' AND {number} IS NULL"
        for line, text in first_cell(db, layout.table, cell, is_unread):
            layout.ask(
                f"{layout.sheet.where(line)}: the {role} {text!r} is not a number. "
                'Mend it, list it in `blanks`, or set its column to "ignore".',
                layout.places(role),
                "blanks",
            )


def stage_stays(staging: Staging, layout: Layout, relative: bool, adds_stays: bool) -> None:
    """Stage what a sheet says of each stay, and note its dates of birth in `births`.

    Unless it `adds_stays`, its rows count only for stays that another sheet or the graph has.
    """
    db = staging.db
    unstated = RELATIVE_ORIGIN if relative and adds_stays else "NULL"
    is_known = "true" if adds_stays else "stay IN (SELECT stay FROM known_stays)"
    db.execute(f"""
        CREATE OR REPLACE TABLE described AS
        SELECT stay, patient, coalesce(admitted_at, {unstated}) AS admitted_at, born_at,
            {_age(layout)} AS age, {", ".join(_size(db, layout, staging.catalogue, role) for role in _SIZES)},
            nullif({sex_sql(db, layout)}, 'unknown') AS sex, {race_sql(db, layout)} AS race,
            {first_line(layout)} AS first_line,
            CASE WHEN left_out NOT NULL THEN left_out
                WHEN untimed NOT NULL THEN untimed
                WHEN stay IS NULL THEN 'no stay id'
                WHEN NOT {is_known} THEN 'its stay is unknown'
            END AS reason
        FROM {timed(layout, layout.facts, relative, "admitted_at", "born_at")} r
        GROUP BY ALL;

        INSERT INTO stays BY NAME
        SELECT * EXCLUDE (born_at, first_line), {provenance(layout.sheet, "first_line")}
        FROM described ORDER BY first_line;

        INSERT INTO births SELECT stay, born_at FROM described WHERE born_at NOT NULL AND reason IS NULL;
        DROP TABLE described
    """)


def stage_ages(staging: Staging) -> None:
    """Work out the age of each stay that has a date of birth and no age. It runs once measurements are staged."""
    if not staging.rows("FROM births LIMIT 1"):
        return
    # A date of birth has no time zone, so a baby's admission can seem to come some hours before it.
    staging.db.execute(f"""
        UPDATE stays SET age = found.age
        FROM (
            SELECT stay, coalesce(admitted_at, first_measured) AS start,
                CASE WHEN start < born_at - {DAY} THEN -1
                    ELSE greatest(date_sub('year', epoch_ms(born_at), epoch_ms(start)), 0)
                END AS age
            FROM (SELECT stay, min(born_at) AS born_at FROM births GROUP BY stay)
            LEFT JOIN admissions USING (stay)
            LEFT JOIN (SELECT stay, min(measured_at) AS first_measured FROM measurements GROUP BY stay) USING (stay)
            WHERE start NOT NULL AND stay NOT IN (SELECT stay FROM stays WHERE age NOT NULL AND reason IS NULL)
        ) found
        WHERE stays.stay = found.stay
    """)


def first_line(layout: Layout) -> str:
    """Under GROUP BY ALL, this merges repeats where rows are measurements, and elsewhere keeps every row."""
    return "min(line)" if layout.measures else "line"


def _age(layout: Layout) -> str:
    """Return SQL for an age in years, from `64`, `> 89`, `90+` or `3 months`."""
    cell = f"lower(filled({layout.cell('age')}))"
    per_year = ", ".join(f"'{unit}': {count}::DOUBLE" for unit, count in AGE_UNITS.items())
    own_unit = f"nullif(regexp_extract({cell}, '[a-z][a-z ]*$'), '')"
    unit = f"coalesce({own_unit}, {quoted((layout.unit('age') or 'years').lower())})"
    count = rf"number(regexp_replace({cell}, ' ?(\+|[a-z][a-z ]*)$', ''))"
    return rf"CASE WHEN regexp_full_match({cell}, '> ?89(\.0)?') THEN 90 ELSE {count} / MAP {{{per_year}}}[{unit}] END"


def _own_unit(layout: Layout, role: str) -> str:
    """Return SQL for the unit that a row gives for a role, apart from the one in its column's name."""
    places = [layout.unit_columns[place] for place in layout.places(role) if place in layout.unit_columns]
    return f"filled(c{places[0]})" if places else "NULL::TEXT"


def _units_of(db: Database, layout: Layout, role: str) -> list[str]:
    """Return every unit that a sheet states for a role."""
    in_rows = commonest_cells(db, layout, _own_unit(layout, role), f"filled({layout.cell(role)}) NOT NULL")
    return [*filter(None, [layout.unit(role)]), *in_rows]


def _size(db: Database, layout: Layout, catalogue: Catalogue, role: str) -> str:
    feature = catalogue[role]
    scales = [
        f"WHEN {quoted(unit)} THEN {feature.convert(1, unit)}" for unit in [feature.unit, *_units_of(db, layout, role)]
    ]
    unit = f"coalesce({_own_unit(layout, role)}, {quoted(layout.unit(role) or feature.unit)})"
    return f"number({layout.cell(role)}) * CASE {unit} {' '.join(scales)} END AS {role}"
