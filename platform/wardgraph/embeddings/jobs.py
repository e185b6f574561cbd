"""Query, train, measure, write: the two embedding jobs."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from wardgraph.arrays import Floats32
from wardgraph.embeddings.common_ancestors import common_ancestor_triples
from wardgraph.embeddings.hogwild import JobSettings
from wardgraph.embeddings.link_prediction import false_links, link_auc, popularity_auc
from wardgraph.embeddings.skipgram import SkipgramSettings, fit_skipgram
from wardgraph.embeddings.stay_vectors import Shares, stay_metapaths, stay_triples
from wardgraph.embeddings.store import Vectors, write_embedding
from wardgraph.embeddings.transe import TransESettings, fit_transe, transe_quality, vectors_of
from wardgraph.embeddings.triples import Triples, read_triples
from wardgraph.groups import DEFAULT_TARGET, Grouping, group_features
from wardgraph.hierarchy import Hierarchy, read_hierarchy
from wardgraph.selection import select
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph, statement
from wardgraph_cypher.keys import check_name
from wardgraph_etl.catalogue import current_terms, read_catalogue
from wardgraph_etl.datasets import read_datasets
from wardgraph_etl.ontology import current_term, require_ontology

log = logging.getLogger(__name__)

_HELD_OUT = 0.02
# The paper's triples are mostly noise. More passes learn it by heart, and rank held-out triples worse.
_PAPER_EPOCHS, _PAPER_RATE = 2, 0.3


class TermSettings(TransESettings):
    triples: Literal["ontology", "paper"] = "ontology"
    target: str = DEFAULT_TARGET
    level: int = Field(1, ge=1, le=20)


@dataclass(frozen=True)
class EmbeddingReport:
    """`quality` is measured on the held-out triples. `groups` gives each feature group's distance to the target."""

    id: str
    name: str
    simulated: bool
    nodes: int
    triples: int
    held_out: int
    quality: dict[str, float]
    groups: pd.DataFrame | None = None


def embed_transe(
    graph: Graph, /, cypher: str | None = None, name: str | None = None, **options: Any
) -> EmbeddingReport:
    """TransE on the ontology or, under another name, on your own query. docs/embeddings.md lists the options."""
    name = _name("transe", cypher, name)
    settings = TermSettings.checked(options, "embed transe")
    require_ontology(graph)
    if cypher is None:
        hierarchy = read_hierarchy(graph)
        settings = settings.model_copy(update={"target": current_term(graph, settings.target)})
        if settings.triples == "paper":
            rate = settings.learning_rate or (None if settings.uses_pyg else _PAPER_RATE)
            settings = settings.model_copy(update={"learning_rate": rate, "epochs": settings.epochs or _PAPER_EPOCHS})
        query, triples = ontology_triples(graph, hierarchy, settings)
    else:
        query, triples = cypher, read_triples(graph, cypher)
    train, held = triples.hold_out(_HELD_OUT, settings.seed)
    log.info("Training TransE on %d triples of %d nodes", len(train.rows), len(train.nodes))
    model = fit_transe(train, settings)
    nodes, relations = vectors_of(model)
    _require_finite(nodes)
    quality = transe_quality(model, held, triples.rows, settings.threads)
    groups = None
    if cypher is None:
        groups = catalogue_grouping(graph, hierarchy, triples, nodes, settings).distance_table()
    properties = _provenance(graph, "transe", name, query, settings, quality, triples)
    tables = [*_tables(triples, nodes), Vectors("Relation", triples.relations, relations)]
    version = write_embedding(graph, properties, tables, "Term" if "Term" in triples.ranges else None)
    return _report(version, properties, triples, len(held), groups)


def embed_skipgram(
    graph: Graph,
    /,
    dataset: str | None = None,
    cohort: str | None = None,
    cypher: str | None = None,
    name: str | None = None,
    **options: Any,
) -> EmbeddingReport:
    """Skip-gram on closed stays, for browsing, or under another name on your own query."""
    name = _name("skipgram", cypher, name)
    settings = SkipgramSettings.checked(options, "embed skipgram")
    require_ontology(graph)
    if cypher is None:
        query, triples = (
            statement("embeddings/stay_triples"),
            stay_triples(graph, _closed_stays(graph, dataset, cohort)),
        )
        if "HAS_PHENOTYPE" not in triples.relations:
            raise InputError("No closed stay has a phenotype, so there is nothing to learn from.")
        settings = settings.model_copy(update={"metapaths": settings.metapaths or stay_metapaths(triples)})
    elif cohort is None:
        query, triples = cypher, read_triples(graph, cypher, {"dataset": dataset})
    else:
        raise InputError("--cohort does not narrow your own Cypher. Match IN_COHORT in the query.")
    train, held = triples.hold_out(_HELD_OUT, settings.seed, "HAS_PHENOTYPE" if cypher is None else None)
    log.info("Training skip-gram on %d links of %d nodes", len(train.rows), len(train.nodes))
    vectors, contexts = fit_skipgram(train, settings)
    _require_finite(vectors)
    quality = {}
    if len(false := false_links(triples, held, settings.seed)):
        quality = {
            "auc": link_auc(triples, vectors, contexts, held, false),
            "auc_by_popularity": popularity_auc(train, held, false),
        }
    tables = list(_tables(triples, vectors) if cypher is not None else _stay_tables(triples, vectors))
    properties = _provenance(graph, "skipgram", name, query, settings, quality, triples)
    version = write_embedding(graph, properties, tables, "Stay" if "Stay" in triples.ranges else None)
    return _report(version, properties, triples, len(held))


