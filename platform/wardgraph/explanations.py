"""Why a stay has its risk: the features, groups and HPO terms that raised or lowered it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.special import logit

from wardgraph.eligibility import reasons
from wardgraph.evidence import unpack_evidence
from wardgraph.groups import group_features
from wardgraph.knowledge import Indication, Knowledge
from wardgraph.queries import describe_critical
from wardgraph.registry import Trained, read_model
from wardgraph.risk_rows import critical_at, risk_rows
from wardgraph.stays import Stays, read_stay
from wardgraph.tasks import Horizon
from wardgraph.windows import Windows
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError, unknown
from wardgraph_cypher.graph import Graph, Row
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.datasets import find_dataset

# In log-odds. A network rounds a window in a batch a little differently from one on its own.
_ROUNDING = 1e-4

_NOT_STORED = "No risk is stored for this time. This one is scored from the record as it is now."
_ONLY_DRIVERS = (
    "This risk was stored without its inputs, and scoring again does not reproduce it. "
    "Only its main drivers are known, and not their values."
)
_REPAIRED = (
    "This risk was stored without its inputs, and the stay's record has been repaired since. "
    "Only its main drivers are known, and not their values."
)
NO_ATTENTION = "The record has changed since this risk was stored, so its attention cannot be shown."


class ListedMeasurement(TypedDict):
    """A critical value, as the library's queries give it. If a risk stored only the feature, its value is None."""

    feature: str
    value: float | None
    unit: str | None
    measured_at: datetime | None
    hours_old: float | None


@dataclass(frozen=True)
class Explanation:
    """A `contribution` is how far the log-odds would fall had that not been measured; negative ones lower the risk.

    A `stored` risk is explained by what it saw, whatever has been loaded or corrected since. `features` has each
    one's latest value, and its term if that value is abnormal.
    `attention`, for KGDAL, has a row for each group and step. It shows where the network looks, and is not a reason.

    `as_of` is the time of the score. `critical` lists the features that were critical at `critical_as_of`, which is
    later if the task fixed the score. `critical_measurements` has their values and ages.
    """

    stay: str
    model: str
    simulated: bool
    stored: bool
    as_of: datetime
    horizon: Horizon
    probability: float
    critical: list[str]
    critical_as_of: datetime | None
    critical_measurements: list[ListedMeasurement]
    warnings: list[str]
    features: pd.DataFrame
    groups: pd.DataFrame
    terms: pd.DataFrame
    attention: pd.DataFrame | None


@dataclass(frozen=True)
class _Score:
    """A risk at one horizon. `features` has a `contribution` and a `value` for each feature, which is its index.

    `window` is there only if the record still gives this score.
    """

    as_of: int
    probability: float
    warnings: list[str]
    features: pd.DataFrame
    window: Windows | None


@dataclass(frozen=True)
class _Critical:
    """A stay's critical values at a time."""

    as_of: datetime
    measurements: list[ListedMeasurement]


def explain(
    graph: Graph,
    stay: str,
    at: datetime | str | None = None,
    model: str | None = None,
    horizon: int | str | None = None,
) -> Explanation:
    """Explain a stay's score at a time: by default its latest stored one, or else the latest that it could have."""
    stays = read_stay(graph, stay)
    return explain_stay(graph, Knowledge(graph), read_model(graph, model, stay.partition("/")[0]), stays, at, horizon)


