"""The mappings with which a dataset's tables were last read. Each load's account has the digest of its own."""

import json

from wardgraph_cypher.graph import Graph
from wardgraph_etl.repair.history import History, name_loads
from wardgraph_etl.staging import MAPPING_INPUT, mapping_digest

_MOST_LOADS_READ = 100


def earlier_digests(graph: Graph, history: History) -> set[str]:
    """Return the digests of the mappings with which these files have been read before."""
    digests = set()
    for load in history.loads[-_MOST_LOADS_READ:]:
        [row] = graph.read("datasets/account", run=load.id)
        inputs = dict(json.loads(row["account"])["inputs"]["data"]) if row["account"] else {}
        if MAPPING_INPUT in inputs:
            digests.add(inputs[MAPPING_INPUT])
    return digests


def left_unmended(graph: Graph, dataset: str, history: History, mapping: str) -> str | None:
    """Say which other loads were read with a mapping that this load replaces, since they may have the same fault."""
    digest = mapping_digest(mapping)
    replaced = earlier_digests(graph, history) - {digest}
    if not replaced:
        return None
    mended = graph.read("repair/read_with", dataset=dataset, digests=[digest])
    mended_files = history.files.union(*(load["files"] or [] for load in mended))
    loads = graph.read("repair/read_with", dataset=dataset, digests=sorted(replaced))
    others = {load["id"] for load in loads if load["files"] and not mended_files.issuperset(load["files"])}
    if not others:
        return None
    return (
        f"Other files were read with the mapping that this one replaces: {name_loads(graph, dataset, others)}. If it "
        "misread them too, load them again. Until then, where they repeat these files' rows, their reading stands."
    )
