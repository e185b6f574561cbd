"""Read the files of SAS, Stata and SPSS, with their value labels, missing values and dates."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import time
from itertools import count
from typing import Any

import pandas as pd
import pyarrow as pa

from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.table.folders import File, damaged, reading
from wardgraph_etl.sources.table.typed import frame_table

_READERS = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
}
# A compressed file is unpacked from its start for each chunk, so a chunk is several batches.
_BATCHES_A_CHUNK = 10
_CELLS_A_SCAN = 5_000_000
_XPORT_RECORD = 80

_MISSING_LABEL = re.compile(
    r"missing.*|.* missing|unknown|refused|don'?t know|no (data|answer)|n/?a"
    r"|not (done|known|measured|recorded|assessed|available|applicable|testable|tested)",
    re.IGNORECASE,
)
# Among measurements, a label on one of these codes says that there is no value, in whatever language.
_MISSING_CODE = re.compile(r"-9|-?9+[6-9](\.9+)?|-?7{3,}|-?8{3,}")


class StatisticalFile:
    """A file of SAS, Stata or SPSS. `is_measured` says which columns hold measurements.

    A column whose codes all have labels is read as those labels, unless it is a measurement such as a part of the GCS.
    In any other column the numbers stay, and one that is labelled as missing is blank.
    """

    def __init__(self, file: File, encoding: str | None, is_measured: Callable[[str], bool]) -> None:
        self._file = file
        self._options = {"encoding": encoding} if encoding and file.suffix != ".por" else {}
        _, metadata = self._read(metadataonly=True)
        self._refuse_cut_transport_file()
        self.names: list[str] = metadata.column_names
        self.labels = tuple(" ".join((label or "").split()) for label in metadata.column_labels)
        self._singles = [name for name, kind in metadata.readstat_variable_types.items() if kind == "float"]
        labelled = metadata.variable_value_labels
        worded = self._fully_labelled({name: labels for name, labels in labelled.items() if not is_measured(name)})
        self._replacements = {name: _replacements(labels, name in worded) for name, labels in labelled.items()}

    def batches(self, size: int) -> Iterator[pa.RecordBatch]:
        """Yield the rows, at most `size` at a time."""
        for rows, frame in self._chunks(size * _BATCHES_A_CHUNK):
            self._restore_durations(frame, rows)
            for name, replacements in self._replacements.items():
                if replacements:
                    frame[name] = frame[name].astype(object).replace(replacements)
            for name in self._singles:
                if frame[name].dtype == float:
                    # Stata's usual type has seven digits, so that its 37.2 arrives as 37.200000762939453.
                    frame[name] = frame[name].astype("float32")
            yield from frame_table(frame).to_batches(size)

    def _chunks(self, size: int, **options: Any) -> Iterator[tuple[dict[str, int], pd.DataFrame]]:
        """Yield each chunk, with the options that select its rows."""
        for offset in count(0, size):
            rows = {"row_offset": offset, "row_limit": size}
            frame, _ = self._read(**rows, **options)
            if len(frame):
                yield rows, frame
            if len(frame) < size:
                return

    def _read(self, **options: Any) -> tuple[pd.DataFrame, Any]:
        import pyreadstat  # Most loads never need it.

        read = getattr(pyreadstat, _READERS[self._file.suffix])
        try:
            with reading(self._file), self._file.source() as source:
                return read(source, **self._options, **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
            if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
                raise InputError(
                    f"{self._file} has text in an encoding that it does not state. "
                    'In the mapping, give this file one, such as encoding = "windows-1252".'
                ) from None
            raise damaged(self._file, error) from None

    def _refuse_cut_transport_file(self) -> None:
        """A SAS transport file does not say how many rows it has, but is always a whole number of records."""
        if self._file.suffix == ".xpt":
            with self._file.location.open("rb") as stream:
                if stream.seek(0, os.SEEK_END) % _XPORT_RECORD:
                    raise damaged(self._file, "it has been cut short")

    def _fully_labelled(self, labelled: dict[str, dict[Any, str]]) -> set[str]:
        """Return the columns in which every value has a label, and not just the codes for a missing value."""
        candidates = {name for name, labels in labelled.items() if not all(map(_is_missing_code, labels))}
        if not candidates:
            return set()
        for _, frame in self._chunks(_CELLS_A_SCAN // len(candidates), usecols=sorted(candidates)):
            for name in list(candidates):
                if not frame[name].dropna().isin([*labelled[name], ""]).all():
                    candidates.remove(name)
        return candidates

    def _restore_durations(self, frame: pd.DataFrame, rows: dict[str, int]) -> None:
        """The time formats of SAS and SPSS also hold spans such as 36:00, from which pyreadstat drops whole days."""
        names = [str(name) for name, column in frame.items() if _holds_times(column)]
        if names and self._file.suffix != ".dta":
            seconds, _ = self._read(**rows, usecols=names, disable_datetime_conversion=True)
            for name in names:
                frame[name] = seconds[name].map(_hours_and_minutes, na_action="ignore")


def _replacements(labels: dict[Any, str], worded: bool) -> dict[Any, str | None]:
    """Say what stands for each labelled code that is not read as it is: its label, or None for a blank."""
    replacements: dict[Any, str | None] = {}
    for code, label in labels.items():
        if _MISSING_LABEL.fullmatch(label.strip()) or (not worded and _is_missing_code(code)):
            replacements[code] = None
        elif worded:
            replacements[code] = label
    return replacements


def _is_missing_code(code: Any) -> bool:
    return bool(_MISSING_CODE.fullmatch(str(code).removesuffix(".0")))


def _holds_times(column: pd.Series[Any]) -> bool:
    return column.dtype == object and any(isinstance(value, time) for value in column.dropna().head(1))


def _hours_and_minutes(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds), 3), 60)
    return f"{'-' if seconds < 0 else ''}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:06.3f}"
