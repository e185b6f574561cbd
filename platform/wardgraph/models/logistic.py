"""Logistic regression on the summaries' normal scores and their sizes, so that both extremes can raise risk."""

from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from wardgraph.arrays import Flags, Floats, Floats32
from wardgraph.models.base import Arrays
from wardgraph.models.scales import JoinedScales, Scale
from wardgraph.models.summaries import Absences
from wardgraph.models.tabular import Table, TabularModel, TabularSettings
from wardgraph.models.threads import side_by_side

_KNOTS = 24
_BLOCK = 1_024
_SIZE_WEIGHT = 0.7
# For each stay's worth of rows, strongest first.
_PENALTIES = (3000, 1000, 300, 100, 30, 10, 3, 1)


class Logistic(TabularModel):
    Settings = TabularSettings
    _scales: JoinedScales
    _weights: Floats

    def _fit(self, table: Table) -> None:
        learned = ~np.all(table.held, 0)
        scales = [Scale.by_rank(column[learned].astype(float), _KNOTS) for column in table.rows.T]
        self._scales = JoinedScales.of(scales)
        inputs = self._inputs(table.rows)
        self._weights, best = np.zeros((len(table.held), inputs.shape[1])), np.inf
        for penalty in _PENALTIES:
            starts = zip(self._weights, table.held, strict=True)
            fit = partial(_ridge, inputs, table.targets, penalty * table.repeats)
            weights = np.array(side_by_side(fit, starts))
            loss = table.loss(
                [inputs[held] @ own.astype(np.float32) for own, held in zip(weights, table.held, strict=True)]
            )
            if loss >= best:
                break
            self._weights, best = weights, loss

    def _inputs(self, rows: Floats32) -> Floats32:
        """For each row: a 1 for the intercept, each column's normal score, then each score's size."""
        width = rows.shape[1]
        inputs = np.ones((len(rows), 1 + 2 * width), np.float32)
        scores = inputs[:, 1 : 1 + width]
        sizes = inputs[:, 1 + width :]
        for start in range(0, len(rows), _BLOCK):
            span = slice(start, start + _BLOCK)
            block = rows[span]
            columns = np.tile(np.arange(width), len(block))
            scores[span] = self._scales(columns, block.ravel().astype(float)).reshape(block.shape)
            sizes[span] = _SIZE_WEIGHT * np.abs(scores[span])
        return inputs

    def _score(self, rows: Floats32, members: slice) -> Floats:
        return self._inputs(rows) @ self._weights[members].mean(0)

    def _score_and_falls(self, rows: Floats32, absences: Absences) -> tuple[Floats, Floats]:
        window, column, feature, value = absences
        linear, of_size = self._weights.mean(0)[1:].reshape(2, -1)[:, column]
        given, without = (self._scales(column, own.astype(float)) for own in (rows[window, column], value))
        falls = linear * (given - without) + of_size * _SIZE_WEIGHT * (np.abs(given) - np.abs(without))
        totals = np.zeros((len(rows), len(self.features)))
        np.add.at(totals, (window, feature), falls)
        return self._score(rows, slice(None)), totals

    def _arrays(self) -> Arrays:
        return {"weights": self._weights, "knots": self._scales.knots, "starts": self._scales.starts}

    def _from_arrays(self, arrays: Arrays) -> None:
        self._weights, self._scales = arrays["weights"], JoinedScales(arrays["starts"], arrays["knots"])


def _ridge(inputs: Floats32, targets: Floats, penalty: float, member: tuple[Floats, Flags]) -> Floats:
    """Targets are shares, which scikit-learn does not take. The intercept is stretched, so that it moves freely."""
    start, held = member
    stretch = np.append(30.0, np.ones(len(start) - 1))

    def loss(scaled: Floats) -> tuple[float, Floats]:
        z = (inputs @ (scaled * stretch).astype(np.float32)).astype(float)
        slope = ((expit(z) - targets) * ~held).astype(np.float32) @ inputs * stretch
        slope[1:] += penalty * scaled[1:]
        return float((np.logaddexp(0, z) - targets * z) @ ~held + penalty / 2 * scaled[1:] @ scaled[1:]), slope

    return (
        minimize(loss, start / stretch, jac=True, method="L-BFGS-B", options={"maxiter": 150, "ftol": 1e-6}).x * stretch
    )
