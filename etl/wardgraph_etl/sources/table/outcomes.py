"""Stage how each stay ended, from the outcomes, end times and dates of death of all the sheets together.

A date of death may be in another sheet than the end of the stay, and may be years after it. So every row is judged
by all that the load says of its stay.
"""

from collections.abc import Sequence

from wardgraph_cypher.times import DAY
from wardgraph_etl.sources.table.cells import Database, listed, provenance
from wardgraph_etl.sources.table.codes import outcome_sql
from wardgraph_etl.sources.table.layout import ENDINGS, Layout
from wardgraph_etl.sources.table.names import NO, YES, header_is
from wardgraph_etl.sources.table.rows import timed
from wardgraph_etl.sources.table.stays import first_line

# A flag of death in hospital stands, although the death is dated up to this long after the stay's end.
_CLERICAL_DELAY = 2 * DAY
# With no end to go by, a death this long after admission may well have come after the stay.
_LONGEST_STAY_DAYS = 90
# In a live feed, these outcomes with no end time may describe someone who is still in bed.
_CENSUS_WORDS = [*YES, *NO, "alive"]

# `flag` is null in a sheet with no outcome column. `flag_is_of_stay` says that its header names the hospital or unit.
_SAID = """
    sheet INT, stay TEXT, flag TEXT, flag_is_of_stay BOOLEAN, is_of_patient BOOLEAN, may_be_in BOOLEAN,
    has_end_column BOOLEAN, ended_at BIGINT, ended_at_is_date BOOLEAN, died_at BIGINT, died_at_is_date BOOLEAN,
    first_time BIGINT, last_time BIGINT, file TEXT, line BIGINT, reason TEXT
"""

# An hourly table may flag only the rows at which the patient has died. The rows before them are no discharge.
_DROP_ROWS_BEFORE_A_DEATH = """
    DELETE FROM said alive WHERE flag = 'discharge' AND ended_at IS NULL AND EXISTS (
        FROM said dead WHERE (dead.sheet, dead.stay) = (alive.sheet, alive.stay)
            AND dead.flag = 'death' AND dead.first_time > alive.last_time
    )
"""

# Each row takes what it lacks from the other rows of its stay. `timing` places the death against the stay.
_COMPLETED = f"""
    CREATE TABLE completed AS
    WITH whole_stays AS (
        SELECT stay, max(ended_at) AS ended_at, arg_max(ended_at_is_date, ended_at) AS ended_at_is_date,
            min(died_at) AS died_at, arg_min(died_at_is_date, died_at) AS died_at_is_date,
            if(count(DISTINCT nullif(flag, 'open')) = 1, min(nullif(flag, 'open')), NULL) AS flag,
            bool_or(flag NOT NULL) AS has_flag_column, bool_or(flag_is_of_stay) AS flag_is_of_stay,
            bool_or(has_end_column) AS has_end_column
        FROM said WHERE reason IS NULL GROUP BY stay
    ),
    filled_in AS (
        SELECT sheet, stay, is_of_patient, file, line, reason, has_flag_column, w.flag_is_of_stay, a.admitted_at,
            may_be_in OR w.has_end_column AS may_be_in,
            coalesce(nullif(r.flag, 'open'), w.flag) AS flag,
            coalesce(r.ended_at, w.ended_at, if(w.has_end_column, NULL, stored.ended_at)) AS ended_at,
            coalesce(r.ended_at_is_date, w.ended_at_is_date, false) AS ended_at_is_date,
            coalesce(r.died_at, w.died_at) AS died_at,
            coalesce(r.died_at_is_date, w.died_at_is_date, false) AS died_at_is_date,
            next.admitted_at AS readmitted_at
        FROM said r LEFT JOIN whole_stays w USING (stay) LEFT JOIN admissions a USING (stay)
        LEFT JOIN earlier stored USING (stay)
        LEFT JOIN (
            SELECT stay, lead(admitted_at) OVER (PARTITION BY patient ORDER BY admitted_at, stay) AS admitted_at
            FROM owners JOIN admissions USING (stay) WHERE $dated
        ) next USING (stay)
    )
    SELECT *, died_at + if(died_at_is_date, {DAY - 1}, 0) AS died_by,
        CASE
            WHEN died_at IS NULL THEN if(is_of_patient AND readmitted_at NOT NULL, 'after', NULL)
            WHEN died_by < admitted_at THEN 'before'
            WHEN readmitted_at <= died_by AND NOT (flag = 'death' AND flag_is_of_stay) IS TRUE THEN 'after'
            -- A time of death may be a little after the end of the stay. A date of death may not.
            WHEN died_at > ended_at + if(died_at_is_date, 0, {DAY - 1}) THEN 'after'
            ELSE 'during'
        END AS timing
    FROM filled_in
"""

_DECIDED = f"""
    CREATE TABLE decided AS
    SELECT *,
        CASE
            WHEN flag = 'death' AND timing = 'after' AND flag_is_of_stay AND died_at NOT NULL
                THEN if(died_at <= ended_at + {_CLERICAL_DELAY}, 'death', 'conflict')
            WHEN flag = 'death' AND timing = 'after' THEN 'discharge'
            WHEN flag = 'death' AND timing = 'before' AND is_of_patient THEN 'conflict'
            WHEN flag = 'discharge' AND died_by < ended_at THEN 'conflict'
            WHEN flag NOT NULL THEN flag
            WHEN timing = 'during' THEN 'death'
            WHEN timing = 'before' THEN 'conflict'
            WHEN ended_at NOT NULL AND (timing = 'after' OR ($deaths_listed AND NOT has_flag_column)) THEN 'discharge'
            ELSE 'open'
        END AS ending,
        ending = 'death' AND timing IN ('before', 'during') AND (
            ended_at IS NULL OR ended_at_is_date OR (died_at < ended_at AND NOT died_at_is_date)
        ) AS ends_at_death
    FROM completed
"""

