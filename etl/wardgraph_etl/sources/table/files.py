"""Open a file or a DataFrame as sheets: tables with a header, whose rows are given as text."""

import hashlib
import os
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook

from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.compression import refuse_overpacked
from wardgraph_etl.sources.table.delimited import find_separator, read_lines, split_lines
from wardgraph_etl.sources.table.folders import PARQUET, STATISTICAL, WORKBOOKS, File, damaged, reading
from wardgraph_etl.sources.table.headers import Row, column_names, find_header, has_row_labels, is_table
from wardgraph_etl.sources.table.statistical import StatisticalFile
from wardgraph_etl.sources.table.typed import as_text, frame_table, parquet_batches, parquet_names

LARGEST_WORKBOOK = 1_000_000_000
# A row's `line` is its line in its file, plus this for each file of its sheet that comes before.
LINES_A_FILE = 2**40
HEAD = 200
_CELLS_A_BATCH = 500_000
_FEW = 250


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
    # It is the last of `header` and `head`. In `batches` it is a column `id`, beside `cells`.
    id_place: int | None = None
    # The names of the files that the rows come from, where those are not just `name`.
    files: tuple[str, ...] = ()

    # The name of a workbook's sheet, and the lines above the header.
    titles: tuple[str, ...] = ()
    # What a file of SAS, Stata or SPSS says of each column, beside its name.
    labels: tuple[str, ...] = ()

    def label(self, place: int) -> str:
        """Return a column's label, or "" if it has none."""
        return self.labels[place] if place < len(self.labels) else ""

    def where(self, line: int) -> str:
        """Name a row for a message, by its file and its line there."""
        number, line = divmod(line, LINES_A_FILE)
        return f"{self.files[number] if self.files else self.name}, line {line}"

    @cached_property
    def files_key(self) -> str:
        """A word that stands for this list of files."""
        return hashlib.sha256(repr(self.files).encode()).hexdigest()[:16]


@dataclass
class Opener:
    """Opens the files of one load. A header is the row with most of the `expected` name keys.

    `is_measured` says whether a column of a file holds measurements, which stay numbers even if they have labels.
    `encoding_advice` is what to tell a user whose text is in another encoding.
    """

    expected: Collection[str]
    encoding_advice: str = ""
    is_measured: Callable[[File, str], bool] = lambda file, column: False
    skipped: dict[str, str] = field(default_factory=dict)
    # The separator and names of each first line that proved to be a header. Finding them is slow for many files.
    _headers: dict[str, tuple[str, list[str]]] = field(default_factory=dict)

    def open(self, file: File, encoding: str | None = None) -> list[Sheet]:
        """Return the tables of a file, by the format that its extension gives."""
        with reading(file):
            if file.suffix in WORKBOOKS:
                return self._open_workbook(file)
            if file.suffix in PARQUET:
                return [_typed_sheet(file.name, parquet_names(file), partial(parquet_batches, file))]
            if file.suffix in STATISTICAL:
                data = StatisticalFile(file, encoding, partial(self.is_measured, file))
                return [replace(_typed_sheet(file.name, data.names, data.batches), labels=data.labels)]
            return [self._open_text(file, encoding)]

    def _open_text(self, file: File, encoding: str | None) -> Sheet:
        refuse_overpacked(file.location)
        lines = partial(read_lines, file, encoding, self.encoding_advice)
        first_lines = list(islice(lines(), HEAD))
        known = self._headers.get(first_lines[0]) if first_lines else None
        separator = known[0] if known else find_separator(file, first_lines, self.expected)
        head = list(split_lines(file, first_lines, separator, strict=False))
        start, header = (1, known[1]) if known else find_header(file.name, head, self.expected)
        if separator in " \t" and has_row_labels(header, [cells for line, cells in head if line > start]):
            header = ["", *header]
        is_whole_first_line = start == 1 and len(head) > 1 and head[1][0] == 2
        if is_whole_first_line and len(header) > 1:
            self._headers[first_lines[0]] = (separator, header)
        return _sheet(file.name, (start, header), head, lambda: split_lines(file, lines(), separator), separator)

    def _open_workbook(self, file: File) -> list[Sheet]:
        pages = _read_pages(file)
        heads = {name: list(islice(_page_rows(page), HEAD)) for name, page in pages.items()}
        tables = [name for name, head in heads.items() if is_table(head, self.expected)]
        tables = tables or [max(heads, key=lambda name: len(heads[name]))]
        sheets = []
        for page, head in heads.items():
            if page in tables:
                name = f"{file.name}#{page}" if len(tables) > 1 else file.name
                header = find_header(name, head, self.expected)
                sheet = _sheet(name, header, head, partial(_page_rows, pages[page]))
                sheets.append(replace(sheet, titles=(page, *sheet.titles)))
            elif head:
                self.skipped[f"{file.name}#{page}"] = "a sheet that holds no table"
        return sheets


