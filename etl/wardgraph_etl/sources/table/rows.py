"""Say whose each row is, which rows are left out, and when each of the others happened."""

from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.table.cells import Database, copy_cells, first_cell, listed, quoted
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.mapping import Rows
from wardgraph_etl.sources.table.moments import time_cell
from wardgraph_etl.staging import RELATIVE_ORIGIN

_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def read_rows(db: Database, layout: Layout, key: str) -> None:
    """Create the layout's table: its cells, with `stay`, `patient` and the reason why a row is `left_out`."""
    cells = f"{layout.table}_cells"
    copy_cells(db, layout.sheet, cells)
    if layout.units_row:
        db.execute(f"DELETE FROM {cells} WHERE line = (SELECT min(line) FROM {cells})")
    for place in map(layout.place_of, layout.rule.fill_down):
        db.execute(f"""
            CREATE OR REPLACE TABLE {cells} AS
            SELECT * REPLACE (last_value(c{place} IGNORE NULLS) OVER (ORDER BY line) AS c{place}) FROM {cells}
        """)
    own, patient = (f"whole(filled({layout.cell(role)}))" for role in ("stay", "patient"))
    stay = patient if key == "patient" and not layout.has("stay") else own
    owner = own if layout.has("stay") else patient
    reasons = "".join(
        f"WHEN {matches(db, layout, rows)} THEN {quoted(rows.leave_out)} "
        for rows in layout.rule.rows
        if rows.leave_out
    )
    db.execute(f"""
        CREATE VIEW {layout.table} AS
        SELECT *, {stay} AS stay, {patient} AS patient, CASE {reasons}
            WHEN coalesce({own}, {patient}) IS NULL THEN 'no stay id'
            WHEN rtrim(lower({owner}), ':') IN {_TOTALS} THEN 'a row of totals'
        END AS left_out
        FROM {cells}
    """)
    for column in ("stay", "patient"):
        rounded = rf"regexp_full_match({column}, '\d(\.\d+)?[eE]\+\d+') AND left_out IS NULL"
        for line, text in first_cell(db, layout.table, column, rounded):
            raise InputError(
                f"{layout.sheet.name}, line {line}: a spreadsheet has rounded the id {text!r}. "
                "Export it again with the ids as text."
            )


def matches(db: Database, layout: Layout, rows: Rows) -> str:
    """A rule's `where` in SQL. '' matches a blank and '*' anything else."""
    conditions = []
    for name, values in rows.where.items():
        cell = f"c{layout.place_of(name)}"
        # As a name, NA is sodium and not a blank.
        literal = f"list_contains({listed([value.lower() for value in values])}, lower({cell}))"
        spelled = f"list_contains({listed(words(db, values))}, word({cell}))"
        anything = f"filled({cell}) IS NOT NULL" if "*" in values else "false"
        blank = f"filled({cell}) IS NULL" if "" in values else "false"
        numeric = f"""list_contains(
            list_transform({listed(values)}, lambda v: try_cast(v AS DOUBLE)),
            try_cast(replace({cell}, ',', '.') AS DOUBLE)
        )"""
        conditions.append(f"({literal} OR ({spelled} AND word({cell}) <> '') OR {numeric} OR {anything} OR {blank})")
    return " AND ".join(conditions)


def words(db: Database, values: list[str]) -> list[str]:
    """A mapping's values, spelled as `word` spells cells."""
    return [word for (word,) in db.execute("SELECT word(tidy(v)) FROM unnest(?::TEXT[]) t(v)", [values]).fetchall()]


def timed(layout: Layout, relative: bool, *roles: str) -> str:
    """The layout's rows in SQL, with a column of epoch milliseconds for each role, `<role>_is_date` and `untimed`."""
    origin = str(RELATIVE_ORIGIN) if relative else "a.admitted_at"
    columns, joins, faults = [], [], []
    for role in roles:
        moment = f"m_{role}"
        columns.append(
            f"coalesce({moment}.instant, {origin} + {moment}.elapsed) AS {role}, {moment}.date_only AS {role}_is_date"
        )
        joins.append(
            f"LEFT JOIN (FROM {layout.table}_moments WHERE role = '{role}') {moment} "
            f"ON {moment}.text = {time_cell(layout, role)}"
        )
        faults.append(f"""
            WHEN {moment}.elapsed IS NOT NULL AND {origin} IS NULL THEN 'its stay has no admission time'
            WHEN {moment}.text IS NOT NULL AND coalesce({moment}.instant, {moment}.elapsed) IS NULL
                THEN 'its time falls in a change of the clocks'""")
    return f"""(
        SELECT r.*, {", ".join(columns)}, CASE {"".join(faults)} END AS untimed
        FROM {layout.table} r LEFT JOIN admissions a USING (stay) {" ".join(joins)}
    )"""
