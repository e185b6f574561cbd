"""What the values of MIMIC and eICU mean: bounds, urine, the coma scale, units, treatments and history."""

from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

import wardgraph
from tests.support import rows
from wardgraph_cypher.times import MINUTE
from wardgraph_etl.account import draw_up
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.cleaning import clean
from wardgraph_etl.comorbidities import comorbidities_of
from wardgraph_etl.sources.bounds import BOUND_NOTE
from wardgraph_etl.sources.eicu import eicu
from wardgraph_etl.sources.mimic import mimic3, mimic4
from wardgraph_etl.sources.physionet2012 import physionet2012
from wardgraph_etl.staging import RELATIVE_ORIGIN, staging_area

EVENTS = "subject_id,hadm_id,itemid,charttime,storetime,value,valuenum,valueuom,error,iserror,comments"
EICU_PATIENTS = (
    "patientunitstayid,patienthealthsystemstayid,uniquepid,gender,age,ethnicity,admissionheight,admissionweight,"
    "hospitaladmittime24,hospitaladmitoffset,hospitaldischargeoffset,hospitaldischargestatus,unittype,"
    "unitdischargeoffset,unitdischargestatus"
)
EICU_LABS = (
    "patientunitstayid,labresultoffset,labresultrevisedoffset,"
    "labname,labresult,labmeasurenamesystem,labresulttext,labmeasurenameinterface"
)


@dataclass
class Cleaned:
    """`values` has each feature's (minute measured, minute known, value). Every stay begins at minute 0."""

    values: dict
    dropped: dict
    notes: dict
    codes: list
    skipped: dict


def cleaned(connection, source):
    """Stage and clean a source, and write nothing to the graph."""
    with staging_area(read_catalogue()) as staging:
        source.stage(staging)
        clean(connection, staging, "never-written", source.name)
        draw_up(staging)
        features = list(staging.catalogue)
        values = {}
        for row in staging.rows("FROM kept_values ORDER BY stay_number, measured_at, known_at, value"):
            minutes = [(row[name] - RELATIVE_ORIGIN) / MINUTE for name in ("measured_at", "known_at")]
            values.setdefault(features[row["feature_number"]], []).append((*minutes, round(row["value"], 3)))
        dropped = "SELECT reason, sum(rows) FROM fates WHERE name = 'measurements' AND reason NOT NULL GROUP BY ALL"
        return Cleaned(
            values=values,
            dropped=dict(staging.db.sql(dropped).fetchall()),
            notes=dict(staging.db.sql("SELECT note, count(*) FROM notes GROUP BY ALL").fetchall()),
            codes=staging.db.sql("SELECT system, code FROM diagnoses ORDER BY line").fetchall(),
            skipped=staging.skipped,
        )


