"""MIMIC-III and MIMIC-IV. A stay is a hospital admission. Their shifted local times are read as UTC."""

from functools import partial
from pathlib import Path

from wardgraph_cypher.times import MINUTE
from wardgraph_etl.charting import CHARTING
from wardgraph_etl.cleaning.coma_scale import INTUBATED, says_intubated
from wardgraph_etl.sources.published import (
    Database,
    bound_reason,
    define_macros,
    note_bounds,
    stage_sessions,
    therapy_sql,
)
from wardgraph_etl.staging import Source, Staging

_REQUIRED = ["patients", "admissions", "icustays", "chartevents", "labevents"]
# Where MIMIC-IV gives a lab no value, or hides it as ___, the result is the first sentence of the comments.
_LAB_TEXT = "coalesce(nullif(value, '___'), comments)"


def mimic3(folder: Path) -> Source:
    return Source("mimic3", "mimic3", partial(_stage_mimic3, folder), icu_recorded=True)


def mimic4(folder: Path) -> Source:
    return Source("mimic4", "mimic4", partial(_stage_mimic4, folder), icu_recorded=True)


def _stage_mimic3(folder: Path, staging: Staging) -> None:
    database = _open(staging, folder, "MIMIC-III")
    database.read("patients", "CREATE TEMP TABLE people AS SELECT subject_id, gender, epoch_ms(dob) AS born FROM rows")
    # Rounding towards zero gives a baby who was admitted on the eve of its birth the age 0, and not an impossible -1.
    _stage_admissions(database, "trunc((epoch_ms(admittime) - born) / (365.25 * 86400000))::INT", "ethnicity")
    therapy = therapy_sql("carevue_chart", "itemid || ':' || value")
    _stage_values(database, "chartevents", is_error="number(error) = 1", flag=therapy)
    _stage_mimic3_labs(database, staging)
    _stage_values(database, "outputevents", number="value", is_error="number(iserror) = 1")
    note_bounds(staging, "mimic3")
    _stage_procedures(database, "procedureevents_mv")
    _stage_codes(database, "'icd9'", "icd9_code")
    staging.db.execute("""
        INSERT INTO sessions BY NAME
        SELECT stay, item, coalesce(known_at, measured_at) AS began, file, line FROM measurements
            WHERE reason = 'session';
        DELETE FROM measurements WHERE reason = 'session'
    """)
    stage_sessions(staging)
    database.record_skipped()


def _stage_mimic3_labs(database: Database, staging: Staging) -> None:
    """MIMIC-III gives only the time of the draw, so a result counts from the laboratory's usual delay after it."""
    delay = CHARTING["mimic3_lab_delay"]
    first_gas, last_gas = delay["blood_gas_items"]
    gases = delay["blood_gas_minutes"]
    others = delay["other_minutes"]
    minutes = f"if(itemid::BIGINT BETWEEN {first_gas} AND {last_gas}, {gases}, {others})"
    _stage_values(database, "labevents", known_at=f"epoch_ms(charttime) + {minutes} * {MINUTE}")
    note = f"no report time, so known {others} minutes after the draw, or {gases} for a blood gas"
    staging.adjust("measurements", note, "file ILIKE 'labevents.%'")


def _stage_mimic4(folder: Path, staging: Staging) -> None:
    database = _open(staging, folder, "MIMIC-IV")
    database.read(
        "patients",
        "CREATE TEMP TABLE people AS "
        "SELECT subject_id, gender, number(anchor_year) - number(anchor_age) AS born FROM rows",
    )
    _stage_admissions(database, "year(admittime) - born", "race")
    _stage_values(database, "chartevents")
    _stage_values(database, "labevents", text=_LAB_TEXT)
    _stage_values(database, "outputevents", number="value")
    note_bounds(staging, "mimic4")
    _stage_procedures(database, "procedureevents")
    _stage_codes(database, "'icd' || icd_version", "icd_code")
    stage_sessions(staging)
    database.record_skipped()


def _open(staging: Staging, folder: Path, title: str) -> Database:
    database = Database(staging, folder, title, _REQUIRED)
    define_macros(staging)
    for table in ("d_items", "d_labitems"):
        database.read(table, "INSERT INTO labels SELECT itemid, label FROM rows")
    return database


