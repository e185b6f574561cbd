"""Performance and learning curves, drawn from frames like a comparison's `metrics`, `curves` and `epochs`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wardgraph.canvas import COLOURS, new_figure

CURVES = {
    "roc": ("ROC", "1 - specificity", "Sensitivity"),
    "precision-recall": ("Precision and recall", "Recall", "Precision"),
    "calibration": ("Calibration", "Predicted, by tenths of risk", "Observed"),
    "decision": ("Decision curve", "Risk threshold", "Net benefit"),
}
_DASHES = ["-", "--", "-.", ":"]
_GUIDE: dict[str, Any] = {"color": "0.75", "linewidth": 0.8, "zorder": 0}


def draw_curves(curves: pd.DataFrame, metrics: pd.DataFrame, mark: str | None) -> Figure:
    """A panel for each task, horizon and kind of curve."""
    panels = curves.groupby(["task", "horizon", "curve"], sort=False)
    figure, grid = _grid(len(panels), mark)
    for axes, ((task, horizon, curve), own) in zip(grid, panels, strict=False):
        for row in own.to_dict("records"):
            axes.plot(row["x"], row["y"], marker="." if curve == "calibration" else "", **_style(metrics, row["model"]))
        counts = metrics[(metrics["task"] == task) & (metrics["horizon"] == horizon)].iloc[0]
        # A comparison from release 0.1.0 has its positive points under "deaths".
        prevalence = counts.get("positives", counts.get("deaths")) / counts["n"]
        title, x, y = CURVES[str(curve)]
        if curve == "decision":
            thresholds = np.array(own["x"].iloc[0])
            axes.plot(thresholds, prevalence - (1 - prevalence) * thresholds / (1 - thresholds), **_GUIDE)
            axes.axhline(0, **_GUIDE)
            axes.set_ylim(-0.15 * prevalence, 1.05 * prevalence)
        elif curve == "precision-recall":
            axes.axhline(prevalence, **_GUIDE)
        else:
            axes.axline((0, 0), slope=1, **_GUIDE)
        axes.set(xlabel=x, ylabel=y)
        axes.set_title(
            f"{title}\n{task}{'' if horizon == 'hospital' else f', {horizon} h'}", fontsize=10, parse_math=False
        )
    return _with_legend(figure, grid[0])


def draw_epochs(epochs: pd.DataFrame, metrics: pd.DataFrame, mark: str | None) -> Figure:
    """F1 and accuracy on validation windows, for each task."""
    panels = [(task, own, name) for task, own in epochs.groupby("task", sort=False) for name in ("f1", "accuracy")]
    figure, grid = _grid(len(panels), mark)
    for axes, (task, of_task, name) in zip(grid, panels, strict=False):
        for model, own in of_task.groupby("model", sort=False):
            axes.plot(own["epoch"], own[name], marker=".", **_style(metrics, str(model)))
        axes.set(xlabel="Epoch", ylabel=name.capitalize())
        axes.locator_params("x", integer=True)
        axes.set_title(str(task), fontsize=10, parse_math=False)
    return _with_legend(figure, grid[0])


def _grid(panels: int, mark: str | None) -> tuple[Figure, list[Axes]]:
    columns, rows = min(panels, 4), -(-panels // 4)
    figure = new_figure(13 if columns > 1 else 6, 3.7 * rows + 0.7, mark)
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]


def _style(metrics: pd.DataFrame, model: str) -> dict[str, Any]:
    number = list(metrics["model"].unique()).index(model)
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": _DASHES[number % len(_DASHES)], "label": model}


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    figure.legend(
        *axes.get_legend_handles_labels(),
        loc="outside lower center",
        ncols=int(figure.get_figwidth() / 1.7),
        frameon=False,
    )
    return figure
