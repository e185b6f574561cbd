"""Decide what identifies a stay, and whether a column called `id` is the stay's or the patient's."""

from collections.abc import Sequence

from wardgraph_etl.sources.table.cells import Database
from wardgraph_etl.sources.table.layout import FACTS, Layout
from wardgraph_etl.sources.table.mapping import Column, Key, Mapping
from wardgraph_etl.sources.table.names import VAGUE_NAMES
from wardgraph_etl.sources.table.rows import id_cell
from wardgraph_etl.spelling import name_key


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
        may_be_stay = mapping.key == "stay" and not layout.has("stay") and (layout.has(*FACTS) or not layout.measures)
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
