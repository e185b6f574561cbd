"""Loading files again, when they now read differently, leaves what a clean load would."""

import os
import random
from dataclasses import dataclass

import pandas as pd
import pytest

import wardgraph
from tests.contents import contents, forget_receipts
from tests.support import T0, load_rows, one, rows, snapshot
from wardgraph_cypher.times import DAY, HOUR
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.loading import add, load
from wardgraph_etl.repair import rebuilding
from wardgraph_etl.staging import Source

# More seeds make a longer search.
SEEDS = range(int(os.environ.get("WARDGRAPH_REPAIR_SEEDS", "1")))


@dataclass(frozen=True)
class File:
    """A file's digest, and the rows of the staging tables that one reading of it gives."""

    digest: str
    tables: dict


def source(*files, mapping="first"):
    def stage(staging):
        staging.inputs["(mapping)"] = mapping
        for number, file in enumerate(files):
            name = f"{mapping}-{'abcdefghij'[number]}.csv"
            staging.inputs[name] = file.digest
            for table, given in file.tables.items():
                if given:
                    staging.add(table, pd.DataFrame(given, dtype=object).assign(file=name, line=range(len(given))))

    return Source("test", "test", stage, mapping="{}", icu_recorded=False)


def load_files(graph, dataset, *files, mapping="first"):
    return load(graph, source(*files, mapping=mapping), dataset, allow_loss=True)


def value(stay, feature, hour, size):
    return {"stay": stay, "item": feature, "unit": None, "measured_at": T0 + hour * HOUR, "value": size}


def admission(stay, patient=None, hour=0, **facts):
    return {"stay": stay, "patient": patient or f"p{stay}", "admitted_at": T0 + hour * HOUR} | facts


def ending(stay, outcome, hour):
    return {"stay": stay, "outcome": outcome, "ended_at": T0 + hour * HOUR}


def labs(digest, *values):
    return File(digest, {"measurements": list(values)})


def sizes(graph, dataset, stay, feature):
    stored = contents(graph, dataset)[stay]["values"]
    return [size for key in sorted(stored) if key[0] == feature for _, report in stored[key] for size in report]


def random_reading(chance, digest, admits, stays):
    """A few rows of every table. Their small ranges make files repeat, correct and contradict one another."""

    def some(share):
        return [stay for stay in stays if chance.random() < share]

    def described(stay):
        facts = {"age": chance.choice([None, 9, 50, 70]), "sex": chance.choice([None, "male", "female"])}
        return admission(stay, chance.choice("pq"), chance.choice([0, 1, 3]), **facts)

    def visit(stay):
        left_at = chance.choice([None, T0 + DAY])
        return {"stay": stay, "unit": chance.choice(["MICU", "SICU"]), "entered_at": T0 + HOUR, "left_at": left_at}

    def code(stay):
        known_at = chance.choice([None, T0])
        return {"stay": stay, "system": "icd10", "code": chance.choice(["I509", "C780"]), "known_at": known_at}

    features = {"potassium": [2.5, 4, 7], "sodium": [120, 140]}
    tables = {
        "stays": [described(stay) for stay in (stays if admits else some(0.3))],
        "outcomes": [ending(s, chance.choice(["death", "discharge"]), chance.choice([4, 9])) for s in some(0.3)],
        "units": [visit(stay) for stay in some(0.3)],
        "diagnoses": [code(stay) for stay in some(0.3)],
        "measurements": [
            value(stay, feature, hour, chance.choice(options))
            for stay in stays
            for feature, options in features.items()
            for hour in (2, 3, 6)
            if chance.random() < 0.4
        ],
    }
    return File(digest, tables)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_history_with_some_files_repaired_equals_that_history_read_rightly(graph, seed):
    chance = random.Random(seed)
    stays = list("12345678")
    right = {name: random_reading(chance, name, name == "a", stays) for name in "abcde"}
    misread = chance.sample(sorted(right), 2)
    wrong = right | {name: random_reading(chance, name, name == "a", stays) for name in misread}
    for file in (*right.values(), *wrong.values()):
        if file.digest in "be":
            # Two files of one load that both gave outcomes or ages could be repaired only together.
            file.tables["outcomes"].clear()
            file.tables["stays"][:] = [row | {"age": None} for row in file.tables["stays"]]
    wrong[misread[0]].tables["stays"].append(admission("made by the fault"))
    history = [("ab", None), ("c", T0 + 2 * DAY), ("de", None)]
    for dataset, readings in (("clean", right), ("repaired", wrong)):
        for names, arrival in history:
            add(graph, source(*map(readings.get, names)), dataset, read_catalogue(), arrival)
    assert contents(graph, "repaired") != contents(graph, "clean")

    again = [*misread, chance.choice(sorted(right.keys() - misread))]
    chance.shuffle(again)
    cut = chance.randint(1, 3)
    for names in filter(None, [again[:cut], again[cut:]]):
        load_files(graph, "repaired", *map(right.get, names), mapping="mended")
    assert contents(graph, "repaired") == contents(graph, "clean")

    before = snapshot(graph, without="Term|Migration|Run")
    account = load_files(graph, "repaired", *right.values(), mapping="mended")
    assert (account.new_values, account.removed_values, account.repaired_stays) == (0, 0, 0)
    assert snapshot(graph, without="Term|Migration|Run") == before


