"""The library, on a graph small enough to know every answer."""

import os
import re

import numpy as np
import py2neo
import pytest

import wardgraph
from tests.support import command, command_json, one, rows, wipe
from wardgraph.embeddings.store import Vectors, write_embedding
from wardgraph.results import to_json_value
from wardgraph_cypher.questions import library

# Hours count from 1970. Stay `dead` died at hour 20; the others are open.
KNOWN = """
MATCH (death:Outcome {id: 'death'})
CREATE (m:Model {id: 'm', kind: 'kgdal', horizons: [24, 48]}), (d:Dataset {id: 'd', scored_by: 'm'}),
  (:Ontology {id: 'hp'}), (root:Term {id: 'HP:0000118', name: 'Root', obsolete: false})
  <-[:IS_A]-(ions:Term {id: 'ions', name: 'Ions', obsolete: false})
  <-[:IS_A]-(t:Term {id: 'k', name: 'Hyperkalemia', synonyms: ['High K'], obsolete: false})
  <-[:INDICATES {direction: 'high', threshold: 5}]-(k:Feature {id: 'potassium', name: 'K'}), (hr:Feature {id: 'pulse'}),
  (c:Comorbidity {id: 'copd', name: 'COPD'}), (cohort:Cohort {id: 'd/c', name: 'c'}),
  (:Run {id: 'ok', dataset: 'd', schedule: 'd', status: 'done', as_of: datetime({epochSeconds: 2})}),
  (:Run {id: 'bad', dataset: 'd', schedule: 'd', status: 'failed', error: 'down', as_of: datetime({epochSeconds: 1})})
WITH *, [hour IN range(0, 20) | datetime({epochSeconds: hour * 3600})] AS at
UNWIND [['low', 0.3, 0.1], ['high', 0.2, 0.4], ['dead', 0.25, 0.45], ['empty', null, null]] AS row
CREATE (:Patient {id: row[0]})
  -[:HAD_STAY]->(s:Stay:Open {id: 'd/' + row[0], patient: row[0], dataset: 'd', admitted_at: at[0]})
FOREACH (_ IN CASE WHEN row[0] = 'dead' THEN [1] END |
  REMOVE s:Open SET s.ended_at = at[20] CREATE (s)-[:OUTCOME]->(death), (s)-[:IN_COHORT]->(cohort))
FOREACH (_ IN CASE WHEN row[0] IN ['high', 'dead'] THEN [1] END |
  CREATE (s)-[:HAS_PHENOTYPE {feature: 'potassium', onset: at[5], known_at: at[6]}]->(t), (s)-[:HAS_COMORBIDITY]->(c),
    (s)-[:MEASURED]->(:Series {feature: 'potassium',
      times: [3600000, 18000000], known: [3600000, 21600000], values: [4, 6]}))
FOREACH (n IN [1, 2] | FOREACH (horizon IN [24, 48] |
  CREATE (s)-[:HAS_RISK]->(r:Risk {stay: s.id, model: 'm', horizon: horizon, as_of: at[12 * n - 11], run: 'ok',
    probability: row[n] * (horizon / 24), reason: CASE WHEN row[n] IS NULL THEN 'no data' END})-[:SCORED_BY]->(m)
  FOREACH (_ IN CASE WHEN n = 2 THEN [1] END | CREATE (s)-[:LATEST_RISK]->(r))
  FOREACH (_ IN CASE WHEN row[0] = 'high' THEN [1] END |
    CREATE (hr)<-[:DRIVEN_BY {contribution: -0.1}]-(r)-[:DRIVEN_BY {contribution: 0.5}]->(k))
  FOREACH (_ IN CASE WHEN row[n] >= 0.4 AND horizon = 24 THEN [1] END |
    CREATE (s)-[:HAS_ALERT]->(:Alert {id: row[0], stay: s.id, dataset: 'd', at: r.as_of})-[:RAISED_BY]->(r))))
"""
HIGH, EARLY = {"stay": "d/high"}, "1970-01-01T05:30Z"
D = {"dataset": "d"}
ANSWERS = [
    ("alerts", {}, {"stay": ["d/high"]}),
    ("alerts", {"all": "True"}, {"stay": ["d/dead", "d/high"]}),
    ("cohort-stays", D | {"cohort": "c"}, {"stay": ["d/dead"], "outcome": ["death"]}),
    ("common-drivers", D, {"feature": ["potassium"], "mean_contribution": [0.5]}),
    ("failed-runs", {}, {"run": ["bad"], "error": ["down"]}),
    ("features-under", {"term": "ions"}, {"feature": ["potassium"], "threshold": [5]}),
    ("find-term", {"text": "high k"}, {"term": ["k"]}),
    ("highest-risk", {}, {"stay": ["d/high", "d/low", "d/empty"]}),
    ("highest-risk", {"horizon": 48, "limit": 1}, {"probability": [0.8]}),
    ("latest-values", HIGH, {"value": [6]}),
    ("latest-values", HIGH | {"at": EARLY}, {"value": [4]}),
    ("measurements", HIGH | {"feature": "potassium"}, {"value": [4, 6]}),
    ("models", {}, {"model": ["m"], "promoted_for": [[]]}),
    ("mortality-by-comorbidity", D | {"fewest": 1}, {"comorbidity": ["copd"], "stays": [1], "deaths": [1]}),
    ("mortality-by-phenotype", D | {"fewest": 1}, {"term": ["k"], "stays": [1], "mortality": [1]}),
    ("not-scored", D, {"stay": ["d/empty"], "reason": ["no data"]}),
    ("phenotypes", HIGH, {"name": ["Hyperkalemia"]}),
    ("provenance", HIGH | {"at": EARLY}, {"probability": [0.2], "run": ["ok"], "kind": ["kgdal"]}),
    ("rising-risk", D, {"stay": ["d/high"], "before": [0.2], "probability": [0.4]}),
    (
        "risk-to-ontology",
        HIGH,
        {"feature": ["potassium"], "path": [["d/high", None, "potassium", "k", "ions", "HP:0000118"]]},
    ),
    ("runs", D, {"run": ["ok", "bad"]}),
    ("similar-stays", HIGH, {"stay": ["d/dead", "d/low"]}),
    ("similar-terms", {"term": "k"}, {"term": ["ions", "HP:0000118"]}),
    ("stay", {"stay": "d/dead"}, {"status": ["death"], "comorbidities": [["COPD"]]}),
    ("stay-graph", {"stay": "d/low"}, {"path": [["d/low", "low"], ["d/low", None], ["d/low", None]]}),
    ("trajectory", HIGH | {"horizon": 24}, {"probability": [0.2, 0.4]}),
    ("ward", D, {"stay": ["d/empty", "d/high", "d/low"], "alerts": [[], ["high"], []], "raised_by": [[], ["K"], []]}),
    (
        "ward",
        D | {"limit": 2},
        {"by_horizon": [[None, None], [0.4, 0.8]], "trend": [[[-12, None], [0, None]], [[-12, 0.2], [0, 0.4]]]},
    ),
    ("ward", D | {"at": EARLY}, {"stay": ["d/empty", "d/low", "d/dead", "d/high"], "alerts": [[]] * 4}),
    ("why", HIGH, {"feature": ["potassium", "pulse"], "phenotype": ["Hyperkalemia", None]}),
    ("why", HIGH | {"at": EARLY}, {"probability": [0.2, 0.2], "phenotype": [None, None]}),
    ("with-phenotype", {"term": "ions", "until": EARLY}, {"stay": ["d/dead", "d/high"]}),
]