def explain_stay(
    graph: Graph, knowledge: Knowledge, trained: Trained, stays: Stays, at: datetime | str | None, horizon: object
) -> Explanation:
    horizons = [str(own) for own in trained.task.horizons]
    if horizon is not None and str(horizon) not in horizons:
        raise unknown("horizon", str(horizon), horizons)
    k = horizons.index(str(horizon or horizons[0]))
    stay = stays.columns["id"][0]
    moment = _default_time(graph, trained, stays) if at is None else times.to_millis(at)
    stored = _read_stored(graph, trained, stays, moment, k)
    aged_to = _present(graph, stay) if at is None and stays.is_open[0] else moment
    critical = _critical(graph, trained, stays, stored, moment, aged_to)
    if stored:
        [record] = graph.read("repair/is_repaired", stay=stay)
        score = _as_stored(trained, stays, stored, k, critical, record["repaired"])
    else:
        score = _as_it_would_be(trained, stays, moment, k, critical)

    attention = None
    warnings = score.warnings
    if hasattr(trained.model, "attention"):
        if score.window is None:
            warnings = [*warnings, NO_ATTENTION]
        else:
            by_step = trained.model.attention(score.window).rename_axis(columns="hours_before")
            attention = by_step.stack().reset_index(name="attention")
    features = _with_terms_and_groups(score.features, trained, knowledge)
    return Explanation(
        stay=stay,
        model=trained.name,
        simulated=trained.simulated or find_dataset(graph, stay.partition("/")[0]).simulated,
        stored=stored is not None,
        as_of=times.to_datetime(score.as_of),
        horizon=trained.task.horizons[k],
        probability=score.probability,
        critical=[measurement["feature"] for measurement in critical.measurements],
        critical_as_of=critical.as_of if critical.measurements else None,
        critical_measurements=critical.measurements,
        warnings=warnings,
        features=features,
        groups=_largest_first(features.groupby("group")["contribution"].sum().reset_index()),
        terms=_largest_first(features.groupby(["term", "name"])["contribution"].sum().reset_index()),
        attention=attention,
    )


def _default_time(graph: Graph, trained: Trained, stays: Stays) -> int:
    stay = stays.columns["id"][0]
    if stored := graph.read("risks/latest_time", stay=stay, model=trained.name):
        return stored[0]["as_of"]
    if len(windows := trained.task.windows(stays)):
        return int(windows.as_of[-1])
    raise InputError(f"Stay {stay!r} reaches no prediction time of task {trained.task.name!r}.")


def _read_stored(graph: Graph, trained: Trained, stays: Stays, moment: int, k: int) -> Row | None:
    """Read the risk that is stored for this time or, where the task fixed the score earlier, the latest since then."""
    found = graph.read(
        "risks/stored",
        stay=stays.columns["id"][0],
        model=trained.name,
        first_horizon=trained.task.horizons[0],
        horizon=trained.task.horizons[k],
        since=int(trained.task.windows_at(stays, moment).as_of[0]),
        until=moment,
    )
    return found[0] if found else None


def _present(graph: Graph, stay: str) -> int:
    """The present time, which for a replay is that of its latest tick."""
    [replay] = graph.read("risks/replay_time", dataset=stay.partition("/")[0])
    return times.now() if replay["at"] is None else replay["at"]


def _critical(graph: Graph, trained: Trained, stays: Stays, stored: Row | None, moment: int, aged_to: int) -> _Critical:
    """Give the critical values of the stored risk or, with none, those that a tick would find at that moment."""
    if stored:
        as_of = stored["critical_as_of"]
        found = stored["critical"]
    else:
        as_of = moment
        [found] = critical_at(trained, Windows(stays, np.array([0]), np.array([moment]), lookback=0))

    units = {feature.id: feature.unit for feature in read_catalogue(graph).values()} if found else {}
    measurements = []
    for critical in found:
        measured_at = critical["measured_at"]
        measurement = ListedMeasurement(
            feature=critical["feature"],
            value=critical["value"],
            unit=units.get(critical["feature"]),
            measured_at=None if measured_at is None else times.to_datetime(measured_at),
            hours_old=None if measured_at is None else (aged_to - measured_at) / times.HOUR,
        )
        measurements.append(measurement)
    return _Critical(times.to_datetime(as_of), measurements)


