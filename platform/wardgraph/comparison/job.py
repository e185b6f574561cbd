"""`compare`: from a dataset in the graph to tables and a report. It stores no model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wardgraph.alerting import DEFAULT_RATE
from wardgraph.arrays import Flags
from wardgraph.comparison.tables import Judge
from wardgraph.comparison.trials import Design, run_trial, tested
from wardgraph.counts import count_unscored
from wardgraph.files import drafted, require_folder
from wardgraph.knowledge import Knowledge
from wardgraph.models import KINDS, model_class
from wardgraph.results import to_json_value
from wardgraph.selection import select
from wardgraph.splits import Table, read_split
from wardgraph.study import Study, new_model
from wardgraph.tasks import Task, read_task
from wardgraph_cypher.errors import InputError, unknown
from wardgraph_cypher.graph import Graph
from wardgraph_etl.cohorts import cohort_report

DEFAULT_MODELS = ("ensemble", "kgdal", "hgm", "lstm", "lightgbm", "logistic")
_JUDGED = ("metrics", "differences", "subgroups", "alerts", "curves")


@dataclass(frozen=True)
class Comparison:
    """Every frame has a column `task`, since a task may be compared at several look-backs.

    docs/evaluation.md gives the other columns. `refused` has the look-backs that the data could not support.
    """

    dataset: str
    cohort: str | None
    simulated: bool
    retrospective: bool
    alert_rate: float
    protocols: pd.DataFrame
    refused: pd.DataFrame
    flow: pd.DataFrame
    metrics: pd.DataFrame
    differences: pd.DataFrame
    subgroups: pd.DataFrame
    alerts: pd.DataFrame
    curves: pd.DataFrame
    epochs: pd.DataFrame
    models: pd.DataFrame


def compare(
    graph: Graph,
    dataset: str,
    models: Sequence[str] | str = DEFAULT_MODELS,
    task: str | Path | Task = "rolling",
    *,
    folds: int | None = None,
    split: Table | None = None,
    test: float | None = None,
    test_from: datetime | str | None = None,
    cohort: str | None = None,
    settings: dict[str, Any] | None = None,
    alert_rate: float = DEFAULT_RATE,
    report: Path | str | None = None,
) -> Comparison:
    """Train models on the same patients and judge them on the same points: by default, in five folds.

    A setting applies to every model that has it or, as `KIND.KEY`, to one. `report` names an HTML file, and the
    result is also written beside it as JSON.
    """
    task, kinds = read_task(task), _kinds(models)
    own_settings = _settings(kinds, task, settings or {})
    if sum(option is not None for option in (folds, split, test, test_from)) > 1:
        raise InputError("Give at most one of --folds, --split, --test and --test-from.")
    if (folds is not None and not 2 <= folds <= 100) or (test is not None and not 0 < test < 1) or alert_rate <= 0:
        raise InputError("There are 2 to 100 folds, a test share is between 0 and 1, and an alert rate is above 0.")
    if report is not None:
        require_folder(report := Path(report))
        if report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{report} should end in .html.")
    seed = new_model(kinds[0], task, own_settings[kinds[0]]).settings.seed
    design = Design(folds, None if split is None else read_split(split, or_folds=True), test, test_from, seed)
    selection, knowledge = select(graph, dataset, cohort), Knowledge(graph)
    for kind in kinds:
        new_model(kind, task, own_settings[kind]).check(knowledge)
    stays = selection.read()
    steps = cohort_report(graph, cohort, dataset).flow.to_dict("records") if cohort else []

    rows: dict[str, list[dict[str, Any]]] = {
        n: [] for n in (*_JUDGED, "protocols", "refused", "flow", "epochs", "models")
    }
    for variant in [task.with_lookback(hours) for hours in task.compared_lookbacks] or [task]:
        study = Study.of(variant, stays, dataset)
        population = variant.population(selection.dataset.icu_recorded, cohort)
        for name, found in _compare(study, population, design, own_settings, knowledge, alert_rate, steps).items():
            rows[name] += [{"task": variant.name} | row for row in found]
    if not rows["metrics"]:
        raise InputError(rows["refused"][-1]["reason"])
    frames = {name: pd.DataFrame(found) for name, found in rows.items()}
    result = Comparison(dataset, cohort, selection.dataset.simulated, task.retrospective, alert_rate, **frames)
    if isinstance(report, Path):
        from wardgraph.comparison.report import render

        texts = {report: render(result), report.with_suffix(".json"): json.dumps(to_json_value(result))}
        for path, text in texts.items():
            with drafted(path) as draft:
                draft.write_text(text, encoding="utf-8")
    return result


def _compare(
    study: Study,
    population: str,
    design: Design,
    settings: dict[str, dict[str, Any]],
    knowledge: Knowledge,
    alert_rate: float,
    cohort_steps: list[Any],
) -> dict[str, list[dict[str, Any]]]:
    used = {kind: new_model(kind, study.task, own).settings for kind, own in settings.items()}
    study = study.using(_features_of_any([own.features for own in used.values()]))
    protocol, splits = design.splits(study)
    chosen = tested(study, splits)

    # Each model learns from the windows that it can score, as in `train`. All are judged on those that all can score.
    by_features = {own.features: study.using(own.features) for own in used.values()}
    scorable = np.logical_and.reduce([own.scorable for own in by_features.values()])
    labels = study.samples.labels[:, -1]
    try:
        for own_study, split in product(by_features.values(), splits):
            own_study.folds(split)
        if len(np.unique(labels[chosen & scorable])) < 2:
            raise InputError("The test patients need both deaths and survivors with data.")
    except InputError as error:
        return {"refused": [{"reason": str(error)}], "flow": _flow(study, scorable, chosen, cohort_steps)}

    trials = {}
    for kind, own in settings.items():
        new = partial(new_model, kind, study.task, own)
        trials[kind] = run_trial(kind, new, by_features[used[kind].features], splits, knowledge, alert_rate)
    scored = np.logical_and.reduce([trial.scored for trial in trials.values()])
    judge = Judge(study, chosen, scored, trials)
    facts = {
        "label": study.task.label,
        "population": population,
        "protocol": protocol,
        "preprocessing": " and ".join(sorted({own.preprocessing for own in used.values()})),
        "patients": len(set(study.patient[scored])),
        "points": int(scored.sum()),
        "prevalence": study.samples.labels[scored].mean(0).tolist(),
        **count_unscored(labels[chosen], study.samples.windows.stay[chosen], scored[chosen]),
    }
    return {name: list(getattr(judge, name)()) for name in _JUDGED} | {
        "protocols": [facts],
        "flow": _flow(study, scored | (scorable & ~chosen), chosen, cohort_steps),
        "epochs": [{"model": kind} | epoch for kind, trial in trials.items() for epoch in trial.epochs],
        "models": [
            {"model": kind, "training_seconds": trial.seconds} | {"settings": used[kind].model_dump_json()}
            for kind, trial in trials.items()
        ],
    }


def _features_of_any(choices: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Join the models' choices of features. An empty choice stands for every feature."""
    return tuple(dict.fromkeys(chain.from_iterable(choices))) if all(choices) else ()


