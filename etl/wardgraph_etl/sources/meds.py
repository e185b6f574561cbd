"""MEDS: shards of events. Stays come from admission and discharge events, and codes read as in MIMIC-IV's MEDS."""

import glob
from functools import partial
from pathlib import Path

import duckdb
from pydantic import BaseModel, ValidationError

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import DAY
from wardgraph_etl.settings_file import read_settings
from wardgraph_etl.sources.published import define_macros, quoted, stage_sessions, therapy_sql
from wardgraph_etl.staging import ON_THE_STAY, Source, Staging

# Columns that the standard allows but does not ask for.
_OPTIONAL = {
    "numeric_value": "DOUBLE",
    "hadm_id": "TEXT",
    "race": "TEXT",
    "known_time": "TIMESTAMP",
    "undated": "BOOLEAN",
    "icu_recorded": "BOOLEAN",
}
_OF_THE_STAY = "kind IN ('HOSPITAL_DISCHARGE', 'ICU_DISCHARGE', 'MEDS_BIRTH', 'MEDS_DEATH', 'GENDER', 'RACE')"
_IS_CODE = "kind IN ('DIAGNOSIS', 'PROCEDURE') AND part2 = 'ICD'"


class _Exported(BaseModel):
    population: str | None = None
    relative: bool = False
    simulated: bool = False
    icu_recorded: bool | None = None


class _Metadata(BaseModel):
    dataset_name: str | None = None
    wardgraph: _Exported = _Exported()


def meds(folder: Path, dataset: str) -> Source:
    path = folder / "metadata" / "dataset.json"
    try:
        metadata = _Metadata.model_validate_json(read_settings(path)) if path.exists() else _Metadata()
    except ValidationError:
        raise InputError(f"{path} is damaged: it should hold one JSON object, with dataset_name as text.") from None
    name, own = metadata.dataset_name or dataset, metadata.wardgraph
    population = own.population or ("mimic4" if name == "MIMIC-IV" else f"meds/{name}")
    stage = partial(_stage, folder)
    return Source(
        "meds", population, stage, own.relative, own.simulated, vocabulary="mimic4", icu_recorded=own.icu_recorded
    )


def _stage(folder: Path, staging: Staging) -> None:
    shards = sorted((folder / "data").rglob("[!.]*.parquet"))
    if not shards:
        found = ", ".join(sorted(path.name for path in folder.glob("*"))[:10]) or "nothing"
        raise InputError(f"MEDS needs Parquet files under {folder / 'data'}. Found in {folder}: {found}.")
    define_macros(staging)
    staging.db.execute("""
        CREATE TABLE events (
            patient TEXT, visit TEXT, time BIGINT, known_at BIGINT, undated BOOLEAN, code TEXT, kind TEXT, part2 TEXT,
            part3 TEXT, value DOUBLE, race TEXT, icu_recorded BOOLEAN, file TEXT, line BIGINT
        )
    """)
    for shard in shards:
        _read_shard(staging, shard, shard.relative_to(folder).as_posix())
    _stage_stays(staging)
    if not staging.rows("FROM stays LIMIT 1"):
        raise InputError(f"{folder} has no HOSPITAL_ADMISSION events, which stays are made from.")
    _stage_events(staging)


def _read_shard(staging: Staging, shard: Path, name: str) -> None:
    rows = f"read_parquet({quoted(glob.escape(str(shard)))}, file_row_number = true)"
    try:
        staging.record_input(shard, name)
        present = staging.db.sql(f"FROM {rows}").columns
        absent = "".join(f", NULL::{kind} AS {column}" for column, kind in _OPTIONAL.items() if column not in present)
        # Later MIMIC-IV conversions write LAB//RESULT//item//unit.
        plain = "SELECT * REPLACE (regexp_replace(code, '^LAB//RESULT//', 'LAB//') AS code)"
        # Through text, a float32 becomes the decimal that it was written from.
        staging.db.execute(f"""
            INSERT INTO events
            SELECT subject_id, hadm_id, epoch_ms(time), epoch_ms(known_time), undated, code, split_part(code, '//', 1),
                split_part(code, '//', 2), split_part(code, '//', 3), numeric_value::TEXT, race, icu_recorded,
                {quoted(name)}, file_row_number + 1
            FROM ({plain}, file_row_number AS file_row_number{absent} FROM {rows})
        """)
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except (duckdb.Error, OSError, UnicodeError):
        raise InputError(f"{shard} is damaged, or lacks the MEDS columns subject_id, time and code.") from None


