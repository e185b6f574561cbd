"""An export follows the MEDS standard, and loads again with the same stays, outcomes and values."""

import gzip
import json
import shutil
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import wardgraph
from tests.support import T0, load_rows, rows, wipe
from wardgraph.exports import meds
from wardgraph.splits import read_split
from wardgraph_cypher.times import DAY, HOUR

CONTENT = """
    MATCH (p:Patient)-[:HAD_STAY]->(s:Stay {dataset: $d})
    RETURN s.source_id, p.source_id, s.admitted_at, s.ended_at, s:Open, [(s)-[:OUTCOME]->(o) | o.id],
        s.age, s.sex, s.race, s.height, s.weight, s.charlson, s.charlson_on_admission,
        COLLECT { MATCH (s)-[r:IN_UNIT]->(u) RETURN [u.id, r.start, r.end, r.bed] ORDER BY r.start, r.visit, u.id },
        COLLECT { MATCH (s)-[r:DIAGNOSED]->(d) RETURN [d.id, r.known_at] ORDER BY d.id },
        COLLECT {
            MATCH (s)-[:MEASURED]->(x) UNWIND range(0, size(x.times) - 1) AS i
            WITH [x.feature, x.times[i], coalesce(x.known, x.times)[i], x.values[i]] AS row RETURN row ORDER BY row
        }
    ORDER BY s.source_id
"""
RELATIVE = pd.DataFrame(
    {
        "stay": ["1", "2", "3", "4"],
        "patient": ["a", "a", "b", "c"],
        "time (h)": [1, 1, 2, 3],
        "sodium": [140, 150, 131, 135],
        "outcome": ["alive", "expired", "expired", "alive"],
        "ended_at (h)": [90, 30, None, 50],
    }
)


@pytest.fixture(scope="module")
def graph(connection, small_hpo):
    wipe(connection)
    wardgraph.load_hpo(connection, small_hpo)
    return connection


def assert_round_trip(graph, dataset, folder):
    wardgraph.export_meds(graph, folder, dataset)
    account = wardgraph.load_meds(graph, folder, f"{dataset}-back")
    assert rows(graph, CONTENT, d=f"{dataset}-back") == rows(graph, CONTENT, d=dataset) != []
    assert_standard(folder)
    return account


def assert_standard(folder):
    """The rules of MEDS 0.3.3, from the `schema.py` of its package."""
    standard = {"subject_id": pa.int64(), "time": pa.timestamp("us"), "code": pa.string()}
    standard["numeric_value"] = pa.float32()
    subjects = []
    codes = set()
    for path in (folder / "data").iterdir():
        shard = parquet.read_table(path)
        assert shard.select(range(4)).schema == pa.schema(standard)
        events = shard.to_pandas()
        assert events.sort_values(["subject_id", "time"], na_position="first", kind="stable").equals(events)
        assert events["code"][events["time"].isna()].str.startswith("GENDER").all()
        subjects += events["subject_id"].unique().tolist()
        codes |= set(events["code"])
    splits = parquet.read_table(folder / "metadata" / "subject_splits.parquet")
    assert splits.schema == pa.schema({"subject_id": pa.int64(), "split": pa.string()})
    assert sorted(subjects) == sorted(set(splits["subject_id"].to_pylist()))
    assert set(splits["split"].to_pylist()) <= {"train", "tuning", "held_out"}
    assert set(pd.read_parquet(folder / "metadata" / "codes.parquet")["code"]) == codes


def copy_patients(source, target, column, wanted):
    """Copy a published database, keeping only the rows of some patients."""
    target.mkdir()
    for path in source.rglob("*.csv.gz"):
        with gzip.open(path, "rt") as file:
            header = next(file)
            names = header.lower().replace('"', "").strip().split(",")
            if column in names:
                place = names.index(column)
                lines = [
                    line for line in file if line.count(",") > place and line.split(",", place + 1)[place] in wanted
                ]
                (target / path.stem).write_text(header + "".join(lines))
    return target


