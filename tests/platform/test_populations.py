"""Built-in tasks cover adults in or after intensive care, and count hours from ICU admission."""

import numpy as np
import pandas as pd
import pytest

import wardgraph
from tests.support import T0, load_rows, rows, simulated_ward
from wardgraph.eligibility import BEFORE_ICU
from wardgraph.selection import select
from wardgraph.stays import read_stays
from wardgraph.tasks import read_task
from wardgraph_cypher import times
from wardgraph_cypher.times import HOUR
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.loading import add
from wardgraph_etl.staging import Source

ONE_MEMBER = {"members": 1}


@pytest.fixture(scope="module")
def graph(connection, small_hpo):
    simulated_ward(connection, small_hpo)
    wardgraph.train(connection, "logistic", "ward", "m", test=0.25, settings=ONE_MEMBER)
    return connection


def admissions(*stays):
    return {
        "stays": [{"stay": stay, "admitted_at": T0, "age": 60} for stay in stays],
        "measurements": [{"stay": stay, "item": "lactate", "measured_at": T0, "value": 2.0} for stay in stays],
    }


def visit(stay, first_hour, last_hour):
    return {"stay": stay, "unit": "ICU", "entered_at": T0 + first_hour * HOUR, "left_at": T0 + last_hour * HOUR}


def feed(graph, dataset, **tables):
    """Add rows as a live feed does."""

    def stage(staging):
        staging.inputs["rows"] = repr(tables)
        for name, table in tables.items():
            staging.add(name, pd.DataFrame(table).assign(file=name))

    add(graph, Source("test", "test", stage), dataset, read_catalogue(graph), arrival=T0)


def reasons_at(graph, dataset, hour):
    wardgraph.score(graph, dataset, "m", times.to_datetime(T0 + hour * HOUR))
    cypher = "MATCH (s:Stay {dataset: $d})-[:LATEST_RISK]->(r {horizon: 24}) RETURN s.source_id, r.reason"
    return dict(rows(graph, cypher, d=dataset))


def test_hours_count_from_the_first_icu_visit_and_no_later_visit_shows_before_it(graph):
    load_rows(graph, "clock", **admissions("icu", "ward"), units=[visit("icu", 10, 20), visit("icu", 30, 40)])
    stays = select(graph, "clock").read()
    once = read_task("hospital-48h").windows(stays)
    assert (once.stay_ids.tolist(), once.as_of.tolist()) == (["clock/icu"], [T0 + 58 * HOUR])
    assert once.cut(["lactate"]).numbers["hours"].tolist() == [48]
    assert read_task("rolling").windows(stays).as_of.min() == T0 + 10 * HOUR
    assert np.isnan(read_task("rolling").windows_at(stays, T0 + 9 * HOUR).cut([]).numbers["hours"]).all()
    assert reasons_at(graph, "clock", 9) == {"icu": BEFORE_ICU, "ward": BEFORE_ICU}
    assert reasons_at(graph, "clock", 25) == {"icu": None, "ward": BEFORE_ICU}
    assert len(read_task("rolling").windows(read_stays(graph, ["clock/ward"]))) == 0


def test_a_task_file_counts_from_admission_unless_it_says_otherwise(graph, tmp_path):
    load_rows(graph, "own", **admissions("icu", "ward"), units=[visit("icu", 10, 20)])
    stays = select(graph, "own").read()
    for line, hours in (("", [6, 6]), ('hours_from = "icu"', [16])):
        (tmp_path / "own.toml").write_text(f"horizons = [24]\nfirst_hour = 6\nlast_hour = 6\n{line}")
        assert ((read_task(tmp_path / "own.toml").windows(stays).as_of - T0) / HOUR).tolist() == hours


def test_nobody_loses_a_score_when_a_feed_gives_some_units_or_starts_to(graph, tmp_path):
    feed(graph, "some", **admissions("a", "b"), units=[visit("a", 1, 9)])
    assert reasons_at(graph, "some", 2) == {"a": None, "b": None}

    load_rows(graph, "later", **admissions("a", "b"))
    load_rows(graph, "later", units=[visit("a", 5, 9)])
    assert reasons_at(graph, "later", 2) == {"a": None, "b": None}

    load_rows(graph, "joined", **admissions("icu", "ward"), units=[visit("icu", 0, 9)])
    feed(graph, "joined", **admissions("fed"))
    expected = {"icu": None, "ward": BEFORE_ICU, "fed": None}
    assert reasons_at(graph, "joined", 2) == expected
    wardgraph.export_meds(graph, tmp_path / "meds", "joined")
    wardgraph.load_meds(graph, tmp_path / "meds", "exported")
    assert reasons_at(graph, "exported", 2) == expected


def test_a_dataset_that_an_earlier_release_loaded_records_visits_if_it_has_any(graph):
    load_rows(graph, "with", **admissions("icu", "ward"), units=[visit("icu", 0, 9)])
    load_rows(graph, "without", **admissions("ward"))
    rows(graph, "MATCH (d:Dataset WHERE d.id IN ['with', 'without']) REMOVE d.icu_recorded")
    assert reasons_at(graph, "with", 2) == {"icu": None, "ward": BEFORE_ICU}
    assert reasons_at(graph, "without", 2) == {"ward": None}


def test_a_change_of_population_is_stated(graph):
    assert wardgraph.evaluate(graph, "m").population_change is None
    outcomes = [{"stay": "1", "outcome": "death", "ended_at": T0 + 30 * HOUR}]
    load_rows(graph, "plain", **admissions("1"), outcomes=outcomes)
    change = wardgraph.evaluate(graph, "m", "plain").population_change
    assert change.startswith("trained on adults in or after intensive care")
    assert change.endswith("evaluated on adults, with hours from the stay's admission, as no ICU visits are recorded")


def test_mimic4_is_evaluated_from_icu_admission_with_deaths_counted_apart_from_points(graph, real_data):
    folder = real_data / "mimic4-demo"
    wardgraph.load_mimic4(graph, folder, "mimic4")
    entered = pd.read_csv(folder / "icu/icustays.csv.gz", parse_dates=["intime"]).groupby("hadm_id")["intime"].min()
    once = read_task("hospital-48h").windows(select(graph, "mimic4").read())
    hadm_ids = [int(key.partition("/")[2]) for key in once.stay_ids]
    assert len(once) > 100
    assert list(pd.to_datetime(once.as_of, unit="ms")) == list(entered[hadm_ids] + pd.Timedelta(hours=48))

    result = wardgraph.evaluate(graph, "m", "mimic4")
    assert (result.protocol, result.stays, result.stays_never_in_icu) == ("unseen", len(entered), 275 - len(entered))
    metrics = result.metrics
    assert (metrics["deaths"] + metrics["unscored_deaths"]).tolist() == [15, 15, 15]
    assert 15 < metrics["positives"][0] <= 15 * 24
