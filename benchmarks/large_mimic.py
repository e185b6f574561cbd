"""Time and memory of `load mimic4` on generated tables. The values are random, and mean nothing.

    python -m benchmarks.large_mimic [CHART_ROWS ...]

As in MIMIC-IV, a stay has about 4,000 chart rows, and about one in five is an item of the catalogue.
"""

import sys
import tempfile
from pathlib import Path

import duckdb

import wardgraph
from benchmarks.bench import scratch_graph, time_command


def generate(folder: Path, chart_rows: int, rows_a_stay: int = 4_000) -> None:
    count = chart_rows // rows_a_stay
    stays = f"(SELECT range AS n, TIMESTAMP '2150-01-01' + to_days(range::INT % 3000) AS t FROM range({count}))"
    ids = "n AS subject_id, n AS hadm_id"
    events = f"""
        SELECT {ids}, TIMESTAMP '2150-01-01' + to_days(n::INT % 3000) + to_minutes(step * 45) AS charttime,
            charttime + to_minutes(5) AS storetime, item AS itemid, valuenum AS value, valuenum, NULL AS valueuom
        FROM (
            SELECT range // {rows_a_stay} AS n, range % {rows_a_stay} // 25 AS step, range % 25 AS kind,
                coalesce([220045, 220179, 220180, 220210, 220277][kind + 1], 900000 + kind) AS item,
                round(coalesce([85, 118, 66, 17, 95][kind + 1],
                    50) * (0.95 + 0.1 * random())
                    * (1 + 0.04 * sin(step / 9 + n))) AS valuenum
            FROM range({{}})
        )""".format
    tables = {
        "patients": f"SELECT n AS subject_id, 'F' AS gender, 60 AS anchor_age, 2150 AS anchor_year FROM {stays}",
        "admissions": f"SELECT {ids}, t AS admittime, t + to_days(6) AS dischtime, NULL AS deathtime, "
        f"'WHITE' AS race, (n % 9 = 0)::INT AS hospital_expire_flag FROM {stays}",
        "icustays": f"SELECT {ids}, 'MICU' AS first_careunit, t AS intime, t + to_days(5) AS outtime FROM {stays}",
        "labevents": events(0),
        "chartevents": events(chart_rows),
    }
    with duckdb.connect() as db:
        for name, sql in tables.items():
            db.sql(f"COPY ({sql}) TO '{folder / name}.csv'")


def main(sizes: list[int]) -> None:
    with scratch_graph() as graph:
        wardgraph.load_hpo(graph)
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                generate(Path(folder), size)
                figure = time_command("load_mimic4", "load", "mimic4", folder, "--dataset", f"rows{size}")
            stored = wardgraph.dataset_report(graph, f"rows{size}").features["values"].sum()
            print(f"{size:,} chart rows, {stored:,} stored: {figure}", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [5_000_000, 50_000_000])
