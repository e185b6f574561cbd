"""Platt scaling: a slope and an intercept for each horizon's logits."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from wardgraph.arrays import Floats

_MARGIN = 1e-6
_IDENTITY = np.array([1.0, 0.0])


def fit_calibration(logits: Floats, labels: Floats) -> Floats:
    """Horizons by (slope, intercept)."""
    return np.array([_platt(z, y) for z, y in zip(logits.T, labels.T, strict=True)])


def calibrated(logits: Floats, calibration: Floats) -> Floats:
    risks = expit(logits * calibration[:, 0] + calibration[:, 1])
    return np.asarray(np.maximum.accumulate(risks, axis=1).clip(_MARGIN, 1 - _MARGIN))


def _platt(logits: Floats, labels: Floats) -> Floats:
    # A weak pull towards "no change" keeps the fit finite when a few validation deaths separate perfectly.
    def loss(line: Floats) -> tuple[float, Floats]:
        z = line[0] * logits + line[1]
        error, pull = expit(z) - labels, line - _IDENTITY
        value = np.sum(np.logaddexp(0, z) - labels * z) + pull @ pull / 2
        return float(value), np.array([error @ logits, error.sum()]) + pull

    return np.asarray(minimize(loss, _IDENTITY, jac=True, bounds=[(0.01, None), (None, None)]).x)
