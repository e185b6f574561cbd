"""Check whose each row is, against the values of its ids and the other sheets' ids."""

from collections.abc import Sequence
from itertools import combinations

from wardgraph_etl.sources.table.cells import Database
from wardgraph_etl.sources.table.layout import FACTS, IGNORE, Layout
from wardgraph_etl.sources.table.mapping import Column, Key, Mapping
from wardgraph_etl.sources.table.names import VAGUE_NAMES, header_is
from wardgraph_etl.sources.table.rows import id_cell, names_stays, plain_id
from wardgraph_etl.spelling import name_key

_OF_ONE_STAY = ("admitted_at", "ended_at", "age", "weight", "care_unit", "diagnosis")


def vague_id(layout: Layout) -> int | None:
    """Return the place of a column that was taken for an id only because it is called `id`."""
    for place in layout.guessed:
        if VAGUE_NAMES.get(name_key(layout.sheet.header[place])) == "stay":
            return place
    return None


def choose_key(layouts: Sequence[Layout]) -> Key:
    """Stays go by their own ids if a sheet has them. Otherwise each patient is one stay."""
    if any(set(layout.places("stay")) - {vague_id(layout)} or layout.rule.row_is_stay for layout in layouts):
        return "stay"
    return "patient" if any(layout.has("patient") for layout in layouts) else "stay"


def settle_vague_ids(db: Database, layouts: Sequence[Layout], mapping: Mapping) -> None:
    """Decide whether each `id` is the stay's or the patient's, by the ids of the other sheets and of the graph."""
    known = ["SELECT stay, patient FROM earlier"]
    for layout in layouts:
        stay = "NULL" if vague_id(layout) in layout.places("stay") else layout.cell("stay")
        known.append(
            f"SELECT DISTINCT {id_cell(stay, mapping)}, {id_cell(layout.cell('patient'), mapping)} FROM {layout.cells}"
        )
    vague = [(layout, place) for layout in layouts if (place := vague_id(layout)) is not None]
    if not vague:
        return
    db.execute(f"CREATE TABLE known_ids AS {' UNION '.join(known)}")
    for layout, place in vague:
        _settle(db, layout, place, mapping)
    db.execute("DROP TABLE known_ids")


def _settle(db: Database, layout: Layout, place: int, mapping: Mapping) -> None:
    [(ids, as_stays, as_patients, told_apart)] = db.execute(f"""
        SELECT count(*), count(*) FILTER (id IN (SELECT stay FROM known_ids)),
            count(*) FILTER (id IN (SELECT patient FROM known_ids)),
            count(*) FILTER (
                id IN (SELECT stay FROM known_ids WHERE stay <> patient)
                OR id IN (SELECT patient FROM known_ids WHERE stay <> patient)
            )
        FROM (SELECT DISTINCT {id_cell(f"c{place}", mapping)} AS id FROM {layout.cells}) WHERE id NOT NULL
    """).fetchall()

    if place not in layout.places("stay"):
        # Beside a patient's id it may be the stay's, or only number the rows.
        may_be_stay = mapping.key == "stay" and not layout.has("stay") and layout.has(*FACTS)
        if may_be_stay and as_stays * 2 > ids and _owners_agree(db, layout, place, mapping):
            layout.columns[place] = Column(role="stay")
        return

    has_two_kinds_of_id = bool(db.execute("FROM known_ids WHERE stay <> patient LIMIT 1").fetchall())
    if mapping.key != "stay" or (as_patients and not as_stays):
        layout.columns[place] = Column(role="patient")
    elif as_patients and told_apart:
        _ask_whose(layout, place, "Its values are found among the ids of both stays and patients.")
    elif not as_stays and has_two_kinds_of_id and not layout.has("admitted_at"):
        _ask_whose(layout, place, "Its values are found among the ids of neither.")


