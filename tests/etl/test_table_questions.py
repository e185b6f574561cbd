"""A guess that could change who, what or when is a question, and its answer gives the right rows."""

import tomllib
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

import wardgraph
from tests.etl.tables import kept, questions, save, stage

pytestmark = pytest.mark.usefixtures("in_a_folder")

AT = "2022-05-01 06:00"
STAYS = f"stay_id,patient_id,admitted\n1,2,{AT}\n2,1,{AT}\n"


def values(rows):
    return kept(rows, "measurements", "item value")


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("stay,hours,hr,pulse\n1,0,91,60\n", "'hr' and 'pulse' could each be heart_rate"),
        (f"stay,time,hr\n1,{AT},1\n1,{AT},2\n1,{AT},3\n", "'hr' counts up by one"),
        ("stay,hours,pt\n" + "".join(f"{n},0,{n * 3}\n" for n in range(60)), "'pt' has a median"),
        ("stay,hours,test,value,result\n1,0,Na,140,131\n", "'value' and 'result' could each be"),
        ("stay,age,vital status\n1,50,1\n2,60,0\n", "'vital status' holds '1', '0'"),
        ("stay,age,Outcome\n1,50,Yes\n", "'Outcome' holds 'Yes'"),
        ("stay,disposition\n1,Nursing home\n2,Died\n3,Transfer\n4,Hospice\n", "'Nursing home', 'Transfer', 'Hospice'"),
        ("stay,dead,icu_dead\n1,1,0\n2,1,1\n", "'dead' and 'icu_dead' disagree"),
        ("stay,died,hospital_expire_flag\n1,1,0\n", "'died' and 'hospital_expire_flag' disagree"),
        ("stay,age,mortality_90d\n1,50,1\n", "'mortality_90d' may say how the stay ended"),
        ("stay,died,follow_up_days\n1,1,700\n", "may count deaths after the stay"),
        (f"stay,admitted,dod\n1,{AT},2024-01-05\n", "over 90 days after admission"),
        (f"stay,patient,admitted,died\n1,A,{AT},1\n2,A,2023-01-01 06:00,1\n", "admitted again later"),
        (f"mrn,admitted\nA,{AT}\nA,2023-01-01 06:00\n", "several admission times"),
        (f"id,admitted\nA,{AT}\nA,2023-01-01 06:00\n", "several admission times"),
        ("patient,enc_no,age\nA,7,50\n", "'enc_no' may be the id of a stay"),
        ("stay,PatNr,age\n1,7,50\n", "'PatNr' may be the id of a patient"),
        ("visit number,patient,age\n1,A,50\n1,B,60\n", "line 3: this 'visit number' belongs to another patient"),
        ("stay,hours,test,value,Probe\n1,0,Glucose,40,CSF\n", "'Probe' holds 'CSF'"),
        ("stay,hours,test,value,fluid\n1,0,Glucose,40,Q7\n", "specimen where 'fluid' holds 'Q7'"),
        ("stay,hours,test,value,status\n1,0,K,4,F\n1,1,K,9,W\n", "'status' holds 'W'"),
        ("stay,hours,K,remark\n1,0,4,\n1,1,9,Cancelled\n", "'remark' holds 'Cancelled'"),
        ("stay,hours,K,error\n1,0,4,0\n1,1,9,1\n", "'error' holds '1'"),
        ("stay,hours,test,value,Einheit\n1,0,CRP,8,mg/dL\n", "'Einheit' holds 'mg/dL'"),
        ("stay,hours,test,loinc,value\n1,0,Glucose,2342-4,80\n", "has the code 2342-4"),
        (f"stay,time,K,drawn on\n1,{AT},4,2022-04-30 22:00\n", "'drawn on' may say when values were measured"),
        ("stay,hours,pulse_min,pulse_max\n1,0,44,130\n", "no column that is a known measurement"),
        ("stay,hours,WBC,Neut,Lymph\n1,0,12,8.2,3.3\n", "is 'Neut', with a median of 8.2, a share or a count"),
        ("stay,hours,glucose\n1,0,999\n2,0,999\n3,0,90\n4,0,99\n5,0,120\n", "holds 999 2 times"),
        ("stay,age,dx\n1,50,101\n", "'dx' ICD-9 or ICD-10"),
        ("stay,hours,glucose\n1,0,5.5\n2,0,6.8\n3,0,90\n4,0,99\n5,0,120\n", "fits mmol/L in 2 stays"),
        ("site,patient,age\nLeeds,1,50\nYork,1,50\n", "differ in 'site'"),
        ("stay,hours,sex,K\n1,0,F,4\n1,1,M,5\n", "differ in 'sex'"),
        ("mrn,age\n1,70\n1,45\n", "differ in 'age'"),
        ("id,Fall,hours,K\n1,9,0,4\n2,9,1,5\n", "may only number them"),
        ("stay,hours,kind,pulse\n1,0,min,44\n1,0,max,130\n", "'kind' holds 'min', 'max'"),
        ("stay,hours,hr,hr\n1,0,80,120\n", "different names"),
        (f"mrn,time,K\nA,{AT},4\nA,2023-01-01 06:00,5\n", "may cover several stays"),
        (f"stay,admitted,dc_dt,dod\n1,{AT},2022-05-04,2022-06-01\n", "'dc_dt' may say when the stay ended"),
        (f"stay,admitted,los_days,dod\n1,{AT},3,2022-06-01\n", "'los_days' may show whether a death came in"),
        (f"stay,sex,Aufnahme\n1,F,{AT}\n", "'Aufnahme' may say when the stay began"),
        ("stay,sex,anchor_age\n1,F,12\n", "'anchor_age' may be the age"),
        ("stay,age,Ziel\n1,50,Home\n2,60,Expired\n", "'Ziel' may say how the stay ended"),
        ("Urine chemistry\nstay,hours,sodium\n1,0,135\n", "'Urine chemistry' suggests"),
        ("stay,hours,pO2,order\n1,0,46,VBG\n", "'order' holds 'VBG'"),
        ("stay,hours,pulse,type\n1,0,150,alarm high\n", "'type' holds 'alarm high'"),
        ("stay,hours,pulse,who\n1,0,80,mother\n1,0,145,baby\n", "'who' holds"),
        (f"stay,time,K,tz\n1,{AT},4,US/Eastern\n", "'tz' holds 'US/Eastern'"),
        ("stay,hours,Hb,Glucose (mmol/L)\n1,0,8.2,6\n", "'Hb' states no unit, others are in SI units"),
        ("Nr,Geschl,Ziel\n1,Male,Died\n2,Female,Alive\n", "'Ziel' may say how the stay ended"),
        ("stay,hours,item,value\n1,0,Height,69\n", "'Height' states no unit"),
        ("stay,weight\n1,160\n2,185\n3,201\n", "'weight' states no unit"),
        ("stay,hours,calcium\n1,0,2.3\n", "'calcium' states no unit"),
        ("stay,hours,bilirubin\n1,0,11\n", "fits mg/dL or umol/L"),
        ("stay,hours,glucose (mg/dL)\n" + "".join(f"{n},0,6.1\n" for n in range(10)), "are critical"),
    ],
    ids=lambda value: value[:25],
)
def test_a_doubt_is_a_question(text, asked):
    assert asked in " ".join(questions(save(text)))


