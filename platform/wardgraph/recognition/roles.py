"""What a patient can be to a model, and where the model's patients came from."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wardgraph.stays import Stays
from wardgraph_etl.datasets import Dataset


class Role(IntEnum):
    """Where the evidence gives a patient two roles, the lower one holds.

    A patient is UNSEEN if training is known not to have met them, and UNVERIFIED if that cannot be told.
    """

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    UNVERIFIED = 3
    UNSEEN = 4


@dataclass(frozen=True)
class Origin:
    """The dataset that a model was trained on, as `Dataset` described it."""

    source: str
    population: str
    simulated: bool

    @classmethod
    def of(cls, dataset: Dataset) -> Origin:
        return cls(dataset.source, dataset.population, dataset.simulated)

    def shares_ids(self, dataset: Dataset, any_id_in_common: bool) -> bool:
        """Whether a dataset gives the same people the same ids, going by where it came from."""
        if dataset.population != self.population:
            return False
        # Release 0.1.0 exported MEDS under its source's population even when it gave the patients new numbers.
        through_meds = (dataset.source == "meds") != (self.source == "meds")
        return any_id_in_common or not through_meds


def role_names(roles: NDArray[np.integer]) -> NDArray[Any]:
    return np.array([role.name.lower() for role in Role], object)[roles]


def by_patient(values: NDArray[Any], stays: Stays, combine: np.ufunc) -> NDArray[Any]:
    """Give each stay the `np.minimum` or the `np.maximum` of the values of its patient's stays."""
    patient, patients = pd.factorize(stays.columns["patient"])
    combined = np.empty(len(patients), values.dtype)
    combined[patient] = values
    combine.at(combined, patient, values)
    return combined[patient]