def open_file(path: Path, expected: Collection[str]) -> list[Sheet]:
    """Return the tables of one file, with any text read as UTF-8."""
    return Opener(expected).open(File(path.name, path))


def open_frame(name: str, frame: pd.DataFrame) -> Sheet:
    """Return a frame as a table. An index with a name is a column."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    table = frame_table(frame)
    return _typed_sheet(name, table.column_names, table.to_batches)


def content_hash(sheet: Sheet) -> str:
    digest = hashlib.sha256(repr(sheet.header).encode())
    for batch in sheet.batches():
        cells = pc.list_flatten(batch["cells"]).to_pandas()
        digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
    return digest.hexdigest()


def rows_a_batch(header: list[str]) -> int:
    """Return how many rows of a table are worth handing to DuckDB at once."""
    return _CELLS_A_BATCH // len(header)


def _read_pages(file: File) -> dict[str, Any]:
    with file.location.open("rb") as stream:
        if zipfile.is_zipfile(stream):
            with zipfile.ZipFile(stream) as zipped:
                size = sum(member.file_size for member in zipped.infolist())
        else:
            size = stream.seek(0, os.SEEK_END)
    if size > LARGEST_WORKBOOK:
        raise InputError(f"{file} is over the limit of 1 GB, unzipped, for a workbook. Save it as CSV or Parquet.")
    try:
        with file.source() as source, CalamineWorkbook.from_object(source) as workbook:
            return {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names}
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise InputError(
                f"{file} is over the limit of 100 million cells a sheet, blanks included. Clear any stray cell that "
                "is far from the table, or save it as CSV."
            ) from None
        raise damaged(file, error) from None


def _page_rows(page: Any) -> Iterator[Row]:
    for line, cells in enumerate(page.iter_rows() if page.height else [], start=1):
        yield line, list(map(_cell_text, cells))


def _cell_text(cell: Any) -> str:
    if type(cell) is date:
        # A workbook does not tell a date from its midnight.
        return f"{cell} 00:00"
    return f"{cell.total_seconds()} s" if isinstance(cell, timedelta) else str(cell)


def _sheet(
    name: str, header: Row, head: list[Row], rows: Callable[[], Iterator[Row]], separator: str | None = None
) -> Sheet:
    start, names = header

    def batches() -> Iterator[pa.Table]:
        body = (row for row in rows() if row[0] > start)
        size = rows_a_batch(names)
        # Rows become Arrow a few at a time, since the garbage collector crawls over a long list of lists.
        few = iter(lambda: list(islice(body, min(size, _FEW))), [])
        while pieces := [_arrow_rows(piece) for piece in islice(few, max(size // _FEW, 1))]:
            yield pa.concat_tables(pieces).combine_chunks()

    below = [cells for line, cells in head if line > start and any(map(str.strip, cells))]
    titles = tuple(cell for line, cells in head if line < start for cell in cells if cell.strip())
    return Sheet(name, names, below, batches, separator, titles=titles)


def _arrow_rows(rows: list[Row]) -> pa.Table:
    lines, cells = zip(*rows, strict=True)
    return pa.table({"line": pa.array(lines, pa.int64()), "cells": pa.array(cells, pa.list_(pa.string()))})


def _typed_sheet(name: str, names: list[str], read: Callable[[int], Iterable[pa.RecordBatch]]) -> Sheet:
    header = column_names(name, names)

    def batches(size: int | None = None) -> Iterator[pa.Table]:
        first = 1
        for batch in read(size or rows_a_batch(header)):
            count, width = batch.num_rows, len(header)
            by_row = np.arange(count * width).reshape(width, count).T.ravel()
            cells = pa.concat_arrays([as_text(column) for column in batch.columns]).take(by_row)
            rows = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * width, cells)
            yield pa.table({"line": np.arange(first, first + count), "cells": rows})
            first += count

    head = [cells for batch in islice(batches(HEAD), 1) for cells in batch["cells"].to_pylist()]
    return Sheet(name, header, head, batches)