_STAGE = """
    INSERT INTO outcomes BY NAME
    SELECT stay, if(ending IN ('death', 'discharge'), ending, NULL) AS outcome,
        if(ends_at_death, died_at, ended_at) AS ended_at,
        if(ends_at_death, died_at_is_date, ended_at_is_date) AS date_only, file, line,
        coalesce(reason, CASE WHEN ending = 'discharge' AND ended_at IS NULL AND may_be_in AND timing IS NULL
            THEN 'alive with no end time, so still open'
        END) AS reason
    FROM decided WHERE ending <> 'open' OR ended_at NOT NULL OR reason NOT NULL
    ORDER BY sheet, file, line;

    INSERT INTO notes
    SELECT 'outcomes', note, file, line FROM (
        SELECT file, line, CASE
            WHEN ending = 'conflict' THEN 'its date of death contradicts the stay, so its outcome is left blank'
            WHEN ending = 'discharge' AND timing = 'after' THEN 'died after the stay ended, so a discharge'
        END AS note
        FROM decided WHERE reason IS NULL
        QUALIFY row_number() OVER (PARTITION BY stay, note ORDER BY sheet, line) = 1
    ) WHERE note NOT NULL
"""


def stage_outcomes(
    db: Database, layouts: Sequence[Layout], of_patients: Sequence[Layout], relative: bool, live: bool
) -> None:
    """Stage the ends of stays. The sheets in `of_patients` name no stay, so each of their rows is about a person."""
    layouts = [layout for layout in layouts if layout.has(*ENDINGS)]
    if not layouts:
        return
    db.execute(f"CREATE TABLE said ({_SAID})")
    for number, layout in enumerate(layouts):
        _note_what_is_said(db, number, layout, layout in of_patients, relative, live)
    db.execute(_DROP_ROWS_BEFORE_A_DEATH)
    db.execute(_COMPLETED, {"dated": not relative})
    db.execute(_DECIDED, {"deaths_listed": any(layout.has("died_at") for layout in layouts)})
    for number, layout in enumerate(layouts):
        _ask_about_doubtful_deaths(db, number, layout)
    db.execute(_STAGE)
    db.execute("DROP TABLE said; DROP TABLE completed; DROP TABLE decided")


def _note_what_is_said(
    db: Database, number: int, layout: Layout, is_of_patient: bool, relative: bool, live: bool
) -> None:
    flag = outcome_sql(db, layout) if layout.has("outcome") else "NULL::TEXT"
    flag_is_of_stay = header_is("about_the_stay", layout.header("outcome"))
    in_a_census = f"{live} AND list_contains({listed(_CENSUS_WORDS)}, word({layout.cell('outcome')}))"
    db.execute(f"""
        INSERT INTO said BY NAME
        SELECT * EXCLUDE (first_line), {number} AS sheet, {flag_is_of_stay} AS flag_is_of_stay,
            {is_of_patient} AS is_of_patient, {layout.has("ended_at")} AS has_end_column,
            {provenance(layout.sheet, "first_line")}
        FROM (
            SELECT stay, {flag} AS flag, {in_a_census} AS may_be_in, ended_at, ended_at_is_date, died_at,
                died_at_is_date, min(time) AS first_time, max(time) AS last_time, {first_line(layout)} AS first_line,
                coalesce(left_out, if(coalesce(ended_at, died_at) IS NULL AND {layout.has("ended_at", "died_at")},
                    untimed, NULL)) AS reason
            FROM {timed(layout, layout.facts, relative, "ended_at", "died_at", "time")}
            GROUP BY ALL
        )
        WHERE reason IS NULL OR flag <> 'open' OR coalesce(ended_at, died_at) NOT NULL OR reason LIKE 'its %time%'
    """)


def _ask_about_doubtful_deaths(db: Database, number: int, layout: Layout) -> None:
    """Ask where a column that was only guessed may record deaths at any time, and not deaths in the stay."""
    deaths = f"""
        SELECT file, line FROM decided
        WHERE sheet = {number} AND reason IS NULL AND ending = 'death' AND NOT flag_is_of_stay AND {{}}
        ORDER BY file, line LIMIT 1
    """
    if layout.is_guessed("died_at"):
        is_late = f"ended_at IS NULL AND died_at > admitted_at + {_LONGEST_STAY_DAYS * DAY}"
        for file, line in db.execute(deaths.format(is_late)).fetchall():
            layout.ask(
                f"{file}, line {line}: the death is over {_LONGEST_STAY_DAYS} days after admission, and the stay has "
                f"no end time to show that it came in the stay. Load the end times too, or set "
                f'{layout.header("died_at")!r} to "died_at" if all of its deaths were in the stay, or to "ignore".',
                layout.places("died_at"),
            )
    if layout.is_guessed("outcome"):
        is_readmitted = f"died_at IS NULL AND readmitted_at > coalesce(ended_at, admitted_at) + {_CLERICAL_DELAY}"
        for file, line in db.execute(deaths.format(is_readmitted)).fetchall():
            layout.ask(
                f"{file}, line {line}: {layout.header('outcome')!r} says that the patient died, but they were admitted "
                'again later. Set it to "outcome" if it means death in that stay, or to "ignore".',
                layout.places("outcome"),
            )
