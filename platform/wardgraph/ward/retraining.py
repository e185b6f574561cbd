"""A candidate like the model in use, on all that has closed since, with their comparison. It is never promoted."""

import json
from dataclasses import dataclass

import pandas as pd

from wardgraph.eligibility import reasons
from wardgraph.metrics import RANKING, Bootstrap, with_intervals
from wardgraph.registry import read_model
from wardgraph.results import to_json_value
from wardgraph.selection import select
from wardgraph.splits import draw_test, learned_from
from wardgraph.study import Study
from wardgraph.training import train
from wardgraph.ward.runs import recorded
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.datasets import find_dataset

_TEST_SHARE = 0.2


@dataclass(frozen=True)
class Retraining:
    """`comparison` has a row for each horizon and model, and for their difference, on patients new to both."""

    candidate: str
    model: str
    dataset: str
    simulated: bool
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
        study = Study.of(old.task, selection.read(), dataset)
        learned = learned_from(old.roles, selection.dataset, study.stays)
        unseen = study.died[~study.died.index.isin(study.stays.table["patient"][learned])]
        if unseen.nunique() < 2:
            raise InputError(f"Too few stays have closed that model {old.name!r} has not learned from.")
        roles = draw_test(unseen, min(_TEST_SHARE * len(study.died) / len(unseen), 1), old.model.settings.seed)
        split = roles.reindex(study.died.index, fill_value="train").rename_axis("patient").reset_index(name="split")
        train(graph, old.kind, dataset, name, old.task, split, settings=old.model.settings.model_dump(), cohort=cohort)

        new, rows = read_model(graph, name), pd.Index(study.patient).isin(roles.index[roles == "test"])
        for trained in (old, new):
            rows[rows] = reasons(study.samples.windows[rows], old.task, trained.model.features) == ""
        test, bootstrap, table = study.samples[rows], Bootstrap(study.patient[rows]), []
        risks = {trained.name: trained.model.predict(test.windows) for trained in (new, old)}
        for k, horizon in enumerate(old.task.horizons):
            figures = {key: bootstrap.measure(test.labels[:, k], own[:, k]) for key, own in risks.items()}
            figures["difference"] = {key: figures[name][key] - figures[old.name][key] for key in figures[name]}
            for key, own in figures.items():
                table.append(
                    {"horizon": horizon, "model": key} | with_intervals({n: own[n] for n in (*RANKING, "brier")})
                )
        results |= {"model": old.name, "candidate": name, "comparison": json.dumps(to_json_value(table))}
    return Retraining(name, old.name, dataset, new.simulated, int((roles == "test").sum()), pd.DataFrame(table))
