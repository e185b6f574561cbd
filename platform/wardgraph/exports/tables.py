"""Risks and cohorts as Parquet or CSV."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow import compute, csv, parquet

from wardgraph.files import drafted
from wardgraph.registry import model_names
from wardgraph.results import FORMULA
from wardgraph.selection import select
from wardgraph_cypher.errors import InputError, unknown
from wardgraph_cypher.graph import Graph
from wardgraph_etl.cohorts import find_cohort
from wardgraph_etl.datasets import require_dataset

_STAYS_AT_ONCE = 200
_TEXT, _TIME, _FLAG = pa.string(), pa.timestamp("ms", "UTC"), pa.bool_()
_NAMES = pa.list_(_TEXT)
_STAY = {"stay": _TEXT, "source_id": _TEXT, "patient": _TEXT}
_RISKS = pa.schema(
    _STAY
    | {"model": _TEXT, "horizon": _TEXT, "as_of": _TIME, "probability": pa.float64(), "reason": _TEXT}
    | {"data_age": pa.float64(), "run": _TEXT, "trained_on": _FLAG, "simulated": _FLAG}
    | {"critical": _NAMES, "warning": _TEXT, "carried_from": _TIME}
)
_MEMBERS = pa.schema(_STAY | {"start": _TIME, "end": _TIME, "outcome": _TEXT, "simulated": _FLAG})


@dataclass(frozen=True)
class Export:
    path: Path
    rows: int


def export_risks(
    graph: Graph, path: Path | str, dataset: str, model: str | None = None, cohort: str | None = None
) -> Export:
    """Every risk of a dataset's stays, or of one model or cohort."""
    ids = select(graph, dataset, cohort).ids()
    if model is not None and model not in model_names(graph):
        raise unknown("model", model, model_names(graph))
    batches = graph.read_batches("exports/risks", ids, _STAYS_AT_ONCE, model=model)
    return _write(Path(path), _RISKS, ([risk for stay in rows for risk in stay["risks"]] for rows in batches))


def export_cohort(graph: Graph, path: Path | str, cohort: str, dataset: str | None = None) -> Export:
    """A cohort's stays, with their spans and outcomes."""
    found = find_cohort(graph, cohort, dataset)
    require_dataset(graph, found["dataset"])
    rows = [[row[name] for name in _MEMBERS.names] for row in graph.read("cohorts/members", id=found["id"])]
    return _write(Path(path), _MEMBERS, [rows])


def _write(path: Path, schema: pa.Schema, batches: Iterable[list[list[object]]]) -> Export:
    writers = {".csv": csv.CSVWriter, ".parquet": parquet.ParquetWriter}
    if (suffix := path.suffix.lower()) not in writers:
        raise InputError(f"{path} should end in .csv or .parquet.")
    count = 0
    written = _for_csv(schema.empty_table()).schema if suffix == ".csv" else schema
    with drafted(path) as draft, writers[suffix](str(draft), written) as writer:
        for rows in filter(None, batches):
            table = pa.table(list(map(list, zip(*rows, strict=True))), schema=schema)
            writer.write_table(_for_csv(table) if suffix == ".csv" else table)
            count += len(rows)
    return Export(path, count)


def _for_csv(table: pa.Table) -> pa.Table:
    """Join lists with spaces, and keep a spreadsheet from running any text as a formula."""
    columns = []
    for column in table.columns:
        if column.type == _NAMES:
            column = compute.binary_join(column, " ")
        if column.type == _TEXT:
            column = compute.replace_substring_regex(column, FORMULA, r"'\1")
        columns.append(column)
    return pa.table(columns, names=table.column_names)
