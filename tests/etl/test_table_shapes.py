"""Ordinary shapes of table load with little or no mapping, and each death goes to the stay in which it came."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest

import wardgraph
from tests.etl.tables import CATALOGUE, kept, save, stage
from tests.support import rows as query
from wardgraph_cypher.times import HOUR, to_millis

pytestmark = pytest.mark.usefixtures("in_a_folder")

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
IN = "2022-05-01 06:00"
OUT = "2022-05-09 15:00"


def at(text):
    return to_millis(f"{text}Z")


def values(rows):
    return kept(rows, "measurements", "item unit value")


def outcomes(rows):
    return kept(rows, "outcomes", "stay outcome ended_at")


def test_a_patients_death_goes_to_the_stay_in_which_it_came():
    stays = f"""stay,patient,admitted,discharged_at
1,A,2021-01-01 08:00,2021-01-05 08:00
2,A,{IN},{OUT}
3,B,{IN},{OUT}
4,C,{IN},{OUT}
5,D,{IN},
"""
    people = "patient,dod\nA,2022-05-09\nB,2025-01-01\nC,\nD,\nE,2022-05-02\n"
    rows = stage([save(people, "people.csv"), save(stays)])
    assert outcomes(rows) == [
        ("1", "discharge", at("2021-01-05 08:00")),
        ("2", "death", at(OUT)),
        ("3", "discharge", at(OUT)),
        ("4", "discharge", at(OUT)),
    ]
    assert ("its patient has no stay",) in rows("outcomes", "reason")


def test_a_date_of_death_in_another_table_is_judged_by_the_end_of_the_stay():
    stays = save(f"stay,admitted,discharged_at\n1,{IN},{OUT}\n2,{IN},{OUT}\n")
    deaths = save("stay,time of death\n1,2024-02-02 10:00\n2,2022-05-09 13:00\n", "deaths.csv")
    assert outcomes(stage([stays, deaths])) == [("1", "discharge", at(OUT)), ("2", "death", at("2022-05-09 13:00"))]


@pytest.mark.parametrize(
    ("header", "word", "died", "outcome"),
    [
        ("vital status", "Deceased", "2024-02-02", "discharge"),
        ("vital status", "Deceased", "2022-05-09", "death"),
        ("died in hospital", "1", "2022-05-10", "death"),
        ("died in hospital", "1", "2024-02-02", None),
        ("discharge status", "Home", "2022-05-09 01:00", None),
        ("discharge status", "Alive", "2020-01-01 01:00", None),
        ("survived", "no", "", "death"),
    ],
)
def test_an_outcome_is_checked_against_the_date_of_death_and_the_stay_ends_either_way(header, word, died, outcome):
    rows = stage(save(f"stay,admitted,discharged_at,{header},death date\n1,{IN},{OUT},{word},{died}\n"))
    assert outcomes(rows) == [("1", outcome, at(OUT))]


def test_the_dates_and_numbers_that_databases_write_for_none_are_blanks():
    rows = stage(
        save(f"stay,admitted,discharged_at,dod\n----,----,----,---\n1,{IN},{OUT},1900-01-01\n2,{IN},9999-12-31,\n")
    )
    assert outcomes(rows) == [("1", "discharge", at(OUT))]
    rows = stage(save("stay,hours,test,ord_num_value,ord_value\n1,0,K,9999999,>9\n1,1,K,9999999,clotted\n"))
    assert rows("measurements", "value reason") == [(9, None), (None, "not a number")]


def test_a_flag_on_the_last_row_is_a_death_and_one_that_is_taken_back_is_in_doubt():
    rows = stage(save("stay,hours,hr,died\n1,1,90,0\n1,2,150,1\n2,1,80,1\n2,2,85,0\n"))
    assert kept(rows, "outcomes", "stay outcome") == [("1", "death"), ("2", "death"), ("2", "discharge")]


def test_an_age_comes_from_a_date_of_birth_or_from_months():
    stays = save(f"stay,patient,admitted\n1,A,{IN}\n2,A,2022-05-02 06:00\n3,B,{IN}\n")
    people = save("patient,dob\nA,1960-05-02\nB,2022-03-01\n", "people.csv")
    assert kept(stage([stays, people]), "stays", "stay age") == [("1", 61), ("2", 62), ("3", 0)]
    assert kept(stage(save("stay,age\n1,3 months\n2,70 y\n")), "stays", "age") == [(0.25,), (70,)]
    assert kept(stage(save("stay,age_months\n1,18\n")), "stays", "age") == [(1.5,)]


def test_a_pressure_with_a_slash_is_two_or_three_values():
    wide = stage(save("stay,hours,NIBP\n1,0,131/70\n1,1,88 / 41 (57)\n1,2,refused\n"))
    assert kept(wide, "measurements", "item value") == [
        ("diastolic_bp", 41),
        ("diastolic_bp", 70),
        ("mean_bp", 57),
        ("systolic_bp", 88),
        ("systolic_bp", 131),
    ]
    assert wide("measurements", "reason").count(("not a number",)) == 1
    long = stage(save("stay,hours,code,value\n1,0,85354-9,131/70\n1,0,8867-4,77\n"))
    assert kept(long, "measurements", "item value") == [("diastolic_bp", 70), ("heart_rate", 77), ("systolic_bp", 131)]


def test_a_unit_may_end_a_name_and_says_whether_cells_are_a_count_or_a_share():
    rows = stage(save("stay,hours,temp_f,TempC,Neutrophils (10^9/L)\n1,0,100.4,,8\n1,1,,36.6,\n"))
    assert values(rows) == [("neutrophil_count", "10^9/L", 8), ("temperature", "C", 36.6), ("temperature", "f", 100.4)]
    rows = stage(save("stay,hours,test,value,unit\n1,0,Lymph,1.4,K/uL\n1,0,Lymph,14,%\n"))
    assert values(rows) == [("lymphocyte_count", "K/uL", 1.4), ("lymphocytes_percent", "%", 14)]


def test_a_unit_may_be_in_the_cell_of_its_value():
    rows = stage(save("stay,hours,temp,spo2\n1,0,37.2 C,98%\n1,1,99.1F,97\n"))
    assert values(rows) == [
        ("spo2", "%", 98),
        ("spo2", None, 97),
        ("temperature", "C", 37.2),
        ("temperature", "F", 99.1),
    ]


@pytest.mark.parametrize(
    ("feature", "unit", "factor"),
    [
        ("heart_rate", "{beats}/min", 1),
        ("inr", "{INR}", 1),
        ("gcs", "{score}", 1),
        ("gcs", "1", 1),
        ("d_dimer", "ng/mL{FEU}", 1),
        ("d_dimer", "ng/mL{DDU}", 2),
        ("egfr", "mL/min/{1.73_m2}", 1),
        ("platelets", "{cells}/uL", 0.001),
    ],
)
def test_ucum_units_are_read(feature, unit, factor):
    assert CATALOGUE[feature].convert(1, unit) == factor


def test_a_flag_beside_a_result_is_no_part_of_it():
    rows = stage(save("stay,hours,K,Na (mEq/L),urine\n1,0,6.8 H,118 L,1.5 L\n1,1,7.1*,,\n"))
    assert values(rows) == [
        ("potassium", None, 6.8),
        ("potassium", None, 7.1),
        ("sodium", "mEq/L", 118),
        ("urine_output", "L", 1.5),
    ]


def test_age_height_and_weight_may_have_a_unit_on_each_row():
    text = "stay,age,age_unit,height,weight,weight_unit\n1,18,Months,80 cm,11,kg\n2,70,years,5'6\",150,lb\n"
    assert kept(stage(save(text)), "stays", "age height weight") == [
        (1.5, 80, 11),
        (70, pytest.approx(167.64), pytest.approx(68.04, abs=0.01)),
    ]


def test_a_german_rr_a_column_of_am_and_pm_and_a_count_of_rows_are_read_for_what_they_are():
    rows = stage(save("stay,time,half,RR\n1,2022-05-01 08:00,PM,120/80\n\n(1 row affected)\n"))
    evening = at("2022-05-01 20:00")
    assert kept(rows, "measurements", "item measured_at") == [("diastolic_bp", evening), ("systolic_bp", evening)]


def test_of_two_columns_that_name_each_test_the_one_that_is_known_is_read():
    rows = stage(save("stay,hours,vital_name,vital_category,vital_value\n1,0,R PULSE 7,heart_rate,80\n"))
    assert values(rows) == [("heart_rate", None, 80)]


def test_cells_may_be_parted_by_spaces():
    rows = stage(save('id  hours "heart rate"\n  7   0.5  80\n'))
    assert kept(rows, "measurements", "stay item value") == [("7", "heart_rate", 80)]


def test_the_row_labels_of_r_are_no_column():
    rows = stage(save('"id" "hours" "pulse"\n"1" 7 0 80\n"2" 7 1 95\n'))
    assert kept(rows, "measurements", "stay value") == [("7", 80), ("7", 95)]


def test_a_specimen_in_brackets_is_no_unit():
    rows = stage(save("stay,hours,Glucose (serum),Glucose (CSF),pO2 (venous)\n1,0,99,40,45\n"))
    assert values(rows) == [("Glucose (CSF)", None, 40), ("blood_po2", None, 45), ("glucose", None, 99)]


def test_only_blood_is_stored_as_blood():
    text = """stay,hours,test,specimen,value
