import pytest

from wardgraph.groups import Group, Grouping, group_features
from wardgraph.hierarchy import Hierarchy

PARENTS = {
    "HP:0000118": [],
    "blood": ["HP:0000118"],
    "allergy": ["HP:0000118"],
    "anaemia": ["blood"],
    "leukocytosis": ["blood", "allergy"],
}
HIERARCHY = Hierarchy({term: term for term in PARENTS}, PARENTS)
TERMS = {"wbc": ["leukocytosis"], "hct": ["anaemia"], "fio2": []}


def test_a_term_under_two_branches_goes_where_the_other_features_are():
    groups = group_features(TERMS, HIERARCHY, level=1)
    assert [(group.id, group.features) for group in groups] == [("blood", ["wbc", "hct"]), ("unmatched", ["fio2"])]


def test_a_deeper_level_makes_smaller_groups():
    assert [group.features for group in group_features(TERMS, HIERARCHY, level=2)] == [["hct"], ["wbc"], ["fio2"]]


def test_weights_fall_with_distance_from_the_target_and_the_unmatched_group_gets_their_mean():
    groups = [Group("g", "g", ["f"], terms) for terms in (["up", "down"], ["side"], ["opposite"], [])]
    vectors = {"t": [2, 0], "up": [3, 3], "down": [1, -1], "side": [0, 5], "opposite": [-1, 0]}
    grouping = Grouping(groups, "t", vectors, "e")
    expected = [1, 1 - 0.5**0.5, 0.02]
    assert grouping.weights() == pytest.approx([*expected, sum(expected) / 3])
    assert grouping.pair_distances() == pytest.approx([0.5**0.5, 1, 0.5**0.5])
