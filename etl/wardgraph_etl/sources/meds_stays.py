"""The stays of a MEDS dataset and how they ended, from the table `events`."""

import glob
from pathlib import Path

import duckdb

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import DAY
from wardgraph_etl.sources.meds_format import FATES, STAYS, STAYS_FILE
from wardgraph_etl.sources.published import quoted
from wardgraph_etl.staging import Staging


def find_visits(staging: Staging) -> None:
    """Create `visits`: each admission with its discharge, which has the same id or else comes before the next one."""
    staging.db.execute("""
        CREATE TEMP TABLE visits AS
        SELECT a.*, coalesce(a.visit, a.patient || '@' || strftime(epoch_ms(a.time), '%Y%m%dT%H%M')) AS stay,
            min(d.time) AS left_at, arg_min(d.part2, d.time) AS fate, bool_or(d.undated) AS is_undated
        FROM (
            SELECT patient, visit, time, race, icu_recorded, file, line,
                lead(time) OVER (PARTITION BY patient ORDER BY time) AS next
            FROM events WHERE kind = 'HOSPITAL_ADMISSION'
        ) a
        LEFT JOIN (FROM events WHERE kind = 'HOSPITAL_DISCHARGE') d ON d.patient = a.patient
            AND coalesce(d.visit = a.visit, d.time > a.time AND d.time <= coalesce(a.next, d.time))
        GROUP BY ALL
    """)


def infer_stays(staging: Staging, reads_deaths: bool) -> None:
    """Stage stays and outcomes from events alone. Without `reads_deaths`, only a discharge's word gives an outcome."""
    staging.db.execute(f"""
        CREATE TEMP TABLE people AS
        SELECT patient, min(time) FILTER (kind = 'MEDS_BIRTH') AS born,
            min(time) FILTER (kind = 'MEDS_DEATH' AND {reads_deaths}) AS died,
            sex_of(min(part2) FILTER (kind = 'GENDER')) AS sex
        FROM events GROUP BY patient;

        INSERT INTO stays BY NAME
        SELECT stay, patient, time AS admitted_at, date_sub('year', epoch_ms(born), epoch_ms(time)) AS age, sex,
            coalesce(race, stated_race) AS race, icu_recorded, file, line
        FROM visits JOIN people USING (patient) LEFT JOIN (
            SELECT patient, time, min(part2) AS stated_race FROM events WHERE kind = 'RACE' GROUP BY ALL
        ) USING (patient, time)
    """)
    _infer_outcomes(staging)


def _infer_outcomes(staging: Staging) -> None:
    """MEDS_DEATH also records deaths after discharge, some by date only. On its day, the discharge's word decides."""
    staging.db.execute(f"""
        CREATE TEMP VIEW endings_of_visits AS
        SELECT *,
            died % {DAY} = 0 AS death_is_a_date,
            died BETWEEN time - time % {DAY} AND coalesce(left_at + {DAY}, next, died) AS death_is_near,
            fate <> '{FATES[None]}' AS has_outcome,
            upper(fate) IN ('DIED', 'DEAD', 'DEAD/EXPIRED', 'EXPIRED') AS discharged_dead,
            coalesce(fate, '') IN ('', 'UNK') AND death_is_near AND died <= coalesce(left_at, died) AS died_unsaid,
            has_outcome AND died > time AND died + if(death_is_a_date, {DAY}, 0) <= left_at AS died_before_discharge,
            discharged_dead OR died_unsaid OR died_before_discharge AS dies
        FROM visits JOIN people USING (patient);

        INSERT INTO outcomes BY NAME
        SELECT stay, file, line,
            CASE WHEN dies THEN 'death' WHEN has_outcome THEN 'discharge' END AS outcome,
            CASE
                WHEN is_undated THEN NULL
                WHEN dies AND death_is_near AND (NOT death_is_a_date OR left_at IS NULL) THEN died
                ELSE left_at
            END AS ended_at,
            dies AND left_at IS NULL AND death_is_a_date AS date_only
        FROM endings_of_visits WHERE dies OR left_at NOT NULL
    """)


def read_exported_stays(staging: Staging, folder: Path) -> None:
    """Stage the stays of an export. Events give their times, and the export's table of stays gives the rest."""
    path = folder / STAYS_FILE
    try:
        staging.record_input(path, STAYS_FILE)
        staging.db.execute(f"""
            CREATE TEMP TABLE listed_stays AS
            SELECT {", ".join(STAYS.names)} FROM read_parquet({quoted(glob.escape(str(path)))})
        """)
    except (duckdb.BinderException, duckdb.InvalidInputException, duckdb.IOException, OSError) as error:
        raise InputError(f"{path} is missing or damaged. It holds the export's patient ids and outcomes.") from error
    if unlisted := staging.rows("SELECT stay FROM visits ANTI JOIN listed_stays ON hadm_id = stay LIMIT 1"):
        raise InputError(f"{path} does not list the stay {unlisted[0]['stay']!r}. Use the files of one export.")
    staging.db.execute("""
        CREATE TEMP VIEW exported_stays AS
        SELECT v.* EXCLUDE (patient), listed.* FROM visits v JOIN listed_stays listed ON hadm_id = stay;

        INSERT INTO stays BY NAME
        SELECT stay, patient, time AS admitted_at, age, sex, race, height, weight, icu_recorded, file, line
        FROM exported_stays;

        INSERT INTO outcomes BY NAME
        SELECT stay, outcome, left_at AS ended_at, file, line FROM exported_stays
        WHERE outcome NOT NULL OR left_at NOT NULL;

        -- A stay is closed with neither an outcome nor an end only when its source gave both outcomes.
        INSERT INTO outcomes BY NAME
        SELECT stay, unnest(['death', 'discharge']) AS outcome, file, line FROM exported_stays s
        WHERE NOT is_open AND s.outcome IS NULL AND left_at IS NULL;

        INSERT INTO diagnoses BY NAME
        SELECT stay, unnest(undated_codes, recursive := true), file, line FROM exported_stays
    """)
