"""Ask wherever one id, as it is read, would join two people or two admissions into one stay."""

from collections.abc import Sequence

from wardgraph_cypher.times import DAY
from wardgraph_etl.sources.table.cells import Database
from wardgraph_etl.sources.table.checks.keys import vague_id
from wardgraph_etl.sources.table.codes import sex_sql
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.mapping import Mapping
from wardgraph_etl.sources.table.moments import time_cell
from wardgraph_etl.sources.table.names import header_is

# Fewer ids than this with two sexes are slips of the pen.
_LEAST_SHARE_OF_REUSED_IDS = 0.05
_SAME_AGE = 5
# Two tables may date one admission a little apart, as when one has only its day, or its arrival in the unit.
_SAME_ADMISSION = 2 * DAY
# No one in hospital goes unmeasured for this long, and no two records of one admission lie so far apart.
_LONG_GAP_DAYS = 45
# The graph's stays are compared as if they were a sheet before the first.
_THE_GRAPH = -1
_SEPARATE_IDS = (
    "If each hospital or file has ids of its own, name the column that says which in `ids_within`, "
    "or give each file an `id_prefix`."
)


def ask_about_identity(db: Database, layouts: Sequence[Layout], mapping: Mapping, is_live: bool) -> None:
    """Compare what the sheets, and the graph, say of each stay.

    A live feed is not compared with the graph. There a changed patient or admission time is more often a correction,
    and setting the file aside would leave a ward without its values.
    """
    stored = f"(FROM earlier WHERE NOT {is_live})"
    for layout in layouts:
        _ask_about_sites(db, layout)
        _ask_about_gaps(db, layout, layouts, mapping)
    for role in ("sex", "age"):
        _ask_about_descriptions(db, layouts, role)
    _ask_about_admissions(db, layouts, mapping, stored)
    _ask_about_patients(db, layouts, stored)


def _id_role(layout: Layout) -> str:
    return "stay" if layout.has("stay") else "patient"


def _patient_stands_for_stay(layout: Layout, mapping: Mapping) -> bool:
    return (mapping.key == "patient" and not layout.has("stay")) or vague_id(layout) in layout.places("stay")


def _ask_about_reuse(layout: Layout, header: str) -> None:
    role = _id_role(layout)
    layout.ask(
        f"{layout.sheet.name}: rows with one {layout.header(role)!r} differ in {header!r}, so they may be different "
        f"people's. {_SEPARATE_IDS} If they are one {role}'s, set {layout.header(role)!r} to \"{role}\".",
        layout.places(role),
        "ids_within",
    )


def _ask_about_sites(db: Database, layout: Layout) -> None:
    """Each hospital of a study may count its patients from 1, so that one id is several people's."""
    if not layout.is_guessed(_id_role(layout)):
        return
    for place in layout.unknown:
        if header_is("a_site", layout.sheet.header[place]):
            [(share,)] = db.execute(f"""
                SELECT avg(differs::INT) FROM (
                    SELECT min(c{place}) < max(c{place}) AS differs FROM {layout.table}
                    WHERE left_out IS NULL GROUP BY stay, patient
                )
            """).fetchall()
            if (share or 0) >= _LEAST_SHARE_OF_REUSED_IDS:
                _ask_about_reuse(layout, layout.sheet.header[place])


def _ask_about_descriptions(db: Database, layouts: Sequence[Layout], role: str) -> None:
    """Many ids with two sexes, or with ages that are years apart, are each two people's, in one sheet or in several."""
    describing = [layout for layout in layouts if layout.has(role) and layout.is_guessed(_id_role(layout))]
    if not describing:
        return
    rows = []
    for number, layout in enumerate(describing):
        age = f"try_cast({layout.cell('age')} AS DOUBLE)"
        said = age if role == "age" else f"nullif({sex_sql(db, layout)}, 'unknown')"
        rows.append(f"SELECT stay, {said} AS said, {number} AS sheet FROM {layout.facts} WHERE left_out IS NULL")
    differs = f"max(said) - min(said) > {_SAME_AGE}" if role == "age" else "min(said) < max(said)"
    [(share, sheet)] = db.execute(f"""
        SELECT avg(differs::INT), max(sheet) FILTER (differs) FROM (
            SELECT {differs} AS differs, max(sheet) AS sheet FROM ({" UNION ALL ".join(rows)})
            WHERE stay NOT NULL GROUP BY stay
        )
    """).fetchall()
    if (share or 0) >= _LEAST_SHARE_OF_REUSED_IDS:
        _ask_about_reuse(describing[sheet], describing[sheet].header(role))


def _instants(layout: Layout, role: str) -> str:
    """Return SQL for the rows that are read and have a stay, each with the `instant` of a role."""
    return f"""(
        SELECT stay, line, instant FROM {layout.table}
        JOIN {layout.table}_moments ON role = '{role}' AND text = {time_cell(layout, role)}
        WHERE left_out IS NULL AND stay NOT NULL AND instant NOT NULL
    )"""


