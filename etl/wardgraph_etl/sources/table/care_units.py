"""Stage the units and beds in which a sheet's patients lay."""

from wardgraph_etl.sources.table.cells import Database, provenance
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.names import UNIT_TIME_NAMES
from wardgraph_etl.sources.table.rows import timed
from wardgraph_etl.spelling import name_key


def find_unit_times(db: Database, layout: Layout, layouts: list[Layout]) -> None:
    """Read `intime` and `outtime` as a visit's times, if the sheet lists transfers or the stay has other times."""
    if not layout.has("care_unit") or not layout.has("stay"):
        return
    header = layout.sheet.header
    roles = {place: UNIT_TIME_NAMES.get(name_key(header[place])) for place in layout.guessed}
    entries = [place for place, role in roles.items() if role == "unit_entered_at"]
    if not entries:
        return

    others = [(other, place) for other in layouts for place in other.places("admitted_at")]
    has_other_admission = any(other is not layout or place not in entries for other, place in others)
    has_transfers = db.execute(f"""
        FROM {layout.cells} SELECT 1 GROUP BY {layout.cell("stay")} HAVING count(DISTINCT c{entries[0]}) > 1 LIMIT 1
    """).fetchall()
    if has_other_admission or has_transfers:
        for place, role in roles.items():
            if role and place in layout.columns:
                layout.columns[place] = layout.columns[place].model_copy(update={"role": role})


def stage_units(db: Database, layout: Layout, relative: bool) -> None:
    """Stage a visit for each run of rows in one unit and bed. It lasts until its own end, or the next one's start."""
    has_own_times = layout.has("unit_entered_at")
    db.execute(f"""
        INSERT INTO units BY NAME
        WITH sightings AS (
            SELECT stay, filled({layout.cell("care_unit")}) AS unit, whole(filled({layout.cell("bed")})) AS bed,
                coalesce(unit_entered_at, time, if({has_own_times}, NULL, a.admitted_at)) AS seen_at, unit_left_at,
                coalesce(left_out, untimed) AS reason, min(line) AS first_line
            FROM {timed(layout, layout.facts, relative, "unit_entered_at", "unit_left_at", "time")} r
            LEFT JOIN admissions a USING (stay)
            WHERE unit NOT NULL GROUP BY ALL
        ),
        moves AS (
            FROM sightings
            WINDOW in_order AS (PARTITION BY stay, reason ORDER BY seen_at, first_line)
            QUALIFY {has_own_times} OR (unit, bed) IS DISTINCT FROM (lag(unit) OVER in_order, lag(bed) OVER in_order)
        )
        SELECT stay, unit, bed, seen_at AS entered_at, coalesce(unit_left_at, lead(seen_at) OVER in_order) AS left_at,
            reason, {provenance(layout.sheet, "first_line")}
        FROM moves
        WINDOW in_order AS (PARTITION BY stay, reason ORDER BY seen_at, first_line)
    """)
