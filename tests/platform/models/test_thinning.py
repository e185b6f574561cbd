"""A tabular model learns from every stay, and says how many windows it used."""

import logging

import numpy as np
import pytest

import wardgraph
from tests.support import T0, stay_row, stays_of
from wardgraph.models import thinning
from wardgraph.models.logistic import Logistic
from wardgraph.models.samples import Samples
from wardgraph.models.thinning import choose_windows, window_budget
from wardgraph.registry import read_model
from wardgraph.windows import Windows
from wardgraph_cypher.times import HOUR


def samples_of(windows_in_each_stay):
    """The last window of every tenth stay is labelled a death."""
    stays = stays_of(*(stay_row() for _ in windows_in_each_stay))
    stay = np.repeat(np.arange(len(stays)), windows_in_each_stay)
    is_last = np.diff(stay, append=-1) != 0
    labels = (is_last & (stay % 10 == 0)).astype(float)[:, None]
    return Samples(Windows(stays, stay, T0 + HOUR * np.arange(len(stay)), 24), labels)


@pytest.fixture
def tables(monkeypatch):
    """The tables that logistic regressions are fitted on, as they come."""
    seen = []
    fit = Logistic._fit

    def watched_fit(model, table):
        seen.append(table)
        fit(model, table)

    monkeypatch.setattr(Logistic, "_fit", watched_fit)
    return seen


@pytest.mark.parametrize(
    ("stays", "windows_per_stay", "budget"),
    [
        (300, None, 10_000),
        (2_000, None, 24_000),
        (100_000, None, 250_000),
        (400_000, None, 400_000),
        (300, 2, 600),
        (400_000, 12, 4_800_000),
    ],
)
def test_the_budget_is_what_was_asked_and_never_under_one_window_a_stay(stays, windows_per_stay, budget):
    assert window_budget(stays, 1_000, windows_per_stay) == budget


def test_short_stays_among_long_ones_each_keep_a_window():
    samples = samples_of([1_000] * 5 + [2] * 95)
    drawn = samples.telling_rows(200, np.random.default_rng(0))
    missed = 100 - len(set(samples.windows.stay[drawn]))
    chosen = choose_windows(samples, 200, np.random.default_rng(0))
    assert missed > 50
    assert set(samples.windows.stay[chosen]) == set(range(100))
    assert set(drawn) < set(chosen)
    assert len(chosen) == 200 + missed


def test_every_window_is_used_where_the_budget_allows():
    assert choose_windows(samples_of([3] * 20), 60, np.random.default_rng(0)).tolist() == list(range(60))


def test_the_log_and_the_stored_model_give_the_windows_that_were_used(untrained, tables, caplog):
    caplog.set_level(logging.INFO)
    settings = {"members": 1, "windows_per_stay": 3}
    details = wardgraph.train(untrained, "logistic", "ward", "thin", settings=settings).details
    [table] = tables
    assert (details["windows_used"], details["columns"]) == table.rows.shape
    assert 3 * details["stays"] <= details["windows_used"] < 4 * details["stays"] < details["windows"]
    assert f"Using {len(table.rows)} of {details['windows']} windows, from all {details['stays']} stays" in caplog.text
    assert read_model(untrained, "thin").model.describe() == details


def test_a_table_too_large_for_the_default_still_has_every_stay(untrained, tables, monkeypatch):
    monkeypatch.setattr(thinning, "_CELLS_OF_A_LARGE_TABLE", 1_000)
    details = wardgraph.train(untrained, "logistic", "ward", "large", settings={"members": 1}).details
    assert details["stays"] <= len(tables[0].rows) < 2 * details["stays"]
