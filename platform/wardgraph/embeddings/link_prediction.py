"""How well vectors tell held-out links from links that do not exist."""

import numpy as np
from scipy.stats import rankdata

from wardgraph.arrays import Floats, Floats32, Ints
from wardgraph.embeddings.triples import Triples

_DRAWS = 10


def false_links(triples: Triples, held: Ints, seed: int) -> Ints:
    """Each held-out link's head, with tails that other heads have by that relation and it does not."""
    random, drawn = np.random.default_rng(seed), np.repeat(held, _DRAWS, axis=0)
    for relation in np.unique(held[:, 1]):
        tails, own = np.unique(triples.rows[triples.rows[:, 1] == relation, 2]), drawn[:, 1] == relation
        drawn[own, 2] = random.choice(tails, own.sum())
    n = len(triples.nodes)
    linked = np.concatenate([triples.rows[:, 0] * n + triples.rows[:, 2], triples.rows[:, 2] * n + triples.rows[:, 0]])
    return drawn[~np.isin(drawn[:, 0] * n + drawn[:, 2], linked) & (drawn[:, 0] != drawn[:, 2])]


def link_auc(triples: Triples, vectors: Floats32, contexts: Floats32, held: Ints, false: Ints) -> float:
    """Nodes of one type are compared by cosine, and others by a vector's product with a context vector.

    The two are on different scales, so each has its own AUC, weighted by its number of links.
    """
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    aucs, weights = [], []
    for alike, heads, tails in ((True, unit, unit), (False, vectors, contexts)):
        own = [rows[(triples.type_of[rows[:, 0]] == triples.type_of[rows[:, 2]]) == alike] for rows in (held, false)]
        if all(map(len, own)):
            aucs.append(product_auc(heads, tails, *own))
            weights.append(len(own[0]))
    return float(np.average(aucs, weights=weights))


def product_auc(heads: Floats32, tails: Floats32, held: Ints, false: Ints) -> float:
    return _auc(*((heads[rows[:, 0]] * tails[rows[:, 2]]).sum(axis=1) for rows in (held, false)))


def popularity_auc(train: Triples, held: Ints, false: Ints) -> float:
    """The figure to beat: guessing by how many links a tail has, with no vectors at all."""
    degree = np.bincount(train.rows[:, 2], minlength=len(train.nodes)).astype(float)
    return _auc(degree[held[:, 2]], degree[false[:, 2]])


def _auc(true: Floats, false: Floats) -> float:
    places = rankdata(np.concatenate([true, false]))[: len(true)]
    return float((places.mean() - (len(true) + 1) / 2) / len(false))
