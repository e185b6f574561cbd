"""Ask about a sheet that lacks a column which it needs."""

import logging

from wardgraph_etl.sources.table.layout import FACTS, Layout
from wardgraph_etl.sources.table.mapping import Mapping
from wardgraph_etl.spelling import name_key

log = logging.getLogger(__name__)


def ask_about_shape(layout: Layout, mapping: Mapping) -> None:
    """Ask for whatever is missing of an id, a time, and a name beside each value."""
    name = layout.sheet.name
    _check_stated_columns(layout)
    if mapping.files and not mapping.pattern_for(name):
        layout.ask(f"{name} matches none of the mapping's files: {', '.join(mapping.files)}. Give it a section.")

    if not layout.has("stay", "patient"):
        layout.ask(
            f'{name} has no column of stay or patient ids. Set one to "stay" or "patient". '
            'If each file is one stay, set id_from_file_name = "stay", and if each row is, row_is_stay = true.',
            key="id_from_file_name",
        )
    elif mapping.key in ("visit", "admission") and not layout.has("patient"):
        layout.ask(f'{name} has no column of patient ids, which key = "{mapping.key}" needs. Set one to "patient".')

    if layout.has("feature") != layout.has("value"):
        missing = "value" if layout.has("feature") else "feature"
        layout.ask(f'{name} looks long, but has no {missing} column. Set one to "{missing}".')

    has_values = bool(layout.features) or layout.has("value")
    if has_values and not layout.has("time", "date"):
        layout.ask(
            f'{name} has measurements but no time. Set one column to "time", or say how long after admission all of '
            'them were known, like taken_at = "24h".',
            key="taken_at",
        )
    links_ids = layout.has("stay") and layout.has("patient")
    if not has_values and not layout.is_long and (layout.measures or not (layout.has(*FACTS) or links_ids)):
        layout.ask(
            f"{name} has no column that is a known measurement or outcome. Say what each one holds, "
            "or set ignore = true for the table.",
            key="ignore",
        )
    if layout.has("unit") and not layout.has("value") and len(layout.features) > 1 and layout.is_guessed("unit"):
        layout.ask(
            f"{name}: {layout.header('unit')!r} could hold the units of any of several columns. "
            'Give each column its unit, and set this one to "ignore".',
            layout.places("unit"),
        )


def _check_stated_columns(layout: Layout) -> None:
    """Refuse a mapping that gives a role to a column which is not there. A feed may well lack one of its features."""
    present = {name_key(name) for name in layout.sheet.header}
    for name, column in layout.rule.columns.items():
        if name_key(name) in present or column.role == "ignore":
            continue
        if column.role:
            layout.place_of(name)
        log.warning("%s has no column %r, which the mapping names", layout.sheet.name, name)
