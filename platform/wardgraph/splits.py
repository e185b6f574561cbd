"""Who trains, who validates and who tests. Splits are by patient, across admissions."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from wardgraph.stays import Stays
from wardgraph_cypher.errors import InputError
from wardgraph_etl.datasets import Dataset
from wardgraph_etl.sources.table import read_columns

ROLES = ("train", "validation", "test")
_VALIDATION_SHARE = 0.15


def patient_marks(dataset: Dataset, stays: Stays) -> "pd.Series[str]":
    """For each stay, a digest of its patient that is the same wherever the same source is loaded."""
    return stays.table["patient"].map(
        lambda patient: hashlib.sha256(f"{dataset.population}/{patient}".encode()).hexdigest()[:20]
    )


def assign_roles(died: "pd.Series[bool]", test: float, given: "pd.Series[str] | None", seed: int) -> "pd.Series[str]":
    """A role for each patient in the index of `died`. Patients that a given split omits get none."""
    random = np.random.default_rng(seed)
    if given is None:
        roles = pd.Series("train", index=died.index)
        roles[_draw(died, test, random)] = "test"
    else:
        roles = given[given.index.isin(died.index)].copy()
        if roles.empty:
            raise InputError(f"The split names none of this dataset's patients, such as {died.index[0]!r}.")
    if not (roles == "validation").any():
        roles[_draw(died[roles.index[roles == "train"]], _VALIDATION_SHARE, random)] = "validation"
    return roles


def read_split(split: Path | str | pd.DataFrame) -> "pd.Series[str]":
    """Roles by patient source id, from a table of `patient,split`."""
    where = "The split" if isinstance(split, pd.DataFrame) else split
    table = read_columns(split, ["patient", "split"], "The split")
    patients, roles = table["patient"], table["split"].str.lower()
    for line, role in roles[~roles.isin(ROLES)].items():
        raise InputError(f"{where}, line {line} has the split {role!r}. Use train, validation or test.")
    for line in patients.index[patients == ""]:
        raise InputError(f"{where}, line {line} has no patient.")
    pairs = pd.DataFrame({"patient": patients, "split": roles}).drop_duplicates()
    for patient in pairs["patient"][pairs["patient"].duplicated()]:
        raise InputError(f"{where} puts patient {patient!r} in two splits.")
    return pairs.set_index("patient")["split"]


def _draw(died: "pd.Series[bool]", share: float, random: np.random.Generator) -> list[str]:
    """That share of those who died, and of those who did not."""
    strata = (sorted(died.index[died == outcome]) for outcome in (True, False))
    return [p for stratum in strata for p in random.permutation(stratum)[: int(np.ceil(share * len(stratum)))]]
