import numpy as np
import pytest

import wardgraph
from tests.support import T0, stay_row, stays_of
from wardgraph.tasks import read_task
from wardgraph_cypher import times
from wardgraph_cypher.times import HOUR, MINUTE


def points(task, **stay):
    task, stays = read_task(task), stays_of(stay_row(**stay))
    windows = task.windows(stays)
    return ((windows.as_of - T0) / HOUR).tolist(), task.labels(stays, windows)


def test_rolling_times_are_whole_hours_and_none_reaches_the_death():
    hours, labels = points("rolling", admitted_at=T0 + 20 * MINUTE, ended_at=T0 + 50 * HOUR, outcome="death")
    assert hours == list(range(1, 50))
    assert labels[[0, 1, 24, 25]].tolist() == [[0, 0, 1], [0, 1, 1], [0, 1, 1], [1, 1, 1]]


def test_leaving_alive_is_a_negative():
    assert points("rolling", ended_at=T0 + 2 * HOUR, outcome="discharge")[1].tolist() == [[0, 0, 0]] * 2


def test_an_open_stay_or_an_undated_death_has_no_label_for_a_horizon():
    for outcome in (None, "death"):
        _, labels = points("rolling", outcome=outcome)
        assert len(labels) and np.isnan(labels).all()


def test_an_open_stay_has_no_time_in_the_future():
    assert points("hospital-48h", admitted_at=times.now() - 47 * HOUR)[0] == []


def test_hospital_48h_takes_an_undated_outcome_but_not_a_stay_that_had_ended():
    hours, labels = points("hospital-48h", outcome="death")
    assert (hours, labels.tolist()) == ([48], [[1]])
    assert points("hospital-48h", outcome="death", ended_at=T0 + 48 * HOUR)[0] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("horizons = [24]\nlook_back = 3", "Did you mean 'lookback'"),
        ("horizons = [48, 24]", "increasing"),
        ("horizons = [24]\nstep = 0", "step"),
        ("horizons = [24", "not TOML"),
        ("horizons = 24", "should be a list"),
        ("horizons = [9223372036854775807]", "less than or equal"),
        ("a." * 100 + "a = 1", "100 levels"),
    ],
)
def test_a_mistake_in_a_task_file_is_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(wardgraph.InputError, match=message):
        read_task(tmp_path / "mine.toml")
