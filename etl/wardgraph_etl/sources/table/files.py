"""Open a file or a DataFrame, find its header, and give its rows as text."""

import csv
import gzip
import hashlib
import logging
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.compression import refuse_overpacked
from wardgraph_etl.spelling import name_key

log = logging.getLogger(__name__)

MOST_COLUMNS = 2_000
LARGEST_WORKBOOK = 1_000_000_000
LONGEST_LINE = 1_000_000
# A row's `line` is its line in its file, plus this for each file of its sheet that comes before.
LINES_A_FILE = 2**40
_HEAD = 200
_CELLS_A_BATCH = 500_000
_BYTES_A_BATCH = 50_000_000
_FEW = 250
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FIGURES = re.compile(r"[-+\d\s.,:/]*\d")

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    """One table. `batches` yields the rows below the header, as a `line` and a list of text `cells`.

    `head` is its first rows. `separator` is None where the format has types of its own.
    """

    name: str
    header: list[str]
    head: list[list[str]]
    batches: Callable[[], Iterator[pa.Table]]
    separator: str | None = None
    # The place of a column that is not in the file, and holds the id that the file's name gives.
    id_place: int | None = None

    def where(self, line: int) -> str:
        """Name a row for a message, by its file and its line there."""
        return f"{self.name}, line {line}"


def open_file(path: Path, expected: Collection[str]) -> list[Sheet]:
    """The tables of a file. The header is the row with most of the `expected` name keys."""
    with _reading(path):
        if path.suffix.lower() in _WORKBOOKS:
            return _open_workbook(path, expected)
        if path.suffix.lower() in (".parquet", ".pq"):
            return [_typed_sheet(path.name, pq.read_schema(path).names, partial(_parquet_batches, path))]
        return [_open_text(path, expected)]


def open_frame(name: str, frame: pd.DataFrame) -> Sheet:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [_arrow_column(column) for _, column in frame.items()]
    table = pa.table(columns, names=[str(label) for label in frame.columns])
    return _typed_sheet(name, table.column_names, table.to_batches)


def content_hash(sheet: Sheet) -> str:
    digest = hashlib.sha256(repr(sheet.header).encode())
    for batch in sheet.batches():
        cells = pc.list_flatten(batch["cells"]).to_pandas()
        digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
    return digest.hexdigest()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path} is not text in UTF-8. Save it as CSV UTF-8, .xlsx or .parquet.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (CalamineError, pa.ArrowException, zipfile.BadZipFile, zlib.error, EOFError) as error:
        if "Cell limit" in str(error):
            raise InputError(
                f"{path} is over the limit of 100 million cells a sheet, blanks included. Clear any stray cell that "
                "is far from the table, or save it as CSV."
            ) from None
        raise InputError(f"{path} is damaged, or is not what its extension says: {error}") from None


def _open_text(path: Path, expected: Collection[str]) -> Sheet:
    refuse_overpacked(path)
    lines = list(islice(_lines(path), _HEAD))
    heads = {separator: list(_split(path, lines, separator, strict=False)) for separator in ",\t;|"}
    separator = max(heads, key=lambda s: max((_likeness(cells, expected) for _, cells in heads[s]), default=()))
    return _sheet(path.name, heads[separator], lambda: _split(path, _lines(path), separator), expected, separator)


def _lines(path: Path) -> Iterator[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with _reading(path), opener(path, "rt", encoding="utf-8-sig") as file:
        while line := file.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE:
                raise InputError(f"{path} has a line over the limit of {LONGEST_LINE:,} characters.")
            yield line


def _split(path: Path, lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if len(cells) > MOST_COLUMNS:
                cells = _narrowed(path.name, cells) if strict else cells[: MOST_COLUMNS + 1]
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path}, line {line}: {error}. Check its quotation marks.") from None


def _open_workbook(path: Path, expected: Collection[str]) -> list[Sheet]:
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            size = sum(member.file_size for member in zipped.infolist())
    if size > LARGEST_WORKBOOK:
        raise InputError(f"{path} is over the limit of 1 GB, unzipped, for a workbook. Save it as CSV or Parquet.")
    with CalamineWorkbook.from_path(path) as workbook:
        pages = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names}
    heads = {name: list(islice(_page_rows(page), _HEAD)) for name, page in pages.items()}
    tables = [name for name, head in heads.items() if _is_table(head, expected)]
    tables = tables or [max(heads, key=lambda name: len(heads[name]))]
    if notes := [name for name in pages if name not in tables and heads[name]]:
        log.warning("%s: these sheets hold no table and are not read: %s", path.name, ", ".join(notes))
    names = {name: f"{path.name}#{name}" if len(tables) > 1 else path.name for name in tables}
    return [_sheet(names[name], heads[name], partial(_page_rows, pages[name]), expected) for name in tables]


def _is_table(head: list[Row], expected: Collection[str]) -> bool:
    return any(
        _likeness(cells, expected)[0] or (sum(map(bool, cells)) > 2 and any(map(_FIGURES.fullmatch, cells)))
        for _, cells in head
    )


