"""Stage, clean, write: the one path from any source into the graph."""

import hashlib
import json
import logging
from dataclasses import dataclass, replace
from pathlib import Path

from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import check_name, key_prefix
from wardgraph_etl.account import Account, dataset_report, draw_up
from wardgraph_etl.catalogue import Catalogue, read_catalogue, write_catalogue
from wardgraph_etl.cleaning import clean
from wardgraph_etl.cohorts import refresh_cohorts
from wardgraph_etl.datasets import Dataset, being_deleted, read_datasets
from wardgraph_etl.losses import refuse_large_losses
from wardgraph_etl.ontology import require_ontology
from wardgraph_etl.staging import Source, Staging, staging_area
from wardgraph_etl.writing.series import write_series
from wardgraph_etl.writing.stays import write_diagnoses, write_stays

log = logging.getLogger(__name__)

_EARLY = ["its stay is unknown", "its stay has no admission time", "outside every stay"]
_FINDINGS = """
    SELECT coalesce(sum(rows) FILTER (reason IN $1), 0)::BIGINT AS early_rows,
        coalesce(sum(rows) FILTER (reason NOT IN $1 AND reason NOT NULL), 0)::BIGINT AS dropped_rows,
        (SELECT count(*) FROM kept_stays ANTI JOIN stored USING (stay)) AS new_stays,
        ARRAY(SELECT DISTINCT feature FROM items WHERE unit IS NULL AND fault IS NULL ORDER BY ALL) AS settled
    FROM fates
"""


@dataclass(frozen=True)
class Loaded:
    """`early_rows` were dropped only because their stay is not in the graph, and `dropped_rows` for other reasons."""

    run: str
    stays: list[str]
    new_values: int
    corrected_values: int
    new_stays: int
    dropped_rows: int
    early_rows: int


def load(
    graph: Graph, source: Source, dataset: str, features: Path | str | None = None, allow_loss: bool = False
) -> Account:
    """Add a source's rows to a dataset. Nothing is written until every file has been read.

    `features` names a TOML file that extends the catalogue. A load that would drop much of a table is refused,
    unless `allow_loss` is true.
    """
    loaded = add(
        graph, source, dataset, read_catalogue(graph, Path(features) if features else None), allow_loss=allow_loss
    )
    refresh_cohorts(graph, dataset)
    number = [row["id"] for row in graph.read("datasets/loads", dataset=dataset)].index(loaded.run) + 1
    report = dataset_report(graph, dataset, number)
    return replace(report, new_values=loaded.new_values, corrected_values=loaded.corrected_values)


def add(
    graph: Graph,
    source: Source,
    dataset: str,
    catalogue: Catalogue,
    arrival: int | None = None,
    allow_loss: bool = True,
) -> Loaded:
    """A load without the dataset's totals and cohorts, whose cost would grow with its history.

    For a live feed, `arrival` is when the values that have no report time became known.
    """
    check_name("dataset", dataset)
    require_ontology(graph)
    existing = read_datasets(graph).get(dataset)
    if existing:
        _refuse_mixing(source, existing)
    with staging_area(dict(catalogue)) as staging:
        log.info("Reading %s", source.name)
        staging.settled = [row["feature"] for row in graph.read("datasets/settled", dataset=dataset)]
        source.stage(staging)
        clean(graph, staging, dataset, source.vocabulary or source.name)
        account, run = draw_up(staging), _run_id(staging, dataset)
        if not allow_loss:
            refuse_large_losses(staging, source)
        [found] = staging.rows(_FINDINGS, [_EARLY])

        log.info("Writing to the graph")
        write_catalogue(graph, staging.catalogue)
        properties = {name: getattr(source, name) for name in ("population", "relative", "simulated")}
        # A live feed may give units for only some stays, so a stay that it adds is never taken to have had no visit.
        lists_visits = arrival is None and source.icu_recorded is not False
        has_visits = bool(source.icu_recorded or staging.rows("FROM units WHERE reason IS NULL LIMIT 1"))
        [begun] = graph.write(
            "datasets/begin_load",
            dataset=dataset,
            properties=properties | {"source": source.name},
            mapping=source.mapping,
            icu_recorded=existing.icu_recorded if existing else lists_visits and has_visits,
            run=run,
            live=arrival is not None,
            now=times.now(),
        )
        if begun["icu_recorded"] and not lists_visits:
            staging.db.execute("UPDATE kept_stays SET icu_recorded = false")
        write_stays(graph, staging, dataset, source.simulated, begun["repeat"])
        stays = [
            key_prefix(dataset) + row["stay"] for row in staging.rows("SELECT stay FROM kept_stays ORDER BY number")
        ]
        # Files that were loaded before must not undo the corrections that came after them.
        new, corrected = write_series(graph, staging, stays, not begun["repeat"], arrival)
        write_diagnoses(graph, staging, dataset)
    ending = {"account": account, "changed": new > 0, "settled": found.pop("settled"), "now": times.now()}
    if not graph.write("datasets/finish_load", run=run, **ending):
        raise being_deleted(dataset)
    return Loaded(run, stays, new, corrected, **found)


def _refuse_mixing(source: Source, existing: Dataset) -> None:
    if existing.population != source.population:
        held = existing.population if existing.source == source.name else existing.source
        raise InputError(f"Dataset {existing.id!r} holds {held} data, not {source.population}. Choose another name.")
    if existing.deleting:
        raise being_deleted(existing.id)


def _run_id(staging: Staging, dataset: str) -> str:
    digest = hashlib.sha256(json.dumps(sorted(staging.inputs.values())).encode()).hexdigest()
    return f"load/{dataset}/{digest[:16]}"
