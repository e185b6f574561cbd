"""Cohorts: read-only Cypher that returns stays, with a flow table whose exclusions add up."""

import json
import logging
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd
from neo4j.time import DateTime

from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError, unknown
from wardgraph_cypher.graph import Graph, Row, Transaction
from wardgraph_cypher.keys import check_name, key_prefix
from wardgraph_cypher.questions import cohort_presets
from wardgraph_etl.datasets import require_dataset

log = logging.getLogger(__name__)

_NOT_RETURNED = "not returned by the query"
_COMMENT = re.compile(r"//.*")
_DECLARED_HINDSIGHT = re.compile(r"^// hindsight: (yes|no)\s*$", re.MULTILINE)
_KNOWN_AT_THE_END = re.compile(r"\b(OUTCOME|Outcome|Open|ended_at|charlson)\b")
_KNOWN_AT_SOME_TIME = re.compile(r"\b(MEASURED|DIAGNOSED|HAS_COMORBIDITY|HAS_PHENOTYPE)\b")
_WHEN_KNOWN = re.compile(r"\b(known|known_at)\b")


@dataclass(frozen=True)
class CohortReport:
    """`flow` has a row a step: how many stays it excluded, and the stays, patients and deaths that remain.

    A cohort uses `hindsight` if a ward could not have told at the time who belongs to it.
    """

    cohort: str
    dataset: str
    simulated: bool
    hindsight: bool
    stays: int
    flow: pd.DataFrame


@dataclass(frozen=True)
class CohortDeletion:
    deleted: str
    dataset: str


def create_cohort(
    graph: Graph, name: str, dataset: str, preset: str | None = None, cypher: str | None = None
) -> CohortReport:
    """Define a cohort by a preset or by Cypher. Every later load into the dataset brings it up to date."""
    check_name("cohort", name)
    if (preset is None) == (cypher is None):
        raise InputError("Give either a preset or Cypher.")
    presets = cohort_presets()
    if preset is not None and preset not in presets:
        raise unknown("preset", preset, presets)
    require_dataset(graph, dataset)
    definition = presets[preset] if preset else cypher or ""
    for row in graph.read("cohorts/list"):
        if row["id"] == key_prefix(dataset) + name and row["cypher"] != definition:
            raise InputError(
                f"Dataset {dataset!r} has a different cohort named {name!r}. Delete it, or choose another name."
            )
    _derive(graph, name, dataset, definition)
    if graph.read("runs/scored_at", dataset=dataset)[0]["at"]:
        # A live feed knew nothing of this cohort while it was being judged.
        _derive(graph, name, dataset, definition)
    return cohort_report(graph, name, dataset)


def cohort_report(graph: Graph, name: str, dataset: str | None = None) -> CohortReport:
    cohort = find_cohort(graph, name, dataset, current=False)
    if cohort["error"]:
        raise InputError(f"Cohort {name!r} is out of date. {cohort['error']} Delete it, and create it again.")
    flow = json.loads(cohort["flow"]) if cohort["flow"] else _judge(graph, cohort["dataset"], cohort["cypher"])[0]
    simulated = require_dataset(graph, cohort["dataset"]).simulated
    hindsight = uses_hindsight(cohort["cypher"])
    return CohortReport(name, cohort["dataset"], simulated, hindsight, flow[-1]["stays"], pd.DataFrame(flow))


def delete_cohort(graph: Graph, name: str, dataset: str | None = None) -> CohortDeletion:
    """Its stays, their risks and the models trained on it are kept."""
    cohort = find_cohort(graph, name, dataset, current=False)
    label_models(graph)
    graph.write("cohorts/delete", id=cohort["id"])
    return CohortDeletion(name, cohort["dataset"])


def uses_hindsight(cypher: str) -> bool:
    """Tell whether a cohort's Cypher reads how a stay ended, or reads facts without asking when they were known.

    That is a guess from its words, so a line `// hindsight: yes` or `// hindsight: no` overrules it.
    """
    if declared := _DECLARED_HINDSIGHT.search(cypher):
        return declared[1] == "yes"
    code = _COMMENT.sub("", cypher)
    if _KNOWN_AT_THE_END.search(code):
        return True
    return len(_KNOWN_AT_SOME_TIME.findall(code)) > len(_WHEN_KNOWN.findall(code))


def label_models(graph: Graph) -> None:
    """Record on each model that was trained on a cohort whether that cohort uses hindsight."""
    for cohort in graph.read("cohorts/list"):
        hindsight = uses_hindsight(cohort["cypher"])
        graph.write("cohorts/label_models", dataset=cohort["dataset"], name=cohort["name"], hindsight=hindsight)


