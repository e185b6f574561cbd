import pandas as pd
import pytest

import wardgraph
from tests.support import T0, load_rows, one, rows
from wardgraph.selection import select
from wardgraph_cypher.questions import cohort_presets
from wardgraph_cypher.times import HOUR
from wardgraph_etl.cohorts import uses_hindsight


@pytest.fixture
def graph(graph):
    """Each stay is named for why aki-d takes or leaves it."""
    codes = {
        "=kept()": ["N179"],
        "short": ["N179"],
        "esrd": ["N179", "N186"],
        "no code": [],
        "child": ["N170"],
        "dry": ["N179", "U071"],
    }
    flags = [
        {"stay": stay, "item": "crrt", "measured_at": T0 + hour * HOUR, "value": value}
        for stay in codes.keys() - {"dry"}
        for hour, value in ((10, 1), (81 if stay == "short" else 82, 0))
    ]
    load_rows(
        graph,
        stays=[{"stay": stay, "admitted_at": T0, "age": 17 if stay == "child" else 18} for stay in codes],
        outcomes=[{"stay": stay, "outcome": "death", "ended_at": T0 + 100 * HOUR} for stay in codes],
        units=[{"stay": "dry", "unit": "MICU", "entered_at": T0 + HOUR}],
        diagnoses=[{"stay": stay, "system": "icd10", "code": code} for stay in codes for code in codes[stay]],
        measurements=sorted(flags, key=repr),
    )
    return graph


def test_aki_d_excludes_step_by_step_and_predicts_only_within_the_dialysis(graph):
    flow = wardgraph.create_cohort(graph, "c", "d", "aki-d").flow
    assert flow["excluded"].tolist() == [0, 1, 1, 1, 1, 0, 0, 1]
    assert flow["stays"].tolist() == [6, 5, 4, 3, 2, 2, 2, 1]
    selection = select(graph, "d", "c")
    assert selection.ids() == ["d/=kept()"]
    hourly = wardgraph.Task(name="hourly", horizons=(24,))
    assert ((hourly.windows(selection.read()).as_of - T0) // HOUR).tolist() == list(range(10, 83))
    assert [len(selection.ids_at(T0 + hour * HOUR, "present")) for hour in (9, 10, 83)] == [0, 1, 0]


def test_the_live_form_does_not_know_the_discharge_codes_and_follows_later_loads(graph):
    assert wardgraph.create_cohort(graph, "c", "d", "aki-d-live").stays == 4
    load_rows(graph, measurements=[{"stay": "dry", "item": "haemodialysis", "measured_at": T0, "value": 1}])
    assert wardgraph.cohort_report(graph, "c").stays == 5


def test_covid_icu_needs_the_diagnosis_and_an_icu(graph):
    load_rows(graph, measurements=[{"stay": "short", "item": "sars_cov_2", "measured_at": T0, "value": 1}])
    assert wardgraph.create_cohort(graph, "c", "d", "covid-icu").flow["stays"].tolist() == [6, 2, 1, 1]


def test_any_cypher_makes_a_cohort_of_its_own_dataset_only(graph):
    load_rows(graph, "other", stays=[{"stay": "x", "admitted_at": T0, "age": 50}])
    flow = wardgraph.create_cohort(graph, "c", "d", cypher="MATCH (s:Stay WHERE s.age >= 18) RETURN s").flow
    assert flow[["step", "excluded", "stays"]].to_numpy().tolist() == [
        ["all stays", 0, 6],
        ["not returned by the query", 1, 5],
    ]


@pytest.mark.parametrize(
    ("cypher", "message"),
    [
        ("MATCH (s:Stay) DETACH DELETE s RETURN s", "only reading"),
        ("MATCH (p:Patient) RETURN p", "must return Stay"),
        ("MATCH (s:Stay) RETURN s.source_id", "no stay's id"),
        ("MATCH (s:Stay) RETURN s, 'soon' AS start", "datetimes"),
    ],
)
def test_cypher_that_does_not_return_stays_is_refused(graph, cypher, message):
    with pytest.raises(wardgraph.InputError, match=message):
        wardgraph.create_cohort(graph, "c", "d", cypher=cypher)
    assert one(graph, "RETURN [COUNT { (:Cohort) }, COUNT { (:Stay) }]") == [0, 6]


def test_exports_keep_an_id_as_it_is_in_parquet_and_as_text_in_a_spreadsheet(graph, tmp_path):
    wardgraph.create_cohort(graph, "c", "d", "aki-d")
    risk = "{model: 'm', horizon: 24, as_of: s.admitted_at, probability: 0.25}"
    rows(graph, f"MATCH (s:Stay) CREATE (s)-[:HAS_RISK]->(:Risk {risk})")
    wardgraph.export_cohort(graph, tmp_path / "c.csv", "c")
    assert pd.read_csv(tmp_path / "c.csv")[["source_id", "outcome"]].to_numpy().tolist() == [["'=kept()", "death"]]
    assert wardgraph.export_risks(graph, tmp_path / "r.csv", "d").rows == 6
    wardgraph.export_risks(graph, tmp_path / "r.parquet", "d", cohort="c")
    [row] = pd.read_parquet(tmp_path / "r.parquet").to_dict("records")
    assert (row["source_id"], row["probability"], row["as_of"].timestamp() * 1000) == ("=kept()", 0.25, T0)
    assert (tmp_path / "r.csv").stat().st_mode & 0o077 == 0


def test_hindsight_is_told_from_what_the_cypher_reads_unless_it_is_declared():
    presets = {name: uses_hindsight(cypher) for name, cypher in cohort_presets().items()}
    assert presets == {"aki-d": True, "aki-d-live": False, "covid-icu": True}
    ever_febrile = "MATCH (s)-[e:HAS_PHENOTYPE]->({name: 'Fever'}) RETURN s"
    assert uses_hindsight(ever_febrile)
    assert not uses_hindsight(f"{ever_febrile}, min(e.known_at) AS start")
    assert not uses_hindsight(f"// hindsight: no\n{ever_febrile}")
    assert not uses_hindsight("// Whatever the OUTCOME.\nMATCH (s:Stay) WHERE s.charlson_on_admission > 2 RETURN s")