def test_a_mended_mapping_repairs_values_stays_clock_and_cohorts(graph):
    stays = pd.DataFrame({"stay": ["1", "2"], "admitted_at": "2024-03-01 08:00", "left": [1, 0], "age": [60, 70]})
    labs = pd.DataFrame({"stay": ["1", "2"], "time": "2024-03-01 09:00", "Krea": [8.8, 17.7]})
    files = {"stays": stays, "labs": labs}

    def mapping(unit, left):
        rules = {
            "stays": {"columns": {"left": left}, "outcomes": {"death": 1, "discharge": 0}},
            "labs": {"columns": {"Krea": {"feature": "creatinine", "unit": unit}}},
        }
        return {"files": rules}

    wardgraph.load_table(graph, files, "own", mapping("mg/dL", "outcome"), "UTC")
    wardgraph.create_cohort(graph, "raised", "own", cypher="MATCH (s:Stay)-[:HAS_PHENOTYPE]->() RETURN s")
    assert wardgraph.cohort_report(graph, "raised").stays == 2

    mended = mapping("mg/L", "ignore")
    account = wardgraph.load_table(graph, files, "own", mended, "Europe/Berlin")
    counts = (account.new_values, account.corrected_values, account.removed_values, account.repaired_stays)
    assert counts == (2, 0, 2, 2)
    assert (account.deaths, account.open_stays, wardgraph.cohort_report(graph, "raised").stays) == (0, 2, 1)
    wardgraph.load_table(graph, files, "clean", mended, "Europe/Berlin")
    assert contents(graph, "own") == contents(graph, "clean")


def test_a_mended_features_file_leaves_one_value_for_a_time(graph, tmp_path):
    given = {"stays": [admission("1")], "measurements": [value("1", "creatinine", 1, 100) | {"unit": "lab units"}]}
    for factor in (0.1, 0.01):
        (tmp_path / "features.toml").write_text(f'[creatinine]\nconversions = {{"lab units" = {factor}}}')
        load_rows(graph, features=tmp_path / "features.toml", **given)
    assert rows(graph, "MATCH (x:Series) RETURN x.values, x.known") == [([1], None)]
    assert one(graph, "RETURN COUNT { ()-[:HAS_PHENOTYPE]->() }") == 0


def test_an_old_file_beside_new_ones_keeps_what_it_gave_and_a_new_value_is_a_correction(graph):
    patients = pd.DataFrame({"patient": ["p", "q"], "sex": "female"})
    by_patient = pd.DataFrame({"patient": ["p", "q"], "time": "2024-03-01 09:00", "potassium": [7, 5]})

    def load_with(stay, patient, **more):
        stays = pd.DataFrame({"stay": [stay], "patient": patient, "admitted_at": "2024-03-01 08:00"})
        files = {"patients": patients, "labs": by_patient, "stays": stays} | more
        return wardgraph.load_table(graph, files, "d", timezone="UTC", allow_loss=True)

    load_with("1", "p")
    account = load_with("2", "q", later=pd.DataFrame({"stay": ["1"], "time": "2024-03-01 09:00", "potassium": 4}))
    assert (account.new_values, account.corrected_values, account.repaired_stays) == (2, 1, 0)
    assert (sizes(graph, "d", "1", "potassium"), sizes(graph, "d", "2", "potassium")) == ([7, 4], [5])
    assert rows(graph, "MATCH (s:Stay) RETURN s.sex") == [("female",), ("female",)]


