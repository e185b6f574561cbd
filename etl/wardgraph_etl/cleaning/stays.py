"""One row a stay, with how it ended, from rows that may repeat, be partial or disagree."""

import pyarrow as pa

from wardgraph_cypher.graph import Graph
from wardgraph_cypher.times import DAY
from wardgraph_etl.staging import TABLES, Staging
from wardgraph_etl.stored_stays import find_stored_stays

OLDEST_AGE = 90
# No one is older. A larger age, such as 999, stands for "unknown", except that MIMIC-III gives the very old about 300.
_IMPOSSIBLE_AGE = "age < 0 OR (age > 122 AND age NOT BETWEEN 299 AND 312)"
# "White, non-Hispanic" is not Hispanic, and "non-white" is not white.
_DENIED_RACE = r"(\bnon|\bnot)[ -]?(of )?(hispanic( or |/)latin\w*|hispanic|latin\w*|white|caucasian|black|asian)"
_UNKNOWN_RACE = r"unknown|unable|declin|not specified|refus|missing|^(\W*|not (stated|reported|recorded))$"
# The first group whose pattern is found in the source's text. Any other text is 'other'.
_RACES = {
    "hispanic": "hispanic|latin",
    "white": "white|caucasian",
    "black": "black|african",
    "asian": "asian",
}
_STORED = pa.schema(
    {
        "stay": pa.string(),
        "patient": pa.string(),
        "admitted_at": pa.int64(),
        "outcome": pa.string(),
        "ended_at": pa.int64(),
    }
)


def clean_stays(graph: Graph, staging: Staging, dataset: str) -> None:
    mentioned = staging.db.sql(" UNION ".join(f"SELECT stay FROM {table} WHERE stay NOT NULL" for table in TABLES))
    stays = [stay for (stay,) in mentioned.fetchall()]
    # A measurement with only a patient may belong to any of that patient's stays.
    unplaced = staging.db.sql("SELECT DISTINCT patient FROM measurements WHERE stay IS NULL AND patient NOT NULL")
    stored = find_stored_stays(graph, dataset, stays, [patient for (patient,) in unplaced.fetchall()])
    staging.db.from_arrow(pa.Table.from_pylist(stored, _STORED)).create("stored")
    _clean_statics(staging)
    _merge_admissions(staging)
    for table in ("outcomes", "units", "diagnoses"):
        staging.reject(table, "its stay is unknown", "stay IS NULL OR stay NOT IN (SELECT stay FROM admissions)")
    _merge_endings(staging)
    staging.reject("units", "no unit or no time", "unit IS NULL OR entered_at IS NULL")
    staging.reject("units", "ends before it starts", "left_at < entered_at")
    staging.reject("units", "repeats another row", _repeats("units", "stay, unit, visit, entered_at"))
    staging.db.execute(r"UPDATE diagnoses SET code = nullif(regexp_replace(upper(code), '[\s.]', '', 'g'), '')")
    staging.reject("diagnoses", "no code", "code IS NULL OR system IS NULL")
    staging.reject("diagnoses", "repeats another row", _repeats("diagnoses", "stay, system, code, known_at"))


def _clean_statics(staging: Staging) -> None:
    staging.reject("stays", "no id", "stay IS NULL")
    staging.adjust("stays", "impossible age, left blank", _IMPOSSIBLE_AGE, "age = NULL")
    staging.adjust("stays", f"age over {OLDEST_AGE}, set to {OLDEST_AGE}", f"age > {OLDEST_AGE}", f"age = {OLDEST_AGE}")
    for name in ("height", "weight"):
        low, high = staging.catalogue[name].possible
        staging.adjust(
            "stays", f"impossible {name}, left blank", f"{name} NOT BETWEEN {low} AND {high}", f"{name} = NULL"
        )
    is_a_code = r"regexp_full_match(trim(race), '[-+\d.]+|\w\w?')"
    staging.adjust("stays", "race is a code and not a word, left blank", is_a_code, "race = NULL")
    staging.db.execute(f"UPDATE stays SET race = {race_group('race')} WHERE race NOT NULL")


def race_group(text: str) -> str:
    """Return SQL for the group of a race or ethnicity, given SQL for its text. An unknown one is null."""
    words = f"lower(trim({text}))"
    affirmed = f"regexp_replace({words}, '{_DENIED_RACE}', '', 'g')"
    cases = [f"WHEN {text} IS NULL OR regexp_matches({words}, '{_UNKNOWN_RACE}') THEN NULL"]
    cases += [f"WHEN regexp_matches({affirmed}, '{pattern}') THEN '{group}'" for group, pattern in _RACES.items()]
    # That someone is not Hispanic says nothing of their race.
    cases.append(f"WHEN regexp_matches({words}, 'hispanic') AND trim({affirmed}) = '' THEN NULL")
    return f"CASE {' '.join(cases)} ELSE 'other' END"


