"""Open the tables, lay them out, and stage their stays, outcomes and measurements."""

import hashlib
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from wardgraph_cypher.errors import InputError
from wardgraph_etl.catalogue import Catalogue
from wardgraph_etl.sources.table.cells import define_macros, first_cell
from wardgraph_etl.sources.table.draft import write_draft
from wardgraph_etl.sources.table.layout import DESCRIPTORS, ENDINGS, Layout, check, keep_features, lay_out
from wardgraph_etl.sources.table.mapping import Mapping, NeedsMapping
from wardgraph_etl.sources.table.measurements import find_doubts, stage_measurements
from wardgraph_etl.sources.table.moments import read_moments, shows_dates
from wardgraph_etl.sources.table.numbers import define_number
from wardgraph_etl.sources.table.opening import Opened, Tables, open_tables
from wardgraph_etl.sources.table.rows import read_rows
from wardgraph_etl.sources.table.stays import stage_outcomes, stage_stays
from wardgraph_etl.staging import Source, Staging

Admissions = Callable[[list[str]], dict[str, int]]

_REPORTING = re.compile("result|report|verif|valid|stor|releas|availab|enter|entry|final|sign|authori", re.IGNORECASE)


@dataclass(frozen=True)
class _Load:
    dataset: str
    opened: Opened
    layouts: list[Layout]
    mapping: Mapping
    stored: str
    key: str
    relative: bool
    admissions: Admissions | None
    feed: Path | None


def table(
    tables: Tables,
    dataset: str,
    mapping: Mapping,
    catalogue: Catalogue,
    relative: bool | None = None,
    admissions: Admissions | None = None,
    feed: Path | None = None,
) -> Source:
    """A user's own tables. For a dataset that exists, `relative` is its own and `admissions` gives its stays' times.

    In a live feed, a measurement never makes a stay, and `feed` is the folder for a draft mapping.
    """
    opened = open_tables(tables, mapping)
    catalogue = dict(catalogue)
    layouts = []
    for number, sheet in enumerate(opened.sheets):
        rule = mapping.rule_for(sheet.name)
        if not rule.ignore:
            keep_features(rule, catalogue)
            layouts.append(lay_out(sheet, rule, f"sheet{number}", catalogue))
    key = mapping.key or ("stay" if any(layout.has("stay") for layout in layouts) else "patient")
    if relative is None:
        relative = not any(map(shows_dates, layouts))
    stored = mapping.model_copy(update={"key": key}).model_dump_json(exclude_defaults=True)
    load = _Load(dataset, opened, layouts, mapping, stored, key, relative, admissions, feed)
    stage = partial(_stage_or_draft, load)
    return Source("table", f"table/{dataset}", stage, relative=relative, mapping=stored, icu_recorded=False)


def _stage_or_draft(load: _Load, staging: Staging) -> None:
    try:
        _check(load)
        _stage(load, staging)
    except NeedsMapping as error:
        try:
            draft = write_draft(load.feed or Path(), load.dataset, load.mapping, load.layouts)
        except OSError as cause:
            raise InputError(f"{error} A draft mapping could not be written here: {cause.strerror}.") from None
        raise InputError(f"{error} Edit the draft {draft}, then run again with --mapping {draft}.") from None


def _check(load: _Load) -> None:
    if not load.layouts:
        raise InputError("There is no table to load.")
    for layout in load.layouts:
        name = layout.sheet.name
        if load.mapping.files and not load.mapping.pattern_for(name):
            raise NeedsMapping(f"{name} matches none of the mapping's files: {', '.join(load.mapping.files)}.")
        check(layout)
        _refuse_unread_report_times(layout)
        if load.key == "stay" and not layout.has("stay") and layout.has(*DESCRIPTORS, *ENDINGS):
            raise NeedsMapping(f'{name} describes stays but has only patient ids. Set one column to "stay".')


