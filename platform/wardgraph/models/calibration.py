"""Platt scaling, a slope and an intercept for each horizon's logits; and where to draw the line on a risk.

A model's score is the mean of its members' scores, but only one member's can be had for a patient who was held out.
The mean is less noisy than one member, so a line fitted to single members would be too flat for it.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from wardgraph.arrays import Floats, Ints

_MARGIN = 1e-6
_IDENTITY = np.array([1.0, 0.0])
# Members that agree on nothing give no usable estimate of their noise, so at most half the variance counts as noise.
_MOST_NOISE = 0.5
# Survivors for each death: as they come, and as in the KGDAL paper's test sets.
MIXES = (None, 1, 2)


def fit_calibration(logits: Floats, labels: Floats, offsets: Floats | float = 0.0) -> Floats:
    """Horizons by (slope, intercept). `offsets`, one a window, are log-odds that are added after the line."""
    return np.array([_platt(z, y, offsets) for z, y in zip(logits.T, labels.T, strict=True)])


def calibrated(logits: Floats, calibration: Floats, offsets: Floats | float = 0.0) -> Floats:
    """Risks as windows by horizons: strictly between 0 and 1, and never lower at a longer horizon."""
    log_odds = logits * calibration[:, 0] + calibration[:, 1] + np.reshape(offsets, (-1, 1))
    return np.asarray(np.maximum.accumulate(expit(log_odds), axis=1).clip(_MARGIN, 1 - _MARGIN))


def averaged_away(by_fold: Floats, held_by: Ints) -> Floats:
    """For each horizon, how much of the variance of one fold's logits is noise that the mean of all folds lacks.

    `by_fold` is folds by windows by horizons, and `held_by` is the fold that held out each window. That fold differs
    from the others by what they learned of the outcome, which is not noise, so it is left out where enough remain.
    """
    folds = len(by_fold)
    if folds > 2:
        learned = np.arange(folds)[:, None] != held_by
        by_fold = np.where(learned[:, :, None], by_fold, np.nan)
    return np.nanvar(by_fold, axis=0, ddof=1).mean(0) * (1 - 1 / folds)


def like_the_mean(logits: Floats, labels: Floats, noise: Floats) -> Floats:
    """Single members' logits with that variance taken out: each is drawn towards the mean for its outcome."""
    deaths = labels.sum(0)
    if_died = (logits * labels).sum(0) / np.maximum(deaths, 1)
    if_lived = (logits * (1 - labels)).sum(0) / np.maximum(len(labels) - deaths, 1)
    expected = np.where(labels > 0, if_died, if_lived)
    return expected + (logits - expected) * _narrowing(logits - expected, noise)


def for_one_member(calibration: Floats, logits: Floats, noise: Floats) -> Floats:
    """The line that gives single members' logits the spread of risks that `calibration` gives to their mean."""
    slope, intercept = calibration.T
    narrowed = slope * _narrowing(logits, noise)
    return np.column_stack([narrowed, intercept + (slope - narrowed) * logits.mean(0)])


def _narrowing(logits: Floats, noise: Floats) -> Floats:
    """The factor by which the standard deviation falls without that noise."""
    share = noise / np.maximum(logits.var(0), np.finfo(float).eps)
    return np.sqrt(1 - np.minimum(share, _MOST_NOISE))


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
