"""MIMIC, eICU and MEDS: the real demos, and small files for what the demos lack."""

import gzip

import pandas as pd
import pytest

import wardgraph
from tests.support import command_json, one, rows, snapshot
from wardgraph.stays import stay_ids
from wardgraph_cypher.questions import cohort_presets
from wardgraph_cypher.times import HOUR, MINUTE
from wardgraph_etl.staging import RELATIVE_ORIGIN


def read_by_file(account):
    return account.tables.groupby("files")["read"].sum().to_dict()


def dialysed_aki(graph, dataset):
    """The patients who pass the first two steps of aki-d."""
    _, records = graph.run_text(cohort_presets()["aki-d"], {"dataset": dataset, "stays": stay_ids(graph, dataset)})
    stays = [r["stay"] for r in records if not any(excludes for _, excludes in r["exclusions"][:2])]
    return sorted(
        int(p) for (p,) in rows(graph, "MATCH (p)-[:HAD_STAY]->(s) WHERE s.id IN $s RETURN p.source_id", s=stays)
    )


def measurements(graph, dataset, patients=None):
    found = rows(
        graph,
        "MATCH (p:Patient {dataset: $d})-[:HAD_STAY]->(s)-[:MEASURED]->(x) WHERE $p IS NULL OR p.source_id IN $p "
        "UNWIND range(0, size(x.times) - 1) AS i "
        "RETURN DISTINCT s.source_id AS s, x.feature AS f, x.times[i] AS t, x.values[i] AS v ORDER BY s, f, t, v",
        d=dataset,
        p=patients,
    )
    return pd.DataFrame(found, columns=["stay", "feature", "time", "value"])


def test_mimic3(graph, real_data):
    account = wardgraph.load_mimic3(graph, real_data / "mimic3-demo", "m")
    assert (account.patients, account.stays, account.unit_visits, account.deaths) == (100, 129, 136, 40)
    for name in ("CHARTEVENTS", "LABEVENTS", "OUTPUTEVENTS", "PROCEDUREEVENTS_MV", "DIAGNOSES_ICD"):
        lines = len(pd.read_csv(real_data / "mimic3-demo" / f"{name}.csv.gz", usecols=[0]))
        assert read_by_file(account)[f"{name}.csv.gz"] == lines
    assert one(graph, "MATCH (s:Stay) RETURN max(s.age)") == 90
    assert dialysed_aki(graph, "m") == [10019, 10059, 10120, 10126, 44212]
    flow = wardgraph.create_cohort(graph, "aki", "m", "aki-d").flow.set_index("step")
    assert flow.loc["no sign of dialysis", ["patients", "deaths"]].tolist() == [5, 4]


def test_mimic4_and_the_same_patients_in_meds(graph, real_data):
    account = command_json("load", "mimic4", real_data / "mimic4-demo", "--dataset", "m")
    assert [account[key] for key in ("patients", "stays", "unit_visits", "deaths")] == [100, 275, 140, 15]
    assert dialysed_aki(graph, "m") == [10004235, 10007818, 10029291, 10035631, 10039708, 10039708]
    cohort = command_json("cohort", "create", "aki", "--dataset", "m", "--preset", "aki-d")
    assert sum(step["excluded"] for step in cohort["flow"]) + cohort["stays"] == 275
    members = "MATCH (p)-[:HAD_STAY]->()-[:IN_COHORT]->() RETURN p.source_id ORDER BY p.id"
    assert rows(graph, members) == [("10007818",), ("10035631",), ("10039708",)]

    meds = wardgraph.load_meds(graph, real_data / "mimic4-demo-meds", "e")
    assert meds.patients == 10
    assert meds.tables.query("files == '*.parquet' and table != 'outcomes'")["read"].sum() == 69_620
    patients = one(graph, "MATCH (p:Patient {dataset: 'e'}) RETURN collect(p.source_id)")
    # The demo's chart events lack the text that says who is intubated, and its MEDS lacks the labs' comments, where
    # troponin and the cells in urine have bounds.
    comparable = "feature not in ('gcs', 'gcs_verbal', 'troponin_t', 'urine_white_cells', 'urine_red_cells')"
    from_meds = measurements(graph, "e").query(comparable).reset_index(drop=True)
    from_tables = measurements(graph, "m", patients).query(comparable)
    # MEDS has no report times, so it has only the last sum of urine that was reported in parts.
    is_partial_sum = from_tables.duplicated(["stay", "feature", "time"], keep="last")
    is_partial_sum &= from_tables["feature"] == "urine_output"
    from_tables = from_tables[~is_partial_sum].reset_index(drop=True)
    pd.testing.assert_frame_equal(from_meds, from_tables, rtol=0, atol=1e-5)
    facts = (
        "MATCH (p:Patient {dataset: $d})-[:HAD_STAY]->(s)-[:OUTCOME]->(o) WHERE p.source_id IN $p "
        "RETURN s.source_id, s.ended_at, o.id, s.age, s.sex, s.race, s.charlson, s.charlson_on_admission ORDER BY s.id"
    )
    assert rows(graph, facts, d="e", p=patients) == rows(graph, facts, d="m", p=patients)


def test_eicu(graph, real_data):
    account = wardgraph.load_eicu(graph, real_data / "eicu-demo", "e")
    assert (account.patients, account.stays, account.unit_visits, account.open_stays) == (1841, 2174, 2520, 0)
    unknown = "MATCH (s:Stay)-[:IN_UNIT]->() WHERE NOT EXISTS { (s)-[:OUTCOME]->() } RETURN count(DISTINCT s)"
    # 28 unit stays of 25 admissions have no outcome, and 5 died in the unit yet left hospital alive.
    assert one(graph, unknown) == 25 + 5
    assert account.dropped.set_index("reason").loc["both death and discharge, so the stay has neither", "rows"] == 10


