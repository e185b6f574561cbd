"""Join many files with one header into one sheet, so that they are laid out, asked about and staged once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from wardgraph_etl.sources.table.files import HEAD, LINES_A_FILE, Sheet, rows_a_batch
from wardgraph_etl.sources.table.folders import File


@dataclass(frozen=True)
class Part:
    """One file's share of a joined sheet."""

    file: File
    sheet: Sheet


@dataclass
class Alike:
    """Files with the same header, separator and row of `units`, under one `pattern` of the mapping.

    `id_role` is the header of the column that holds each file's name, if the mapping asks for one.
    """

    pattern: str | None
    id_role: str | None
    units: tuple[str, ...]
    parts: list[Part] = field(default_factory=list)

    def general_name(self) -> str:
        """Return a pattern that fits each file's name without its folders, such as `p*.psv`."""
        names = {re.sub(r"\d[\d_-]*|[][]", "*", base_name(part.sheet.name, part.file)) for part in self.parts}
        if len(names) == 1:
            return names.pop()
        words = [re.findall(r"[._-]?[^._-]+|[._-]", name) for name in names]
        start = _shared_start(words)
        end = _shared_start([name[len(start) :][::-1] for name in words])[::-1]
        return "".join([*start, "*", *end]).replace("**", "*")

    def joined(self, name: str) -> Sheet:
        """Return the files as one sheet."""
        first = self.parts[0].sheet
        files = tuple(part.sheet.name for part in self.parts)
        if not self.id_role:
            return replace(first, name=name, head=self._head(), batches=self._batches, files=files)
        header = [*first.header, self.id_role]
        return replace(
            first,
            name=name,
            header=header,
            head=self._head(),
            batches=self._batches,
            id_place=len(first.header),
            files=files,
        )

    def _head(self) -> list[list[str]]:
        head: list[list[str]] = []
        for part in self.parts:
            width = len(part.sheet.header)
            rows = part.sheet.head[1:] if self.units and head else part.sheet.head
            for row in rows:
                is_units = bool(self.units) and not head
                file_id = "" if is_units else part.file.stem
                head.append([*(row + [""] * width)[:width], file_id] if self.id_role else row)
            if len(head) >= HEAD:
                break
        return head[:HEAD]

    def _batches(self) -> Iterator[pa.Table]:
        """Gather the rows of small files, since each batch costs DuckDB some milliseconds."""
        size = rows_a_batch(self.parts[0].sheet.header)
        pieces: list[pa.Table] = []
        rows = 0
        for number, part in enumerate(self.parts):
            for piece in self._pieces(number, part):
                pieces.append(piece)
                rows += len(piece)
                if rows >= size:
                    yield pa.concat_tables(pieces).combine_chunks()
                    pieces = []
                    rows = 0
        if pieces:
            yield pa.concat_tables(pieces).combine_chunks()

    def _pieces(self, number: int, part: Part) -> Iterator[pa.Table]:
        """Yield one file's rows. Like the header, a row of units is kept from the first file only."""
        for index, batch in enumerate(part.sheet.batches()):
            if self.units and number and not index:
                batch = _after_first_filled_row(batch)
            columns = {"line": pc.add(batch["line"], number * LINES_A_FILE), "cells": batch["cells"]}
            if self.id_role:
                columns["id"] = pa.repeat(part.file.stem, len(batch))
            yield pa.table(columns)


def base_name(name: str, file: File) -> str:
    """Return the name of a file, or of one of its sheets, without its folders."""
    return name[file.name.rfind("/") + 1 :]


def _shared_start(names: list[list[str]]) -> list[str]:
    """Return the words with which all the names start."""
    agreed = takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))
    return [words[0] for words in agreed]


def _after_first_filled_row(batch: pa.Table) -> pa.Table:
    filled = (place for place, cells in enumerate(batch["cells"]) if any(map(str.strip, cells.as_py())))
    return batch.slice(next(filled, -1) + 1)
