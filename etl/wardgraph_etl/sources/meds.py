"""MEDS: shards of events. Stays come from admission and discharge events, and codes read as in MIMIC-IV's MEDS."""

import glob
from functools import partial
from pathlib import Path

import duckdb
from pydantic import BaseModel, ValidationError

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import DAY
from wardgraph_etl.catalogue import extend
from wardgraph_etl.settings_file import read_settings
from wardgraph_etl.sources.meds_format import FORMAT, Exported
from wardgraph_etl.sources.meds_stays import find_visits, infer_stays, read_exported_stays
from wardgraph_etl.sources.published import define_macros, quoted, stage_sessions, therapy_sql
from wardgraph_etl.staging import ON_THE_STAY, Source, Staging

# Columns that the standard allows but does not ask for.
_OPTIONAL = {
    "numeric_value": "FLOAT",
    "exact_value": "DOUBLE",
    "hadm_id": "TEXT",
    "race": "TEXT",
    "known_time": "TIMESTAMP",
    "undated": "BOOLEAN",
    "icu_recorded": "BOOLEAN",
    "visit_number": "BIGINT",
    "visit_start": "TIMESTAMP",
    "bed": "TEXT",
}
# These mean something only in an export of the present format.
_ONLY_IN_EXPORTS = ("exact_value", "visit_number", "visit_start", "bed")
_OF_THE_STAY = ("HOSPITAL_DISCHARGE", "ICU_DISCHARGE", "MEDS_BIRTH", "MEDS_DEATH", "GENDER", "RACE")
_OF_AN_EXPORTED_STAY = (*_OF_THE_STAY, "AGE", "HEIGHT", "WEIGHT")
_IS_CODE = "kind IN ('DIAGNOSIS', 'PROCEDURE') AND part2 = 'ICD'"
_THERAPY = therapy_sql("mimic_procedures", "part3")


class _Metadata(BaseModel):
    dataset_name: str | None = None
    wardgraph: Exported | None = None


def meds(folder: Path, dataset: str) -> Source:
    path = folder / "metadata" / "dataset.json"
    try:
        metadata = _Metadata.model_validate_json(read_settings(path)) if path.exists() else _Metadata()
    except ValidationError:
        raise InputError(f"{path} is damaged: it should hold one JSON object, with dataset_name as text.") from None
    name = metadata.dataset_name or dataset
    facts = metadata.wardgraph or Exported()
    if facts.format > FORMAT:
        raise InputError(f"{folder} was exported by a later version of Wardgraph. Upgrade to load it.")
    return Source(
        "meds",
        facts.population or ("mimic4" if name == "MIMIC-IV" else f"meds/{name}"),
        partial(_stage, folder, metadata.wardgraph),
        relative=facts.relative,
        simulated=facts.simulated,
        vocabulary="mimic4",
        icu_recorded=facts.icu_recorded,
    )


def _stage(folder: Path, exported: Exported | None, staging: Staging) -> None:
    shards = sorted((folder / "data").rglob("[!.]*.parquet"))
    if not shards:
        found = ", ".join(sorted(path.name for path in folder.glob("*"))[:10]) or "nothing"
        raise InputError(f"MEDS needs Parquet files under {folder / 'data'}. Found in {folder}: {found}.")
    is_exact = exported is not None and exported.format == FORMAT
    define_macros(staging)
    staging.db.execute("""
        CREATE TABLE events (
            patient TEXT, visit TEXT, time BIGINT, known_at BIGINT, undated BOOLEAN, code TEXT, kind TEXT, part2 TEXT,
            part3 TEXT, value DOUBLE, race TEXT, icu_recorded BOOLEAN, visit_number BIGINT, visit_start BIGINT,
            bed TEXT, file TEXT, line BIGINT
        )
    """)
    for shard in shards:
        _read_shard(staging, shard, shard.relative_to(folder).as_posix(), is_exact)
    find_visits(staging)
    if not staging.rows("FROM visits LIMIT 1"):
        raise InputError(f"{folder} has no HOSPITAL_ADMISSION events, which stays are made from.")
    if exported and is_exact:
        _add_features(staging, exported, folder)
        read_exported_stays(staging, folder)
    else:
        # An export of format 1 may put a patient's stays on one day, so that one stay's death falls within another.
        infer_stays(staging, reads_deaths=exported is None)
    _place_marks(staging)
    _stage_units(staging, is_exact)
    _stage_codes(staging, is_exact)
    _stage_therapies(staging)
    _stage_measurements(staging, is_exact)
    stage_sessions(staging)


def _add_features(staging: Staging, exported: Exported, folder: Path) -> None:
    """Add the export's own features to the catalogue. One that the graph already has stays as it is."""
    for key, entry in exported.features.items():
        present = staging.catalogue.get(key)
        if present is None:
            extend(staging.catalogue, {key: entry}, folder)
        elif present.conversion(str(entry.get("unit"))) is None:
            raise InputError(
                f"{folder} has {key} in {entry.get('unit')}, and the graph has it in {present.unit}. "
                "Add a conversion with --features FILE."
            )


