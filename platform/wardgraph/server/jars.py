"""The Neo4j jars. They are GPL-3, so they are fetched at first use and never shipped."""

import hashlib
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from wardgraph_cypher.errors import OperationalError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Jar:
    sha256: str
    group: str
    artifact: str
    version: str
    classifier: str

    def path(self, cache: Path) -> Path:
        name = "-".join(filter(None, [self.artifact, self.version, self.classifier]))
        return cache.joinpath(*self.group.split("."), self.artifact, self.version, f"{name}.jar")

    def is_intact(self, cache: Path) -> bool:
        path = self.path(cache)
        return path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def pinned() -> list[Jar]:
    lines = Path(__file__).with_name("jars.txt").read_text(encoding="utf-8").splitlines()
    return [Jar(*line.replace(" ", ":").split(":")) for line in lines if not line.startswith("#")]


def cache_folder() -> Path:
    return Path(os.environ.get("WARDGRAPH_CACHE") or user_cache_path("wardgraph")).resolve() / "maven"


def fetch(jars: list[Jar], cache: Path) -> list[Path]:
    """The path of every jar, each checked against its pinned hash. Missing or damaged ones are downloaded."""
    if not all(jar.is_intact(cache) for jar in jars):
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "fetch.lock"), ThreadPoolExecutor(8) as pool:
            missing = [jar for jar in jars if not jar.is_intact(cache)]
            log.info("Fetching %d Neo4j jars into %s (needed once)", len(missing), cache)
            list(pool.map(lambda jar: _download(jar, cache), missing))
    return [jar.path(cache) for jar in jars]


def _download(jar: Jar, cache: Path) -> None:
    from jgo.maven import MavenContext  # slow to import, and needed once

    path = jar.path(cache)
    path.unlink(missing_ok=True)
    project = MavenContext(repo_cache=cache).project(jar.group, jar.artifact)
    try:
        project.at_version(jar.version).artifact(classifier=jar.classifier).resolve()
    except (OSError, RuntimeError) as error:
        raise OperationalError(
            f"Could not fetch {path.name} ({type(error).__name__}). Check the network and the space in "
            f"{cache}, or set NEO4J_URI to use another server."
        ) from error
    if not jar.is_intact(cache):
        path.unlink(missing_ok=True)
        raise OperationalError(f"The download of {path.name} does not match its pinned hash and was removed.")
