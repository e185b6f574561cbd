"""Critical values: those so far from normal that someone must look, whatever a model makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

import numpy as np

from wardgraph.arrays import Flags, Floats
from wardgraph.windows import Cut, Windows
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.times import HOUR
from wardgraph_etl.catalogue import read_catalogue

# A risk lists a critical value for this long after it was measured. The guard on the probability has no such limit.
LISTED_HOURS = 48


@dataclass(frozen=True)
class Limit:
    """One side of a feature. A value beyond `threshold` is abnormal, and one at or beyond `critical` is critical."""

    feature: str
    direction: Literal["low", "high"]
    threshold: float
    critical: float


@dataclass(frozen=True)
class CriticalValues:
    """Each field has an entry for every value of a `Cut`.

    `standing` marks the critical values that no later value within the limits has followed. For those, `limit` is
    the limit that was reached, and `excess` is how far past it the value lies, where 1 is the distance from the
    reference range to the limit.
    """

    standing: Flags
    limit: Floats
    excess: Floats


class CriticalMeasurement(TypedDict):
    """A critical value that a risk lists. `measured_at` is in epoch milliseconds."""

    feature: str
    value: float
    measured_at: int


def read_limits(graph: Graph) -> list[Limit]:
    """The limits of the shipped features, with the changes that users have made in this graph.

    They come from the catalogue and not from its links, so a term that an HPO release lacks costs no limit.
    """
    limits = []
    for feature in read_catalogue(graph).values():
        if feature.reference and feature.critical_low is not None:
            limits.append(Limit(feature.id, "low", feature.reference[0], feature.critical_low))
        if feature.reference and feature.critical_high is not None:
            limits.append(Limit(feature.id, "high", feature.reference[1], feature.critical_high))
    return limits


def limit_table(features: Sequence[str], limits: Sequence[Limit]) -> Floats:
    """Features by their low and high critical limit, which is infinite where there is none."""
    table = np.tile([-np.inf, np.inf], (len(features), 1))
    for limit in limits:
        if limit.feature in features:
            table[features.index(limit.feature), ("low", "high").index(limit.direction)] = limit.critical
    return table


def find_critical(cut: Cut, features: Sequence[str], limits: Sequence[Limit]) -> CriticalValues:
    """Find the critical values that still stand in a cut of these features.

    Only a value from a later time ends one, so the order of rivals does not matter here.
    """
    limit = np.full(len(cut.value), np.nan)
    excess = np.full(len(cut.value), -np.inf)
    for direction in ("low", "high"):
        side = {own.feature: own for own in limits if own.direction == direction}
        critical = np.array([side[name].critical if name in side else np.nan for name in features])
        threshold = np.array([side[name].threshold if name in side else np.nan for name in features])
        past = (cut.value - critical[cut.feature]) / (critical - threshold)[cut.feature]
        reached = np.flatnonzero(past >= 0)
        limit[reached] = critical[cut.feature[reached]]
        excess[reached] = past[reached]

    is_critical = excess >= 0
    series = cut.window * len(features) + cut.feature
    newest_within_limits = np.full(len(cut) * len(features), np.inf)
    np.minimum.at(newest_within_limits, series[~is_critical], cut.hours_ago[~is_critical])
    standing = is_critical & (cut.hours_ago <= newest_within_limits[series])
    return CriticalValues(standing, limit, excess)


def critical_measurements(windows: Windows, limits: Sequence[Limit]) -> list[list[CriticalMeasurement]]:
    """For each window, the latest values that are critical and at most `LISTED_HOURS` old, in order of feature."""
    features = sorted({limit.feature for limit in limits})
    cut = windows.cut(features)
    critical = find_critical(cut, features, limits)
    listed = np.flatnonzero(critical.standing & (cut.hours_ago <= LISTED_HOURS))

    by_feature: list[dict[str, CriticalMeasurement]] = [{} for _ in range(len(windows))]
    # A feature's last value in the cut is the one that stands, so each replaces the one before.
    for index in listed:
        window = cut.window[index]
        feature = features[cut.feature[index]]
        measured_at = int(windows.as_of[window]) - round(float(cut.hours_ago[index]) * HOUR)
        value = float(cut.value[index])
        by_feature[window][feature] = CriticalMeasurement(feature=feature, value=value, measured_at=measured_at)
    return [list(found.values()) for found in by_feature]