def ontology_triples(graph: Graph, hierarchy: Hierarchy, settings: TermSettings) -> tuple[str, Triples]:
    """One of the shipped sets, with the query that it came from."""
    if settings.triples == "paper":
        return statement("ontology/hierarchy"), common_ancestor_triples(hierarchy, settings.target, settings.seed)
    query = statement("embeddings/ontology_triples")
    return query, read_triples(graph, query)


def catalogue_grouping(
    graph: Graph, hierarchy: Hierarchy, triples: Triples, nodes: Floats32, settings: TermSettings
) -> Grouping:
    catalogue = read_catalogue(graph)
    current = current_terms(graph, catalogue)
    vectors = {triples.nodes[index][1]: nodes[index] for index in triples.ranges["Term"]}
    terms = {k: [current[t] for *_, t in f.indications if current.get(t) in vectors] for k, f in catalogue.items()}
    used = {term: vectors[term].tolist() for term in {settings.target}.union(*terms.values())}
    return Grouping(group_features(terms, hierarchy, settings.level), settings.target, used, "")


def _name(kind: str, cypher: str | None, name: str | None) -> str:
    """Your own query may read outcomes, so it never replaces an embedding that models and queries rely on."""
    name = name or (kind if cypher is None else f"own-{kind}")
    check_name("embedding", name)
    if name in ("transe", "skipgram") and (cypher is not None or name != kind):
        raise InputError(f"The name {name!r} is kept for the shipped job. Choose another.")
    return name


def _closed_stays(graph: Graph, dataset: str | None, cohort: str | None) -> list[str]:
    """Of one dataset, or of all. Simulated patients are never mixed in with real ones."""
    datasets = read_datasets(graph).values()
    if not datasets:
        raise InputError("The graph has no patients yet. Run `wardgraph load` first.")
    names = [dataset] if dataset else [d.id for d in datasets if not d.simulated] or [d.id for d in datasets]
    stays = [stay for name in names for stay in select(graph, name, cohort).ids()]
    return [row["id"] for row in graph.read("embeddings/closed_stays", stays=stays)]


def _require_finite(vectors: Floats32) -> None:
    if not np.isfinite(vectors).all():
        raise InputError("Training diverged. Try a lower learning_rate.")


def _tables(triples: Triples, vectors: Floats32) -> Iterator[Vectors]:
    for kind, span in triples.ranges.items():
        yield Vectors(kind, [triples.nodes[index][1] for index in span], vectors[span.start : span.stop])


def _stay_tables(triples: Triples, vectors: Floats32) -> Iterator[Vectors]:
    shares = Shares.fit(triples, vectors)
    share_of = dict(zip(shares.concepts, shares.values, strict=True))
    for table in _tables(triples, vectors):
        if table.type == "Stay":
            stays = shares.stay_vectors(triples).loc[lambda frame: frame.any(axis=1)]
            yield Vectors("Stay", list(stays.index), stays.to_numpy())
        else:
            own = [share_of.get((table.type, key), np.zeros_like(vectors[0])) for key in table.keys]
            yield Vectors(table.type, table.keys, table.values, np.array(own))


def _provenance(
    graph: Graph, kind: str, name: str, query: str, settings: JobSettings, quality: dict[str, float], triples: Triples
) -> dict[str, Any]:
    datasets = read_datasets(graph)
    used = sorted({key.partition("/")[0] for _, key in triples.nodes if "/" in key} & datasets.keys())
    return {
        **{"kind": kind, "name": name, "query": query, "seed": settings.seed, "datasets": used},
        **{"settings": settings.model_dump_json(), "quality": json.dumps(quality)},
        "simulated": any(datasets[name].simulated for name in used),
    }


def _report(
    version: str, properties: dict[str, Any], triples: Triples, held_out: int, groups: pd.DataFrame | None = None
) -> EmbeddingReport:
    name, simulated, quality = properties["name"], properties["simulated"], json.loads(properties["quality"])
    return EmbeddingReport(version, name, simulated, len(triples.nodes), len(triples.rows), held_out, quality, groups)
