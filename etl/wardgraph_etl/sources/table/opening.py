"""Turn what the user gives, such as files, folders and DataFrames, into sheets."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path, PurePosixPath

import pandas as pd

from wardgraph_cypher.errors import InputError
from wardgraph_etl.catalogue import features_by_name, read_catalogue
from wardgraph_etl.sources.table.files import Opener, Sheet, content_hash, open_frame
from wardgraph_etl.sources.table.folders import EXTENSIONS, STATISTICAL, WORKBOOKS, File, find_files, reading
from wardgraph_etl.sources.table.headers import row_of_units
from wardgraph_etl.sources.table.joining import Alike, Part, base_name
from wardgraph_etl.sources.table.mapping import FileRule, Mapping
from wardgraph_etl.sources.table.names import HEADER_NAMES, ROLE_NAMES
from wardgraph_etl.spelling import name_key
from wardgraph_etl.staging import Staging

Table = Path | str | pd.DataFrame
Tables = Table | Sequence[Table] | dict[str, pd.DataFrame]

# Up to this many files stay apart, so that each is judged by its own dates, decimals and units.
_MOST_APART = 12
_NO_RULE = FileRule()
_NO_ROWS = "a header and no rows"
_IGNORED = "ignored by the mapping"
_ENCODING_ADVICE = (
    "Add --encoding windows-1252 for a CSV from Excel in western Europe, --encoding utf-16 for Excel's "
    '"Unicode text", or the name of another encoding. In the mapping, each file may have its own.'
)


@dataclass(frozen=True)
class Opened:
    """The sheets of a load, the files and frames that they came from, and why anything else was `skipped`."""

    sheets: list[Sheet]
    inputs: list[File | Sheet]
    skipped: dict[str, str]

    def record(self, staging: Staging) -> None:
        """Note each input's digest, and whatever was not opened, for the account."""
        digests = {one.name: _digest(one) for one in self.inputs}
        staging.inputs.update(digests)
        staging.skipped.update(self.skipped)
        if any(sheet.id_place is not None for sheet in self.sheets):
            # A load is known by its digests alone, and the same bytes under another name are another stay.
            staging.inputs["(file names)"] = hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


def open_tables(tables: Tables, mapping: Mapping) -> Opened:
    """Open every file and frame and find its header. Many files with one header become one sheet."""
    given = _listed(tables)
    skipped: dict[str, str] = {}
    frames = [one for one in given if isinstance(one, Sheet)]
    files = find_files([one for one in given if isinstance(one, Path)], skipped)
    _refuse_shared_names([*files, *frames])
    skipped |= {file.name: _IGNORED for file in files if _is_ignored(file, mapping)}
    files = [file for file in files if file.name not in skipped]
    sheets = _open_files(files, mapping, skipped)
    for frame in frames:
        rule = mapping.rule_for(frame.name)
        if rule.ignore:
            skipped[frame.name] = _IGNORED
        elif rule.id_from_file_name:
            raise InputError(f"{frame.name} is a DataFrame, so id_from_file_name does not apply. Give it an id column.")
        else:
            sheets.append(frame)
    rowless = [name for name, reason in skipped.items() if reason == _NO_ROWS]
    if rowless and not sheets:
        raise InputError(f"{rowless[0]} has {_NO_ROWS}.")
    return Opened(sheets, [*files, *frames], skipped)


def _listed(tables: Tables) -> list[Path | Sheet]:
    if isinstance(tables, dict):
        return [open_frame(name, frame) for name, frame in tables.items()]
    several = [tables] if isinstance(tables, Path | str | pd.DataFrame) else tables
    return [
        open_frame(f"table{number}", one) if isinstance(one, pd.DataFrame) else Path(one)
        for number, one in enumerate(several, start=1)
    ]


def _digest(one: File | Sheet) -> str:
    if isinstance(one, Sheet):
        return content_hash(one)
    with reading(one), one.location.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def _refuse_shared_names(inputs: list[File | Sheet]) -> None:
    for name, times in Counter(one.name for one in inputs).items():
        if times > 1:
            raise InputError(f"Two of the files are called {name}. Rename one, or load them one after the other.")


def _pattern_for(name: str, mapping: Mapping) -> str | None:
    """Return the first pattern that fits a file's name, with or without the folders that it starts with."""
    parts = name.split("/")
    fitting = {mapping.pattern_for("/".join(parts[start:])) for start in range(len(parts))}
    return next((pattern for pattern in mapping.files if pattern in fitting), None)


def _rule(pattern: str | None, mapping: Mapping) -> FileRule:
    return _NO_RULE if pattern is None else mapping.files[pattern]


def _is_ignored(file: File, mapping: Mapping) -> bool:
    """An ignored workbook is still opened if an earlier pattern may ask for one of its sheets."""
    pattern = _pattern_for(file.name, mapping)
    if pattern is None or not mapping.files[pattern].ignore:
        return False
    patterns = list(mapping.files)
    wanted = [earlier for earlier in patterns[: patterns.index(pattern)] if not mapping.files[earlier].ignore]
    return file.suffix not in WORKBOOKS or all(earlier.lower().endswith(EXTENSIONS) for earlier in wanted)