def _owners_agree(db: Database, layout: Layout, place: int, mapping: Mapping) -> bool:
    stay = id_cell(f"c{place}", mapping)
    patient = id_cell(layout.cell("patient"), mapping)
    disagreeing = f"FROM {layout.cells} JOIN known_ids ON stay = {stay} AND patient <> {patient} LIMIT 1"
    return not db.execute(disagreeing).fetchall()


def _ask_whose(layout: Layout, place: int, evidence: str) -> None:
    layout.ask(
        f"{layout.sheet.name}: is {layout.named([place])} the id of a stay or of a patient? {evidence} "
        'Set it to "stay" or "patient".',
        [place],
    )
    layout.offer(place, Column(role="stay"), Column(role="patient"))


def ask_about_ids(db: Database, layouts: Sequence[Layout], mapping: Mapping) -> None:
    """Ask wherever the ids, as they are read, would join two people or stays, or split one."""
    for layout in layouts:
        _ask_about_unread_ids(layout, layouts)
        _ask_about_readmissions(db, layout, mapping)
        if not names_stays(layout, mapping.key or "stay") and layout.has("patient") and layout.has(*FACTS):
            _ask_about_patient_facts(db, layout)
    _ask_about_shared_stays(db, layouts)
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


def _ask_about_readmissions(db: Database, layout: Layout, mapping: Mapping) -> None:
    """Where a patient's id stands for the stay, two admission times show that it does not."""
    is_by_patient = mapping.key == "patient" and not layout.has("stay")
    if not layout.has("admitted_at") or not (is_by_patient or vague_id(layout) in layout.places("stay")):
        return
    found = db.execute(f"""
        SELECT min(first_line) FROM (
            SELECT stay, min(line) AS first_line FROM {layout.table} r
            JOIN {layout.table}_moments m ON m.role = 'admitted_at' AND m.text = filled({layout.cell("admitted_at")})
            WHERE left_out IS NULL GROUP BY stay HAVING count(DISTINCT instant) > 1
        ) HAVING count(*) > 0
    """).fetchall()
    for (line,) in found:
        layout.ask(
            f"{layout.sheet.where(line)}: this id has several admission times, so it is not one stay's. Set the column "
            'of stay ids to "stay". If there is none, set this one to "patient", and key = "admission" at the top.',
            key="key",
        )


def _ask_about_patient_facts(db: Database, layout: Layout) -> None:
    """A patient's sex holds for all of their stays. Their age or admission time holds for only one."""
    name = layout.sheet.name
    if not db.execute("FROM owners LIMIT 1").fetchall():
        layout.ask(
            f"{name} has only patient ids, and no table says which stays are theirs. "
            'Set one of its columns to "stay", or load a table that has both ids.'
        )
        return
    roles = [role for role in _OF_ONE_STAY if layout.is_guessed(role)]
    if layout.is_guessed("outcome") and not layout.has("died_at"):
        roles.append("outcome")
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


def _ask_about_shared_stays(db: Database, layouts: Sequence[Layout]) -> None:
    """Visit numbers that start from 1 for each patient would make one stay of many people."""
    linking = [layout for layout in layouts if layout.has("stay") and layout.has("patient")]
    if not linking:
        return
    pairs = " UNION ALL ".join(
        f"SELECT stay, patient, {number} AS sheet, min(line) AS line FROM {layout.table} "
        "WHERE left_out IS NULL AND stay NOT NULL AND patient NOT NULL GROUP BY ALL"
        for number, layout in enumerate(linking)
    )
    found = db.execute(f"""
        SELECT sheet, line FROM ({pairs})
        QUALIFY patient <> first(patient) OVER (PARTITION BY stay ORDER BY sheet, line)
        ORDER BY sheet, line LIMIT 1
    """).fetchall()
    for sheet, line in found:
        layout = linking[sheet]
        layout.ask(
            f"{layout.sheet.where(line)}: this {layout.header('stay')!r} belongs to another patient in an earlier row. "
            'If it numbers each patient\'s own visits, set key = "visit" at the top. Otherwise mend the row.',
            key="key",
        )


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
