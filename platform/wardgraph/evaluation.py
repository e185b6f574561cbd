"""A stored model against the outcomes of patients that it has not learned from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wardgraph.eligibility import reasons
from wardgraph.metrics import measure
from wardgraph.models.base import Samples
from wardgraph.registry import Trained, read_model
from wardgraph.selection import select
from wardgraph.splits import patient_marks
from wardgraph.stays import NEVER, Stays
from wardgraph.tasks import Task
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.datasets import Dataset


@dataclass(frozen=True)
class Evaluation:
    """`metrics` has a row a horizon: n, deaths, the figures of `metrics.NAMES`, unscored and unscored_deaths.

    `protocol` is "test" (patients set aside in training), "unseen" (patients that training never met) or
    "validation" (patients that stopped and calibrated the training, so the figures are optimistic).
    """

    model: str
    dataset: str
    task: str
    protocol: str
    simulated: bool
    stays: int
    stays_left_out: int
    stays_without_a_labelled_time: int
    missing_inputs: list[str]
    metrics: pd.DataFrame


def evaluate(graph: Graph, model: str, dataset: str | None = None, cohort: str | None = None) -> Evaluation:
    """Evaluate on a dataset, by default the model's own with its cohort, always leaving out its training patients."""
    trained = read_model(graph, model)
    if dataset in (None, trained.dataset):
        cohort = cohort or trained.cohort
    selection = select(graph, dataset or trained.dataset, cohort)
    return evaluate_stays(trained, selection.dataset, selection.read())


def evaluate_stays(trained: Trained, dataset: Dataset, stays: Stays) -> Evaluation:
    roles = patient_marks(dataset, stays).map(lambda mark: trained.roles.get(mark, "unseen")).to_numpy()
    samples = labelled_samples(trained.task, stays, dataset.id)
    present = set(roles[samples.windows.stay])
    choices = ("test", "validation") if dataset.id == trained.dataset else ("test", "unseen", "validation")
    protocol = next((role for role in choices if role in present), None)
    if protocol is None:
        raise InputError(f"Model {trained.name!r} was trained on every patient of dataset {dataset.id!r}.")
    samples = samples[roles[samples.windows.stay] == protocol]
    scored = reasons(samples.windows, trained.task, trained.model.features) == ""
    risks = trained.model.predict(samples.windows[scored])
    metrics = [
        {
            "horizon": horizon,
            "n": int(scored.sum()),
            "deaths": int(labels[scored].sum()),
            **measure(labels[scored], risk),
            "unscored": int((~scored).sum()),
            "unscored_deaths": int(labels[~scored].sum()),
        }
        for horizon, labels, risk in zip(trained.task.horizons, samples.labels.T, risks.T, strict=True)
    ]
    evaluated, chosen = len(np.unique(samples.windows.stay)), int((roles == protocol).sum())
    return Evaluation(
        trained.name,
        dataset.id,
        trained.task.name,
        protocol,
        trained.simulated or dataset.simulated,
        stays=evaluated,
        stays_left_out=len(stays) - chosen,
        stays_without_a_labelled_time=chosen - evaluated,
        missing_inputs=sorted(set(trained.model.features) - set(stays.features)),
        metrics=pd.DataFrame(metrics),
    )


def labelled_samples(task: Task, stays: Stays, dataset: str) -> Samples:
    """The task's windows whose outcome is known, or the reason that there are none."""
    windows = task.windows(stays)
    samples = Samples(windows, task.labels(stays, windows))
    samples = samples[np.isfinite(samples.labels.sum(axis=1))]
    deaths = stays.ended_at[stays.columns["outcome"] == "death"]
    if task.is_timed and len(deaths) and (deaths == NEVER).all():
        raise InputError(
            f"Task {task.name!r} needs times of death, and dataset {dataset!r} has none. Use --task hospital-48h."
        )
    if not len(samples):
        raise InputError(f"No closed stay of dataset {dataset!r} reaches a prediction time of {task.name!r}.")
    return samples
