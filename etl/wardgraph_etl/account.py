"""What became of every row of a load."""

import json
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.cleaning.measurements import MISFIT, UNKNOWN_ITEM, UNKNOWN_UNIT
from wardgraph_etl.datasets import find_dataset
from wardgraph_etl.staging import ON_THE_STAY, TABLES, Staging

REPEAT = "repeats another row"

# Files whose names differ only in their digits are counted as one table, if there are more of them than this.
_MOST_FILES_APART = 20
_EXAMPLE = "arg_min(file || ':' || line, (file, line))"


@dataclass(frozen=True)
class Account:
    """One load, beside the dataset's present totals. docs/loading.md gives the columns of each frame."""

    dataset: str
    simulated: bool
    patients: int
    stays: int
    unit_visits: int
    deaths: int
    open_stays: int
    load: int
    loads: int
    inputs: pd.DataFrame
    features: pd.DataFrame
    unmatched: pd.DataFrame
    adjusted: pd.DataFrame
    dropped: pd.DataFrame
    tables: pd.DataFrame
    new_values: int | None = None
    corrected_values: int | None = None
    removed_values: int | None = None
    repaired_stays: int | None = None
    skipped: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["file", "reason"]))


def draw_up(staging: Staging) -> str:
    """The frames of an account, as the JSON that is stored with the load. Leaves the tables `tallies` and `fates`."""
    staging.db.register(
        "catalogue",
        pd.DataFrame(
            [(n, f.id, f.unit) for n, f in enumerate(staging.catalogue.values())],
            columns=["feature_number", "feature", "unit"],
        ),
    )
    _tally_rows(staging)
    _group_files(staging)
    _count_fates(staging)
    queries = {
        "features": """
            SELECT feature, unit, count(*) AS values, count(DISTINCT stay_number) AS stays,
                1 - stays / (SELECT count(*) FROM kept_stays) AS missing, min(value) AS lowest, max(value) AS highest
            FROM kept_values JOIN catalogue USING (feature_number) GROUP BY ALL ORDER BY feature""",
        "unmatched": f"""
            SELECT item, coalesce(min(tallies.label), min(l.label)) AS label, unit, reason, hint,
                sum(rows)::BIGINT AS rows
            FROM tallies LEFT JOIN (SELECT item, min(label) AS label FROM labels GROUP BY item) l USING (item)
            WHERE reason IN ('{UNKNOWN_ITEM}', '{UNKNOWN_UNIT}', '{MISFIT}') AND has_number
            GROUP BY ALL ORDER BY reason, rows DESC, item, unit""",
        "adjusted": f"""
            SELECT name AS "table", note, count(*) AS rows, {_EXAMPLE} AS example FROM notes
                GROUP BY ALL ORDER BY ALL""",
        "dropped": """
            SELECT name AS "table", reason, sum(rows)::BIGINT AS rows, min(example) AS example
            FROM fates WHERE reason NOT NULL GROUP BY ALL ORDER BY 1, 3 DESC, 2""",
        "tables": """
            SELECT name AS "table", files, sum(rows)::BIGINT AS read,
                coalesce(sum(rows) FILTER (reason IS NULL), 0)::BIGINT AS stored,
                coalesce(sum(rows) FILTER (reason NOT NULL), 0)::BIGINT AS dropped
            FROM fates GROUP BY ALL ORDER BY ALL""",
    }
    frames: dict[str, Any] = {
        "inputs": {"columns": ["file", "sha256"], "data": sorted(staging.inputs.items())},
        "skipped": {"columns": ["file", "reason"], "data": sorted(staging.skipped.items())},
    }
    for name, sql in queries.items():
        relation = staging.db.sql(sql)
        frames[name] = {"columns": relation.columns, "data": relation.fetchall()}
    return json.dumps(frames)


def _tally_rows(staging: Staging) -> None:
    """Create `tallies`: how many rows of each file and item met each fate, and the line of the first.

    This is the only pass over the measurements that the account and the check for losses make.
    """
    staging.db.execute(f"""
        CREATE TABLE tallies AS
        SELECT 'measurements' AS name, file, nullif(verdict, '{ON_THE_STAY}') AS reason, item, label, unit, hint,
            feature_number, raw NOT NULL AS has_number, NULL::TEXT AS outcome, min(line) AS line, count(*) AS rows
        FROM judged GROUP BY ALL
    """)
    for name in TABLES:
        if name != "measurements":
            outcome = "outcome" if name == "outcomes" else "NULL"
            staging.db.execute(f"""
                INSERT INTO tallies BY NAME
                SELECT '{name}' AS name, file, reason, {outcome} AS outcome, min(line) AS line, count(*) AS rows
                FROM {name} GROUP BY ALL
            """)


def _group_files(staging: Staging) -> None:
    """Create `file_groups`, in which numbered files, such as one a stay or one a shard, share a name."""
    staging.db.execute(rf"""
        CREATE TABLE file_groups AS
        SELECT file, CASE
            WHEN shard <> file THEN shard
            WHEN count(*) OVER (PARTITION BY pattern) > {_MOST_FILES_APART} THEN pattern
            ELSE file
        END AS files
        FROM (
            SELECT DISTINCT file, regexp_replace(file, '^(.*/)?\d+\.', '*.') AS shard,
                regexp_replace(file, '\d+', '*', 'g') AS pattern
            FROM tallies
        )
    """)


def _count_fates(staging: Staging) -> None:
    """Create `fates`: how many rows of each table and group of files were stored, or dropped for each reason."""
    staging.db.execute(f"""
        CREATE TABLE fates AS
        SELECT name, files, reason, sum(rows)::BIGINT AS rows, {_EXAMPLE} AS example
        FROM (
            SELECT name, reason, file, line, rows FROM tallies
            UNION ALL SELECT 'measurements', '{REPEAT}', file, min(line), count(*) FROM repeats GROUP BY ALL
            UNION ALL SELECT 'measurements', NULL, file, NULL, -count(*) FROM repeats GROUP BY ALL
        ) LEFT JOIN file_groups USING (file)
        GROUP BY ALL
    """)


def dataset_report(graph: Graph, dataset: str, load: int | None = None) -> Account:
    """The account of one of a dataset's loads, counted from 1. By default, the latest."""
    simulated = find_dataset(graph, dataset).simulated
    runs = [row["id"] for row in graph.read("datasets/loads", dataset=dataset)]
    load = len(runs) if load is None else load
    if not 1 <= load <= len(runs):
        raise InputError(f"Dataset {dataset!r} has {len(runs)} finished loads.")
    frames = json.loads(graph.read("datasets/account", run=runs[load - 1])[0]["account"])
    totals = graph.read("datasets/totals", dataset=dataset)[0]
    totals |= {name: pd.DataFrame(**frame) for name, frame in frames.items()}
    return Account(dataset, simulated, load=load, loads=len(runs), **totals)
