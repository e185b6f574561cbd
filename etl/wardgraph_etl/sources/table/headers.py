"""Tell a table's header from the titles above it and the rows below it."""

import re
from collections.abc import Collection

from wardgraph_cypher.errors import InputError
from wardgraph_etl.spelling import name_key

MOST_COLUMNS = 2_000
# What people and programs write in a cell that has no value.
BLANKS = ("na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", r"\n", "-", "--", ".", "?", "missing")

_FIGURES = re.compile(r"[-+\d\s.,:/]*\d")
_FIGURES_OR_TIME = re.compile(rf"[<>]?{_FIGURES.pattern}|.*\d[:.]\d\d.*")

Row = tuple[int, list[str]]


def likeness(cells: list[str], expected: Collection[str]) -> tuple[bool, bool, int, int]:
    """Score how much a row looks like the header, given the name keys that are `expected` in one."""
    names = {cell.strip() for cell in cells[: MOST_COLUMNS + 1]} - {""}
    known = sum(name_key(name) in expected for name in names) if len(names) > 1 else 0
    return known > 1, len(names) > 1 and not any(map(_FIGURES.fullmatch, names)), known, len(names)


def is_table(head: list[Row], expected: Collection[str]) -> bool:
    """Say whether a workbook's sheet that starts with these rows holds a table, and not just notes."""
    return any(
        likeness(cells, expected)[0] or (sum(map(bool, cells)) > 2 and any(map(_FIGURES.fullmatch, cells)))
        for _, cells in head
    )


def find_header(name: str, head: list[Row], expected: Collection[str]) -> Row:
    """Return the line of the header among a table's first rows, and its names."""
    filled = [(line, cells) for line, cells in head if any(map(str.strip, cells))]
    line, cells = max(filled, key=lambda row: likeness(row[1], expected), default=(0, []))
    return line, column_names(name, cells)


def has_row_labels(header: list[str], rows: list[list[str]]) -> bool:
    """Say whether each row starts with a label of its own that the header leaves out, as R's `write.table` has it."""
    rows = [cells for cells in rows if cells]
    is_one_longer = all(len(cells) == len(header) + 1 and cells[-1].strip() for cells in rows)
    return len(rows) > 1 and is_one_longer and len({cells[0] for cells in rows}) == len(rows)


def column_names(name: str, cells: list[str]) -> list[str]:
    """Return the cells of a header, with their spaces and line breaks evened out."""
    if not cells:
        raise InputError(f"{name} is empty.")
    return [" ".join(cell.split()) for cell in narrowed(name, cells)]


def narrowed(name: str, cells: list[str]) -> list[str]:
    """A spreadsheet in which whole rows are formatted saves 16,384 cells a line, most of them empty."""
    if any(cells[MOST_COLUMNS:]):
        raise InputError(f"{name} is over the limit of {MOST_COLUMNS:,} columns. Save it long, a value a row.")
    return cells[:MOST_COLUMNS]


def row_of_units(head: list[list[str]]) -> tuple[str, ...]:
    """Return the first row under a header if it has no figures, and has words where later rows have figures."""
    first = tuple(cell.strip() for cell in head[0]) if head else ()
    if any(map(_FIGURES_OR_TIME.fullmatch, first)):
        return ()
    words = [place for place, cell in enumerate(first) if cell and cell.lower() not in BLANKS]
    below = (row[place].strip() for row in head[1:] for place in words if place < len(row))
    return first if any(map(_FIGURES_OR_TIME.fullmatch, below)) else ()
