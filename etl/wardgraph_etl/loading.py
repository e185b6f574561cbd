"""Stage, clean, write: the one path from any source into the graph."""

import hashlib
import json
import logging
from pathlib import Path

from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import check_name
from wardgraph_etl.account import Account, count_rows
from wardgraph_etl.catalogue import read_catalogue, write_catalogue
from wardgraph_etl.cleaning import clean
from wardgraph_etl.datasets import read_datasets
from wardgraph_etl.ontology import require_ontology
from wardgraph_etl.staging import Source, staging_area
from wardgraph_etl.writing import write_stays

log = logging.getLogger(__name__)


def load(graph: Graph, source: Source, dataset: str, features: Path | None = None) -> Account:
    """Add a source's rows to a dataset. Nothing is written until every file has been read."""
    check_name("dataset", dataset)
    require_ontology(graph)
    existing = read_datasets(graph).get(dataset)
    if existing and existing.population != source.population:
        raise InputError(
            f"Dataset {dataset!r} holds {existing.population} data, not {source.population}. Choose another name."
        )
    catalogue = read_catalogue(graph, features)
    with staging_area(catalogue) as staging:
        log.info("Reading %s", source.name)
        source.stage(staging)
        clean(staging, catalogue, source.name)
        inputs = json.dumps(staging.inputs, sort_keys=True)
        content = hashlib.sha256(" ".join(sorted(staging.inputs.values())).encode()).hexdigest()
        run = f"load/{dataset}/{content[:16]}"
        write_catalogue(graph, catalogue)
        properties = {
            "source": source.name,
            "population": source.population,
            "relative": source.relative,
            "simulated": source.simulated,
        }
        graph.write(
            "datasets/begin_load",
            dataset=dataset,
            properties=properties,
            mapping=source.mapping,
            run=run,
            inputs=inputs,
            now=times.now(),
        )
        write_stays(graph, staging, dataset, source.simulated)
        graph.write("datasets/finish_load", run=run, now=times.now())
        tables, dropped = count_rows(staging)
    totals = graph.read("datasets/totals", dataset=dataset)[0]
    return Account(dataset, source.simulated, **totals, tables=tables, dropped=dropped)
