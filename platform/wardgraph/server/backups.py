"""The private server's whole graph as one file: Neo4j's own dump. Community dumps only while stopped."""

import errno
import logging
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from wardgraph.connection import migrate, private_server
from wardgraph.files import drafted, require_folder, writing
from wardgraph.server.private import ADMIN_TOOL, run_java
from wardgraph_cypher.errors import InputError, OperationalError

log = logging.getLogger(__name__)

_DUMP = "neo4j.dump"


@dataclass(frozen=True)
class Backup:
    path: Path
    bytes: int


def backup(path: Path | str, replace: bool = False) -> Backup:
    """The server is down for the few seconds of the dump. A scheduler waits that out."""
    server, path = private_server(), Path(path).absolute()
    require_folder(path)
    if path.is_dir() or (path.exists() and not replace):
        raise InputError(f"{path} exists. Choose another name, or give --replace to overwrite a file.")
    was_running = server.status().running
    # A store that was not closed cleanly must recover before it can be dumped.
    server.start()
    with drafted(path) as draft, server.offline() as root:
        log.info("Dumping the graph")
        if failure := _admin(root, "dump", f"--to-path={draft.parent}"):
            raise OperationalError(f"Neo4j could not dump the graph: {failure}")
        (draft.parent / _DUMP).rename(draft)
    if was_running:
        server.start()
    return Backup(path, path.stat().st_size)


def restore(path: Path | str, replace: bool = False) -> Backup:
    """The graph that is there is kept until the backup has been unpacked and opened."""
    server, path = private_server(), Path(path).absolute()
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    # A store that no longer starts can still be replaced.
    if not replace or not server.has_store():
        with server.connect() as graph:
            if not graph.read("questions/is_empty")[0]["empty"]:
                raise InputError(f"The graph in {server.home} is not empty. Give --replace to overwrite it.")
    with writing(server.home), tempfile.TemporaryDirectory(dir=server.home, prefix="restoring-") as folder:
        scratch, previous = Path(folder), server.home / "neo4j" / f"data-before-{Path(folder).name}"
        log.info("Unpacking the backup")
        (scratch / _DUMP).symlink_to(path)
        (scratch / "conf").mkdir()
        (scratch / "conf" / "neo4j.conf").touch()
        if failure := _admin(scratch, "load", f"--from-path={scratch}"):
            raise InputError(f"{path} is not a whole Wardgraph backup, and the graph is unchanged: {failure}")
        try:
            with server.offline() as root:
                for login in ("databases/system", "transactions/system", "dbms"):
                    shutil.copytree(root / "data" / login, scratch / "data" / login, dirs_exist_ok=True)
                (root / "data").rename(previous)
                (scratch / "data").rename(root / "data")
            with server.connect() as graph:
                migrate(graph)
        except BaseException:
            if previous.exists():
                with server.offline() as root:
                    shutil.rmtree(root / "data", ignore_errors=True)
                    previous.rename(root / "data")
            raise
        shutil.rmtree(previous)
    return Backup(path, path.stat().st_size)


def _admin(root: Path, *arguments: str) -> str | None:
    """Why it failed, if it did."""
    result = run_java(root, ADMIN_TOOL, "database", *arguments, "--verbose", "neo4j")
    if result.returncode and (full := os.strerror(errno.ENOSPC)).encode() in result.stderr + result.stdout:
        raise OSError(errno.ENOSPC, full)
    lines = (result.stderr or result.stdout).decode(errors="replace").strip().splitlines() or ["no reason given"]
    return next((line for line in lines if "fail" in line.lower()), lines[0])[:200] if result.returncode else None
