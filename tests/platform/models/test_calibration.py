"""A calibration that is fitted on single members must suit their mean."""

import numpy as np
import pytest
from scipy.special import expit

from wardgraph.models.calibration import calibrated, fit_calibration
from wardgraph.models.member_calibration import HeldOut, calibrate_members

FOLDS, WINDOWS = 4, 200_000


@pytest.mark.parametrize(
    ("scales", "offsets"), [([1, 1, 1, 1], [0, 0, 0, 0]), ([1.2, 0.5, 1.1, 0.9], [-0.5, 1, -0.5, 0])]
)
def test_the_line_and_the_thresholds_are_those_that_the_mean_itself_would_be_given(scales, offsets):
    """Each member knows the true log-odds but for noise, a scale and an offset of its own."""
    random = np.random.default_rng(0)
    truth = random.normal(-2.5, 1.3, (WINDOWS, 1))
    labels = (random.random(truth.shape) < expit(truth)).astype(float)
    noisy = truth + random.normal(0, 0.7, (FOLDS, *truth.shape))
    by_fold = noisy * np.reshape(scales, (-1, 1, 1)) + np.reshape(offsets, (-1, 1, 1))
    held_by = np.arange(WINDOWS) % FOLDS
    single = by_fold[held_by, np.arange(WINDOWS)]

    fitted = calibrate_members(HeldOut(single, np.zeros(WINDOWS), labels, held_by), by_fold, held_by)
    best = fit_calibration(by_fold.mean(0), labels)
    assert fitted.of_the_mean == pytest.approx(best, abs=0.03)
    assert fit_calibration(single, labels)[0, 0] < best[0, 0] - 0.1

    risks = calibrated(by_fold.mean(0), fitted.of_the_mean)
    for logits, line in zip(by_fold, fitted.of_each_fold, strict=True):
        threshold = np.quantile(calibrated(logits, line), 0.95)
        assert (risks >= threshold).mean() == pytest.approx(0.05, abs=0.003)
