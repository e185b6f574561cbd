"""Cleaning and writing, which every source shares."""

import os
import signal
import subprocess
import time

import pandas as pd
import pytest

import wardgraph
from tests.support import COMMAND, T0, load_rows, one, rows, snapshot
from wardgraph_cypher import times
from wardgraph_cypher.times import DAY, HOUR

STAY = [{"stay": "1", "patient": "p", "admitted_at": T0}]


def values(item, *readings, unit=None, stay="1"):
    """Each reading is an hour and a value."""
    return [{"stay": stay, "item": item, "unit": unit, "measured_at": T0 + h * HOUR, "value": v} for h, v in readings]


def stored(graph, feature):
    return one(
        graph,
        "MATCH (x:Series {feature: $f}) WITH x ORDER BY x.chunk UNWIND x.values AS v RETURN collect(v)",
        f=feature,
    )


def counts(frame):
    return {row[1]: row[2] for row in frame.to_numpy()}


def episodes(graph):
    hour = f"(r.{{}}.epochMillis - {T0}) / {HOUR}".format
    fields = ", ".join(map(hour, ["onset", "known_at", "end", "end_known_at"]))
    return rows(graph, f"MATCH ()-[r:HAS_PHENOTYPE]->(t) RETURN t.name, {fields} ORDER BY r.onset")


def test_units_are_converted_and_a_value_of_the_wrong_size_is_never_taken_silently(graph):
    account = load_rows(
        graph,
        stays=STAY,
        measurements=values("creatinine", (0, 88.4), unit="µmol/l")
        + values("creatinine", (1, 76), (2, 30))
        + values("creatinine", (3, 1), unit="furlongs")
        + values("fio2", (0, 0.4), (1, 40), (2, 1000))
        + values("temperature", (0, 98.6), (1, 37.5), unit="°C"),
    )
    assert stored(graph, "creatinine") == pytest.approx([1], abs=1e-3)
    assert stored(graph, "fio2") == [0.4, 0.4]
    assert stored(graph, "temperature") == pytest.approx([37, 37.5], abs=1e-4)
    assert counts(account.dropped) == {
        "no unit, and its size suggests another": 2,
        "its unit cannot be converted": 1,
        "outside the possible range": 1,
    }
    assert list(counts(account.adjusted).values()) == [2]
    assert account.unmatched["hint"].tolist() == ["creatinine is in mg/dL", "creatinine in umol/L?"]
    assert episodes(graph) == []


def test_an_item_that_the_catalogue_lacks_is_listed_and_can_be_kept_for_good(graph, tmp_path):
    account = load_rows(graph, stays=STAY, measurements=values("ICP", (0, 25)))
    assert account.unmatched[["item", "rows"]].to_numpy().tolist() == [["ICP", 1]]
    (tmp_path / "more.toml").write_text('[icp]\nunit = "mmHg"\nids.test = ["ICP"]')
    load_rows(graph, features=tmp_path / "more.toml", stays=STAY, measurements=values("ICP", (0, 25)))
    load_rows(graph, measurements=values("ICP", (1, 30)))
    assert stored(graph, "icp") == [25, 30]


def test_a_row_with_no_stay_goes_to_one_stay_of_its_patient(graph):
    stays = [{"stay": s, "patient": "p", "admitted_at": T0 + h * HOUR} for s, h in (("1", 0), ("2", 10))]
    outcomes = [{"stay": s, "outcome": "discharge", "ended_at": T0 + h * HOUR} for s, h in (("1", 12), ("2", 20))]
    labs = [
        row | {"patient": "p"}
        for row in values("sodium", (-30, 130), (-2, 131), (5, 132), (11, 133), (21, 134), stay=None)
    ]
    account = load_rows(graph, stays=stays, outcomes=outcomes, measurements=labs + values("sodium", (13, 135)))
    assert rows(graph, "MATCH (x:Series) RETURN x.stay, x.values ORDER BY x.stay") == [
        ("d/1", [131, 132]),
        ("d/2", [133]),
    ]
    assert counts(account.dropped) == {"outside every stay": 2, "after the stay ended": 1}


def test_doubtful_outcomes_are_reported_and_never_picked(graph):
    midnight = T0 // DAY * DAY
    given = [
        ("early", "death", T0 - DAY, False),
        ("twice", "death", T0 + HOUR, False),
        ("twice", "death", T0 + DAY, False),
        ("both", "death", T0 + HOUR, False),
        ("both", "discharge", T0 + DAY, False),
        ("that day", "death", midnight, True),
    ]
    outcomes = pd.DataFrame(given, columns=["stay", "outcome", "ended_at", "date_only"])
    account = load_rows(graph, stays=[{"stay": s, "admitted_at": T0} for s in set(outcomes["stay"])], outcomes=outcomes)
    found = "MATCH (s:Stay) RETURN s.source_id, [(s)-[:OUTCOME]->(o) | o.id], s.ended_at.epochMillis ORDER BY s.id"
    assert rows(graph, found) == [
        ("both", [], T0 + DAY),
        ("early", ["death"], None),
        ("that day", ["death"], midnight + DAY - 1),
        ("twice", ["death"], None),
    ]
    assert account.open_stays == 0 and account.dropped["rows"].tolist() == [2] and account.adjusted["rows"].sum() == 4
    later = load_rows(graph, outcomes=[{"stay": "early", "outcome": "discharge"}])
    assert counts(later.dropped) == {"contradicts the outcome in the graph": 1}