@pytest.fixture(scope="module")
def known(connection):
    wipe(connection)
    rows(connection, KNOWN)
    plane = np.array([[1, 0], [0.8, 0.6], [0, 1]], np.float32)
    terms = Vectors("Term", ["k", "ions", "HP:0000118"], plane, plane)
    for name, tables in (
        ("transe", [terms]),
        ("skipgram", [Vectors("Stay", ["d/high", "d/dead", "d/low"], plane), terms]),
    ):
        write_embedding(connection, {"kind": name, "name": name}, tables, tables[0].type)
    return connection


def test_every_query_has_a_known_answer_and_a_bound():
    assert {name for name, *_ in ANSWERS} == set(library())
    assert all(re.search(r"LIMIT (\$limit|1)\b", question.cypher) for question in library().values())


@pytest.mark.parametrize(("name", "parameters", "expected"), ANSWERS)
def test_a_query_gives_its_answer_through_both_drivers_and_scans_no_risks(known, name, parameters, expected):
    question = library()[name]
    notebook = py2neo.Graph(known.uri, auth=("neo4j", os.environ["NEO4J_PASSWORD"]))
    cursor = notebook.run(question.cypher, question.bind(parameters))
    theirs = [{key: list(v.nodes) if key == "path" else v for key, v in row.items()} for row in cursor]
    plan = str(notebook.run(f"EXPLAIN {question.cypher}", question.bind(parameters)).plan())
    notebook.service.connector.close()
    for found in (to_json_value(wardgraph.query(known, name, **parameters)), theirs):
        found = [row | {"path": [node.get("id") for node in row.get("path", [])]} for row in found]
        assert {column: [row[column] for row in found] for column in expected} == expected
    required = {key: value for key, value in parameters.items() if question.parameters[key].required}
    assert (
        wardgraph.cypher(known, question.for_pasting(), required).shape
        == wardgraph.query(known, name, **required).shape
    )
    assert "ProduceResults" in plan
    assert not re.search(r"AllNodesScan|\w+Scan\S* *\|[^|]*\|[^|]*:(Risk|HAS_RISK|SCORED_BY|DRIVEN_BY)", plan)