def _stage_admissions(database: Database, age: str, race: str) -> None:
    """The outcome is the admission's. The patient's date of death may be years later."""
    database.read(
        "admissions",
        f"""
        INSERT INTO stays BY NAME
        SELECT hadm_id AS stay, subject_id AS patient, epoch_ms(admittime) AS admitted_at, {age} AS age,
            sex_of(gender) AS sex, {race} AS race, file, line
        FROM rows LEFT JOIN people USING (subject_id);

        INSERT INTO outcomes BY NAME
        SELECT hadm_id AS stay, CASE number(hospital_expire_flag) WHEN 1 THEN 'death' WHEN 0 THEN 'discharge'
            END AS outcome,
            coalesce(epoch_ms(deathtime), epoch_ms(dischtime)) AS ended_at, file, line
        FROM rows
        UNION ALL SELECT hadm_id, 'death', epoch_ms(deathtime), file, line
        FROM rows WHERE deathtime NOT NULL AND number(hospital_expire_flag) = 0;

        INSERT INTO notes SELECT 'outcomes', 'the times of death and discharge differ, and that of death is used',
            file, line
        FROM rows WHERE epoch_ms(deathtime) <> epoch_ms(dischtime)
        """,
    )
    database.read(
        "icustays",
        """
        INSERT INTO units BY NAME
        SELECT hadm_id AS stay, first_careunit AS unit, epoch_ms(intime) AS entered_at, epoch_ms(outtime) AS left_at,
            file, line
        FROM rows
        """,
    )


def _stage_values(
    database: Database,
    table: str,
    *,
    number: str = "valuenum",
    text: str = "value",
    known_at: str = "epoch_ms(storetime)",
    is_error: str = "false",
    flag: str = "NULL",
) -> None:
    """Stage a table of events. The keywords are SQL over its columns. `text` is read where there is no `number`."""
    database.read(
        table,
        f"""
        INSERT INTO measurements BY NAME
        SELECT hadm_id AS stay, CASE WHEN hadm_id IS NULL THEN subject_id END AS patient,
            coalesce(therapy, itemid) AS item,
            unit_of(valueuom) AS unit, epoch_ms(charttime) AS measured_at, {known_at} AS known_at,
            coalesce(given_number, bound(given_text)) AS value, file, line,
            CASE
                WHEN {is_error} THEN 'marked as an error'
                WHEN therapy NOT NULL THEN 'session'
                WHEN {says_intubated("given_text")} THEN '{INTUBATED}'
                WHEN given_number IS NULL OR given_number = bound(given_text) THEN {bound_reason("given_text")}
            END AS reason
        FROM (SELECT *, {flag} AS therapy, number({number}) AS given_number, {text} AS given_text FROM rows)
        """,
        # A subset may have kept only the numbers.
        optional={"value", "comments"} - {number},
    )


def _stage_procedures(database: Database, table: str) -> None:
    """`storetime` is when the order was last edited, mostly at its end. A therapy is plain to see from its start."""
    flag = therapy_sql("mimic_procedures", "itemid")
    withdrawn = "coalesce(statusdescription = 'Rewritten', false)"
    database.read(
        table,
        f"""
        INSERT INTO sessions
        SELECT hadm_id, {flag} AS flag, epoch_ms(starttime), epoch_ms(endtime), file, line
        FROM rows WHERE flag NOT NULL AND NOT {withdrawn};

        INSERT INTO measurements BY NAME
        SELECT hadm_id AS stay, file, line,
            if({withdrawn}, 'marked as an error', 'not dialysis or ventilation') AS reason
        FROM rows WHERE {flag} IS NULL OR {withdrawn}
        """,
    )


def _stage_codes(database: Database, system: str, code: str) -> None:
    """These are billing codes, assigned after discharge whatever date they bear."""
    for table, suffix in (("diagnoses_icd", ""), ("procedures_icd", "-procedure")):
        database.read(
            table,
            f"""
            INSERT INTO diagnoses BY NAME
            SELECT hadm_id AS stay, {system} || '{suffix}' AS system, {code} AS code, file, line FROM rows
            """,
        )
