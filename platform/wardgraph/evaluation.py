"""A stored model against the outcomes of patients that it has not learned from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wardgraph.arrays import Flags, Floats
from wardgraph.counts import count_points, count_unscored
from wardgraph.metrics import RANKING, Bootstrap, interval
from wardgraph.models.samples import Samples
from wardgraph.queries import query
from wardgraph.registry import Trained, read_model
from wardgraph.selection import select
from wardgraph.splits import known_roles
from wardgraph.study import Study
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.cohorts import label_models
from wardgraph_etl.datasets import Dataset

# The patients to evaluate on, the most trustworthy first.
_PROTOCOLS = ("test", "unseen", "unverified", "validation")
_UNVERIFIED = (
    "It cannot be told whether these patients were in the model's training data. "
    "If they were, these figures may be far too good."
)


@dataclass(frozen=True)
class Evaluation:
    """`metrics` has a row a horizon: its counts, AUROC and AUPRC with 95% intervals, and calibration.

    `protocol` says who was evaluated:

    - "test": patients set aside in training.
    - "unseen": patients that training never met.
    - "unverified": patients that may or may not have been in training, so the figures may be far too good.
    - "validation": patients used for early stopping and calibration, so the figures are optimistic.

    `population_change` is None unless the model was trained on another kind of population than this one.
    Every stay is in just one of the counts from `stays` to `stays_without_a_labelled_time`.
    `warnings` say why the figures may be too good, or may not hold on a ward.
    """

    model: str
    dataset: str
    task: str
    label: str
    population: str
    population_change: str | None
    protocol: str
    warnings: list[str]
    simulated: bool
    stays: int
    stays_of_children: int
    stays_never_in_icu: int
    stays_left_out: int
    stays_without_a_labelled_time: int
    missing_inputs: list[str]
    metrics: pd.DataFrame


@dataclass(frozen=True)
class Predictions:
    """The scored points that an evaluation rests on. `risks` is points by horizons, like the samples' labels."""

    trained: Trained
    dataset: Dataset
    protocol: str
    samples: Samples
    risks: Floats


def evaluate(graph: Graph, model: str, dataset: str | None = None, cohort: str | None = None) -> Evaluation:
    """Evaluate on a dataset, by default the model's own with its cohort, always leaving out its training patients."""
    trained = read_model(graph, model)
    source, study, cohort = _read_study(graph, trained, dataset, cohort)
    evaluation = evaluate_study(trained, source, study, cohort)
    return replace(evaluation, warnings=evaluation.warnings + _hindsight_warnings(graph, trained))


def predict_held_out(graph: Graph, model: str, dataset: str | None = None) -> Predictions:
    """Score the points that `evaluate` would, and return them instead of their metrics."""
    trained = read_model(graph, model)
    source, study, _ = _read_study(graph, trained, dataset, None)
    protocol, chosen = _choose_stays(trained, source, study)
    rows = chosen[study.samples.windows.stay]
    scored, risks = _predict(trained, study, rows, protocol)
    return Predictions(trained, source, protocol, study.samples[rows][scored], risks)


def _hindsight_warnings(graph: Graph, trained: Trained) -> list[str]:
    if trained.cohort is None:
        return []
    label_models(graph)
    if not query(graph, "models").set_index("model")["hindsight"][trained.name]:
        return []
    return [
        f"Model {trained.name!r} learned from cohort {trained.cohort!r}, which was chosen with hindsight. "
        "A ward cannot know who will belong to it, so these figures may not hold there."
    ]


def _read_study(
    graph: Graph, trained: Trained, dataset: str | None, cohort: str | None
) -> tuple[Dataset, Study, str | None]:
    """Read the dataset to evaluate on, and return it with the model's task laid over it and the cohort used."""
    if dataset in (None, trained.dataset):
        cohort = cohort or trained.cohort
    selection = select(graph, dataset or trained.dataset, cohort)
    study = Study.of(trained.task, selection.read(), selection.dataset.id)
    return selection.dataset, study, cohort


def evaluate_study(trained: Trained, dataset: Dataset, study: Study, cohort: str | None = None) -> Evaluation:
    stays = study.stays
    protocol, chosen = _choose_stays(trained, dataset, study)
    rows = chosen[study.samples.windows.stay]
    evaluated = len(np.unique(study.samples.windows.stay[rows]))
    covered = ~stays.is_child & ~study.never_in_icu

    population = trained.task.population(dataset.icu_recorded, cohort)
    population_change = None
    if trained.population is None:
        population_change = "not known, since the dataset that the model was trained on has been deleted"
    elif trained.population != population:
        population_change = f"trained on {trained.population}; evaluated on {population}"

    return Evaluation(
        model=trained.name,
        dataset=dataset.id,
        task=trained.task.name,
        label=trained.task.label,
        population=population,
        population_change=population_change,
        protocol=protocol,
        warnings=[_UNVERIFIED] if protocol == "unverified" else [],
        simulated=trained.simulated or dataset.simulated,
        stays=evaluated,
        stays_of_children=int(stays.is_child.sum()),
        stays_never_in_icu=int((study.never_in_icu & ~stays.is_child).sum()),
        stays_left_out=int((covered & ~chosen).sum()),
        stays_without_a_labelled_time=int((covered & chosen).sum()) - evaluated,
        missing_inputs=sorted({*trained.model.features, *trained.profile.statics} - {*stays.features, *stays.statics}),
        metrics=_metrics(trained, study, rows, protocol),
    )


def _choose_stays(trained: Trained, dataset: Dataset, study: Study) -> tuple[str, Flags]:
    """Find the best protocol that the dataset allows, and mark its stays."""
    roles: NDArray[Any] = known_roles(trained.roles, dataset, study.stays).to_numpy()
    labelled = roles[np.unique(study.samples.windows.stay)]
    # A few patients who can be shown to be new would not stand for the many of whom that cannot be told.
    if (labelled == "unverified").sum() > (labelled == "unseen").sum():
        roles = np.where(roles == "unseen", "unverified", roles)
        labelled = np.where(labelled == "unseen", "unverified", labelled)
    present = set(labelled)
    if dataset.id != trained.dataset and "unseen" in present:
        return "unseen", np.isin(roles, ["test", "unseen"])
    for protocol in _PROTOCOLS:
        if protocol in present:
            return protocol, roles == protocol
    raise InputError(f"Model {trained.name!r} was trained on every patient of dataset {dataset.id!r}.")


def _predict(trained: Trained, study: Study, rows: Flags, protocol: str) -> tuple[Flags, Floats]:
    """Mark those of the rows that the model can score, and give their risks."""
    scored = study.scorable_by(trained.model, rows)[rows]
    # Validation patients are scored by only the members that held them out.
    fold = 0 if protocol == "validation" else None
    return scored, trained.model.predict(study.samples.windows[rows][scored], fold)


def _metrics(trained: Trained, study: Study, rows: Flags, protocol: str) -> pd.DataFrame:
    samples = study.samples[rows]
    stay = samples.windows.stay
    scored, risks = _predict(trained, study, rows, protocol)
    bootstrap = Bootstrap(study.patient[rows][scored])
    metrics = []
    for horizon, labels, risk in zip(trained.task.horizons, samples.labels.T, risks.T, strict=True):
        row: dict[str, object] = {"horizon": horizon, **count_points(labels[scored], stay[scored])}
        for name, figure in bootstrap.measure(labels[scored], risk).items():
            row[name] = float(figure[0])
            if name in RANKING:
                row[f"{name}_low"], row[f"{name}_high"] = interval(figure)
        metrics.append(row | count_unscored(labels, stay, scored))
    return pd.DataFrame(metrics)
