"""Write all that one load has cleaned."""

from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import key_prefix
from wardgraph_etl.datasets import Dataset
from wardgraph_etl.staging import Staging
from wardgraph_etl.writing.receipts import Delivery, Receipts
from wardgraph_etl.writing.series import write_series
from wardgraph_etl.writing.stays import write_diagnoses, write_stays


def write_load(
    graph: Graph, staging: Staging, dataset: Dataset, delivery: Delivery, receipts: Receipts | None = None
) -> tuple[int, int]:
    """Return how many values were added, and how many of those correct a stored one."""
    if dataset.icu_recorded and not delivery.lists_visits:
        staging.db.execute("UPDATE kept_stays SET icu_recorded = false")
    write_stays(graph, staging, dataset.id, dataset.simulated, delivery.repeat, receipts)
    # Files that were loaded before must not undo the corrections that came after them.
    corrects = not delivery.repeat
    counts = write_series(graph, staging, kept_ids(staging, dataset.id), corrects, delivery.arrival, delivery.loaded_at)
    write_diagnoses(graph, staging, dataset.id)
    return counts


def kept_ids(staging: Staging, dataset: str) -> list[str]:
    """List the ids of the kept stays, by number."""
    return [key_prefix(dataset) + row["stay"] for row in staging.rows("SELECT stay FROM kept_stays ORDER BY number")]
