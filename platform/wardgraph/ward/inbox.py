"""Files dropped in a folder, loaded before a tick. No file is ever deleted.

A file's folder is its state, so a kill at any point loses nothing: the inbox itself, then `loading`, then `done`,
`waiting` or `rejected`. In those, each file has a folder of its own, named for its time of arrival.
"""

import gzip
import json
import logging
import os
import shutil
import time
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import psutil
from filelock import FileLock

from wardgraph.files import drafted
from wardgraph.table_loads import table_source
from wardgraph_cypher import times
from wardgraph_cypher.errors import DiskFullError, InputError, OperationalError, UnfinishedError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.times import DAY
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.cohorts import refresh_cohorts
from wardgraph_etl.loading import Loaded, add
from wardgraph_etl.sources.table import read_mapping

log = logging.getLogger(__name__)

_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload", "~")
_SETTLE_SECONDS = 1
_PATIENCE_SECONDS = 60
_LONGEST_WAIT = 7 * DAY
_TRIES = 5
_NOTES = "notes"


@dataclass
class Intake:
    """`files_waiting` are half written, have rows whose stay has not arrived, or wait for another job to end."""

    files_loaded: int = 0
    files_waiting: int = 0
    files_rejected: int = 0
    new_values: int = 0
    dropped_rows: int = 0