def _merge_admissions(staging: Staging) -> None:
    """A blank never erases. A stay keeps the patient and admission time that it was first stored with."""
    statics = ("age", "sex", "race", "height", "weight")
    firsts = ", ".join(f"arg_min({name}, rowid) AS {name}" for name in ("patient", "admitted_at", *statics))
    staging.db.execute(f"""
        CREATE TABLE admissions AS
        SELECT stay, coalesce(stored.patient, given.patient, stay) AS patient,
            coalesce(stored.admitted_at, given.admitted_at) AS admitted_at, {", ".join(statics)}, icu_recorded
        FROM (
            SELECT stay, {firsts}, bool_and(icu_recorded) AS icu_recorded FROM stays WHERE reason IS NULL GROUP BY stay
        ) given FULL JOIN stored USING (stay)
    """)
    for name in ("patient", "admitted_at", *statics):
        differs = f"EXISTS (FROM admissions a WHERE a.stay = stays.stay AND a.{name} <> stays.{name})"
        staging.adjust("stays", f"{name} disagrees with an earlier row, which is kept", differs)
    undated = "stay IN (SELECT stay FROM admissions WHERE admitted_at IS NULL)"
    if staging.rows("FROM admissions WHERE admitted_at IS NULL LIMIT 1"):
        firsts = f"SELECT stay, min(measured_at) AS first FROM measurements WHERE {undated} GROUP BY stay"
        staging.reject(
            "stays", "no time", f"{undated} AND stay NOT IN (SELECT stay FROM ({firsts}) WHERE first NOT NULL)"
        )
        staging.adjust("stays", "no admission time, so its first measurement's is used", undated)
        staging.db.execute(f"""
            UPDATE admissions SET admitted_at = first FROM ({firsts}) f WHERE f.stay = admissions.stay;
            DELETE FROM admissions WHERE admitted_at IS NULL
        """)


def _merge_endings(staging: Staging) -> None:
    """What is in doubt is left unknown, never picked. A stay with an end and no outcome is closed but unlabelled."""
    staging.adjust(
        "outcomes", "dated only to the day, taken as its end", "date_only", f"ended_at = ended_at + {DAY - 1}"
    )
    staging.adjust(
        "outcomes",
        "before the admission, so its time is left blank",
        "EXISTS (FROM admissions a WHERE a.stay = outcomes.stay AND ended_at < admitted_at)",
        "ended_at = NULL",
    )
    staging.reject("outcomes", "no outcome", "outcome IS NULL AND ended_at IS NULL")
    staging.reject("outcomes", "repeats another row", _repeats("outcomes", "stay, outcome, ended_at"))
    staging.reject(
        "outcomes",
        "contradicts the outcome in the graph",
        "EXISTS (FROM stored s WHERE s.stay = outcomes.stay "
        "AND (s.outcome <> outcomes.outcome OR s.ended_at <> outcomes.ended_at))",
    )
    staging.db.execute("""
        CREATE TABLE endings AS
        SELECT stay, outcomes, times, if(outcomes = 1, first, NULL) AS outcome,
            if(times = 1 OR outcomes <> 1, last, NULL) AS ended_at
        FROM (
            SELECT stay, count(DISTINCT outcome) AS outcomes, count(DISTINCT ended_at) AS times,
                min(outcome) AS first, max(ended_at) AS last
            FROM outcomes WHERE reason IS NULL GROUP BY stay
        );

        CREATE TABLE kept_stays AS
        SELECT a.*, e.stay NOT NULL AS closes, coalesce(s.outcome, e.outcome) AS outcome,
            coalesce(s.ended_at, e.ended_at) AS ended_at, (row_number() OVER (ORDER BY a.stay) - 1)::INT AS number
        FROM admissions a LEFT JOIN endings e USING (stay) LEFT JOIN stored s ON s.stay = a.stay
    """)
    among = "stay IN (SELECT stay FROM endings WHERE {})".format
    staging.reject("outcomes", "both death and discharge, so the stay has neither", among("outcomes > 1"))
    staging.adjust("outcomes", "two times, so its time is left blank", among("times > 1 AND outcomes = 1"))
    staging.adjust("outcomes", "ended with no known outcome", among("outcomes = 0"))


def _repeats(table: str, key: str) -> str:
    return f"rowid NOT IN (SELECT min(rowid) FROM {table} WHERE reason IS NULL GROUP BY {key})"
