"""Train each model on each split, and pool what they say of the test patients."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from wardgraph.alerting import threshold_for
from wardgraph.arrays import Flags, Floats
from wardgraph.knowledge import Knowledge
from wardgraph.models.base import Model
from wardgraph.models.calibration import MIXES
from wardgraph.profiles import profile
from wardgraph.splits import Split, complete, draw_folds, draw_test
from wardgraph.study import Study
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError

log = logging.getLogger(__name__)

_FOLDS = 5


@dataclass(frozen=True)
class Design:
    """How patients are divided. At most one of the first four is set."""

    folds: int | None
    given: pd.Series[str] | None
    test: float | None
    test_from: datetime | str | None
    seed: int

    def splits(self, study: Study) -> tuple[str, list[Split]]:
        """A description, and the splits. No patient is tested in two of them."""
        died, given = study.died, self.given
        if self.test_from is not None:
            text, roles = self._by_time(study, times.to_millis(self.test_from))
        elif given is not None and given.name == "split":
            text, roles = "the given split by patient", [given]
        elif given is None and not self.folds and (share := self.test or study.task.test):
            text, roles = f"{share:.0%} of patients drawn for testing", [draw_test(died, share, self.seed)]
        else:
            fold = draw_folds(died, self.folds or _FOLDS, self.seed) if given is None else given
            roles = [fold.eq(own).map({True: "test", False: "train"}) for own in sorted(fold.unique())]
            text = f"{len(roles)} {'' if given is None else 'given '}folds by patient, with pooled scores"
        return text, [complete(own, died, study.task, self.seed) for own in roles]

    def _by_time(self, study: Study, cut: int) -> tuple[str, list[pd.Series[str]]]:
        """A patient whose stays lie on both sides is in neither, so that nothing learns from after the cut."""
        patients = study.stays.table.groupby("patient")
        later, earlier = patients["admitted_at"].min() >= cut, patients["ended_at"].max() < cut
        roles = later[later | earlier].map({True: "test", False: "train"})
        if not (later.any() and earlier.any()):
            raise InputError("A time split needs patients who had left before that time, and some who came after it.")
        return f"trained on patients gone by {times.to_datetime(cut):%Y-%m-%d %H:%M} UTC, tested on later ones", [roles]


@dataclass
class Trial:
    """One model's verdicts on a study's samples. Those that no split tests, or that it cannot score, stay NaN.

    `called` is samples by horizons by `MIXES`. `alerting` marks risks above their split's alert threshold.
    """

    risks: Floats
    called: Flags
    alerting: Flags
    seconds: float = 0.0
    epochs: list[dict[str, Any]] = field(default_factory=list)

    @property
    def scored(self) -> Flags:
        return np.isfinite(self.risks[:, 0])


def tested(study: Study, splits: list[Split]) -> Flags:
    patients = {patient for split in splits for patient in split.roles.index[split.roles == "test"]}
    return pd.Index(study.patient).isin(patients)


def run_trial(
    name: str, new: Callable[[], Model], study: Study, splits: list[Split], knowledge: Knowledge, alert_rate: float
) -> Trial:
    shape = study.samples.labels.shape
    trial = Trial(np.full(shape, np.nan), np.zeros((*shape, len(MIXES)), bool), np.zeros(shape[0], bool))
    for number, split in enumerate(splits, start=1):
        log.info("Training %s, split %d of %d", name, number, len(splits))
        folds, start = study.folds(split), time.perf_counter()
        model = new().fit(folds, knowledge)
        trial.seconds += time.perf_counter() - start
        trial.epochs = trial.epochs or model.describe().get("epochs", [])
        rows = study.scorable_by(model, tested(study, [split]))
        risks = trial.risks[rows] = model.predict(study.samples.windows[rows])
        trial.called[rows] = risks[:, :, None] >= model.cutoffs
        if study.task.is_rolling:
            rates = profile(model, study.task, folds, study.stays.statics).alert_rates
            trial.alerting[rows] = risks[:, 0] >= threshold_for(rates, alert_rate)
    return trial
