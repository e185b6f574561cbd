import shutil

import pytest

import wardgraph
from tests.support import one, rows, snapshot
from wardgraph_cypher.times import MINUTE
from wardgraph_etl.staging import RELATIVE_ORIGIN

HEAD = "Time,Parameter,Value\n00:00,RecordID,{}\n00:00,Age,{}\n00:00,Gender,1\n00:00,Height,{}\n00:00,ICUType,3\n"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "set-x"
    folder.mkdir()
    body = "00:00,Weight,80\n00:07,HR,73\n00:07,HR,73\n01:00,pH,735\n02:00,,1.9\n03:00,Weight,-1\n48:00,HR,90\n"
    (folder / "1.txt").write_text(HEAD.format(1, 54, 462) + body)
    (folder / "2.txt").write_text(HEAD.format(2, 300, 180) + "00:00,Weight,-1\n")
    (tmp_path / "Outcomes-x.txt").write_text("RecordID,SOFA,In-hospital_death\n1,9,1\n2,1,0\n")
    return folder


def test_stays_outcomes_and_values_arrive_and_every_other_row_is_counted(graph, folder):
    account = wardgraph.load_physionet2012(graph, folder, "x")
    assert rows(
        graph,
        "MATCH (p:Patient)-[:HAD_STAY]->(s)-[r:OUTCOME]->(o), (s)-[:IN_UNIT]->(u) "
        "RETURN s.id, s.age, s.sex, s.height, s.weight, o.id, r.at, s:Open, u.id ORDER BY s.id",
    ) == [
        ("x/1", 54, "male", None, 80, "death", None, False, "Medical ICU"),
        ("x/2", 90, "male", 180, None, "discharge", None, False, "Medical ICU"),
    ]
    assert rows(
        graph, "MATCH (s)-[:MEASURED]->(x)-[:OF_FEATURE]->(f) RETURN s.id, f.id, x.times, x.known, x.values"
    ) == [("x/1", "heart_rate", [RELATIVE_ORIGIN + 7 * MINUTE, RELATIVE_ORIGIN + 2880 * MINUTE], None, [73, 90])]
    assert dict(account.dropped[["reason", "rows"]].to_numpy()) == {
        "outside the possible range": 1,
        "repeats another row": 1,
        "not in the catalogue": 1,
        "no numeric value": 1,
    }
    assert account.tables.set_index("table").loc["measurements"].tolist() == ["*.txt", 18, 14, 4]
    assert account.adjusted["note"].tolist() == ["age over 90, set to 90", "impossible height, left blank"]
    high = "MATCH (:Feature {id: 'heart_rate'})-[i:INDICATES {direction: 'high'}]->(t) RETURN t.name, i.threshold"
    assert rows(graph, high) == [("Tachycardia", 100)]


@pytest.mark.parametrize("archive", ["zip", "gztar"])
def test_loading_the_same_set_again_changes_nothing(graph, folder, archive):
    wardgraph.load_physionet2012(graph, folder, "x")
    before = snapshot(graph)
    wardgraph.load_physionet2012(graph, shutil.make_archive(folder, archive, folder.parent, folder.name), "x")
    assert snapshot(graph) == before


def test_another_set_adds_to_the_dataset_and_other_datasets_stay_apart(graph, folder):
    other = folder.with_name("set-y")
    other.mkdir()
    (other / "3.txt").write_text(HEAD.format(3, 40, 170))
    other.with_name("Outcomes-y.txt").write_text("RecordID,In-hospital_death\n3,0\n")
    wardgraph.load_physionet2012(graph, folder, "x")
    assert wardgraph.load_physionet2012(graph, other, "x").stays == 3
    assert wardgraph.load_physionet2012(graph, other, "y").stays == 1
    assert one(graph, "MATCH (p:Patient {source_id: '3'}) RETURN count(p)") == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("set-x/2.txt", HEAD.format(2, 60, 180) + "01:0", "2.txt, line 7 is damaged"),
        ("set-x/2.txt", "", "2.txt is damaged"),
        ("Outcomes-x.txt", "RecordID,In-hospital_death\n1,1\n", "no outcome for 1 records"),
        ("Outcomes-x.txt", "RecordID,In-hospital_death\n1,1\n2,maybe\n", "line 3"),
        ("Outcomes-x.txt", None, "Expected the outcome file"),
    ],
)
def test_a_damaged_set_is_named_and_changes_nothing(graph, folder, name, content, message):
    path = folder.parent / name
    path.unlink() if content is None else path.write_text(content)
    before = snapshot(graph)
    with pytest.raises(wardgraph.InputError, match=message):
        wardgraph.load_physionet2012(graph, folder, "x")
    assert snapshot(graph) == before


def test_a_wrong_path_says_what_was_expected_and_found(graph, folder):
    with pytest.raises(wardgraph.InputError, match=r"like 132539.txt. Found: Outcomes-x.txt, set-x"):
        wardgraph.load_physionet2012(graph, folder.parent, "x")
    (folder / "cut.zip").write_bytes(b"PK\x03\x04")
    with pytest.raises(wardgraph.InputError, match="damaged"):
        wardgraph.load_physionet2012(graph, folder / "cut.zip", "x")
