"""How many points, and how many deaths, a figure rests on.

A point is one stay at one prediction time. It is positive if death follows within the horizon, so one death can make
many positive points.
"""

import numpy as np

from wardgraph.arrays import Flags, Floats, Ints


def count_points(labels: Floats, stay: Ints) -> dict[str, int]:
    """Count the points (`n`), the `positives` among them, and the `deaths` that those come before."""
    is_positive = labels > 0
    return {"n": len(labels), "positives": int(is_positive.sum()), "deaths": len(np.unique(stay[is_positive]))}


def count_unscored(labels: Floats, stay: Ints, scored: Flags) -> dict[str, int]:
    """Count the points that got no risk, the positives among them, and the deaths with no scored positive at all."""
    everything = count_points(labels, stay)
    with_a_risk = count_points(labels[scored], stay[scored])
    return {
        "unscored": everything["n"] - with_a_risk["n"],
        "unscored_positives": everything["positives"] - with_a_risk["positives"],
        "unscored_deaths": everything["deaths"] - with_a_risk["deaths"],
    }
