"""Calibrate the mean of a model's members, from scores that single members gave.

A patient who was held out has only one fold's score, and that differs from the mean in two ways. Members that stopped
at different epochs have different offsets and scales, and one member is noisier than several. Both are measured on
windows that every fold scores, and taken out before the line is fitted.
"""

from dataclasses import dataclass

import numpy as np

from wardgraph.arrays import Floats, Ints
from wardgraph.models.calibration import best_cutoffs, calibrated, fit_calibration

# Members that agree on nothing give no usable estimate of their noise, so at most half the variance counts as noise.
_MOST_NOISE = 0.5
_TINY = 1e-9


@dataclass(frozen=True)
class HeldOut:
    """Windows, each scored by the `fold` that held it out. `logits` and `labels` are windows by horizons."""

    logits: Floats
    surcharges: Floats
    labels: Floats
    fold: Ints


@dataclass(frozen=True)
class MemberCalibration:
    """A line is horizons by (slope, intercept).

    `of_each_fold` has a line for each fold, which gives that fold's logits the spread of risks that the mean has.
    """

    of_the_mean: Floats
    of_each_fold: Floats
    cutoffs: Floats


def calibrate_members(held: HeldOut, by_fold: Floats, held_by: Ints) -> MemberCalibration:
    """`by_fold` is folds by windows by horizons, for a sample of windows, and `held_by` is the fold of each."""
    spreads = by_fold.std(1) + _TINY
    scales = spreads.mean(0) / spreads  # folds by horizons
    shifts = by_fold.mean((0, 1)) - scales * by_fold.mean(1)
    aligned = held.logits * scales[held.fold] + shifts[held.fold]
    noise = _averaged_away(by_fold * scales[:, None] + shifts[:, None], held_by)

    denoised = _like_the_mean(aligned, held.labels, noise)
    line = fit_calibration(denoised, held.labels, held.surcharges)
    cutoffs = best_cutoffs(calibrated(denoised, line, held.surcharges), held.labels)

    slope, intercept = line.T
    narrowed = slope * _narrowing(aligned, noise)
    recentred = intercept + (slope - narrowed) * aligned.mean(0)
    of_each_fold = np.stack([narrowed * scales, narrowed * shifts + recentred], axis=2)
    return MemberCalibration(line, of_each_fold, cutoffs)


def _averaged_away(by_fold: Floats, held_by: Ints) -> Floats:
    """For each horizon, how much of the variance of one fold's logits is noise that the mean of all folds lacks.

    The fold that held a window out differs from the others by what they learned of its outcome. That is not noise,
    so it is left out where enough folds remain.
    """
    folds = len(by_fold)
    if folds == 1:
        return np.zeros(by_fold.shape[2])
    if folds > 2:
        learned = np.arange(folds)[:, None] != held_by
        by_fold = np.where(learned[:, :, None], by_fold, np.nan)
    return np.nanvar(by_fold, axis=0, ddof=1).mean(0) * (1 - 1 / folds)


def _like_the_mean(logits: Floats, labels: Floats, noise: Floats) -> Floats:
    """Single folds' logits with that variance taken out: each is drawn towards the mean for its outcome."""
    deaths = labels.sum(0)
    if_died = (logits * labels).sum(0) / np.maximum(deaths, 1)
    if_lived = (logits * (1 - labels)).sum(0) / np.maximum(len(labels) - deaths, 1)
    expected = np.where(labels > 0, if_died, if_lived)
    return expected + (logits - expected) * _narrowing(logits - expected, noise)


def _narrowing(logits: Floats, noise: Floats) -> Floats:
    """The factor by which the standard deviation falls without that noise."""
    share = noise / (logits.var(0) + _TINY)
    return np.sqrt(1 - np.minimum(share, _MOST_NOISE))
