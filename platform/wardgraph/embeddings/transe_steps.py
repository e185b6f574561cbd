"""Stochastic gradient descent on the loss of PyG's TransE, fused into one loop."""

import numpy as np
from numba import njit

from wardgraph.arrays import Floats32, Ints32
from wardgraph.embeddings.hogwild import LANES, Width, draw

_F = np.float32
_TINY = _F(1e-12)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def descend(
    nodes: Floats32,
    relations: Floats32,
    samples: Ints32,
    margin: np.float32,
    node_rate: np.float32,
    relation_rate: np.float32,
    width: Width,
    power: Width,
) -> float:
    """One step a sample, and the sum of their losses. The norm's p is `len(power)`.

    A sample is head, relation, tail, a false node, and 1 if that replaces the head or 0 if the tail.
    """
    d, l1 = len(width) * LANES, len(power) == 1
    unit, gap, slope = np.empty((3, d), _F), np.empty((2, d), _F), np.empty((3, d), _F)
    inverse, total = np.empty(3, _F), 0.0
    for sample in range(len(samples)):
        relation = np.uint32(samples[sample, 1])
        rows = (np.uint32(samples[sample, 0]), np.uint32(samples[sample, 2]), np.uint32(samples[sample, 3]))
        for i in range(3):
            size = _F(0)
            for k in range(d):
                size += _term(nodes[rows[i], k], l1)
            scale = inverse[i] = _F(1) / _norm(size, l1)
            for k in range(d):
                unit[i, k] = nodes[rows[i], k] * scale
        # The false triple's gap is the true one's, plus (false - head) or (tail - false).
        of_head = _F(samples[sample, 4])
        of_tail = _F(1) - of_head
        true, false = _F(0), _F(0)
        for k in range(d):
            a = unit[0, k] + relations[relation, k] - unit[1, k]
            b = a + of_head * (unit[2, k] - unit[0, k]) + of_tail * (unit[1, k] - unit[2, k])
            gap[0, k], gap[1, k] = a, b
            true += _term(a, l1)
            false += _term(b, l1)
        true, false = _norm(true, l1), _norm(false, l1)
        loss = margin + true - false
        if loss <= 0:
            continue
        total += float(loss)
        per_true, per_false = _F(1) / true, _F(1) / false
        for k in range(d):
            a, b = _slope(gap[0, k], per_true, l1), _slope(gap[1, k], per_false, l1)
            slope[0, k], slope[1, k], slope[2, k] = a - of_tail * b, of_head * b - a, (of_tail - of_head) * b
            gap[0, k] = a - b
        for k in range(d):
            relations[relation, k] -= relation_rate * gap[0, k]
        # Back through the normalisation, which removes the part of the slope that only changes the length.
        for i in range(3):
            along = _F(0)
            for k in range(d):
                along += slope[i, k] * unit[i, k]
            rate = node_rate * inverse[i]
            for k in range(d):
                nodes[rows[i], k] -= rate * (slope[i, k] - along * _slope(unit[i, k], _F(1), l1))
    return total


@njit(cache=True, nogil=True)
def corrupt(rows: Ints32, count: int, nodes: int, seed: int) -> Ints32:
    """Random triples, each with its head or its tail replaced by any node, as PyG samples them."""
    samples, state = np.empty((count, 5), np.int32), np.uint64(seed)
    for sample in range(count):
        state, row = draw(state, len(rows))
        state, false = draw(state, 2 * nodes)
        for column in range(3):
            samples[sample, column] = rows[row, column]
        samples[sample, 3], samples[sample, 4] = false >> 1, false & 1
    return samples


@njit(forceinline=True, fastmath=True)
def _term(x: np.float32, l1: bool) -> np.float32:
    return abs(x) if l1 else x * x


@njit(forceinline=True, fastmath=True)
def _norm(total: np.float32, l1: bool) -> np.float32:
    return max(total if l1 else np.sqrt(total), _TINY)


@njit(forceinline=True, fastmath=True)
def _slope(x: np.float32, per_norm: np.float32, l1: bool) -> np.float32:
    """The derivative of a norm by one coordinate."""
    return _F(x > 0) - _F(x < 0) if l1 else x * per_norm
