"""Units that differ from row to row: in a column of their own, or in the value's cell, as in `37.2 C` or `98%`."""

import re

from wardgraph_etl.catalogue import Catalogue, known_units
from wardgraph_etl.sources.table.cells import Database, listed
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.spelling import unit_key

_NUMBER_AND_REST = r"^([<>=≤≥ ]*[-+]?[\d.,]*\d) ?([^\d\s.,:/+-].*|/[a-zA-Z].*)$"
_MOST_UNITS = 1_000


def tie_units_to_values(db: Database, layout: Layout, catalogue: Catalogue) -> None:
    """Fill in the layout's `unit_columns`. If a column's first rows have units in their cells, they are moved out."""
    columns = layout.places("value") or layout.features
    if len(columns) == 1 and layout.has("unit"):
        layout.unit_columns[columns[0]] = layout.places("unit")[0]

    units = known_units(catalogue)
    for place in layout.places("value") + layout.features:
        matches = filter(None, (re.match(_NUMBER_AND_REST, cell) for cell in layout.head(place)))
        if not any(unit_key(match[2]) in units for match in matches):
            continue

        if place not in layout.unit_columns:
            layout.unit_columns[place] = len(layout.sheet.header) + place
            db.execute(f"ALTER TABLE {layout.cells} ADD COLUMN c{layout.unit_columns[place]} TEXT")
        number = f"regexp_extract(c{place}, '{_NUMBER_AND_REST}', 1)"
        rest = f"regexp_extract(c{place}, '{_NUMBER_AND_REST}', 2)"
        found = db.execute(f"SELECT {rest} FROM {layout.cells} GROUP BY ALL ORDER BY count(*) DESC LIMIT {_MOST_UNITS}")
        spellings = [text for (text,) in found.fetchall() if text and unit_key(text) in units]
        db.execute(f"""
            UPDATE {layout.cells} SET c{place} = {number}, c{layout.unit_columns[place]} = {rest}
            WHERE list_contains({listed(spellings)}, {rest})
        """)
