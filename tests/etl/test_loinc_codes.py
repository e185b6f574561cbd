"""The catalogue's LOINC codes, and the names under which published tables know its features."""

import csv
import gzip
import re
from collections import Counter

from wardgraph_etl.catalogue import features_by_name, read_catalogue
from wardgraph_etl.spelling import name_key

CATALOGUE = read_catalogue()
CODES = [
    (code, feature.id)
    for feature in CATALOGUE.values()
    for code in [feature.loinc, *feature.ids.get("loinc", [])]
    if code
]


def test_no_code_has_two_features():
    counts = Counter(code for code, _ in CODES)
    assert [code for code, count in counts.items() if count > 1] == []


def test_every_code_has_the_right_check_digit():
    def is_valid(code):
        digits = [int(digit) for digit in reversed(code.replace("-", ""))]
        doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
        return (sum(digits[::2]) + sum(doubled)) % 10 == 0

    assert not is_valid("8867-5")
    assert [code for code, _ in CODES if not is_valid(code)] == []


def test_codes_agree_with_those_that_mimic_gives_its_items(real_data):
    with gzip.open(real_data / "mimic-loinc" / "labevents_to_loinc.csv.gz", "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    by_code = dict(CODES)
    by_item = {item: feature.id for feature in CATALOGUE.values() for item in feature.ids.get("mimic4", [])}

    disagreements = set()
    for row in rows:
        item = row["subject_id"].removeprefix("mimic-itemid:")
        feature = by_code.get(row["object_id"].removeprefix("loinc:"))
        if item in by_item and by_item[item] != feature:
            disagreements.add(item)
        if feature and not feature.startswith("urine"):
            assert not re.search("urine|fluid", row["object_label"], re.IGNORECASE), feature

    # MIMIC codes two shares of reticulocytes as counts, and one D-dimer in units that the catalogue leaves out.
    assert disagreements == {"51283", "51284", "52551"}


def test_every_measurement_of_physionet_2019_is_known_by_name():
    header = (
        "HR|O2Sat|Temp|SBP|MAP|DBP|Resp|EtCO2|BaseExcess|HCO3|FiO2|pH|PaCO2|SaO2|AST|BUN|Alkalinephos|Calcium|Chloride|"
        "Creatinine|Bilirubin_direct|Glucose|Lactate|Magnesium|Phosphate|Potassium|Bilirubin_total|TroponinI|Hct|Hgb|"
        "PTT|WBC|Fibrinogen|Platelets"
    )
    by_name = features_by_name(CATALOGUE)
    assert [name for name in header.split("|") if name_key(name) not in by_name] == []
