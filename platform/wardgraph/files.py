"""Files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wardgraph_cypher.errors import InputError, OperationalError


def require_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names `path` when the system refuses a write, since its own error names a draft or nothing."""
    try:
        yield
    except OSError as error:
        raise OperationalError(f"Cannot write {path}: {os.strerror(error.errno) if error.errno else error}.") from error


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A place to write, which becomes `path`, for its owner's eyes only, once it is complete."""
    require_folder(path)
    with writing(path), tempfile.TemporaryDirectory(dir=path.parent, prefix=".wardgraph-") as folder:
        draft = Path(folder) / "draft"
        yield draft
        draft.chmod(0o700 if draft.is_dir() else 0o600)
        draft.replace(path)
