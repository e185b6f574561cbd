"""Datasets as the graph knows them."""

from dataclasses import dataclass

from wardgraph_cypher.errors import InputError, unknown
from wardgraph_cypher.graph import Graph


@dataclass(frozen=True)
class Dataset:
    id: str
    source: str
    population: str
    relative: bool
    simulated: bool
    mapping: str | None
    ready: bool


def read_datasets(graph: Graph) -> dict[str, Dataset]:
    return {row["id"]: Dataset(**row) for row in graph.read("datasets/list")}


def require_dataset(graph: Graph, name: str) -> Dataset:
    """A dataset that is whole, and so may be learned from or scored."""
    datasets = read_datasets(graph)
    if name not in datasets:
        cause = unknown("dataset", name, datasets) if datasets else "The graph has no datasets yet."
        raise InputError(f"{cause} To add it, run `wardgraph load SOURCE PATH --dataset {name}` first.")
    if not datasets[name].ready:
        raise InputError(f"A load into dataset {name!r} has not finished. If it was stopped, run it again.")
    return datasets[name]
