"""The part of the API that manages datasets and their cohorts."""

from wardgraph_etl.account import dataset_report
from wardgraph_etl.cohorts import cohort_report, create_cohort, delete_cohort
from wardgraph_etl.datasets import list_datasets

__all__ = ["cohort_report", "create_cohort", "dataset_report", "delete_cohort", "list_datasets"]
