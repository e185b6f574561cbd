"""The triples of the KGDAL paper (section 3.1.3)."""

import numpy as np
from scipy import sparse

from wardgraph.arrays import starts_of
from wardgraph.embeddings.triples import Triples
from wardgraph.hierarchy import Hierarchy
from wardgraph_cypher.errors import InputError
from wardgraph_etl.ontology import PHENOTYPIC_ABNORMALITY

_PARTNERS = 100


def common_ancestor_triples(hierarchy: Hierarchy, target: str, seed: int) -> Triples:
    """Pair each phenotype with the target and 100 random others. The relation counts their shared ancestors."""
    terms = hierarchy.subtree(PHENOTYPIC_ABNORMALITY)
    if target not in terms:
        raise InputError(f"The target {target} is not under {PHENOTYPIC_ABNORMALITY}, phenotypic abnormality.")
    n, random = len(terms), np.random.default_rng(seed)
    others = np.stack([random.choice(n - 1, min(_PARTNERS, n - 1), replace=False) for _ in terms])
    own = np.arange(n)[:, None]
    partners = np.column_stack([others + (others >= own), np.full(n, terms.index(target))])
    head, tail = np.divmod(np.unique(np.minimum(own, partners) * n + np.maximum(own, partners)), n)
    head, tail = head[head != tail], tail[head != tail]

    column = {term: index for index, term in enumerate(hierarchy.ancestors)}
    ancestors = [[column[ancestor] for ancestor in hierarchy.ancestors[term]] for term in terms]
    starts = starts_of(np.array([len(row) for row in ancestors]))
    matrix = sparse.csr_array((np.ones(starts[-1], np.int16), np.concatenate(ancestors), starts))
    matrix.sort_indices()
    counts, relation = np.unique(matrix[head].multiply(matrix[tail]).sum(axis=1), return_inverse=True)
    return Triples(
        [("Term", term) for term in terms],
        [f"shares {count:02}" for count in counts],
        np.column_stack([head, relation, tail]),
    )
