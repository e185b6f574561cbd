"""A ward's recent inputs, scores and deaths, beside what the model met in training."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from wardgraph.arrays import Floats, Ints
from wardgraph.coverage import Coverage
from wardgraph.metrics import Bootstrap, interval
from wardgraph.profiles import Spread
from wardgraph.registry import Trained, read_model
from wardgraph.stays import NEVER, Stays, read_stays
from wardgraph.windows import Windows
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.times import DAY, HOUR
from wardgraph_etl.datasets import find_dataset

_MOST_STAYS = 1_000
_SHIFTED = 0.25


@dataclass(frozen=True)
class Monitoring:
    """`drift` has a row for the risk and for each input. `outcomes` has a row a horizon whose time has passed.

    `shift` is the population stability index. A row has `drifted` when that, less what chance would give with
    so few stays, is over 0.25, or when its missing share has moved by as much. Where a typical score was made
    with much of the model's input absent, the risk and each input that nobody had have drifted, however few the stays.
    """

    dataset: str
    model: str
    simulated: bool
    since: datetime
    until: datetime
    stays: int
    drift: pd.DataFrame
    outcomes: pd.DataFrame
    warnings: list[str]


def monitor(graph: Graph, dataset: str, model: str | None = None, days: float = 30) -> Monitoring:
    """Over the days up to the dataset's newest risk, for its 1,000 latest stays."""
    ward, trained = find_dataset(graph, dataset), read_model(graph, model, dataset)
    if not 0 < days <= 36_600:
        raise InputError("The number of days is above 0 and at most 36,600.")
    until = graph.read("risks/newest", dataset=dataset, model=trained.name)[0]["at"] or 0
    key = {"dataset": dataset, "model": trained.name, "since": until - int(days * DAY), "limit": _MOST_STAYS}
    found = [graph.read("risks/recent", horizon=horizon, **key) for horizon in trained.task.horizons]
    if not found[0]:
        raise InputError(f"Model {trained.name!r} has no recent risks in {dataset!r}. Run `wardgraph score` first.")
    stays = read_stays(graph, [row["stay"] for row in found[0]])
    points = [_points(stays, rows, trained.task.lookback) for rows in found]
    windows, risks, _ = points[0]
    latest = windows.latest(trained.model.features)
    shortfall = Coverage(trained.profile).warning(float(np.median(np.isfinite(latest).sum(axis=1))))
    drift = [_drift("risk", trained.profile.risk, risks, windows.stay, lacks_input=bool(shortfall))]
    for feature, values in zip(trained.model.features, latest.T, strict=True):
        is_lacking = bool(shortfall and np.isnan(values).all())
        drift.append(_drift(feature, trained.profile.inputs[feature], values, windows.stay, is_lacking))
    outcomes = [row for k, own in enumerate(points) if (row := _outcomes(trained, stays, k, until, *own))]
    period = times.to_datetime(int(windows.as_of.min())), times.to_datetime(until)
    simulated = ward.simulated or trained.simulated
    warnings = [f"A typical score was made from {shortfall}."] if shortfall else []
    return Monitoring(
        dataset, trained.name, simulated, *period, len(stays), pd.DataFrame(drift), pd.DataFrame(outcomes), warnings
    )


def _points(stays: Stays, rows: list[dict[str, Any]], lookback: int) -> tuple[Windows, Floats, Floats]:
    """Windows, their stored risks, and whether the model learned from their patient."""
    position = {key: index for index, key in enumerate(stays.columns["id"])}
    table = np.array(
        [[position[row["stay"]], *risk] for row in rows if row["stay"] in position for risk in row["risks"]]
    )
    return (
        Windows(stays, table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), lookback),
        table[:, 2],
        table[:, 3],
    )


def _drift(name: str, trained: Spread, values: Floats, stay: Ints, lacks_input: bool) -> dict[str, Any]:
    now, stays = Spread.of(values, trained.edges), len(np.unique(stay[np.isfinite(values)]))
    before, after = np.array(trained.shares) + 0.01, np.array(now.shares) + 0.01
    shift = float((after - before) @ np.log(after / before)) if stays and trained.edges else np.nan
    # With n independent stays, the index is about chi-squared over n.
    moved = shift - 3 * len(trained.edges) / max(stays, 1) > _SHIFTED
    emptier = abs(now.missing - trained.missing) - 1 / len(np.unique(stay)) ** 0.5 > _SHIFTED
    missing = {"missing": now.missing, "missing_in_training": trained.missing}
    return {"name": name, "shift": shift} | missing | {"drifted": bool(moved or emptier or lacks_input)}


def _outcomes(
    trained: Trained, stays: Stays, k: int, until: int, windows: Windows, risks: Floats, learned: Floats
) -> dict[str, Any] | None:
    """A point counts once its whole horizon has passed. Counting deaths as they came would overstate them."""
    horizon, labels = trained.task.horizons[k], trained.task.labels(stays, windows)[:, k]
    if isinstance(horizon, int):
        labels[stays.is_open[windows.stay]] = 0
        now = max(until, stays.ended_at[stays.ended_at != NEVER].max(initial=0))
        labels[windows.as_of + horizon * HOUR > now] = np.nan
    if not (counted := np.isfinite(labels) & (learned == 0)).any():
        return None
    labels, bootstrap = labels[counted], Bootstrap(stays.columns["patient"][windows.stay[counted]])
    figures, observed = bootstrap.measure(labels, risks[counted]), bootstrap.mean(labels)
    row = {"horizon": horizon, "n": len(labels), "predicted": figures["mean_risk"][0], "observed": observed[0]}
    return (
        row
        | dict(zip(("observed_low", "observed_high"), interval(observed), strict=True))
        | {"auroc": figures["auroc"][0]}
    )
