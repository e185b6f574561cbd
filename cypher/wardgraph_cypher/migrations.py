"""Numbered Cypher files, each applied once, with their ledger in the graph.

Neo4j cannot change the schema and the data in one transaction. So every statement of a migration is
idempotent, and the ledger entry comes last: a migration that is cut short simply runs again.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random

from wardgraph_cypher.errors import InputError, OperationalError
from wardgraph_cypher.graph import Graph

_FOLDER = Path(__file__).parent / "schema"


@dataclass(frozen=True)
class Migration:
    version: int
    name: str
    text: str

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def shipped() -> list[Migration]:
    return [
        Migration(int(path.stem.partition("_")[0]), path.stem, path.read_text(encoding="utf-8"))
        for path in sorted(_FOLDER.glob("*.cypher"))
    ]


def migrate(graph: Graph, refresh: Callable[[Graph], None] | None = None) -> list[str]:
    """Bring the graph up to this version, and return the names of the migrations that were applied.

    `refresh` rewrites what the graph copies from shipped data files, which Cypher cannot read. It runs as part of
    the last migration to be applied, so it too must be idempotent.
    """
    migrations = shipped()
    ledger = {row["version"]: row["checksum"] for row in graph.read("migrations/ledger")}
    if max(ledger, default=0) > migrations[-1].version:
        raise InputError(
            f"This graph was written by a newer Wardgraph (graph format {max(ledger)}; this one reads up to "
            f"{migrations[-1].version}). Upgrade Wardgraph to open it."
        )
    for migration in migrations:
        if ledger.get(migration.version, migration.checksum) != migration.checksum:
            raise InputError(
                f"Migration {migration.name} is not the one that built this graph. "
                "Open it with the Wardgraph release that wrote it, or a later one."
            )
    pending = [migration for migration in migrations if migration.version not in ledger]
    for migration in pending:
        _apply(graph, migration, refresh if migration is pending[-1] else None)
    return [migration.name for migration in pending]


# Two processes that create one constraint at once collide even with IF NOT EXISTS; the loser tries again.
@retry(
    retry=retry_if_exception_type(OperationalError),
    stop=stop_after_attempt(8),
    wait=wait_random(0.2, 1),
    reraise=True,
)
def _apply(graph: Graph, migration: Migration, refresh: Callable[[Graph], None] | None) -> None:
    for cypher in filter(str.strip, migration.text.split(";\n")):
        graph.run_text(cypher, write=True)
    if refresh:
        refresh(graph)
    graph.write("migrations/record", version=migration.version, name=migration.name, checksum=migration.checksum)
