"""Bounded pieces of the graph, for the explorer."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from neo4j.graph import Node, Path, Relationship

from wardgraph.queries import find_query, plain_value, query
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.labels import LABELS

Piece = dict[str, Any]

_A_TYPE = 12
_MOST_ROWS = 60
_LONGEST_TEXT = 400


def start(graph: Graph, name: str, parameters: dict[str, str]) -> Piece:
    """The paths that a library query returns, or else the stays, terms, features and models that it names."""
    question = find_query(name)
    columns, records = graph.run_text(question.cypher, question.bind(parameters))
    if not records:
        query(graph, name, **parameters)  # says why, if a parameter is wrong
    shown = records[:_MOST_ROWS]
    if paths := [value for record in shown for value in record if isinstance(value, Path)]:
        piece = _piece((node for path in paths for node in path.nodes), (link for path in paths for link in path))
    else:
        kinds = ("stay", "term", "feature", "model")
        piece = find(graph, **{f"{kind}s": [record[kind] for record in shown] for kind in kinds if kind in columns})
    return piece | {"cut_short": len(records) > len(shown)}


def find(graph: Graph, **ids: list[str]) -> Piece:
    none: dict[str, list[str]] = {name: [] for name in ("stays", "terms", "features", "models")}
    return _piece((row["n"] for row in graph.read("explorer/find", **none | ids)), [])


def expand(graph: Graph, node: str) -> Piece:
    """Up to a dozen neighbours by each type of relationship."""
    rows = graph.read("explorer/expand", id=node, limit=_A_TYPE + 1)
    counts: Counter[str] = Counter()
    kept = []
    for row in {(row["r"].type, row["o"].element_id): row for row in rows}.values():
        counts[row["r"].type] += 1
        if counts[row["r"].type] <= _A_TYPE:
            kept.append(row)
    piece = _piece((row[key] for row in kept for key in "no"), (row["r"] for row in kept))
    return piece | {"cut_short": len(kept) < counts.total()}


def _piece(nodes: Iterable[Node], links: Iterable[Relationship]) -> Piece:
    edges = {
        link.element_id: {"type": link.type, "properties": _properties(link)}
        | dict(zip(("source", "target"), (end.element_id for end in link.nodes if end is not None), strict=True))
        for link in links
    }
    return {"nodes": {node.element_id: _node(node) for node in nodes}, "edges": edges}


def _node(node: Node) -> Piece:
    label = min(node.labels - {"Open"})
    caption = node.get(LABELS[label].caption) if label in LABELS else label
    if label == "Risk":
        horizon = f"{node['horizon']} h".replace("hospital h", "hospital")
        caption = f"{horizon}: {'not scored' if caption is None else format(caption, '.1%')}"
    return {"label": label, "caption": "Alert" if label == "Alert" else caption, "properties": _properties(node)}


def _properties(entity: Node | Relationship) -> Piece:
    return {key: plain_value(value) for key, value in sorted(entity.items()) if len(str(value)) <= _LONGEST_TEXT}
