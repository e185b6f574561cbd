"""A stay's vector is the sum of the shares of its phenotypes and comorbidities.

So any stay has one at any time, with no retraining. The vectors that skip-gram learns for the stays themselves
are not used: each has seen its own outcome, and would make similar patients seem to share a fate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from scipy import sparse

from wardgraph.arrays import Floats32
from wardgraph.embeddings.store import find_embedding
from wardgraph.embeddings.triples import Node, Triples, run_for_triples
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph, statement

_RELATIONS = ("HAS_PHENOTYPE", "HAS_COMORBIDITY")
_METAPATHS = [
    "HAS_PHENOTYPE ~HAS_PHENOTYPE",
    "HAS_PHENOTYPE IS_A ~IS_A ~HAS_PHENOTYPE",
    "HAS_PHENOTYPE IS_A IS_A ~IS_A ~IS_A ~HAS_PHENOTYPE",
    "HAS_COMORBIDITY ~HAS_COMORBIDITY HAS_PHENOTYPE ~HAS_PHENOTYPE",
    "HAS_PHENOTYPE ~HAS_PHENOTYPE OUTCOME ~OUTCOME",
]


def stay_triples(graph: Graph, stays: Sequence[str], at: int | None = None) -> Triples:
    """These stays and the hierarchy above the catalogue's terms. No other patient is read."""
    return run_for_triples(graph, statement("embeddings/stay_triples"), {"stays": list(stays), "at": at})


def stay_metapaths(triples: Triples) -> str:
    """Those for which the data has every relation."""
    return ",".join(path for path in _METAPATHS if set(path.replace("~", "").split()) <= set(triples.relations))


@dataclass(frozen=True)
class Shares:
    """What each concept adds to a stay's vector: its own direction from the average concept, more if it is rare."""

    concepts: list[Node]
    values: Floats32

    @classmethod
    def fit(cls, triples: Triples, vectors: Floats32) -> Shares:
        stays = _incidence(triples).sum(axis=0)
        present = np.flatnonzero(stays)
        centred = vectors[present] - vectors[present].mean(axis=0)
        rarity = np.log((1 + len(triples.ranges["Stay"])) / stays[present])
        scale = rarity / np.maximum(np.linalg.norm(centred, axis=1), 1e-12)
        return cls([triples.nodes[index] for index in present], (centred * scale[:, None]).astype(np.float32))

    def stay_vectors(self, triples: Triples) -> pd.DataFrame:
        """Unit vectors by stay id. A stay with no known concept has zeros."""
        table = np.zeros((len(triples.nodes), self.values.shape[1]), np.float32)
        position = {node: index for index, node in enumerate(triples.nodes)}
        for concept, share in zip(self.concepts, self.values, strict=True):
            if concept in position:
                table[position[concept]] = share
        stays = triples.ranges.get("Stay", range(0))
        sums = _incidence(triples)[stays.start : stays.stop] @ table
        ids = pd.Index([triples.nodes[index][1] for index in stays], name="stay")
        return pd.DataFrame(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12), ids)


def stay_vectors(graph: Graph, stays: Sequence[str], at: datetime | str | None = None) -> pd.DataFrame:
    """A row a stay, by the skip-gram embedding in use, from what was known `at` a time or else from everything."""
    rows = graph.read("embeddings/read_shares", id=find_embedding(graph, "skipgram").id)
    shares = Shares([(row["type"], row["key"]) for row in rows], np.array([row["share"] for row in rows], np.float32))
    vectors = shares.stay_vectors(stay_triples(graph, stays, None if at is None else times.to_millis(at)))
    for stay in set(stays) - set(vectors.index):
        raise InputError(f"There is no stay {stay!r}. Stays are named dataset/source id.")
    return vectors.loc[list(stays)]


def _incidence(triples: Triples) -> sparse.csr_array:
    """Nodes by nodes: 1 where a stay has a concept."""
    relations = [index for index, name in enumerate(triples.relations) if name in _RELATIONS]
    head, _, tail = triples.rows[np.isin(triples.rows[:, 1], relations)].T
    return sparse.csr_array((np.ones(len(head), np.float32), (head, tail)), shape=(len(triples.nodes),) * 2)
