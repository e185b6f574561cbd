"""Who trains, who validates and who tests. Splits are by patient, across admissions."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from wardgraph.arrays import Flags
from wardgraph.recognition.id_roster import IdRoster
from wardgraph.recognition.roles import Role, role_names
from wardgraph.recognition.roster import Roster
from wardgraph.stays import Stays
from wardgraph.tasks import Task
from wardgraph_cypher.errors import InputError
from wardgraph_etl.datasets import Dataset
from wardgraph_etl.sources.table import read_columns

ROLES = ("train", "validation", "test")
_OTHER_NAMES = {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "tuning": "validation",
    "held_out": "test",
}
_INNER_FOLDS = 6
Table = Path | str | pd.DataFrame


@dataclass(frozen=True)
class Split:
    """By patient: a role, and for those who train or validate, a fold as `samples.Folds` has it."""

    roles: pd.Series[str]
    fold: pd.Series[int]
    folds: int


def known_roles(roster: Roster | IdRoster, dataset: Dataset, stays: Stays) -> pd.Series[str]:
    """Each stay's patient's role in training a model: one of `ROLES`, "unseen", or "unverified" if it cannot be told.

    Give it stays with their values, and as many at once as are to hand: they are evidence about each other.
    """
    return pd.Series(role_names(roster.roles_of(dataset, stays)), dtype=object)


def learned_from(roster: Roster | IdRoster, dataset: Dataset, stays: Stays) -> Flags:
    """Mark the stays of the patients that a model is known to have been trained or calibrated on."""
    return np.isin(roster.recognise(dataset, stays), [Role.TRAIN, Role.VALIDATION])


def draw_test(died: pd.Series[float], share: float, seed: int) -> pd.Series[str]:
    """Roles for the patients in the index of `died`: that share of those who died, and of the others, test."""
    roles = pd.Series("train", index=died.index)
    for stratum in _strata(died, seed):
        roles[stratum[: int(np.ceil(share * len(stratum)))]] = "test"
    return roles


def draw_folds(died: pd.Series[float], count: int, seed: int) -> pd.Series[int]:
    """Folds of equal size, with equal deaths."""
    order = [patient for stratum in _strata(died, seed) for patient in stratum]
    return pd.Series(np.arange(len(order)) % count, index=order)


def complete(roles: pd.Series[str], died: pd.Series[float], task: Task, seed: int) -> Split:
    """Validation patients that the roles or the task name are never learned from. Otherwise, folds take turns."""
    roles = roles[roles.index.isin(died.index)].copy()
    if roles.empty:
        raise InputError(f"The split names none of this dataset's patients, such as {died.index[0]!r}.")
    learners = died[roles.index[roles == "train"]]
    if task.validation_deaths and not (roles == "validation").any():
        for stratum in _strata(learners, seed + 1)[:2]:
            roles[stratum[: min(task.validation_deaths, len(stratum) // 2)]] = "validation"
    if (roles == "validation").any():
        return Split(roles, roles[roles != "test"].map({"train": -1, "validation": 0}), 1)
    fold = draw_folds(learners, _INNER_FOLDS, seed + 1)
    roles[fold.index[fold == 0]] = "validation"
    return Split(roles, fold, _INNER_FOLDS)


def read_split(split: Table, or_folds: bool = False) -> pd.Series[str]:
    """By patient source id, from a table of `patient,split` or, if allowed, `patient,fold`. The name says which."""
    where = "The split" if isinstance(split, pd.DataFrame) else split
    table = _split_table(split, or_folds)
    name = table.columns[1]
    patients, parts = table.iloc[:, 0], table[name].str.lower().str.removesuffix(".0")
    for line, patient in patients[patients.str.fullmatch(r"\d\.\d+[eE]\+\d+")].items():
        raise InputError(f"{where}, line {line}: a spreadsheet has rounded the id {patient!r}. Save the ids as text.")
    if name == "split":
        parts = parts.replace(_OTHER_NAMES)
        for line, role in parts[~parts.isin(ROLES)].items():
            raise InputError(f"{where}, line {line} has the split {role!r}. Use train, validation or test.")
    for line in patients.index[(patients == "") | (parts == "")]:
        raise InputError(f"{where}, line {line} has no patient or no {name}.")
    pairs = pd.DataFrame({"patient": patients, name: parts}).drop_duplicates()
    for patient in pairs["patient"][pairs["patient"].duplicated()]:
        raise InputError(f"{where} puts patient {patient!r} in two {name}s.")
    return pairs.set_index("patient")[name]


def _split_table(split: Table, or_folds: bool) -> pd.DataFrame:
    """MEDS calls the patient `subject_id`."""
    errors = []
    for columns in product(["patient", "subject_id"], ["split", "fold"] if or_folds else ["split"]):
        try:
            return read_columns(split, columns, "The split")
        except InputError as error:
            errors.append(error)
    raise InputError(f"{errors[0]} A table of patient,fold would also do.") if or_folds else errors[0]


def _strata(died: pd.Series[float], seed: int) -> list[list[str]]:
    """Those who died, those who did not, and those with no usable data, each shuffled."""
    random = np.random.default_rng(seed)
    return [random.permutation(sorted(died.index[own])).tolist() for own in (died == 1, died == 0, died.isna())]
