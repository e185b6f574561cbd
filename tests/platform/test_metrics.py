import numpy as np
import pytest

from wardgraph.metrics import measure


def test_figures_equal_a_hand_calculation():
    figures = measure(np.array([0, 0, 1, 1.0]), np.array([0.1, 0.4, 0.35, 0.8]))
    assert figures["auroc"] == 3 / 4
    assert figures["auprc"] == pytest.approx((1 + 2 / 3) / 2)
    assert figures["brier"] == pytest.approx((0.01 + 0.16 + 0.4225 + 0.04) / 4)


def test_logits_that_are_twice_too_large_have_a_slope_of_a_half():
    random = np.random.default_rng(0)
    logits = random.normal(size=20_000)
    labels = (random.random(20_000) < 1 / (1 + np.exp(-logits))).astype(float)
    assert measure(labels, 1 / (1 + np.exp(-2 * logits)))["calibration_slope"] == pytest.approx(0.5, abs=0.03)


def test_one_class_has_no_auroc():
    assert np.isnan(measure(np.zeros(3), np.full(3, 0.1))["auroc"])
