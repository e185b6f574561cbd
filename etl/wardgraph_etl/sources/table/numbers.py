"""Numbers as people write them."""

from wardgraph_etl.sources.bounds import without_sign
from wardgraph_etl.sources.table.cells import Database, first_cell
from wardgraph_etl.sources.table.layout import Layout

_POINT = r"[-+]?(?:\d*|[1-9]\d{0,2}(?:[, ]\d{3})+)(?:\.\d*)?(?:[eE][-+]?\d+)?"
_COMMA = r"[-+]?(?:\d*|[1-9]\d{0,2}(?:[. ]\d{3})+)(?:,\d+)?(?:[eE][-+]?\d+)?"


def define_number(db: Database, layout: Layout) -> None:
    """Define `number(text)` for this sheet. A bound such as <0.01 is its number, and yes and no are 1 and 0."""
    db.execute(f"""
        CREATE OR REPLACE TEMP MACRO bare(x) AS {without_sign("x")};
        CREATE OR REPLACE TEMP MACRO by_point(x) AS CASE WHEN regexp_full_match(x, '{_POINT}')
            THEN try_cast(translate(x, ', ', '') AS DOUBLE) END;
        CREATE OR REPLACE TEMP MACRO by_comma(x) AS CASE WHEN regexp_full_match(x, '{_COMMA}')
            THEN try_cast(translate(x, ',. ', '.') AS DOUBLE) END;
    """)
    layout.decimal = layout.decimal or layout.rule.decimal or _decimal_mark(db, layout)
    comma = layout.decimal == ","
    first, second = ("by_comma", "by_point") if comma else ("by_point", "by_comma")
    # In a workbook or Parquet file, a number is written with a point whatever the text cells beside it use.
    plain = r"-?\d{1,99}" if comma and layout.sheet.separator else r"-?\d{1,99}(\.\d+)?"
    db.execute(f"""
        CREATE OR REPLACE TEMP MACRO finite(x) AS CASE WHEN isfinite(x) THEN x END;
        CREATE OR REPLACE TEMP MACRO number(x) AS CASE
            WHEN x IS NULL OR regexp_full_match(x, '{plain}') THEN try_cast(x AS DOUBLE)
            WHEN lower(x) IN ('true', 'yes') THEN 1
            WHEN lower(x) IN ('false', 'no') THEN 0
            ELSE finite(coalesce({first}(bare(x)), {second}(bare(x))))
        END
    """)


def _decimal_mark(db: Database, layout: Layout) -> str:
    """Only a number like 1,234 needs it. The sheet's other numbers decide, where they agree."""
    roles = ("age", "height", "weight", "time", "reported_at", "ended_at", "died_at")
    places = [place for place in layout.measures if layout.columns[place].feature]
    places += [place for role in ("value", *roles) for place in layout.places(role)]
    if not places:
        return "."
    cells = f"(SELECT line, unnest([{', '.join(f'c{place}' for place in places)}]) AS cell FROM {layout.table})"
    semicolons = layout.sheet.separator == ";"
    if not semicolons and not first_cell(db, cells, "cell", "contains(cell, ',')"):
        return "."
    read = f"""(
        SELECT *, by_point(bare(cell)) AS p, by_comma(bare(cell)) AS c FROM {cells} WHERE regexp_matches(cell, '[.,]')
    )"""
    [(points, commas)] = db.execute(f"""
        SELECT count(p) FILTER (c IS NULL) > 0, count(c) FILTER (p IS NULL) > 0 FROM {read}
    """).fetchall()
    # One hand-typed 7.412 among decimal commas is likelier than 7412, so a point never groups digits unasked.
    doubtful = ["contains(cell, ',')"] if points == commas else []
    if layout.sheet.separator and (commas or (semicolons and not points)):
        doubtful.append("contains(cell, '.')")
    for line, cell in first_cell(db, read, "cell", f"p <> c AND ({' OR '.join(doubtful) or 'false'})"):
        layout.ask(
            f"{layout.sheet.where(line)}: {cell!r} could have decimals or thousands. "
            'Give the decimal mark: decimal = "." or decimal = ",".',
            key="decimal",
        )
    return "," if commas and not points else "."
