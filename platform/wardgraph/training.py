"""From a dataset in the graph to a model in the graph."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wardgraph.eligibility import reasons
from wardgraph.evaluation import Evaluation, evaluate_stays, labelled_samples
from wardgraph.knowledge import Knowledge
from wardgraph.models import model_class
from wardgraph.registry import Trained, model_names, name_taken, write_model
from wardgraph.results import to_json_value
from wardgraph.selection import select
from wardgraph.splits import assign_roles, patient_marks, read_split
from wardgraph.tasks import Task, read_task
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import check_name

log = logging.getLogger(__name__)

_FEWEST_DEATHS = 10


@dataclass(frozen=True)
class Training:
    """`patients` has a row a role, with its patients and deaths. `details` depends on the kind of model."""

    model: str
    kind: str
    patients: pd.DataFrame
    details: dict[str, Any]
    evaluation: Evaluation


def train(
    graph: Graph,
    kind: str,
    dataset: str,
    name: str,
    task: str | Path | Task = "rolling",
    split: Path | str | pd.DataFrame | None = None,
    test: float = 0.0,
    settings: dict[str, Any] | None = None,
    cohort: str | None = None,
) -> Training:
    """Train, calibrate and store a model. `split` or `test`, a share of patients, sets test patients aside."""
    check_name("model", name)
    if not 0 <= test < 1 or (test and split is not None):
        raise InputError("Give either a split or a test share, which is at least 0 and under 1.")
    task = task if isinstance(task, Task) else read_task(task)
    given = None if split is None else read_split(split)
    selection = select(graph, dataset, cohort)
    source = selection.dataset
    if name in model_names(graph):
        raise name_taken(name)
    model = model_class(kind)(**settings or {})

    log.info("Reading dataset %s", dataset)
    stays = selection.read()
    samples = labelled_samples(task, stays, dataset)
    patient = pd.Series(stays.columns["patient"][samples.windows.stay])
    died = pd.Series(samples.labels[:, -1] > 0).groupby(patient).any()
    roles = assign_roles(died, test, given, model.settings.seed)
    patients = died.groupby(roles.reindex(died.index).fillna("not in the split").rename("role"))
    counts = pd.DataFrame({"patients": patients.size(), "deaths": patients.sum()})
    _require_both_outcomes(counts, task)

    role = patient.map(roles).where(reasons(samples.windows, task) == "").to_numpy()
    if not {"train", "validation"} <= set(role):
        raise InputError(f"Dataset {dataset!r} has too few measurements at the times of task {task.name!r}.")
    log.info("Training %s on %d windows", kind, (role == "train").sum())
    training_stays = stays.table["id"][stays.table["patient"].map(roles).eq("train") & ~stays.is_open]
    model.fit(samples[role == "train"], samples[role == "validation"], Knowledge(graph, list(training_stays)))
    marked = pd.Series(stays.table["patient"].map(roles).to_numpy(), patient_marks(source, stays)).dropna()
    trained = Trained(
        name, kind, dataset, cohort, source.simulated, task, dict(zip(marked.index, marked, strict=True)), model
    )
    training = Training(name, kind, counts.reset_index(), model.describe(), evaluate_stays(trained, source, stays))
    write_model(graph, trained, to_json_value(training))
    return training


def _require_both_outcomes(counts: pd.DataFrame, task: Task) -> None:
    learning = counts.reindex(["train", "validation"], fill_value=0)
    deaths, survivors = learning["deaths"], learning["patients"] - learning["deaths"]
    for outcome, each in (("deaths", deaths), ("survivors", survivors)):
        if each.sum() < _FEWEST_DEATHS or not each.all():
            raise InputError(
                f"Training needs at least {_FEWEST_DEATHS} {outcome}, some in each of train and validation. For "
                f"task {task.name!r} there are {each['train']} and {each['validation']}."
            )
