"""Turn what the user gives, such as files and DataFrames, into sheets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.table.files import Sheet, content_hash, open_file, open_frame
from wardgraph_etl.sources.table.mapping import Mapping
from wardgraph_etl.sources.table.names import ROLE_NAMES
from wardgraph_etl.spelling import name_key
from wardgraph_etl.staging import Staging

Table = Path | str | pd.DataFrame
Tables = Table | Sequence[Table] | dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Opened:
    """The sheets of a load, and the files and frames that they came from."""

    sheets: list[Sheet]
    inputs: list[Path | Sheet]

    def record(self, staging: Staging) -> None:
        """Note each input's digest, and whatever was not opened, for the account."""
        for one in self.inputs:
            if isinstance(one, Path):
                staging.record_input(one)
            else:
                staging.inputs[one.name] = content_hash(one)


def open_tables(tables: Tables, mapping: Mapping) -> Opened:
    """Open every file and frame, and find its header."""
    inputs = _inputs(tables)
    expected = {*ROLE_NAMES, *(name_key(name) for rule in mapping.files.values() for name in rule.columns)}
    sheets = [sheet for i in inputs for sheet in (open_file(i, expected) if isinstance(i, Path) else [i])]
    return Opened(sheets, inputs)


def _inputs(tables: Tables) -> list[Path | Sheet]:
    inputs: list[Path | Sheet]
    if isinstance(tables, dict):
        inputs = [open_frame(name, frame) for name, frame in tables.items()]
    else:
        several = [tables] if isinstance(tables, Path | str | pd.DataFrame) else tables
        inputs = [
            open_frame(f"table{number}", one) if isinstance(one, pd.DataFrame) else Path(one)
            for number, one in enumerate(several, start=1)
        ]
    for name, times in Counter(one.name for one in inputs).items():
        if times > 1:
            raise InputError(f"Two of the files are called {name}. Rename one, or load them one after the other.")
    return inputs
