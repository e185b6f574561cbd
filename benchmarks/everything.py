"""Every feature through the command line, Python, Cypher and the web app, on simulated wards of three sizes.

    python -m benchmarks.everything [STAYS ...]

It prints the table of docs/results.md. Each size has a new server. A tenth of the stays are open.
"""

import shlex
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import wardgraph
from benchmarks.bench import figure, scratch_graph, time_command
from benchmarks.large_mimic import generate
from benchmarks.probe import peak_gigabytes
from benchmarks.queries import fill_risks, time_pages, time_queries
from wardgraph.registry import read_model
from wardgraph.selection import select
from wardgraph.splits import learned_from
from wardgraph_cypher import times
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.questions import library
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.sources.simulated import simulated
from wardgraph_etl.staging import staging_area

Figures = Iterator[tuple[str, str]]

_FIRST_ADMISSIONS = "MATCH (s:Stay) RETURN s.id AS stay ORDER BY s.admitted_at LIMIT 100"
# A row of the table, the Python function, and the command. A function with a * changes nothing, and is timed warm.
_BUILDING = [
    ("`load hpo`", "load_hpo", "load hpo"),
    ("`embed transe`", "embed_transe", "embed transe"),
    ("`load table`", "load_table", "load table {0}/stays.csv {0}/values.csv --dataset ward --timezone UTC"),
    ("`dataset report`", "*dataset_report", "dataset report ward"),
    ("`cohort create`", "create_cohort", "cohort create aki --dataset ward --preset aki-d-live"),
    ("`embed skipgram`", "embed_skipgram", "embed skipgram --dataset ward"),
    ("`train kgdal`, 2 epochs", "train", "train kgdal --dataset ward --name m --test 0.2 --set epochs=2"),
    ("`train lightgbm`, at 48 h", "train", "train lightgbm --dataset ward --name once --task hospital-48h"),
    ("`evaluate`", "evaluate", "evaluate m"),
    (
        "`compare`, two models at 48 h",
        "compare",
        "compare --dataset ward --models logistic,lightgbm --task hospital-48h --test 0.2 --report {0}/report.html",
    ),
    ("`model promote`", "promote_model", "model promote m"),
    ("`score --backfill`, at 48 h", "score", "score --dataset ward --model once --backfill"),
]
_SCORING = [
    ("`score`", "score", "score --dataset ward"),
    ("`schedule`, a tick with an inbox", "schedule", "schedule --dataset ward --ticks 1 --inbox {0}/inbox"),
    ("`status`", "*status", "status"),
    ("`alert list`", "*list_alerts", "alert list"),
    ("`monitor`", "*monitor", "monitor --dataset ward"),
    ("`explain`", "*explain", "explain {stay}"),
    ("`plot trajectory`", "*plot", "plot trajectory {0}/figure.png --stay {stay}"),
    ("`query ward`", "*query", "query ward --param dataset=ward"),
]
_MOVING = [
    ("`export risks`", "export_risks", "export risks {0}/risks.parquet --dataset ward"),
    ("`export meds`", "export_meds", "export meds {0}/meds --dataset ward"),
    ("`db backup`", "backup", "db backup {0}/graph.dump"),
    ("`db restore`", "restore", "db restore {0}/graph.dump --replace"),
    ("`replay`, 24 ticks", "replay", "replay --dataset ward --into again --model m --until {day}"),
    ("`dataset delete --patient`", "delete_dataset", "dataset delete ward --patient SIM-P000001"),
    ("`load mimic4`", "load_mimic4", "load mimic4 {0}/mimic --dataset mimic"),
    ("`dataset delete` of that", "delete_dataset", "dataset delete mimic"),
    ("`load meds`", "load_meds", "load meds {0}/meds --dataset meds"),
]