def test_awkward_stays_survive_in_a_graph_that_lacks_their_features(graph, tmp_path, monkeypatch):
    monkeypatch.setattr(meds, "_SUBJECTS_A_SHARD", 2)
    (tmp_path / "own.toml").write_text('[news]\nunit = "points"\n')
    starts = {"long": 0, "within": 1, "next": 9, "open": 0, "unlabelled": 0, "undated": 0, "disputed": 0}
    stays = [
        {"stay": stay, "patient": "MRN 1" if stay in ("long", "within", "next") else stay, "age": 50.5 + day}
        | {"admitted_at": T0 + day * DAY, "sex": "female", "height": 170.123456789}
        for stay, day in starts.items()
    ]
    outcomes = [
        {"stay": "long", "outcome": "discharge", "ended_at": T0 + 9 * DAY},
        {"stay": "within", "outcome": "death", "ended_at": T0 + 2 * DAY},
        {"stay": "next", "outcome": "discharge", "ended_at": T0 + 9 * DAY},
        {"stay": "unlabelled", "ended_at": T0 + DAY},
        {"stay": "undated", "outcome": "death"},
        {"stay": "disputed", "outcome": "death"},
        {"stay": "disputed", "outcome": "discharge"},
    ]
    units = [
        {"stay": "long", "unit": "ICU//A", "visit": 1, "entered_at": T0, "left_at": T0 + DAY, "bed": "4"},
        {"stay": "long", "unit": "ICU//A", "visit": 2, "entered_at": T0, "left_at": T0},
        {"stay": "long", "unit": "CCU", "entered_at": T0 + HOUR},
    ]
    diagnoses = [
        {"stay": "open", "system": "icd10", "code": "I50"},
        {"stay": "long", "system": "icd9-procedure", "code": "3995", "known_at": T0 + HOUR},
        {"stay": "within", "system": "icd10", "code": "E11", "known_at": T0 + 5 * DAY},
    ]
    measurements = [
        {"stay": "long", "item": "sodium", "measured_at": T0, "known_at": T0 + HOUR, "value": 160.0},
        {"stay": "long", "item": "sodium", "measured_at": T0, "known_at": T0 + DAY, "value": 140.123456789},
        {"stay": "within", "item": "news", "measured_at": T0, "value": 3.0},
        {"stay": "within", "item": "news", "measured_at": T0, "value": 7.0},
    ]
    tables = {"outcomes": outcomes, "units": units, "diagnoses": diagnoses, "measurements": measurements}
    load_rows(graph, "awkward", tmp_path / "own.toml", stays=stays, **tables)
    before = rows(graph, CONTENT, d="awkward")
    wardgraph.export_meds(graph, tmp_path / "out", "awkward")
    assert_standard(tmp_path / "out")

    events = pd.read_parquet(tmp_path / "out" / "data")
    assert events["time"].between(pd.Timestamp(T0, unit="ms"), pd.Timestamp(T0 + 9 * DAY, unit="ms")).sum() == (
        events["time"].count()
    )
    assert events["numeric_value"][events["code"].str.contains("sodium")].dropna().tolist() == [
        pytest.approx(140.12346)
    ]

    wardgraph.delete_dataset(graph, "awkward")
    rows(graph, "MATCH (f:Feature {id: 'news'}) DETACH DELETE f")
    wardgraph.load_meds(graph, tmp_path / "out", "awkward")
    assert rows(graph, CONTENT, d="awkward") == before


def test_a_retracted_value_is_not_exported(graph, tmp_path):
    values = [{"stay": "1", "item": "sodium", "measured_at": T0 + hour * HOUR, "value": 140.0} for hour in (0, 1)]
    load_rows(graph, "retracted", stays=[{"stay": "1", "admitted_at": T0}], measurements=values)
    retract = (
        "MATCH (:Stay {dataset: 'retracted'})-[:MEASURED]->(x) "
        "SET x.known = x.times + $later, x.times = x.times + $time, x.values = x.values + $nan"
    )
    rows(graph, retract, later=T0 + DAY, time=T0, nan=float("nan"))
    wardgraph.export_meds(graph, tmp_path / "out", "retracted")
    events = pd.read_parquet(tmp_path / "out" / "data")
    assert events["time"][events["code"].str.contains("sodium")].tolist() == [pd.Timestamp(T0 + HOUR, unit="ms")]


def test_with_relative_times_a_subject_is_a_stay_and_a_patient_is_in_one_split(graph, tmp_path):
    table = pd.concat(
        [RELATIVE.assign(stay=RELATIVE["stay"] + str(n), patient=RELATIVE["patient"] + str(n)) for n in range(20)]
    )
    wardgraph.load_table(graph, table, "relative")
    assert_round_trip(graph, "relative", tmp_path / "out")
    stays = pd.read_parquet(tmp_path / "out" / "metadata" / "stays.parquet")
    splits = pd.read_parquet(tmp_path / "out" / "metadata" / "subject_splits.parquet")
    by_patient = stays[["subject_id", "patient"]].merge(splits).groupby("patient")["split"]
    assert (len(splits), splits["split"].nunique(), by_patient.nunique().max()) == (80, 3, 1)
    assert len(read_split(tmp_path / "out" / "metadata" / "stays.parquet")) == 60

    (tmp_path / "out" / "metadata" / "stays.parquet").unlink()
    with pytest.raises(wardgraph.InputError, match=r"stays\.parquet is missing"):
        wardgraph.load_meds(graph, tmp_path / "out", "partial")


