"""Which values are critical, and what the guard adds for them, against hand calculations."""

import numpy as np
import pytest

from tests.support import T0, stay_row, stays_of
from wardgraph.critical import Limit, critical_measurements
from wardgraph.models.guard import Guard
from wardgraph.windows import Windows
from wardgraph_cypher.times import HOUR

FEATURES = ["potassium", "mean_bp"]
LIMITS = [Limit("potassium", "low", 3.5, 2.5), Limit("potassium", "high", 5, 6.5), Limit("mean_bp", "low", 65, 45)]


def windows_of(*histories):
    """A history is (feature, hour, value), and each is scored at hour 10."""
    rows = [stay_row([(f, T0 + hour * HOUR, T0 + hour * HOUR, value) for f, hour, value in own]) for own in histories]
    return Windows(stays_of(*rows), np.arange(len(rows)), np.full(len(rows), T0 + 10 * HOUR), 48)


def guard_of(*histories):
    return Guard.of(windows_of(*histories).cut(FEATURES), FEATURES, LIMITS)


@pytest.mark.parametrize(
    ("history", "critical"),
    [
        ([], []),
        ([("potassium", 1, 6.4), ("mean_bp", 1, 200)], []),
        ([("potassium", 1, 6.5), ("mean_bp", 1, 0)], ["mean_bp", "potassium"]),
        ([("potassium", 1, 9), ("potassium", 2, 4)], []),
        ([("potassium", 1, 4), ("potassium", 2, 2)], ["potassium"]),
        ([("potassium", 1, 4), ("potassium", 11, 9)], []),
        ([("mean_bp", 1, 34), ("mean_bp", 1, 77)], ["mean_bp"]),
        ([("mean_bp", 1, 77), ("mean_bp", 1, 34)], ["mean_bp"]),
    ],
)
def test_a_feature_is_critical_while_its_latest_value_is_at_or_past_a_limit(history, critical):
    [listed] = critical_measurements(windows_of(history), LIMITS)
    assert [measurement["feature"] for measurement in listed] == critical


def test_the_model_sees_a_past_crisis_whole_and_a_standing_one_only_at_the_limit():
    values = [9, 4, 7, 8, 9.5]
    guard = guard_of([("mean_bp", 0, 70)], [("potassium", hour, value) for hour, value in enumerate(values)])
    assert guard.safe.value.tolist() == [70, 9, 4]
    assert [own.tolist() for own in np.split(guard.probes.value, guard.probes.starts[1:-1])] == [
        [9, 4, 6.5],
        [9, 4, 6.5, 6.5],
    ]
    # 9.5 is 3 past the limit, which is twice the distance from the reference range to the limit.
    assert guard.surcharges == pytest.approx(np.array([[0, 0], [0.15 + 0.5 * np.log(3), 0]]))


def test_a_learned_rise_counts_and_a_learned_fall_does_not():
    def sum_of_values(cut):
        return np.bincount(cut.window, np.where(cut.feature == 0, 1, -1) * cut.value, len(cut))[:, None]

    guard = guard_of([("potassium", 1, 4), ("potassium", 2, 9), ("mean_bp", 2, 20)])
    assert guard.learned_rises(sum_of_values(guard.safe), sum_of_values).tolist() == [[[6.5, 0]]]
