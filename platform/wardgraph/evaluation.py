"""A stored model against the outcomes of patients that it has not learned from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wardgraph.eligibility import reasons
from wardgraph.metrics import RANKING, Bootstrap, interval
from wardgraph.registry import Trained, read_model
from wardgraph.selection import select
from wardgraph.splits import known_roles
from wardgraph.study import Study
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.datasets import Dataset


@dataclass(frozen=True)
class Evaluation:
    """`metrics` has a row a horizon: n, deaths, AUROC and AUPRC with 95% intervals, calibration, and what was unscored.

    `protocol` is "test" (patients set aside in training), "unseen" (patients that training never met) or
    "validation" (scored by the members that they stopped and calibrated, so the figures are less trustworthy).
    """

    model: str
    dataset: str
    task: str
    label: str
    protocol: str
    simulated: bool
    stays: int
    stays_of_children: int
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
    return evaluate_study(trained, selection.dataset, Study.of(trained.task, selection.read(), selection.dataset.id))


def evaluate_study(trained: Trained, dataset: Dataset, study: Study) -> Evaluation:
    stays, samples = study.stays, study.samples
    roles = known_roles(trained.roles, dataset, stays).to_numpy(copy=True)
    present = set(roles[samples.windows.stay])
    if dataset.id != trained.dataset and "unseen" in present:
        roles[roles == "test"], present = "unseen", present - {"test"}
    protocol = next((role for role in ("test", "unseen", "validation") if role in present), None)
    if protocol is None:
        raise InputError(f"Model {trained.name!r} was trained on every patient of dataset {dataset.id!r}.")
    samples = samples[roles[samples.windows.stay] == protocol]
    scored = reasons(samples.windows, trained.task, trained.model.features) == ""
    risks = trained.model.predict(samples.windows[scored], 0 if protocol == "validation" else None)
    bootstrap, metrics = Bootstrap(stays.columns["patient"][samples.windows.stay[scored]]), []
    for horizon, labels, risk in zip(trained.task.horizons, samples.labels.T, risks.T, strict=True):
        row: dict[str, object] = {"horizon": horizon, "n": int(scored.sum()), "deaths": int(labels[scored].sum())}
        for name, figure in bootstrap.measure(labels[scored], risk).items():
            row[name] = float(figure[0])
            if name in RANKING:
                row[f"{name}_low"], row[f"{name}_high"] = interval(figure)
        metrics.append(row | {"unscored": int((~scored).sum()), "unscored_deaths": int(labels[~scored].sum())})
    evaluated, chosen = len(np.unique(samples.windows.stay)), int((roles == protocol)[~stays.is_child].sum())
    children = int(stays.is_child.sum())
    return Evaluation(
        trained.name,
        dataset.id,
        trained.task.name,
        trained.task.label,
        protocol,
        trained.simulated or dataset.simulated,
        stays=evaluated,
        stays_of_children=children,
        stays_left_out=len(stays) - children - chosen,
        stays_without_a_labelled_time=chosen - evaluated,
        missing_inputs=sorted({*trained.model.features, *trained.profile.statics} - {*stays.features, *stays.statics}),
        metrics=pd.DataFrame(metrics),
    )