def _refuse_unread_report_times(layout: Layout) -> None:
    """Without its report time, a value would count before anyone knew it."""
    for place, name in enumerate(layout.sheet.header if layout.measures and not layout.has("reported_at") else []):
        column = layout.columns.get(place)
        unknown = place in layout.unread or (column is not None and not column.role and not column.feature)
        if unknown and _REPORTING.search(name) and shows_dates(layout, [place]):
            raise NeedsMapping(
                f'{layout.sheet.name}: {name!r} may say when values became known. Set it to "reported_at" or "ignore".'
            )


def _stage(load: _Load, staging: Staging) -> None:
    db, layouts = staging.db, load.layouts
    define_macros(db)
    for layout in layouts:
        keep_features(layout.rule, staging.catalogue)
        for name in [layout.sheet.header[place] for place in layout.unread]:
            note = f"the column {name!r} is not recognised and not read"
            db.execute("INSERT INTO notes VALUES ('columns', ?, ?, 1)", [note, layout.sheet.name])
        read_rows(db, layout, load.key)
        define_number(db, layout)
        find_doubts(staging, layout)
    if not any(first_cell(db, f"{layout.table}_cells", "c0", "true") for layout in layouts):
        raise InputError(f"{layouts[0].sheet.name} has a header and no rows.")
    _refuse_doubts(layouts)
    for layout in layouts:
        define_number(db, layout)
        read_moments(db, layout, load.mapping.timezone, load.relative)
    if questions := [question.text for layout in layouts for question in layout.questions]:
        raise NeedsMapping(" ".join(questions))
    _stage_all_stays(load, staging)
    for layout in layouts:
        define_number(db, layout)
        if layout.has(*ENDINGS):
            stage_outcomes(staging, layout, load.relative, live=load.feed is not None)
        if layout.measures:
            stage_measurements(staging, layout, load.relative)
        db.execute(f"DROP VIEW {layout.table}; DROP TABLE {layout.table}_cells; DROP TABLE {layout.table}_moments")
    db.execute("DROP VIEW admissions; DROP VIEW known_stays; DROP TABLE earlier; DROP TABLE days; DROP TABLE offsets")
    # The same files under another mapping are another load, which corrects the first.
    staging.inputs["(mapping)"] = hashlib.sha256(load.stored.encode()).hexdigest()
    load.opened.record(staging)


def _refuse_doubts(layouts: Collection[Layout]) -> None:
    for layout in layouts:
        doubts = [f"{layout.sheet.header[place]!r} fits {units[0]}" for place, units in layout.doubts.items()]
        if doubts:
            raise NeedsMapping(
                f"{layout.sheet.name}: some columns state no unit, and their values do not fit the usual one: "
                f"{', '.join(doubts)}. Confirm or change each unit."
            )


def _stage_all_stays(load: _Load, staging: Staging) -> None:
    """Sheets that describe stays say which there are. If none does, the ids beside the measurements do."""
    mentioned = " UNION ".join(f"SELECT DISTINCT stay FROM {one.table} WHERE stay NOT NULL" for one in load.layouts)
    earlier = load.admissions([stay for (stay,) in staging.db.sql(mentioned).fetchall()]) if load.admissions else {}
    rows = pa.table({"stay": pa.array(earlier, pa.string()), "admitted_at": pa.array(earlier.values(), pa.int64())})
    staging.db.from_arrow(rows).create("earlier")
    staging.db.execute("""
        CREATE VIEW known_stays AS
        SELECT stay, admitted_at, line FROM stays WHERE reason IS NULL UNION ALL SELECT *, NULL FROM earlier;
        CREATE VIEW admissions AS
        SELECT stay, coalesce(min(admitted_at) FILTER (line IS NOT NULL), min(admitted_at)) AS admitted_at
        FROM known_stays GROUP BY stay
    """)
    describing = [one for one in load.layouts if one.has(*DESCRIPTORS) or (one.has("stay") and one.has("patient"))]
    if not load.feed and not any(layout.rule.adds_stays for layout in describing):
        keyed = [one for one in load.layouts if one.has("stay") or load.key == "patient"]
        describing += [one for one in keyed if one.measures and one not in describing]
    for layout in sorted(describing, key=lambda layout: not layout.rule.adds_stays):
        define_number(staging.db, layout)
        stage_stays(staging, layout, load.relative)
