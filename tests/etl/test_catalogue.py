import re
import zipfile
from collections import Counter

import duckdb
import pandas as pd
import pytest

from wardgraph_cypher.errors import InputError
from wardgraph_etl.catalogue import features_by_name, read_catalogue
from wardgraph_etl.ontology import bundled
from wardgraph_etl.spelling import name_key, unit_key

CATALOGUE = read_catalogue()
BY_NAME = features_by_name(CATALOGUE)

# The workbook states no units. Its other columns are in the catalogue's own.
TONGJI_UNITS = {
    "g/L": ["albumin", "fibrinogen", "globulin", "haemoglobin", "mchc", "total_protein"],
    "umol/L": ["bilirubin", "creatinine", "direct_bilirubin", "indirect_bilirubin", "uric_acid"],
    "mmol/L": ["calcium", "cholesterol", "corrected_calcium", "glucose"],
    "pg/mL": ["troponin_i"],
    "ug/mL": ["d_dimer"],
}


def converted(feature, value, unit):
    scale, offset = feature.conversion(unit)
    return value * scale + offset


def within(value, bounds):
    return bounds[0] <= value <= bounds[1]


def repeated(items):
    return [item for item, count in Counter(items).items() if count > 1]


def test_the_inputs_of_both_papers_are_there():
    kgdal = (
        "systolic_bp diastolic_bp heart_rate respiratory_rate temperature creatinine bicarbonate potassium sodium "
        "bilirubin haematocrit white_cells crrt haemodialysis"
    )
    hgm = "spo2 height weight d_dimer fibrinogen crp il_6 ferritin iron tibc bnp troponin_i ck lymphocyte_count"
    assert set(f"{kgdal} {hgm}".split()) <= set(CATALOGUE)
    labs = [f for f in CATALOGUE.values() if any(re.fullmatch(r"5\d{4}", item) for item in f.ids.get("mimic4", []))]
    assert len(labs) >= 76


def test_no_name_belongs_to_two_features():
    assert not repeated(key for f in CATALOGUE.values() for key in set(map(name_key, [f.id, f.name, *f.names])))


def test_no_id_belongs_to_two_features():
    assert not repeated((source, item) for f in CATALOGUE.values() for source in f.ids for item in f.ids[source])


@pytest.mark.parametrize("name", ["PCT", "Ht", "Neutrophils", "Protein", "Troponin", "age", "time", "value", "unit"])
def test_an_ambiguous_name_matches_nothing(name):
    assert name_key(name) not in BY_NAME


def test_every_entry_agrees_with_itself():
    for f in CATALOGUE.values():
        assert not repeated(map(unit_key, [f.unit, *f.conversions])), f.id
        assert set(f.id_units) <= {item for items in f.ids.values() for item in items}, f.id
        assert f.typical or all(f.conversion(unit) == (1, 0) for unit in f.conversions), f.id
        assert all(within(end, f.possible) for end in (*(f.typical or ()), *(t for _, t, _ in f.indications))), f.id
        assert all(within(end, f.possible) for end in f.believable or ()), f.id
        assert all(BY_NAME[name_key(name)] is f for name in f.ids.get("physionet2012", [])), f.id


def test_a_recognised_unit_cannot_be_mistaken_for_the_own_one():
    recognised = [(f, unit) for f in CATALOGUE.values() for unit in f.recognised]
    assert {f.id for f, _ in recognised} == {"fio2", "temperature"}
    for f, unit in recognised:
        assert converted(f, f.possible[1], unit) < f.possible[0]
    fio2 = CATALOGUE["fio2"]
    for litres in (2, 6, 15):
        assert not within(litres, fio2.possible)
        assert not within(converted(fio2, litres, "%"), fio2.possible)


def test_loinc_codes_have_the_right_check_digit():
    def luhn(code):
        digits = [int(digit) for digit in reversed(code.replace("-", ""))]
        return sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])

    assert (luhn("8867-4"), luhn("8867-5")) == (30, 31)
    codes = [f.loinc for f in CATALOGUE.values() if f.loinc]
    assert [code for code in codes if luhn(code) % 10] == []
    assert not repeated(codes)


def test_electrolytes_indicate_abnormal_ion_concentrations():
    stanzas = bundled("hp.obo").read_text(encoding="utf-8").split("[Term]")[1:]
    parents = {stanza.split()[1]: re.findall(r"^is_a: (\S+)", stanza, re.MULTILINE) for stanza in stanzas}

    def is_ion_term(term):
        return term == "HP:0003111" or any(map(is_ion_term, parents[term]))

    for key in ("sodium", "potassium", "chloride", "calcium", "ionised_calcium", "magnesium", "phosphate"):
        assert [is_ion_term(term) for *_, term in CATALOGUE[key].indications] == [True, True], key


