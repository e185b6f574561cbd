"""Platt scaling, a slope and an intercept for each horizon's logits; and where to draw the line on a risk."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from wardgraph.arrays import Floats

_MARGIN = 1e-6
_IDENTITY = np.array([1.0, 0.0])
# Survivors for each death: as they come, and as in the KGDAL paper's test sets.
MIXES = (None, 1, 2)


def fit_calibration(logits: Floats, labels: Floats, offsets: Floats | float = 0.0) -> Floats:
    """Horizons by (slope, intercept). `offsets`, one a window, are log-odds that are added after the line."""
    return np.array([_platt(z, y, offsets) for z, y in zip(logits.T, labels.T, strict=True)])


def calibrated(logits: Floats, calibration: Floats, offsets: Floats | float = 0.0) -> Floats:
    """Risks as windows by horizons: strictly between 0 and 1, and never lower at a longer horizon."""
    log_odds = logits * calibration[:, 0] + calibration[:, 1] + np.reshape(offsets, (-1, 1))
    return np.asarray(np.maximum.accumulate(expit(log_odds), axis=1).clip(_MARGIN, 1 - _MARGIN))


def best_cutoffs(risks: Floats, labels: Floats) -> Floats:
    """Horizons by `MIXES`: the risk at or above which calling a death gives the best F1."""
    return np.array([[_best_cutoff(r, y, mix) for mix in MIXES] for r, y in zip(risks.T, labels.T, strict=True)])


def _best_cutoff(risks: Floats, labels: Floats, mix: int | None) -> float:
    order, deaths = np.argsort(-risks), labels.sum()
    weight = 1 if mix is None else mix * deaths / max(len(labels) - deaths, 1)
    caught, false = np.cumsum(labels[order]), weight * np.cumsum(1 - labels[order])
    ends_a_tie = np.diff(risks[order], append=-1) != 0
    return float(risks[order][np.argmax(ends_a_tie * caught / np.maximum(caught + false + deaths, 1))])


def _platt(logits: Floats, labels: Floats, offsets: Floats | float) -> Floats:
    # A weak pull towards "no change" keeps the fit finite when a few validation deaths separate perfectly.
    def loss(line: Floats) -> tuple[float, Floats]:
        z = line[0] * logits + line[1] + offsets
        error, pull = expit(z) - labels, line - _IDENTITY
        value = np.sum(np.logaddexp(0, z) - labels * z) + pull @ pull / 2
        return float(value), np.array([error @ logits, error.sum()]) + pull

    return np.asarray(minimize(loss, _IDENTITY, jac=True, bounds=[(0.01, None), (None, None)]).x)
