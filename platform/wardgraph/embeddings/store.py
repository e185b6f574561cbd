"""Embeddings in the graph: immutable versions, of which the latest whole one of each kind is in use."""

import json
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import numpy as np

from wardgraph.arrays import Floats, Floats32
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph


@dataclass(frozen=True)
class Embedding:
    id: str
    settings: dict[str, Any]


def write_embedding(graph: Graph, kind: str, settings: str, terms: list[str], vectors: Floats32) -> str:
    version = f"{kind}-{uuid4().hex[:8]}"
    graph.write("embeddings/begin", id=version, kind=kind, settings=settings, dimension=vectors.shape[1])
    graph.write_batches("embeddings/write_terms", list(zip(terms, vectors.tolist(), strict=True)), id=version)
    graph.write("embeddings/finish", id=version, now=times.now())
    return version


def current_embedding(graph: Graph, kind: str) -> Embedding:
    if not (rows := graph.read("embeddings/current", kind=kind)):
        raise InputError(f"The graph has no {kind} embedding yet. Run `wardgraph embed {kind}` first.")
    return Embedding(rows[0]["id"], json.loads(rows[0]["settings"]))


def read_term_vectors(graph: Graph, embedding: Embedding, terms: list[str]) -> dict[str, Floats]:
    rows = graph.read("embeddings/read_terms", id=embedding.id, terms=terms)
    return {row["term"]: np.array(row["values"]) for row in rows}
