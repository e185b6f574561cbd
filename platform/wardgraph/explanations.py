"""Why a stay has its risk: the features, groups and HPO terms that raised or lowered it."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wardgraph.eligibility import reasons
from wardgraph.groups import group_features
from wardgraph.knowledge import Indication, Knowledge
from wardgraph.registry import Trained, read_model
from wardgraph.stays import Stays, read_stay
from wardgraph.tasks import Horizon
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError, unknown
from wardgraph_cypher.graph import Graph
from wardgraph_etl.datasets import find_dataset

if TYPE_CHECKING:
    from wardgraph.windows import Windows


@dataclass(frozen=True)
class Explanation:
    """A `contribution` is how far the log-odds would fall had that not been measured; negative ones lower the risk.

    `features` has each one's latest value, and its term if that value is abnormal. `attention`, for KGDAL, has a
    row for each group and step. It shows where the network looks, and is not a reason.
    """

    stay: str
    model: str
    simulated: bool
    as_of: datetime
    horizon: Horizon
    probability: float
    features: pd.DataFrame
    groups: pd.DataFrame
    terms: pd.DataFrame
    attention: pd.DataFrame | None


def explain(
    graph: Graph,
    stay: str,
    at: datetime | str | None = None,
    model: str | None = None,
    horizon: int | str | None = None,
) -> Explanation:
    """A stay's score at a time: by default its latest stored one, or else the latest that it could have."""
    stays = read_stay(graph, stay)
    return explain_stay(graph, Knowledge(graph), read_model(graph, model, stay.partition("/")[0]), stays, at, horizon)


def explain_stay(
    graph: Graph, knowledge: Knowledge, trained: Trained, stays: Stays, at: datetime | str | None, horizon: object
) -> Explanation:
    model, horizons = trained.model, [str(own) for own in trained.task.horizons]
    if horizon is not None and str(horizon) not in horizons:
        raise unknown("horizon", str(horizon), horizons)
    k, stay = horizons.index(str(horizon or horizons[0])), stays.columns["id"][0]
    window = _window(graph, trained, stays, at)
    if why := reasons(window, trained.task, model.features)[0]:
        raise InputError(f"Stay {stay!r} has no score at {times.to_datetime(int(window.as_of[0]))}: {why}.")

    grouping = getattr(model, "grouping", None)
    groups = grouping.groups if grouping else group_features(knowledge.terms(model.features), knowledge.hierarchy, 1)
    features = pd.DataFrame({"feature": model.features, "contribution": model.explain(window, k).iloc[0].to_numpy()})
    features["value"] = window.latest(model.features)[0]
    features["term"] = [
        _term(knowledge.indications.get(f, []), v) for f, v in zip(model.features, features["value"], strict=True)
    ]
    features["name"] = features["term"].map(knowledge.hierarchy.names)
    features["group"] = features["feature"].map({f: group.name for group in groups for f in group.features})
    features = _largest_first(features.dropna(subset="value"))
    attention = None
    if hasattr(model, "attention"):
        attention = model.attention(window).rename_axis(columns="hours_before").stack().reset_index(name="attention")
    return Explanation(
        stay,
        trained.name,
        trained.simulated or find_dataset(graph, stay.partition("/")[0]).simulated,
        times.to_datetime(int(window.as_of[0])),
        trained.task.horizons[k],
        float(model.predict(window)[0, k]),
        features,
        _largest_first(features.groupby("group")["contribution"].sum().reset_index()),
        _largest_first(features.groupby(["term", "name"])["contribution"].sum().reset_index()),
        attention,
    )


def _window(graph: Graph, trained: Trained, stays: Stays, at: datetime | str | None) -> "Windows":
    stay = stays.columns["id"][0]
    if at is not None:
        moment = times.to_millis(at)
        if not stays.admitted_at[0] <= moment < stays.ended_at[0]:
            raise InputError(f"Stay {stay!r} was not in hospital at {times.to_datetime(moment)}.")
    elif stored := graph.read("risks/latest_time", stay=stay, model=trained.name):
        moment = stored[0]["as_of"]
    elif len(windows := trained.task.windows(stays)):
        moment = int(windows.as_of[-1])
    else:
        raise InputError(f"Stay {stay!r} reaches no prediction time of task {trained.task.name!r}.")
    return trained.task.windows_at(stays, moment)


def _term(indications: list[Indication], value: float) -> str | None:
    beyond = (term for side, limit, term in indications if (value > limit if side == "high" else value < limit))
    return next(beyond, None)


def _largest_first(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.sort_values("contribution", key=np.abs, ascending=False, ignore_index=True)
