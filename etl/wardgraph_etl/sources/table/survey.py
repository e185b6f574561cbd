"""Read every sheet's cells, and check each guess against them, so that all the questions come at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from wardgraph_cypher.errors import InputError
from wardgraph_etl.loss_causes import NO_STAY
from wardgraph_etl.sources.table.care_units import find_unit_times
from wardgraph_etl.sources.table.cell_units import tie_units_to_values
from wardgraph_etl.sources.table.cells import Database, define_macros
from wardgraph_etl.sources.table.checks.identity import ask_about_identity
from wardgraph_etl.sources.table.checks.ids import ask_about_ids
from wardgraph_etl.sources.table.checks.keys import settle_vague_ids, vague_id
from wardgraph_etl.sources.table.checks.qualifiers import ask_about_qualifiers
from wardgraph_etl.sources.table.checks.rivals import ask_about_rival_features, settle_rival_roles
from wardgraph_etl.sources.table.checks.shape import ask_about_shape
from wardgraph_etl.sources.table.checks.stay_facts import ask_about_stay_facts
from wardgraph_etl.sources.table.checks.values import ask_about_values
from wardgraph_etl.sources.table.codes import ask_about_codes
from wardgraph_etl.sources.table.diagnoses import check_diagnoses
from wardgraph_etl.sources.table.layout import FACTS, IGNORE, Layout
from wardgraph_etl.sources.table.mapping import Mapping
from wardgraph_etl.sources.table.moments import read_moments
from wardgraph_etl.sources.table.names import FeatureNames
from wardgraph_etl.sources.table.numbers import define_number
from wardgraph_etl.sources.table.readings import Reading, find_readings
from wardgraph_etl.sources.table.rows import define_rows, id_cell, names_stays, read_cells, refuse_rounded_ids
from wardgraph_etl.sources.table.stays import ask_about_sizes
from wardgraph_etl.staging import Staging
from wardgraph_etl.stored_stays import StoredStays

_EARLIER = pa.schema({"stay": pa.string(), "patient": pa.string(), "admitted_at": pa.int64(), "ended_at": pa.int64()})


@dataclass(frozen=True)
class Context:
    """What holds for all the sheets of a load. The mapping's `key` is always set.

    `is_of_another_source` says that the dataset came from MIMIC or the like, and the tables only add to it.
    """

    mapping: Mapping
    names: FeatureNames
    relative: bool
    is_live: bool
    is_of_another_source: bool
    stored_stays: StoredStays | None

    def is_of_patients(self, layout: Layout) -> bool:
        """Say whether a sheet's rows name only a patient, who may have several stays."""
        return not names_stays(layout, self.mapping.key or "stay")


def read_sheets(staging: Staging, layouts: list[Layout], context: Context) -> dict[Layout, list[Reading]]:
    """Read and check the sheets, and return the readings of each that has rows. Questions are left on the layouts.

    This leaves the tables `earlier`, of the graph's stays, and `owners`, of every known stay's patient.
    """
    db = staging.db
    define_macros(db)
    for layout in layouts:
        read_cells(db, layout)
    empty = [layout for layout in layouts if not db.execute(f"FROM {layout.cells} LIMIT 1").fetchall()]
    if len(empty) == len(layouts):
        raise InputError(f"{layouts[0].sheet.name} has a header and no rows.")
    staging.skipped |= {layout.sheet.name: "it has no rows" for layout in empty}
    layouts = [layout for layout in layouts if layout not in empty]

    _settle_columns(db, layouts, context)
    readings = {layout: _read_sheet(staging, layout, layouts, context) for layout in layouts}
    _link_stays(db, layouts, context)
    ask_about_ids(db, layouts, context.mapping)
    ask_about_identity(db, layouts, context.mapping, context.is_live)
    return readings


def _settle_columns(db: Database, layouts: list[Layout], context: Context) -> None:
    """Settle the meanings that depend on a column's values, or on the other sheets."""
    for layout in layouts:
        find_unit_times(db, layout, layouts)
    for layout in layouts:
        # A stated age needs no date of birth, and with no other dates one gives no age.
        if layout.is_guessed("born_at") and (layout.has("age") or context.relative):
            layout.columns |= dict.fromkeys(layout.places("born_at"), IGNORE)
        settle_rival_roles(db, layout)

    if any(vague_id(layout) is not None for layout in layouts):
        ids = {"stay": "SELECT NULL::TEXT", "patient": "SELECT NULL::TEXT"}
        for layout in layouts:
            if (place := vague_id(layout)) is not None:
                for role in ids:
                    ids[role] += f" UNION SELECT {id_cell(f'c{place}', context.mapping)} FROM {layout.cells}"
        _fetch_earlier(db, context, ids["stay"], ids["patient"])
        settle_vague_ids(db, layouts, context.mapping)

    # A stay's own outcome comes before its patient's, which may be a death at any time.
    if any(layout.has("outcome") and not context.is_of_patients(layout) for layout in layouts):
        for layout in layouts:
            if context.is_of_patients(layout) and layout.is_guessed("outcome"):
                layout.columns |= dict.fromkeys(layout.places("outcome"), IGNORE)


