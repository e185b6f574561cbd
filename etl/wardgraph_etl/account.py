"""What became of every row of a load."""

from dataclasses import dataclass

import pandas as pd

from wardgraph_etl.staging import ON_THE_STAY, TABLES, Staging


@dataclass(frozen=True)
class Account:
    """`tables` has table, read, stored and dropped. `dropped` has table, reason, rows and an example."""

    dataset: str
    simulated: bool
    patients: int
    stays: int
    deaths: int
    open_stays: int
    tables: pd.DataFrame
    dropped: pd.DataFrame


def count_rows(staging: Staging) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = " UNION ALL ".join(
        f"""SELECT '{name}' AS "table", nullif(reason, '{ON_THE_STAY}') AS reason, file, line
        FROM {name.replace("measurements", "judged")}"""
        for name in TABLES
    )
    tables = staging.db.sql(f"""
        SELECT "table", count(*) AS read, count(*) - count(reason) AS stored, count(reason) AS dropped
        FROM ({rows}) GROUP BY ALL ORDER BY ALL
    """).df()
    dropped = staging.db.sql(f"""
        SELECT "table", reason, count(*) AS rows, arg_min(file || ':' || line, (file, line)) AS example
        FROM ({rows}) WHERE reason IS NOT NULL GROUP BY ALL ORDER BY 1, 3 DESC, 2
    """).df()
    return tables, dropped