def test_new_rows_fill_the_last_chunk_and_a_blank_never_erases(graph):
    readings = [(hour, 60 + hour % 30) for hour in range(150)]
    load_rows(
        graph, stays=[STAY[0] | {"age": 70, "race": "BLACK/AFRICAN"}], measurements=values("heart_rate", *readings[:60])
    )
    account = load_rows(graph, stays=[{"stay": "1", "sex": "male"}], measurements=values("heart_rate", *readings[50:]))
    assert (account.new_values, account.corrected_values, account.loads) == (90, 0, 2)
    assert stored(graph, "heart_rate") == [value for _, value in readings]
    assert one(graph, "MATCH (x:Series) WITH x ORDER BY x.chunk RETURN collect(size(x.times))") == [64, 64, 22]
    assert rows(graph, "MATCH (s:Stay) RETURN s.age, s.sex, s.race, s.patient") == [(70, "male", "black", "d/p")]


def test_a_visit_has_its_bed_and_a_blank_does_not_erase_it(graph):
    first = {"stay": "1", "unit": "MICU", "entered_at": T0}
    second = {"stay": "1", "unit": "SICU", "entered_at": T0 + DAY}
    load_rows(graph, stays=STAY, units=[first | {"bed": "12A"}, second])
    load_rows(graph, units=[first | {"left_at": T0 + DAY}])
    visits = "MATCH ()-[r:IN_UNIT]->(u) RETURN u.id, r.bed, r.end.epochMillis ORDER BY r.start"
    assert rows(graph, visits) == [("MICU", "12A", T0 + DAY), ("SICU", None, None)]


def test_a_full_batch_of_late_values_is_appended_within_the_heap(graph):
    stays = [str(number) for number in range(400)]
    labs = pd.MultiIndex.from_product(
        [stays, ["sodium", "chloride", "glucose"], range(50)], names=["stay", "item", "hour"]
    )
    labs = labs.to_frame(index=False).assign(value=110.0, measured_at=lambda frame: T0 + frame.pop("hour") * HOUR)
    labs = labs[["stay", "item", "value", "measured_at"]].assign(known_at=labs["measured_at"] + HOUR)
    load_rows(graph, stays=[{"stay": stay, "admitted_at": T0} for stay in stays], measurements=labs)
    later = labs.assign(measured_at=labs["measured_at"] + 3 * DAY, known_at=labs["known_at"] + 3 * DAY)
    assert load_rows(graph, measurements=later).new_values == 60_000


def test_a_correction_counts_from_its_arrival_and_the_old_file_does_not_undo_it(graph):
    first = {"stays": STAY, "measurements": values("potassium", (0, 7), (1, 4))}
    load_rows(graph, **first)
    assert load_rows(graph, measurements=values("potassium", (0, 4.5), (1, 4))).corrected_values == 1
    assert episodes(graph) == []
    assert load_rows(graph, **first).new_values == 0
    assert load_rows(graph, measurements=values("potassium", (0, 4.5))).new_values == 0
    assert stored(graph, "potassium") == [7, 4, 4.5]
    known = one(graph, "MATCH (x:Series) RETURN x.known")
    assert known[:2] == [T0, T0 + HOUR] and 0 < times.now() - known[2] < 60_000


def test_episodes_follow_the_values_and_end_with_the_stay(graph):
    labs = [
        row | {"known_at": row["measured_at"] + HOUR} for row in values("potassium", (0, 5.1), (2, 6), (4, 7), (6, 3))
    ]
    load_rows(graph, stays=STAY, measurements=labs[:3], diagnoses=[{"stay": "1", "system": "icd10", "code": "N17.9"}])
    assert episodes(graph) == [("Hyperkalemia", 2, 3, None, None)]
    assert one(graph, "MATCH ()-[r:DIAGNOSED]->() RETURN r.known_at") is None
    load_rows(graph, measurements=labs[3:])
    load_rows(graph, outcomes=[{"stay": "1", "outcome": "discharge", "ended_at": T0 + 9 * HOUR}])
    assert episodes(graph) == [("Hyperkalemia", 2, 3, 6, 7), ("Hypokalemia", 6, 7, 9, None)]
    assert one(graph, "MATCH (s WHERE NOT s:Open)-[r:DIAGNOSED]->({code: 'N179'}) RETURN r.known_at = s.ended_at")


