"""A calibration that is fitted on single members must suit their mean."""

import numpy as np
import pytest
from scipy.special import expit

from wardgraph.models.calibration import averaged_away, calibrated, fit_calibration, for_one_member, like_the_mean

FOLDS, WINDOWS = 4, 200_000


@pytest.fixture(scope="module")
def members():
    """Each member knows the true log-odds but for noise of its own. Returns all, the held-out ones, and labels."""
    random = np.random.default_rng(0)
    truth = random.normal(-2.5, 1.3, (WINDOWS, 1))
    labels = (random.random(truth.shape) < expit(truth)).astype(float)
    by_fold = truth + random.normal(0, 0.7, (FOLDS, *truth.shape))
    held_by = np.arange(WINDOWS) % FOLDS
    return by_fold, held_by, by_fold[held_by, np.arange(WINDOWS)], labels


def test_the_line_is_the_one_that_the_mean_itself_would_be_given(members):
    by_fold, held_by, single, labels = members
    noise = averaged_away(by_fold, held_by)
    assert noise == pytest.approx(0.7**2 * (1 - 1 / FOLDS), rel=0.02)
    best = fit_calibration(by_fold.mean(0), labels)
    assert fit_calibration(like_the_mean(single, labels, noise), labels) == pytest.approx(best, abs=0.03)
    assert fit_calibration(single, labels)[0, 0] < best[0, 0] - 0.1


def test_a_threshold_set_on_single_members_passes_the_same_share_of_the_mean(members):
    by_fold, held_by, single, labels = members
    line = fit_calibration(by_fold.mean(0), labels)
    of_members = calibrated(single, for_one_member(line, single, averaged_away(by_fold, held_by)))
    passed = calibrated(by_fold.mean(0), line) >= np.quantile(of_members, 0.95)
    assert passed.mean() == pytest.approx(0.05, abs=0.002)
