import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support import T0, stay_row, stays_of
from wardgraph.windows import Windows
from wardgraph_cypher.times import HOUR


def at(hour):
    return T0 + int(hour * HOUR)


def cut(values, time, lookback=48, **stay):
    return Windows(stays_of(stay_row(values, **stay)), np.array([0]), np.array([time]), lookback).cut(["a", "b"])


def test_a_value_at_the_time_counts_and_one_a_millisecond_later_does_not():
    assert cut([("a", at(1), at(1), 1), ("a", at(1) + 1, at(1) + 1, 2)], at(1)).value.tolist() == [1]


def test_a_result_counts_from_when_it_was_reported_but_keeps_its_measured_time():
    lab = [("a", at(8), at(10), 5)]
    assert cut(lab, at(9)).value.tolist() == []
    assert cut(lab, at(10)).hours_ago.tolist() == [2]


def test_a_correction_or_retraction_counts_from_when_it_was_known():
    values = [("a", at(1), at(1), 5), ("a", at(1), at(3), 6), ("a", at(1), at(5), math.nan)]
    assert [cut(values, at(hour)).value.tolist() for hour in (2, 4, 6)] == [[5], [6], []]


def test_only_the_latest_value_from_before_the_look_back_is_kept():
    values = [("a", at(hour), at(hour), hour) for hour in (-5, 1, 2, 9)]
    assert cut(values, at(10), lookback=4).value.tolist() == [2, 9]


def test_the_unit_is_the_one_occupied_at_the_time():
    units = [[at(0), at(5), "MICU"], [at(8), None, "SICU"]]
    assert [cut([], at(hour), units=units).categories["unit"][0] for hour in (0, 6, 9)] == ["MICU", None, "SICU"]


reports = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(-3, 12), st.integers(0, 4), st.sampled_from([1, 2, 3, math.nan])),
    max_size=30,
)


@given(reports, st.integers(0, 12), st.integers(1, 6))
def test_a_cut_equals_a_plain_reading_of_the_rules(reports, now, lookback):
    expected = []
    for code, feature in enumerate("ab"):
        known = [(t, t + delay, v) for f, t, delay, v in reports if f == feature and t + delay <= now]
        standing = [(t, v) for t, k, v in known if k == max(k2 for t2, k2, _ in known if t2 == t) and v == v]
        oldest = max((t for t, _ in standing if t < now - lookback), default=now - lookback)
        expected += [(code, now - t, v) for t, v in standing if t >= oldest]
    found = cut([(f, at(t), at(t + delay), v) for f, t, delay, v in reports], at(now), lookback)
    assert sorted(zip(found.feature, found.hours_ago, found.value, strict=True)) == sorted(expected)


def test_a_series_read_during_an_append_does_not_shift_values_into_the_next_stay():
    torn = stay_row(series=[["heart_rate", 0, [T0], [T0, T0 + 9], [80.0, 82.0]]])
    stays = stays_of(torn, stay_row([("lactate", T0, T0, 1.5)], id="d/2"))
    assert stays.value.tolist() == [80, 1.5] and stays.known.tolist() == [T0, T0]
