"""Metapath walks, and stochastic gradient descent on the loss of PyG's MetaPath2Vec, fused into one loop."""

import numpy as np
from numba import njit

from wardgraph.arrays import Floats32, Ints, Ints32
from wardgraph.embeddings.hogwild import LANES, Width, draw

_F = np.float32


@njit(cache=True, nogil=True)
def walk(starts: Ints, steps: Ints, first_edge: Ints, targets: Ints32, seed: int) -> Ints32:
    """A walk from each start, along the edge types in `steps`. After a dead end it holds -1.

    The edges of type s from node n lead to `targets[first_edge[s, n]:first_edge[s, n + 1]]`.
    """
    walks, state = np.full((len(starts), len(steps) + 1), -1, np.int32), np.uint64(seed)
    walks[:, 0] = starts
    for position, step in enumerate(steps):
        for row in range(len(starts)):
            node = walks[row, position]
            edges = first_edge[step, node + 1] - first_edge[step, node] if node >= 0 else 0
            if edges:
                state, edge = draw(state, edges)
                walks[row, position + 1] = targets[first_edge[step, node] + edge]
    return walks


@njit(cache=True, nogil=True)
def negatives_for(count: int, lows: Ints, sizes: Ints, window: int, negatives: int, seed: int) -> Ints32:
    """Walks by positions by negatives: any node of the types that the position's window holds, as PyG samples."""
    drawn, state = np.empty((count, len(lows) - 1, negatives), np.int32), np.uint64(seed)
    for position in range(len(lows) - 1):
        for negative in range(negatives):
            like = position + 1 + negative % min(window, len(lows) - 1 - position)
            for row in range(count):
                state, node = draw(state, sizes[like])
                drawn[row, position, negative] = lows[like] + node
    return drawn


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def descend(table: Floats32, walks: Ints32, negatives: Ints32, window: int, rate: np.float32, width: Width) -> None:
    """One step for each node of each walk, against the `window` nodes after it and its negatives.

    Those are read from the second half of the table, which holds the context vectors.
    """
    d, drawn = len(width) * LANES, negatives.shape[2]
    centre, change = np.empty(d, _F), np.empty(d, _F)
    others, pulls = np.empty(window + drawn, np.uint32), np.empty(window + drawn, _F)
    for row in range(len(walks)):
        length = (walks[row] >= 0).sum()
        for position in range(length - 1):
            node, near = np.uint32(walks[row, position]), min(window, length - 1 - position)
            for k in range(d):
                centre[k], change[k] = table[node, k], 0
            for j in range(near + drawn):
                other = walks[row, position + 1 + j] if j < near else negatives[row, position, j - near]
                context = np.uint32(other + len(table) // 2)
                dot = _F(0)
                for k in range(d):
                    dot += centre[k] * table[context, k]
                others[j], pulls[j] = context, dot
            # Each side of the loss is a mean. A window that the walk cuts short weighs less on both.
            for j in range(near + drawn):
                chance = _F(1) / (_F(1) + np.exp(min(-pulls[j], _F(30))))
                pulls[j] = rate / _F(window) * (_F(1) - chance if j < near else -chance * _F(near) / _F(drawn))
            # A node can occur twice in a window, so every read comes before any write.
            for j in range(near + drawn):
                context, pull = others[j], pulls[j]
                for k in range(d):
                    change[k] += pull * table[context, k]
            for j in range(near + drawn):
                context, pull = others[j], pulls[j]
                for k in range(d):
                    table[context, k] += pull * centre[k]
            for k in range(d):
                table[node, k] += change[k]
