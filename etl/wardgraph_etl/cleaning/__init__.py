"""Decide, once for every source, which staged rows are stored and why the others are not."""

from wardgraph_cypher.graph import Graph
from wardgraph_etl.cleaning.coma_scale import add_coma_totals
from wardgraph_etl.cleaning.measurements import clean_measurements
from wardgraph_etl.cleaning.stays import clean_stays
from wardgraph_etl.cleaning.urine import sum_urine
from wardgraph_etl.staging import Staging


def clean(graph: Graph, staging: Staging, dataset: str, source: str) -> None:
    """Leaves the tables `kept_stays` and `kept_values`, and a reason for every row that is in neither."""
    clean_stays(graph, staging, dataset)
    sum_urine(staging, source)
    add_coma_totals(staging, source)
    clean_measurements(staging, source)
