"""Find the files of a load, which may be named one by one or lie in folders and zip archives."""

import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.compression import refuse_overpacked_zip

MOST_FILES = 100_000

TEXTS = (".csv", ".tsv", ".psv", ".tab", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
STATISTICAL = (".sas7bdat", ".xpt", ".dta", ".sav", ".zsav", ".por")
EXTENSIONS = (*TEXTS, *(f"{text}.gz" for text in TEXTS), *WORKBOOKS, *PARQUET, *STATISTICAL)

_DOCUMENT = re.compile(r"(read[-_ ]?me|licen[cs]e|copying|notice|changelog|citation|(sha\d+|md5)sums).*\.txt")
_NOT_A_TABLE = "not a table"


@dataclass(frozen=True)
class File:
    """A file on disk or in an archive. `name` is what the mapping and the account call it, such as `labs/p1.csv`."""

    name: str
    location: Path | zipfile.Path

    def __str__(self) -> str:
        return str(self.location)

    @property
    def suffix(self) -> str:
        """The last extension, in lower case."""
        return self.location.suffix.lower()

    @property
    def stem(self) -> str:
        """The name without its folders and extensions. Other dots stay, since `p.1` and `p.2` are two names."""
        base = PurePosixPath(self.location.name)
        return PurePosixPath(base.stem).stem if self.suffix == ".gz" else base.stem

    @contextmanager
    def source(self) -> Iterator[str | IO[bytes]]:
        """Give a library the file's path where it has one, which is faster, and otherwise its bytes."""
        if isinstance(self.location, Path):
            with self.location.open("rb"):  # Python says better than the libraries why a file cannot be opened.
                yield str(self.location)
        else:
            with self.location.open("rb") as stream:
                yield stream


@contextmanager
def reading(file: File | Path) -> Iterator[None]:
    """Name the file in any failure to get its bytes."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise damaged(file, error) from None


def damaged(file: File | Path, cause: Exception | str) -> InputError:
    """Return the error for a file that its format's reader rejects."""
    return InputError(f"{file} is damaged, or is not what its extension says: {cause}")


def find_files(paths: list[Path], skipped: dict[str, str]) -> list[File]:
    """List the files that may hold tables, and note in `skipped` why any other is passed over.

    A file that the user names is always listed. Names start with their folder or archive if there are several.
    """
    collections = [path for path in paths if path.is_dir() or _is_zip(path.name)]
    files: list[File] = []
    for path in paths:
        if path not in collections:
            files.append(File(path.name, path))
            continue
        prefix = f"{path.resolve().name}/" if len(collections) > 1 else ""
        before = len(files)
        with reading(path):
            for file in _in_folder(path, prefix, skipped) if path.is_dir() else _in_zip(path, prefix, skipped):
                files.append(file)
                _check_count(path, len(files) + len(skipped))
        if len(files) == before:
            raise InputError(f"{path} holds no table: no CSV, TSV, Excel, Parquet, SAS, Stata or SPSS file.")
    return files


def _check_count(path: Path, count: int) -> None:
    if count > MOST_FILES:
        raise InputError(f"{path} takes this load over the limit of {MOST_FILES:,} files. Load it in parts.")


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _is_hidden(name: str) -> bool:
    """Excel's lock files start with ~$, and macOS adds a folder to each archive that it makes."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _why_skipped(name: str, size: int) -> str | None:
    if not name.lower().endswith(EXTENSIONS) or _DOCUMENT.fullmatch(name.lower()):
        return _NOT_A_TABLE
    return None if size else "an empty file"


def _in_folder(folder: Path, prefix: str, skipped: dict[str, str]) -> Iterator[File]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        name = prefix + entry.name
        if _is_hidden(entry.name):
            skipped[name] = "a hidden or lock file"
        elif entry.is_dir(follow_symlinks=False):
            yield from _in_folder(Path(entry), f"{name}/", skipped)
        elif not entry.is_file():
            skipped[name] = "a link to a folder, or not an ordinary file"
        elif _is_zip(entry.name):
            with reading(Path(entry)):
                yield from _in_zip(Path(entry), f"{name}/", skipped)
        elif reason := _why_skipped(entry.name, entry.stat().st_size):
            skipped[name] = reason
        else:
            yield File(name, Path(entry))
        _check_count(folder, len(skipped))


def _in_zip(path: Path, prefix: str, skipped: dict[str, str]) -> Iterator[File]:
    """Members are read in place and never unpacked to disk. The archive stays open while any is in use."""
    root = zipfile.Path(path)
    members = [member for member in root.root.infolist() if not member.is_dir()]
    _check_count(path, len(members))
    refuse_overpacked_zip(path, root.root)
    for member in sorted(members, key=lambda member: member.filename):
        inner = PurePosixPath(member.filename)
        name = prefix + str(inner)
        if any(map(_is_hidden, inner.parts)):
            skipped[name] = "a hidden or lock file"
        elif _is_zip(name):
            skipped[name] = "an archive within an archive"
        elif reason := _why_skipped(inner.name, member.file_size):
            skipped[name] = reason
        else:
            _check_readable(path, root.root, member)
            yield File(name, root / member.filename)


def _check_readable(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    try:
        archive.open(member).close()
    except RuntimeError:
        raise InputError(f"{path} has a password, or is packed in an unusual way. Unpack it first.") from None