@pytest.mark.parametrize(
    "text",
    [
        "stay,hours,hr,pulse\n1,0,4,60\n",
        "stay,dead,icu_dead\n1,1,0\n2,1,1\n",
        "stay,age,vital status\n1,50,1\n2,60,0\n",
        "stay,hours,test,value\n1,0,bilirubin,11\n",
        "stay,hours,lactate\n" + "".join(f"{n},0,8\n" for n in range(60)),
    ],
    ids=lambda value: value[:25],
)
def test_a_draft_that_is_not_edited_settles_nothing(text):
    first = questions(save(text))
    assert questions("t.csv", "d-mapping.toml") == first


def test_all_the_questions_come_at_once_and_the_draft_suggests_names():
    text = "Fall;time;sex;outcome;Kreatinin;glucose;admision time\n1;01/02/2022 08:00;2;1;1;4,4;01/02/2022 07:00\n"
    asked = " ".join(questions(save(text), zone=None))
    for doubt in ("no column of stay", "the sex where", "the outcome where", "'glucose' states no", "either of two"):
        assert doubt in asked
    draft = Path("d-mapping.toml").read_text()
    assert '# "Kreatinin" = "creatinine"' in draft and '# "admision time" = "admitted_at"' in draft
    glucose = {"feature": "glucose", "unit": "mmol/L"}
    assert tomllib.loads(draft)["files"] == {"t.csv": {"columns": {"glucose": glucose}}}