def _read_shard(staging: Staging, shard: Path, name: str, is_exact: bool) -> None:
    rows = f"read_parquet({quoted(glob.escape(str(shard)))}, file_row_number = true)"
    try:
        staging.record_input(shard, name)
        present = set(staging.db.sql(f"FROM {rows}").columns).difference(() if is_exact else _ONLY_IN_EXPORTS)
        optional = [column if column in present else f"NULL::{kind} AS {column}" for column, kind in _OPTIONAL.items()]
        staging.db.execute(f"""
            INSERT INTO events BY NAME
            SELECT subject_id AS patient, hadm_id AS visit, epoch_ms(time) AS time, epoch_ms(known_time) AS known_at,
                code, split_part(code, '//', 1) AS kind, split_part(code, '//', 2) AS part2,
                split_part(code, '//', 3) AS part3,
                -- The exact value holds unless another tool has changed the standard one. Through text, a float32
                -- becomes the decimal that it was written from.
                CASE WHEN exact_value NOT NULL AND coalesce(try_cast(exact_value AS FLOAT) = numeric_value, true)
                    THEN exact_value ELSE numeric_value::TEXT::DOUBLE END AS value,
                undated, race, icu_recorded, visit_number, epoch_ms(visit_start) AS visit_start, bed,
                {quoted(name)} AS file, line
            FROM (
                -- Later MIMIC-IV conversions write LAB//RESULT//item//unit.
                SELECT subject_id, time, regexp_replace(code, '^LAB//RESULT//', 'LAB//') AS code,
                    {", ".join(optional)}, file_row_number + 1 AS line
                FROM {rows}
            )
        """)
    except duckdb.InterruptException, duckdb.OutOfMemoryException:
        raise
    except duckdb.Error, OSError, UnicodeError:
        raise InputError(f"{shard} is damaged, or lacks the MEDS columns subject_id, time and code.") from None


def _place_marks(staging: Staging) -> None:
    """Create `marks`: the events of units, diagnoses and procedures, each with its stay."""
    staging.db.execute(f"""
        CREATE TEMP TABLE marks AS
        SELECT e.*, coalesce(e.visit, v.stay) AS stay, v.left_at, if(kind = 'PROCEDURE', {_THERAPY}, NULL) AS flag
        FROM (FROM events WHERE kind IN ('ICU_ADMISSION', 'ICU_DISCHARGE', 'DIAGNOSIS', 'PROCEDURE')) e
        LEFT JOIN visits v ON v.patient = e.patient
            AND coalesce(v.visit = e.visit, e.time BETWEEN v.time - {DAY} AND coalesce(v.left_at, e.time))
        QUALIFY row_number() OVER (PARTITION BY e.file, e.line ORDER BY e.time < v.time, v.time DESC) = 1
    """)


def _stage_units(staging: Staging, is_exact: bool) -> None:
    """An export says which visit each ICU discharge ends. Elsewhere, a visit ends at the next one."""
    if is_exact:
        unit = "regexp_extract({}.code, '//(.*)', 1)".format
        ends_it = f"({unit('z')}, z.visit_number, z.visit_start) = ({unit('a')}, a.visit_number, a.visit_start)"
        name = unit("a")
    else:
        ends_it = "z.time > a.time"
        name = "coalesce(nullif(part2, ''), 'ICU')"
    staging.db.execute(f"""
        INSERT INTO units BY NAME
        SELECT stay, {name} AS unit, visit_number AS visit, bed, time AS entered_at, file, line,
            (SELECT min(time) FROM marks z WHERE z.stay = a.stay AND kind = 'ICU_DISCHARGE' AND {ends_it}) AS left_at
        FROM marks a WHERE kind = 'ICU_ADMISSION'
    """)


def _stage_codes(staging: Staging, is_exact: bool) -> None:
    """An export dates a code when it became known. Elsewhere, a procedure is coded only when its stay has ended."""
    is_known_then = "true" if is_exact else "kind = 'DIAGNOSIS' AND time < coalesce(left_at, time + 1)"
    staging.db.execute(f"""
        INSERT INTO diagnoses BY NAME
        SELECT stay, 'icd' || regexp_extract(part3, '^[0-9]*') || if(kind = 'PROCEDURE', '-procedure', '') AS system,
            split_part(code, '//', 4) AS code, CASE WHEN {is_known_then} THEN time END AS known_at, file, line
        FROM marks WHERE {_IS_CODE}
    """)


def _stage_therapies(staging: Staging) -> None:
    staging.db.execute("""
        INSERT INTO sessions
        SELECT stay, flag, time,
            (SELECT min(time) FROM marks z WHERE (z.stay, z.part3, z.part2) = (a.stay, a.part3, 'END')
                AND z.time > a.time),
            file, line
        FROM marks a WHERE flag NOT NULL AND part2 = 'START'
    """)


def _stage_measurements(staging: Staging, is_exact: bool) -> None:
    """Stage every event that no other table has, so that the account counts each event once."""
    of_the_stay = _OF_AN_EXPORTED_STAY if is_exact else _OF_THE_STAY
    staging.db.execute(f"""
        INSERT INTO measurements BY NAME
        SELECT visit AS stay, patient, time AS measured_at, known_at, value, file, line,
            if(kind IN ('LAB', 'ICU_CHART', 'SUBJECT_FLUID_OUTPUT'), part2, code) AS item,
            CASE WHEN item <> code THEN nullif(unit_of(part3), 'UNK') END AS unit,
            CASE WHEN kind IN {of_the_stay} OR (kind = 'PROCEDURE' AND {_THERAPY} NOT NULL) THEN '{ON_THE_STAY}'
            END AS reason
        FROM events
        WHERE NOT (kind IN ('HOSPITAL_ADMISSION', 'ICU_ADMISSION') OR {_IS_CODE}
            OR (kind = 'PROCEDURE' AND part2 = 'START' AND {_THERAPY} NOT NULL))
    """)
