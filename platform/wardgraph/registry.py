"""Trained models in the graph. What a stored model has learned never changes."""

import json
from dataclasses import asdict, dataclass
from typing import Any
from uuid import uuid4

from pydantic import TypeAdapter

from wardgraph.critical import read_limits
from wardgraph.models import model_class
from wardgraph.models.base import Model
from wardgraph.profiles import Profile
from wardgraph.recognition.id_roster import IdRoster
from wardgraph.recognition.roles import Origin
from wardgraph.recognition.roster import Roster
from wardgraph.tasks import Task
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError, unknown
from wardgraph_cypher.graph import Graph, Row
from wardgraph_etl.datasets import read_datasets

FORMAT = 2


@dataclass(frozen=True)
class Trained:
    """A model with what it predicts and whom it has seen. `splits.known_roles` reads `roles`.

    `population` says in words whom it was trained on. It is None for a model of format 1 whose dataset is gone.
    """

    name: str
    kind: str
    dataset: str
    cohort: str | None
    simulated: bool
    task: Task
    roles: Roster | IdRoster
    model: Model
    profile: Profile
    population: str | None = None

    def require_causal(self) -> None:
        if self.task.retrospective:
            raise InputError(
                f"Model {self.name!r} learned from windows that end at the outcome, so it cannot score a ward. "
                "Train it with --task rolling."
            )


def model_names(graph: Graph) -> list[str]:
    return [row["model"] for row in graph.read("models/list")]


def model_roles(graph: Graph, dataset: str | None) -> Row:
    """A dataset's promoted `model` with its `alert_rate`, its `shadow`, and what it is `scored_by`; or nothing."""
    return next((row for row in graph.read("models/roles") if row["dataset"] == dataset), {})


def name_taken(name: str) -> InputError:
    return InputError(f"A model named {name!r} exists, and models never change. Choose another name.")


def write_model(graph: Graph, trained: Trained, report: dict[str, Any]) -> None:
    assert isinstance(trained.roles, Roster), "only a model that was just trained is written"
    properties = {
        "kind": trained.kind,
        "dataset": trained.dataset,
        "cohort": trained.cohort,
        "simulated": trained.simulated,
        "task": trained.task.name,
        "population": trained.population,
        "last_hour": trained.task.last_hour,
        "retrospective": trained.task.retrospective,
        "horizons": list(trained.task.horizons),
        "features": list(trained.model.features),
        "settings": trained.model.settings.model_dump_json(),
        "report": json.dumps(report),
    }
    weights = {
        "format": FORMAT,
        "task": trained.task.model_dump_json(),
        "roles": trained.roles.save(),
        "profile": json.dumps(asdict(trained.profile)),
        "content": trained.model.save(),
    }
    parameters = {"properties": properties, "weights": weights, "attempt": uuid4().hex, "now": times.now()}
    if not graph.write("models/write", name=trained.name, **parameters)[0]["ours"]:
        raise name_taken(trained.name)


def model_name(graph: Graph, name: str | None, dataset: str | None = None) -> str:
    """That name if it exists. With none, the model promoted for the dataset, or the one scoring it, or the only one."""
    names = model_names(graph)
    if not names:
        raise InputError("The graph has no models yet. Run `wardgraph train` first.")
    roles = {} if name else model_roles(graph, dataset)
    name = name or roles.get("model") or roles.get("scored_by")
    if name is None and len(names) > 1:
        raise InputError(f"Say which model with --model, or run `wardgraph model promote`: {', '.join(names)}.")
    if name is not None and name not in names:
        raise unknown("model", name, names)
    return name or names[0]


def read_model(graph: Graph, name: str | None, dataset: str | None = None) -> Trained:
    row = graph.read("models/read", name=model_name(graph, name, dataset))[0]
    if row["format"] > FORMAT:
        raise InputError(f"Model {row['name']!r} was stored by a newer Wardgraph. Upgrade to use it.")
    task, model = Task.model_validate_json(row["task"]), model_class(row["kind"]).load(row["content"])
    model.limits = read_limits(graph)
    facts = {key: row[key] for key in ("name", "kind", "dataset", "cohort", "simulated")}
    profile = TypeAdapter(Profile).validate_json(row["profile"])
    if row["format"] == 1:
        roles, population = _patients_of_format_1(graph, row, task)
    else:
        roles, population = Roster.load(bytes(row["roles"])), row["population"]
    return Trained(**facts, task=task, roles=roles, model=model, profile=profile, population=population)


def _patients_of_format_1(graph: Graph, row: Row, task: Task) -> tuple[Roster | IdRoster, str | None]:
    """Format 1 does not say where its patients came from, but its dataset does if that is still in the graph."""
    marks = json.loads(row["roles"])
    dataset = read_datasets(graph).get(row["dataset"])
    if dataset is None:
        return IdRoster(marks, None, row["simulated"]), None
    return IdRoster(marks, Origin.of(dataset), row["simulated"]), task.population(dataset.icu_recorded, row["cohort"])


def read_profile(graph: Graph, name: str) -> Profile:
    """Without the weights, or the libraries that they need."""
    return TypeAdapter(Profile).validate_json(graph.read("models/profile", name=model_name(graph, name))[0]["profile"])
