"""What the patient page shows, and the models that explain its scores."""

import threading
from functools import lru_cache, partial
from typing import Any

import numpy as np

from wardgraph.explanations import Explanation, explain_stay
from wardgraph.knowledge import Knowledge
from wardgraph.queries import query
from wardgraph.registry import read_model
from wardgraph.stays import Stays, read_stay
from wardgraph_cypher.graph import Graph

_MOST_POINTS = 2_000


class Patients:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._lock = graph, threading.Lock()
        self.model = lru_cache(maxsize=4)(partial(read_model, graph))
        self._knowledge = lru_cache(maxsize=4)(lambda model: Knowledge(graph))

    def page(self, stay: str, model: str | None) -> dict[str, Any]:
        """Times are epoch milliseconds. A corrected value replaces the one before it.

        A series has the value that stands for each time, and under `rivals` the others that were measured then.
        A child's series have no reference range, because the ranges are those of adults.
        """
        graph = self._graph
        stays = read_stay(graph, stay)
        return {
            "stay": query(graph, "stay", stay=stay).iloc[0].to_dict(),
            "risks": graph.read("risks/of_stay", stay=stay, model=model),
            "flagged": graph.read("risks/flagged", stay=stay, model=model),
            "phenotypes": query(graph, "phenotypes", stay=stay),
            "series": _series(stays),
            "is_child": stays.is_child[0],
        }

    def explain(self, stay: str, model: str, at: str | None, horizon: str | None) -> Explanation:
        with self._lock:
            trained = self.model(model)
            knowledge = self._knowledge(trained.name)
            return explain_stay(self._graph, knowledge, trained, read_stay(self._graph, stay), at, horizon)


def _series(stays: Stays) -> list[dict[str, Any]]:
    """Give the series of one stay. One whose values were all retracted is left out."""
    history = stays.history
    standing = history.standing()
    outranked = np.flatnonzero(history.outranked())
    outranked_series = history.series_of(outranked)
    series = []
    for number in np.unique(standing.series):
        shown = np.flatnonzero(standing.series == number)[-_MOST_POINTS:]
        times = standing.measured[shown]
        rivals = outranked[(outranked_series == number) & (history.measured[outranked] >= times[0])]
        feature = stays.catalogue[stays.features[stays.series_feature[number]]]
        facts = feature.model_dump(include={"id", "name", "unit"})
        facts["reference"] = None if stays.is_child[0] else feature.reference
        facts["rivals"] = {"times": history.measured[rivals], "values": history.ranked_value[rivals]}
        series.append(facts | {"times": times, "values": standing.value[shown]})
    return series
