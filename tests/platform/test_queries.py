import pytest

import wardgraph
from tests.support import command, command_json, one, rows

KNOWN = """
MATCH (death:Outcome {id: 'death'})
CREATE (m:Model {id: 'm', horizons: [24, 48]}), (:Dataset {id: 'd'})
WITH m, death
UNWIND [['low', 0.1], ['high', 0.4], ['dead', 0.45], ['empty', null]] AS row
CREATE (s:Stay:Open {id: 'd/' + row[0], dataset: 'd'})
FOREACH (_ IN CASE row[0] WHEN 'dead' THEN [1] END | REMOVE s:Open CREATE (s)-[:OUTCOME]->(death))
WITH m, s, row
UNWIND [1, 2] AS hour UNWIND [24, 48] AS horizon
CREATE (s)-[:HAS_RISK]->(r:Risk {model: 'm', horizon: horizon, as_of: datetime({epochSeconds: hour * 3600}),
                                 probability: row[1] * hour / 2 * horizon / 24})-[:SCORED_BY]->(m)
FOREACH (_ IN CASE hour WHEN 2 THEN [1] END | CREATE (s)-[:LATEST_RISK]->(r))
"""


@pytest.fixture
def known(empty):
    rows(empty, KNOWN)
    return empty


def test_highest_risk_ranks_open_stays_first(known):
    assert wardgraph.query(known, "highest-risk")["stay"].tolist() == ["d/high", "d/low", "d/empty", "d/dead"]
    assert command_json("query", "highest-risk", "--param", "horizon=48", "--param", "limit=1")[0][
        "probability"
    ] == pytest.approx(0.8)


def test_a_trajectory_is_in_time_order(known):
    trajectory = wardgraph.query(known, "trajectory", stay="d/high", horizon=24)
    assert trajectory["probability"].tolist() == pytest.approx([0.2, 0.4])
    assert trajectory["as_of"].dt.hour.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("trajectory", {}, "needs --param stay"),
        ("trajectory", {"stay": "d/x' OR true"}, "no stay"),
        ("highest-risk", {"datset": "d"}, "Did you mean 'dataset'"),
        ("highest-risk", {"dataset": "e"}, "no dataset 'e'"),
        ("highest-risk", {"limit": "ten"}, "does not suit limit"),
    ],
)
def test_a_mistake_is_not_passed_off_as_an_empty_answer(known, name, parameters, message):
    with pytest.raises(wardgraph.InputError, match=message):
        wardgraph.query(known, name, **parameters)


def test_cypher_reads_anything_and_writes_only_when_told(empty):
    assert "risk_key" in wardgraph.cypher(empty, "SHOW CONSTRAINTS")["name"].tolist()
    with pytest.raises(wardgraph.InputError, match="only reading"):
        wardgraph.cypher(empty, "CREATE (:Note)")
    wardgraph.cypher(empty, "CREATE (:Note)", write=True)
    assert one(empty, "MATCH (n:Note) RETURN count(n)") == 1


def test_json_holds_plain_values(empty):
    cypher = "MATCH (o:Outcome {id: $id}) UNWIND [1, null] AS n RETURN o, n, 0.0 / 0 AS x, datetime('2020-01-01') AS t"
    row = {"o": {"id": "death"}, "x": None, "t": "2020-01-01T00:00:00+00:00"}
    assert command_json("query", "--cypher", cypher, "--param", "id=death") == [row | {"n": 1}, row | {"n": None}]


def test_text_stays_text_in_the_terminal(empty):
    output = command("query", "--cypher", "RETURN '[red]a\\u001b[2J' AS id").stdout
    assert "[red]a\\x1b[2J" in output and "\x1b" not in output
