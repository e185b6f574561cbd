"""What a model's inputs and scores looked like on held-out training patients: the yardstick for drift and alerts."""

from dataclasses import dataclass

import numpy as np

from wardgraph.alerting import alert_rates
from wardgraph.arrays import Floats
from wardgraph.models.base import Model
from wardgraph.models.samples import Folds
from wardgraph.tasks import Task

_MOST_WINDOWS = 50_000
_BINS = 5


@dataclass(frozen=True)
class Spread:
    """The share of values in each bin between `edges`, and the share of windows that have no value."""

    edges: list[float]
    shares: list[float]
    missing: float

    @classmethod
    def of(cls, values: Floats, edges: list[float] | None = None) -> Spread:
        present = values[np.isfinite(values)]
        if edges is None:
            edges = np.unique(np.quantile(present, np.arange(1, _BINS) / _BINS)).tolist() if len(present) else []
        counts = np.bincount(np.searchsorted(edges, present), minlength=len(edges) + 1)
        return cls(edges, (counts / max(len(present), 1)).tolist(), 1 - len(present) / max(len(values), 1))


@dataclass(frozen=True)
class Profile:
    """`inputs` has each feature's latest value. `risk` and `alert_rates` are at the first horizon."""

    inputs: dict[str, Spread]
    statics: list[str]
    risk: Spread
    alert_rates: list[tuple[float, float]]


def profile(model: Model, task: Task, folds: Folds, statics: list[str]) -> Profile:
    """Each window is scored by the members that held it out. Every held-out fold counts, since one alone is small."""
    held = folds.held_out(model.settings.members)
    windows = held.samples.windows[:_MOST_WINDOWS]
    fold_of = held.fold[:_MOST_WINDOWS]
    risks = np.empty(len(windows))
    for fold in np.unique(fold_of).tolist():
        risks[fold_of == fold] = model.predict(windows[fold_of == fold], fold)[:, 0]
    latest = windows.latest(model.features)
    inputs = {feature: Spread.of(values) for feature, values in zip(model.features, latest.T, strict=True)}
    return Profile(inputs, statics, Spread.of(risks), alert_rates(task, windows, risks))
