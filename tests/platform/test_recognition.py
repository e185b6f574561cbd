"""A model knows its training patients again, and says so when it cannot."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest

import wardgraph
from tests.support import one, rows, wipe
from wardgraph.registry import read_model
from wardgraph.selection import select
from wardgraph.splits import known_roles

STAYS = 120
TESTED = 30
ONE_MEMBER = {"members": 1}
LABS = {
    "sodium": (139, 5, 0),
    "potassium": (4.2, 0.5, 1),
    "chloride": (102, 5, 0),
    "glucose": (130, 25, 0),
    "platelets": (230, 50, 0),
    "haemoglobin": (12, 1.5, 1),
    "heart_rate": (90, 14, 0),
    "systolic_bp": (120, 16, 0),
    "temperature": (37, 0.6, 2),
}
SHAPES = {
    "few features often": (["heart_rate", "systolic_bp", "temperature"], 24),
    "many features twice": (list(LABS), 2),
}


def hospital(seed, features, times):
    """A wide table with noise for outcomes. Every hospital has the same ids, and a patient a day."""
    random = np.random.default_rng(seed)
    stays = pd.DataFrame(
        {
            "mrn": [f"MRN{1000 + number}" for number in range(STAYS)],
            "admitted": pd.Timestamp("2020-01-01") + pd.to_timedelta(range(STAYS), "D"),
            "age": random.integers(20, 90, STAYS),
            "weight": random.normal(80, 12, STAYS).round(1),
            "outcome": random.permutation(["death", "discharge"] * (STAYS // 2)),
        }
    )
    table = stays.merge(pd.DataFrame({"time": pd.to_timedelta(range(1, times + 1), "h")}), how="cross")
    table["time"] += table["admitted"]
    for feature in features:
        mean, spread, decimals = LABS[feature]
        table[feature] = random.normal(mean, spread, len(table)).round(decimals)
    return table


def renumbered(table):
    """The old ids, dealt to other patients."""
    ids = table["mrn"].unique()
    return table.assign(mrn=table["mrn"].map(dict(zip(ids, np.roll(ids, 7), strict=True))))


def shifted(table):
    return table.assign(
        **{column: table[column] + pd.Timedelta(days=500, minutes=7) for column in ("admitted", "time")}
    )


def corrected(table):
    return table.assign(age=table["age"] - 1, weight=table["weight"] + 2)


def load_and_train(graph, table, name):
    wardgraph.load_table(graph, table, name, timezone="UTC")
    return wardgraph.train(graph, "logistic", name, name, "hospital-48h", test=TESTED / STAYS, settings=ONE_MEMBER)


def evaluated(graph, model, table, name):
    wardgraph.load_table(graph, table, f"{model}-{name}", timezone="UTC")
    result = wardgraph.evaluate(graph, model, f"{model}-{name}")
    return result.protocol, result.stays


def roles(graph, model, dataset):
    """By patient."""
    selection = select(graph, dataset)
    stays = selection.read()
    found = known_roles(read_model(graph, model).roles, selection.dataset, stays)
    return found.groupby(stays.table["patient"]).first()


@pytest.fixture(scope="module")
def graph(connection, small_hpo):
    wipe(connection)
    wardgraph.load_hpo(connection, small_hpo)
    return connection


@pytest.fixture(scope="module", params=SHAPES)
def trained(graph, request):
    """The name of a model and of its dataset, and that dataset's table."""
    name = request.param.replace(" ", "-")
    table = hospital(0, *SHAPES[request.param])
    load_and_train(graph, table, name)
    return name, table


