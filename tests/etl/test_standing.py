import math

import pandas as pd
import pytest

from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.phenotypes import episodes
from wardgraph_etl.standing import NEVER, History

FEATURES = list(read_catalogue().values())
NUMBERS = {feature.id: number for number, feature in enumerate(FEATURES)}


def frame(feature, *rows, stay=0):
    """One series, from rows of measured time, known time and value."""
    values = pd.DataFrame(rows, columns=["measured_at", "known_at", "value"])
    return values.assign(stay_number=stay, feature_number=NUMBERS[feature])


@pytest.mark.parametrize(
    ("feature", "stands", "rival"),
    [
        pytest.param("mean_bp", 34, 77, id="critical over normal"),
        pytest.param("mean_bp", 50, 130, id="three quarters of the way to a limit over two fifths"),
        pytest.param("mean_bp", 34, 170, id="the further past its limit"),
        pytest.param("haemoglobin", 5, 40, id="critical over far out on a side with no limit"),
        pytest.param("lactate", 2.1, 0.1, id="a side with no term does not count"),
        pytest.param("spo2", 93, 99, id="of two normal values, the nearer to the abnormal side"),
        pytest.param("ventilation", 1, 0, id="a range with no width"),
        pytest.param("fio2", 0.6, 0.4, id="the highest where there is no range"),
        pytest.param("fio2", 0.4, math.nan, id="a value over none"),
    ],
)
def test_of_two_values_in_one_report_the_more_abnormal_stands_in_either_order(feature, stands, rival):
    for first, second in ((stands, rival), (rival, stands)):
        history = History.of_frame(frame(feature, (1, 1, first), (1, 1, second)), FEATURES)
        assert history.standing().value.tolist() == [stands]


def test_a_report_is_in_force_until_the_next_for_its_time_and_series():
    one_stay = frame("mean_bp", (1, 1, 34), (1, 1, 77), (1, 5, 80), (1, 7, 81), (2, 2, 60))
    history = History.of_frame(pd.concat([one_stay, frame("mean_bp", (2, 9, 70), stay=1)]), FEATURES)
    assert history.replaced_at.tolist() == [5, 5, 7, NEVER, NEVER, NEVER]
    assert history.standing().value.tolist() == [81, 60, 70]


def test_the_latest_report_stands_though_its_row_comes_first():
    history = History.of_frame(frame("mean_bp", (1, 5, 80), (1, 2, 34)), FEATURES)
    assert history.standing().value.tolist() == [80]


def test_a_normal_rival_does_not_hide_an_episode():
    values = frame("mean_bp", (1, 1, 60), (1, 1, 77), (2, 2, 80))
    assert episodes(values, FEATURES) == {(0, NUMBERS["mean_bp"], "low"): [[1, 1, 2, 2]]}


def test_an_episode_is_known_from_the_first_report_of_its_value():
    values = frame("mean_bp", (1, 2, 34), (1, 5, 34), (1, 5, 77))
    assert list(episodes(values, FEATURES).values()) == [[[1, 2, None, None, 1]]]


def test_a_retracted_value_neither_begins_nor_ends_an_episode():
    retracted = [(2, 2, 80), (2, 3, math.nan)]
    values = frame("mean_bp", (1, 1, 50), *retracted, (4, 4, 50))
    assert list(episodes(values, FEATURES).values()) == [[[1, 1, None, None, 4]]]
    assert episodes(frame("mean_bp", (1, 1, 50), (1, 2, math.nan)), FEATURES) == {}