def _page_rows(page: Any) -> Iterator[Row]:
    for line, cells in enumerate(page.iter_rows() if page.height else [], start=1):
        yield line, list(map(_cell_text, cells))


def _cell_text(cell: Any) -> str:
    if type(cell) is date:
        # A workbook does not tell a date from its midnight.
        return f"{cell} 00:00"
    return f"{cell.total_seconds()} s" if isinstance(cell, timedelta) else str(cell)


def _likeness(cells: list[str], expected: Collection[str]) -> tuple[bool, bool, int, int]:
    """How much a row looks like the header."""
    names = {cell.strip() for cell in cells[: MOST_COLUMNS + 1]} - {""}
    known = sum(name_key(name) in expected for name in names) if len(names) > 1 else 0
    return known > 1, len(names) > 1 and not any(map(_FIGURES.fullmatch, names)), known, len(names)


def _sheet(
    name: str,
    head: list[Row],
    rows: Callable[[], Iterator[Row]],
    expected: Collection[str],
    separator: str | None = None,
) -> Sheet:
    head = [(line, cells) for line, cells in head if any(map(str.strip, cells))]
    if not head:
        raise InputError(f"{name} is empty.")
    start, cells = max(head, key=lambda row: _likeness(row[1], expected))
    header = _header(name, cells)

    def batches() -> Iterator[pa.Table]:
        body = (row for row in rows() if row[0] > start)
        size = _CELLS_A_BATCH // len(header)
        # Rows become Arrow a few at a time, since the garbage collector crawls over a long list of lists.
        few = iter(lambda: list(islice(body, min(size, _FEW))), [])
        while pieces := [_arrow_rows(piece) for piece in islice(few, max(size // _FEW, 1))]:
            yield pa.concat_tables(pieces).combine_chunks()

    return Sheet(name, header, [cells for line, cells in head if line > start], batches, separator)


def _arrow_rows(rows: list[Row]) -> pa.Table:
    lines, cells = zip(*rows, strict=True)
    return pa.table({"line": pa.array(lines, pa.int64()), "cells": pa.array(cells, pa.list_(pa.string()))})


def _header(name: str, cells: list[str]) -> list[str]:
    if not cells:
        raise InputError(f"{name} is empty.")
    return [" ".join(cell.split()) for cell in _narrowed(name, cells)]


def _narrowed(name: str, cells: list[str]) -> list[str]:
    """A spreadsheet in which whole rows are formatted saves 16,384 cells a line, most of them empty."""
    if any(cells[MOST_COLUMNS:]):
        raise InputError(f"{name} is over the limit of {MOST_COLUMNS:,} columns. Save it long, a value a row.")
    return cells[:MOST_COLUMNS]


def _parquet_batches(path: Path, size: int) -> Iterator[pa.RecordBatch]:
    """Text is read as a dictionary and measured first, since one long note may be repeated on every row."""
    with _reading(path):
        texts = [field.name for field in pq.read_schema(path) if field.type in (pa.string(), pa.large_string())]
        with pq.ParquetFile(path, read_dictionary=texts) as file:
            for batch in file.iter_batches(size):
                words = [column.dictionary for column in batch.columns if pa.types.is_dictionary(column.type)]
                longest = [pc.max(pc.binary_length(own.cast(pa.large_string()))).as_py() or 0 for own in words]
                if max(longest, default=0) > csv.field_size_limit():
                    raise InputError(f"{path} has a cell over the limit of {csv.field_size_limit():,} bytes.")
                step = max(_BYTES_A_BATCH // (sum(longest) + 1), 1)
                yield from (batch.slice(start, step) for start in range(0, len(batch), step))


def _typed_sheet(name: str, names: list[str], read: Callable[[int], Iterable[pa.RecordBatch]]) -> Sheet:
    header = _header(name, names)

    def batches(size: int | None = None) -> Iterator[pa.Table]:
        first = 1
        for batch in read(size or _CELLS_A_BATCH // len(header)):
            count, width = batch.num_rows, len(header)
            by_row = np.arange(count * width).reshape(width, count).T.ravel()
            cells = pa.concat_arrays([_as_text(column) for column in batch.columns]).take(by_row)
            rows = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * width, cells)
            yield pa.table({"line": np.arange(first, first + count), "cells": rows})
            first += count

    head = [cells for batch in islice(batches(_HEAD), 1) for cells in batch["cells"].to_pylist()]
    return Sheet(name, header, head, batches)


def _arrow_column(column: "pd.Series[Any]") -> pa.Array:
    # Python objects may be of mixed types, or times with different offsets.
    return pa.array(column.astype("string") if column.dtype == object else column, from_pandas=True)


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        column = pa.nulls(len(column))
    elif pa.types.is_duration(column.type):
        count = column.cast(pa.int64()).cast(pa.string())
        column = pc.binary_join_element_wise(count, column.type.unit, " ")
    elif pa.types.is_floating(column.type):
        # Arrow writes a large float with an exponent, and ids are floats in a column that has a blank.
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 1e15))
        digits = pc.if_else(whole, column, None).cast(pa.int64(), safe=False).cast(pa.string())
        column = pc.coalesce(digits, column.cast(pa.string()))
    return column.cast(pa.string()).fill_null("")
