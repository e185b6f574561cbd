"""The few tables that every source is turned into, in a DuckDB that spills to disk."""

import errno
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from wardgraph_cypher.errors import DiskFullError, InputError, OperationalError
from wardgraph_etl.catalogue import Catalogue

# Where a source's clock starts when it has only relative times: midnight, 1 January 2000, UTC.
RELATIVE_ORIGIN = 946_684_800_000

# Ids are the source's own. Times are epoch milliseconds.
TABLES = {
    # `sex` is female or male. `race` is the source's own text. Height is in cm and weight in kg.
    # `icu_recorded` is false for a stay whose ICU visits are not on record, in a source that has those of others.
    "stays": "stay TEXT, patient TEXT, admitted_at BIGINT, age DOUBLE, sex TEXT, race TEXT, "
    "height DOUBLE, weight DOUBLE, icu_recorded BOOLEAN",
    # `outcome` is death or discharge. With `date_only`, `ended_at` is the midnight that starts that date.
    "outcomes": "stay TEXT, outcome TEXT, ended_at BIGINT, date_only BOOLEAN",
    # `visit` tells apart visits that begin at the same moment.
    "units": "stay TEXT, unit TEXT, visit BIGINT, entered_at BIGINT, left_at BIGINT, bed TEXT",
    # `item` is a feature's id, or one of the source's ids in the catalogue. `label` describes an unknown item.
    # A row with a patient and no stay goes to that patient's stay at its time.
    "measurements": "stay TEXT, patient TEXT, item TEXT, label TEXT, unit TEXT, measured_at BIGINT, "
    "known_at BIGINT, value DOUBLE",
    # `system` is icd9, icd10, icd9-procedure or icd10-procedure. A code with no time is known when its stay ends.
    "diagnoses": "stay TEXT, system TEXT, code TEXT, known_at BIGINT",
}
# Every row says where it came from. One that will not be stored stays in its table, with the reason.
_PROVENANCE = "file TEXT, line BIGINT, reason TEXT"

# The "reason" of a measurement row that is stored after all, as a property of its stay.
ON_THE_STAY = "kept on the stay"
# The start of every reason that the user chose, in a mapping, and not one that a load found.
BY_THE_MAPPING = "left out by the mapping"
# The name under which a mapping is listed among a load's inputs.
MAPPING_INPUT = "(mapping)"


def mapping_digest(mapping: str) -> str:
    """Return the digest of a mapping, given as the JSON that a dataset keeps."""
    return hashlib.sha256(mapping.encode()).hexdigest()


class Staging:
    def __init__(self, folder: Path, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.db = duckdb.connect(
            folder / "staging.duckdb",
            config={
                "memory_limit": "1GB",
                "autoinstall_known_extensions": False,
                "temp_directory": str(folder / "spill"),
            },
        )
        self.db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        self.inputs: dict[str, str] = {}
        self.skipped: dict[str, str] = {}  # why each table, file or sheet that was there was not read
        self.settled: list[str] = []  # the features that earlier loads had with no unit
        for table, columns in TABLES.items():
            self.db.execute(f"CREATE TABLE {table} ({columns}, {_PROVENANCE})")
        self.db.execute("CREATE TABLE notes (name TEXT, note TEXT, file TEXT, line BIGINT)")
        self.db.execute("CREATE TABLE labels (item TEXT, label TEXT)")

    def add(self, table: str, rows: pd.DataFrame) -> None:
        """Append rows by column name; the columns that they lack are null."""
        self.db.append(table, rows, by_name=True)

    def reject(self, table: str, reason: str, condition: str) -> None:
        self.db.execute(f"UPDATE {table} SET reason = ? WHERE reason IS NULL AND ({condition})", [reason])

    def adjust(self, table: str, note: str, condition: str, change: str | None = None) -> None:
        """Count the rows that are stored otherwise than they were given, and make that change."""
        where = f"WHERE reason IS NULL AND ({condition})"
        self.db.execute(f"INSERT INTO notes SELECT ?, ?, file, line FROM {table} {where}", [table, note])
        if change:
            self.db.execute(f"UPDATE {table} SET {change} {where}")

    def record_input(self, path: Path, name: str | None = None) -> None:
        with path.open("rb") as file:
            self.inputs[name or path.name] = hashlib.file_digest(file, "sha256").hexdigest()

    def rows(self, sql: str, parameters: list[Any] | None = None) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.db.sql(sql, params=parameters).to_arrow_table().to_pylist()
        return rows


@contextmanager
def staging_area(catalogue: Catalogue) -> Iterator[Staging]:
    try:
        with tempfile.TemporaryDirectory(prefix="wardgraph-") as folder:
            staging = Staging(Path(folder), catalogue)
            with staging.db:
                yield staging
    except (duckdb.Error, InputError, OSError) as error:
        # A reader takes any failure for a fault of its file.
        cause = error.__cause__ or error
        if os.strerror(errno.ENOSPC) in str(cause):
            raise DiskFullError(
                f"{tempfile.gettempdir()} is full. A load stages its rows there, so point TMPDIR at a larger disk."
            ) from error
        if isinstance(cause, duckdb.OutOfMemoryException):
            raise OperationalError("Staging ran out of memory. Load the data in parts, by patient.") from error
        raise


@dataclass(frozen=True)
class Source:
    """What is true of a whole source, and the function that stages its rows.

    The source's ids are in the catalogue under `vocabulary`, or else under `name`.
    Two datasets with the same `population` give the same person the same id.
    `icu_recorded` says whether the source lists every ICU visit, so that a stay with none was never in an ICU. If it
    is None, a dataset's first load decides, by having any visit.
    """

    name: str
    population: str
    stage: Callable[[Staging], None]
    relative: bool = False
    simulated: bool = False
    mapping: str | None = None
    vocabulary: str | None = None
    icu_recorded: bool | None = None
