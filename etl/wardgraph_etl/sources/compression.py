"""Gzipped tables are streamed and may be of any size, so their limit is on how tightly they are packed."""

import gzip
from pathlib import Path

from wardgraph_cypher.errors import InputError

_SAMPLE = 100_000_000
_TIGHTEST = 100


def refuse_overpacked(path: Path) -> None:
    """The published tables unpack to about ten times their size."""
    if path.suffix.lower() == ".gz":
        with path.open("rb") as packed, gzip.open(packed) as file:
            if file.seek(_SAMPLE) == _SAMPLE and packed.tell() * _TIGHTEST < _SAMPLE:
                raise InputError(f"{path} unpacks to over the limit of {_TIGHTEST} times its size. Unpack it first.")
