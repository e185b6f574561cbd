"""What stands beside a number, in its own cell or the next: a unit as in `37.2 C`, or a flag as in `6.8 H`."""

from wardgraph_etl.catalogue import Catalogue, known_units
from wardgraph_etl.sources.table.cells import Database, first_cell, listed
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.moments import TIME_ROLES
from wardgraph_etl.spelling import unit_key

_NUMBER = r"[<>=≤≥ ]*[-+]?[\d.,]*\d"
_NUMBER_AND_REST = rf"^({_NUMBER}) ?([^\d\s.,:/+-].*|/[a-zA-Z].*)$"
# A bare L may be litres. It is moved like a unit, and its feature decides.
_FLAGGED = rf"^({_NUMBER}) ?(?:[*!↑↓]+|HH?|LL|A|\((?:HH?|LL?|A|[*!]+)\)|(?i:high|low|critical))[*!]*$"
_FEET_AND_INCHES = r"^(\d) ?(?:''|ft) ?(\d\d?) ?(?:\x22|''''|in)?$"
_MOST_UNITS = 1_000


def tie_units_to_values(db: Database, layout: Layout, catalogue: Catalogue) -> None:
    """Leave each number alone in its cell, with any unit in the column that the layout's `unit_columns` gives.

    An age or a time is read with its unit, so there the unit joins the cell.
    """
    columns = layout.places("value") or layout.features
    if len(columns) == 1 and layout.has("unit"):
        layout.unit_columns[columns[0]] = layout.places("unit")[0]

    for place, unit_place in layout.unit_columns.items():
        if place in layout.columns and layout.columns[place].role in ("age", *TIME_ROLES):
            _update(db, layout, f"c{place} = c{place} || ' ' || lower(c{unit_place})", f"c{unit_place} NOT NULL")
    for place in layout.places("height"):
        feet, inches = (f"regexp_extract(c{place}, '{_FEET_AND_INCHES}', {part})::INT" for part in (1, 2))
        is_in_feet = f"regexp_matches(c{place}, '{_FEET_AND_INCHES}')"
        _update(db, layout, f"c{place} = (12 * {feet} + {inches}) || ' in'", is_in_feet)

    units = known_units(catalogue)
    for place in layout.places("value") + layout.features + layout.places("height") + layout.places("weight"):
        cell = f"c{place}"
        has_more = f"try_cast({cell} AS DOUBLE) IS NULL AND regexp_matches({cell}, '{_NUMBER_AND_REST}')"
        if first_cell(db, layout.cells, cell, has_more):
            without_flag = f"regexp_extract({cell}, '{_FLAGGED}', 1)"
            _update(db, layout, f"{cell} = {without_flag}", f"regexp_matches({cell}, '{_FLAGGED}')")
            _move_units(db, layout, place, units)


def _move_units(db: Database, layout: Layout, place: int, units: set[str]) -> None:
    number = f"regexp_extract(c{place}, '{_NUMBER_AND_REST}', 1)"
    rest = f"regexp_extract(c{place}, '{_NUMBER_AND_REST}', 2)"
    found = db.execute(f"SELECT {rest} FROM {layout.cells} GROUP BY ALL ORDER BY count(*) DESC LIMIT {_MOST_UNITS}")
    spellings = [text for (text,) in found.fetchall() if text and unit_key(text) in units]
    if not spellings:
        return
    if place not in layout.unit_columns:
        layout.unit_columns[place] = len(layout.sheet.header) + place
        db.execute(f"ALTER TABLE {layout.cells} ADD COLUMN c{layout.unit_columns[place]} TEXT")
    unit = f"c{layout.unit_columns[place]}"
    moved = f"c{place} = {number}, {unit} = if({rest} = 'L', coalesce({unit}, 'L'), {rest})"
    _update(db, layout, moved, f"list_contains({listed(spellings)}, {rest})")


def _update(db: Database, layout: Layout, change: str, condition: str) -> None:
    db.execute(f"UPDATE {layout.cells} SET {change} WHERE {condition}")