CHANGES = {
    "name": lambda table: table,
    "columns": lambda table: table.drop(columns=["weight", "heart_rate"]),
    "statics": corrected,
    "everything": lambda table: shifted(corrected(renumbered(table))).drop(columns="heart_rate"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_only_the_test_patients_of_a_changed_copy_are_evaluated(graph, trained, change):
    name, table = trained
    assert evaluated(graph, name, CHANGES[change](table), change) == ("test", TESTED)


def test_patients_are_known_after_a_round_trip_through_meds_and_their_risks_are_marked(graph, trained, tmp_path):
    name, _ = trained
    wardgraph.export_meds(graph, tmp_path / "meds", name)
    wardgraph.load_meds(graph, tmp_path / "meds", f"{name}-meds")
    result = wardgraph.evaluate(graph, name, f"{name}-meds")
    assert result.protocol == "test"
    columns = ["n", "deaths", "auroc"]
    pd.testing.assert_frame_equal(result.metrics[columns], wardgraph.evaluate(graph, name).metrics[columns])
    wardgraph.score(graph, f"{name}-meds", name, backfill=True)
    marked = "RETURN COUNT { (:Stay {dataset: $d})-[:HAS_RISK]->({trained_on: true}) }"
    assert one(graph, marked, d=f"{name}-meds") == STAYS - TESTED


def test_another_hospital_with_the_same_ids_and_dates_is_unseen_even_when_pooled_with_the_first(graph, trained):
    name, table = trained
    other = hospital(1, *SHAPES[name.replace("-", " ")])
    assert evaluated(graph, name, other, "other") == ("unseen", STAYS)
    pooled = pd.concat([other, table.assign(mrn="old-" + table["mrn"])], ignore_index=True)
    assert evaluated(graph, name, pooled, "pooled") == ("unseen", STAYS + TESTED)


def test_with_one_coarse_value_a_stay_ids_settle_it_or_nothing_does(graph):
    table = hospital(0, ["sodium"], 1)
    load_and_train(graph, table, "thin")
    assert evaluated(graph, "thin", shifted(corrected(table)), "corrected") == ("test", TESTED)
    assert evaluated(graph, "thin", renumbered(table), "renumbered") == ("unverified", STAYS)
    assert "far too good" in wardgraph.evaluate(graph, "thin", "thin-renumbered").warnings[0]
    assert wardgraph.evaluate(graph, "thin").warnings == []
    assert wardgraph.retrain(graph, "thin-renumbered", "thin").protocol == "unverified"


def test_a_copy_that_shares_no_feature_and_no_id_is_unverified(graph, trained):
    name, table = trained
    bare = renumbered(table)[["mrn", "admitted", "age", "outcome", "time"]].assign(lactate=2.0)
    wardgraph.load_table(graph, bare, f"{name}-bare", timezone="UTC")
    assert set(roles(graph, name, f"{name}-bare")) == {"unverified"}


def test_the_evaluation_of_a_model_of_a_hindsight_cohort_says_so(graph):
    wardgraph.load_table(graph, hospital(0, ["sodium"], 1), "closed", timezone="UTC")
    wardgraph.create_cohort(
        graph, "ended", "closed", cypher="MATCH (s:Stay {dataset: $dataset})-[:OUTCOME]->() RETURN s"
    )
    wardgraph.train(graph, "logistic", "closed", "ended", "hospital-48h", settings=ONE_MEMBER, cohort="ended")
    [warning] = wardgraph.evaluate(graph, "ended").warnings
    assert "cohort 'ended', which was chosen with hindsight" in warning


def test_a_model_of_format_1_says_unseen_only_where_ids_settle_it(graph):
    table = hospital(0, ["sodium"], 1)
    load_and_train(graph, table, "old")
    learned = {f"table/old/{patient}": "train" for patient in table["mrn"][:100]}
    marks = {hashlib.sha256(text.encode()).hexdigest()[:20]: role for text, role in learned.items()}
    rows(graph, "MATCH (:Model {id: 'old'})-->(w:Weights) SET w.format = 1, w.roles = $m", m=json.dumps(marks))
    own = wardgraph.evaluate(graph, "old")
    assert (own.protocol, own.stays, own.population_change) == ("unseen", STAYS - 100, None)
    assert evaluated(graph, "old", table.drop(columns="weight"), "copy") == ("unverified", STAYS)


def test_mimic4_patients_are_known_in_its_meds_edition(graph, real_data):
    wardgraph.load_mimic4(graph, real_data / "mimic4-demo", "mimic4")
    wardgraph.load_meds(graph, real_data / "mimic4-demo-meds", "mimic4-meds")
    wardgraph.train(graph, "logistic", "mimic4", "mimic4", settings=ONE_MEMBER)
    in_meds = roles(graph, "mimic4", "mimic4-meds")
    assert len(in_meds) == 10 and set(in_meds) <= {"train", "validation"}
    assert in_meds.to_dict() == roles(graph, "mimic4", "mimic4")[in_meds.index].to_dict()


def test_patients_of_hourly_eicu_are_known_in_eicu_itself(graph, real_data, pytestconfig):
    tables = [real_data / "eicu-demo-hourly" / name for name in ("sta.parquet", "dyn.parquet")]
    mapping = pytestconfig.rootpath / "docs/examples/eicu-hourly.toml"
    wardgraph.load_table(graph, [*tables, real_data / "eicu-demo/patient.csv.gz"], "hourly", mapping)
    wardgraph.load_eicu(graph, real_data / "eicu-demo", "eicu")
    wardgraph.train(graph, "logistic", "hourly", "hourly", "hospital-48h", test=0.2, settings=ONE_MEMBER)
    in_hourly = roles(graph, "hourly", "hourly")
    in_eicu = roles(graph, "hourly", "eicu")
    assert (in_hourly == "train").sum() > 300
    assert in_eicu.to_dict() == in_hourly.reindex(in_eicu.index, fill_value="unseen").to_dict()


def test_deleting_patients_erases_their_values_from_a_model_that_still_leaves_them_out(graph):
    def stays_with_values():
        roster = read_model(graph, "erased").roles
        fields = [*roster.landmarks, *roster.ranges]
        return np.hstack([field != 0 for field in fields]).any(axis=1).sum()

    table = hospital(5, *SHAPES["few features often"])
    other = hospital(6, *SHAPES["few features often"])
    load_and_train(graph, table, "erased")
    assert stays_with_values() == STAYS
    wardgraph.delete_dataset(graph, "erased", "MRN1003")
    assert stays_with_values() == STAYS - 1
    assert evaluated(graph, "erased", other, "other") == ("unseen", STAYS)

    wardgraph.delete_dataset(graph, "erased")
    assert stays_with_values() == 0
    assert evaluated(graph, "erased", renumbered(table), "copy") == ("test", TESTED)
    assert wardgraph.evaluate(graph, "erased", "erased-other").protocol == "unverified"
