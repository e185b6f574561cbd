"""What every figure shares. The first colours can be told apart without full colour vision."""

from matplotlib.figure import Figure

COLOURS = [
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b", "#8c6d31"),
    *("#117733", "#882255", "#44aa99", "#999933", "#332288", "#aa4499", "#777777"),
]


def caution(simulated: bool, retrospective: bool = False) -> str | None:
    return ", ".join(["SIMULATED data"] * simulated + ["Retrospective windows"] * retrospective) or None


def new_figure(width: float, height: float, mark: str | None) -> Figure:
    figure = Figure((width, height), layout="constrained")
    if mark:
        figure.suptitle(mark, color=COLOURS[1], fontweight="bold")
    return figure
