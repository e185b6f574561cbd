"""Stage a sheet's stays and outcomes. A fact that a sheet repeats on each row of a stay is one row."""

import json

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import DAY
from wardgraph_etl.sources.table.cells import Database, first_cell, listed, quoted
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.mapping import NeedsMapping
from wardgraph_etl.sources.table.names import CENSUS_WORDS, OUTCOMES, SEXES
from wardgraph_etl.sources.table.rows import timed, words
from wardgraph_etl.staging import RELATIVE_ORIGIN, Staging

_YEARS = ("", "y", "yr", "yrs", "year", "years")


def stage_stays(staging: Staging, layout: Layout, relative: bool) -> None:
    db, age = staging.db, f"filled({layout.cell('age')})"
    if (layout.unit("age") or "").lower() not in _YEARS:
        raise InputError(f"{layout.sheet.name}: give age in years, not in {layout.unit('age')!r}.")
    sex = _meaning(db, layout, "sex", "sexes", SEXES, {str(k): v for k, v in layout.rule.sexes.items()})
    years = rf"""CASE WHEN regexp_full_match({age}, '> ?89(\.0)?') THEN 90
        ELSE number(regexp_replace({age}, '(?i) ?(\+|y|yrs?|years?)$', '')) END"""
    facts = {"age": years, **{role: _converted(staging, layout, role) for role in ("height", "weight")}}
    for role, fact in facts.items():
        cell = f"filled({layout.cell(role)})"
        bad = f"{cell} IS NOT NULL AND left_out IS NULL AND {fact} IS NULL AND lower({cell}) <> 'unknown'"
        for line, text in first_cell(db, layout.table, cell, bad) if layout.has(role) else []:
            raise InputError(
                f"{layout.sheet.name}, line {line}: the {role} {text!r} is not a number. Mend or clear it."
            )
    known = "true" if layout.rule.adds_stays else "stay IN (SELECT stay FROM known_stays)"
    db.execute(f"""
        INSERT INTO stays BY NAME
        SELECT stay, patient, coalesce(admitted_at, {RELATIVE_ORIGIN if relative else "NULL"}) AS admitted_at,
            {", ".join(f"{fact} AS {role}" for role, fact in facts.items())},
            nullif({sex}, 'unknown') AS sex, filled({layout.cell("race")}) AS race,
            {quoted(layout.sheet.name)} AS file, {_line(layout)} AS line,
            coalesce(left_out, untimed, CASE WHEN stay IS NULL THEN 'no stay id'
                WHEN NOT {known} THEN 'its stay is unknown' END) AS reason
        FROM {timed(layout, relative, "admitted_at")} r
        GROUP BY ALL
    """)


def stage_outcomes(staging: Staging, layout: Layout, relative: bool, live: bool) -> None:
    stated = {str(outcome): values for outcome, values in layout.rule.outcomes.items()}
    outcome = _meaning(staging.db, layout, "outcome", "outcomes", OUTCOMES, stated)
    if layout.has("died_at") and not layout.has("outcome"):
        # A register's date of death may be long after the stay. A time of death may be a little after its end.
        outcome = f"""CASE WHEN died_at <= coalesce(ended_at + if(died_at_is_date, 0, {DAY - 1}), died_at) THEN 'death'
            WHEN ended_at IS NOT NULL THEN 'discharge' ELSE 'open' END"""
    in_a_census = f"list_contains({listed(CENSUS_WORDS)}, word({layout.cell('outcome')}))"
    may_be_in = layout.has("ended_at") or (live and in_a_census)
    staging.db.execute(f"""
        INSERT INTO outcomes BY NAME
        SELECT stay, nullif(ending, 'open') AS outcome, if(by_death, died_at, r.ended_at) AS ended_at,
            coalesce(if(by_death, died_at_is_date, ended_at_is_date), false) AS date_only,
            {quoted(layout.sheet.name)} AS file, {_line(layout)} AS line,
            coalesce(left_out, untimed, CASE
                WHEN ending = 'discharge' AND died_at + if(died_at_is_date, {DAY}, 0) <= r.ended_at
                    THEN 'left alive after its time of death'
                WHEN ending = 'discharge' AND r.ended_at IS NULL AND {may_be_in}
                    THEN 'alive with no end time, so still open'
            END) AS reason
        FROM (
            SELECT *, {outcome} AS ending, ending = 'death' AND died_at IS NOT NULL AND (
                ended_at IS NULL OR ended_at_is_date OR (died_at < ended_at AND NOT died_at_is_date)
            ) AS by_death
            FROM {timed(layout, relative, "ended_at", "died_at")}
        ) r
        WHERE ending <> 'open' OR r.ended_at IS NOT NULL GROUP BY ALL
    """)


def _line(layout: Layout) -> str:
    """Under GROUP BY ALL, this merges repeats where rows are measurements, and elsewhere keeps every row."""
    return "min(line)" if layout.measures else "line"


def _converted(staging: Staging, layout: Layout, role: str) -> str:
    feature, unit = staging.catalogue[role], layout.unit(role)
    conversion = feature.conversion(unit or feature.unit)
    if conversion is None:
        units = ", ".join([feature.unit, *feature.conversions])
        raise NeedsMapping(f"{layout.sheet.name}: {unit!r} is not a unit of {role}. Use one of {units}.")
    return f"number({layout.cell(role)}) * {conversion[0]} + {conversion[1]}"


def _meaning(
    db: Database, layout: Layout, role: str, key: str, usual: dict[str, list[str]], stated: dict[str, list[str]]
) -> str:
    """SQL for what a coded cell means. Where the mapping gives codes, only words keep their usual meanings."""
    cell = layout.cell(role)
    meanings = [(meaning, words(db, values)) for meaning, values in stated.items()]
    meanings += [(meaning, [v for v in values if not stated or len(v) != 1]) for meaning, values in usual.items()]
    cases = " ".join(f"WHEN list_contains({listed(v)}, word({cell})) THEN '{meaning}'" for meaning, v in meanings)
    for line, text in first_cell(db, layout.table, cell, f"left_out IS NULL AND CASE {cases} END IS NULL"):
        raise NeedsMapping(
            f"{layout.sheet.name}, line {line}: the {role} {text!r} is not known. Say which of {', '.join(usual)} "
            f"it means, like {key}.{next(iter(usual))} = [{json.dumps(text, ensure_ascii=False)}]."
        )
    return f"CASE {cases} END"
