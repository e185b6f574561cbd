"""Gather the staged rows that were measured together, so that a total can be made of them."""

from wardgraph_etl.staging import Staging


def gather_occasions(staging: Staging, table: str, items: list[str], tolerated: str | None = None) -> bool:
    """Copy the rows of some items into a temporary table, and return whether there are any.

    Rows of one stay and time share an `occasion`, and `row` is each one's rowid in `measurements`. A row is left out
    if it has a reason other than the `tolerated` one, or if its stay is unknown or has ended.
    """
    if not items:
        return False
    staging.db.execute(
        f"""
        CREATE TEMP TABLE {table} AS
        SELECT m.rowid AS row, m.* REPLACE (greatest(measured_at, known_at) AS known_at),
            min(m.rowid) OVER (PARTITION BY m.stay, if(m.stay IS NULL, m.patient, NULL), measured_at) AS occasion
        FROM measurements m LEFT JOIN kept_stays s ON s.stay = m.stay
        WHERE item IN ({", ".join("?" for _ in items)})
            AND (m.reason IS NULL OR m.reason = ?)
            AND (m.stay IS NULL OR s.stay NOT NULL)
            AND measured_at <= coalesce(s.ended_at, measured_at)
        """,
        [*items, tolerated],
    )
    return bool(staging.rows(f"FROM {table} LIMIT 1"))