def test_a_table_with_dates_survives(graph, tmp_path):
    table = RELATIVE.drop(columns=["time (h)", "ended_at (h)"]).assign(time="2024-03-01 08:00")
    wardgraph.load_table(graph, table, "dated", timezone="Europe/Berlin")
    assert_round_trip(graph, "dated", tmp_path / "out")


def test_simulated_stays_survive(graph, tmp_path):
    wardgraph.load_simulated(graph, "simulated", 10)
    assert assert_round_trip(graph, "simulated", tmp_path / "out").simulated
    with pytest.raises(wardgraph.InputError, match="exists"):
        wardgraph.export_meds(graph, tmp_path / "out", "simulated")


def test_physionet2012_survives_with_no_invented_time(graph, real_data, tmp_path):
    with zipfile.ZipFile(real_data / "physionet2012" / "set-a.zip") as archive:
        archive.extractall(tmp_path, sorted(name for name in archive.namelist() if name.endswith(".txt"))[:20])
    shutil.copy(real_data / "physionet2012" / "Outcomes-a.txt", tmp_path)
    assert wardgraph.load_physionet2012(graph, tmp_path / "set-a", "physionet").deaths
    assert_round_trip(graph, "physionet", tmp_path / "out")
    times = pd.read_parquet(tmp_path / "out" / "data")["time"]
    assert times.max() - times.min() <= pd.Timedelta(hours=48)


@pytest.mark.parametrize(("source", "patients"), [("mimic3", {"10006", "10059"}), ("mimic4", {"10004235"})])
def test_mimic_survives(graph, real_data, tmp_path, source, patients):
    folder = copy_patients(real_data / f"{source}-demo", tmp_path / "few", "subject_id", patients)
    getattr(wardgraph, f"load_{source}")(graph, folder, source)
    assert_round_trip(graph, source, tmp_path / "out")


def test_eicu_survives_for_patients_who_left_alive_and_later_died(graph, real_data, tmp_path):
    stays = pd.read_csv(real_data / "eicu-demo" / "patient.csv.gz", dtype=str)
    endings = stays.groupby("uniquepid")["hospitaldischargestatus"].transform("nunique")
    wanted = set(stays["patientunitstayid"][endings > 1].head(12))
    folder = copy_patients(real_data / "eicu-demo", tmp_path / "few", "patientunitstayid", wanted)
    wardgraph.load_eicu(graph, folder, "eicu")
    assert_round_trip(graph, "eicu", tmp_path / "out")


def test_another_tools_meds_survives(graph, real_data, tmp_path):
    events = pd.read_parquet(real_data / "mimic4-demo-meds" / "data" / "tuning" / "0.parquet", dtype_backend="pyarrow")
    (tmp_path / "few" / "data").mkdir(parents=True)
    events[events["subject_id"] == events["subject_id"].min()].to_parquet(tmp_path / "few" / "data" / "0.parquet")
    wardgraph.load_meds(graph, tmp_path / "few", "meds")
    assert_round_trip(graph, "meds", tmp_path / "out")


def test_an_export_of_the_first_format_loads_with_each_stays_own_outcome(graph, tmp_path):
    events = [
        (1, "2000-01-01 00:00", "HOSPITAL_ADMISSION", "lived", None),
        (1, "2000-01-01 00:00", "HOSPITAL_ADMISSION", "died", None),
        (1, "2000-01-02 06:00", "HOSPITAL_DISCHARGE//DIED", "died", False),
        (1, "2000-01-02 06:00", "MEDS_DEATH", None, False),
        (1, "2000-01-09 00:00", "HOSPITAL_DISCHARGE//ALIVE", "lived", False),
        (2, "2000-01-01 00:00", "HOSPITAL_ADMISSION", "undated", None),
        (2, "2001-01-01 00:00", "HOSPITAL_DISCHARGE//DIED", "undated", True),
    ]
    for folder in ("data", "metadata"):
        (tmp_path / folder).mkdir()
    table = pd.DataFrame(events, columns=["subject_id", "time", "code", "hadm_id", "undated"])
    table.astype({"time": "datetime64[us]"}).to_parquet(tmp_path / "data" / "0.parquet")
    (tmp_path / "metadata" / "dataset.json").write_text(json.dumps({"wardgraph": {"relative": True}}))
    wardgraph.load_meds(graph, tmp_path, "old")
    outcomes = "MATCH (s:Stay {dataset: 'old'})-[:OUTCOME]->(o) RETURN s.source_id, o.id, s.ended_at.day ORDER BY s.id"
    assert rows(graph, outcomes) == [("died", "death", 2), ("lived", "discharge", 9), ("undated", "death", None)]
