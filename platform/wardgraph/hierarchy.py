"""The is-a hierarchy of the live HPO terms, read from the graph."""

from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.ontology import require_ontology


@dataclass(frozen=True)
class Hierarchy:
    names: dict[str, str]
    parents: dict[str, list[str]]

    @cached_property
    def ancestors(self) -> dict[str, frozenset[str]]:
        """Each term's ancestors, itself not among them."""
        ancestors: dict[str, frozenset[str]] = {}
        try:
            for term in TopologicalSorter(self.parents).static_order():
                parents = self.parents.get(term, [])
                ancestors[term] = frozenset(parents).union(*(ancestors[parent] for parent in parents))
        except CycleError as error:
            raise InputError(f"The ontology's is-a links run in a circle through {error.args[1][0]}.") from None
        return ancestors

    def subtree(self, root: str) -> list[str]:
        return sorted(term for term in self.names if term == root or root in self.ancestors[term])

    def below(self, root: str, level: int) -> set[str]:
        """The terms that are `level` links below `root`."""
        terms = {root}
        for _ in range(level):
            terms = {term for term, parents in self.parents.items() if not terms.isdisjoint(parents)}
        return terms


def read_hierarchy(graph: Graph) -> Hierarchy:
    require_ontology(graph)
    rows = graph.read("ontology/hierarchy")
    return Hierarchy({row["id"]: row["name"] for row in rows}, {row["id"]: row["parents"] for row in rows})
