import hashlib
import json
import subprocess
import sys

import pandas as pd

import wardgraph
from wardgraph.stays import assemble
from wardgraph_cypher.times import HOUR
from wardgraph_etl.loading import load
from wardgraph_etl.staging import Source

COMMAND = [sys.executable, "-m", "wardgraph"]
T0 = 1_700_000_000_000 // HOUR * HOUR


def answers():
    try:
        wardgraph.connect(migrated=False).close()
    except wardgraph.OperationalError:
        return False
    return True


def rows(graph, cypher, **parameters):
    return [tuple(record) for record in graph.run_text(cypher, parameters, write=True)[1]]


def one(graph, cypher, **parameters):
    [(value,)] = rows(graph, cypher, **parameters)
    return value


def wipe(graph):
    for (index,) in rows(graph, "SHOW VECTOR INDEXES YIELD name"):
        rows(graph, f"DROP INDEX {index}")
    delete = "CALL (x) { DETACH DELETE x } IN TRANSACTIONS OF 10000 ROWS"
    rows(graph, f"MATCH ()-[x]->() {delete}")
    rows(graph, f"MATCH (x) WHERE NOT x:Migration AND NOT x:Outcome {delete}")


def snapshot(graph, without="Term|Migration"):
    """Every node and relationship by content, so that two graphs can be compared."""
    nodes = rows(graph, f"MATCH (n:!({without})) RETURN elementId(n), labels(n), properties(n)")
    names = {key: repr((sorted(labels), sorted(properties.items()))) for key, labels, properties in nodes}
    links = rows(
        graph,
        f"MATCH (a:!({without}))-[r]->(b) RETURN elementId(a), type(r), properties(r), elementId(b), b.id",
    )
    return sorted(names.values()), sorted(
        (names[a], kind, repr(sorted(properties.items())), names.get(b, b_id)) for a, kind, properties, b, b_id in links
    )


def faults_in_risks(graph):
    """What exactly-once scoring rules out, by count. A finished tick has a whole set of risks for each stay."""
    checks = {
        "twice": "MATCH (r:Risk) WITH r.stay AS s, r.model AS m, r.as_of AS t, count(*) AS n "
        "MATCH (model:Model {id: m}) WHERE n <> size(model.horizons) RETURN s",
        "half written": "MATCH (r:Risk) WHERE COUNT { ()-[:HAS_RISK]->(r)-[:SCORED_BY]->() } <> 1 "
        "OR (r.probability IS NULL) = (r.reason IS NULL) OR (r.probability > 0 AND NOT (r)-[:DRIVEN_BY]->()) RETURN r",
        "not latest": "MATCH (s)-[:HAS_RISK]->(r) WITH s, r.model AS m, r.horizon AS h, max(r.as_of) AS t "
        "WHERE [(s)-[:LATEST_RISK]->(l {model: m, horizon: h}) | l.as_of] <> [t] RETURN s",
        "incomplete tick": "MATCH (r:Risk) WITH r.as_of AS t, count(DISTINCT r.stay) AS n "
        "WITH collect([t, n]) AS found MATCH (run:Run {kind: 'tick', status: 'done'}) "
        "WHERE run.stays > 0 AND NOT [run.as_of, run.stays] IN found RETURN run",
    }
    return {name: n for name, cypher in checks.items() if (n := one(graph, f"RETURN COUNT {{ {cypher} }}"))}


def command(*arguments, env=None):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, env=env, timeout=400)


def command_json(*arguments, env=None):
    result = command(*arguments, "--json", env=env)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def stay_row(values=(), admitted_at=T0, ended_at=None, outcome=None, **rest):
    """A stay as the graph returns it. `values` are (feature, measured, known, value)."""
    series = {}
    for feature, *value in values:
        series.setdefault(feature, []).append(value)
    return {
        **dict.fromkeys(["age", "sex", "race", "height", "weight"]),
        **{"id": "d/1", "patient": "1", "admitted_at": admitted_at, "ended_at": ended_at, "outcome": outcome},
        "icu_recorded": False,
        "units": [],
        "comorbidities": [],
        "series": [[feature, 0, *map(list, zip(*own, strict=True))] for feature, own in series.items()],
    } | rest


def stays_of(*stay_rows):
    return assemble(iter([list(stay_rows)]))


def load_rows(graph, dataset="d", features=None, allow_loss=True, **tables):
    """Load rows of the staging tables, as any source would. Most of them may be bad on purpose."""

    def stage(staging):
        staging.inputs["rows"] = hashlib.sha256(repr(tables).encode()).hexdigest()
        for name, table in tables.items():
            staging.add(name, pd.DataFrame(table).assign(file=name, line=lambda rows: range(len(rows))))

    return load(graph, Source("test", "test", stage), dataset, features, allow_loss)


def simulated_ward(graph, hpo):
    """Leave only the ontology and a simulated dataset `ward`, for a module that needs no network trained."""
    wipe(graph)
    wardgraph.load_hpo(graph, hpo)
    wardgraph.load_simulated(graph, "ward", stays=200, seed=1)
