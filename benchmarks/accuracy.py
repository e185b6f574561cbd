"""The accuracy tables of docs/results.md, with default settings.

    python -m benchmarks.accuracy DATA_FOLDER REPORT_FOLDER [physionet] [eicu] [tongji]

DATA_FOLDER is the folder of real data that the tests use.
"""

import sys
from pathlib import Path

import pandas as pd

import wardgraph
from benchmarks.bench import scratch_graph
from wardgraph.comparison.job import Comparison
from wardgraph_cypher.graph import Graph

_EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
_ROLLING_MODELS = ("kgdal", "lightgbm", "ensemble", "hgm", "lstm", "kgdal-shuffled", "kgdal-random-groups")


def physionet(graph: Graph, data: Path, report: Path) -> Comparison:
    split: dict[str, str] = {}
    for name, role in (("a", "train"), ("b", "test")):
        wardgraph.load_physionet2012(graph, data / "physionet2012" / f"set-{name}.zip", "physionet")
        patients = wardgraph.cypher(graph, "MATCH (p:Patient {dataset: 'physionet'}) RETURN p.source_id AS id")["id"]
        split = dict.fromkeys(patients, role) | split
    table = pd.DataFrame(split.items(), columns=["patient", "split"])
    return wardgraph.compare(graph, "physionet", "all", "hospital-48h", split=table, report=report)


def load_hourly_eicu(graph: Graph, data: Path) -> None:
    files = [*sorted((data / "eicu-demo-hourly").glob("*.parquet")), data / "eicu-demo" / "patient.csv.gz"]
    wardgraph.load_table(graph, files, "eicu", _EXAMPLES / "eicu-hourly.toml")


def eicu(graph: Graph, data: Path, report: Path) -> Comparison:
    load_hourly_eicu(graph, data)
    return _six_hourly(graph, "eicu", 168, data / "folds" / "eicu-hourly.csv", report)


def tongji(graph: Graph, data: Path, report: Path) -> Comparison:
    wardgraph.load_table(graph, list((data / "tongji-covid").glob("*.xlsx")), "tongji", _EXAMPLES / "tongji.toml")
    return _six_hourly(graph, "tongji", None, data / "folds" / "tongji.csv", report)


def _six_hourly(graph: Graph, dataset: str, last_hour: int | None, folds: Path, report: Path) -> Comparison:
    task = wardgraph.Task(
        name="six-hourly",
        horizons=(24, 48, 72),
        first_hour=6,
        step=6,
        last_hour=last_hour,
        lookback=168,
        max_data_age=8_760,
    )
    return wardgraph.compare(graph, dataset, _ROLLING_MODELS, task, split=folds, report=report)


def main(data: Path, reports: Path, names: list[str]) -> None:
    with scratch_graph() as graph:
        wardgraph.load_hpo(graph)
        wardgraph.embed_transe(graph)
        for run in (physionet, eicu, tongji):
            if run.__name__ in (names or [run.__name__]):
                result = run(graph, data, reports / f"{run.__name__}.html")
                for frame in (result.metrics, result.differences, result.alerts, result.models):
                    shown = frame.filter(
                        regex="^(model|less|horizon|n|positives|deaths.*|au.*|brier|.*slope|.*seconds|.*day)$"
                    )
                    print(shown.round(3).to_string(index=False), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
