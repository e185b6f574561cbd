"""A comparison as one HTML page that needs nothing else: no script, and its figures inside it."""

import base64
import io
from typing import TYPE_CHECKING, Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from wardgraph.canvas import caution
from wardgraph.comparison.curves import draw_curves, draw_epochs

if TYPE_CHECKING:
    from wardgraph.comparison.job import Comparison


def render(comparison: Comparison) -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["figure"] = _number
    sections = [_section(comparison, protocol) for protocol in comparison.protocols.to_dict("records")]
    refused = comparison.refused.to_dict("records")
    return environment.get_template("report.html").render(c=comparison, sections=sections, refused=refused)


def _section(comparison: Comparison, protocol: dict[Any, Any]) -> dict[str, Any]:
    def of_task(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame["task"] == protocol["task"]] if len(frame) else frame

    names = ("flow", "metrics", "differences", "subgroups", "alerts", "models")
    section = protocol | {name: of_task(getattr(comparison, name)).to_dict("records") for name in names}
    mark = caution(comparison.simulated, comparison.retrospective)
    curves, epochs = of_task(comparison.curves).groupby("horizon", sort=False), of_task(comparison.epochs)
    section["curves"] = [(horizon, _embedded(draw_curves(own, comparison.metrics, mark))) for horizon, own in curves]
    section["epochs"] = _embedded(draw_epochs(epochs, comparison.metrics, mark)) if len(epochs) else None
    return section


def _embedded(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()


def _number(value: float, signed: bool = False) -> str:
    return "n/a" if pd.isna(value) else f"{value:+.3f}" if signed else f"{value:.3f}"
