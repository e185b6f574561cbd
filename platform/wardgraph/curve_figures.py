"""Performance curves and learning curves, of one stored model or of the models in a comparison."""

import json
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from wardgraph.canvas import caution
from wardgraph.comparison.curves import draw_curves, draw_epochs
from wardgraph.comparison.tables import curve_points
from wardgraph.counts import count_points
from wardgraph.evaluation import predict_held_out
from wardgraph.registry import read_model
from wardgraph.results import to_json_value
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph

_PROTOCOL_WARNINGS = {
    "validation": "Validation patients, so optimistic",
    "unverified": "These patients may have been in training",
}


def draw_model_curves(graph: Graph, kind: str, model: str, dataset: str | None = None) -> Figure:
    """Draw one kind of curve for each of a stored model's horizons, on the patients that `evaluate` uses."""
    predictions = predict_held_out(graph, model, dataset)
    trained = predictions.trained
    samples = predictions.samples
    label = f"{trained.name}, on the {predictions.protocol} patients of {predictions.dataset.id}"

    curves = []
    for index, horizon in enumerate(trained.task.horizons):
        labels = samples.labels[:, index]
        counts = count_points(labels, samples.windows.stay)
        if 0 < counts["positives"] < counts["n"]:
            x, y = curve_points(labels, predictions.risks[:, index])[kind]
            curve = {"task": trained.task.name, "horizon": horizon, "model": label, "curve": kind, "x": x, "y": y}
            curves.append(curve | counts)
    if not curves:
        raise InputError(f"A curve needs both deaths and survivors, and there are not both for {label}.")

    about_data = caution(trained.simulated or predictions.dataset.simulated, trained.task.retrospective)
    warnings = filter(None, [about_data, _PROTOCOL_WARNINGS.get(predictions.protocol)])
    table = pd.DataFrame(curves)
    return draw_curves(table, table, ". ".join(warnings))


def draw_model_epochs(graph: Graph, model: str) -> Figure:
    """Draw how a stored network did on its validation patients after each epoch of its training."""
    trained = read_model(graph, model)
    epochs = pd.DataFrame(trained.model.describe().get("epochs", []))
    if epochs.empty:
        raise InputError(f"Model {trained.name!r} is of kind {trained.kind}. Only networks have epochs.")
    epochs = epochs.assign(task=trained.task.name, model=trained.name)
    return draw_epochs(epochs, epochs, caution(trained.simulated, trained.task.retrospective))


def draw_comparison(kind: str, comparison: object) -> Figure:
    """Draw one kind of curve from what `compare` returned, or from the file that it wrote."""
    try:
        if isinstance(comparison, Path | str):
            found = json.loads(Path(comparison).with_suffix(".json").read_bytes())
        else:
            found = to_json_value(comparison)
        metrics = pd.DataFrame(found["metrics"])
        rows = pd.DataFrame(found["epochs" if kind == "epochs" else "curves"])
        mark = caution(found["simulated"], found["retrospective"])
    except FileNotFoundError as error:
        raise InputError(
            f"The figure {kind} needs --model, or --comparison with a file that `wardgraph compare` wrote. "
            f"There is no {error.filename}."
        ) from None
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{comparison} is not the JSON that `wardgraph compare` writes.") from None

    if kind == "epochs":
        if rows.empty:
            raise InputError("The comparison has no epochs. Only networks have them.")
        return draw_epochs(rows, metrics, mark)
    if rows.empty:
        raise InputError("The comparison has no curves. They need both deaths and survivors.")
    return draw_curves(rows[rows["curve"] == kind], metrics, mark)