SPELLINGS = [
    ["10*9/L", "10^9/L", "x10E9/L", "\u00d710⁹/L", "10**9/l", "K/uL", "K/mcL", "10^3/µL", "x10^3/mm3", "thou/cumm"],
    ["10*12/L", "m/uL", "M/mcL", "10^6/uL", "T/L"],
    ["/uL", "#/uL", "cells/mm³", "10^6/L"],
    ["U/L", "IU/L", "Units/L", "[IU]/L", "mIU/mL"],
    ["mU/L", "uIU/mL", "mcU/ml", "mIU/L"],
    ["ug/dL", "mcg/dL", "μg/dl"],
    ["mg/dL", "MG/DL", "mg%", "mg/100 mL"],
    ["ng/mL", "ug/L"],
    ["pg/mL", "ng/L"],
    ["mmHg", "mm Hg", "MM HG", "mm[Hg]", "torr"],
    ["Cel", "°C", "ºC", "℃", "?C", "Deg. C", "&#176;C", "degrees Celsius", "C"],
    ["degF", "[degF]", "°F", "?F", "Deg. F", "Fahrenheit"],
    ["/min", "bpm", "insp/min", "beats per minute", "1/min"],
    ["mmol/L", "mM"],
    ["umol/L", "µmol/l", "µM", "micromol/L"],
    ["s", "sec", "SECONDS"],
    ["mm"],
    ["g/L", "g/l", "mg/mL"],
    ["G/L"],
    ["mEq/L"],
    ["U/mL"],
]


def test_spellings_of_one_unit_share_a_key_and_different_units_do_not():
    keys = [set(map(unit_key, spellings)) for spellings in SPELLINGS]
    assert [found for found in keys if len(found) > 1] == []
    assert len(set.union(*keys)) == len(SPELLINGS)


@pytest.mark.parametrize(
    ("key", "value", "unit", "expected"),
    [
        ("temperature", 98.6, "°F", 37),
        ("creatinine", 88.4, "µmol/L", 1),
        ("bilirubin", 17.1, "umol/L", 1),
        ("glucose", 5.55, "mmol/L", 100),
        ("bun", 10, "mmol/L", 28),
        ("urea", 60.06, "mg/dL", 10),
        ("calcium", 2.5, "mmol/L", 10.02),
        ("calcium", 5, "mEq/L", 10.02),
        ("sodium", 140, "mEq/L", 140),
        ("pao2", 13.33, "kPa", 100),
        ("hba1c", 53, "mmol/mol", 7),
        ("haemoglobin", 125, "G/L", 12.5),
        ("white_cells", 7.5, "G/L", 7.5),
        ("white_cells", 7500, "cells/mm3", 7.5),
        ("d_dimer", 0.5, "ug/mL FEU", 500),
        ("troponin_i", 40, "pg/mL", 0.04),
        ("weight", 220.46, "lbs", 100),
        ("height", 70, "inches", 177.8),
    ],
)
def test_conversions_match_a_hand_calculation(key, value, unit, expected):
    assert converted(CATALOGUE[key], value, unit) == pytest.approx(expected, rel=1e-3)


def test_a_unit_of_another_kind_does_not_convert():
    assert CATALOGUE["white_cells"].conversion("g/L") is None
    assert CATALOGUE["haemoglobin"].conversion("10^9/L") is None
    assert CATALOGUE["ck_mb"].conversion("U/L") is None


def test_a_median_in_another_unit_is_noticed():
    assert "umol/L" in CATALOGUE["creatinine"].units_that_fit(76)
    assert CATALOGUE["creatinine"].units_that_fit(1.1) == []


def test_an_extension_adds_features_and_names_but_cannot_change_a_unit(tmp_path):
    path = tmp_path / "ours.toml"
    path.write_text('[cystatin_c]\nunit = "mg/L"\n[creatinine]\nnames = ["Kreatinin"]\nreference = [0.6, 1.3]\n')
    by_name = features_by_name(read_catalogue(extension=path))
    assert by_name["cystatinc"].unit == "mg/L"
    assert by_name["kreatinin"] is by_name["scr"]
    assert by_name["kreatinin"].reference == (0.6, 1.3)
    path.write_text('[creatinine]\nunit = "umol/L"\n')
    with pytest.raises(InputError, match="stored in mg/dL"):
        read_catalogue(extension=path)


