"""What became of every row of a load."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.cleaning.measurements import MISFIT, UNKNOWN_ITEM, UNKNOWN_UNIT
from wardgraph_etl.datasets import find_dataset
from wardgraph_etl.staging import ON_THE_STAY, TABLES, Staging

# Numbered files, such as one a stay or one a shard, are counted together.
_FILES = r"regexp_replace(file, '^(.*/)?\d+\.', '*.')"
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


def draw_up(staging: Staging) -> str:
    """The frames of an account, as the JSON that is stored with the load."""
    fates = [f"SELECT '{name}' AS name, reason, file, line FROM {name}" for name in TABLES if name != "measurements"]
    fates.append(f"SELECT 'measurements', nullif(verdict, '{ON_THE_STAY}'), file, line FROM judged")
    staging.db.execute(f"""
        CREATE TABLE fates AS
        SELECT name, {_FILES} AS files, reason, sum(rows)::BIGINT AS rows, {_EXAMPLE} AS example
        FROM (
            SELECT name, reason, file, min(line) AS line, count(*) AS rows FROM ({" UNION ALL ".join(fates)})
                GROUP BY ALL
            UNION ALL SELECT 'measurements', 'repeats another row', file, min(line), count(*) FROM repeats GROUP BY ALL
            UNION ALL SELECT 'measurements', NULL, file, NULL, -count(*) FROM repeats GROUP BY ALL
        ) GROUP BY ALL
    """)
    staging.db.register(
        "catalogue",
        pd.DataFrame(
            [(n, f.id, f.unit) for n, f in enumerate(staging.catalogue.values())],
            columns=["feature_number", "feature", "unit"],
        ),
    )
    queries = {
        "features": """
            SELECT feature, unit, count(*) AS values, count(DISTINCT stay_number) AS stays,
                1 - stays / (SELECT count(*) FROM kept_stays) AS missing, min(value) AS lowest, max(value) AS highest
            FROM kept_values JOIN catalogue USING (feature_number) GROUP BY ALL ORDER BY feature""",
        "unmatched": f"""
            SELECT item, coalesce(min(judged.label), min(l.label)) AS label, unit, verdict AS reason, hint,
                count(*) AS rows
            FROM judged LEFT JOIN (SELECT item, min(label) AS label FROM labels GROUP BY item) l USING (item)
            WHERE verdict IN ('{UNKNOWN_ITEM}', '{UNKNOWN_UNIT}', '{MISFIT}') AND raw NOT NULL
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
    frames: dict[str, Any] = {"inputs": {"columns": ["file", "sha256"], "data": sorted(staging.inputs.items())}}
    for name, sql in queries.items():
        relation = staging.db.sql(sql)
        frames[name] = {"columns": relation.columns, "data": relation.fetchall()}
    return json.dumps(frames)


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
