"""How well risks match outcomes, with intervals from a bootstrap of whole patients."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray
from scipy.special import expit, logit

from wardgraph.arrays import Floats, Ints
from wardgraph.models.calibration import MIXES

RANKING = ("auroc", "auprc")
CALIBRATION = ("brier", "calibration_slope", "calibration_intercept", "mean_risk")
CALLS = ("accuracy", "precision", "recall", "f1")
RESAMPLES = 1_000
_DRAWS = 5


class Bootstrap:
    """One set of resamples, so that figures of different models on the same points can be subtracted in pairs.

    Every figure is an array: first the point estimate, then its value in each resample.
    """

    def __init__(self, patients: NDArray[Any], resamples: int = RESAMPLES, seed: int = 0) -> None:
        self._owner = pd.factorize(patients, sort=True)[0].astype(np.int64)
        self._seed, count = seed, int(self._owner.max(initial=-1)) + 1
        random = np.random.default_rng(seed)
        self._counts = np.ones((resamples + 1, count), np.uint8)
        for row in self._counts[1:] if count else ():
            row[:] = np.bincount(random.integers(count, size=count), minlength=count)
        self._by_patient = self._counts.T.copy()

    def measure(self, labels: Floats, risks: Floats, called: NDArray[np.bool_] | None = None) -> dict[str, Floats]:
        """`called` is points by `MIXES`. Figures that need both deaths and survivors are NaN without them."""
        order = np.argsort(-risks, kind="stable")
        figures = dict(
            zip(RANKING, _ranking(risks[order], labels[order], self._owner[order], self._by_patient), strict=True)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            figures |= {"brier": self.mean((risks - labels) ** 2)} | self._calibration(labels, logit(risks))
            figures["mean_risk"] = self.mean(risks)
            return figures if called is None else figures | dict(self._calls(labels, called))

    def mean(self, values: Floats) -> Floats:
        total, points = self._sums(values, np.ones(len(values)))
        return total / points

    def _sums(self, *columns: Floats) -> Floats:
        """Each column's total in each resample."""
        patients = self._counts.shape[1]
        totals = np.array([np.bincount(self._owner, column, patients) for column in columns], float)
        return np.hstack([totals @ counts.T for counts in np.array_split(self._counts, 20)])

    def _calibration(self, labels: Floats, z: Floats) -> dict[str, Floats]:
        """The slope on the log-odds, and the intercept with the slope fixed at 1.

        A resample's value is one Newton step from the point estimate.
        """
        figures = dict.fromkeys(("calibration_slope", "calibration_intercept"), np.full(len(self._counts), np.nan))
        if not 0 < labels.sum() < len(labels):
            return figures
        for name, inputs, offset in zip(figures, (np.stack([z, z**0]), z[None] ** 0), (0, z), strict=True):
            # Where deaths and survivors do not overlap, no slope is finite.
            if len(inputs) > 1 and not (
                z[labels > 0].min() < z[labels == 0].max() and z[labels == 0].min() < z[labels > 0].max()
            ):
                continue
            line, width = _logistic(inputs, offset, labels), len(inputs)
            fitted = expit(line @ inputs + offset)
            curvature = (inputs[:, None] * inputs * fitted * (1 - fitted)).reshape(width**2, -1)
            sums = self._sums(*inputs * (labels - fitted), *curvature).T
            hessians = sums[:, width:].reshape(-1, width, width) + 1e-9 * np.eye(width)
            figures[name] = line[0] + np.linalg.solve(hessians, sums[:, :width, None])[:, 0, 0]
        return figures

    def _calls(self, labels: Floats, called: NDArray[np.bool_]) -> Iterator[tuple[str, Floats]]:
        for mix, call in zip(MIXES, called.T, strict=True):
            weights = np.ones(len(labels)) if mix is None else _drawn(labels, mix, self._seed)
            cells = (labels * call, (1 - labels) * call, labels * ~call, (1 - labels) * ~call)
            caught, false, missed, cleared = self._sums(*(weights * cell for cell in cells))
            accuracy = (caught + cleared) / (caught + cleared + false + missed)
            f1 = 2 * caught / (2 * caught + false + missed)
            values = (accuracy, caught / (caught + false), caught / (caught + missed), f1)
            yield from zip((name if mix is None else f"{name}_1_to_{mix}" for name in CALLS), values, strict=True)


def interval(figure: Floats) -> tuple[float, float]:
    """95%, by percentiles."""
    resampled = figure[1:][np.isfinite(figure[1:])]
    low, high = np.quantile(resampled, [0.025, 0.975]) if len(resampled) else (np.nan, np.nan)
    return float(low), float(high)


def with_intervals(figures: dict[str, Floats]) -> dict[str, float]:
    """Each figure as NAME, NAME_low and NAME_high."""
    return {
        name + suffix: float(value)
        for name, figure in figures.items()
        for suffix, value in zip(("", "_low", "_high"), (figure[0], *interval(figure)), strict=True)
    }


def _drawn(labels: Floats, mix: int, seed: int) -> Floats:
    """How often each point is in five test sets, drawn to hold `mix` survivors for each death."""
    random, weights = np.random.default_rng(seed), np.zeros(len(labels))
    deaths, survivors = np.flatnonzero(labels > 0), np.flatnonzero(labels == 0)
    count = min(len(deaths), len(survivors) // mix)
    for _ in range(_DRAWS):
        weights[random.choice(deaths, count, replace=False)] += 1
        weights[random.choice(survivors, mix * count, replace=False)] += 1
    return weights


def _logistic(inputs: Floats, offset: Any, labels: Floats) -> Floats:
    """Newton's method, in steps short enough not to overshoot."""
    line = np.zeros(len(inputs))
    for _ in range(100):
        fitted = expit(line @ inputs + offset)
        hessian = (inputs * fitted * (1 - fitted)) @ inputs.T + 1e-9 * np.eye(len(line))
        step = np.linalg.solve(hessian, inputs @ (labels - fitted))
        line += step / max(1, np.abs(step @ inputs).mean())
        if np.abs(step).max() < 1e-8:
            break
    return line


@njit(cache=True, nogil=True, error_model="numpy")
def _ranking(risks: Floats, labels: Floats, owner: Ints, counts: NDArray[np.uint8]) -> Floats:
    """AUROC and average precision in each resample, from points in falling order of risk. Ties count half.

    `counts` is patients by resamples, so that a point is added to every resample at once.
    """
    resamples = counts.shape[1]
    totals, before = np.zeros((2, resamples), np.int32), np.zeros((2, resamples), np.int32)  # survivors, deaths
    outranked, precision, start = np.zeros(resamples), np.zeros(resamples), 0
    for end in range(1, len(risks) + 1):
        if end < len(risks) and risks[end] == risks[start]:
            continue
        has_deaths = labels[start:end].sum() > 0
        if has_deaths:
            before[:] = totals
        for point in range(start, end):
            total, weights = totals[int(labels[point])], counts[owner[point]]
            for r in range(resamples):
                total[r] += weights[r]
        for r in range(resamples if has_deaths else 0):
            tied = float(totals[1, r] - before[1, r])
            outranked[r] += tied * (totals[0, r] + before[0, r]) / 2
            precision[r] += tied * totals[1, r] / max(totals[0, r] + totals[1, r], 1)
        start = end
    survivors, deaths = totals[0] * 1.0, np.where(totals[0] > 0, totals[1], np.nan)
    return np.stack((1 - outranked / (deaths * survivors), precision / deaths))
