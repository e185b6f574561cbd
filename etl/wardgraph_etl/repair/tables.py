"""Recognise a user's tables before they are read, since what a dataset has had of them bears on how they are."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from wardgraph_cypher.graph import Graph
from wardgraph_etl.repair.history import History, read_history
from wardgraph_etl.sources.table.files import open_frame
from wardgraph_etl.sources.table.folders import find_files
from wardgraph_etl.sources.table.mapping import Mapping
from wardgraph_etl.sources.table.opening import Opened, Tables
from wardgraph_etl.staging import Staging, staging_area
from wardgraph_etl.writing.given import FILE_NAMES, file_keys


@dataclass(frozen=True)
class Recognised:
    """What a dataset has had of some tables, which is no `history` if they are all new.

    Of the tables that the mapping ignores, `left_out` has the digests of those whose rows are to be removed, and
    `passed_over` names the others.
    """

    history: History | None
    left_out: dict[str, str]
    passed_over: set[str]

    def stage(self, stage: Callable[[Staging], None], staging: Staging) -> None:
        """Stage the tables. One that is among the inputs and gives no rows loses what it gave before."""
        stage(staging)
        staging.inputs.update(self.left_out)
        for name in self.passed_over:
            staging.inputs.pop(name, None)


def recognise(graph: Graph, dataset: str, tables: Tables, mapping: Mapping) -> Recognised:
    """Find the earlier loads of these tables.

    A mapping may ignore a file to mend the load that read it, or only to load a folder's other files. It is taken for
    a mend if that load had all the files that are read now.
    """
    digests = _digests(tables)
    names_are_ids = any(rule.id_from_file_name for rule in mapping.files.values())
    keys = file_keys((digests | {FILE_NAMES: ""}) if names_are_ids else digests)
    ignored = {name for name in keys if any(mapping.rule_for(own).ignore for own in (name, PurePosixPath(name).name))}
    read = {key for name, key in keys.items() if name not in ignored}
    history = read_history(graph, dataset, read, by_file=True)
    if history is None:
        return Recognised(None, {}, ignored)
    companions = {file for load in history.loads if read <= load.files for file in load.files}
    left_out = {name: digests[name] for name in ignored if keys[name] in companions}
    if left_out:
        history = read_history(graph, dataset, read | {keys[name] for name in left_out}, by_file=True)
    return Recognised(history, left_out, ignored - left_out.keys())


def _digests(tables: Tables) -> dict[str, str]:
    """Give the digest of every file and frame by name, without opening any file as a table."""
    if isinstance(tables, dict):
        named: dict[str, Path | str | pd.DataFrame] = dict(tables)
    else:
        several = [tables] if isinstance(tables, Path | str | pd.DataFrame) else tables
        named = {f"table{number}": one for number, one in enumerate(several, start=1)}
    frames = [open_frame(name, one) for name, one in named.items() if isinstance(one, pd.DataFrame)]
    files = find_files([Path(one) for one in named.values() if not isinstance(one, pd.DataFrame)], skipped={})
    with staging_area({}) as staging:
        Opened(sheets=[], inputs=[*files, *frames], skipped={}).record(staging)
        return staging.inputs