def _read_sheet(staging: Staging, layout: Layout, layouts: list[Layout], context: Context) -> list[Reading]:
    db = staging.db
    catalogue = context.names.catalogue
    tie_units_to_values(db, layout, catalogue)
    define_rows(db, layout, context.mapping)
    refuse_rounded_ids(db, layout)
    check_diagnoses(db, layout)
    ask_about_shape(layout, context.mapping)
    define_number(db, layout)
    ask_about_codes(db, layout)
    ask_about_sizes(db, layout, catalogue)

    readings = find_readings(db, layout, context.names) if layout.has("feature") == layout.has("value") else []
    ask_about_rival_features(db, layout, readings, catalogue)
    # In a live feed, one test in a doubtful unit must not cost the others. Cleaning drops and counts it.
    if not (context.is_live and layout.is_long):
        ask_about_values(db, layout, readings, catalogue, staging.settled)
    ask_about_qualifiers(db, layout, readings, catalogue)
    ask_about_stay_facts(db, layout, layouts, is_new_dataset=context.stored_stays is None and not context.is_live)

    with _faults_as_questions(db, layout, layouts):
        read_moments(db, layout, context.mapping.timezone, context.relative)
    if context.mapping.key == "admission":
        define_rows(db, layout, context.mapping, has_moments=True)
    db.execute(f"DROP TABLE {layout.cells}")
    return readings


@contextmanager
def _faults_as_questions(db: Database, layout: Layout, layouts: list[Layout]) -> Iterator[None]:
    """A time that cannot be read may be in a column that was wrongly guessed, so it joins any other questions."""
    try:
        yield
    except InputError as error:
        if not any(other.questions for other in layouts):
            raise
        layout.ask(str(error))
        columns = "role TEXT, text TEXT, elapsed BIGINT, instant BIGINT, date_only BOOLEAN"
        db.execute(f"CREATE OR REPLACE TABLE {layout.table}_moments ({columns})")


def _link_stays(db: Database, layouts: list[Layout], context: Context) -> None:
    """Find each patient's stays, and give every sheet its view of facts, in which each row has a stay."""
    of_patients = [layout for layout in layouts if context.is_of_patients(layout) and layout.has(*FACTS)]
    stays = " UNION ".join(f"SELECT stay FROM {layout.table}" for layout in layouts)
    has_deaths = any(layout.has("outcome", "died_at") for layout in layouts)
    with_patients = [layout for layout in layouts if layout in of_patients or (has_deaths and layout.has("patient"))]
    patients = " UNION ".join(["SELECT NULL::TEXT", *(f"SELECT patient FROM {one.table}" for one in with_patients)])
    _fetch_earlier(db, context, stays, patients)

    pairs = [
        f"SELECT DISTINCT stay, patient, 0 AS rank FROM {layout.table} WHERE left_out IS NULL"
        for layout in layouts
        if layout.has("patient") and not context.is_of_patients(layout)
    ]
    db.execute(f"""
        CREATE TABLE owners AS
        SELECT stay, arg_min(patient, (rank, patient)) AS patient
        FROM ({" UNION ALL ".join(["SELECT stay, patient, 1 AS rank FROM earlier", *pairs])})
        WHERE stay NOT NULL AND patient NOT NULL GROUP BY stay
    """)
    for layout in layouts:
        rows = f"FROM {layout.table}"
        if layout in of_patients:
            rows = f"""
                SELECT r.* REPLACE (
                    owners.stay AS stay, coalesce(left_out, if(owners.stay IS NULL, '{NO_STAY}', NULL)) AS left_out
                )
                FROM {layout.table} r LEFT JOIN owners USING (patient)
            """
        db.execute(f"CREATE VIEW {layout.facts} AS {rows}")


def _fetch_earlier(db: Database, context: Context, stays: str, patients: str) -> None:
    """Create `earlier`, with the graph's stays that have one of these ids or patients, each given as a query."""
    rows = []
    if context.stored_stays:
        stay_ids = [one for (one,) in db.execute(stays).fetchall() if one is not None]
        patient_ids = [one for (one,) in db.execute(patients).fetchall() if one is not None]
        rows = context.stored_stays(stay_ids, patient_ids)
    db.execute("DROP TABLE IF EXISTS earlier")
    db.from_arrow(pa.Table.from_pylist(rows, _EARLIER)).create("earlier")
