import pytest

from wardgraph import InputError
from wardgraph_etl.comorbidities import Comorbidity, charlson, comorbidities_of, read_comorbidities


@pytest.mark.parametrize(
    ("icd9", "icd10", "expected"),
    [
        ("410.71", "I21.4", {"myocardial_infarction", "coronary_disease"}),
        ("414.01", "I25.10", {"coronary_disease"}),
        ("428.0", "I50.9", {"heart_failure"}),
        ("443.9", "I73.9", {"peripheral_vascular_disease"}),
        ("435.9", "G45.9", {"cerebrovascular_disease"}),
        ("434.91", "I63.9", {"cerebrovascular_disease", "stroke"}),
        ("290.0", "F03.90", {"dementia"}),
        ("493.90", "J45.909", {"chronic_pulmonary_disease", "asthma"}),
        ("496", "J44.9", {"chronic_pulmonary_disease", "copd"}),
        ("714.0", "M06.9", {"rheumatic_disease"}),
        ("532.40", "K26.4", {"peptic_ulcer_disease"}),
        ("571.2", "K70.30", {"mild_liver_disease", "liver_disease", "alcoholism"}),
        ("572.3", "K76.6", {"severe_liver_disease", "liver_disease"}),
        ("250.00", "E11.9", {"uncomplicated_diabetes", "diabetes"}),
        ("250.40", "E11.22", {"complicated_diabetes", "diabetes"}),
        ("342.90", "G81.90", {"hemiplegia"}),
        ("403.91", "I12.0", {"renal_disease", "hypertension"}),
        ("172.9", "C43.9", {"malignancy", "cancer"}),
        ("197.7", "C78.7", {"metastatic_tumour", "cancer"}),
        ("042", "B20", {"aids"}),
        ("427.31", "I48.91", {"atrial_fibrillation"}),
        ("173.31", "C44.311", set()),
        ("584.9", "N17.9", set()),
        ("V08", "Z21", set()),
    ],
)
def test_one_diagnosis_shows_the_same_comorbidities_in_both_systems(icd9, icd10, expected):
    assert set(comorbidities_of("icd9", icd9)) == set(comorbidities_of("icd10", icd10)) == expected


@pytest.mark.parametrize("code", ["I50.9", "I509", " i50.9 ", "I50 9", "I50"])
def test_dots_spaces_and_case_do_not_matter(code):
    assert comorbidities_of("icd10", code) == ["heart_failure"]


@pytest.mark.parametrize(
    ("system", "code"),
    [("icd9-procedure", "4280"), ("name", "C"), ("icd10", "4280"), ("icd10", "V42.0"), ("icd9", "42"), ("icd9", "")],
)
def test_a_code_of_another_system_or_a_stub_shows_nothing(system, code):
    assert comorbidities_of(system, code) == []


def test_changing_an_answer_does_not_change_the_next():
    comorbidities_of("icd9", "4280").clear()
    assert comorbidities_of("icd9", "4280") == ["heart_failure"]


@pytest.mark.parametrize(
    ("codes", "score"),
    [
        ([], 0),
        (["401.9", "427.31"], 0),
        (["428.0", "428.22"], 1),
        (["404.93"], 1 + 2),
        (["250.00", "250.40"], 2),
        (["571.5", "572.3"], 3),
        (["162.9", "197.7"], 6),
        (["410.71", "585.6", "162.9", "042"], 1 + 2 + 2 + 6),
    ],
)
def test_the_charlson_score_counts_each_condition_once_in_its_severest_form(codes, score):
    assert charlson(key for code in codes for key in comorbidities_of("icd9", code)) == score


def test_the_seventeen_conditions_together_score_29():
    comorbidities = read_comorbidities()
    assert sorted(c.charlson for c in comorbidities.values() if c.charlson) == [1] * 10 + [2] * 4 + [3, 6, 6]
    assert charlson(comorbidities) == 33 - 1 - 1 - 2


@pytest.mark.parametrize(
    ("whole", "parts"),
    [
        ("cancer", ["malignancy", "metastatic_tumour"]),
        ("diabetes", ["uncomplicated_diabetes", "complicated_diabetes"]),
        ("liver_disease", ["mild_liver_disease", "severe_liver_disease"]),
    ],
)
def test_a_broad_comorbidity_covers_its_charlson_conditions(whole, parts):
    for part in parts:
        for system in ("icd9", "icd10"):
            for prefix in getattr(read_comorbidities()[part], system):
                assert whole in comorbidities_of(system, prefix), prefix


@pytest.mark.parametrize("entry", ["", "I69-I60", "I60-J69", "174-195.8"])
def test_a_malformed_range_is_refused(entry):
    with pytest.raises(InputError, match="neither a code prefix nor a range"):
        Comorbidity.checked({"id": "x", "name": "X", "icd9": [], "icd10": [entry]}, "here")
