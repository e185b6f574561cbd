"""What the patient page shows, and the models that explain its scores."""

import threading
from functools import lru_cache, partial
from typing import Any

import numpy as np

from wardgraph.explanations import Explanation, explain_stay
from wardgraph.knowledge import Knowledge
from wardgraph.queries import query
from wardgraph.registry import read_model
from wardgraph.stays import read_stay
from wardgraph_cypher.graph import Graph
from wardgraph_etl.catalogue import read_catalogue

_MOST_POINTS = 2_000


class Patients:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._lock = graph, threading.Lock()
        self.model = lru_cache(maxsize=4)(partial(read_model, graph))
        self._knowledge = lru_cache(maxsize=4)(lambda model: Knowledge(graph))

    def page(self, stay: str, model: str | None) -> dict[str, Any]:
        """Times are epoch milliseconds. A corrected value replaces the one before it.

        A child's series have no reference range, because the ranges are those of adults.
        """
        graph = self._graph
        stays, catalogue, series = read_stay(graph, stay), read_catalogue(graph), []
        for number, code in enumerate(stays.series_feature):
            rows = np.arange(stays.first_value[number], stays.first_value[number + 1])
            rows = rows[np.append(np.diff(stays.measured[rows]) != 0, True)][-_MOST_POINTS:]
            feature = catalogue[stays.features[code]]
            facts = feature.model_dump(include={"id", "name", "unit"})
            facts["reference"] = None if stays.is_child[0] else feature.reference
            series.append(facts | {"times": stays.measured[rows], "values": stays.value[rows]})
        return {
            "stay": query(graph, "stay", stay=stay).iloc[0].to_dict(),
            "risks": graph.read("risks/of_stay", stay=stay, model=model),
            "flagged": graph.read("risks/flagged", stay=stay, model=model),
            "phenotypes": query(graph, "phenotypes", stay=stay),
            "series": series,
            "is_child": stays.is_child[0],
        }

    def explain(self, stay: str, model: str, at: str | None, horizon: str | None) -> Explanation:
        with self._lock:
            trained = self.model(model)
            knowledge = self._knowledge(trained.name)
            return explain_stay(self._graph, knowledge, trained, read_stay(self._graph, stay), at, horizon)
