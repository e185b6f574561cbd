"""Packed tables are streamed and may be of any size, so their limit is on how tightly they are packed."""

import gzip
import zipfile
from pathlib import Path

from wardgraph_cypher.errors import InputError

_SAMPLE = 100_000_000
_TIGHTEST = 100


def refuse_overpacked(path: Path | zipfile.Path) -> None:
    """Refuse a gzipped file that is packed too tightly. The published tables unpack to about ten times their size."""
    if path.suffix.lower() == ".gz":
        with path.open("rb") as packed, gzip.open(packed) as file:
            if file.seek(_SAMPLE) == _SAMPLE and packed.tell() * _TIGHTEST < _SAMPLE:
                raise _overpacked(path)


def refuse_overpacked_zip(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse a large archive that is packed too tightly. Python reads no more of a member than its stated size."""
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > max(_SAMPLE, path.stat().st_size * _TIGHTEST):
        raise _overpacked(path)


def _overpacked(path: Path | zipfile.Path) -> InputError:
    return InputError(f"{path} unpacks to over the limit of {_TIGHTEST} times its size. Unpack it first.")