def find_cohort(graph: Graph, name: str, dataset: str | None, current: bool = True) -> Row:
    cohorts = [row for row in graph.read("cohorts/list") if dataset in (None, row["dataset"])]
    named = [row for row in cohorts if row["name"] == name]
    if not named:
        cause = unknown("cohort", name, {row["name"] for row in cohorts})
        raise InputError(f"{cause} To add it, run `wardgraph cohort create` first.")
    if len(named) > 1:
        raise InputError(f"Say which cohort {name!r} with --dataset: {', '.join(row['dataset'] for row in named)}.")
    if current and named[0]["error"]:
        raise InputError(f"Cohort {name!r} is out of date. `wardgraph cohort report {name}` says why.")
    return named[0]


def refresh_cohorts(graph: Graph, dataset: str, changed: list[str] | None = None) -> None:
    """With the stays that `changed`, a cohort whose Cypher takes `$stays` judges only their patients' stays again.

    A cohort whose Cypher fails on the new data is put out of use, and holds up nothing else.
    """
    for row in [row for row in graph.read("cohorts/list") if row["dataset"] == dataset]:
        try:
            if changed is None or row["error"] or "$stays" not in row["cypher"]:
                _derive(graph, row["name"], dataset, row["cypher"])
            else:
                ids = graph.read("cohorts/with_siblings", ids=changed)[0]["ids"]
                _write(graph, row["id"], {"flow": None}, _returned(graph, row["cypher"], dataset, ids), ids)
        except InputError as error:
            graph.write("cohorts/fail", id=row["id"], error=str(error))
            log.error("Cohort %s is out of date. `wardgraph cohort report` says why.", row["name"])


def _derive(graph: Graph, name: str, dataset: str, cypher: str) -> None:
    flow, rows, ids = _judge(graph, dataset, cypher)
    properties: Row = {"name": name, "dataset": dataset, "cypher": cypher, "flow": json.dumps(flow)}
    properties["hindsight"] = uses_hindsight(cypher)
    _write(graph, key_prefix(dataset) + name, properties, rows, ids)


def _judge(graph: Graph, dataset: str, cypher: str) -> tuple[list[Row], dict[str, Row], list[str]]:
    """The flow table, the query's rows, and every stay of the dataset."""
    stays = pd.DataFrame(graph.read("cohorts/candidates", dataset=dataset), columns=["id", "patient", "died"])
    rows = _returned(graph, cypher, dataset, ids := stays["id"].tolist())
    exclusions = {_NOT_RETURNED: set(stays["id"]) - rows.keys()} if len(rows) < len(stays) else {}
    for key, row in rows.items():
        for reason, excludes in row.get("exclusions") or []:
            exclusions.setdefault(str(reason), set()).update([key] if excludes else [])

    flow = []
    for step, excluded in {"all stays": set(), **exclusions}.items():
        before, stays = len(stays), stays[~stays["id"].isin(excluded)]
        counts = {"stays": len(stays), "patients": stays["patient"].nunique(), "deaths": int(stays["died"].sum())}
        flow.append({"step": step, "excluded": before - len(stays)} | counts)
    return flow, rows, ids


def _returned(graph: Graph, cypher: str, dataset: str, ids: list[str]) -> dict[str, Row]:
    """The query's rows for these stays. The stay is the column `stay`, or else the first, as a node or an id."""
    columns, records = graph.run_text(cypher, {"dataset": dataset, "stays": ids})
    rows: dict[str, Row] = {}
    for record in records:
        row = dict(record.items())
        stay = row.pop("stay" if "stay" in columns else columns[0])
        key = stay.get("id") if "Stay" in getattr(stay, "labels", ()) else stay
        if not isinstance(key, str):
            raise InputError("A cohort's Cypher must return Stay nodes or their ids, in a column named stay.")
        if not all(isinstance(pair, list) and len(pair) == 2 for pair in row.get("exclusions") or []):
            raise InputError("The column exclusions must be a list of [reason, true or false].")
        row = {name: row.get(name) for name in ("start", "end", "exclusions")}
        if rows.setdefault(key, row) != row:
            raise InputError(f"The Cypher returns stay {key!r} twice, with different spans or exclusions.")
    if strangers := graph.read("cohorts/strangers", ids=list(rows.keys() - ids)):
        raise InputError(f"The Cypher returns {strangers[0]['id']!r}, which is no stay's id. Return s or s.id.")
    return {key: rows[key] for key in ids if key in rows}


def _millis(moment: Any) -> int | None:
    if isinstance(moment, DateTime):
        return times.to_millis(moment.to_native())
    if moment is None or isinstance(moment, int):
        return moment
    raise InputError("The columns start and end must be datetimes or epoch milliseconds.")


def _write(graph: Graph, cohort: str, properties: Row, rows: dict[str, Row], judged: list[str]) -> None:
    kept = {key: row for key, row in rows.items() if not any(excludes for _, excludes in row["exclusions"] or [])}
    members = [[key, _millis(row["start"]), _millis(row["end"])] for key, row in kept.items()]

    def replace_members(transaction: Transaction) -> None:
        transaction.run("cohorts/begin", id=cohort, properties=properties, stays=judged)
        transaction.run("cohorts/write_members", id=cohort, rows=members)

    graph.transact(replace_members)
