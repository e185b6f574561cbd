import os
import time
from datetime import UTC, datetime, timedelta
from itertools import count

import pandas as pd
import pytest

import wardgraph
from tests.contents import forget_receipts
from tests.support import one, rows
from wardgraph_cypher import times

NAMES = (f"live{number}" for number in count())


def ago(hours):
    return (datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=hours)).isoformat()


class Feed:
    def __init__(self, graph, folder):
        self.graph, self.folder, self.dataset = graph, folder, next(NAMES)

    def drop(self, name, text):
        (self.folder / name).write_text(text)
        os.utime(self.folder / name, (time.time() - 5,) * 2)
        time.sleep(0.01)

    def admit(self, stay):
        self.drop("stays.csv", f"stay_id,admission time,age\n{stay},{ago(30)},70\n")

    def measure(self, stay, hours, lactate):
        self.drop("labs.csv", f"stay_id,time,lactate\n{stay},{ago(hours)},{lactate}\n")

    def tick(self):
        return wardgraph.score(self.graph, self.dataset, "m", inbox=self.folder)

    def values(self):
        series = "MATCH (:Stay {dataset: $d})-[:MEASURED]->(x) UNWIND x.values AS v RETURN collect(v)"
        return one(self.graph, series, d=self.dataset)

    def risks(self):
        return wardgraph.query(self.graph, "trajectory", stay=f"{self.dataset}/1", horizon=24)


@pytest.fixture
def feed(graph, tmp_path):
    feed = Feed(graph, tmp_path)
    feed.admit(1)
    assert feed.tick().not_scored == {"no measurements yet": 1}
    return feed


def test_a_value_counts_from_its_arrival_and_a_correction_changes_only_later_scores(feed):
    feed.measure(1, 5, 1.0)
    assert feed.tick().scored == 1
    assert wardgraph.score(feed.graph, feed.dataset, "m", at=ago(2)).not_scored == {"no measurements yet": 1}
    before = feed.risks()
    feed.measure(1, 5, 12.0)
    feed.tick()
    after = feed.risks()
    pd.testing.assert_frame_equal(after.iloc[:-1], before)
    assert after["probability"].iloc[-1] > before["probability"].iloc[-1]

    feed.measure(1, 5, 1.0)
    assert feed.tick().inbox.new_values == 0 and feed.values() == [1.0, 12.0]


def test_a_row_waits_for_its_stay_and_a_closed_stay_leaves_the_ward(feed):
    feed.measure(2, 3, 4.0)
    early = feed.tick()
    assert (early.stays, early.inbox.files_waiting, feed.values()) == (1, 1, [])
    feed.admit(2)
    feed.drop("outcomes.csv", f"stay_id,outcome,discharge time\n1,discharge,{ago(0)}\n")
    later = feed.tick()
    assert (later.stays, later.scored, later.inbox.files_waiting, feed.values()) == (1, 1, 0, [4.0])
    listed = wardgraph.query(feed.graph, "highest-risk", dataset=feed.dataset, model="m")
    assert listed["stay"].tolist() == [f"{feed.dataset}/2"]


def test_half_written_files_wait(feed):
    feed.drop("cut.csv", f"stay_id,time,lactate\n1,{ago(3)},1")
    feed.drop("cut.parquet", "PAR1 and no end")
    feed.drop("labs.csv.part", f"stay_id,time,lactate\n1,{ago(2)},2\n")
    feed.measure(1, 1, 3.0)
    with (feed.folder / "labs.csv").open("a"):
        assert feed.tick().inbox.files_waiting == 3 and feed.values() == []
    feed.drop("cut.csv", f"stay_id,time,lactate\n1,{ago(3)},1.5\n")
    assert feed.tick().inbox.files_loaded == 2 and sorted(feed.values()) == [1.5, 3]


def test_a_file_with_no_last_line_break_loads_once_it_has_been_seen_not_to_grow(feed):
    feed.drop("labs.csv", f"stay_id,time,lactate\n1,{ago(3)},1")
    os.utime(feed.folder / "labs.csv", (0, 0))
    assert feed.tick().inbox.files_waiting == 1
    os.utime(next((feed.folder / ".seen").iterdir()), (0, 0))
    assert feed.tick().scored == 1


def test_a_bad_file_is_set_aside_with_its_reason_and_the_tick_goes_on(feed, caplog):
    feed.drop("Smith.csv", f"stay_id,outcome,discharge time\n1,eloped,{ago(1)}\n")
    feed.measure(1, 1, 3.0)
    result = feed.tick()
    assert (result.inbox.files_rejected, result.scored) == (1, 1)
    [parcel] = (feed.folder / "rejected").iterdir()
    assert (parcel / "Smith.csv").exists() and "holds 'eloped'" in (parcel / "notes/reason.txt").read_text()
    assert "set aside" in caplog.text and "eloped" not in caplog.text and "Smith" not in caplog.text


