import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from wardgraph.metrics import Bootstrap, interval
from wardgraph.models.calibration import best_cutoffs

RANDOM = np.random.default_rng(0)
RISKS = expit(RANDOM.normal(-1.5, 1.5, 600)).round(2).clip(0.01, 0.99)
LABELS = (RANDOM.random(600) < expit(0.7 * logit(RISKS) - 0.5)) * 1.0
CALLED = np.tile(RISKS[:, None] > 0.3, 3)


def test_point_estimates_equal_independent_ones():
    found = {name: figure[0] for name, figure in Bootstrap(np.arange(600)).measure(LABELS, RISKS, CALLED).items()}
    expected = {
        "auroc": metrics.roc_auc_score(LABELS, RISKS),
        "auprc": metrics.average_precision_score(LABELS, RISKS),
        "brier": metrics.brier_score_loss(LABELS, RISKS),
        "calibration_slope": LogisticRegression(alpha=1e-9, tol=1e-9).fit(logit(RISKS)[:, None], LABELS).coef_[0, 0],
        "calibration_intercept": brentq(lambda shift: (expit(logit(RISKS) + shift) - LABELS).sum(), -5, 5),
    } | {
        name: getattr(metrics, f"{name}_score")(LABELS, CALLED[:, 0])
        for name in ("accuracy", "precision", "recall", "f1")
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    caught, false = CALLED[LABELS > 0, 0].mean(), CALLED[LABELS == 0, 0].mean()
    assert found["precision_1_to_2"] == pytest.approx(caught / (caught + 2 * false), abs=0.03)


def test_intervals_match_a_plain_bootstrap():
    figures = Bootstrap(np.arange(600)).measure(LABELS, RISKS)
    draws = np.random.default_rng(1).integers(600, size=(300, 600))
    slopes = [LogisticRegression(alpha=1e-9).fit(logit(RISKS[d])[:, None], LABELS[d]).coef_[0, 0] for d in draws]
    aurocs = [metrics.roc_auc_score(LABELS[d], RISKS[d]) for d in draws]
    assert interval(figures["auroc"]) == pytest.approx(np.quantile(aurocs, [0.025, 0.975]), abs=0.012)
    assert interval(figures["calibration_slope"]) == pytest.approx(np.quantile(slopes, [0.025, 0.975]), abs=0.05)


def test_repeating_a_patients_points_does_not_narrow_the_interval():
    once = Bootstrap(np.arange(600)).measure(LABELS, RISKS)["auroc"]
    tenfold = Bootstrap(np.tile(np.arange(600), 10)).measure(np.tile(LABELS, 10), np.tile(RISKS, 10))["auroc"]
    assert interval(tenfold) == pytest.approx(interval(once))


@pytest.mark.parametrize("count", [0, 5])
def test_figures_that_need_a_death_are_missing_without_one(count):
    figures = Bootstrap(np.arange(count)).measure(np.zeros(count), RISKS[:count])
    assert np.isnan([figures["auroc"][0], figures["calibration_slope"][0]]).all()


def test_there_is_no_slope_for_separated_risks_and_no_cutoff_inside_a_tie():
    assert np.isnan(
        Bootstrap(np.arange(4)).measure(np.array([0.0, 0, 1, 1]), np.arange(1, 5) / 5)["calibration_slope"][0]
    )
    risks, labels = np.array([[0.9] * 2 + [0.1] * 40]), np.array([[1.0, 0, 1, 1, 1] + [0] * 37])
    assert best_cutoffs(risks.T, labels.T)[0, 0] == 0.9
