"""Files that appear whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wardgraph_cypher.errors import InputError


def require_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A place to write, which becomes `path`, for its owner's eyes only, once it is complete."""
    require_folder(path)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".wardgraph-") as folder:
        draft = Path(folder) / "draft"
        yield draft
        draft.chmod(0o700 if draft.is_dir() else 0o600)
        draft.replace(path)
