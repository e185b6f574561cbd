"""Read CSV and its kin: decode the lines, find the separator, and split them into cells."""

import codecs
import csv
import gzip
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from typing import Any

from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.table.folders import File, reading
from wardgraph_etl.sources.table.headers import MOST_COLUMNS, Row, likeness, narrowed

LONGEST_LINE = 1_000_000
_SEPARATORS = ",\t;|"
# Excel takes a first line such as `sep=;` as naming the separator.
_STATED_SEPARATOR = re.compile(r'"?sep=([^\w"])"?\n', re.IGNORECASE)
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def read_lines(file: File, encoding: str | None, advice: str) -> Iterator[str]:
    """Yield a file's lines, in the given encoding or else UTF-8. `advice` says how the user can give another."""
    codec = codecs.lookup(encoding or "utf-8").name
    unpack: Any = gzip.open if file.suffix == ".gz" else nullcontext
    with reading(file), file.location.open("rb") as packed, unpack(packed) as stream:
        if encoding:
            _refuse_other_mark(file, stream.peek(3), codec)
        text = io.TextIOWrapper(stream, encoding="utf-8-sig" if codec == "utf-8" else codec)
        try:
            while line := text.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise InputError(f"{file} has a line over the limit of {LONGEST_LINE:,} characters.")
                yield line
        except UnicodeError:
            remedy = advice or "Save it as CSV UTF-8, .xlsx or .parquet."
            raise InputError(f"{file} is not text in {encoding or 'UTF-8'}. {remedy}") from None


def _refuse_other_mark(file: File, start: bytes, codec: str) -> None:
    """Any bytes are text in an encoding such as latin-1, so a file in another would be misread with no error."""
    for mark, marked in _MARKS.items():
        if start.startswith(mark) and not codec.startswith((marked, "utf-32")):
            raise InputError(
                f"{file} is marked as {marked}, but its encoding is set to {codec}, perhaps by an earlier load. "
                f'Add --encoding {marked}, or set encoding = "{marked}" for this file in the mapping.'
            )


def find_separator(file: File, lines: list[str], expected: Collection[str]) -> str:
    """Return the separator that the file states, or else the one that makes a line look most like a header."""
    if lines and (stated := _STATED_SEPARATOR.fullmatch(lines[0])):
        return stated[1]

    def best_header(separator: str) -> tuple[Any, ...]:
        rows = split_lines(file, lines, separator, strict=False)
        return max((likeness(cells, expected) for _, cells in rows), default=())

    # Spaces part the words of any title, so they count only where nothing else is a separator.
    if not any(separator in line for line in lines for separator in _SEPARATORS):
        return " " if any(best_header(" ")[:2]) else ","
    return max(_SEPARATORS, key=best_header)


def split_lines(file: File, lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[Row]:
    """Yield each row with the line on which it starts. Unless `strict`, a fault just ends the rows."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if len(cells) > MOST_COLUMNS:
                cells = narrowed(file.name, cells) if strict else cells[: MOST_COLUMNS + 1]
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{file}, line {line}: {error}. Check its quotation marks.") from None