def _as_stored(trained: Trained, stays: Stays, stored: Row, k: int, critical: _Critical, repaired: bool) -> _Score:
    if stored["reason"]:
        raise _no_score(stays, stored["as_of"], stored["reason"], critical)
    warnings = _input_warnings(stored["warning"])
    if stored["evidence"] is None:
        features = pd.DataFrame(stored["drivers"], columns=["feature", "contribution"]).set_index("feature")
        features = features.astype(float).assign(value=np.nan)
    else:
        features = _unpacked(trained, stored["evidence"], k)
    score = _Score(stored["as_of"], stored["probability"], warnings, features, window=None)
    if repaired and stored["evidence"] is None:
        # A model may give the same score to the repaired values, and they are still not what it saw.
        return replace(score, warnings=[*warnings, _REPAIRED])

    window = trained.task.windows_at(stays, score.as_of)
    again = _scored_now(trained, stays, window, k)
    if again and _reproduces(again, score):
        return replace(score, window=window, features=again.features if stored["evidence"] is None else features)
    return replace(score, warnings=[*warnings, _ONLY_DRIVERS]) if stored["evidence"] is None else score


def _as_it_would_be(trained: Trained, stays: Stays, moment: int, k: int, critical: _Critical) -> _Score:
    if not stays.admitted_at[0] <= moment < stays.ended_at[0]:
        raise InputError(f"Stay {stays.columns['id'][0]!r} was not in hospital at {times.to_datetime(moment)}.")
    window = trained.task.windows_at(stays, moment)
    score = _scored_now(trained, stays, window, k)
    if score is None:
        [reason] = reasons(window, trained.task, trained.model.features)
        raise _no_score(stays, int(window.as_of[0]), reason, critical)
    return replace(score, warnings=[*score.warnings, _NOT_STORED])


def _scored_now(trained: Trained, stays: Stays, window: Windows, k: int) -> _Score | None:
    """Score the window as a tick would, without storing the result. One that cannot be scored gives None."""
    [row] = risk_rows(trained, stays, window, trained_on=np.zeros(1, bool))
    scores = row["scores"]
    if scores is None:
        return None
    features = _unpacked(trained, scores["evidence"], k)
    warnings = _input_warnings(scores["warning"])
    return _Score(row["as_of"], scores["probabilities"][k], warnings, features, window)


def _reproduces(again: _Score, stored: _Score) -> bool:
    """Tell whether scoring again gave all that is known of the stored risk."""
    features = again.features.reindex(stored.features.index)
    values = stored.features["value"].dropna()
    return bool(
        np.isclose(logit(again.probability), logit(stored.probability), rtol=0, atol=_ROUNDING)
        and np.allclose(features["contribution"], stored.features["contribution"], rtol=0, atol=_ROUNDING)
        and (features["value"][values.index] == values).all()
    )


def _unpacked(trained: Trained, packed: bytes, k: int) -> pd.DataFrame:
    names = pd.Index(trained.model.features, name="feature")
    evidence = unpack_evidence(packed, len(names), len(trained.task.horizons))
    features = pd.DataFrame({"contribution": evidence.contributions[k], "value": evidence.values}, index=names)
    return features.dropna(subset="value")


def _input_warnings(shortfall: str | None) -> list[str]:
    return [f"This risk was made from {shortfall}."] if shortfall else []


def _no_score(stays: Stays, as_of: int, reason: str, critical: _Critical) -> InputError:
    message = f"Stay {stays.columns['id'][0]!r} has no score at {times.to_datetime(as_of)}: {reason}."
    if critical.measurements:
        values = ", ".join(map(describe_critical, critical.measurements))
        message += f" As of {critical.as_of} it has critical values of {values}."
    return InputError(message)


def _with_terms_and_groups(features: pd.DataFrame, trained: Trained, knowledge: Knowledge) -> pd.DataFrame:
    model = trained.model
    grouping = getattr(model, "grouping", None)
    groups = grouping.groups if grouping else group_features(knowledge.terms(model.features), knowledge.hierarchy, 1)
    terms = [_term(knowledge.indications.get(str(feature), []), value) for feature, value in features["value"].items()]
    features = features.reset_index()
    features["term"] = terms
    features["name"] = features["term"].map(knowledge.hierarchy.names)
    features["group"] = features["feature"].map({f: group.name for group in groups for f in group.features})
    return _largest_first(features)


def _term(indications: list[Indication], value: float) -> str | None:
    beyond = (term for side, limit, term in indications if (value > limit if side == "high" else value < limit))
    return next(beyond, None)


def _largest_first(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.sort_values("contribution", key=np.abs, ascending=False, ignore_index=True)
