"""Datasets as the graph knows them."""

from dataclasses import dataclass

import pandas as pd

from wardgraph_cypher.errors import InputError, UnfinishedError, unknown
from wardgraph_cypher.graph import Graph, Transaction


@dataclass(frozen=True)
class Dataset:
    id: str
    source: str
    population: str
    relative: bool
    simulated: bool
    mapping: str | None
    loading: bool
    deleting: bool
    icu_recorded: bool = False


def read_datasets(graph: Graph) -> dict[str, Dataset]:
    return {row["id"]: Dataset(**row) for row in graph.read("datasets/list")}


def list_datasets(graph: Graph) -> pd.DataFrame:
    """A row a dataset, with its source and totals. One that is not `ready` has an unfinished load or deletion."""
    return pd.DataFrame(
        {"dataset": d.id, "source": d.source, "simulated": d.simulated, "relative": d.relative}
        | graph.read("datasets/totals", dataset=d.id)[0]
        | {"ready": not (d.loading or d.deleting)}
        for d in read_datasets(graph).values()
    )


def find_dataset(graph: Graph, name: str) -> Dataset:
    datasets = read_datasets(graph)
    if name not in datasets:
        cause = unknown("dataset", name, datasets) if datasets else "The graph has no datasets yet."
        raise InputError(f"{cause} To add it, run `wardgraph load SOURCE PATH --dataset {name}` first.")
    return datasets[name]


def require_dataset(graph: Graph, name: str) -> Dataset:
    """A dataset that is whole, and so may be learned from, scored or exported."""
    dataset = find_dataset(graph, name)
    if dataset.loading or dataset.deleting:
        job = "A load into" if dataset.loading else "A deletion from"
        raise InputError(f"{job} dataset {name!r} has not finished. If it was stopped, run it again.")
    return dataset


def hold_dataset(transaction: Transaction, name: str) -> None:
    """Keep a deletion from beginning until this transaction ends, or fail if one has begun."""
    if not transaction.run("datasets/hold", dataset=name):
        raise being_deleted(name)


def being_deleted(name: str) -> UnfinishedError:
    return UnfinishedError(
        f"A deletion from dataset {name!r} came in the way of this load. Load again once it has finished. "
        "If it was stopped, first run `wardgraph dataset delete` again."
    )