1,0,Sodium,Serum,139
1,0,Sodium,Urine (random),22
1,0,WBC,Pleural fluid,9
1,0,pO2,Venous blood,48
1,0,Urine pH,Urine,6
"""
    rows = stage(save(text))
    assert kept(rows, "measurements", "item value") == [("blood_po2", 48), ("sodium", 139), ("urine_ph", 6)]
    assert rows("measurements", "reason").count(("not measured in blood",)) == 2


def test_columns_that_say_the_same_are_merged():
    text = """stay,admission date,admission time,time,test,value,valuenum
1,2022-05-01,06:00,2022-05-01 07:00,K,___,6.1
1,2022-05-01,06:00,2022-05-01 08:00,K,4.0,4
"""
    rows = stage(save(text))
    assert kept(rows, "measurements", "value") == [(4,), (6.1,)]
    assert kept(rows, "stays", "admitted_at") == [(at(IN),)]


def test_a_row_may_be_a_stay_with_values_that_have_no_time():
    rows = stage(save("age,male,creatinine\n50,1,1.1\n60,0,2\n"), row_is_stay=True, taken_at="24h")
    assert kept(rows, "stays", "stay sex") == [("t-2", "male"), ("t-3", "female")]
    [(admitted,)] = kept(rows, "stays", "admitted_at")
    assert kept(rows, "measurements", "measured_at") == [(admitted + 24 * HOUR,)]


def test_units_and_beds_come_from_transfers_or_from_the_rows_of_a_chart():
    transfers = f"stay,careunit,intime,outtime\n1,ED,{IN},2022-05-01 09:00\n1,MICU,2022-05-01 09:00,{OUT}\n"
    rows = stage([save(f"stay,admitted\n1,{IN}\n"), save(transfers, "transfers.csv")])
    assert kept(rows, "units", "unit left_at") == [("ED", at("2022-05-01 09:00")), ("MICU", at(OUT))]
    assert not rows("outcomes", "stay")
    chart = f"stay,time,unit,bed,hr\n1,{IN},CCU,4,80\n1,2022-05-01 07:00,CCU,4,85\n1,{OUT},CCU,9,70\n"
    assert kept(stage(save(chart)), "units", "bed entered_at left_at") == [("4", at(IN), at(OUT)), ("9", at(OUT), None)]


def test_diagnosis_codes_are_read_and_free_text_is_not():
    rows = stage(save("stay,age,dx1,dx2,diagnosis\n1,50,N17.9; E119,38.9,sepsis\n2,60,I50,V45.1,a fall\n"))
    assert kept(rows, "diagnoses", "stay system code") == [
        ("1", "icd10", "E119"),
        ("1", "icd10", "N17.9"),
        ("1", "icd9", "038.9"),
        ("2", "icd10", "I50"),
        ("2", "icd9", "V45.1"),
    ]
    assert rows("notes", "note") == [("the column 'diagnosis' is not recognised and not read",)]


def test_facts_about_patients_reach_the_graph_even_in_a_later_load(graph):
    stays = pd.DataFrame({"stay": [1, 2, 3, 4], "patient": list("ABCD"), "admitted": IN, "discharged_at": OUT})
    wardgraph.load_table(graph, stays.assign(age=[999, None, 300, 40]), "d", timezone="UTC")
    people = """patient,race,ethnicity,dob,dod