def test_one_query_finds_every_kind_of_electrolyte_abnormality_in_a_period(graph):
    load_rows(
        graph,
        stays=[{"stay": stay, "admitted_at": T0} for stay in "abcd"],
        measurements=values("sodium", (30, 120), stay="a")
        + values("potassium", (20, 7), (26, 4), stay="b")
        + values("potassium", (2, 7), (4, 4), stay="c")
        + values("heart_rate", (30, 150), stay="d"),
    )
    period = {"since": times.to_datetime(T0 + DAY), "until": times.to_datetime(T0 + 2 * DAY).isoformat()}
    found = wardgraph.query(graph, "with-phenotype", term="HP:0003111", **period)
    assert found[["stay", "phenotypes"]].to_numpy().tolist() == [["d/a", ["Hyponatremia"]], ["d/b", ["Hyperkalemia"]]]


def test_discharge_codes_count_for_later_stays_and_not_on_their_own_admission(graph):
    load_rows(
        graph,
        stays=[{"stay": s, "patient": "p", "admitted_at": T0 + d * DAY} for s, d in (("1", 0), ("2", 10))],
        outcomes=[{"stay": s, "outcome": "discharge", "ended_at": T0 + d * DAY} for s, d in (("1", 2), ("2", 12))],
        diagnoses=[{"stay": "1", "system": "icd9", "code": "428.0"}, {"stay": "2", "system": "icd10", "code": "C780"}],
    )
    assert rows(graph, "MATCH (s:Stay) RETURN s.charlson_on_admission, s.charlson ORDER BY s.id") == [(0, 1), (1, 7)]
    known = "MATCH (s)-[r:HAS_COMORBIDITY]->({id: 'heart_failure'}) RETURN r.known_at.epochMillis"
    assert rows(graph, known) == [(T0 + 2 * DAY,)] * 2


def test_the_report_repeats_the_account(graph):
    account = wardgraph.load_simulated(graph, "s", 20)
    report = wardgraph.dataset_report(graph, "s")
    for name in ("inputs", "features", "dropped", "tables"):
        pd.testing.assert_frame_equal(getattr(report, name), getattr(account, name))
    assert (account.tables["read"] == account.tables["stored"] + account.tables["dropped"]).all()
    in_graph = one(graph, "MATCH (x:Series) RETURN sum(size(x.values))")
    assert in_graph == account.features["values"].sum() == account.new_values
    assert in_graph == account.tables.set_index("table").loc["measurements", "stored"]


def test_a_killed_load_is_not_used_and_run_again_equals_a_clean_one(graph):
    arguments = [*COMMAND, "load", "simulated", "--dataset", "s", "--stays", "700"]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        while not one(graph, "RETURN EXISTS { (:Series) }") and process.poll() is None:
            time.sleep(0.02)
        os.kill(process.pid, signal.SIGKILL)
    with pytest.raises(wardgraph.InputError, match="has not finished"):
        wardgraph.train(graph, "kgdal", "s", "m")
    until = times.to_datetime(int(one(graph, "MATCH (d:Dataset) RETURN split(d.population, '/')[-1]")))

    def content():
        series = "MATCH (x:Series) RETURN x.stay, x.feature, x.chunk, x.times, x.known, x.values"
        links = "MATCH (s:Stay)-[r]->(b) RETURN s.id, type(r), "
        links += "toString(coalesce(r.end, r.known_at, '')), coalesce(b.id, '')"
        return sorted(rows(graph, series)), sorted(rows(graph, links))

    resumed = wardgraph.load_simulated(graph, "s", 700)
    assert 0 < resumed.new_values < resumed.features["values"].sum()
    after = content()
    wardgraph.delete_dataset(graph, "s")
    wardgraph.load_simulated(graph, "s", 700, until=until)
    assert content() == after


def test_deleting_a_patient_or_a_dataset_leaves_nothing_of_them_and_all_else(graph):
    wardgraph.load_simulated(graph, "kept", 30)
    before = snapshot(graph)
    wardgraph.load_simulated(graph, "gone", 30)
    wardgraph.create_cohort(graph, "all", "gone", cypher="MATCH (s:Stay) RETURN s")
    rows(graph, "MATCH (s:Stay {dataset: 'gone'}) CREATE (s)-[:HAS_RISK]->(:Risk {stay: s.id})")
    with pytest.raises(wardgraph.InputError, match="no patient"):
        wardgraph.delete_dataset(graph, "gone", "nobody")
    wardgraph.delete_dataset(graph, "gone", "SIM-P000002")
    assert "gone/SIM-000002" not in repr(snapshot(graph)) and "gone/SIM-000003" in repr(snapshot(graph))
    assert wardgraph.cohort_report(graph, "all").stays == 29
    wardgraph.delete_dataset(graph, "gone")
    assert snapshot(graph) == before
