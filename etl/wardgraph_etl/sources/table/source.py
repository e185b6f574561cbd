"""Open the tables, read and check them, and stage their stays, outcomes and measurements."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wardgraph_cypher.errors import InputError, ListedError
from wardgraph_etl.catalogue import Catalogue
from wardgraph_etl.sources.table.care_units import stage_units
from wardgraph_etl.sources.table.checks.keys import choose_key
from wardgraph_etl.sources.table.diagnoses import stage_diagnoses
from wardgraph_etl.sources.table.draft import write_draft
from wardgraph_etl.sources.table.guessing import keep_features, lay_out
from wardgraph_etl.sources.table.layout import DESCRIPTORS, Layout
from wardgraph_etl.sources.table.mapping import Mapping
from wardgraph_etl.sources.table.measurements import holds_numbers, stage_measurements
from wardgraph_etl.sources.table.moments import shows_dates
from wardgraph_etl.sources.table.names import FeatureNames
from wardgraph_etl.sources.table.numbers import define_number
from wardgraph_etl.sources.table.opening import Opened, Tables, open_tables
from wardgraph_etl.sources.table.outcomes import stage_outcomes
from wardgraph_etl.sources.table.readings import Reading
from wardgraph_etl.sources.table.rows import chosen_reason
from wardgraph_etl.sources.table.stays import stage_ages, stage_stays
from wardgraph_etl.sources.table.survey import Context, read_sheets
from wardgraph_etl.staging import MAPPING_INPUT, TABLES, Source, Staging, mapping_digest
from wardgraph_etl.stored_stays import StoredStays

_MOST_QUESTIONS_SHOWN = 20


@dataclass(frozen=True)
class _Load:
    dataset: str
    opened: Opened
    layouts: list[Layout]
    given: Mapping
    context: Context
    feed: Path | None

    @property
    def stored(self) -> str:
        """The mapping as the dataset keeps it."""
        return self.context.mapping.model_dump_json(exclude_defaults=True)


def table(
    tables: Tables,
    dataset: str,
    mapping: Mapping,
    catalogue: Catalogue,
    relative: bool | None = None,
    stored_stays: StoredStays | None = None,
    feed: Path | None = None,
    is_of_another_source: bool = False,
) -> Source:
    """A user's own tables. For a dataset that exists, `relative` is its own and `stored_stays` finds its stays.

    In a live feed, a measurement never makes a stay, and `feed` is the folder for a draft mapping. In a dataset that
    `is_of_another_source`, only a table with admission times makes stays, and hours count from each stay's own.
    """
    opened = open_tables(tables, mapping)
    rules = {sheet.name: mapping.rule_for(sheet.name) for sheet in opened.sheets}
    sheets = [sheet for sheet in opened.sheets if not rules[sheet.name].ignore]
    catalogue = dict(catalogue)
    for sheet in sheets:
        keep_features(rules[sheet.name], catalogue)
    names = FeatureNames(catalogue)
    layouts = [lay_out(sheet, rules[sheet.name], f"sheet{number}", names) for number, sheet in enumerate(sheets)]

    if relative is None:
        relative = not any(map(shows_dates, layouts))
    admits = any(layout.has("admitted_at") for layout in layouts)
    key = mapping.key or ("stay" if is_of_another_source and not admits else choose_key(layouts))
    keyed = mapping.model_copy(update={"key": key})
    context = Context(keyed, names, relative, feed is not None, is_of_another_source, stored_stays)
    load = _Load(dataset, opened, layouts, mapping, context, feed)
    stage = partial(_stage, load)
    return Source("table", f"table/{dataset}", stage, relative=relative, mapping=load.stored, icu_recorded=False)


def _stage(load: _Load, staging: Staging) -> None:
    if not load.layouts:
        raise InputError("There is no table to load.")
    db = staging.db
    context = load.context
    for layout in load.layouts:
        keep_features(layout.rule, staging.catalogue)
    readings = read_sheets(staging, load.layouts, context)
    layouts = list(readings)
    _stop_for_questions(load, layouts)

    _stage_all_stays(staging, layouts, context)
    of_patients = [layout for layout in layouts if context.is_of_patients(layout)]
    stage_outcomes(db, layouts, of_patients, context.relative, context.is_live)
    _stop_for_questions(load, layouts)
    for layout in layouts:
        _stage_events(staging, layout, readings[layout], context.relative)
        _note_unread_columns(staging, layout, readings[layout])
        db.execute(f"DROP VIEW {layout.facts}; DROP TABLE {layout.table}")
        db.execute(f"DROP TABLE {layout.table}_moments")
    stage_ages(staging)
    _excuse_spare_rows(staging, layouts)
    db.execute("DROP VIEW admissions; DROP VIEW known_stays; DROP TABLE earlier; DROP TABLE owners; DROP TABLE births")

    # The same files under another mapping are another load, which repairs the first.
    staging.inputs[MAPPING_INPUT] = mapping_digest(load.stored)
    load.opened.record(staging)


def _stop_for_questions(load: _Load, layouts: list[Layout]) -> None:
    """If any sheet has a question, write a draft mapping and raise an error that lists them all."""
    questions = [question.text for layout in layouts for question in layout.questions]
    if not questions:
        return
    try:
        draft = write_draft(load.feed or Path(), load.dataset, load.given, layouts, load.context.names)
        advice = f"Edit the draft {draft}, then run again with --mapping {draft}."
    except OSError as cause:
        advice = f"A draft mapping could not be written here: {cause.strerror}."
    shown = questions[:_MOST_QUESTIONS_SHOWN]
    if len(questions) > len(shown):
        shown.append(f"The draft has {len(questions) - len(shown)} more.")
    count = "a question" if len(questions) == 1 else f"{len(questions)} questions"
    raise ListedError(f"Nothing was loaded, because of {count}.", shown, advice)


def _stage_all_stays(staging: Staging, layouts: list[Layout], context: Context) -> None:
    """Sheets that describe stays say which there are. If none does, the ids beside the measurements do."""
    # `origin` is what a stay's elapsed times count from, if that is not the dataset's own origin.
    origin = "admitted_at"
    if context.relative:
        origin = "stored_at" if context.is_of_another_source else "NULL::BIGINT"
    staging.db.execute(f"""
        CREATE TABLE births (stay TEXT, born_at BIGINT);
        CREATE VIEW known_stays AS
        SELECT stay, admitted_at, line FROM stays WHERE reason IS NULL
        UNION ALL SELECT stay, admitted_at, NULL FROM earlier;
        CREATE VIEW admissions AS
        SELECT stay, admitted_at, {origin} AS origin FROM (
            SELECT stay, min(admitted_at) FILTER (line IS NULL) AS stored_at,
                coalesce(min(admitted_at) FILTER (line IS NOT NULL), stored_at) AS admitted_at
            FROM known_stays GROUP BY stay
        )
    """)
    of_stays = [layout for layout in layouts if not context.is_of_patients(layout)]
    linking = [layout for layout in of_stays if layout.has("stay") and layout.has("patient")]
    describing = [one for one in of_stays if one.has(*DESCRIPTORS) or (one in linking and not one.measures)]
    adding = [layout for layout in describing if layout.rule.adds_stays]
    if not adding:
        measuring = linking if context.is_live else [layout for layout in of_stays if layout.measures]
        adding = [layout for layout in measuring if layout.rule.adds_stays]
    if context.is_of_another_source and not (context.is_live and context.relative):
        # A live feed with no dates has no admission times to give.
        adding = [layout for layout in adding if layout.has("admitted_at")]

    of_patients = [layout for layout in layouts if layout not in of_stays and layout.has(*DESCRIPTORS)]
    for layout in dict.fromkeys([*adding, *describing, *linking, *of_patients]):
        define_number(staging.db, layout)
        stage_stays(staging, layout, context.relative, adds_stays=layout in adding)


def _stage_events(staging: Staging, layout: Layout, readings: list[Reading], relative: bool) -> None:
    define_number(staging.db, layout)
    if layout.has("care_unit"):
        stage_units(staging.db, layout, relative)
    if layout.has("diagnosis"):
        stage_diagnoses(staging.db, layout, relative)
    if layout.measures:
        stage_measurements(staging.db, layout, readings, relative)


def _excuse_spare_rows(staging: Staging, layouts: list[Layout]) -> None:
    """A sheet that adds no stays is expected to have rows of other stays, so they are no loss."""
    sheets = [layout.sheet for layout in layouts if not layout.rule.adds_stays]
    files = [name for sheet in sheets for name in sheet.files or [sheet.name]]
    for name in TABLES if files else ():
        staging.db.execute(
            f"UPDATE {name} SET reason = ? WHERE list_contains(?, file) AND stay NOT IN (SELECT stay FROM admissions)",
            [chosen_reason("it adds no stays"), files],
        )


def _note_unread_columns(staging: Staging, layout: Layout, readings: list[Reading]) -> None:
    """Name in the account each column that was not read, other than those that it lists as unknown measurements."""
    for place in sorted(layout.guessed):
        name = layout.sheet.header[place]
        if place in layout.unknown and not holds_numbers([one for one in readings if one.place == place]):
            note = f"the column {name!r} is not recognised and not read"
        elif place in layout.places("ignore") or (place in layout.places("bed") and not layout.has("care_unit")):
            note = f"the column {name!r} is not needed and not read"
        else:
            continue
        staging.db.execute("INSERT INTO notes VALUES ('columns', ?, ?, 1)", [note, layout.sheet.name])