def test_the_answers_that_a_draft_offers_work():
    questions(save("stay,hours,hr,pulse,dead,icu_dead\n1,0,4,60,1,0\n"))
    draft = Path("d-mapping.toml").read_text()
    for answer in ('"hr" = "ignore"', '"pulse" = "heart_rate"', '"icu_dead" = "outcome"'):
        draft = draft.replace(f"# {answer}", answer)
    rows = stage("t.csv", save(draft, "mine.toml"))
    assert values(rows) == [("heart_rate", 60)]
    assert kept(rows, "outcomes", "outcome") == [("discharge",)]


def test_an_id_that_could_be_the_stays_or_the_patients_is_asked_about():
    tables = [save(STAYS, "stays.csv"), save("id,sex,dod\n1,M,2022-05-03\n2,F,\n", "people.csv")]
    assert "is 'id' the id of a stay or of a patient?" in questions(tables)[0]
    rows = stage(tables, {"files": {"people*": {"columns": {"id": "patient"}}, "*": {}}})
    assert kept(rows, "outcomes", "stay outcome") == [("2", "death")]
    assert {("1", "female"), ("2", "male")} < set(kept(rows, "stays", "stay sex"))


@pytest.mark.parametrize("ids", ["AB", "12"])
def test_an_id_that_only_one_kind_of_key_has_is_that(ids):
    stays = save(f"stay_id,patient_id,admitted\n1,A,{AT}\n2,B,{AT}\n", "stays.csv")
    rows = stage([stays, save(f"id,sex\n{ids[0]},M\n{ids[1]},F\n")])
    assert {("1", "male"), ("2", "female")} < set(kept(rows, "stays", "stay sex"))


def test_ids_that_a_spreadsheet_respelled_are_asked_about():
    tables = [save(f"stay,admitted\n0042,{AT}\n", "stays.csv"), save("stay,age\n42,50\n")]
    assert "'42' may be stay '0042'" in questions(tables)[0]
    assert kept(stage(tables, {"plain_ids": True}), "stays", "stay") == [("42",)]


def test_a_patients_age_is_not_given_to_several_stays_unasked():
    stays = save(f"stay,patient,admitted\n1,A,{AT}\n2,A,2030-01-01 06:00\n", "stays.csv")
    assert "Which stay is 'age' about?" in questions([stays, save("patient,age\nA,50\n")])[0]


def test_a_patients_flag_of_death_is_not_taken_for_the_stays_unasked():
    tables = [save(STAYS, "stays.csv"), save("patient,deceased\n1,1\n2,0\n")]
    assert "may have died after their stay" in questions(tables)[0]


def test_an_admissions_id_is_not_taken_for_a_unit_stays():
    tables = [save(f"hadm_id,admitted\n1,{AT}\n", "stays.csv"), save(f"icustay_id,time,K\n1,{AT},4\n")]
    assert "may number stays in a unit" in questions(tables)[0]


def test_one_id_in_two_files_is_not_one_patient_unasked():
    tables = [save(f"mrn,admitted\n1,{AT}\n", "a.csv"), save("mrn,admitted\n1,2022-09-01 06:00\n", "b.csv")]
    assert "several admission times, the first in a.csv" in questions(tables)[0]
    rows = stage(tables, {"files": {"a*": {"id_prefix": "A"}, "b*": {"id_prefix": "B"}}})
    assert kept(rows, "stays", "stay") == [("A-1",), ("B-1",)]
    assert "differ in 'sex'" in questions([save("mrn,sex\n1,F\n", "a.csv"), save("mrn,sex\n1,M\n", "b.csv")])[0]