def write(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, lines in tables.items():
        (folder / f"{name}.csv").write_text("".join(f"{line}\n" for line in lines))
    return folder


def at(minute):
    return datetime.fromtimestamp((RELATIVE_ORIGIN + minute * MINUTE) / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S")


def event(item, minute, number="", *, text=None, stored=None, unit="", comments=""):
    text = number if text is None else text
    return f'1,11,{item},{at(minute)},{at(stored or minute)},"{text}",{number},{unit},,,"{comments}"'


def mimic_folder(folder, chart=(), labs=(), output=()):
    """One admission, with the columns of both MIMIC-III and MIMIC-IV."""
    return write(
        folder,
        patients=["subject_id,gender,dob,anchor_age,anchor_year", "1,F,1940-01-01 00:00:00,60,2000"],
        admissions=[
            "subject_id,hadm_id,admittime,dischtime,deathtime,race,ethnicity,hospital_expire_flag",
            f"1,11,{at(0)},{at(9000)},,,,0",
        ],
        icustays=["hadm_id,first_careunit,intime,outtime"],
        chartevents=[EVENTS, *chart],
        labevents=[EVENTS, *labs],
        outputevents=[EVENTS, *output],
    )


def eicu_folder(folder, labs=(), status="Alive", **tables):
    """One unit stay, with the id 7, that lasts 5,000 minutes."""
    patient = f"7,1,p,Male,50,,,,00:00:00,0,{9000 if status == 'Alive' else 5000},{status},MICU,5000,{status}"
    return write(folder, patient=[EICU_PATIENTS, patient], lab=[EICU_LABS, *labs], **tables)


def test_mimic_bounds_are_kept_and_counted_wherever_they_are_written(connection, tmp_path):
    labs = [
        event(51265, 1, text="<5", unit="K/uL"),
        event(51275, 1, text="GREATER THAN 150", unit="sec"),
        event(51003, 1, comments="<0.01.  Over 0.10 suggests infarction.", unit="ng/mL"),
        event(50910, 1, text="___", comments=">20,000*.", unit="IU/L"),
        event(50931, 1, 210, text="___", comments="<140.", unit="mg/dL"),
        event(50907, 1, comments="<200 is desirable.", unit="mg/dL"),
        event(50912, 1, text="ERROR", comments="<1.", unit="mg/dL"),
        event(99999, 1, text="<1"),
    ]
    found = cleaned(connection, mimic4(mimic_folder(tmp_path, labs=labs)))
    assert {feature: value for feature, [(_, _, value)] in found.values.items()} == {
        "platelets": 5,
        "aptt": 150,
        "troponin_t": 0.01,
        "ck": 20_000,
        "glucose": 210,
    }
    assert found.notes == {BOUND_NOTE: 4}
    assert found.dropped == {"no numeric value": 2, "not in the catalogue": 1}


def test_a_mimic3_lab_counts_from_a_stated_delay_after_its_draw(connection, tmp_path):
    labs = [event(50912, 100, 1.4, unit="mg/dL"), event(50813, 100, 3, unit="mmol/L")]
    found = cleaned(connection, mimic3(mimic_folder(tmp_path, labs=labs)))
    assert found.values == {"creatinine": [(100, 170, 1.4)], "lactate": [(100, 105, 3)]}
    assert found.notes == {"no report time, so known 70 minutes after the draw, or 5 for a blood gas": 2}


LEFT, RIGHT, INSTILLED, DRAINED = 226565, 226564, 227488, 227489
NO_URINE = "bladder irrigation that shows no volume of urine"


@pytest.mark.parametrize(
    ("volumes", "expected", "dropped"),
    [
        ([(LEFT, 200, 70), (RIGHT, 100, 70), (INSTILLED, 3000, 70)], [(70, 300)], {NO_URINE: 1}),
        ([(LEFT, 100, 60), (RIGHT, 100, 60)], [(60, 200)], {}),
        ([(LEFT, 100, 60), (LEFT, 100, 60), (RIGHT, 50, 60)], [(60, 150)], {"repeats another row": 1}),
        ([(LEFT, 100, 70), (RIGHT, 50, 90)], [(70, 100), (90, 150)], {}),
        ([(LEFT, 900, 70), (RIGHT, 50, 70), (LEFT, 90, 80)], [(70, 950), (80, 140)], {}),
        ([(DRAINED, 3200, 70), (INSTILLED, 3000, 90), (LEFT, 40, 60)], [(60, 40), (90, 240)], {}),
        ([(DRAINED, 2000, 60), (INSTILLED, 3000, 60)], [], {NO_URINE: 2}),
        ([(DRAINED, 2000, 60)], [], {NO_URINE: 1}),
        ([(LEFT, 99999, 60), (RIGHT, 50, 60)], [(60, 50)], {"outside the possible range": 1}),
    ],
    ids=["two", "equal", "repeat", "later", "corrected", "net", "retained", "only drained", "impossible"],
)
def test_the_urine_of_one_time_is_added_up_as_it_becomes_known(connection, tmp_path, volumes, expected, dropped):
    output = [event(item, 60, volume, stored=stored, unit="ml") for item, volume, stored in volumes]
    found = cleaned(connection, mimic4(mimic_folder(tmp_path, output=output)))
    assert found.values.get("urine_output", []) == [(60, known, total) for known, total in expected]
    assert found.dropped == dropped


def test_the_urine_of_one_minute_of_physionet_is_added_up(connection, tmp_path):
    (tmp_path / "set-a").mkdir()
    (tmp_path / "set-a" / "1.txt").write_text("00:00,RecordID,1\n01:00,Urine,0\n01:00,Urine,70\n01:00,Urine,5\n")
    (tmp_path / "Outcomes-a.txt").write_text("RecordID,In-hospital_death\n1,0\n")
    assert cleaned(connection, physionet2012(tmp_path / "set-a")).values == {"urine_output": [(60, 60, 75)]}


def test_the_coma_scale_gets_a_total_once_its_parts_are_known(connection, tmp_path):
    eye, verbal, motor = 220739, 223900, 223901
    chart = [event(eye, 10, 2), event(verbal, 10, 1, text="No Response"), event(motor, 10, 4, stored=25)]
    chart += [event(motor, 10, 5, stored=40)]
    chart += [event(eye, 100, 3), event(verbal, 100, 1, text="No Response-ETT"), event(motor, 100, 6)]
    chart += [event(eye, 200, 4), event(verbal, 200, 5)]
    chart += [event(eye, 300, 9), event(verbal, 300, 1), event(motor, 300, 1)]
    found = cleaned(connection, mimic4(mimic_folder(tmp_path, chart=chart)))
    assert found.values["gcs"] == [(10, 25, 7), (10, 40, 8), (100, 100, 15)]
    assert [minute for minute, *_ in found.values["gcs_verbal"]] == [10, 200, 300]
    assert found.dropped == {"the verbal score of an intubated patient": 1, "outside the possible range": 1}


def test_a_carevue_total_stands_unless_the_patient_is_intubated(connection, tmp_path):
    eye, verbal, motor, total = 184, 723, 454, 198
    chart = [event(eye, 10, 4), event(verbal, 10, 1, text="1.0 ET/Trach"), event(motor, 10, 6), event(total, 10, 11)]
    chart += [event(eye, 20, 4), event(verbal, 20, 4), event(motor, 20, 6), event(total, 20, 13)]
    found = cleaned(connection, mimic3(mimic_folder(tmp_path, chart=chart)))
    assert found.values["gcs"] == [(10, 10, 15), (20, 20, 13)]


def test_totals_are_not_added_again_after_an_export_and_a_table_gets_them_too(graph, tmp_path):
    chart = [event(220739, 10, 2), event(223900, 10, 2), event(223901, 10, 4)]
    output = [event(LEFT, 60, 100, stored=70), event(RIGHT, 60, 100, stored=90)]
    account = wardgraph.load_mimic4(graph, mimic_folder(tmp_path / "mimic", chart, output=output), "first")
    assert account.dropped.empty
    wardgraph.export_meds(graph, tmp_path / "out", "first")
    wardgraph.load_meds(graph, tmp_path / "out", "back")
    write(tmp_path, table=["stay,time,GCS eye,GCS verbal,GCS motor", "1,2024-03-01T08:00Z,3,4,6"])
    wardgraph.load_table(graph, tmp_path / "table.csv", "table")
    totals = (
        "MATCH (s:Stay)-[:MEASURED]->(x WHERE x.feature IN ['gcs', 'urine_output']) "
        "RETURN s.dataset, x.values ORDER BY s.dataset, x.feature"
    )
    assert rows(graph, totals) == [
        ("back", [8]),
        ("back", [100, 200]),
        ("first", [8]),
        ("first", [100, 200]),
        ("table", [13]),
    ]


def test_an_eicu_lab_is_read_in_the_unit_that_the_lab_gave(connection, tmp_path):
    results = [
        "ionized calcium,1.23,mg/dL,1.23,mmol/L",
        "ammonia,74,mcg/dL,74,UMOL/L",
        "CRP,13,mg/dL,1.3,mg/L",
        "FiO2,10000,%,100,%",
        "lactate,,mmol/L,>16.00,mmol/L",
        "platelets x 1000,,K/mcL,<5,x10 (3)",
        "RBC,4.24,M/mcL,0,%",
        "paO2,,mm Hg,38,",
    ]
    found = cleaned(connection, eicu(eicu_folder(tmp_path, [f"7,1,1,{result}" for result in results])))
    assert {feature: value for feature, [(_, _, value)] in found.values.items()} == {
        "ionised_calcium": 1.23,
        "ammonia": 74,
        "crp": 1.3,
        "fio2": 1,
        "lactate": 16,
        "platelets": 5,
        "red_cells": 4.24,
        "pao2": 38,
    }
    assert found.notes == {BOUND_NOTE: 2}


@pytest.mark.parametrize(
    ("status", "is_active", "ending"),
    [("Alive", True, [(5000, 0)]), ("Expired", True, []), ("Alive", False, [(3000 + 12 * 60, 0)])],
)
def test_an_eicu_treatment_lasts_until_a_list_omits_it(connection, tmp_path, status, is_active, ending):
    ventilation = "pulmonary|ventilation and oxygenation|mechanical ventilation"
    treatment = [
        "patientunitstayid,treatmentoffset,treatmentstring,activeupondischarge",
        f"7,0,{ventilation},False",
        "7,0,renal|dialysis|C V V H,False",
        "7,1000,pulmonary|ventilation and oxygenation|ventilator weaning,False",
        "7,2000,cardiovascular|consultations|Cardiology consultation,False",
        f"7,3000,{ventilation},{is_active}",
    ]
    found = cleaned(connection, eicu(eicu_folder(tmp_path, status=status, treatment=treatment)))
    switches = {flag: [(minute, value) for minute, _, value in values] for flag, values in found.values.items()}
    assert switches == {
        "crrt": [(0, 1), (1000, 0)],
        "ventilation": [(0, 1), (1000, 1), (2000, 0), (3000, 1), *ending],
    }


def test_eicu_history_gives_the_charlson_conditions(connection, tmp_path):
    expected = {
        "Myocardial Infarction/multiple/multiple": "myocardial_infarction",
        "Congestive Heart Failure/CHF - class II": "heart_failure",
        "Peripheral Vascular Disease/peripheral vascular disease": "peripheral_vascular_disease",
        "TIA(s)/TIA(s) - remote": "cerebrovascular_disease",
        "Dementia/dementia": "dementia",
        "COPD/COPD  - severe": "chronic_pulmonary_disease",
        "SLE/SLE": "rheumatic_disease",
        "Peptic Ulcer Disease/peptic ulcer disease with h/o GI bleeding": "peptic_ulcer_disease",
        "Cirrhosis/clinical diagnosis": "mild_liver_disease",
        "Cirrhosis/varices": "severe_liver_disease",
        "Non-Insulin Dependent Diabetes/non-medication dependent": "uncomplicated_diabetes",
        "Renal Insufficiency/renal insufficiency - creatinine 3-4": "renal_disease",
        "Cancer/Cancer-Primary Site/unknown": "malignancy",
        "Cancer/Metastases/lung": "metastatic_tumour",
        "AIDS/AIDS": "aids",
        "HIV (only)/HIV positive": None,
        "Cancer Therapy/Radiation Therapy within past 6 months/lung": None,
        "Pulmonary Embolism/multiple/multiple": None,
    }
    history = ["patientunitstayid,pasthistoryenteredoffset,pasthistorypath,pasthistoryvalue"]
    history += [f"7,5,notes/Past History/{path},{path.rpartition('/')[2]}" for path in expected]
    found = cleaned(connection, eicu(eicu_folder(tmp_path, pastHistory=history)))
    # The conditions of the Charlson index are listed before the others.
    first_conditions = [next(iter(comorbidities_of(system, code or "")), None) for system, code in found.codes]
    assert first_conditions == list(expected.values())


def test_eicu_charts_of_breathing_consciousness_and_urine_are_read(connection, tmp_path):
    nurse = [
        "patientunitstayid,nursingchartoffset,nursingchartentryoffset,"
        "nursingchartcelltypevallabel,nursingchartcelltypevalname,nursingchartvalue",
        "7,1,1,O2 L/%,O2 L/%,4",
        "7,2,2,O2 L/%,O2 L/%,40",
        "7,1,1,End Tidal CO2,End Tidal CO2,33",
        "7,1,1,Best Eye Response,Value,3-->(E3) to speech",
        "7,1,1,Best Verbal Response,Value,Confused",
        "7,1,1,Best Motor Response,Value,5",
        "7,2,2,Best Verbal Response,Value,Trached or intubated",
    ]
    respiratory = [
        "patientunitstayid,respchartoffset,respchartentryoffset,respchartvaluelabel,respchartvalue",
        "7,1,9,FiO2,60%",
        "7,1,9,PEEP,8",
    ]
    outputs = [
        ("Output (ml)", "Straight  Cath", 100),
        ("Output (ml)", "Urine Output-L Nephrostomy", 100),
        ("Output (ml)", "incont. of urine", 2),
        ("Output (ml)", "Urine Count", 3),
        ("Output (ml)", "Mixed Urine/Stool Volume", 400),
        ("Intake (ml)", "Foley", 30),
    ]
    output = ["patientunitstayid,intakeoutputoffset,intakeoutputentryoffset,cellpath,celllabel,cellvaluenumeric"]
    output += [f"7,1,1,flowsheet|I&O|{side}|{label},{label},{volume}" for side, label, volume in outputs]
    folder = eicu_folder(tmp_path, nurseCharting=nurse, respiratoryCharting=respiratory, intakeOutput=output)
    found = cleaned(connection, eicu(folder))
    assert found.values == {
        "oxygen_flow": [(1, 1, 4)],
        "etco2": [(1, 1, 33)],
        "gcs_eye": [(1, 1, 3)],
        "gcs_verbal": [(1, 1, 4)],
        "gcs_motor": [(1, 1, 5)],
        "gcs": [(1, 1, 12), (2, 2, 15)],
        "fio2": [(1, 9, 0.6)],
        "peep": [(1, 9, 8)],
        "urine_output": [(1, 1, 200)],
    }
    assert sum(found.dropped.values()) == 6


def test_every_table_that_is_not_read_is_named_with_a_reason(connection, tmp_path):
    folder = eicu_folder(tmp_path, medication=["a"], customLab=["a"])
    for name in ("treatment.csv.zip", "LICENSE.txt"):
        (folder / name).write_text("a")
    assert cleaned(connection, eicu(folder)).skipped == {
        "customLab.csv": "no feature is read from it",
        "medication.csv": "drugs and fluids given are not loaded",
        "treatment.csv.zip": "only a .csv or .csv.gz file with its published name is read",
    }
