"""KGDAL's design for a ward: its grid, its attention and its settings."""

import numpy as np
import pytest
import torch

from tests.support import T0, stay_row, stays_of
from wardgraph.models.encoding import Encoder
from wardgraph.models.kgdal import Kgdal, PaperKgdal
from wardgraph.models.kgdal_ward_networks import Guidance, HistoryNetwork
from wardgraph.models.smooth_grid import FRESHNESS, LEVEL, MEASURED, smooth_grid
from wardgraph.models.teachers import mixed_rows
from wardgraph.study import new_model
from wardgraph.tasks import read_task
from wardgraph.windows import Windows
from wardgraph_cypher.times import HOUR


def test_a_step_is_the_mean_of_the_value_that_held_and_the_last_step_is_the_latest_value():
    steps_ago, scores = np.array([5, 1.5, 0.25, 0.25]), np.array([1.0, 3, 6, 8])
    grid = smooth_grid(np.array([0, 4]), np.zeros(4, np.int64), steps_ago, scores, 4, 2, 1.0)[0]
    assert grid[:, 0, LEVEL].tolist() == [1, (1 + 3) / 2, 0.75 * 3 + 0.25 * 8, 8]
    assert grid[:, 0, MEASURED].tolist() == [0, 0.5, 0.5 + 0.25, 0.75]
    assert grid[[0, -1], 0, FRESHNESS] == pytest.approx([2**-2.5, 2**-0.25])
    assert not grid[:, 1].any()


def test_the_smooth_grid_does_not_zigzag_as_the_hours_pass_and_bins_do():
    times = T0 + HOUR * np.arange(40)
    values = np.random.default_rng(0).normal(80, 10, 40)
    stays = stays_of(stay_row([("heart_rate", at, at, value) for at, value in zip(times, values, strict=True)]))
    cut = Windows(stays, np.zeros(12, np.int64), times[-1] + HOUR * np.arange(4, 16), 168).cut(["heart_rate"])

    def swing(smooth):
        """No value arrives in these hours, and all stay on the grid, so their total should change evenly."""
        grid = Encoder.fit(cut, ["heart_rate"], 168, "default", 2, 40, smooth).series(cut)[0]
        return np.abs(np.diff(grid[..., LEVEL].sum((1, 2)), 2)).max()

    assert swing(smooth=True) < 1e-4 < 0.05 < swing(smooth=False)


def history_network(weights=(1.0, 1.0, 1.0)):
    torch.manual_seed(0)
    guidance = Guidance(torch.tensor(weights), torch.tensor([0.2, 0.7, 0.4]), attends=True)
    sizes = {"channels": 3, "statics": 2, "horizons": 2, "units": 4, "dropout": 0.5, "pooling": "sum"}
    network = HistoryNetwork([[0, 3], [1], [2]], guidance, torch.tensor([9.0, 6, 3, 0]), **sizes).eval()
    return network, torch.randn(2, 4, 4, 3), torch.randn(2, 2), torch.tensor([4, 2])


def test_of_steps_that_are_equally_relevant_the_newer_gets_more_attention_and_padding_none():
    network, series, statics, lengths = history_network()
    torch.nn.init.zeros_(network.relevance)
    output = network(series, statics, lengths)
    decay = np.exp(-np.array([9, 6, 3, 0]) / 6)
    assert output.time_attention[0, :, 0].detach().numpy() == pytest.approx(decay / decay.sum())
    assert not output.time_attention[1, :2].any()
    series[1, :2] = 1e9
    assert torch.equal(network(series, statics, lengths).logits, output.logits)


def test_the_embedding_weights_the_groups_and_trains_their_attention():
    network, *inputs = history_network(weights=(0.2, 0.4, 0.6))
    output = network(*inputs)
    assert output.feature_attention[0].mean(1).tolist() == pytest.approx([0.5, 1, 1.5])
    network.regulariser(output).backward()
    assert network.group_attention.scores.weight.grad.abs().sum() > 0


def test_a_made_up_row_takes_each_feature_whole_from_a_real_one():
    rows = np.arange(5, dtype=np.float32)[:, None].repeat(5, 1)
    made_up = mixed_rows(rows, np.array([-1, 0, 0, 1, 1]), 200, np.random.default_rng(0))
    assert (made_up[:, 1] == made_up[:, 2]).all() and (made_up[:, 3] == made_up[:, 4]).all()
    assert 0.1 < (made_up[:, 1] != made_up[:, 3]).mean() < 0.6


def test_the_papers_task_and_kind_keep_the_papers_design():
    assert Kgdal().settings.design == "ward"
    assert PaperKgdal().settings.design == "paper"
    for kind in ("kgdal", "kgdal-no-graph", "kgdal-paper"):
        settings = new_model(kind, read_task("kgdal-paper"), {}).settings
        assert (settings.design, settings.batch_size) == ("paper", 64)
