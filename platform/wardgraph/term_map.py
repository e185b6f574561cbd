"""The part of the HPO that the catalogue's features are matched to, by group, with its vectors on a plane."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

from wardgraph.knowledge import Knowledge
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.ontology import PHENOTYPIC_ABNORMALITY


@dataclass(frozen=True)
class TermMap:
    """`groups` has each one's distance to the target. `terms` are the matched ones, with t-SNE's x and y.

    `tree` is those terms and their ancestors in reading order, each with a depth and one parent.
    """

    target: str
    target_name: str
    groups: pd.DataFrame
    terms: pd.DataFrame
    tree: pd.DataFrame


def map_terms(graph: Graph) -> TermMap:
    knowledge = Knowledge(graph)
    names, matched = knowledge.hierarchy.names, knowledge.terms(sorted(knowledge.indications))
    grouping = knowledge.grouping(list(matched), 1, None, "transe", None)
    if not (groups := [group for group in grouping.groups if group.terms]):
        raise InputError("The graph has no features yet. Run `wardgraph load` first.")
    group_of = {grouping.target: "Target"} | {term: group.name for group in groups for term in group.terms}
    vectors = np.array([grouping.vectors[term] for term in group_of])
    plane = TSNE(perplexity=min(15, len(vectors) - 1), random_state=0, method="exact").fit_transform(vectors)
    terms = pd.DataFrame({"term": list(group_of), "group": list(group_of.values()), "x": plane[:, 0], "y": plane[:, 1]})
    terms["name"] = terms["term"].map(names)
    terms["features"] = [[feature for feature, own in matched.items() if term in own] for term in group_of]

    parents, ancestors = knowledge.hierarchy.parents, knowledge.hierarchy.ancestors
    children: dict[str, set[str]] = {}
    placed = {PHENOTYPIC_ABNORMALITY}
    for group in groups:
        for term in group.terms:
            while term not in placed and parents.get(term):
                placed.add(term)
                parent = min((group.id not in ancestors[p] | {p}, p) for p in parents[term])[1]
                children.setdefault(parent, set()).add(term)
                term = parent
    rows, pending = [], [(PHENOTYPIC_ABNORMALITY, "", 0)]
    while pending:
        term, parent, depth = pending.pop()
        rows.append({"term": term, "name": names[term], "parent": parent, "depth": depth, "group": group_of.get(term)})
        pending += [(child, term, depth + 1) for child in sorted(children.get(term, ()), key=names.__getitem__)[::-1]]
    return TermMap(grouping.target, names[grouping.target], grouping.distance_table(), terms, pd.DataFrame(rows))
