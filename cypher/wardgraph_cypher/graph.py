"""One connection to Neo4j. Retries and the wording of server failures live here and nowhere else."""

import logging
import re
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Self

import neo4j
from neo4j import exceptions

from wardgraph_cypher.errors import InputError, LoginError, OperationalError
from wardgraph_cypher.overlap import one_ahead

Row = dict[str, Any]

_STATEMENTS = Path(__file__).parent / "statements"
# A cluster can take half a minute to choose a new leader.
_RETRY_SECONDS, _RETRY_SECONDS_IN_A_CLUSTER = 10, 60
_COMMITS_ITSELF = re.compile(r"\bTRANSACTIONS\b", re.IGNORECASE)
_ADVICE = {
    "DatabaseNotFound": "it has no database of that name. Check NEO4J_DATABASE.",
    "TransactionLogError": "it could not write its log. Its disk is probably full.",
    "MemoryPoolOutOfMemoryError": "the statement needs more memory than it has. Ask for less, or give it more heap.",
}
LONGEST_CYPHER = 1_000_000
MOST_ROWS = 2_000_000

# The driver logs each retry, and a server's message can quote patient values.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


@cache
def statement(name: str) -> str:
    """The text of `statements/NAME.cypher`."""
    return (_STATEMENTS / f"{name}.cypher").read_text(encoding="utf-8")


class Transaction:
    """Runs named statements that commit together."""

    def __init__(self, managed: neo4j.ManagedTransaction) -> None:
        self._managed = managed

    def run(self, name: str, /, **parameters: Any) -> list[Row]:
        return [dict(record.items()) for record in self._managed.run(statement(name), parameters)]


class Graph:
    """A thread-safe connection on which every read sees the writes made before it."""

    def __init__(self, uri: str, user: str, password: str, database: str = "neo4j") -> None:
        self.uri = uri
        self._start_server: Callable[[], object] | None = None
        self._database = database
        self._bookmarks: neo4j.api.BookmarkManager | None = neo4j.GraphDatabase.bookmark_manager()
        try:
            self._driver = neo4j.GraphDatabase.driver(
                uri,
                auth=(user, password),
                connection_timeout=10,
                # Firewalls and Aura drop a connection that is idle between ticks.
                liveness_check_timeout=60,
                max_transaction_retry_time=_RETRY_SECONDS_IN_A_CLUSTER if uri.startswith("neo4j") else _RETRY_SECONDS,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except exceptions.ConfigurationError, ValueError:
            # The driver's message quotes the address, with any password in it.
            raise InputError("NEO4J_URI should look like neo4j+s://host:7687, with no login in it.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._driver.close()

    def ping(self) -> None:
        """Fail at once, with no retry, unless the database answers."""
        with self._session(neo4j.READ_ACCESS) as session:
            session.run("RETURN 1").consume()

    def own(self, start_server: Callable[[], object]) -> None:
        """The server is ours. One server needs no bookmarks, and after a restore would wait in vain for them."""
        self._start_server, self._bookmarks = start_server, None

    def recover(self) -> None:
        """After an outage: start the server if it is ours, or forget bookmarks, since it may have been restored."""
        if self._start_server:
            self._start_server()
        else:
            self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self.ping()

    def read(self, name: str, /, **parameters: Any) -> list[Row]:
        with self._session(neo4j.READ_ACCESS) as session:
            return session.execute_read(lambda managed: Transaction(managed).run(name, **parameters))

    def read_batches(self, name: str, ids: Sequence[str], /, size: int, **parameters: Any) -> Iterator[list[Row]]:
        """Run a statement over `$ids`, a batch at a time. The server works on the next while the caller has this."""
        batches = (ids[start : start + size] for start in range(0, len(ids), size))
        return one_ahead(self.read(name, ids=batch, **parameters) for batch in batches)

    def write(self, name: str, /, **parameters: Any) -> list[Row]:
        return self.transact(lambda transaction: transaction.run(name, **parameters))

    def write_batches(self, name: str, rows: Sequence[Any], /, size: int = 2_000, **parameters: Any) -> None:
        """Run a statement over `$rows`, one transaction a batch."""
        for start in range(0, len(rows), size):
            self.write(name, rows=rows[start : start + size], **parameters)

    def transact[T](self, work: Callable[[Transaction], T]) -> T:
        """Commit all of `work` or none of it. It may be retried, so it must be idempotent."""
        with self._session(neo4j.WRITE_ACCESS) as session:
            return session.execute_write(lambda managed: work(Transaction(managed)))

    def run_text(
        self, cypher: str, parameters: Row | None = None, *, write: bool = False, most_rows: int = MOST_ROWS
    ) -> tuple[list[str], list[neo4j.Record]]:
        """Run one statement unchanged, in its own transaction, and return its columns and records."""
        if len(cypher) > LONGEST_CYPHER:
            raise InputError(f"The Cypher is over the limit of {LONGEST_CYPHER:,} characters. Pass data as parameters.")

        def fetch(runner: neo4j.Session | neo4j.ManagedTransaction) -> tuple[list[str], list[neo4j.Record]]:
            result = runner.run(cypher, parameters)
            columns, records = list(result.keys()), list(islice(result, most_rows + 1))
            result.consume()
            if len(records) > most_rows:
                advice = "Its changes were made." if write else "Add a LIMIT, or aggregate."
                raise InputError(f"The Cypher returns over the limit of {most_rows:,} rows. {advice}")
            return columns, records

        with self._session(neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS) as session:
            try:
                # A write may not be idempotent, so is never retried.
                return fetch(session) if write or _COMMITS_ITSELF.search(cypher) else session.execute_read(fetch)
            except exceptions.ClientError as error:
                if error.code == "Neo.ClientError.Statement.AccessMode":
                    raise InputError("This Cypher writes, and only reading is allowed here.") from None
                if ".Statement." in (error.code or ""):
                    raise InputError(f"Neo4j refused the Cypher: {_first_line(error)}") from None
                raise

    @contextmanager
    def _session(self, access: str) -> Iterator[neo4j.Session]:
        try:
            with self._driver.session(
                database=self._database, default_access_mode=access, bookmark_manager=self._bookmarks
            ) as session:
                yield session
        except exceptions.AuthError as error:
            raise LoginError(
                f"Neo4j at {self.uri} refused the login. Check NEO4J_USERNAME and NEO4J_PASSWORD."
            ) from error
        except exceptions.IncompleteCommit as error:
            raise OperationalError(
                f"Neo4j at {self.uri} stopped answering during a write, which may or may not have been made. "
                "Check that it is up, and run the command again if it is still needed."
            ) from error
        except (exceptions.ServiceUnavailable, exceptions.SessionExpired) as error:
            if tls := _tls_failure(error):
                raise OperationalError(
                    f"TLS with Neo4j at {self.uri} failed: {getattr(tls, 'verify_message', tls)}. If your own "
                    "authority signed its certificate, name that authority's file in SSL_CERT_FILE."
                ) from error
            raise OperationalError(
                f"Neo4j at {self.uri} is not answering. Check that it is up, then run the command again."
            ) from error
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            advice = _ADVICE.get(str(getattr(error, "code", "")).rpartition(".")[2], "")
            raise OperationalError(f"Neo4j at {self.uri} failed: {advice or _first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return str(getattr(error, "message", None) or error).partition("\n")[0]


def _tls_failure(error: BaseException | None) -> ssl.SSLError | None:
    if error is None or isinstance(error, ssl.SSLError):
        return error
    causes = [*getattr(error, "exceptions", ()), error.__cause__]
    return next(filter(None, map(_tls_failure, causes)), None)
