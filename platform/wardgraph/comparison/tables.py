"""The tables of a comparison, from the pooled test points."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from wardgraph.alerting import patient_days, raised
from wardgraph.arrays import Flags, Floats
from wardgraph.comparison.trials import Trial
from wardgraph.counts import count_points
from wardgraph.metrics import CALIBRATION, CALLS, RANKING, Bootstrap, with_intervals
from wardgraph.study import Study
from wardgraph_cypher.times import HOUR

Row = dict[str, Any]

_CURVE_POINTS = 101
_SUBGROUP_RESAMPLES = 200
_MOST_UNITS = 12
_PAIRED = (*RANKING, *CALIBRATION[:3], *CALLS)


class Judge:
    """`tested` marks the samples of test patients, and `rows` those of them that every model scored.

    The others count only as misses.
    """

    def __init__(self, study: Study, tested: Flags, rows: Flags, trials: dict[str, Trial]) -> None:
        self._deaths = len(np.unique(study.samples.windows.stay[tested & (study.samples.labels[:, -1] > 0)]))
        self._study, self._rows, self._trials = study, rows, trials
        self._samples, self._patient = study.samples[rows], study.patient[rows]
        bootstrap = Bootstrap(self._patient)
        self._figures = {
            (key["model"], key["horizon"]): bootstrap.measure(labels, risks, called)
            for key, labels, risks, called in self._columns()
        }

    def metrics(self) -> Iterator[Row]:
        for key, labels, *_ in self._columns():
            counts = count_points(labels, self._samples.windows.stay)
            yield key | counts | with_intervals(self._figures[key["model"], key["horizon"]])

    def differences(self) -> Iterator[Row]:
        """Each model less each later one, in the same resamples."""
        for horizon in self._study.task.horizons:
            for model, other in combinations(self._trials, 2):
                first, second = self._figures[model, horizon], self._figures[other, horizon]
                gaps = with_intervals({name: first[name] - second[name] for name in _PAIRED})
                yield {"model": model, "less": other, "horizon": horizon} | gaps

    def subgroups(self) -> Iterator[Row]:
        windows = self._samples.windows
        facts = self._study.stays.columns
        age = facts["age"][windows.stay]
        unit = pd.Series(windows.units()).fillna("none")
        groupings = {
            "age": pd.cut(age, [0, 45, 65, 80, np.inf], False, ["under 45", "45 to 64", "65 to 79", "80 or over"]),
            "sex": facts["sex"][windows.stay],
            "race": facts["race"][windows.stay],
            "unit": unit.where(unit.isin(unit.value_counts().index[:_MOST_UNITS]), "other units"),
            "hour of stay": pd.cut(
                windows.hours, [0, 24, 72, 168, np.inf], False, ["0 to 23", "24 to 71", "72 to 167", "168 or later"]
            ),
        }
        columns = list(self._columns())
        for by, groups in groupings.items():
            codes, names = pd.Series(groups).factorize(sort=True)
            for code in np.unique(codes):
                own, group = codes == code, {"by": by, "group": "unknown" if code < 0 else str(names[code])}
                bootstrap = Bootstrap(self._patient[own], _SUBGROUP_RESAMPLES)
                for key, labels, risks, _ in columns:
                    figures = bootstrap.measure(labels[own], risks[own])
                    shown = with_intervals({name: figures[name] for name in (*RANKING, "brier", "mean_risk")})
                    yield key | group | count_points(labels[own], windows.stay[own]) | shown

    def alerts(self) -> Iterator[Row]:
        """A death is caught by an alert within the longest horizon before it. Lead time is from the first such."""
        windows, task = self._samples.windows, self._study.task
        if not task.is_rolling:
            return
        ended, near = self._study.stays.ended_at[windows.stay], self._samples.labels[:, -1] > 0
        for name, trial in self._trials.items():
            alerts = raised(windows, trial.alerting[self._rows].astype(float), 1)
            timely = alerts & near
            leads = pd.Series((ended - windows.as_of)[timely] / HOUR).groupby(windows.stay[timely]).max()
            yield {
                "model": name,
                "deaths": self._deaths,
                "deaths_caught": len(leads),
                "median_lead_hours": leads.median() if task.is_timed else np.nan,
                "alerts": int(alerts.sum()),
                "true_alerts": int(timely.sum()),
                "alerts_per_patient_day": alerts.sum() / patient_days(task, windows),
            }

    def curves(self) -> Iterator[Row]:
        for key, labels, risks, _ in self._columns():
            if 0 < labels.sum() < len(labels):
                for curve, (x, y) in curve_points(labels, risks).items():
                    yield key | {"curve": curve, "x": np.round(x, 4).tolist(), "y": np.round(y, 4).tolist()}

    def _columns(self) -> Iterator[tuple[Row, Floats, Floats, Flags]]:
        for k, horizon in enumerate(self._study.task.horizons):
            for name, trial in self._trials.items():
                verdicts = trial.risks[self._rows, k], trial.called[self._rows, k]
                yield {"model": name, "horizon": horizon}, self._samples.labels[:, k], *verdicts


def curve_points(labels: Floats, risks: Floats) -> dict[str, tuple[Floats, Floats]]:
    """The x and y of each kind of curve. The labels must include both deaths and survivors."""
    grid = np.linspace(0, 1, _CURVE_POINTS)
    false, caught, _ = roc_curve(labels, risks)
    precision, recall, _ = precision_recall_curve(labels, risks)
    reached = len(recall) - 1 - np.searchsorted(recall[::-1], grid[1:])
    tenths = [own for own in np.array_split(np.argsort(risks), 10) if len(own)]
    thresholds = grid[1:-1] * min(1, 8 * labels.mean())
    benefit = [((risks >= t) * (labels - (1 - labels) * t / (1 - t))).mean() for t in thresholds]
    return {
        "roc": (grid**2, np.interp(grid**2, false, caught)),
        "precision-recall": (grid[1:], precision[reached]),
        "calibration": (np.array([risks[t].mean() for t in tenths]), np.array([labels[t].mean() for t in tenths])),
        "decision": (thresholds, np.array(benefit)),
    }
