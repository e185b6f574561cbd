"""Remove a dataset, or one patient, in transactions small enough for any heap."""

from dataclasses import dataclass

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import key_prefix
from wardgraph_etl.cohorts import refresh_cohorts
from wardgraph_etl.datasets import find_dataset

_PATIENTS = 100
_LIMIT = 10_000


@dataclass(frozen=True)
class Deletion:
    """`models_kept` were trained on this dataset. They keep digests of its patients, and were learned from them."""

    dataset: str
    patients: int
    models_kept: list[str]


def delete_dataset(graph: Graph, dataset: str, patient: str | None = None) -> Deletion:
    """Delete a dataset with its risks and cohorts or, given a source id, only that patient."""
    find_dataset(graph, dataset)
    key = None if patient is None else key_prefix(dataset) + patient
    [begun] = graph.write("deletion/begin", dataset=dataset, target=key or dataset)
    if begun["target"] is None:
        raise InputError(f"Dataset {dataset!r} has no patient {patient!r}.")
    if begun["target"] != (key or dataset):
        raise InputError(f"Deleting {begun['target']!r} has not finished. Run that again first.")
    ids = [key] if key else [row["id"] for row in graph.read("deletion/patients", dataset=dataset)]
    for start in range(0, len(ids), _PATIENTS):
        batch = ids[start : start + _PATIENTS]
        for step in ("deletion/owned_nodes", "deletion/episodes"):
            _drain(graph, step, patients=batch)
        graph.write("deletion/stays", patients=batch)
    if key:
        refresh_cohorts(graph, dataset)
    else:
        for embedding in graph.write("deletion/embeddings_of", dataset=dataset):
            delete_embedding(graph, embedding["id"], embedding["index"])
        graph.write("deletion/unused")
    graph.write("deletion/finish_patient" if key else "deletion/finish_dataset", dataset=dataset)
    models = [row["model"] for row in graph.read("models/list") if row["dataset"] == dataset]
    return Deletion(dataset, len(ids), models)


def delete_embedding(graph: Graph, version: str, index: str | None, only_index: bool = False) -> None:
    if index:
        graph.write("deletion/index", index=index)
    if not only_index:
        _drain(graph, "deletion/vectors", id=version)
    graph.write("deletion/embedding", id=version, only_index=only_index)


def _drain(graph: Graph, statement: str, **parameters: object) -> None:
    while graph.write(statement, limit=_LIMIT, **parameters)[0]["deleted"] == _LIMIT:
        pass
