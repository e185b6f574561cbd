"""Published formats as people save them again, and damaged at random. No graph is needed."""

import tarfile
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wardgraph.tasks import read_task
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import HOUR, MINUTE
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.ontology.annotations import read_annotations
from wardgraph_etl.ontology.files import read_file
from wardgraph_etl.ontology.release import Release
from wardgraph_etl.sources.eicu import eicu
from wardgraph_etl.sources.meds import meds
from wardgraph_etl.sources.mimic import mimic3
from wardgraph_etl.sources.physionet2012 import physionet2012
from wardgraph_etl.sources.table import read_mapping, table
from wardgraph_etl.staging import RELATIVE_ORIGIN, staging_area

CATALOGUE = read_catalogue()
FILES = {
    "mimic/PATIENTS.csv": "subject_id,gender,dob\n1,F,1950-01-01 00:00:00\n",
    "mimic/ADMISSIONS.csv": "subject_id,hadm_id,admittime,dischtime,deathtime,ethnicity,hospital_expire_flag\n"
    "1,100000,2000-01-01 00:00:00,2000-01-02 00:00:00,,WHITE,0\n",
    "mimic/ICUSTAYS.csv": "hadm_id,first_careunit,intime,outtime\n",
    "mimic/LABEVENTS.csv": "subject_id,hadm_id,itemid,charttime,valuenum,valueuom\n",
    "mimic/CHARTEVENTS.csv": "subject_id,hadm_id,itemid,charttime,storetime,value,valuenum,valueuom,error\n"
    "1,100000,211,2000-01-01 01:00:00,2000-01-01 02:00:00,80,80,bpm,0\n",
    "eicu/patient.csv": "patientunitstayid,patienthealthsystemstayid,uniquepid,gender,age,ethnicity,admissionheight,"
    "admissionweight,hospitaladmittime24,hospitaladmitoffset,hospitaldischargeoffset,hospitaldischargestatus,"
    "unittype,unitdischargeoffset,unitdischargestatus\n"
    "7,1,p,Male,50,,,,00:00:00,-60,900,Expired,MICU,100,Alive\n"
    "8,1,p,Male,50,,,,00:00:00,-300,660,Expired,MICU,400,Expired\n",
    "eicu/lab.csv": "patientunitstayid,labresultoffset,labname,labresult,labmeasurenamesystem,labresultrevisedoffset\n",
    "eicu/nurseCharting.csv": "patientunitstayid,nursingchartoffset,nursingchartentryoffset,"
    "nursingchartcelltypevallabel,nursingchartcelltypevalname,nursingchartvalue\n7,0,0,SpO2,Value,97\n",
    "set-a/1.txt": "Time,Parameter,Value\n00:00,RecordID,1\n00:00,Age,54\n25:07,HR,73\n",
    "Outcomes-a.txt": "RecordID,In-hospital_death\n1,1\n",
    "hp.obo": "format-version: 1.2\ndata-version: hp/releases/2025-01-16\n\n[Term]\nid: HP:0000118\nname: Abnormal\n",
    "hp.json": '{"graphs": [{"nodes": [{"id": "HP:0000118", "lbl": "Abnormal"}], "edges": []}]}',
    "phenotype.hpoa": "database_id\tdisease_name\tqualifier\thpo_id\tfrequency\taspect\nD:1\tA, b\t\tHP:0000118\t\tP\n",
    "task.toml": "horizons = [12, 24]\nstep = 6\n[settings.all]\nepochs = 2\n",
    "features.toml": '[news]\nunit = "points"\npossible = [0, 20]\nconversions = { tenths = 0.1 }\n',
    "t.csv": "stay,age,time,hr,died\n1,50,2024-03-01 08:00,80,0\n2,60,2024-03-01 09:00,81.5,1\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        save(name, text)


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)


def staged(source, *queries):
    with staging_area(dict(CATALOGUE)) as staging:
        source.stage(staging)
        return [staging.db.sql(f"{query} ORDER BY ALL").fetchall() for query in queries]


def test_a_subset_of_mimic_that_pandas_or_r_saved_keeps_its_ids_blanks_and_errors():
    header = FILES["mimic/CHARTEVENTS.csv"].splitlines()[0]
    at = "2000-01-01 01:00:00"
    save("mimic/CHARTEVENTS.csv", f"{header}\n1,1e+05,211.0,{at},NA,80,80,NA,1.0\n1.0,NA,211,{at},,81,81,,\n")
    assert staged(mimic3(Path("mimic")), "SELECT value, stay, patient, item, unit, reason FROM measurements") == [
        [(80, "100000", None, "211", None, "marked as an error"), (81, None, "1", "211", None, None)]
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2000-01-01 02:00:00", "01/01/00 02:00", "line 2: storetime should be a time"),
        ("100000", "Total", "line 2: hadm_id should be a whole number"),
        (",error", ",x" * 2000, "limit of 2,000 columns"),
    ],
    ids=["time", "id", "columns"],
)
def test_a_cell_of_mimic_that_cannot_be_read_is_named_and_not_taken_for_a_blank(old, new, message):
    save("mimic/CHARTEVENTS.csv", FILES["mimic/CHARTEVENTS.csv"].replace(old, new))
    with pytest.raises(InputError, match=f"CHARTEVENTS.csv.* {message}"):
        staged(mimic3(Path("mimic")))


