"""Stage, clean, write: the one path from any source into the graph."""

import hashlib
import json
import logging
from dataclasses import replace
from pathlib import Path

from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import check_name
from wardgraph_etl.account import Account, dataset_report, draw_up
from wardgraph_etl.catalogue import read_catalogue, write_catalogue
from wardgraph_etl.cleaning import clean
from wardgraph_etl.cohorts import refresh_cohorts
from wardgraph_etl.datasets import read_datasets
from wardgraph_etl.ontology import require_ontology
from wardgraph_etl.staging import Source, Staging, staging_area
from wardgraph_etl.writing.series import write_series
from wardgraph_etl.writing.stays import write_diagnoses, write_stays

log = logging.getLogger(__name__)


def load(graph: Graph, source: Source, dataset: str, features: Path | str | None = None) -> Account:
    """Add a source's rows to a dataset. Nothing is written until every file has been read.

    `features` names a TOML file that extends the catalogue.
    """
    check_name("dataset", dataset)
    require_ontology(graph)
    _refuse_mixing(graph, source, dataset)
    with staging_area(read_catalogue(graph, Path(features) if features else None)) as staging:
        log.info("Reading %s", source.name)
        source.stage(staging)
        clean(graph, staging, dataset, source.vocabulary or source.name)
        account, run = draw_up(staging), _run_id(staging, dataset)

        log.info("Writing to the graph")
        write_catalogue(graph, staging.catalogue)
        properties = {name: getattr(source, name) for name in ("population", "relative", "simulated")}
        [begun] = graph.write(
            "datasets/begin_load",
            dataset=dataset,
            properties=properties | {"source": source.name},
            mapping=source.mapping,
            run=run,
            now=times.now(),
        )
        write_stays(graph, staging, dataset, source.simulated)
        # Files that were loaded before must not undo the corrections that came after them.
        new, corrected = write_series(graph, staging, dataset, corrects=not begun["repeat"])
        write_diagnoses(graph, staging, dataset)
    graph.write("datasets/finish_load", run=run, account=account, changed=new > 0, now=times.now())
    refresh_cohorts(graph, dataset)
    number = [row["id"] for row in graph.read("datasets/loads", dataset=dataset)].index(run) + 1
    return replace(dataset_report(graph, dataset, number), new_values=new, corrected_values=corrected)


def _refuse_mixing(graph: Graph, source: Source, dataset: str) -> None:
    if existing := read_datasets(graph).get(dataset):
        if existing.population != source.population:
            held = existing.population if existing.source == source.name else existing.source
            raise InputError(f"Dataset {dataset!r} holds {held} data, not {source.population}. Choose another name.")
        if existing.deleting:
            raise InputError(
                f"Deleting from dataset {dataset!r} has not finished. Run `wardgraph dataset delete` again."
            )


def _run_id(staging: Staging, dataset: str) -> str:
    digest = hashlib.sha256(json.dumps(sorted(staging.inputs.values())).encode()).hexdigest()
    return f"load/{dataset}/{digest[:16]}"