def _encoding(file: File, mapping: Mapping) -> str | None:
    """Files of SAS, Stata and SPSS state their own encoding, except for SAS transport files."""
    states_its_own = file.suffix in STATISTICAL and file.suffix != ".xpt"
    rule = _rule(_pattern_for(file.name, mapping), mapping)
    return rule.encoding or (None if states_its_own else mapping.encoding)


@cache
def _score_names() -> set[str]:
    """The codes of a score or flag are its values. Those of any other feature are classes, such as `2-4`."""
    return {key for key, feature in features_by_name(read_catalogue()).items() if feature.unit in ("score", "flag")}


def _is_measured(mapping: Mapping, file: File, column: str) -> bool:
    for name, stated in _rule(_pattern_for(file.name, mapping), mapping).columns.items():
        if name_key(name) == name_key(column):
            return stated.role in (None, "value")
    return name_key(column) in _score_names()


def _open_files(files: list[File], mapping: Mapping, skipped: dict[str, str]) -> list[Sheet]:
    expected = {*HEADER_NAMES, *(name_key(name) for rule in mapping.files.values() for name in rule.columns)}
    opener = Opener(expected, _ENCODING_ADVICE, partial(_is_measured, mapping), skipped)
    groups: dict[tuple[object, ...], Alike] = {}
    for file in files:
        for sheet in opener.open(file, _encoding(file, mapping)):
            pattern = _pattern_for(sheet.name, mapping)
            rule = _rule(pattern, mapping)
            if rule.ignore:
                skipped[sheet.name] = _IGNORED
                continue
            if not _has_rows(sheet):
                skipped[sheet.name] = _NO_ROWS
                continue
            units = row_of_units(sheet.head)
            key = (pattern, sheet.separator, units, *sheet.header)
            group = groups.setdefault(key, Alike(pattern, rule.id_from_file_name, units))
            # The first rows of thousands of files would fill the memory, and only those of the first are used.
            group.parts.append(Part(file, sheet if len(group.parts) <= _MOST_APART else replace(sheet, head=[])))
    _refuse_shared_ids(list(groups.values()))
    sheets = [sheet for group in groups.values() for sheet in _sheets_of(group, mapping)]
    return _broad_names_last(sheets)


def _has_rows(sheet: Sheet) -> bool:
    rows = (cells for batch in sheet.batches() for cells in batch["cells"].to_pylist())
    return bool(sheet.head) or any(cell.strip() for cells in rows for cell in cells)


def _refuse_shared_ids(groups: list[Alike]) -> None:
    """One file name in two folders may be one person or two.

    It is one where the files differ in header and pattern, as with `labs/p1.csv` and `vitals/p1.csv`.
    """
    first_with: dict[tuple[object, ...], File] = {}
    for group in [group for group in groups if group.id_role]:
        header = tuple(group.parts[0].sheet.header)
        for file in [part.file for part in group.parts]:
            for shared in (group.pattern, header):
                other = first_with.setdefault((file.stem, shared), file)
                if PurePosixPath(other.name).parent != PurePosixPath(file.name).parent:
                    raise InputError(
                        f"{other.name} and {file.name} would both be the {group.id_role} {file.stem!r}. If they are "
                        "two people, rename one. If they are one, load the folders one after the other."
                    )


def _sheets_of(group: Alike, mapping: Mapping) -> Iterator[Sheet]:
    """Yield the files as one sheet or as a sheet each, under names that lead the mapping to their rule."""
    many = len(group.parts) > _MOST_APART
    lacks_ids = len(group.parts) > 1 and not _has_ids(group.parts[0].sheet.header, _rule(group.pattern, mapping))
    if many or lacks_ids or group.id_role:
        first = group.parts[0]
        name = group.general_name() if len(group.parts) > 1 else base_name(first.sheet.name, first.file)
        yield group.joined(_fitting_name([name], group.pattern, mapping))
        return
    for part in group.parts:
        sheet = part.sheet
        name = _fitting_name([sheet.name, base_name(sheet.name, part.file)], group.pattern, mapping)
        yield sheet if name == sheet.name else replace(sheet, name=name, files=(sheet.name,))


def _has_ids(header: list[str], rule: FileRule) -> bool:
    keys = [name_key(name) for name in header]
    roles = {*map(ROLE_NAMES.get, keys), *(column.role for column in rule.columns.values())}
    return "id" in keys or bool(roles & {"stay", "patient"})


def _fitting_name(names: list[str], pattern: str | None, mapping: Mapping) -> str:
    """Return the first name that the mapping gives this pattern, or else the pattern itself."""
    return next((name for name in names if mapping.pattern_for(name) == pattern), pattern or names[0])


def _broad_names_last(sheets: list[Sheet]) -> list[Sheet]:
    """A draft lists its patterns in the order of the sheets, and `*.csv` must not come before `stays.csv`."""

    def others_matched(sheet: Sheet) -> int:
        return sum(fnmatchcase(other.name, sheet.name) for other in sheets) - 1 if "*" in sheet.name else 0

    return sorted(sheets, key=others_matched)