def _ask_about_gaps(db: Database, layout: Layout, layouts: Sequence[Layout], mapping: Mapping) -> None:
    """With no stay ids and no admission times, only a long gap in the measurements shows a readmission."""
    role = _id_role(layout)
    is_undescribed = not any(other.has("admitted_at") for other in layouts)
    if not (
        layout.measures and is_undescribed and layout.is_guessed(role) and _patient_stands_for_stay(layout, mapping)
    ):
        return
    found = db.execute(f"""
        SELECT line FROM (SELECT stay, instant, min(line) AS line FROM {_instants(layout, "time")} GROUP BY ALL)
        QUALIFY instant - lag(instant) OVER (PARTITION BY stay ORDER BY instant) > {_LONG_GAP_DAYS * DAY}
        ORDER BY line LIMIT 1
    """).fetchall()
    for (line,) in found:
        layout.ask(
            f"{layout.sheet.where(line)}: this {layout.header(role)!r} has no values in the {_LONG_GAP_DAYS} days "
            'before, so it may cover several stays. Set the column of stay ids to "stay", or load the admissions too. '
            f'If each is one stay, set {layout.header(role)!r} to "{role}".',
            layout.places(role),
        )


def _ask_about_admissions(db: Database, layouts: Sequence[Layout], mapping: Mapping, stored: str) -> None:
    """Two admission times show that an id is not one stay's. A stay's own id may have two that are weeks apart."""
    admissions = [
        f"SELECT stay, admitted_at AS instant, {_THE_GRAPH} AS sheet, 0 AS line, false AS strict FROM {stored}"
    ]
    for number, layout in enumerate(layouts):
        if layout.has("admitted_at"):
            admissions.append(f"""
                SELECT stay, instant, {number}, min(line), {_patient_stands_for_stay(layout, mapping)}
                FROM {_instants(layout, "admitted_at")} GROUP BY stay, instant
            """)
    found = db.execute(f"""
        SELECT sheet, line, first(sheet) OVER earliest, strict FROM ({" UNION ALL ".join(admissions)})
        WINDOW earliest AS (PARTITION BY stay ORDER BY sheet, line)
        QUALIFY abs(instant - first(instant) OVER earliest) > CASE
            WHEN NOT strict THEN {_LONG_GAP_DAYS * DAY} WHEN sheet = first(sheet) OVER earliest THEN 0
            ELSE {_SAME_ADMISSION}
        END
        ORDER BY sheet, line LIMIT 1
    """).fetchall()
    for sheet, line, first_sheet, is_strict in found:
        layout = layouts[sheet]
        readmitted = (
            'If it is a readmission, set the column of stay ids to "stay". If there is none, set this one to '
            '"patient", and key = "admission" at the top. '
        )
        layout.ask(
            f"{layout.sheet.where(line)}: this id has several admission times, "
            f"the first {_where(layouts, first_sheet)}, so it is not one stay's. "
            f"{readmitted if is_strict else ''}{_SEPARATE_IDS} "
            f'If it is one stay, set {layout.header("admitted_at")!r} to "ignore".',
            key="key" if is_strict else "id_prefix",
        )


def _ask_about_patients(db: Database, layouts: Sequence[Layout], stored: str) -> None:
    """Visit numbers that start from 1 for each patient would make one stay of many people."""
    pairs = [f"SELECT stay, patient, {_THE_GRAPH} AS sheet, 0 AS line FROM {stored} WHERE patient <> stay"]
    for number, layout in enumerate(layouts):
        if layout.has("stay") and layout.has("patient"):
            pairs.append(f"""
                SELECT stay, patient, {number}, min(line) FROM {layout.table}
                WHERE left_out IS NULL AND stay NOT NULL AND patient NOT NULL GROUP BY stay, patient
            """)
    found = db.execute(f"""
        SELECT sheet, line, first(sheet) OVER earliest FROM ({" UNION ALL ".join(pairs)})
        WINDOW earliest AS (PARTITION BY stay ORDER BY sheet, line)
        QUALIFY patient <> first(patient) OVER earliest
        ORDER BY sheet, line LIMIT 1
    """).fetchall()
    for sheet, line, first_sheet in found:
        layout = layouts[sheet]
        layout.ask(
            f"{layout.sheet.where(line)}: this {layout.header('stay')!r} belongs to another patient "
            f'{_where(layouts, first_sheet)}. If it numbers each patient\'s own visits, set key = "visit" at the top. '
            f"{_SEPARATE_IDS} Otherwise mend the row.",
            key="key",
        )


def _where(layouts: Sequence[Layout], sheet: int) -> str:
    return "in the dataset" if sheet == _THE_GRAPH else f"in {layouts[sheet].sheet.name}"
