"""From a dataset in the graph to a model in the graph."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wardgraph.evaluation import Evaluation, evaluate_study
from wardgraph.knowledge import Knowledge
from wardgraph.models.samples import Samples
from wardgraph.processes import is_first_process
from wardgraph.profiles import profile
from wardgraph.recognition.roster import Roster
from wardgraph.registry import Trained, model_names, name_taken, write_model
from wardgraph.results import to_json_value
from wardgraph.selection import select
from wardgraph.splits import Table, complete, draw_test, read_split
from wardgraph.study import Study, new_model
from wardgraph.tasks import Task, read_task
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph, statement
from wardgraph_cypher.keys import check_name
from wardgraph_etl.cohorts import label_models

log = logging.getLogger(__name__)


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
    split: Table | None = None,
    test: float | None = None,
    settings: dict[str, Any] | None = None,
    cohort: str | None = None,
) -> Training:
    """Train, calibrate and store a model. `split` or `test`, a share of patients, sets test patients aside."""
    check_name("model", name)
    if not 0 <= (test or 0) < 1 or (test and split is not None):
        raise InputError("Give either a split or a test share, which is at least 0 and under 1.")
    task = read_task(task)
    given = None if split is None else read_split(split)
    selection = select(graph, dataset, cohort)
    source = selection.dataset
    if is_first_process() and name in model_names(graph):
        raise name_taken(name)
    model, knowledge = new_model(kind, task, settings or {}), Knowledge(graph)
    model.check(knowledge)

    log.info("Reading dataset %s", dataset)
    study = Study.of(task, selection.read(), dataset).using(model.settings.features)
    seed = model.settings.seed
    roles = draw_test(study.died, task.test if test is None else test, seed) if given is None else given
    chosen = complete(roles, study.died, task, seed)
    folds = study.folds(chosen)
    log.info("Training %s; %d windows are available", kind, len(folds.samples))
    model.fit(folds, knowledge)
    if absent := [feature for feature in model.settings.features if feature not in model.features]:
        log.warning("The training patients have no values of %s", ", ".join(absent))

    yardstick = profile(model, task, folds, study.stays.statics)
    roster = Roster.of(chosen.roles, source, study.stays)
    population = task.population(source.icu_recorded, cohort)
    trained = Trained(name, kind, dataset, cohort, source.simulated, task, roster, model, yardstick, population)
    counts = study.counts(chosen).reset_index()
    training = Training(name, kind, counts, model.describe(), evaluate_study(trained, source, study, cohort))
    if is_first_process():
        write_model(graph, trained, to_json_value(training))
        label_models(graph)
        if kind == "hgm":
            _write_vectors(graph, trained, folds.samples[~folds.held_by(0)])
    return training


def _write_vectors(graph: Graph, trained: Trained, learned: Samples) -> None:
    """The outcome nodes, and each training stay at its last window."""
    from wardgraph.embeddings.store import Vectors, write_embedding
    from wardgraph.models.hgm import OUTCOMES, Hgm

    assert isinstance(trained.model, Hgm)
    windows = learned.windows[np.diff(learned.windows.stay, append=-1) != 0]
    stays, outcomes = trained.model.vectors(windows)
    settings = trained.model.settings
    properties: dict[str, Any] = {
        "kind": "hgm",
        "name": f"hgm/{trained.name}",
        "model": trained.name,
        "datasets": [trained.dataset],
    }
    properties |= {"query": statement("stays/outcomes"), "settings": settings.model_dump_json()}
    tables = [Vectors("Stay", list(windows.stay_ids), stays), Vectors("Outcome", OUTCOMES, outcomes)]
    write_embedding(graph, properties | {"seed": settings.seed, "simulated": trained.simulated}, tables, None)