def write_inputs(graph: Graph, folder: Path, stays: int) -> None:
    """The simulator's rows as a hospital's CSV files, an hour's more for the inbox, and tables shaped like MIMIC's."""
    for name in ("inbox", "mimic"):
        (folder / name).mkdir()
    now = times.now()
    with staging_area(read_catalogue(graph)) as staging:
        simulated(stays, 7, now).stage(staging)
        files = {
            "stays.csv": "SELECT stay, patient, epoch_ms(admitted_at) AS admitted_at, age, sex, outcome, "
            "epoch_ms(ended_at) AS ended_at FROM stays LEFT JOIN outcomes USING (stay)",
            "values.csv": "SELECT stay, item AS feature, epoch_ms(measured_at) AS time, "
            "epoch_ms(known_at) AS reported_at, value FROM measurements",
            "inbox/vitals.csv": f"SELECT stay, epoch_ms({now}) AS time, 88 AS heart_rate, 2.5 AS lactate "
            "FROM stays ANTI JOIN outcomes USING (stay)",
        }
        for name, rows in files.items():
            staging.db.execute(f"COPY ({rows}) TO '{folder / name}'")
    generate(folder / "mimic", 400 * stays, 400)


def commands(steps: list[tuple[str, str, str]], folder: Path, **names: str) -> Figures:
    for row, function, command in steps:
        arguments = [word.format(folder, **names) for word in shlex.split(command)]
        warm = function.startswith("*")
        yield row + " \\*" * warm, str(time_command(function.lstrip("*"), *arguments, again=warm))


def looking(graph: Graph, stays: list[str]) -> Figures:
    queries = time_queries(graph, stays, seconds=0.5)["median"]
    print(queries.round().to_string(), file=sys.stderr)
    of_a_stay = queries.index.isin([name for name, question in library().items() if "stay" in question.parameters])
    for row, own in (("on one stay", queries[of_a_stay]), ("on a ward or dataset", queries[~of_a_stay])):
        yield f"Cypher {row}: median, slowest", f"{own.median():.0f}, {own.max():.0f} ms"
    for page, (usable, whole) in time_pages(graph, stays[0]).iterrows():
        yield f"web, {page}: usable, whole", f"{figure(usable)}, {figure(whole)} s"


def measure(stays: int) -> Figures:
    with scratch_graph() as graph, tempfile.TemporaryDirectory() as name:
        write_inputs(graph, folder := Path(name), stays)
        yield from commands(_BUILDING, folder)
        fill_risks(graph, days=0)
        open_stays = wardgraph.cypher(graph, "MATCH (s:Open) RETURN s.id AS stay ORDER BY stay LIMIT 500")["stay"]
        yield from commands(_SCORING, folder, stay=open_stays[0])
        assert list(folder.glob("inbox/done/*/vitals.csv"))
        yield from looking(graph, list(open_stays))
        server = wardgraph.PrivateServer().status()
        store = sum(path.stat().st_size for path in (server.home / "neo4j/data/databases").rglob("*"))
        yield "Neo4j so far: peak memory, store", f"{peak_gigabytes(server.pid):.1f}, {figure(store / 1e9)} GB"
        yield from commands(_MOVING, folder, day=_a_day_into_the_replay(graph).isoformat())


def _a_day_into_the_replay(graph: Graph) -> datetime:
    """A replay begins with the first admission of a patient whom the model has not learned from."""
    trained, selection = read_model(graph, "m"), select(graph, "ward")
    first = selection.read(list(wardgraph.cypher(graph, _FIRST_ADMISSIONS)["stay"]))
    admitted = first.admitted_at[~learned_from(trained.roles, selection.dataset, first)]
    return times.to_datetime(int(admitted.min())) + timedelta(days=1)


def main(sizes: list[int]) -> None:
    table: dict[str, list[str]] = {}
    for stays in sizes:
        for row, cell in measure(stays):
            print(f"{datetime.now(UTC):%X} {stays:,} stays, {row}: {cell}", file=sys.stderr, flush=True)
            table.setdefault(row, []).append(cell)
    print("| job |", " | ".join(f"{stays:,} stays" for stays in sizes), "|\n|" + " --- |" * (len(sizes) + 1))
    for row, cells in table.items():
        print("|", " | ".join([row, *cells]), "|")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1_000, 10_000, 100_000])
