"""Say whose each row is, which rows are left out, and when each of the others happened."""

from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.table.cells import Database, copy_cells, file_number, first_cell, listed, provenance, quoted
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.mapping import Key, Mapping, Rows
from wardgraph_etl.sources.table.moments import time_cell
from wardgraph_etl.sources.table.names import NO_DATES
from wardgraph_etl.staging import BY_THE_MAPPING, RELATIVE_ORIGIN

_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def read_cells(db: Database, layout: Layout) -> None:
    """Create the layout's table of cells, with the blanks that the mapping fills in or names."""
    copy_cells(db, layout.sheet, layout.cells)
    if layout.units_row:
        db.execute(f"DELETE FROM {layout.cells} WHERE line = (SELECT min(line) FROM {layout.cells})")
    for place in map(layout.place_of, layout.rule.fill_down):
        above = f"last_value(c{place} IGNORE NULLS) OVER (PARTITION BY {file_number()} ORDER BY line)"
        db.execute(
            f"CREATE OR REPLACE TABLE {layout.cells} AS SELECT * REPLACE ({above} AS c{place}) FROM {layout.cells}"
        )
    _join_half_of_day(db, layout)
    _clear_blanks(db, layout)


def _join_half_of_day(db: Database, layout: Layout) -> None:
    """A column that holds only AM and PM belongs to the time of the measurement."""
    if len(layout.places("time")) != 1:
        return
    for place in layout.unknown:
        halves = {cell.lower() for cell in layout.head(place)}
        if halves and halves <= {"am", "pm"}:
            time = layout.cell("time")
            is_of_twelve_hours = rf"regexp_matches({time}, '(^|[ T])(0?[1-9]|1[0-2]):\d\d(:\d\d)?$')"
            db.execute(
                f"UPDATE {layout.cells} SET {time} = concat_ws(' ', {time}, c{place}) WHERE {is_of_twelve_hours}"
            )
            layout.merged.add(place)
            layout.columns.pop(place, None)


def _clear_blanks(db: Database, layout: Layout) -> None:
    """Clear and count the cells that the mapping says stand for no value, in the whole sheet, a column or a name."""
    roles = ("age", "height", "weight", "born_at", "ended_at", "died_at")
    everywhere = layout.measures + [place for role in roles for place in layout.places(role)]
    cleared = [(place, layout.rule.blanks, "true") for place in everywhere]
    cleared += [(place, column.blanks, "true") for place, column in layout.columns.items()]
    for name, column in layout.rule.names.items():
        has_the_name = f"lower({layout.cell('feature')}) = lower({quoted(name)})"
        cleared += [(place, column.blanks, has_the_name) for place in layout.places("value")]

    for place, blanks, rows in cleared:
        if blanks:
            is_blank = f"list_contains({listed(words(db, blanks))}, word(c{place})) AND c{place} NOT NULL AND {rows}"
            _clear(db, layout, place, is_blank, "a blank, as the mapping says")
    for place in layout.places("ended_at") + layout.places("died_at") + layout.places("unit_left_at"):
        is_no_date = f"list_contains({listed(NO_DATES)}, left(c{place}, 10))"
        _clear(db, layout, place, is_no_date, "a date such as 9999-12-31, taken as a blank")


def _clear(db: Database, layout: Layout, place: int, condition: str, note: str) -> None:
    db.execute(f"""
        INSERT INTO notes SELECT 'cells', '{note}', {provenance(layout.sheet)} FROM {layout.cells} WHERE {condition};
        UPDATE {layout.cells} SET c{place} = NULL WHERE {condition}
    """)


def id_cell(cell: str, mapping: Mapping) -> str:
    """Return SQL for the id in a cell."""
    text = f"whole(filled({cell}))"
    return plain_id(text) if mapping.plain_ids else text


def plain_id(text: str) -> str:
    """Return SQL for an id in capitals, and with no zeros before it."""
    return rf"upper(regexp_replace({text}, '^0+(.)', '\1'))"


def names_stays(layout: Layout, key: Key) -> bool:
    """Say whether each row of a sheet names a stay, and not only a patient."""
    if key == "admission":
        return layout.has("admitted_at")
    return layout.has("stay") or key == "patient"


