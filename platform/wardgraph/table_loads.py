"""Load anyone's own tables."""

from pathlib import Path
from typing import Any

from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import check_name, key_prefix
from wardgraph_etl.account import Account
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.datasets import read_datasets
from wardgraph_etl.loading import load
from wardgraph_etl.sources.table import Tables, read_mapping, table


def load_table(
    graph: Graph,
    tables: Tables,
    dataset: str,
    mapping: Path | str | dict[str, Any] | None = None,
    timezone: str | None = None,
    features: Path | str | None = None,
) -> Account:
    """CSV, TSV, Excel or Parquet files, or DataFrames: one, a list, or a dict of frames by name.

    `mapping` is a TOML file or the same keys in a dict; by default, the one that the dataset was last loaded with.
    Where one is needed, a draft is written in the working folder and an InputError names it. See docs/tables.md.
    """
    check_name("dataset", dataset)
    existing = read_datasets(graph).get(dataset)
    extension = Path(features) if features else None

    def admissions(stays: list[str]) -> dict[str, int]:
        rows = graph.read("stays/stored", prefix=key_prefix(dataset), stays=stays)
        return {row["stay"]: row["admitted_at"] for row in rows}

    source = table(
        tables,
        dataset,
        read_mapping(mapping, existing.mapping if existing else None, timezone),
        read_catalogue(graph, extension),
        existing.relative if existing else None,
        admissions if existing else None,
    )
    return load(graph, source, dataset, extension)
