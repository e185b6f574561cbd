"""Whether scoring is up to date, and its alerts."""

from dataclasses import dataclass

import pandas as pd

from wardgraph.queries import cypher, query
from wardgraph.ward.runs import schedule_key
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph, statement
from wardgraph_etl.datasets import find_dataset


@dataclass(frozen=True)
class Status:
    """`wards` has a row for each dataset or cohort that is scored live. With none, nothing is up to date."""

    up_to_date: bool
    summary: str
    wards: pd.DataFrame


@dataclass(frozen=True)
class Acknowledgement:
    alert: str
    acknowledged: bool


def status(graph: Graph, dataset: str | None = None) -> Status:
    wards = cypher(graph, statement("runs/status"), {"dataset": dataset, "now": times.now()})
    if wards.empty:
        if dataset:
            find_dataset(graph, dataset)
        return Status(False, "Nothing has been scored live. Run `wardgraph schedule` or `wardgraph score`.", wards)
    late = sorted(set(wards["dataset"][~wards["up_to_date"]]))
    if late:
        return Status(False, f"Scoring is late for {', '.join(late)}.", wards)
    summary = "Scoring is up to date."
    if silent := sorted(set(wards["dataset"][~wards["raises_alerts"]])):
        summary += f" No alerts are raised for {', '.join(silent)}, where no model is promoted."
    return Status(True, summary, wards)


def list_alerts(graph: Graph, dataset: str | None = None, every: bool = False) -> pd.DataFrame:
    """The open alerts or, with `every`, also those acknowledged or of closed stays."""
    return query(graph, "alerts", dataset=dataset, all=every, limit=100_000)


def acknowledge_alert(graph: Graph, alert: str) -> Acknowledgement:
    if not graph.write("alerts/acknowledge", id=alert, now=times.now()):
        raise InputError(f"There is no alert {alert!r}. `wardgraph alert list` shows their ids.")
    return Acknowledgement(alert, True)


def retire(graph: Graph, dataset: str, cohort: str | None = None) -> Status:
    """Stop expecting a ward to be scored. Its risks and runs are kept."""
    if not graph.write("runs/retire", schedule=schedule_key(dataset, cohort))[0]["retired"]:
        raise InputError(f"{schedule_key(dataset, cohort)!r} is not scored live. `wardgraph status` lists what is.")
    return status(graph)
