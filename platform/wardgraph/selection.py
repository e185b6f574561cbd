"""Which stays a job is about: a dataset's, narrowed to a cohort and each member's span in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from wardgraph.stays import NEVER, Stays, read_stays, stay_ids
from wardgraph_cypher.graph import Graph
from wardgraph_etl.cohorts import find_cohort
from wardgraph_etl.datasets import Dataset, require_dataset


@dataclass(frozen=True)
class Selection:
    """`spans` is None for a whole dataset. Both ends of a span are included."""

    graph: Graph
    dataset: Dataset
    spans: dict[str, tuple[int, int]] | None

    def ids(self) -> list[str]:
        return stay_ids(self.graph, self.dataset.id) if self.spans is None else list(self.spans)

    def ids_at(self, at: int, which: Literal["open", "ended_after", "present"]) -> list[str]:
        """Of those admitted by then: the ones still open, the ones that have ended since, or all not gone by then."""
        rows = self.graph.read(f"stays/{which}", dataset=self.dataset.id, at=at)
        if self.spans is None:
            return [row["id"] for row in rows]
        within = {key for key, (start, end) in self.spans.items() if start <= at <= end}
        return [row["id"] for row in rows if row["id"] in within]

    def read(self, ids: Sequence[str] | None = None) -> Stays:
        stays = read_stays(self.graph, self.ids() if ids is None else ids)
        return stays if self.spans is None else replace(stays, spans=[self.spans[key] for key in stays.table["id"]])


def select(graph: Graph, dataset: str, cohort: str | None = None) -> Selection:
    source = require_dataset(graph, dataset)
    if cohort is None:
        return Selection(graph, source, None)
    members = graph.read("cohorts/members", id=find_cohort(graph, cohort, dataset)["id"])
    spans = {
        m["stay"]: (-NEVER if m["start"] is None else m["start"], NEVER if m["end"] is None else m["end"])
        for m in members
    }
    return Selection(graph, source, spans)
