"""The output of LightGBM's trees, and without each feature in turn for the cost of about three predictions.

A tree's answer changes only where a feature's absence turns a split on the window's own path. So each tree is walked
once, and again only from those splits.
"""

import re
from typing import NamedTuple

import numpy as np
from numba import njit

from wardgraph.arrays import Floats, Floats32, Ints, starts_of
from wardgraph.models.summaries import Absences


class Trees(NamedTuple):
    """A node is a split's number, or the complement of a leaf's. `children` are the left, right and missing ones."""

    roots: Ints
    column: Ints
    threshold: Floats
    children: Ints
    leaves: Floats


def read_trees(text: str) -> Trees:
    """From LightGBM's model text."""

    def field(name: str) -> Floats:
        return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), float)

    leaves = field("num_leaves").astype(np.int64)
    first_leaf, first_split = starts_of(leaves)[:-1], starts_of(leaves - 1)[:-1]
    sides = np.stack([field("left_child"), field("right_child")]).astype(np.int64)
    left, right = sides + np.where(sides < 0, -np.repeat(first_leaf, leaves - 1), np.repeat(first_split, leaves - 1))
    # Bit 8 says that the column had missing values, and bit 2 that they go left. Otherwise one is read as 0.
    kind, threshold = field("decision_type").astype(np.int64), field("threshold")
    missing = np.where(np.where(kind & 8, kind & 2, threshold >= 0), left, right)
    values = field("leaf_value") / (len(leaves) if "\naverage_output\n" in text else 1)
    roots, column = np.where(leaves > 1, first_split, ~first_leaf), field("split_feature").astype(np.int64)
    return Trees(roots, column, threshold, np.column_stack([left, right, missing]), values)


@njit(cache=True, nogil=True)
def margins(trees: Trees, rows: Floats32, absences: Absences, features: int) -> Floats:
    """Windows by features, and a last column for none: the sum of the leaves without that feature."""
    result = np.zeros((len(rows), features + 1))
    starts = np.searchsorted(absences.window, np.arange(len(rows) + 1))
    # Each column's absences in this window, as a linked list.
    first, following = np.empty(rows.shape[1], np.int64), np.empty(len(absences.window), np.int64)
    turned_in, turned = np.empty(features, np.int64), np.empty(features, np.int64)
    for window in range(len(rows)):
        first[:], turned_in[:], total = -1, -1, 0.0
        for cell in range(starts[window], starts[window + 1]):
            following[cell], first[absences.column[cell]] = first[absences.column[cell]], cell
        for tree in range(len(trees.roots)):
            node, count = trees.roots[tree], 0
            while node >= 0:
                taken, cell = _child(trees, node, rows[window, trees.column[node]]), first[trees.column[node]]
                while cell >= 0:
                    feature, other = absences.feature[cell], _child(trees, node, absences.value[cell])
                    if other != taken and turned_in[feature] != tree:
                        turned_in[feature], turned[count], count = tree, feature, count + 1
                        while other >= 0:
                            own = first[trees.column[other]]
                            while own >= 0 and absences.feature[own] != feature:
                                own = following[own]
                            value = absences.value[own] if own >= 0 else rows[window, trees.column[other]]
                            other = _child(trees, other, value)
                        result[window, feature] += trees.leaves[~other]
                    cell = following[cell]
                node = taken
            total += trees.leaves[~node]
            for place in range(count):
                result[window, turned[place]] -= trees.leaves[~node]
        result[window] += total
    return result


@njit(inline="always")
def _child(trees: Trees, node: int, value: float) -> int:
    return trees.children[node, 2 * np.isnan(value) + (value > trees.threshold[node])]
