"""Keep a value in force when another item of its feature is reported later for the same time.

A later report replaces an earlier one, and a series does not say which item each value came from. So a cuff pressure
that was charted after an arterial one would pass for its correction. Only an item's own later row corrects it.
In a user's table, where every item is a feature's id, the `label` tells them apart.
"""

from wardgraph_etl.staging import Staging

# The account lists the added rows under this name, in place of a file's.
RESTATED = "values restated beside a later rival"

_TIME = "stay_number, feature_number, measured_at"


def restate_rivals(staging: Staging) -> None:
    """Stage each value again in every later report for its time, until its own item is reported again.

    This reads the view `judged`, and must come before the values that are kept are taken from it.
    """
    if not staging.rows("FROM measurements WHERE known_at > measured_at LIMIT 1"):
        return
    staging.db.execute(f"""
        CREATE OR REPLACE TEMP TABLE contested AS
        WITH kept AS MATERIALIZED (
            SELECT {_TIME}, known_at, item, label, unit, raw, converted FROM judged
            WHERE verdict IS NULL AND feature_number IN (
                SELECT feature_number FROM items GROUP BY ALL
                HAVING count(DISTINCT item) > 1 OR min(first_label) < max(last_label)
            )
        )
        SELECT * FROM kept SEMI JOIN (
            SELECT {_TIME} FROM kept GROUP BY ALL
            HAVING min(known_at) < max(known_at) AND min(converted) < max(converted)
        ) USING ({_TIME});

        INSERT INTO measurements BY NAME
        WITH reports AS (
            SELECT {_TIME}, known_at AS reported_at, list(converted) AS reported FROM contested GROUP BY ALL
        ),
        latest_of_each_item AS (
            SELECT * FROM contested JOIN reports USING ({_TIME})
            WHERE known_at <= reported_at
            QUALIFY known_at = max(known_at) OVER (PARTITION BY {_TIME}, item, label, reported_at)
        )
        SELECT DISTINCT stay, item, label, unit, measured_at, reported_at AS known_at, raw AS value,
            '{RESTATED}' AS file
        FROM latest_of_each_item JOIN kept_stays ON kept_stays.number = stay_number
        WHERE NOT list_contains(reported, converted)
    """)