def test_eicu_times_a_death_in_the_unit_and_names_a_value_by_its_label():
    assert staged(eicu(Path("eicu")), "SELECT outcome, ended_at FROM outcomes", "SELECT item FROM measurements") == [
        [("death", RELATIVE_ORIGIN + (300 + 400) * MINUTE)],
        [("nurseCharting.SpO2",)],
    ]


def test_meds_reads_the_later_codes_of_mimic_and_a_death_before_any_kind_of_discharge():
    events = [
        (0, "HOSPITAL_ADMISSION//URGENT", None),
        (0, "RACE//ASIAN", None),
        (1, "LAB//RESULT//50912//mg/dL", 1.5),
        (2, "ICU_CHART//220045//bpm", 80),
        (5, "MEDS_DEATH", None),
        (6, "HOSPITAL_DISCHARGE//OTHER", None),
        (6, "DIAGNOSIS//ICD//10CM//N179", None),
        (6, "PROCEDURE//ICD//10PCS//5A1D70Z", None),
    ]
    frame = pd.DataFrame(events, columns=["time", "code", "numeric_value"]).assign(subject_id=1)
    frame["time"] = pd.to_datetime(RELATIVE_ORIGIN + frame["time"] * HOUR, unit="ms")
    save("meds/data/0.parquet", frame.to_parquet())
    save("meds/data/._0.parquet", "left by macOS")
    assert staged(
        meds(Path("meds"), "d"),
        "SELECT item, unit, value FROM measurements WHERE reason IS NULL",
        "SELECT system, code FROM diagnoses",
        "SELECT race, outcome, ended_at FROM stays JOIN outcomes USING (stay)",
    ) == [
        [("220045", "bpm", 80), ("50912", "mg/dL", 1.5)],
        [("icd10", "N179"), ("icd10-procedure", "5A1D70Z")],
        [("ASIAN", "death", RELATIVE_ORIGIN + 5 * HOUR)],
    ]
    save("meds/data/0.parquet", frame.to_parquet()[:-200] + b"\xff" * 192 + frame.to_parquet()[-8:])
    with pytest.raises(InputError, match=r"0\.parquet is damaged"):
        staged(meds(Path("meds"), "d"))
    save("meds/metadata/dataset.json", '{"wardgraph": []}')
    with pytest.raises(InputError, match=r"dataset\.json is damaged"):
        meds(Path("meds"), "d")


def test_physionet_files_may_have_been_through_a_spreadsheet():
    save("set-a/1.txt", '"Time", "Parameter", "Value"\r\n"00:00","RecordID",1\r\n25:07:00,HR,73\r\n')
    save("Outcomes-a.txt", "RecordID;In-hospital_death\n1.0;1.0\n")
    assert staged(
        physionet2012(Path("set-a")),
        "SELECT measured_at, value FROM measurements WHERE item = 'HR'",
        "SELECT stay, outcome, line FROM outcomes",
    ) == [[(RELATIVE_ORIGIN + 1507 * MINUTE, 73)], [("1", "death", 2)]]


def test_a_physionet_archive_is_refused_before_its_oversized_member_is_unpacked():
    member = tarfile.TarInfo("other.bin")
    member.size = 100_000_001
    save("set.tar", member.tobuf())
    with pytest.raises(InputError, match="over the limit"):
        staged(physionet2012(Path("set.tar")))


def test_hpo_files_may_have_other_line_ends_trailing_spaces_and_quoted_cells():
    save("hp.obo", FILES["hp.obo"].replace("\n", " \r").rstrip("\r"))
    save("phenotype.hpoa", FILES["phenotype.hpoa"].replace("A, b", '"A, b"').replace("\n", "\r"))
    release = Release(read_file(Path("hp.obo")))
    assert (release.name, release.terms["HP:0000118"].name) == ("2025-01-16", "Abnormal")
    assert read_annotations(read_file(Path("phenotype.hpoa")), release).diseases == {"D:1": ("A, b", {"HP:0000118"})}


READERS = {
    "t.csv": lambda path: staged(table(path, "d", read_mapping(None, None, "UTC"), CATALOGUE)),
    "mimic/ADMISSIONS.csv": lambda path: staged(mimic3(path.parent)),
    "eicu/patient.csv": lambda path: staged(eicu(path.parent)),
    "set-a/1.txt": lambda path: staged(physionet2012(path.parent)),
    "hp.obo": lambda path: Release(read_file(path)).rows(),
    "hp.json": lambda path: Release(read_file(path)).rows(),
    "phenotype.hpoa": lambda path: read_annotations(read_file(path), Release(read_file(Path("hp.obo")))),
    "task.toml": read_task,
    "features.toml": lambda path: read_catalogue(None, path),
}
NOISE = st.sampled_from([b"\n", b",", b'"', b"[]", b"nan", b"-1e999", b"9" * 30]) | st.binary(max_size=2)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(READERS)), st.randoms(use_true_random=True), NOISE)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(name, random, noise):
    whole = FILES[name].encode()
    start = random.randrange(len(whole))
    save(name, whole[:start] + noise + whole[start + random.randrange(8) :])
    with suppress(InputError):
        READERS[name](Path(name))
    save(name, whole)
