"""A candidate like the model in use, on all that has closed since, with their comparison. It is never promoted."""

import json
from dataclasses import dataclass

import pandas as pd

from wardgraph.arrays import Flags
from wardgraph.metrics import RANKING, Bootstrap, with_intervals
from wardgraph.registry import Trained, read_model
from wardgraph.results import to_json_value
from wardgraph.selection import select
from wardgraph.splits import draw_test, known_roles
from wardgraph.study import Study
from wardgraph.training import train
from wardgraph.ward.runs import recorded
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.datasets import Dataset, find_dataset

_TEST_SHARE = 0.2
_COMPARED = (*RANKING, "brier")


@dataclass(frozen=True)
class Retraining:
    """`comparison` has a row for each horizon and model, and for their difference, on patients new to both.

    `protocol` is "test", or "unverified" if it cannot be told whether the model in use learned from those patients.
    """

    candidate: str
    model: str
    dataset: str
    simulated: bool
    protocol: str
    test_patients: int
    comparison: pd.DataFrame


def retrain(graph: Graph, dataset: str, model: str | None = None) -> Retraining:
    """A fifth of the patients test, drawn from those that the model has not learned from."""
    find_dataset(graph, dataset)
    now = times.now()
    name = f"{dataset[:40]}-{times.to_datetime(now):%Y%m%d-%H%M%S}"
    with recorded(graph, f"retrain/{name}", dataset, None, now) as results:
        old = read_model(graph, model, dataset)
        cohort = old.cohort if old.dataset == dataset else None
        selection = select(graph, dataset, cohort)
        settings = old.model.settings
        study = Study.of(old.task, selection.read(), dataset).using(settings.features)
        protocol, outcomes = _new_patients(old, selection.dataset, study)
        roles = draw_test(outcomes, min(_TEST_SHARE * len(study.died) / len(outcomes), 1), settings.seed)
        split = roles.reindex(study.died.index, fill_value="train").rename_axis("patient").reset_index(name="split")
        train(graph, old.kind, dataset, name, old.task, split, settings=settings.model_dump(), cohort=cohort)

        new = read_model(graph, name)
        test_patients = roles.index[roles == "test"]
        table = _compare(new, old, study, pd.Index(study.patient).isin(test_patients))
        results |= {"model": old.name, "candidate": name, "comparison": json.dumps(to_json_value(table))}
    return Retraining(name, old.name, dataset, new.simulated, protocol, len(test_patients), pd.DataFrame(table))


def _new_patients(old: Trained, dataset: Dataset, study: Study) -> tuple[str, pd.Series[float]]:
    """Find the protocol, and `Study.died` for the patients that the test patients may be drawn from."""
    roles = known_roles(old.roles, dataset, study.stays)
    for protocol, allowed in (("test", ["test", "unseen"]), ("unverified", ["test", "unseen", "unverified"])):
        patients = study.stays.table["patient"][roles.isin(allowed)]
        outcomes = study.died[study.died.index.isin(patients)]
        if outcomes.nunique() == 2:
            return protocol, outcomes
    raise InputError(f"Too few stays have closed that model {old.name!r} has not learned from.")


def _compare(new: Trained, old: Trained, study: Study, tested: Flags) -> list[dict[str, object]]:
    """Judge both models, and their difference, on the test points that both can score."""
    rows = study.scorable_by(new.model, tested) & study.scorable_by(old.model, tested)
    test = study.samples[rows]
    bootstrap = Bootstrap(study.patient[rows])
    risks = {trained.name: trained.model.predict(test.windows) for trained in (new, old)}
    table: list[dict[str, object]] = []
    for column, horizon in enumerate(old.task.horizons):
        figures = {name: bootstrap.measure(test.labels[:, column], own[:, column]) for name, own in risks.items()}
        figures["difference"] = {key: figures[new.name][key] - figures[old.name][key] for key in _COMPARED}
        for name, own in figures.items():
            table.append({"horizon": horizon, "model": name, **with_intervals({key: own[key] for key in _COMPARED})})
    return table
