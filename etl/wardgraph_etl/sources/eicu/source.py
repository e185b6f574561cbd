"""eICU's stays, diagnoses and treatments."""

from functools import partial
from pathlib import Path

from wardgraph_cypher.times import MINUTE
from wardgraph_etl.settings_file import read_toml
from wardgraph_etl.sources.eicu.measurements import ROWS, stage_measurements
from wardgraph_etl.sources.published import (
    Database,
    assumed_duration,
    define_macros,
    first_match,
    note_bounds,
    stage_sessions,
    therapy_sql,
)
from wardgraph_etl.staging import RELATIVE_ORIGIN, Source, Staging

_HISTORY = read_toml(Path(__file__).parents[2] / "data" / "eicu_history.toml")


def eicu(folder: Path) -> Source:
    return Source("eicu", "eicu", partial(_stage, folder), relative=True)


def _stage(folder: Path, staging: Staging) -> None:
    database = Database(staging, folder, "eICU", ["patient", "lab"])
    define_macros(staging)
    # Offsets are minutes from entering the unit, and are negative before that.
    staging.db.execute(f"CREATE TEMP MACRO moment(zero, minutes) AS zero + minutes::BIGINT * {MINUTE}")
    _stage_patients(database)
    stage_measurements(database, staging)
    note_bounds(staging, "eicu")
    _stage_codes(database)
    _stage_history(database)
    _stage_treatments(database)
    stage_sessions(staging)
    database.record_skipped()


def _stage_patients(database: Database) -> None:
    """A patient who died in a unit may leave the hospital's books hours later, so the earlier time is the death's."""
    status = "CASE hospitaldischargestatus WHEN 'Expired' THEN 'death' WHEN 'Alive' THEN 'discharge' END"
    database.read(
        "patient",
        f"""
        CREATE TEMP TABLE clocks AS
        SELECT patientunitstayid, patienthealthsystemstayid AS stay,
            {RELATIVE_ORIGIN} + coalesce(epoch_ms(try_cast(hospitaladmittime24 AS TIME)), 0) AS hospital,
            moment(hospital, -hospitaladmitoffset) AS zero, moment(zero, unitdischargeoffset) AS left_at,
            min(least(hospital, zero)) OVER (PARTITION BY stay) AS admitted_at,
            min(left_at) FILTER (unitdischargestatus = 'Expired') OVER (PARTITION BY stay) AS died_at,
            row_number() OVER (PARTITION BY stay ORDER BY zero, patientunitstayid) = 1 AS is_first
        FROM rows;

        INSERT INTO stays BY NAME
        SELECT stay, uniquepid AS patient, admitted_at, if(age LIKE '>%', 90, number(age)) AS age,
            sex_of(gender) AS sex,
            ethnicity AS race, file, line
        FROM {ROWS} WHERE is_first;

        INSERT INTO units BY NAME
        SELECT stay, unittype AS unit, try_cast(patientunitstayid AS BIGINT) AS visit, zero AS entered_at, left_at,
            file, line
        FROM {ROWS};

        INSERT INTO outcomes BY NAME
        SELECT stay, {status} AS outcome,
            least(moment(zero, hospitaldischargeoffset), if(outcome = 'death', died_at, NULL)) AS ended_at, file, line
        FROM {ROWS} WHERE is_first
        UNION ALL SELECT stay, 'death', left_at, file, line
        FROM {ROWS} WHERE unitdischargestatus = 'Expired' AND {status} IS DISTINCT FROM 'death';

        INSERT INTO measurements BY NAME
        SELECT stay, item, if(item = 'height', 'cm', 'kg') AS unit, zero AS measured_at, number(cell) AS value, file,
            line
        FROM (FROM {ROWS}) UNPIVOT (cell FOR item IN (admissionheight AS 'height', admissionweight AS 'weight'))
        """,
    )


def _stage_codes(database: Database) -> None:
    """A cell lists codes of both versions, as in '401.9, I10'. Each is a row."""
    database.read(
        "diagnosis",
        rf"""
        INSERT INTO diagnoses BY NAME
        SELECT stay, trim(cell) AS code, if(regexp_matches(trim(cell), '^(\d|V|E\d{{3}})'), 'icd9', 'icd10') AS system,
            known_at, file, line
        FROM (
            SELECT stay, unnest(split(coalesce(icd9code, ''), ',')) AS cell,
                moment(zero, diagnosisoffset) AS known_at, file, line
            FROM {ROWS}
        )
        """,
    )


def _stage_history(database: Database) -> None:
    """Give each entry of the past history the code that it stands for. A path ends in the entry's value."""
    patterns = {code: rf"(.*\W)?({pattern})" for code, pattern in _HISTORY.items()}
    database.read(
        "pasthistory",
        f"""
        INSERT INTO diagnoses BY NAME
        SELECT stay, 'icd10' AS system, {first_match(patterns, "coalesce(pasthistorypath, pasthistoryvalue)")} AS code,
            moment(zero, pasthistoryenteredoffset) AS known_at, file, line
        FROM {ROWS}
        """,
        optional=["pasthistorypath"],
    )


def _stage_treatments(database: Database) -> None:
    """The rows of one time list all that is then active, so a therapy lasts until the unit stay's next list.

    A therapy in the last list lasts until the patient leaves the unit, if it was active then. If it was not, it was
    stopped at a time that is not on record, and it is given the usual length.
    """
    flag = therapy_sql("eicu_treatments", "treatmentstring")
    database.read(
        "treatment",
        f"""
        CREATE TEMP TABLE treatments AS
        SELECT patientunitstayid, stay, {flag} AS item, moment(zero, treatmentoffset) AS began, left_at,
            coalesce(try_cast(activeupondischarge AS BOOLEAN), false) AS is_active_on_leaving, file, line
        FROM {ROWS};

        INSERT INTO sessions BY NAME
        WITH lists AS (
            SELECT patientunitstayid, began, lead(began) OVER (PARTITION BY patientunitstayid ORDER BY began) AS next
            FROM treatments GROUP BY patientunitstayid, began
        )
        SELECT stay, item, began, file, line,
            CASE
                WHEN next NOT NULL THEN next
                WHEN left_at IS NULL OR left_at <= began THEN NULL
                WHEN is_active_on_leaving THEN left_at
                ELSE least(left_at, began + {assumed_duration("item")})
            END AS ended
        FROM treatments LEFT JOIN lists USING (patientunitstayid, began) WHERE item NOT NULL;

        INSERT INTO measurements BY NAME
        SELECT stay, 'not dialysis or ventilation' AS reason, file, line FROM treatments WHERE item IS NULL
        """,
        optional=["activeupondischarge"],
    )
