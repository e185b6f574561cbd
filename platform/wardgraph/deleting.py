"""Delete patients from the graph, and their values from the records that models keep of them."""

from functools import partial

from wardgraph.recognition.roster import Roster
from wardgraph_cypher.graph import Graph, Transaction
from wardgraph_etl import deletion
from wardgraph_etl.datasets import find_dataset


def delete_dataset(graph: Graph, dataset: str, patient: str | None = None) -> deletion.Deletion:
    """Delete a dataset with its risks and cohorts or, given a source id, only that patient.

    Models are kept and score as before. They keep only digests of the deleted patients.
    """
    find_dataset(graph, dataset)
    # This comes first, so that a deletion which is stopped can still be run again.
    graph.transact(partial(_forget_values, dataset, patient))
    return deletion.delete_dataset(graph, dataset, patient)


def _forget_values(dataset: str, patient: str | None, transaction: Transaction) -> None:
    for row in transaction.run("models/lock_rosters", dataset=dataset):
        roster = Roster.load(bytes(row["roster"])).without_values(patient)
        transaction.run("models/write_roster", name=row["model"], roster=roster.save())
