"""eICU. A stay is a hospital admission, and its unit stays are visits. Every admission starts on the origin's date."""

from functools import partial
from pathlib import Path

from wardgraph_cypher.times import MINUTE
from wardgraph_etl.sources.published import Database, define_macros, stage_sessions, therapy_sql
from wardgraph_etl.staging import RELATIVE_ORIGIN, Source, Staging

_ROWS = "rows LEFT JOIN clocks USING (patientunitstayid)"


def eicu(folder: Path) -> Source:
    return Source("eicu", "eicu", partial(_stage, folder), relative=True)


def _stage(folder: Path, staging: Staging) -> None:
    database = Database(staging, folder, "eICU", ["patient", "lab"])
    define_macros(staging)
    # Offsets are minutes from entering the unit, and are negative before that.
    staging.db.execute(f"CREATE TEMP MACRO moment(zero, minutes) AS zero + minutes::BIGINT * {MINUTE}")
    _stage_patients(database)
    _stage_long(
        database, "lab", "labname", "labresult", "labresultoffset", "labresultrevisedoffset", "labmeasurenamesystem"
    )
    _stage_long(
        database,
        "nursecharting",
        # Many measurements have the name 'Value', and only their labels tell them apart.
        "'nurseCharting.' || coalesce(nullif(nursingchartcelltypevalname, 'Value'), nursingchartcelltypevallabel)",
        "nursingchartvalue",
        "nursingchartoffset",
        "nursingchartentryoffset",
    )
    _stage_long(
        database,
        "intakeoutput",
        "'intakeOutput.' || celllabel",
        "cellvaluenumeric",
        "intakeoutputoffset",
        "intakeoutputentryoffset",
    )
    for table in ("vitalPeriodic", "vitalAperiodic"):
        _stage_wide(database, table)
    _stage_codes(database)
    _stage_treatments(database)
    stage_sessions(staging)


def _stage_patients(database: Database) -> None:
    """A patient who died in a unit may leave the hospital's books hours later, so the earlier time is the death's."""
    status = "CASE hospitaldischargestatus WHEN 'Expired' THEN 'death' WHEN 'Alive' THEN 'discharge' END"
    database.read(
        "patient",
        f"""
        CREATE TEMP TABLE clocks AS
        SELECT patientunitstayid, patienthealthsystemstayid AS stay,
            {RELATIVE_ORIGIN} + coalesce(epoch_ms(try_cast(hospitaladmittime24 AS TIME)), 0) AS hospital,
            moment(hospital, -hospitaladmitoffset) AS zero,
            min(least(hospital, zero)) OVER (PARTITION BY stay) AS admitted_at,
            min(moment(zero, unitdischargeoffset)) FILTER (unitdischargestatus = 'Expired')
                OVER (PARTITION BY stay) AS died_at,
            row_number() OVER (PARTITION BY stay ORDER BY zero, patientunitstayid) = 1 AS is_first
        FROM rows;

        INSERT INTO stays BY NAME
        SELECT stay, uniquepid AS patient, admitted_at, if(age LIKE '>%', 90, number(age)) AS age,
            sex_of(gender) AS sex,
            ethnicity AS race, file, line
        FROM {_ROWS} WHERE is_first;

        INSERT INTO units BY NAME
        SELECT stay, unittype AS unit, try_cast(patientunitstayid AS BIGINT) AS visit, zero AS entered_at,
            moment(zero, unitdischargeoffset) AS left_at, file, line
        FROM {_ROWS};

        INSERT INTO outcomes BY NAME
        SELECT stay, {status} AS outcome,
            least(moment(zero, hospitaldischargeoffset), if(outcome = 'death', died_at, NULL)) AS ended_at, file, line
        FROM {_ROWS} WHERE is_first
        UNION ALL SELECT stay, 'death', moment(zero, unitdischargeoffset), file, line
        FROM {_ROWS} WHERE unitdischargestatus = 'Expired' AND {status} IS DISTINCT FROM 'death';

        INSERT INTO measurements BY NAME
        SELECT stay, item, if(item = 'height', 'cm', 'kg') AS unit, zero AS measured_at, number(cell) AS value, file,
            line
        FROM (FROM {_ROWS}) UNPIVOT (cell FOR item IN (admissionheight AS 'height', admissionweight AS 'weight'))
        """,
    )


def _stage_long(
    database: Database, table: str, item: str, value: str, measured: str, reported: str, unit: str = "NULL"
) -> None:
    database.read(
        table,
        f"""
        INSERT INTO measurements BY NAME
        SELECT stay, {item} AS item, unit_of({unit}) AS unit, moment(zero, {measured}) AS measured_at,
            moment(zero, {reported}) AS known_at, number({value}) AS value, file, line,
            CASE WHEN stay IS NULL THEN 'its stay is unknown' END AS reason
        FROM {_ROWS}
        """,
    )


def _stage_wide(database: Database, table: str) -> None:
    """Each filled cell is a row."""
    database.read(
        table.lower(),
        f"""
        INSERT INTO measurements BY NAME
        SELECT stay, '{table}.' || lower(name) AS item, moment(zero, observationoffset) AS measured_at,
            number(cell) AS value, file, line, CASE WHEN stay IS NULL THEN 'its stay is unknown' END AS reason
        FROM (
            UNPIVOT rows ON COLUMNS(* EXCLUDE ({table}id, patientunitstayid, observationoffset, file, line))
            INTO NAME name VALUE cell
        ) LEFT JOIN clocks USING (patientunitstayid)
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
            FROM {_ROWS}
        )
        """,
    )
    database.read(
        "pasthistory",
        f"""
        INSERT INTO diagnoses BY NAME
        SELECT stay, 'icd10' AS system, {therapy_sql("eicu_history", "pasthistoryvalue")} AS code,
            moment(zero, pasthistoryenteredoffset) AS known_at, file, line
        FROM {_ROWS}
        """,
    )


def _stage_treatments(database: Database) -> None:
    flag = therapy_sql("eicu_treatments", "treatmentstring")
    database.read(
        "treatment",
        f"""
        INSERT INTO sessions
        SELECT stay, {flag} AS flag, moment(zero, treatmentoffset), NULL, file, line FROM {_ROWS} WHERE flag NOT NULL;

        INSERT INTO measurements BY NAME
        SELECT stay, 'not dialysis or ventilation' AS reason, file, line FROM {_ROWS} WHERE {flag} IS NULL
        """,
    )
