"""Decide, once for every source, which staged rows are stored and why the others are not."""

import pandas as pd

from wardgraph_etl.catalogue import Catalogue
from wardgraph_etl.staging import ON_THE_STAY, Staging

OLDEST_AGE = 90


def clean(staging: Staging, catalogue: Catalogue, source: str) -> None:
    """Fill in `reason` in every table, and create the view `judged`: measurements with their features."""
    _clean_stays(staging, catalogue)
    for table in ("outcomes", "units"):
        _reject(staging, table, "its stay is unknown", "stay NOT IN (SELECT stay FROM kept_stays)")
    _reject(staging, "outcomes", "repeats another row", _repeats("outcomes", "stay, outcome, ended_at"))
    _reject(
        staging,
        "outcomes",
        "contradicts another outcome of its stay",
        "stay IN (SELECT stay FROM outcomes WHERE reason IS NULL GROUP BY stay HAVING count(*) > 1)",
    )
    _judge_measurements(staging, catalogue, source)


def _clean_stays(staging: Staging, catalogue: Catalogue) -> None:
    _reject(staging, "stays", "repeats another row", _repeats("stays", "stay"))
    staging.db.execute(f"UPDATE stays SET age = {OLDEST_AGE} WHERE age > {OLDEST_AGE}")
    # An impossible descriptor costs the stay that value alone. It is counted among the measurements.
    for name in ("height", "weight"):
        impossible = f"reason IS NULL AND {name} NOT BETWEEN ? AND ?"
        staging.db.execute(f"UPDATE stays SET {name} = NULL WHERE {impossible}", catalogue[name].possible)
    staging.db.execute("CREATE VIEW kept_stays AS FROM stays WHERE reason IS NULL")


def _judge_measurements(staging: Staging, catalogue: Catalogue, source: str) -> None:
    items = pd.DataFrame(
        [
            (item, feature.id, *feature.possible)
            for feature in catalogue.values()
            for item in {feature.id, *feature.ids.get(source, [])}
        ],
        columns=["item", "feature", "lowest", "highest"],
    )
    staging.db.from_df(items).create("items")
    staging.db.execute(f"""
        CREATE TABLE judged AS
        SELECT *, coalesce(
            fault,
            CASE WHEN row_number() OVER (
                PARTITION BY stay, feature, measured_at, known_at, value, fault ORDER BY file, line
            ) > 1 THEN 'repeats another row' END
        ) AS reason
        FROM (
            SELECT m.stay, m.item, feature, measured_at, greatest(measured_at, known_at) AS known_at, value,
                m.file, m.line,
                CASE
                    WHEN m.reason = '{ON_THE_STAY}' AND value NOT BETWEEN lowest AND highest
                        THEN 'outside the possible range'
                    WHEN m.reason IS NOT NULL THEN m.reason
                    WHEN s.stay IS NULL THEN 'its stay is unknown'
                    WHEN feature IS NULL THEN 'not in the catalogue'
                    WHEN measured_at IS NULL THEN 'no time'
                    WHEN value IS NULL THEN 'no value'
                    WHEN value NOT BETWEEN lowest AND highest THEN 'outside the possible range'
                END AS fault
            FROM measurements m LEFT JOIN items USING (item) LEFT JOIN kept_stays s USING (stay)
        )
    """)


def _reject(staging: Staging, table: str, reason: str, condition: str) -> None:
    staging.db.execute(f"UPDATE {table} SET reason = ? WHERE reason IS NULL AND ({condition})", [reason])


def _repeats(table: str, key: str) -> str:
    return f"rowid NOT IN (SELECT min(rowid) FROM {table} WHERE reason IS NULL GROUP BY {key})"
