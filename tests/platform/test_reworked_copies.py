"""A copy of the training stays never passes for other people, whatever was done to it. These stays are in memory."""

import numpy as np
import pandas as pd
import pytest

from tests.support import T0, stay_row, stays_of
from wardgraph.recognition.roster import Roster
from wardgraph.splits import known_roles, learned_from
from wardgraph_cypher.times import HOUR, MINUTE
from wardgraph_etl.datasets import Dataset

PATIENTS = 200
TIMES = 10
FEATURES = {
    "heart_rate": (85, 12, 0),
    "systolic_bp": (120, 12, 0),
    "respiratory_rate": (18, 3, 0),
    "temperature": (37, 0.5, 1),
    "creatinine": (1.2, 0.25, 2),
    "glucose": (130, 20, 0),
    "sodium": (139, 3, 0),
}
# How many of the other unit's last digit make one of ours.
OTHER_UNITS = {"creatinine": 88.4, "glucose": 10 / 18.016, "temperature": 18}


def hospital(seed, regular=True):
    """A row a value. Patients are numbered from 1, and `minute` counts from admission."""
    random = np.random.default_rng(seed)
    patient = np.repeat(np.arange(1, PATIENTS + 1), TIMES)
    row = np.tile(np.arange(TIMES), PATIENTS)
    minute = 120 + 240 * row + (0 if regular else random.integers(0, 240, len(row)))
    times = pd.DataFrame({"patient": patient, "row": row, "minute": minute})
    parts = [
        times.assign(feature=feature, value=random.normal(mean, spread, len(row)).round(decimals))
        for feature, (mean, spread, decimals) in FEATURES.items()
    ]
    return pd.concat(parts, ignore_index=True)


def as_stays(table, prefix="", admitted_at=T0):
    """The stays have no age or weight, so only their ids and values can tell."""
    values = {}
    for row in table.sort_values(["patient", "minute"]).itertuples():
        time = admitted_at + row.minute * MINUTE
        values.setdefault(f"{prefix}{row.patient}", []).append((row.feature, time, time, row.value))
    return stays_of(*(stay_row(own, admitted_at, id=f"d/{name}", patient=name) for name, own in values.items()))


def dataset(name):
    return Dataset(name, "table", f"table/{name}", False, False, None, False, False)


def roster_of(table):
    stays = as_stays(table)
    roles = pd.Series("train", index=stays.table["patient"])
    return Roster.load(Roster.of(roles, dataset("first"), stays).save())


def with_rows_between(table):
    others = table.groupby("feature")["value"].transform(np.random.default_rng(0).permutation)
    return pd.concat([table, table.assign(minute=table["minute"] + 60, value=others)])


def in_other_units(table):
    table = table[table["feature"].isin(OTHER_UNITS)]
    factor = table["feature"].map(OTHER_UNITS)
    return table.assign(value=(table["value"] * factor).round() / factor)


def with_admission_moved(table):
    return table.assign(minute=table["minute"] + 240)


def averaged(table):
    table = table.assign(minute=(table["minute"] // 720 + 1) * 720)
    return table.groupby(["patient", "feature", "minute"], as_index=False)["value"].mean()


RECOGNISED = {
    "first rows dropped": lambda table: table[table["row"] >= 2],
    "last rows kept": lambda table: table[table["row"] >= 5],
    "every second row": lambda table: table[table["row"] % 2 == 1],
    "cells blank": lambda table: table.sample(frac=0.7, random_state=0),
    "rows between": with_rows_between,
    "other units": in_other_units,
}
REWORKED = {
    "a tenth of the cells": lambda table: table.sample(frac=0.1, random_state=0),
    "admission moved and cells blank": lambda table: with_admission_moved(table).sample(frac=0.5, random_state=0),
    "admission moved and other units": lambda table: with_admission_moved(in_other_units(table)),
    "averaged": averaged,
}


@pytest.fixture(scope="module")
def roster():
    return roster_of(hospital(1))


@pytest.mark.parametrize("prefix", ["", "MRN"])
@pytest.mark.parametrize("change", RECOGNISED)
def test_patients_are_recognised_from_the_rows_that_remain(roster, change, prefix):
    copy = as_stays(RECOGNISED[change](hospital(1)), prefix, T0 + 1000 * HOUR)
    assert learned_from(roster, dataset("copy"), copy).sum() == PATIENTS


@pytest.mark.parametrize("change", REWORKED)
def test_nobody_in_a_copy_that_is_past_recognising_is_unseen(roster, change):
    roles = known_roles(roster, dataset("copy"), as_stays(REWORKED[change](hospital(1)), "MRN"))
    assert set(roles) - {"train"} == {"unverified"}


def test_a_reworked_copy_under_the_old_dataset_name_is_not_unseen_for_its_new_ids(roster):
    copy = as_stays(REWORKED["admission moved and other units"](hospital(1)), "MRN")
    assert "unseen" not in set(known_roles(roster, dataset("first"), copy))


def test_reworked_copies_do_not_hide_among_new_patients(roster):
    copies = REWORKED["admission moved and other units"](hospital(1)).query("patient <= 10")
    pooled = pd.concat([copies, hospital(2).query("patient > 10")])
    assert "unseen" not in set(known_roles(roster, dataset("pooled"), as_stays(pooled, "MRN"))[:10])


@pytest.mark.parametrize("regular", [True, False])
def test_another_hospital_that_numbers_from_1_is_unseen_because_its_values_contradict(regular):
    roles = known_roles(roster_of(hospital(1, regular)), dataset("other"), as_stays(hospital(2, regular)))
    assert roles.tolist() == ["unseen"] * PATIENTS


def test_another_hospital_whose_values_cannot_be_compared_is_unverified(roster):
    later = hospital(2).eval("minute = minute + 10000")
    assert set(known_roles(roster, dataset("other"), as_stays(later))) == {"unverified"}


def test_stays_without_values_are_unverified_on_either_side(roster):
    empty = stays_of(stay_row(id="d/x", patient="x"))
    assert known_roles(roster, dataset("empty"), empty).tolist() == ["unverified"]
    of_empty = Roster.of(pd.Series({"x": "train"}), dataset("empty"), empty)
    assert set(known_roles(of_empty, dataset("first"), as_stays(hospital(1)))) == {"unverified"}