@dataclass(frozen=True)
class Inbox:
    folder: Path
    mapping: Path | str | None
    timezone: str | None

    @classmethod
    def of(cls, folder: Path | str | None, mapping: Path | str | None, timezone: str | None) -> Inbox | None:
        if folder is None:
            if mapping or timezone:
                raise InputError("--mapping and --timezone go with --inbox.")
            return None
        if not Path(folder).is_dir():
            raise InputError(f"The inbox {folder} is not a folder.")
        read_mapping(mapping, None, timezone)
        return cls(Path(folder), mapping, timezone)

    def take_in(self, graph: Graph, dataset: str) -> Intake:
        """Load the files in order of arrival, then those that were waiting for a stay."""
        intake = Intake()
        try:
            with FileLock(self.folder / ".lock"):
                intake.files_waiting = self._claim()
                try:
                    self._load_claimed(graph, dataset, intake)
                except (UnfinishedError, DiskFullError) as error:
                    log.warning("The inbox has to wait. %s", error)
                intake.files_waiting += len(self._parcels("waiting") + self._parcels("loading"))
        except OSError as error:
            raise OperationalError(f"Cannot use the inbox {self.folder}: {error.strerror}.") from None
        return intake

    def _claim(self) -> int:
        """Move whole files to `loading`, and return how many are still being written."""
        files = [path for path in self.folder.iterdir() if path.is_file() and not _is_temporary(path.name)]
        if not files:
            return 0
        time.sleep(min(max(_SETTLE_SECONDS + 0.05 - min(map(_age, files)), 0), _SETTLE_SECONDS + 0.05))
        being_written, unfinished = _open_for_writing(), 0
        for path in files:
            with suppress(FileNotFoundError):
                age = _age(path)
                settled = not 0 <= age < _SETTLE_SECONDS and str(path.resolve()) not in being_written
                if not settled or not (_looks_whole(path) or self._has_stalled(path)):
                    unfinished += 1
                    continue
                parcel = self._shelf("loading") / f"{min(_changed_at(path), time.time_ns()):020d}-{uuid4().hex[:6]}"
                parcel.mkdir()
                path.rename(parcel / path.name)
        if not unfinished:
            shutil.rmtree(self.folder / ".seen", ignore_errors=True)
        return unfinished

    def _has_stalled(self, path: Path) -> bool:
        """Whether an earlier tick, a minute ago or more, saw it just as it is. Many tools write no last line break."""
        facts = path.stat()
        mark = self._shelf(".seen") / f"{facts.st_ino}-{facts.st_size}-{facts.st_mtime_ns}"
        if not mark.exists():
            mark.touch()
        return _age(mark) >= _PATIENCE_SECONDS

    def _load_claimed(self, graph: Graph, dataset: str, intake: Intake) -> None:
        claimed, waiting = self._parcels("loading"), self._parcels("waiting")
        # What has been scored stays true to what was known then.
        scored_at = graph.read("runs/scored_at", dataset=dataset)[0]["at"] or 0
        now = scored_at + 1
        for parcel in claimed:
            now = max(_arrival(parcel), now)
            if loaded := self._load(graph, dataset, parcel, now, intake):
                intake.files_loaded += 1
                intake.dropped_rows += loaded.dropped_rows
                if loaded.early_rows:
                    waiting.append(self._shelve(parcel, "waiting"))
                else:
                    self._shelve(parcel, "done")
                if loaded.new_stays:
                    (self.folder / ".retry").touch()
        retry = (self.folder / ".retry").exists()
        for parcel in waiting:
            loaded = self._load(graph, dataset, parcel, now, intake) if retry else None
            if loaded and not loaded.early_rows:
                self._shelve(parcel, "done")
            elif parcel.exists() and times.now() - _arrival(parcel) > _LONGEST_WAIT:
                self._reject(parcel, "Some rows waited a week for a stay that never came. The rest are loaded.", intake)
        (self.folder / ".retry").unlink(missing_ok=True)
        if notes := [json.loads(note.read_bytes()) for note in self._shelf(".changed").glob("*.json")]:
            refresh_cohorts(graph, dataset, None if None in notes else [stay for note in notes for stay in note])
            shutil.rmtree(self.folder / ".changed")

    def _load(self, graph: Graph, dataset: str, parcel: Path, arrival: int, intake: Intake) -> Loaded | None:
        if not (files := [path for path in parcel.iterdir() if path.is_file()]):
            self._shelve(parcel, "done")
            return None
        catalogue = read_catalogue(graph)
        (parcel / _NOTES).mkdir(exist_ok=True)
        try:
            source = table_source(graph, files, dataset, self.mapping, self.timezone, catalogue, parcel / _NOTES)
            loaded = add(graph, source, dataset, catalogue, arrival)
        except UnfinishedError, DiskFullError:
            raise
        except OperationalError as error:
            graph.ping()
            # The server is up, so the file itself may be what fails.
            with (parcel / _NOTES / "failures.txt").open("a", encoding="utf-8") as failures:
                print(*str(error).split(), file=failures)
            if len((parcel / _NOTES / "failures.txt").read_bytes().splitlines()) < _TRIES:
                raise
            self._note_changes(parcel, None)
            self._reject(parcel, f"{error} Some of its rows may be loaded.", intake)
            return None
        except Exception as error:
            # Whatever one file does, the ward must still be scored.
            self._reject(parcel, str(error) if isinstance(error, InputError) else repr(error), intake)
            return None
        self._note_changes(parcel, loaded.stays)
        intake.new_values += loaded.new_values
        return loaded

    def _note_changes(self, parcel: Path, stays: list[str] | None) -> None:
        """The stays that cohorts must judge again, or None for all."""
        with drafted(self._shelf(".changed") / f"{parcel.name}.json") as note:
            note.write_text(json.dumps(stays))

    def _reject(self, parcel: Path, reason: str, intake: Intake) -> None:
        """The reason may quote a patient's values, so it goes beside the file and not in the log."""
        rejected = self._shelf("rejected") / parcel.name
        (parcel / _NOTES).mkdir(exist_ok=True)
        (parcel / _NOTES / "reason.txt").write_text(reason.replace(str(parcel), str(rejected)) + "\n", encoding="utf-8")
        parcel.rename(rejected)
        intake.files_rejected += 1
        log.warning("A file was set aside. Its reason is in %s.", rejected / _NOTES)

    def _shelve(self, parcel: Path, state: str) -> Path:
        with suppress(OSError):
            (parcel / _NOTES).rmdir()
        return parcel.rename(self._shelf(state) / parcel.name)

    def _shelf(self, state: str) -> Path:
        (self.folder / state).mkdir(mode=0o700, exist_ok=True)
        return self.folder / state

    def _parcels(self, state: str) -> list[Path]:
        return sorted(self._shelf(state).glob("[0-9]" * 20 + "-*"))


def _arrival(parcel: Path) -> int:
    return int(parcel.name[:20]) // 1_000_000


def _is_temporary(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower().endswith(_UNFINISHED)


def _changed_at(path: Path) -> int:
    """A copy or a move can keep an old time of modification, but not of change."""
    return path.stat().st_ctime_ns


def _age(path: Path) -> float:
    """Seconds since it was written to."""
    try:
        return time.time() - path.stat().st_mtime
    except FileNotFoundError:
        return _PATIENCE_SECONDS


def _open_for_writing() -> set[str]:
    """By any process that this user may look at."""
    found = (file for process in psutil.process_iter(["open_files"]) for file in process.info["open_files"] or [])
    return {file.path for file in found if getattr(file, "mode", "w") != "r"}


def _looks_whole(path: Path) -> bool:
    """Whether it ends as its format does. One that cannot be read may be waiting for its permissions."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            start = file.read(4)
            file.seek(max(file.seek(0, os.SEEK_END) - 4, 0))
            end = file.read()
    except OSError, EOFError, zlib.error:
        return False
    if start.startswith(b"PK"):
        return zipfile.is_zipfile(path)
    return end == start if start == b"PAR1" else end.endswith((b"\n", b"\r")) or path.suffix.lower() in (".gz", ".xls")
