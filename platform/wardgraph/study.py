"""A task laid over a dataset: the labelled windows that models learn from and are judged on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wardgraph.arrays import Flags
from wardgraph.eligibility import reasons
from wardgraph.models import model_class
from wardgraph.models.base import Model
from wardgraph.models.samples import Folds, Samples
from wardgraph.splits import Split
from wardgraph.stays import NEVER, Stays
from wardgraph.tasks import Task
from wardgraph_cypher.errors import InputError

_FEWEST_DEATHS = 10


def new_model(kind: str, task: Task, settings: dict[str, Any]) -> Model:
    return model_class(kind)(**task.settings_for(kind) | settings)


@dataclass(frozen=True)
class Study:
    """`features` are those that the model may use. If there are none, it may use any."""

    task: Task
    stays: Stays
    samples: Samples
    features: tuple[str, ...] = ()

    @classmethod
    def of(cls, task: Task, stays: Stays, dataset: str) -> Study:
        """The task's windows of adults whose outcome is known, or the reason that there are none."""
        died = stays.columns["outcome"] == "death"
        if (task.is_timed or task.retrospective) and died.any() and (stays.ended_at[died] == NEVER).all():
            raise InputError(
                f"Task {task.name!r} needs times of death, and dataset {dataset!r} has none. Use --task hospital-48h."
            )
        if len(stays) and stays.is_child.all():
            raise InputError(f"Every patient of dataset {dataset!r} is a child, and models are for adults.")
        windows = task.study_windows(stays)
        windows = windows[~windows.is_child]
        samples = Samples(windows, task.labels(stays, windows))
        samples = samples[np.isfinite(samples.labels.sum(axis=1))]
        if not len(samples):
            hint = " None has an ICU visit." if len(stays) and (task.clock_start(stays) == NEVER).all() else ""
            raise InputError(f"No closed stay of dataset {dataset!r} reaches a prediction time of {task.name!r}.{hint}")
        return cls(task, stays, samples, tuple(task.settings_for("all").get("features", ())))

    def using(self, features: Sequence[str]) -> Study:
        """The same study for a model with these features. It can score only the windows that have some of them."""
        return self if tuple(features) == self.features else replace(self, features=tuple(features))

    @cached_property
    def patient(self) -> NDArray[Any]:
        """Of each sample."""
        return self.stays.columns["patient"][self.samples.windows.stay]

    @cached_property
    def scorable(self) -> Flags:
        """The samples that a ward would get a risk for. No others are learned from or judged on."""
        return reasons(self.samples.windows, self.task, self.features or None) == ""

    def scorable_by(self, model: Model, rows: Flags) -> Flags:
        """Of the samples that `rows` marks, those that a fitted model can score from the features that it has met."""
        scorable = rows.copy()
        scorable[rows] = reasons(self.samples.windows[rows], self.task, model.features) == ""
        return scorable

    @cached_property
    def never_in_icu(self) -> Flags:
        """The stays that the task does not cover because they have no ICU visit."""
        return self.task.clock_start(self.stays) == NEVER

    @cached_property
    def died(self) -> pd.Series[float]:
        """By patient: 1 if any window that can be scored is labelled a death, and NaN if none can be scored."""
        return pd.Series(self.samples.labels[:, -1]).where(self.scorable).groupby(self.patient).max()

    def counts(self, split: Split) -> pd.DataFrame:
        """Patients with usable data, and their deaths, by role."""
        patients = self.died.groupby(split.roles.reindex(self.died.index).fillna("not in the split").rename("role"))
        return pd.DataFrame({"patients": patients.count(), "deaths": patients.sum().astype(int)})

    def folds(self, split: Split) -> Folds:
        """What a model learns from, or the reason that it is too little."""
        learning = self.counts(split).reindex(["train", "validation"], fill_value=0)
        deaths, survivors = learning["deaths"], learning["patients"] - learning["deaths"]
        for outcome, each in (("deaths", deaths), ("survivors", survivors)):
            if each.sum() < _FEWEST_DEATHS or not each.all():
                raise InputError(
                    f"Training needs at least {_FEWEST_DEATHS} {outcome}, some in each of train and validation. For "
                    f"task {self.task.name!r} there are {each['train']} and {each['validation']}."
                )
        fold = pd.Series(self.patient).map(split.fold).to_numpy(float)
        used = self.scorable & np.isfinite(fold)
        folds = Folds(self.samples[used], fold[used].astype(np.int64), split.folds)
        if split.folds > 1:
            return folds
        # These validation patients teach the model no features, and it cannot score from those that only they have.
        learned = folds.learned().windows.features_seen()
        inputs = [feature for feature in learned if not self.features or feature in self.features]
        return folds[reasons(folds.samples.windows, self.task, inputs) == ""]
