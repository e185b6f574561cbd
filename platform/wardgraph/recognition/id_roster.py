"""The record of training patients that models of format 1 have. It knows ids and statics, and no measurements."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wardgraph.arrays import Ints
from wardgraph.recognition.roles import Origin, Role, by_patient
from wardgraph.stays import Stays
from wardgraph_etl.datasets import Dataset

_FACTS = ["patient", "admitted_at", "ended_at", "age", "sex", "height", "weight"]


@dataclass(frozen=True)
class IdRoster:
    """`marks` gives the role under a digest of each patient's id, and under one of each stay's facts.

    `origin` is None if the dataset that the model was trained on has been deleted.
    """

    marks: dict[str, str]
    origin: Origin | None
    simulated: bool

    def recognise(self, dataset: Dataset, stays: Stays) -> Ints:
        """The same as `roles_of`, which here costs no more."""
        return self.roles_of(dataset, stays)

    def roles_of(self, dataset: Dataset, stays: Stays) -> Ints:
        """Give each stay its patient's `Role`. A stay with no mark may have been corrected, unless its id is new."""
        by_id = self._roles([f"{dataset.population}/{patient}" for patient in stays.columns["patient"]])
        rows = stays.table[_FACTS].to_numpy(object)
        by_facts = self._roles(["/".join("" if pd.isna(fact) else str(fact) for fact in row) for row in rows])
        known_by_id = by_id != Role.UNVERIFIED
        roles = np.where(known_by_id, by_id, by_patient(by_facts, stays, np.minimum))
        shares_ids = known_by_id.any() or (self.origin is not None and self.origin.shares_ids(dataset, False))
        if shares_ids or self.simulated != dataset.simulated:
            roles[roles == Role.UNVERIFIED] = Role.UNSEEN
        return roles

    def _roles(self, texts: list[str]) -> Ints:
        marks = (hashlib.sha256(text.encode()).hexdigest()[:20] for text in texts)
        return np.array([Role[self.marks.get(mark, "unverified").upper()] for mark in marks], np.int64)
