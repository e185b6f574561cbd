"""Both papers' figures, as files."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from wardgraph.canvas import COLOURS, caution, new_figure
from wardgraph.comparison.curves import CURVES
from wardgraph.curve_figures import draw_comparison, draw_model_curves, draw_model_epochs
from wardgraph.explanations import NO_ATTENTION, Explanation, explain
from wardgraph.files import drafted
from wardgraph.queries import query
from wardgraph.registry import model_name
from wardgraph.term_map import TermMap, map_terms
from wardgraph.trajectories import Clusters, cluster_trajectories
from wardgraph_cypher.errors import InputError, unknown
from wardgraph_cypher.graph import Graph

_NEEDS = {"subtree": None, "tsne": None, "clusters": "--dataset", "trajectory": "--stay", "attention": "--stay"}
_OF_PERFORMANCE = [*CURVES, "epochs"]
_NEEDS |= dict.fromkeys(_OF_PERFORMANCE, "--model or --comparison")
_OUTCOME_COLOURS = {"death": COLOURS[1], "discharge": COLOURS[0], "open": "0.6", "unknown": COLOURS[2]}


@dataclass(frozen=True)
class Plot:
    kind: str
    path: Path


def plot(
    graph: Graph,
    kind: str,
    path: Path | str,
    dataset: str | None = None,
    stay: str | None = None,
    model: str | None = None,
    at: datetime | str | None = None,
    comparison: object = None,
) -> Plot:
    """Draw a PNG, SVG or PDF: subtree or tsne; clusters, of a dataset; trajectory or attention, of a stay; or roc,
    precision-recall, calibration, decision or epochs, of a model.

    A model's curves are of the patients that `evaluate` uses, by default in its own dataset. With no model, they are
    those of a comparison: what `compare` returned, or the JSON that it wrote.
    """
    path = Path(path)
    if kind not in _NEEDS:
        raise unknown("figure", kind, _NEEDS)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path} should end in .png, .svg or .pdf.")
    if kind == "clusters" and dataset:
        figure = _clusters(cluster_trajectories(graph, dataset, model))
    elif kind == "trajectory" and stay:
        figure = _trajectory(graph, stay, model_name(graph, model, stay.partition("/")[0]))
    elif kind == "attention" and stay:
        figure = _attention(explain(graph, stay, at, model))
    elif kind in CURVES and model:
        figure = draw_model_curves(graph, kind, model, dataset)
    elif kind == "epochs" and model:
        figure = draw_model_epochs(graph, model)
    elif kind in _OF_PERFORMANCE and comparison is not None:
        figure = draw_comparison(kind, comparison)
    elif _NEEDS[kind]:
        raise InputError(f"The figure {kind} needs {_NEEDS[kind]}.")
    else:
        figure = (_subtree if kind == "subtree" else _tsne)(map_terms(graph))
    with drafted(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=130)
    return Plot(kind, path)


def _group_colours(terms: TermMap) -> dict[str, str]:
    return {"Target": "black"} | {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(terms.groups["group"])}


def _subtree(terms: TermMap) -> Figure:
    figure, colours = new_figure(9, 0.16 * len(terms.tree) + 0.5, None), _group_colours(terms)
    axes, line = figure.subplots(), {term: number for number, term in enumerate(terms.tree["term"])}
    for number, row in enumerate(terms.tree.to_dict("records")):
        style = {"color": colours.get(row["group"], "0.5"), "fontweight": "bold" if row["group"] in colours else None}
        axes.text(row["depth"] + 0.1, number, row["name"], style, va="center", fontsize=7.5, parse_math=False)
        if row["parent"]:
            left = row["depth"] - 0.7
            axes.plot([left, left, row["depth"]], [line[row["parent"]] + 0.5, number, number], color="0.8", lw=0.7)
    axes.set(xlim=(0, 22), ylim=(len(line), -1))
    axes.set_axis_off()
    return figure


def _tsne(terms: TermMap) -> Figure:
    figure, colours = new_figure(11, 6, None), _group_colours(terms)
    axes, distance = figure.subplots(), terms.groups.set_index("group")["distance"]
    for group, colour in colours.items():
        own = terms.terms[terms.terms["group"] == group]
        label, marker = (terms.target_name, "*") if group == "Target" else (f"{group} ({distance[group]:.2f})", "o")
        axes.scatter(own["x"], own["y"], 160 if group == "Target" else 30, colour, marker=marker, label=label)
    axes.set(title="t-SNE of the matched terms' TransE vectors", xticks=[], yticks=[])
    figure.legend(loc="outside right center", title="Group (distance to the target)", frameon=False)
    return figure


def _clusters(clusters: Clusters) -> Figure:
    count = clusters.stays["cluster"].max()
    figure = new_figure(3.2 * count + 1.3, 3.8, caution(clusters.simulated))
    panels = figure.subplots(1, count, sharey=True, squeeze=False)[0]
    for axes, (_, own) in zip(panels, clusters.stays.groupby("cluster"), strict=True):
        for risks, outcome in zip(own["risks"], own["outcome"], strict=True):
            axes.plot(np.linspace(0, 1, len(risks)), risks, color=_OUTCOME_COLOURS[outcome], alpha=0.4, linewidth=0.8)
        axes.set(title=f"{len(own)} stays, {own['outcome'].eq('death').sum()} died", xlabel="Share of the scored time")
    panels[0].set(ylabel="Risk of death", ylim=(0, 1))

    drawn = set(clusters.stays["outcome"])
    keys = [Line2D([], [], color=colour, label=name) for name, colour in _OUTCOME_COLOURS.items() if name in drawn]
    figure.legend(handles=keys, title="Outcome", loc="outside right center", frameon=False)
    return figure


def _trajectory(graph: Graph, stay: str, model: str) -> Figure:
    risks = query(graph, "trajectory", stay=stay, model=model, limit=30_000)
    if risks.empty:
        raise InputError(f"Stay {stay!r} has no risks from model {model!r}. Run `wardgraph score --backfill` first.")
    if risks["probability"].isna().all():
        reason = risks["reason"].iloc[-1]
        raise InputError(f"Model {model!r} could not score stay {stay!r}, so there is nothing to draw: {reason}.")
    # The copies of a fixed score, which list later critical values, are not new scores.
    risks = risks.dropna(subset="probability").drop_duplicates(["scored_at", "horizon"], keep="last")
    figure = new_figure(9, 4, caution(bool(risks["simulated"].any())))
    axes = figure.subplots()
    for colour, (horizon, own) in zip(COLOURS, risks.groupby("horizon"), strict=False):
        hours = (own["scored_at"] - own["scored_at"].min()).dt.total_seconds() / 3600
        axes.plot(
            hours, own["probability"], ".", color=colour, label=f"{horizon} h".replace("hospital h", "in hospital")
        )
        if len(own) > 3:
            axes.plot(hours, np.polynomial.Polynomial.fit(hours, own["probability"], 3)(hours), color=colour)
    axes.set(xlabel="Hours since the first score", ylabel="Risk of death", ylim=(0, 1))
    axes.set_title(f"{stay}, with cubic fits", parse_math=False)
    axes.legend(frameon=False)
    return figure


def _attention(explanation: Explanation) -> Figure:
    if explanation.attention is None and NO_ATTENTION in explanation.warnings:
        raise InputError(NO_ATTENTION)
    if explanation.attention is None:
        raise InputError(f"Model {explanation.model!r} is not a KGDAL, so it has no attention map.")
    table = explanation.attention.pivot(index="group", columns="hours_before", values="attention")
    figure = new_figure(11, 1.8 + 0.35 * len(table), caution(explanation.simulated))
    axes = figure.subplots()
    figure.colorbar(axes.pcolormesh(-table.columns.to_numpy(), np.arange(len(table)), table, cmap="Blues", vmin=0))
    axes.set(yticks=range(len(table)), yticklabels=table.index, xlabel="Hours from the score")
    axes.set_title(f"{explanation.stay}: attention, which is not a reason for the score", parse_math=False)
    return figure