@pytest.mark.parametrize(
    ("source", "table", "item", "unit", "value"),
    [
        ("mimic3", "mimic3-demo/LABEVENTS", "itemid", "valueuom", "valuenum"),
        ("mimic3", "mimic3-demo/CHARTEVENTS", "itemid", "valueuom", "valuenum"),
        ("mimic3", "mimic3-demo/OUTPUTEVENTS", "itemid", "valueuom", "value"),
        ("mimic4", "mimic4-demo/hosp/labevents", "itemid", "valueuom", "valuenum"),
        ("mimic4", "mimic4-demo/icu/chartevents", "itemid", "valueuom", "valuenum"),
        ("mimic4", "mimic4-demo/icu/outputevents", "itemid", "valueuom", "value"),
        ("eicu", "eicu-demo/lab", "labname", "labmeasurenamesystem", "labresult"),
        ("eicu", "eicu-demo/intakeOutput", "'intakeOutput.' || celllabel", "NULL", "cellvaluenumeric"),
    ],
)
def test_every_item_and_unit_of_the_demos_converts_to_a_plausible_median(real_data, source, table, item, unit, value):
    features = {key: f for f in CATALOGUE.values() for key in f.ids.get(source, [])}
    groups = duckdb.execute(
        f"SELECT {item}, {unit}, median(try_cast({value} AS DOUBLE)) AS middle, count({value}) "
        "FROM read_csv(?, all_varchar = true, quote = '\"') GROUP BY ALL HAVING middle IS NOT NULL",
        [str(real_data / f"{table}.csv.gz")],
    ).fetchall()
    listed = [(features[group[0]], *group) for group in groups if group[0] in features]
    assert listed
    faults = []
    for f, key, stated, median, count in listed:
        spelling = f.id_units.get(key, stated) or ""
        # A handful of values can come from one very ill patient.
        plausible = f.typical if f.typical and count >= 20 else f.possible
        if not f.conversion(spelling) or not within(converted(f, median, spelling), plausible):
            faults.append((f.id, key, stated, median, count))
    assert faults == []


@pytest.mark.parametrize(
    ("source", "labs", "others"),
    [
        ("mimic3", "mimic3-demo/D_LABITEMS", "mimic3-demo/D_ITEMS"),
        ("mimic4", "mimic4-demo/hosp/d_labitems", "mimic4-demo/icu/d_items"),
    ],
)
def test_mimic_ids_exist_and_are_of_the_right_specimen(real_data, source, labs, others):
    fluids = pd.read_csv(real_data / f"{labs}.csv.gz", dtype=str).set_index("itemid")["fluid"].str.lower()
    charted = set(pd.read_csv(real_data / f"{others}.csv.gz", dtype=str)["itemid"])
    for f in CATALOGUE.values():
        for item in set(f.ids.get(source, [])) - charted:
            assert fluids.get(item) == ("urine" if f.id.startswith("urine") else "blood"), (f.id, item)


def test_physionet_medians_are_typical(real_data):
    with zipfile.ZipFile(real_data / "physionet2012/set-a.zip") as archive:
        rows = pd.concat(pd.read_csv(archive.open(name)) for name in archive.namelist()[:500] if name.endswith(".txt"))
    medians = rows.query("Value >= 0").groupby("Parameter")["Value"].median()
    medians = medians.drop(["RecordID", "Age", "Gender", "ICUType"])
    assert len(medians) == 38
    for name, median in medians.items():
        f = BY_NAME[name_key(name)]
        assert within(median, f.typical or f.possible), name


def test_every_hourly_eicu_column_is_known_and_only_fio2_is_in_another_unit(real_data):
    medians = pd.read_parquet(real_data / "eicu-demo-hourly/dyn.parquet").drop(columns=["stay_id", "time"]).median()
    features = {name: BY_NAME[name_key(name)] for name in medians.index}
    assert len({f.id for f in features.values()}) == 48
    assert [name for name, f in features.items() if not within(medians[name], f.typical)] == ["fio2"]


def test_every_tongji_column_is_known_and_each_in_another_unit_is_noticed(real_data):
    workbook = real_data / "tongji-covid/time_series_375_prerpocess_en.xlsx"
    labs = pd.read_excel(workbook, engine="calamine").iloc[:, 7:]
    medians = {BY_NAME[name_key(name)].id: median for name, median in labs.median().items()}
    assert len(medians) == 74
    assert "sars_cov_2" not in medians
    del medians["ph"]  # Most of that column is urine.
    units = {key: unit for unit, keys in TONGJI_UNITS.items() for key in keys}
    assert {key for key, median in medians.items() if CATALOGUE[key].units_that_fit(median)} == set(units)
    for key, median in medians.items():
        f = CATALOGUE[key]
        assert within(converted(f, median, units.get(key, f.unit)), f.typical or f.possible), key