A,White,Not Hispanic or Latino,,
B,White,Hispanic or Latino,1950-01-01,2022-05-09
C,"Black, non-Hispanic",,,2026-01-01
D,3,,,
"""
    wardgraph.load_table(graph, save(people), "d")
    assert query(graph, "MATCH (s:Stay)-[:OUTCOME]->(o) RETURN s.age, s.race, o.id ORDER BY s.id") == [
        (None, "white", "discharge"),
        (72, "hispanic", "death"),
        (90, "black", "discharge"),
        (40, None, "discharge"),
    ]


def test_syntheas_omop_tables_load_with_no_mapping(graph, real_data):
    names = [f"{name}.csv" for name in ("PERSON", "VISIT_OCCURRENCE", "MEASUREMENT", "DEATH")]
    with zipfile.ZipFile(next((real_data / "synthea-omop").glob("*.zip"))) as archive:
        archive.extractall(members=names)
    account = wardgraph.load_table(graph, names, "synthea", timezone="UTC")
    stored = account.features.set_index("feature")["values"]
    given = pd.read_csv("MEASUREMENT.csv").merge(pd.read_csv("VISIT_OCCURRENCE.csv"), on="visit_occurrence_id")
    given = given[given["measurement_date"] <= given["visit_end_date"]]
    given = given.drop_duplicates(
        ["visit_occurrence_id", "measurement_date", "measurement_source_value", "value_as_number"]
    )
    counts = given["measurement_source_value"].value_counts()
    assert (account.patients, account.stays) == (28, 1791)
    assert stored["heart_rate"] == counts["8867-4"]
    assert stored["sodium"] == counts["2947-0"] + counts["2951-2"]


def test_a_folder_of_physionet_2019_files_loads_with_the_short_example_mapping(graph, real_data):
    with zipfile.ZipFile(real_data / "physionet2019" / "training_setA.zip") as archive:
        archive.extractall(members=archive.namelist()[:60])
    mapping = EXAMPLES / "physionet2019.toml"
    account = wardgraph.load_table(graph, "training_setA", "sepsis", mapping)
    given = pd.concat(pd.read_csv(path, sep="|") for path in Path("training_setA").iterdir())
    assert len(mapping.read_text().splitlines()) <= 10
    assert account.stays == 60
    assert account.features.set_index("feature")["values"]["heart_rate"] == given["HR"].count()
