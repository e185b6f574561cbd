"""Give the Glasgow Coma Scale a total where its three parts are charted without one.

An intubated patient cannot answer, though sources score that as 1. As in mimic-code, such a patient's total is 15,
whatever was charted. The eye and motor scores are stored as they are, and the verbal score is left out.
"""

import pandas as pd

from wardgraph_etl.charting import CHARTING
from wardgraph_etl.cleaning.occasions import gather_occasions
from wardgraph_etl.staging import Staging

# A reader gives this reason to each row for which `says_intubated` holds.
INTUBATED = "the verbal score of an intubated patient"

_FEATURES = ("gcs", "gcs_eye", "gcs_verbal", "gcs_motor")
_TOTAL_WHEN_INTUBATED = 15


def says_intubated(text: str) -> str:
    """Return SQL that tests whether the text of a verbal response says that the patient is intubated."""
    phrases = ", ".join(f"'{phrase}'" for phrase in CHARTING["intubated"])
    return f"{text} IN ({phrases})"


def add_coma_totals(staging: Staging, source: str) -> None:
    """Stage the totals as rows of their own. A total is known when the last of its parts is."""
    features = [staging.catalogue[key] for key in _FEATURES if key in staging.catalogue]
    items = pd.DataFrame(
        [
            (item, feature.id, *feature.possible)
            for feature in features
            for item in {feature.id, *feature.ids.get(source, [])}
        ],
        columns=["item", "feature", "lowest", "highest"],
    )
    if not gather_occasions(staging, "coma_rows", items["item"].tolist(), tolerated=INTUBATED):
        return
    staging.db.register("coma_items", items)
    staging.db.execute(f"""
        CREATE TEMP TABLE coma_scores AS
        SELECT *, reason NOT NULL AS is_intubated FROM coma_rows JOIN coma_items USING (item)
        WHERE if(is_intubated, feature = 'gcs_verbal', value BETWEEN lowest AND highest);

        UPDATE measurements SET reason = 'a coma scale total that scores intubation as no response'
        WHERE rowid IN (
            SELECT row FROM coma_scores
            WHERE feature = 'gcs' AND occasion IN (SELECT occasion FROM coma_scores WHERE is_intubated)
        );

        -- Each part is as it was last reported. Of two scores in one report, the lower is taken.
        CREATE TEMP TABLE coma_totals AS
        WITH lacking AS (
            SELECT occasion FROM coma_scores GROUP BY occasion
            HAVING bool_or(is_intubated) OR NOT bool_or(feature = 'gcs')
        ),
        reported AS (
            SELECT occasion, stay, patient, measured_at, known_at, file, line,
                arg_max(value, (known_at, -value)) FILTER (feature = 'gcs_eye') OVER so_far AS eye,
                arg_max(value, (known_at, -value)) FILTER (feature = 'gcs_verbal') OVER so_far AS verbal,
                arg_max(value, (known_at, -value)) FILTER (feature = 'gcs_motor') OVER so_far AS motor,
                arg_max(is_intubated, (known_at, is_intubated)) FILTER (feature = 'gcs_verbal') OVER so_far AS has_tube
            FROM coma_scores SEMI JOIN lacking USING (occasion)
            WINDOW so_far AS (PARTITION BY occasion ORDER BY known_at)
        )
        SELECT *, if(has_tube, {_TOTAL_WHEN_INTUBATED}, eye + verbal + motor) AS total FROM reported
        WHERE total NOT NULL
        QUALIFY total IS DISTINCT FROM lag(total) OVER (PARTITION BY occasion ORDER BY known_at, file, line);

        INSERT INTO measurements BY NAME
        SELECT stay, patient, 'gcs' AS item, measured_at, known_at, total AS value, 'coma scale totals' AS file
        FROM coma_totals;

        INSERT INTO notes
        SELECT 'measurements', if(
            has_tube, 'intubated, so the coma scale total is {_TOTAL_WHEN_INTUBATED}', 'coma scale parts, given a total'
        ), file, line
        FROM coma_totals
    """)
