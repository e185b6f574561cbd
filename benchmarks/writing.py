"""Writing measurements as series, against the usual design of a node a measurement.

    python -m benchmarks.writing PHYSIONET_FOLDER [COPIES]

Set A is written COPIES times over, as different stays. The peer writes 250,000 values at a time, in several
settings, after the server is warm; that favours it, since its rate can only fall as its store grows.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import wardgraph
from benchmarks.bench import scratch_graph, time_command, timed
from wardgraph.selection import select
from wardgraph_cypher.graph import Graph
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.cleaning import clean
from wardgraph_etl.sources.physionet2012 import physionet2012
from wardgraph_etl.staging import Staging, staging_area
from wardgraph_etl.writing.series import write_series
from wardgraph_etl.writing.stays import write_stays

_PEER_VALUES = 250_000
_USUAL = """
UNWIND $rows AS row
MATCH (s:Stay {id: row[0]}) MATCH (f:Feature {id: row[1]})
CREATE (s)-[:HAS]->(:Measurement {at: datetime({epochMillis: row[2]}), value: row[3]})-[:OF]->(f)
"""


def main(folder: Path, copies: int) -> None:
    with scratch_graph() as graph, staging_area(read_catalogue()) as staging:
        wardgraph.load_hpo(graph)
        for name in "ba":
            figure = time_command(
                "load_physionet2012", "load", "physionet2012", folder / f"set-{name}.zip", "--dataset", name
            )
            print(f"load physionet2012, set {name}: {figure}")
        print(f"read set A back: {timed(select(graph, 'a').read)[0]:.1f} s")

        physionet2012(folder / "set-a.zip").stage(staging)
        clean(graph, staging, "copy", "physionet2012")
        # Without terms there are no episodes, so both sides write measurements alone.
        staging.catalogue = {k: f.model_copy(update={"low": None, "high": None}) for k, f in staging.catalogue.items()}
        seconds = values = 0.0
        for copy in range(copies):
            graph.run_text("CREATE (:Dataset {id: $id})", {"id": f"copy{copy}"}, write=True)
            write_stays(graph, staging, f"copy{copy}", simulated=False, repeat=False)
            ids = [f"copy{copy}/{row['stay']}" for row in staging.rows("FROM kept_stays ORDER BY number")]
            took, (written, _) = timed(lambda ids=ids: write_series(graph, staging, ids, corrects=False))
            seconds, values = seconds + took, values + written
        print(f"series: {values:,.0f} values at {values / seconds:,.0f} a second")
        best = max(_peer(graph, staging, batch, threads) for batch, threads in ((10_000, 1), (10_000, 1), (10_000, 2)))
        print(f"ratio: {values / seconds / best:.1f}")


def _peer(graph: Graph, staging: Staging, batch: int, threads: int) -> float:
    rows = staging.db.sql(
        "SELECT 'a/' || stay, $1[feature_number + 1], measured_at, value "
        f"FROM (FROM kept_values LIMIT {_PEER_VALUES}) JOIN kept_stays ON number = stay_number ORDER BY ALL",
        params=[list(staging.catalogue)],
    ).fetchall()
    batches = [{"rows": rows[start : start + batch]} for start in range(0, len(rows), batch)]
    with ThreadPoolExecutor(threads) as pool:
        seconds, _ = timed(lambda: list(pool.map(lambda rows: graph.run_text(_USUAL, rows, write=True), batches)))
    print(f"a node a measurement, batches of {batch:,}, {threads} threads: {len(rows) / seconds:,.0f} a second")
    return len(rows) / seconds


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10)