def test_the_command_lists_prints_and_runs_queries_as_json_or_csv(known):
    assert [row["name"] for row in command_json("query")] == list(library())
    assert command("query", "why", "--text").stdout == library()["why"].for_pasting()
    cypher = "UNWIND [1, null] AS n RETURN n, -2 AS x, '=1+1' AS `@text`, ['a'] AS list"
    assert command("query", "--cypher", cypher, "--csv").stdout.splitlines() == [
        "n,x,'@text,list",
        *(f'''{n},-2,'=1+1,"[""a""]"''' for n in (1, "")),
    ]


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("trajectory", {}, "needs --param stay"),
        ("trajectory", {"stay": "d/x' OR true"}, "no stay"),
        ("highest-risk", {"datset": "d"}, "Did you mean 'dataset'"),
        ("highest-risk", {"dataset": "e"}, "no dataset 'e'"),
        ("highest-risk", {"limit": "ten"}, "does not suit limit"),
        ("highest-risk", {"limit": -1}, "does not suit limit"),
    ],
)
def test_a_mistake_is_not_passed_off_as_an_empty_answer(known, name, parameters, message):
    with pytest.raises(wardgraph.InputError, match=message):
        wardgraph.query(known, name, **parameters)


def test_cypher_reads_anything_and_writes_only_when_told(known):
    assert "risk_key" in wardgraph.cypher(known, "SHOW CONSTRAINTS")["name"].tolist()
    with pytest.raises(wardgraph.InputError, match="only reading"):
        wardgraph.cypher(known, "CREATE (:Note)")
    wardgraph.cypher(known, "CREATE (:Note)", write=True)
    assert one(known, "MATCH (n:Note) RETURN count(n)") == 1


def test_json_holds_plain_values(known):
    cypher = "MATCH (o:Outcome {id: $id}) UNWIND [1, null] AS n RETURN o, n, 0.0 / 0 AS x, datetime('2020-01-01') AS t"
    row = {"o": {"id": "death"}, "x": None, "t": "2020-01-01T00:00:00+00:00"}
    assert command_json("query", "--cypher", cypher, "--param", "id=death") == [row | {"n": 1}, row | {"n": None}]


def test_text_stays_text_in_the_terminal(known):
    output = command("query", "--cypher", "RETURN '[red]a\\u001b[2J' AS id").stdout
    assert "[red]a\\x1b[2J" in output and "\x1b" not in output
    many = command("query", "--cypher", "UNWIND range(1, 2000) AS n RETURN n, 'a\\tb' AS text").stdout.splitlines()
    assert (len(many), many[0], many[-1]) == (2001, "n\ttext", "2000\ta\\tb")