@pytest.fixture
def eicu(tmp_path):
    files = {
        "patient.csv": "patientunitstayid,patienthealthsystemstayid,uniquepid,gender,age,ethnicity,admissionheight,"
        "admissionweight,hospitaladmittime24,hospitaladmitoffset,hospitaldischargeoffset,hospitaldischargestatus,"
        "unittype,unitdischargeoffset,unitdischargestatus\n"
        "7,1,p,Female,> 89,Caucasian,,,10:00:00,-60,900,Expired,MICU,900,Expired",
        "lab.csv": "patientunitstayid,labresultoffset,labname,labresult,labmeasurenamesystem,labresultrevisedoffset\n"
        "7,-30,creatinine,1.4,mg/dL,15",
        "vitalPeriodic.csv": "vitalperiodicid,patientunitstayid,observationoffset,temperature,sao2,"
        "heartrate,respiration,cvp,etco2,systemicsystolic,systemicdiastolic,systemicmean,"
        "pasystolic,padiastolic,pamean,st1,st2,st3,icp\n"
        "1,7,5,,97,88,,,,,,,,,,0.1,,,",
        "nurseCharting.csv": "nursingchartid,patientunitstayid,nursingchartoffset,nursingchartentryoffset,"
        "nursingchartcelltypecat,nursingchartcelltypevallabel,nursingchartcelltypevalname,nursingchartvalue\n"
        "1,7,10,20,Vital Signs,Temperature,Temperature (F),212\n2,7,10,20,Vital Signs,Temperature,Temperature (F),95",
        "treatment.csv": "patientunitstayid,treatmentoffset,treatmentstring\n"
        "7,60,renal|dialysis|hemodialysis\n7,120,renal|dialysis|hemodialysis|emergent",
    }
    folder = tmp_path / "it's [eicu]"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text + "\n")
    return folder


def test_eicu_vitals_and_nurse_charting_by_their_published_columns(graph, eicu):
    wardgraph.load_eicu(graph, eicu, "e")
    minutes = f"[t IN {{}} | (t - {RELATIVE_ORIGIN + 11 * HOUR}) / {MINUTE}]".format
    series = (
        f"MATCH (x:Series) RETURN x.feature, {minutes('x.times')}, {minutes('x.known')}, x.values ORDER BY x.feature"
    )
    assert rows(graph, series) == [
        ("creatinine", [-30], [15], [1.4]),
        ("haemodialysis", [60, 120, 360], None, [1, 1, 0]),
        ("heart_rate", [5], None, [88]),
        ("spo2", [5], None, [97]),
        ("temperature", [10], [20], [pytest.approx(35, abs=1e-4)]),
    ]
    assert rows(graph, "MATCH (s:Stay) RETURN s.age, s.race, s.ended_at.hour") == [(90, "white", 2)]


def test_upper_case_headers_load_alike(graph, eicu):
    lower = wardgraph.load_eicu(graph, eicu, "lower")
    for path in eicu.iterdir():
        header, body = path.read_text().split("\n", 1)
        path.write_text(f"{header.upper()}\n{body}")
    pd.testing.assert_frame_equal(wardgraph.load_eicu(graph, eicu, "upper").features, lower.features)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("missing", "needs lab .* Found: nurseCharting.csv"),
        ("column", "no column labname"),
        ("cut", "lab.csv.gz is damaged"),
    ],
)
def test_a_wrong_folder_or_damaged_table_is_named_and_changes_nothing(graph, eicu, damage, message):
    text = (eicu / "lab.csv").read_text()
    (eicu / "lab.csv").unlink()
    if damage == "column":
        (eicu / "lab.csv").write_text(text.replace("labname", "name"))
    if damage == "cut":
        whole = gzip.compress((text + "".join(f"7,{i},glucose,{i},mg/dL,\n" for i in range(50_000))).encode())
        (eicu / "lab.csv.gz").write_bytes(whole[: len(whole) // 2])
    before = snapshot(graph)
    with pytest.raises(wardgraph.InputError, match=message):
        wardgraph.load_eicu(graph, eicu, "e")
    assert snapshot(graph) == before


def test_meds_with_only_the_standard_columns_takes_no_later_death_for_the_outcome(graph, tmp_path):
    events = [
        (1, "2020-01-01 08:00", "HOSPITAL_ADMISSION", None),
        (1, "2020-01-01 09:00", "heart_rate", 70.1),
        (1, "2020-01-02 08:00", "HOSPITAL_DISCHARGE", None),
        (1, "2020-03-01 00:00", "MEDS_DEATH", None),
        (2, "2020-01-01 08:00", "HOSPITAL_ADMISSION", None),
        (2, "2020-01-01 00:00", "MEDS_DEATH", None),
    ]
    (tmp_path / "data").mkdir()
    table = pd.DataFrame(events, columns=["subject_id", "time", "code", "numeric_value"])
    table.astype({"time": "datetime64[us]", "numeric_value": "float32"}).to_parquet(tmp_path / "data" / "0.parquet")
    wardgraph.load_meds(graph, tmp_path, "m")
    assert rows(graph, "MATCH (s)-[r:OUTCOME]->(o) RETURN o.id, r.at.hour ORDER BY s.id") == [
        ("discharge", 8),
        ("death", 23),
    ]
    assert one(graph, "MATCH (x:Series) RETURN x.values") == [70.1]
