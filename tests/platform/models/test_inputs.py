"""Summaries and grids, against hand calculations."""

import numpy as np
import pytest

from tests.support import T0, stay_row, stays_of
from wardgraph.models.encoding import Encoder
from wardgraph.models.papers import fit_ranges, trimmed
from wardgraph.models.summaries import STATISTICS, _statistics
from wardgraph.windows import Windows
from wardgraph_cypher.times import HOUR


def cut_of(features, hour, lookback, **series):
    values = [(name, T0 + int(h * HOUR), T0 + int(h * HOUR), v) for name, own in series.items() for h, v in own]
    return Windows(stays_of(stay_row(values)), np.array([0]), np.array([T0 + hour * HOUR]), lookback).cut(features)


def test_summaries():
    cut = cut_of(["a", "b"], 40, 48, a=[(4, 9), (16, 1), (28, 2)])
    own, absent = (
        dict(zip(STATISTICS, row, strict=True)) for row in _statistics(*list(vars(cut).values())[:4], 2, True)[0]
    )
    expected = {"last": 2, "mean": 4, "lowest": 1, "highest": 9, "count": 3, "first": 9, "day_highest": 2}
    expected |= {"settled": (9 / 4 + 1 / 2 + 2) / 1.75, "spread": 19**0.5, "slope": -84 / 338, "hours_since": 12}
    assert {name: own[name] for name in expected} == pytest.approx(expected)
    assert absent["count"] == 0 and np.isnan(absent["last"])


def test_the_first_and_last_values_are_those_that_stand_and_their_rivals_count_in_the_rest():
    cut = cut_of(["mean_bp"], 3, 48, mean_bp=[(1, 55), (1, 80), (2, 34), (2, 77)])
    table = _statistics(cut.starts, cut.feature, cut.hours_ago, cut.value, 1, cut.ranked)
    own = dict(zip(STATISTICS, table[0, 0], strict=True))
    assert [own[name] for name in ("first", "last", "highest", "count")] == [55, 34, 80, 4]


def grid(preprocessing, features, cut):
    """In the values' own units."""
    encoder = Encoder.fit(cut, features, 12, preprocessing, 2, 24)
    series = encoder.series(cut)[0][0, :, :, 0].T
    return [np.interp(row, s.scores, s.values) for row, s in zip(series, encoder.scales, strict=True)], series


def test_the_kgdal_paper_takes_medians_interpolates_inside_the_window_and_holds_flags():
    features = ["sodium", "creatinine", "crrt"]
    series = {"sodium": [(2.2, 1), (2.4, 2), (2.6, 9), (6.5, 6), (13, 99)], "crrt": [(3.5, 1), (8.5, 0)]}
    cut = cut_of(features, 12, 12, creatinine=[(1.5, 2), (4.5, 4), (10.5, 9)], **series)
    (sodium, creatinine, crrt), _ = grid("kgdal-paper", features, cut)
    assert sodium == pytest.approx([2, 2, 2, 3, 4, 5, 6, 6, 6, 6, 6, 6], abs=1e-5)
    assert creatinine == pytest.approx([3, 3, 3, 3, 3, 4, 5, 6, 7, 8, 9, 9], abs=1e-5)
    assert crrt.tolist() == [0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 0, 0]


def test_the_hgm_paper_has_z_scores_and_zeros_where_nothing_was_measured():
    _, [scores] = grid("hgm-paper", ["a"], cut_of(["a"], 12, 12, a=[(3, 10), (11, 30)]))
    assert scores == pytest.approx([0, -1, 0, 0, 0, 1])


def test_the_papers_drop_outliers_and_earlier_values_but_no_flags():
    cut = cut_of(["a", "f"], 112, 101, a=[(1, 50), *((12 + v, v) for v in range(101))], f=[(1, 1)])
    kept = trimmed(cut, fit_ranges(cut, 2, 0.025))
    assert kept.value[kept.feature == 0].tolist() == list(range(3, 98))
    assert kept.value[kept.feature == 1].tolist() == [1]