def _stage_stays(staging: Staging) -> None:
    """MEDS_DEATH also records deaths after discharge, some by date only. On its day, the discharge's word decides."""
    staging.db.execute(f"""
        CREATE TEMP TABLE people AS
        SELECT patient, min(time) FILTER (kind = 'MEDS_BIRTH') AS born, min(time) FILTER (kind = 'MEDS_DEATH') AS died,
            sex_of(min(part2) FILTER (kind = 'GENDER')) AS sex
        FROM events WHERE {_OF_THE_STAY} GROUP BY patient;

        CREATE TEMP TABLE visits AS
        SELECT a.*, coalesce(a.visit, a.patient || '@' || strftime(epoch_ms(a.time), '%Y%m%dT%H%M')) AS stay,
            arg_min(d.time, d.time) AS left_at, arg_min(d.part2, d.time) AS fate, bool_or(d.undated) AS is_undated
        FROM (
            SELECT patient, visit, time, race, icu_recorded, file, line,
                lead(time) OVER (PARTITION BY patient ORDER BY time) AS next
            FROM events WHERE kind = 'HOSPITAL_ADMISSION'
        ) a
        LEFT JOIN (FROM events WHERE kind = 'HOSPITAL_DISCHARGE') d ON d.patient = a.patient
            AND coalesce(d.visit = a.visit, d.time > a.time AND d.time <= coalesce(a.next, d.time))
        GROUP BY ALL;

        INSERT INTO stays BY NAME
        SELECT stay, patient, time AS admitted_at, date_sub('year', epoch_ms(born), epoch_ms(time)) AS age, sex,
            coalesce(race, stated_race) AS race, icu_recorded, file, line
        FROM visits JOIN people USING (patient) LEFT JOIN (
            SELECT patient, time, min(part2) AS stated_race FROM events WHERE kind = 'RACE' GROUP BY ALL
        ) USING (patient, time);

        INSERT INTO outcomes BY NAME
        SELECT stay, file, line, CASE WHEN dies THEN 'death' WHEN fate <> 'UNKNOWN_OUTCOME' THEN 'discharge'
            END AS outcome,
            CASE WHEN is_undated THEN NULL WHEN dies AND near
                AND (died % {DAY} <> 0 OR left_at IS NULL) THEN died ELSE left_at END AS ended_at,
            dies AND left_at IS NULL AND died % {DAY} = 0 AS date_only
        FROM (
            SELECT *, died BETWEEN time - time % {DAY} AND coalesce(left_at + {DAY}, next, died) AS near,
                upper(fate) IN ('DIED', 'DEAD', 'DEAD/EXPIRED', 'EXPIRED')
                    OR (coalesce(fate, '') IN ('', 'UNK') AND near AND died <= coalesce(left_at, died))
                    OR (fate <> 'UNKNOWN_OUTCOME' AND died > time AND died + if(died % {DAY} = 0, {DAY}, 0) <= left_at)
                    AS dies
            FROM visits JOIN people USING (patient)
        ) WHERE dies OR left_at NOT NULL
    """)


def _stage_events(staging: Staging) -> None:
    flag = therapy_sql("mimic_procedures", "part3")
    staging.db.execute(f"""
        CREATE TEMP TABLE marks AS
        SELECT e.*, coalesce(e.visit, v.stay) AS stay, v.left_at, if(kind = 'PROCEDURE', {flag}, NULL) AS flag
        FROM (FROM events WHERE kind IN ('ICU_ADMISSION', 'ICU_DISCHARGE', 'DIAGNOSIS', 'PROCEDURE')) e
        LEFT JOIN visits v ON v.patient = e.patient
            AND coalesce(v.visit = e.visit, e.time BETWEEN v.time - {DAY} AND coalesce(v.left_at, e.time))
        QUALIFY row_number() OVER (PARTITION BY e.file, e.line ORDER BY e.time < v.time, v.time DESC) = 1;

        INSERT INTO units BY NAME
        SELECT stay, coalesce(nullif(part2, ''), 'ICU') AS unit, time AS entered_at, file, line,
            (SELECT min(time) FROM marks z WHERE z.stay = a.stay AND kind = 'ICU_DISCHARGE'
                AND z.time > a.time) AS left_at
        FROM marks a WHERE kind = 'ICU_ADMISSION';

        INSERT INTO diagnoses BY NAME
        SELECT stay, 'icd' || regexp_extract(part3, '^[0-9]*') || if(kind = 'PROCEDURE', '-procedure', '') AS system,
            split_part(code, '//', 4) AS code,
            CASE WHEN kind = 'DIAGNOSIS' AND time < coalesce(left_at, time + 1) THEN time END AS known_at, file, line
        FROM marks WHERE {_IS_CODE};

        INSERT INTO sessions
        SELECT stay, flag, time,
            (SELECT min(time) FROM marks z WHERE (z.stay, z.part3, z.part2) = (a.stay, a.part3, 'END')
                AND z.time > a.time),
            file, line
        FROM marks a WHERE flag NOT NULL AND part2 = 'START';

        INSERT INTO measurements BY NAME
        SELECT visit AS stay, patient, time AS measured_at, known_at, value, file, line,
            if(kind IN ('LAB', 'ICU_CHART', 'SUBJECT_FLUID_OUTPUT'), part2, code) AS item,
            CASE WHEN item <> code THEN nullif(unit_of(part3), 'UNK') END AS unit,
            CASE WHEN {_OF_THE_STAY} OR (kind = 'PROCEDURE' AND {flag} NOT NULL) THEN '{ON_THE_STAY}' END AS reason
        FROM events
        WHERE NOT (kind IN ('HOSPITAL_ADMISSION', 'ICU_ADMISSION') OR {_IS_CODE}
            OR (kind = 'PROCEDURE' AND part2 = 'START' AND {flag} NOT NULL))
    """)
    stage_sessions(staging)