def define_rows(db: Database, layout: Layout, mapping: Mapping, has_moments: bool = False) -> None:
    """Create the layout's table: its cells, with `stay`, `patient` and the reason why a row is `left_out`.

    A stay that is known by its admission time has its id only once the sheet `has_moments`.
    """
    own = id_cell(layout.cell("stay"), mapping)
    patient = id_cell(layout.cell("patient"), mapping)
    sites = [f"whole(c{layout.place_of(layout.rule.ids_within)})"] if layout.rule.ids_within else []
    sites += [quoted(layout.rule.id_prefix)] if layout.rule.id_prefix else []
    for site in sites:
        own = f"({site} || '-' || {own})"
        patient = f"({site} || '-' || {patient})"
    stay = own
    source = layout.cells
    if mapping.key == "patient" and not layout.has("stay"):
        stay = patient
    elif mapping.key == "visit":
        stay = f"{patient} || '-' || {own}"
    elif mapping.key == "admission":
        stay = "NULL::TEXT"
        if has_moments:
            stay = f"{patient} || '-' || strftime(epoch_ms(instant), '%Y%m%dT%H%M')"
            admissions = f"SELECT text, instant FROM {layout.table}_moments WHERE role = 'admitted_at'"
            source += f" LEFT JOIN ({admissions}) ON text = {time_cell(layout, 'admitted_at')}"

    reasons = [
        f"WHEN {matches(db, layout, rows)} THEN {quoted(chosen_reason(rows.leave_out))}"
        for rows in layout.rule.rows
        if rows.leave_out
    ]
    if layout.has("stay", "patient"):
        owner = own if layout.has("stay") else patient
        reasons.append(f"WHEN coalesce({own}, {patient}) IS NULL THEN 'no stay id'")
        reasons.append(f"WHEN rtrim(lower({owner}), ':') IN {_TOTALS} THEN 'a row of totals'")
    left_out = f"CASE {' '.join(reasons)} END" if reasons else "NULL::TEXT"
    db.execute(f"""
        CREATE OR REPLACE TABLE {layout.table} AS
        SELECT {layout.cells}.*, {stay} AS stay, {patient} AS patient, {left_out} AS left_out FROM {source}
    """)


def refuse_rounded_ids(db: Database, layout: Layout) -> None:
    """An id like 1.23457E+11 has lost digits, so several patients may share it."""
    for role in ("stay", "patient"):
        cell = f"whole({layout.cell(role)})"
        has_exponent = rf"regexp_full_match({cell}, '\d(\.\d+)?[eE]\+\d+')"
        rounded = f"contains({layout.cell(role)}, '+') AND {has_exponent} AND left_out IS NULL"
        if layout.places(role) and (found := first_cell(db, layout.table, cell, rounded)):
            [(line, text)] = found
            raise InputError(
                f"{layout.sheet.where(line)}: a spreadsheet has rounded the id {text!r}. "
                "Export it again with the ids as text."
            )


def chosen_reason(reason: str | None) -> str | None:
    """Mark a reason as one that the user chose, so that its rows do not count as lost."""
    return f"{BY_THE_MAPPING}: {reason}" if reason else None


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


def commonest_cells(db: Database, layout: Layout, cell: str, condition: str = "true", most: int = 30) -> list[str]:
    """Return the different texts of a cell in the rows that are read and meet a condition, commonest first."""
    found = db.execute(f"""
        SELECT left({cell}, 80) AS text FROM {layout.table}
        WHERE left_out IS NULL AND filled({cell}) IS NOT NULL AND ({condition})
        GROUP BY ALL ORDER BY count(*) DESC, min(line) LIMIT {most}
    """).fetchall()
    return [text for (text,) in found if text is not None]


def timed(layout: Layout, rows: str, relative: bool, *roles: str) -> str:
    """Return SQL for a view of the layout's rows with, for each role, its epoch milliseconds and `<role>_is_date`.

    `untimed` is the reason why a row's time cannot be told.
    """
    origin = f"coalesce(a.origin, {RELATIVE_ORIGIN})" if relative else "a.origin"
    columns = []
    joins = []
    faults = []
    for role in roles:
        moment = f"m_{role}"
        columns.append(f"coalesce({moment}.instant, {origin} + {moment}.elapsed) AS {role}")
        columns.append(f"{moment}.date_only AS {role}_is_date")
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
        FROM {rows} r LEFT JOIN admissions a USING (stay) {" ".join(joins)}
    )"""