def test_a_stay_that_only_the_fault_made_goes_unless_it_has_risks_or_other_files_values(graph):
    made = ["plain", "scored", "measured"]
    wrong = {"stays": [admission(stay) for stay in made], "measurements": [value(s, "sodium", 1, 120) for s in made]}
    load_files(graph, "d", File("a", wrong))
    load_files(graph, "d", labs("b", value("measured", "potassium", 1, 4)))
    rows(graph, "MATCH (s:Stay {id: 'd/scored'}) CREATE (s)-[:HAS_RISK]->(:Risk {stay: s.id, probability: 0.5})")

    load_files(graph, "d", File("a", {"stays": [admission("real")]}), mapping="mended")
    found = contents(graph, "d")
    assert found.keys() == {"patients", "real", "scored", "measured"}
    assert found["patients"] == [("pmeasured",), ("preal",), ("pscored",)]
    assert list(found["measured"]["values"]) == [("potassium", T0 + HOUR)]
    scored = found["scored"]["stay"]
    assert scored["repaired"] and "repaired" not in found["measured"]["stay"]
    assert scored["withdrawn"] and not scored["open"] and scored["ended_at"] == scored["admitted_at"]
    assert not found["scored"]["values"] and one(graph, "MATCH (:Stay)-->(r:Risk) RETURN r.probability") == 0.5

    load_files(graph, "d", File("c", {"stays": [admission("scored", hour=5)]}))
    revived = "MATCH (s:Open {id: 'd/scored'}) RETURN s.withdrawn, s.ended_at, s.admitted_at.epochMillis"
    assert rows(graph, revived) == [(None, None, T0 + 5 * HOUR)]


@pytest.mark.parametrize("untraced", [False, True])
def test_a_repair_that_is_stopped_is_finished_by_running_it_again(graph, monkeypatch, untraced):
    def reading(stays, size):
        values = [value(stay, "sodium", 1, size) for stay in stays]
        return File("a", {"stays": [admission(stay) for stay in stays], "measurements": values})

    load_files(graph, "d", reading("123", 120))
    if untraced:
        forget_receipts(graph)
    replay = rebuilding.replay

    def stopping_at_the_second_stay(*given):
        corrected = replay(*given)
        if "d/2" in given[-1]:
            raise KeyboardInterrupt
        return corrected

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rebuilding, "_BATCH_STAYS", 1)
        patch.setattr(rebuilding, "replay", stopping_at_the_second_stay)
        load_files(graph, "d", reading("12", 140), mapping="mended")
    assert [sizes(graph, "d", stay, "sodium") for stay in "123"] == [[140], [120], [120]]
    assert not wardgraph.list_datasets(graph)["ready"].item()

    load_files(graph, "d", reading("12", 140), mapping="mended")
    load_files(graph, "clean", reading("12", 140))
    assert contents(graph, "d") == contents(graph, "clean")
    assert wardgraph.list_datasets(graph)["ready"].all()


def test_loads_without_receipts_are_repaired_as_far_as_is_certain_and_wholly_once_all_are_read_again(graph, caplog):
    def first(sodium, lactate, outcome):
        values = [value("1", "sodium", 1, sodium), value("1", "lactate", 1, lactate), value("1", "potassium", 1, 7)]
        return File("a", {"stays": [admission("1")], "outcomes": [ending("1", outcome, 9)], "measurements": values})

    second = labs("b", value("1", "potassium", 1, 4), value("1", "sodium", 2, 125), value("1", "sodium", 3, 135))
    third = labs("c", value("1", "sodium", 2, 126))
    right = first(sodium=140, lactate=1, outcome="discharge")
    for file in (first(sodium=130, lactate=9, outcome="death"), second):
        load_files(graph, "d", file)
    forget_receipts(graph)
    load_files(graph, "d", third)

    account = load_files(graph, "d", right, mapping="mended")
    # The second load had no lactate and no outcome. It had sodium from 125 to 135, so the 130 may be its own.
    assert account.deaths == 0 and sizes(graph, "d", "1", "lactate") == [1]
    assert sizes(graph, "d", "1", "sodium") == [130, 125, 126, 135]
    assert sizes(graph, "d", "1", "potassium") == [7, 4]
    assert "only partly repaired" in caplog.text and "load 2." in caplog.text
    assert account.adjusted["note"].str.contains("only partly repaired").any()

    caplog.clear()
    load_files(graph, "d", second, mapping="mended")
    for file in (right, second, third):
        load_files(graph, "clean", file)
    assert contents(graph, "d") == contents(graph, "clean")
    assert "partly" not in caplog.text
