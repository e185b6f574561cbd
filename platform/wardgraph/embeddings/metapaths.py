"""Metapaths, written as relations with spaces between: `R` follows a link, `~R` goes back, `R~` goes either way."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from wardgraph_cypher.errors import InputError

EdgeType = tuple[str, str, str]


def walkable_edges(data: HeteroData) -> dict[EdgeType, Tensor]:
    edges = {}
    for (source, relation, target), index in data.edge_index_dict.items():
        edges[source, relation, target] = index
        edges[target, f"~{relation}", source] = index.flip(0)
        if source == target:
            edges[source, f"{relation}~", source] = torch.cat([index, index.flip(0)], dim=1)
    return edges


def there_and_back(data: HeteroData) -> list[list[EdgeType]]:
    """A metapath for each type of link."""
    return [[(a, f"{r}~", a)] if a == b else [(a, r, b), (b, f"~{r}", a)] for a, r, b in data.edge_types]


def parse_metapath(text: str, edge_types: Sequence[EdgeType]) -> list[EdgeType]:
    """The one way through the edge types that ends at the type of node where it began."""
    first, *rest = text.split() or [""]
    ways = [[edge] for edge in edge_types if edge[1] == first]
    for step in rest:
        ways = [[*way, edge] for way in ways for edge in edge_types if edge[:2] == (way[-1][2], step)]
    cycles = [way for way in ways if way[0][0] == way[-1][2]]
    if len(cycles) != 1:
        steps = ", ".join(f"{relation} ({source} to {target})" for source, relation, target in edge_types[:30])
        raise InputError(f"Metapath {text!r} must lead back to its first type of node, in one way. Steps: {steps}.")
    return cycles[0]
