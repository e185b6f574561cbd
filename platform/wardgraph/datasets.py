"""The part of the API that manages datasets and their cohorts."""

from wardgraph_etl.account import dataset_report
from wardgraph_etl.cohorts import cohort_report, create_cohort, delete_cohort
from wardgraph_etl.datasets import list_datasets
from wardgraph_etl.deletion import delete_dataset

__all__ = ["cohort_report", "create_cohort", "dataset_report", "delete_cohort", "delete_dataset", "list_datasets"]
