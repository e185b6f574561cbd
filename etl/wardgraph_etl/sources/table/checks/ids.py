"""Check whose each row is, against the values of its ids and the other sheets' ids."""

from collections.abc import Sequence
from itertools import combinations

from wardgraph_etl.sources.table.cells import Database
from wardgraph_etl.sources.table.checks.keys import vague_id
from wardgraph_etl.sources.table.layout import FACTS, IGNORE, Layout
from wardgraph_etl.sources.table.mapping import Column, Mapping
from wardgraph_etl.sources.table.names import header_is
from wardgraph_etl.sources.table.rows import names_stays, plain_id
from wardgraph_etl.spelling import name_key

_OF_ONE_STAY = ("admitted_at", "ended_at", "age", "weight", "care_unit", "diagnosis")


def ask_about_ids(db: Database, layouts: Sequence[Layout], mapping: Mapping) -> None:
    """Ask about ids that are unread, or are not what their names say, or are spelled in two ways."""
    for layout in layouts:
        _ask_about_unread_ids(layout, layouts)
        _ask_about_row_numbers(db, layout)
        if not names_stays(layout, mapping.key or "stay") and layout.has("patient") and layout.has(*FACTS):
            _ask_about_patient_facts(db, layout)
    _ask_about_levels(layouts)
    if mapping.plain_ids is None:
        _ask_about_spellings(db, layouts)


def _ask_about_unread_ids(layout: Layout, layouts: Sequence[Layout]) -> None:
    """Without the stay's id readmissions merge, and without the patient's one person is both trained and tested on."""
    has_stays = layout.has("stay") and vague_id(layout) not in layout.places("stay")
    lacking = {"stay": not has_stays, "patient": not any(other.has("patient") for other in layouts)}
    for place in layout.unknown:
        for role, is_lacking in lacking.items():
            if is_lacking and header_is(f"a_{role}_id", layout.sheet.header[place]) and layout.head(place):
                layout.ask_if(place, f"may be the id of a {role}", role)


def _ask_about_row_numbers(db: Database, layout: Layout) -> None:
    """An `id` that differs on every row of measurements, beside a column that repeats, may only number the rows."""
    place = vague_id(layout)
    if place is None or place not in layout.places("stay") + layout.places("patient"):
        return
    repeating = [other for other in layout.unknown if len(set(layout.head(other))) < len(layout.head(other))]
    if not (repeating and layout.measures and layout.places("time") + layout.places("date")) or layout.has(*FACTS):
        return
    if not db.execute(f"SELECT 1 FROM {layout.table} GROUP BY c{place} HAVING count(*) > 1 LIMIT 1").fetchall():
        layout.ask(
            f"{layout.sheet.name}: {layout.named([place])} differs on every row, so it may only number them. "
            'Set the column that says whose each row is to "stay" or "patient".',
            [place],
        )
        layout.offer(place, Column(role="stay"), Column(role="patient"), IGNORE)


def _ask_about_levels(layouts: Sequence[Layout]) -> None:
    """A hospital admission and a stay in one of its units are numbered apart, though their numbers may overlap."""
    guessed = [layout for layout in layouts if layout.is_guessed("stay")]
    of_admissions = [layout for layout in guessed if header_is("an_admission_id", layout.header("stay"))]
    of_units = [layout for layout in guessed if header_is("a_unit_stay_id", layout.header("stay"))]
    if any(name_key(layout.header("stay")) == "hadmid" for layout in of_admissions):
        # That is MIMIC's name, and there `stay_id` is a unit's.
        of_units += [layout for layout in guessed if name_key(layout.header("stay")) == "stayid"]
    if of_admissions and of_units:
        first = of_admissions[0]
        for layout in of_units:
            layout.ask_if(
                layout.places("stay")[0],
                f"may number stays in a unit, while {first.header('stay')!r} of {first.sheet.name} numbers admissions",
                "stay",
            )


def _ask_about_patient_facts(db: Database, layout: Layout) -> None:
    """A patient's sex holds for all of their stays. Their age or admission time holds for only one."""
    name = layout.sheet.name
    if not db.execute(f"FROM {layout.table} SEMI JOIN owners USING (patient) LIMIT 1").fetchall():
        layout.ask(
            f"{name} has only patient ids, and no table says which stays are theirs. Set one of its columns to "
            '"stay", or load a table of stays that has the same patient ids.'
        )
        return
    roles = [role for role in _OF_ONE_STAY if layout.is_guessed(role)]
    if layout.is_guessed("outcome") and not layout.has("died_at"):
        if header_is("about_the_stay", layout.header("outcome")):
            roles.append("outcome")
        else:
            layout.ask_if(
                layout.places("outcome")[0], "is about a patient, who may have died after their stay", "outcome"
            )
    readmitted = "SELECT patient FROM owners GROUP BY patient HAVING count(*) > 1"
    if roles and db.execute(f"FROM {layout.table} WHERE patient IN ({readmitted}) LIMIT 1").fetchall():
        places = [place for role in roles for place in layout.places(role)]
        layout.ask(
            f"{name} has only patient ids, and some patients have several stays. Which stay is {layout.named(places)} "
            'about? Set a column to "stay", or these to "ignore", or to their roles to use them for every stay.',
            places,
        )
        for place in places:
            layout.offer(place, layout.columns[place], IGNORE)


def _ask_about_spellings(db: Database, layouts: Sequence[Layout]) -> None:
    """A spreadsheet turns 00123 into 123, and one stay would become two."""
    for first, second in combinations(layouts, 2):
        for role in ("stay", "patient"):
            if not (first.has(role) and second.has(role)):
                continue
            found = db.execute(f"""
                WITH one AS (SELECT DISTINCT {role} AS id FROM {first.table}),
                    other AS (SELECT DISTINCT {role} AS id FROM {second.table})
                SELECT a.id, b.id FROM (FROM one EXCEPT FROM other) a JOIN (FROM other EXCEPT FROM one) b
                    ON {plain_id("a.id")} = {plain_id("b.id")}
                ORDER BY ALL LIMIT 1
            """).fetchall()
            for one, other in found:
                second.ask(
                    f"{second.sheet.name}: {other!r} may be {role} {one!r} of {first.sheet.name}. At the top, set "
                    "plain_ids = true if leading zeros and letter case do not count in ids, or false if they do.",
                    key="plain_ids",
                )
                return
