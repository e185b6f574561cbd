"""Load anyone's own tables."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import check_name
from wardgraph_etl.account import Account
from wardgraph_etl.catalogue import Catalogue, read_catalogue
from wardgraph_etl.datasets import read_datasets
from wardgraph_etl.loading import load
from wardgraph_etl.repair.history import History
from wardgraph_etl.repair.mappings import earlier_digests
from wardgraph_etl.repair.tables import recognise
from wardgraph_etl.repair.views import WithoutFiles
from wardgraph_etl.sources.table import Tables, read_mapping, table
from wardgraph_etl.sources.table.mapping import Mapping
from wardgraph_etl.staging import Source, mapping_digest
from wardgraph_etl.stored_stays import find_stored_stays


def load_table(
    graph: Graph,
    tables: Tables,
    dataset: str,
    mapping: Path | str | dict[str, Any] | None = None,
    timezone: str | None = None,
    features: Path | str | None = None,
    encoding: str | None = None,
    allow_loss: bool = False,
) -> Account:
    """CSV, TSV, Excel or Parquet files, or DataFrames: one, a list, or a dict of frames by name.

    `mapping` is a TOML file or the same keys in a dict; by default, the one that the dataset was last loaded with.
    Where one is needed, a draft is written in the working folder and an InputError names it. See docs/tables.md.
    """
    extension = Path(features) if features else None
    source = table_source(
        graph, tables, dataset, mapping, timezone, read_catalogue(graph, extension), encoding=encoding
    )
    return load(graph, source, dataset, extension, allow_loss)


def table_source(
    graph: Graph,
    tables: Tables,
    dataset: str,
    mapping: Path | str | dict[str, Any] | None,
    timezone: str | None,
    catalogue: Catalogue,
    feed: Path | None = None,
    encoding: str | None = None,
) -> Source:
    """Make the source that reads these tables into a dataset, which may have come from any other source."""
    check_name("dataset", dataset)
    existing = read_datasets(graph).get(dataset)
    rules = read_mapping(mapping, existing.mapping if existing else None, timezone, encoding)
    if not existing:
        return table(tables, dataset, rules, catalogue, feed=feed)

    recognised = None if feed else recognise(graph, dataset, tables, rules)
    history = recognised.history if recognised else None
    if history and history.is_whole_dataset and existing.source == "table":
        # The dataset's clock and key came from the reading that is being repaired, so they are found again.
        if mapping is not None:
            rules = read_mapping(mapping, Mapping(timezone=rules.timezone).model_dump_json(), timezone, encoding)
        source = table(tables, dataset, rules, catalogue)
    else:
        stored = partial(find_stored_stays, WithoutFiles(graph, history) if history else graph, dataset)
        source = table(tables, dataset, rules, catalogue, existing.relative, stored, feed, existing.source != "table")
    if recognised and mapping is None and timezone is None and encoding is None:
        _refuse_another_reading(graph, recognised.history, existing.mapping)
    stage = partial(recognised.stage, source.stage) if recognised else source.stage
    return replace(source, stage=stage, population=existing.population, simulated=existing.simulated)


def _refuse_another_reading(graph: Graph, history: History | None, latest_mapping: str | None) -> None:
    """With no option given, files must not be read anew by a mapping or time zone that was meant for others."""
    digests = earlier_digests(graph, history) if history else set()
    if digests and latest_mapping and mapping_digest(latest_mapping) not in digests:
        raise InputError(
            "These files were loaded before, with another mapping or time zone than the dataset's latest. "
            "Say which to read them with, by --mapping or --timezone."
        )
