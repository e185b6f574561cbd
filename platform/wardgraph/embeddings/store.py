"""Embeddings in the graph: immutable versions, of which one of each name is in use.

A version has its own vector index. It is written and indexed out of sight, then put in use by one small
transaction, so a job that is killed leaves the previous version whole.
"""

import json
import logging
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import numpy as np

from wardgraph.arrays import Floats, Floats32
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError, OperationalError
from wardgraph_cypher.graph import Graph, statement
from wardgraph_etl.deletion import delete_embedding

log = logging.getLogger(__name__)

UNTYPED = "Node"


@dataclass(frozen=True)
class Embedding:
    id: str
    settings: dict[str, Any]
    datasets: list[str]


@dataclass(frozen=True)
class Vectors:
    """The vectors of one type of node, with any further property of each."""

    type: str
    keys: list[str]
    values: Floats32
    shares: Floats32 | None = None


def write_embedding(graph: Graph, properties: dict[str, Any], tables: list[Vectors], indexed: str | None) -> str:
    """Store a version under `properties["name"]`, with an index on the vectors of one type, and put it in use."""
    token = uuid4().hex[:12]
    version, index = f"{properties['kind']}-{token}", f"vectors_{token}" if indexed else None
    log.info("Writing %d vectors", sum(len(table.keys) for table in tables))
    properties = properties | {"dimension": tables[0].values.shape[1], "index": index}
    graph.write("embeddings/begin", id=version, properties=properties, now=times.now())
    for table in tables:
        shares = [None] * len(table.keys) if table.shares is None else table.shares.tolist()
        rows = list(zip(table.keys, table.values.tolist(), shares, strict=True))
        labels = [index] if table.type == indexed else []
        graph.write_batches(
            "embeddings/write_vectors", rows, id=version, type=table.type, untyped=table.type == UNTYPED, labels=labels
        )
    if index:
        log.info("Building the vector index")
        # Cypher takes no parameter for an index's label. This one is ours, and holds no user text.
        graph.run_text(statement("embeddings/create_index").replace("$index", index), write=True)
        graph.read("embeddings/await_index", index=index)
    if not graph.write("embeddings/put_in_use", id=version, now=times.now()):
        raise OperationalError(f"A later job has already replaced the embedding {properties['name']!r}.")
    for old in graph.read("embeddings/superseded", id=version):
        delete_embedding(graph, old["id"], old["index"], only_index=old["finished"])
    return version


def find_embedding(graph: Graph, name: str) -> Embedding:
    """The version in use under a name."""
    if not (rows := graph.read("embeddings/current", name=name)):
        job = "skipgram" if name == "skipgram" else "transe"
        raise InputError(f"The graph has no embedding named {name!r}. Run `wardgraph embed {job}` first.")
    return Embedding(rows[0]["id"], json.loads(rows[0]["settings"]), rows[0]["datasets"])


def read_term_vectors(graph: Graph, embedding: Embedding, terms: list[str]) -> dict[str, Floats]:
    rows = graph.read("embeddings/read_terms", id=embedding.id, terms=terms)
    return {row["term"]: np.array(row["values"]) for row in rows}
