"""Which model scores a dataset. A scheduler follows a change at its next tick."""

from dataclasses import dataclass
from statistics import median

import pandas as pd

from wardgraph.alerting import DEFAULT_RATE, threshold_for
from wardgraph.coverage import Coverage
from wardgraph.queries import query
from wardgraph.registry import model_roles, read_model, read_profile
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.cohorts import label_models
from wardgraph_etl.datasets import find_dataset

_STAYS_LOOKED_AT = 500
_ABSENT_INPUTS_NAMED = 10


@dataclass(frozen=True)
class Roles:
    """`alert_threshold` is the risk, at the model's first horizon, that gave `alert_rate` alerts a patient-day.

    `warnings` say why the promoted or the shadow model may not suit this dataset.
    """

    dataset: str
    model: str | None
    shadow: str | None
    alert_rate: float | None
    alert_threshold: float | None
    warnings: list[str]


def list_models(graph: Graph) -> pd.DataFrame:
    return query(graph, "models")


def promote_model(graph: Graph, model: str, dataset: str | None = None, alert_rate: float = DEFAULT_RATE) -> Roles:
    """For a dataset, by default the model's own."""
    if not 0 < alert_rate <= 24:
        raise InputError("The alert rate is above 0 and at most 24 a patient-day.")
    dataset = _fit_to_score(graph, model, dataset)
    graph.write("models/promote", dataset=dataset, model=model, alert_rate=float(alert_rate))
    return _roles(graph, dataset)


def shadow_model(graph: Graph, model: str | None, dataset: str | None = None) -> Roles:
    """Score with this model too, raising no alerts. None ends that."""
    dataset = _the_dataset(graph, dataset, "shadow") if model is None else _fit_to_score(graph, model, dataset)
    if model is not None and model == model_roles(graph, dataset).get("model"):
        raise InputError(f"Model {model!r} is the promoted one, so it cannot also be the shadow.")
    graph.write("models/shadow", dataset=dataset, model=model)
    return _roles(graph, dataset)


def roll_back_model(graph: Graph, dataset: str | None = None) -> Roles:
    """Undo the latest promotion."""
    dataset = _the_dataset(graph, dataset, "model")
    if (promotions := model_roles(graph, dataset)["promotions"]) < 2:
        raise InputError(f"Dataset {dataset!r} has no earlier model to go back to. Promote another.")
    graph.write("models/roll_back", dataset=dataset, promotions=promotions)
    return _roles(graph, dataset)


def _fit_to_score(graph: Graph, model: str, dataset: str | None) -> str:
    trained = read_model(graph, model)
    trained.require_causal()
    ward = find_dataset(graph, dataset or trained.dataset)
    if trained.simulated and not ward.simulated:
        raise InputError(f"Model {model!r} learned from simulated patients, and dataset {ward.id!r} holds real ones.")
    return ward.id


def _the_dataset(graph: Graph, dataset: str | None, role: str) -> str:
    found = [row["dataset"] for row in graph.read("models/roles") if row[role] and dataset in (None, row["dataset"])]
    if not found:
        where = f"Dataset {find_dataset(graph, dataset).id!r} has no" if dataset else "No dataset has a"
        raise InputError(f"{where} {'promoted' if role == 'model' else role} model.")
    if len(found) > 1:
        raise InputError(f"Say which dataset with --dataset: {', '.join(found)}.")
    return found[0]


def _roles(graph: Graph, dataset: str) -> Roles:
    roles = model_roles(graph, dataset)
    model, rate = roles.get("model"), roles.get("alert_rate")
    threshold = threshold_for(read_profile(graph, model).alert_rates, rate) if model and rate else None
    shadow = roles.get("shadow")
    warnings = []
    for name in filter(None, [model, shadow]):
        warnings += _hindsight_warnings(graph, name)
        warnings += _input_warnings(graph, name, dataset)
    return Roles(dataset, model, shadow, rate, threshold, warnings)


def _hindsight_warnings(graph: Graph, model: str) -> list[str]:
    label_models(graph)
    models = list_models(graph).set_index("model")
    if not models["hindsight"][model]:
        return []
    return [
        f"Model {model!r} learned from cohort {models['cohort'][model]!r}, which was chosen with hindsight. "
        "A ward cannot know who will belong to it, so the model's risks and test results may not hold there."
    ]


def _input_warnings(graph: Graph, model: str, dataset: str) -> list[str]:
    """Judge the ward by its median stay. A ward with no measurements yet is judged risk by risk, once it has some."""
    profile = read_profile(graph, model)
    stays = graph.read("models/supplied", model=model, dataset=dataset, limit=_STAYS_LOOKED_AT)
    if not stays:
        return []
    shortfall = Coverage(profile).warning(median(len(stay["features"]) for stay in stays))
    if not shortfall:
        return []
    warning = f"For model {model!r}, a typical stay of {dataset!r} has {shortfall}."
    supplied = {feature for stay in stays for feature in stay["features"]}
    absent = [feature for feature in profile.inputs if feature not in supplied]
    absent.sort(key=lambda feature: profile.inputs[feature].missing)
    if absent:
        warning += f" The commonest that it lacks are {', '.join(absent[:_ABSENT_INPUTS_NAMED])}."
    return [warning]
