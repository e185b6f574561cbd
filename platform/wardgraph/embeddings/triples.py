"""The rows of a Cypher query as triples, or as PyG's HeteroData."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch_geometric.data import HeteroData

from wardgraph.arrays import Ints
from wardgraph.embeddings.store import UNTYPED
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import MOST_ROWS, Graph

Node = tuple[str, str]
Link = tuple[Node, str, Sequence[Node]]

_COLUMNS = ["head", "relation", "tail"]


@dataclass(frozen=True)
class Triples:
    """`rows` is n by 3: head, relation and tail, as positions in `nodes` and `relations`.

    A node is a type and an id. All three are sorted, so the order in which a graph was loaded changes nothing.
    """

    nodes: list[Node]
    relations: list[str]
    rows: Ints

    @classmethod
    def of(cls, links: Iterable[Link]) -> Self:
        links = list(links)
        nodes = sorted({head for head, _, _ in links}.union(*(tails for _, _, tails in links)))
        relations = sorted({relation for _, relation, tails in links if tails})
        node, relation = ({key: index for index, key in enumerate(keys)} for keys in (nodes, relations))
        shape = (len(nodes), max(len(relations), 1), len(nodes))
        keys = [(node[h] * shape[1] + relation[r]) * shape[2] + node[t] for h, r, tails in links for t in tails]
        return cls(nodes, relations, np.column_stack(np.unravel_index(np.unique(np.array(keys, np.int64)), shape)))

    @cached_property
    def ranges(self) -> dict[str, range]:
        """The positions of each type's nodes."""
        types, starts, counts = np.unique([kind for kind, _ in self.nodes], return_index=True, return_counts=True)
        return {str(kind): range(start, start + n) for kind, start, n in zip(types, starts, counts, strict=True)}

    @cached_property
    def type_of(self) -> Ints:
        """Each node's type, as a position in `ranges`."""
        return np.repeat(np.arange(len(self.ranges)), [len(span) for span in self.ranges.values()])

    def hold_out(self, share: float, seed: int, relation: str | None = None, most: int = 2_000) -> tuple[Self, Ints]:
        """The triples left to train on, and those held out. Every node keeps at least one triple."""
        order = np.random.default_rng(seed).permutation(len(self.rows))
        if relation is not None:
            order = order[self.rows[order, 1] == self.relations.index(relation)]
        degree = np.bincount(self.rows[:, [0, 2]].ravel(), minlength=len(self.nodes))
        wanted = min(int(share * len(order)), most)
        held: list[int] = []
        for row in order:
            if len(held) == wanted:
                break
            head, _, tail = self.rows[row]
            if head != tail and degree[head] > 1 and degree[tail] > 1:
                degree[[head, tail]] -= 1
                held.append(row)
        return replace(self, rows=np.delete(self.rows, held, axis=0)), self.rows[held]

    def to_hetero_data(self) -> HeteroData:
        """`node_ids` gives each type's ids. The edges run from head to tail."""
        data, types = HeteroData(), list(self.ranges)
        for kind, span in self.ranges.items():
            data[kind].num_nodes, data[kind].node_ids = len(span), [self.nodes[index][1] for index in span]
        head, relation, tail = self.rows.T
        shape = (len(types), len(self.relations), len(types))
        kinds = np.ravel_multi_index((self.type_of[head], relation, self.type_of[tail]), shape)
        for kind in np.unique(kinds):
            source, name, target = np.unravel_index(kind, shape)
            firsts = [[self.ranges[types[source]].start], [self.ranges[types[target]].start]]
            edges = np.stack([head[kinds == kind], tail[kinds == kind]]) - firsts
            data[types[source], self.relations[name], types[target]].edge_index = torch.from_numpy(edges)
        return data


def read_triples(graph: Graph, cypher: str, parameters: dict[str, Any] | None = None) -> Triples:
    """Run a read-only query that returns `head`, `relation` and `tail`.

    A head or tail is a node or an id, and a tail may be a list of them. The optional columns `head_type` and
    `tail_type` give the type of an id.
    """
    triples = run_for_triples(graph, cypher, parameters)
    if not len(triples.rows):
        raise InputError("The query returned no links, so there is nothing to learn from.")
    return triples


def run_for_triples(graph: Graph, cypher: str, parameters: dict[str, Any] | None) -> Triples:
    columns, records = graph.run_text(cypher, parameters, most_rows=10 * MOST_ROWS)
    if not set(_COLUMNS) <= set(columns):
        raise InputError(f"The query must return the columns head, relation and tail. It returns {', '.join(columns)}.")
    return Triples.of(_link(dict(zip(columns, record, strict=True))) for record in records)


def _link(row: dict[str, Any]) -> Link:
    tails = row["tail"] if isinstance(row["tail"], list) else [row["tail"]]
    relation = getattr(row["relation"], "type", row["relation"])
    if tails != [None] and not isinstance(relation, str | int):
        raise InputError("The column relation must be a relationship, text or a whole number.")
    kind = row.get("tail_type")
    return _node(row["head"], row.get("head_type")), str(relation), [_node(t, kind) for t in tails if t is not None]


def _node(value: Any, kind: str | None) -> Node:
    if isinstance(value, str | int):
        return str(kind or UNTYPED), str(value)
    if hasattr(value, "labels") and value.get("id") is not None:
        return min(value.labels - {"Open"}, default=UNTYPED), str(value["id"])
    raise InputError("The columns head and tail must be nodes that have an id, or the ids themselves.")