def test_a_later_load_cannot_give_a_stay_anothers_death(graph):
    wardgraph.load_table(graph, save(f"stay,patient,admitted\n1,A,{AT}\n"), "d", timezone="UTC")
    with pytest.raises(wardgraph.InputError, match=r"several admission times.*another patient in the dataset"):
        wardgraph.load_table(graph, save("stay,patient,admitted,died\n1,B,2023-06-01 06:00,1\n"), "d")
    assert wardgraph.dataset_report(graph, "d").deaths == 0


def test_a_files_name_may_say_what_its_specimen_is():
    name = save("stay,hours,pO2,pulse\n1,0,46,80\n", "venous_gases.csv")
    assert "'venous_gases.csv' suggests" in questions(name)[0]
    assert values(stage(name, specimen="venous")) == [("blood_po2", 46), ("heart_rate", 80)]


def test_the_labels_of_a_stata_file_give_units_and_doubts():
    frame = pd.DataFrame({"stay": [1], "hours": [0], "age": [30], "v7": [8.0], "death": [1]})
    labels = {"age": "Age in months", "v7": "Haemoglobin (mmol/L)", "death": "Death within 5 years"}
    pyreadstat.write_dta(frame, "t.dta", column_labels=labels)
    assert "is labelled 'Death within 5 years'" in questions("t.dta")[0]
    rows = stage("t.dta", columns={"death": "ignore"})
    assert kept(rows, "stays", "age") == [(2.5,)]
    assert kept(rows, "measurements", "item unit") == [("haemoglobin", "mmol/L")]


def test_blanks_may_be_one_columns_and_are_counted():
    rows = stage(save("stay,hours,age,spo2\n1,0,99,99\n"), columns={"age": {"blanks": [99]}})
    assert (kept(rows, "stays", "age"), values(rows)) == ([(None,)], [("spo2", 99)])
    assert rows("notes", "note") == [("a blank, as the mapping says",)]


def test_each_hospital_may_have_its_own_ids():
    rows = stage(save("site,patient,age\nLeeds,1,50\nYork,1,80\n"), ids_within="site")
    assert kept(rows, "stays", "stay age") == [("Leeds-1", 50), ("York-1", 80)]


def test_a_stay_may_be_known_by_its_admission_time_or_its_visit_number():
    by_time = stage(save(f"mrn,admitted\nA,{AT}\nA,2023-01-01 06:00\n"), {"key": "admission"})
    assert kept(by_time, "stays", "stay patient") == [("A-20220501T0600", "A"), ("A-20230101T0600", "A")]
    by_number = stage(save("visit number,patient,age\n1,A,50\n1,B,60\n"), {"key": "visit"})
    assert kept(by_number, "stays", "stay age") == [("A-1", 50), ("B-1", 60)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("stay,hours,test,result\n1,0,lactate,8\n1,2,lactate,13\n", [("lactate", 8), ("lactate", 13)]),
        ("stay,hours,lactate\n1,0,8\n2,0,13\n3,0,12\n", [("lactate", 8), ("lactate", 12), ("lactate", 13)]),
        (
            "stay,hours,tbil,dbil\n1,0,0.4,\n2,0,0.8,\n3,0,9,6\n",
            [("bilirubin", 0.4), ("bilirubin", 0.8), ("bilirubin", 9), ("direct_bilirubin", 6)],
        ),
    ],
)
def test_a_sick_patient_is_not_a_wrong_unit(text, expected):
    rows = stage(save(text))
    assert values(rows) == expected
    assert kept(rows, "measurements", "unit") == [(None,)]


def test_a_harmless_status_and_an_outcome_that_agrees_are_no_question():
    rows = stage(save("stay,hours,test,value,status,died,discharge status\n1,0,K,4,Final,1,Expired\n"))
    assert values(rows) == [("potassium", 4)]
    assert kept(rows, "outcomes", "outcome") == [("death",)]


def test_a_rule_answers_for_a_status_and_blanks_for_a_sentinel():
    rule = {"where": {"status": "W"}, "leave_out": "wrong patient"}
    text = "stay,hours,test,value,status\n1,0,Glucose,90,F\n1,1,Glucose,300,W\n1,2,Glucose,999,F\n"
    assert values(stage(save(text), rows=[rule], blanks=[999])) == [("glucose", 90), ("glucose", None)]