def test_a_load_that_was_cut_short_is_finished_by_the_next_tick(feed):
    feed.measure(1, 1, 3.0)
    feed.tick()
    parcel = max((feed.folder / "done").iterdir())
    parcel.rename(feed.folder / "loading" / parcel.name)
    last = "MATCH (r:Run)-[:LOADED]->({id: $d}) WITH r ORDER BY r.started_at DESC LIMIT 1"
    rows(feed.graph, f"{last} REMOVE r.finished_at", d=feed.dataset)
    assert feed.tick().scored == 1 and feed.values() == [3.0]


def test_a_lone_extreme_value_is_doubted_only_until_the_feed_has_shown_its_unit(feed):
    feed.drop("first.csv", f"stay_id,time,bilirubin\n1,{ago(3)},14\n")
    assert feed.tick().inbox.files_rejected == 1
    feed.drop("usual.csv", f"stay_id,time,bilirubin\n1,{ago(2)},1\n")
    feed.drop("more.csv", f"stay_id,time,bilirubin\n1,{ago(1)},15\n")
    assert feed.tick().inbox.files_rejected == 0
    stored = "MATCH (:Stay {dataset: $d})-->(x:Series {feature: 'bilirubin'}) RETURN x.values"
    assert one(feed.graph, stored, d=feed.dataset) == [1, 15]


def test_files_wait_while_the_ontology_is_being_loaded(feed):
    feed.measure(1, 1, 3.0)
    rows(feed.graph, "MATCH (o:Ontology) SET o.loading = true")
    try:
        held = feed.tick().inbox
    finally:
        rows(feed.graph, "MATCH (o:Ontology) SET o.loading = false")
    assert (held.files_waiting, held.files_rejected) == (1, 0)
    assert feed.tick().scored == 1


def test_a_file_sent_again_does_not_undo_a_corrected_age(feed):
    for age in (71, 17, 71):
        feed.drop("ages.csv", f"stay_id,age\n1,{age}\n")
        feed.tick()
    assert one(feed.graph, "MATCH (s:Stay {dataset: $d}) RETURN s.age", d=feed.dataset) == 17


def test_a_cohort_that_new_data_breaks_stops_only_its_own_scoring_and_can_be_deleted(feed):
    fragile = "MATCH (s:Stay {dataset: $dataset}) WHERE 1 / (2 - toInteger(s.source_id)) > 0 RETURN s"
    assert wardgraph.create_cohort(feed.graph, "fragile", feed.dataset, cypher=fragile).stays == 1
    feed.admit(2)
    assert feed.tick().stays == 2
    with pytest.raises(wardgraph.InputError, match="out of date"):
        wardgraph.score(feed.graph, feed.dataset, "m", cohort="fragile")
    with pytest.raises(wardgraph.InputError, match="by zero"):
        wardgraph.cohort_report(feed.graph, "fragile")
    wardgraph.delete_cohort(feed.graph, "fragile")
    assert wardgraph.create_cohort(feed.graph, "fragile", feed.dataset, "aki-d").stays == 0


def test_a_model_of_simulated_patients_scores_real_ones_only_when_it_is_named(feed):
    with pytest.raises(wardgraph.InputError, match="simulated"):
        wardgraph.score(feed.graph, feed.dataset)


def test_a_tick_judges_again_only_the_patients_whom_its_files_name(feed):
    watched = "UNWIND $stays AS id MATCH (s:Stay {id: id}) "
    watched += "RETURN s, size($stays) AS start, [['young', s.age < 65]] AS exclusions"
    spans = "MATCH (s)-[r:IN_COHORT]->({name: 'old'}) RETURN s.source_id, r.start.epochMillis ORDER BY s.id"
    wardgraph.create_cohort(feed.graph, "old", feed.dataset, cypher=watched)
    feed.drop("new.csv", f"stay_id,patient_id,admission time,age\n2,b,{ago(9)},80\n3,b,{ago(5)},80\n4,c,{ago(5)},20\n")
    feed.tick()
    assert rows(feed.graph, spans) == [("1", 1), ("2", 3), ("3", 3)]
    feed.drop("correction.csv", "stay_id,age\n3,8\n")
    feed.tick()
    assert rows(feed.graph, spans) == [("1", 1), ("2", 2)]
    assert wardgraph.cohort_report(feed.graph, "old").flow["stays"].tolist() == [4, 2]


def test_a_census_of_the_living_discharges_nobody(feed):
    feed.drop("census.csv", "stay_id,outcome\n1,alive\n")
    assert feed.tick().stays == 1
    feed.drop("left.csv", "stay_id,outcome\n1,Discharged\n")
    assert feed.tick().stays == 0


def test_a_file_that_the_inbox_of_the_first_release_took_is_still_known_late_after_a_repair(feed):
    feed.measure(1, 5, 2.0)
    before = times.now()
    feed.tick()
    forget_receipts(feed.graph)
    mapping = {"files": {"labs*": {"columns": {"lactate": {"unit": "mg/dL"}}}, "*": {}}}
    wardgraph.load_table(feed.graph, list(feed.folder.glob("done/*/*.csv")), feed.dataset, mapping)
    known = "MATCH (:Stay {dataset: $d})-[:MEASURED]->(x) RETURN x.values, x.known"
    [([value], [known_at])] = rows(feed.graph, known, d=feed.dataset)
    assert value == pytest.approx(0.222, abs=0.001) and known_at >= before
