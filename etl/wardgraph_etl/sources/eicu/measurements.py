"""eICU's tables of values. They are read after `clocks`, which gives each unit stay its admission and its zero."""

import pyarrow as pa

from wardgraph_etl.charting import CHARTING
from wardgraph_etl.cleaning.coma_scale import INTUBATED, says_intubated
from wardgraph_etl.sources.published import Database, bound_reason, quoted
from wardgraph_etl.staging import Staging

ROWS = "rows LEFT JOIN clocks USING (patientunitstayid)"

_UNIT_PAIRS = pa.schema({"labname": pa.string(), "lab_unit": pa.string()})


def stage_measurements(database: Database, staging: Staging) -> None:
    _stage_labs(database, staging)
    _stage_nurse_charting(database)
    _stage_respiratory_charting(database)
    _stage_intake_and_output(database)
    for table in ("vitalPeriodic", "vitalAperiodic"):
        _stage_wide(database, table)


def _stage_labs(database: Database, staging: Staging) -> None:
    """Read each result as the lab gave it, where the lab's unit is one that the catalogue converts.

    `labresult` should be that result in the unit `labmeasurenamesystem`, but eICU converted some rows wrongly and
    others not at all. It is used only where the lab's own text or unit cannot be read.
    """
    database.read(
        "lab",
        f"""
        CREATE TEMP TABLE labs AS
        SELECT stay, labname, moment(zero, labresultoffset) AS measured_at,
            moment(zero, labresultrevisedoffset) AS known_at,
            labresulttext, unit_of(labmeasurenameinterface) AS lab_unit,
            number(labresult) AS system_value, unit_of(labmeasurenamesystem) AS system_unit, file, line
        FROM {ROWS}
        """,
        optional=["labresulttext", "labmeasurenameinterface"],
    )
    features = {name: feature for feature in staging.catalogue.values() for name in feature.ids.get("eicu", [])}
    convertible = [
        pair
        for pair in staging.rows("SELECT DISTINCT labname, lab_unit FROM labs WHERE lab_unit NOT NULL")
        if pair["labname"] in features and features[pair["labname"]].conversion(pair["lab_unit"])
    ]
    staging.db.register("convertible", pa.Table.from_pylist(convertible, _UNIT_PAIRS))
    staging.db.execute(f"""
        INSERT INTO measurements BY NAME
        SELECT stay, labname AS item, measured_at, known_at, file, line,
            if(is_as_given, lab_unit, system_unit) AS unit,
            if(is_as_given, lab_value, coalesce(system_value, lab_value)) AS value,
            if(stay IS NULL, 'its stay is unknown', {bound_reason("labresulttext")}) AS reason
        FROM (
            SELECT labs.*, coalesce(number(labresulttext), bound(labresulttext)) AS lab_value,
                lab_value NOT NULL AND convertible.labname NOT NULL AS is_as_given
            FROM labs LEFT JOIN convertible USING (labname, lab_unit)
        );

        DROP TABLE labs
    """)


def _stage_nurse_charting(database: Database) -> None:
    text = "nursingchartvalue"
    # Many measurements have the name 'Value', and only their labels tell them apart.
    name = "coalesce(nullif(nursingchartcelltypevalname, 'Value'), nursingchartcelltypevallabel)"
    worded_scores = " ".join(
        f"WHEN {name} = {quoted(part)} AND {text} = {quoted(words)} THEN {score}"
        for part, scores in CHARTING["eicu_coma_scale"].items()
        for words, score in scores.items()
    )
    # Other hospitals write a score as in '4-->(E4) spontaneous'.
    leading_score = rf"number(regexp_extract({text}, '^(\d)-->', 1))"
    _stage_long(
        database,
        "nursecharting",
        item=f"'nurseCharting.' || {name}",
        value=f"coalesce(number({text}), bound({text}), {leading_score}, CASE {worded_scores} END)",
        measured="nursingchartoffset",
        reported="nursingchartentryoffset",
        reason=f"""CASE
            WHEN {says_intubated(text)} THEN '{INTUBATED}'
            WHEN {name} = 'O2 L/%' AND number({text}) > {CHARTING["eicu_oxygen"]["highest_certain_flow"]}
                THEN 'oxygen that could be a flow or a percentage'
            ELSE {bound_reason(text)}
        END""",
    )


def _stage_respiratory_charting(database: Database) -> None:
    _stage_long(
        database,
        "respiratorycharting",
        item="'respiratoryCharting.' || respchartvaluelabel",
        value="coalesce(number(rtrim(respchartvalue, '%')), bound(respchartvalue))",
        measured="respchartoffset",
        reported="respchartentryoffset",
        reason=bound_reason("respchartvalue"),
    )


def _stage_intake_and_output(database: Database) -> None:
    """Stage every label for urine as one item. Cleaning tells its drains apart by their labels, and adds them up."""
    urine = CHARTING["eicu_urine"]
    is_urine = f"""(
        coalesce(contains(cellpath, '|Output (ml)|'), true)
        AND regexp_matches(celllabel, {quoted(urine["labels"])}, 'i')
        AND NOT regexp_matches(celllabel, {quoted(urine["other_labels"])}, 'i')
    )"""
    is_count = f"""(
        number(cellvaluenumeric) < {urine["least_volume"]}
        AND regexp_matches(celllabel, {quoted(urine["often_counted"])}, 'i')
    )"""
    _stage_long(
        database,
        "intakeoutput",
        item=f"'intakeOutput.' || if({is_urine}, 'Urine', celllabel)",
        label=f"CASE WHEN {is_urine} THEN celllabel END",
        value="number(cellvaluenumeric)",
        measured="intakeoutputoffset",
        reported="intakeoutputentryoffset",
        reason=f"CASE WHEN {is_count} AND {is_urine} THEN 'a count of voids, and no volume' END",
        optional=("cellpath",),
    )


def _stage_long(
    database: Database,
    table: str,
    *,
    item: str,
    value: str,
    measured: str,
    reported: str,
    reason: str,
    label: str = "NULL",
    optional: tuple[str, ...] = (),
) -> None:
    """Stage a table that has a row for each value. The keywords but `optional` are SQL over its columns."""
    database.read(
        table,
        f"""
        INSERT INTO measurements BY NAME
        SELECT stay, {item} AS item, {label} AS label, {value} AS value,
            moment(zero, {measured}) AS measured_at, moment(zero, {reported}) AS known_at, file, line,
            if(stay IS NULL, 'its stay is unknown', {reason}) AS reason
        FROM {ROWS}
        """,
        optional,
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