def _flow(study: Study, scorable: Flags, chosen: Flags, cohort_steps: list[Any]) -> list[dict[str, Any]]:
    """The cohort's exclusions, then the task's."""
    table = study.stays.table
    stay = study.samples.windows.stay
    is_adult = ~study.stays.is_child
    flow = list(cohort_steps)
    kept_after = {} if flow else {"all stays": np.arange(len(table))}
    kept_after |= {
        "a child": np.flatnonzero(is_adult),
        "never in an ICU": np.flatnonzero(is_adult & ~study.never_in_icu),
        "no labelled prediction time": stay,
        "no data in any window": stay[scorable],
        "not a test patient": stay[scorable & chosen],
    }
    for step, kept in kept_after.items():
        own = table.iloc[np.unique(kept)]
        counts = {
            "stays": len(own),
            "patients": own["patient"].nunique(),
            "deaths": int(own["outcome"].eq("death").sum()),
        }
        flow.append({"step": step, "excluded": flow[-1]["stays"] - len(own) if flow else 0} | counts)
    return flow


def _kinds(models: Sequence[str] | str) -> list[str]:
    names = [name.strip() for name in (models.split(",") if isinstance(models, str) else models) if name.strip()]
    if not names:
        raise InputError(f"Name some models, or all: {', '.join(KINDS)}.")
    return list(KINDS if names == ["all"] else dict.fromkeys(names))


def _settings(kinds: list[str], task: Task, given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By kind, checked before anything trains."""
    keys = {kind: model_class(kind).Settings.model_fields.keys() for kind in kinds}
    known = {key for kind in kinds for name in keys[kind] for key in (name, f"{kind}.{name}")}
    for key in given.keys() - known:
        raise unknown("setting", key, known)
    own = {
        kind: {name: given[key] for name in keys[kind] for key in (name, f"{kind}.{name}") if key in given}
        for kind in kinds
    }
    for kind in kinds:
        new_model(kind, task, own[kind])
    return own
