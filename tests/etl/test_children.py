"""Children arrive with a child's age, and get no phenotypes from adults' ranges."""

import pandas as pd

import wardgraph
from tests.support import T0, load_rows, rows
from wardgraph_cypher.times import HOUR


def heart_rates(*readings):
    return [{"stay": "1", "item": "heart_rate", "measured_at": T0 + h * HOUR, "value": v} for h, v in readings]


def episodes(graph, dataset):
    cypher = "MATCH (:Stay {dataset: $d})-[e:HAS_PHENOTYPE]->(t) RETURN t.name, properties(e) ORDER BY e.onset"
    return rows(graph, cypher, d=dataset)


def ages(graph):
    return dict(rows(graph, "MATCH (s:Stay) RETURN s.source_id, s.age"))


def test_phenotypes_follow_the_age_whenever_it_arrives_or_is_corrected(graph):
    stay = {"stay": "1", "admitted_at": T0}
    first, later = heart_rates((0, 140), (1, 80)), heart_rates((2, 150))
    load_rows(graph, "adult", stays=[stay | {"age": 40}], measurements=first + later)
    assert [name for name, _ in episodes(graph, "adult")] == ["Tachycardia"] * 2

    load_rows(graph, stays=[stay], measurements=first)
    assert len(episodes(graph, "d")) == 1
    load_rows(graph, stays=[stay | {"age": 4}])
    assert episodes(graph, "d") == []
    load_rows(graph, measurements=later)
    assert episodes(graph, "d") == []
    load_rows(graph, stays=[stay | {"age": 40}])
    assert episodes(graph, "d") == episodes(graph, "adult")


def test_a_newborn_in_a_table_has_a_childs_age(graph):
    table = pd.DataFrame({"stay": ["a", "b", "c", "d"], "age": ["0", "0.02", "<1", "0 y"], "hour": 1, "hr": 140})
    wardgraph.load_table(graph, table, "d")
    assert ages(graph) == {"a": 0, "b": 0.02, "c": 1, "d": 0}
    assert episodes(graph, "d") == []


def test_a_newborn_in_mimic3_is_0_even_if_admitted_before_the_midnight_that_dates_its_birth(graph, tmp_path):
    tables = {
        "PATIENTS": "subject_id,gender,dob\n1,F,2100-01-02 00:00:00\n2,M,2100-01-02 00:00:00\n",
        "ADMISSIONS": "subject_id,hadm_id,admittime,dischtime,deathtime,ethnicity,hospital_expire_flag\n"
        "1,10,2100-01-02 08:00:00,2100-01-05 00:00:00,,WHITE,0\n"
        "2,20,2100-01-01 23:40:00,2100-01-05 00:00:00,,WHITE,0\n",
        "ICUSTAYS": "hadm_id,first_careunit,intime,outtime\n",
        "LABEVENTS": "subject_id,hadm_id,itemid,charttime,valuenum,valueuom\n",
        "CHARTEVENTS": "subject_id,hadm_id,itemid,charttime,storetime,value,valuenum,valueuom,error\n"
        "2,20,211,2100-01-02 01:00:00,2100-01-02 01:00:00,150,150,bpm,0\n",
    }
    for name, text in tables.items():
        (tmp_path / f"{name}.csv").write_text(text)
    assert wardgraph.load_mimic3(graph, tmp_path, "d").new_values == 1
    assert ages(graph) == {"10": 0, "20": 0}
    assert episodes(graph, "d") == []
