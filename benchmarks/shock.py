"""How far a sudden shock moves each model's risk, on test patients of hourly eICU.

    python -m benchmarks.shock DATA_FOLDER [KIND ...]

The shock's values are added at the moment of each score. "Unguarded" is the same model with no critical limits.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import logit

import wardgraph
from benchmarks.accuracy import load_hourly_eicu
from benchmarks.bench import scratch_graph
from wardgraph.arrays import starts_of
from wardgraph.evaluation import predict_held_out
from wardgraph.models.base import Model
from wardgraph.windows import Cut, Windows

_SHOCK = {
    "lactate": 14,
    "systolic_bp": 55,
    "diastolic_bp": 30,
    "mean_bp": 38,
    "heart_rate": 165,
    "respiratory_rate": 42,
}
_POINTS = 2_000
_DRIVERS = 3


def in_shock(cut: Cut, features: tuple[str, ...]) -> Cut:
    """The same windows, each with the shock's values as its newest."""
    added = len(cut) * len(_SHOCK)
    window = np.append(cut.window, np.arange(len(cut)).repeat(len(_SHOCK)))
    feature = np.append(cut.feature, np.tile([features.index(name) for name in _SHOCK], len(cut)))
    hours_ago = np.append(cut.hours_ago, np.zeros(added))
    value = np.append(cut.value, np.tile(list(_SHOCK.values()), len(cut)))
    order = np.lexsort((-hours_ago, feature, window))
    starts = starts_of(np.bincount(window))
    return replace(cut, starts=starts, feature=feature[order], hours_ago=hours_ago[order], value=value[order])


def describe_shock(model: Model, windows: Windows) -> str:
    cut = model.cut(windows)
    risks, contributions = model.risks_and_falls(in_shock(cut, model.features))
    odds_ratios = np.exp(logit(risks[:, 0]) - logit(model.risks(cut)[:, 0]))
    drivers = np.argsort(-np.abs(contributions[:, 0]), axis=1)[:, :_DRIVERS]
    from_the_shock = np.isin(np.array(model.features)[drivers], list(_SHOCK))
    return (
        f"24 h odds x{np.median(odds_ratios):.1f} (least x{odds_ratios.min():.2f}), "
        f"median risk {np.median(risks[:, 0]):.0%}, {from_the_shock.mean():.0%} of drivers from the shock, "
        f"and some driver in {from_the_shock.any(1).mean():.0%} of risks"
    )


def main(data: Path, kinds: list[str]) -> None:
    with scratch_graph() as graph:
        wardgraph.load_hpo(graph)
        wardgraph.embed_transe(graph)
        load_hourly_eicu(graph, data)
        for kind in kinds or ["kgdal", "kgdal-paper", "lightgbm"]:
            wardgraph.train(graph, kind, "eicu", kind, test=0.2)
            held_out = predict_held_out(graph, kind)
            model = held_out.trained.model
            windows = held_out.samples.windows[held_out.samples.any_rows(_POINTS, np.random.default_rng(0))]
            print(f"{kind}: {describe_shock(model, windows)}")
            model.limits = []
            print(f"{kind}, unguarded: {describe_shock(model, windows)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
