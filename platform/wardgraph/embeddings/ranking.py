"""Filtered, two-sided, tie-aware ranks of held-out triples. PyG's own `test` is none of the three."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.spatial.distance import cdist

from wardgraph.arrays import Floats, Floats32, Ints

_CELLS = 4_000_000
_TIE = 1e-9


def ranks(nodes: Floats32, relations: Floats32, p: int, held: Ints, known: Ints, threads: int = 1) -> Floats:
    """Each triple's tail among all tails, then each head among all heads, from 1.

    Other true answers (in `known`) are no rivals, and a tie counts as half a place. `nodes` are normalised.
    """
    head, relation, tail = held.T
    table = nodes.astype(float)
    guesses = np.concatenate([table[head] + relations[relation], table[tail] - relations[relation]])
    answers = np.concatenate([tail, head])
    true = [*_answers(known, held, len(relations)), *_answers(known[:, ::-1], held[:, ::-1], len(relations))]
    lengths = (table**2).sum(axis=1)

    def rank(batch: Ints) -> Floats:
        # For p = 2, squared distances less a constant give the same order from one matrix product.
        distances = cdist(guesses[batch], table, "cityblock") if p == 1 else lengths - 2 * guesses[batch] @ table.T
        own = distances[np.arange(len(batch)), answers[batch], None]
        for row, query in enumerate(batch):
            distances[row, [answers[query], *true[query]]] = np.inf
        return 1 + ((distances < own - _TIE).sum(axis=1) + (distances <= own + _TIE).sum(axis=1)) / 2

    batches = np.array_split(np.arange(len(guesses)), len(guesses) * len(table) // _CELLS + 1)
    with ThreadPoolExecutor(threads if p == 1 else 1) as pool:
        return np.concatenate(list(pool.map(rank, batches)))


def rank_quality(found: Floats) -> dict[str, float]:
    if not len(found):
        return {}
    return {"mrr": float(np.mean(1 / found))} | {f"hits_at_{k}": float(np.mean(found <= k)) for k in (1, 3, 10)}


def _answers(known: Ints, held: Ints, relations: int) -> list[list[int]]:
    """For each held-out triple, every known last column that goes with its first two."""
    known_keys, held_keys = (rows[:, 0] * relations + rows[:, 1] for rows in (known, held))
    relevant = np.isin(known_keys, held_keys)
    answers = defaultdict(list)
    for key, answer in zip(known_keys[relevant].tolist(), known[relevant, 2].tolist(), strict=True):
        answers[key].append(answer)
    return [answers[key] for key in held_keys.tolist()]
