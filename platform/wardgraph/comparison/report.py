"""A comparison as one HTML page that needs nothing else: no script, and its figures inside it."""

import base64
import io
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wardgraph.figures import COLOURS, new_figure

if TYPE_CHECKING:
    from wardgraph.comparison.job import Comparison

_AXES = {
    "roc": ("ROC", "1 - specificity", "Sensitivity"),
    "precision-recall": ("Precision and recall", "Recall", "Precision"),
    "calibration": ("Calibration, by tenths of risk", "Predicted", "Observed"),
    "decision": ("Decision curve", "Risk threshold", "Net benefit"),
}


def render(comparison: "Comparison") -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["figure"] = _number
    sections = [_section(comparison, protocol) for protocol in comparison.protocols.to_dict("records")]
    refused = comparison.refused.to_dict("records")
    return environment.get_template("report.html").render(c=comparison, sections=sections, refused=refused)


def _section(comparison: "Comparison", protocol: dict[Any, Any]) -> dict[str, Any]:
    def of_task(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame["task"] == protocol["task"]] if len(frame) else frame

    names = ("flow", "metrics", "differences", "subgroups", "alerts", "models")
    section = protocol | {name: of_task(getattr(comparison, name)).to_dict("records") for name in names}
    colours = dict(zip((row["model"] for row in section["models"]), COLOURS, strict=False))
    mark, curves, epochs = comparison.simulated, of_task(comparison.curves), of_task(comparison.epochs)
    prevalence = {row["horizon"]: row["deaths"] / row["n"] for row in section["metrics"]}
    section["curves"] = [
        (horizon, _embedded(_curves(own, prevalence[horizon], colours, mark)))
        for horizon, own in curves.groupby("horizon", sort=False)
    ]
    section["epochs"] = _embedded(_epochs(epochs, colours, mark)) if len(epochs) else None
    return section


def _curves(curves: pd.DataFrame, prevalence: float, colours: dict[str, str], simulated: bool) -> Figure:
    figure = new_figure(13, 4.1, simulated)
    panels = dict(zip(_AXES, figure.subplots(1, len(_AXES)), strict=True))
    for row in curves.to_dict("records"):
        marker = "." if row["curve"] == "calibration" else ""
        panels[row["curve"]].plot(row["x"], row["y"], marker=marker, color=colours[row["model"]], label=row["model"])
    guide: dict[str, Any] = {"color": "0.6", "linestyle": ":", "zorder": 0}
    for name in ("roc", "calibration"):
        panels[name].axline((0, 0), slope=1, **guide)
    panels["precision-recall"].axhline(prevalence, **guide)
    thresholds = np.array(curves.loc[curves["curve"] == "decision", "x"].iloc[0])
    panels["decision"].plot(thresholds, prevalence - (1 - prevalence) * thresholds / (1 - thresholds), **guide)
    panels["decision"].axhline(0, **guide)
    panels["decision"].set_ylim(-0.15 * prevalence, 1.05 * prevalence)
    for name, (title, x, y) in _AXES.items():
        panels[name].set(title=title, xlabel=x, ylabel=y)
    return _with_legend(figure, panels["roc"])


def _epochs(epochs: pd.DataFrame, colours: dict[str, str], simulated: bool) -> Figure:
    figure = new_figure(13, 3.8, simulated)
    for axes, (name, title) in zip(figure.subplots(1, 2), (("f1", "F1"), ("accuracy", "Accuracy")), strict=True):
        for model, own in epochs.groupby("model", sort=False):
            axes.plot(own["epoch"], own[name], color=colours[str(model)], label=model)
        axes.set(title=title, xlabel="Epoch")
    return _with_legend(figure, axes)


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=8, frameon=False)
    return figure


def _embedded(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()


def _number(value: float, signed: bool = False) -> str:
    return "n/a" if pd.isna(value) else f"{value:+.3f}" if signed else f"{value:.3f}"
