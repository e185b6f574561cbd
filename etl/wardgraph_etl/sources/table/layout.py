"""Decide what each column of a sheet holds, from the mapping and then from its name."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from wardgraph_cypher.errors import InputError, unknown
from wardgraph_etl.catalogue import Catalogue, Feature, extend, features_by_name
from wardgraph_etl.sources.table.files import Sheet
from wardgraph_etl.sources.table.mapping import Column, FileRule, NeedsMapping
from wardgraph_etl.sources.table.names import VAGUE_NAMES, name_and_unit, recognise_feature, recognise_role
from wardgraph_etl.spelling import name_key

log = logging.getLogger(__name__)

DESCRIPTORS = ("admitted_at", "age", "sex", "race", "height", "weight")
ENDINGS = ("outcome", "ended_at", "died_at")


@dataclass(frozen=True)
class Question:
    """Something that only the user can settle. `places` are its columns, and `key` is the mapping's key for it."""

    text: str
    places: tuple[int, ...] = ()
    key: str | None = None


@dataclass(eq=False)
class Layout:
    """A sheet, and the meaning of each of its columns, by place. `table` is where its cells are in DuckDB."""

    sheet: Sheet
    rule: FileRule
    table: str
    columns: dict[int, Column] = field(default_factory=dict)
    unit_columns: dict[int, int] = field(default_factory=dict)
    units_row: bool = False
    decimal: str | None = None
    # For a column with no unit whose values do not fit its feature's: the units that they do fit.
    doubts: dict[int, list[str]] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)

    def ask(self, text: str, places: Iterable[int] = (), key: str | None = None) -> None:
        """Note a question. Reading goes on, so that the user gets all of them at once, and nothing is loaded."""
        self.questions.append(Question(text, tuple(places), key))

    def places(self, role: str | None) -> list[int]:
        return [place for place, column in self.columns.items() if column.role == role]

    @property
    def unread(self) -> list[int]:
        """The named columns that were neither recognised nor mentioned by a mapping."""
        used = {*self.columns, *self.unit_columns.values()}
        named = [place for place, name in enumerate(self.sheet.header) if name and place not in used]
        return named if self.rule.other_columns == "recognise" else []

    def has(self, *roles: str) -> bool:
        return any(map(self.places, roles))

    def cell(self, role: str) -> str:
        """The role's column, in SQL."""
        return next((f"c{place}" for place in self.places(role)), "NULL::TEXT")

    def unit(self, role: str) -> str | None:
        return next((self.columns[place].unit for place in self.places(role)), None)

    @property
    def measures(self) -> list[int]:
        """The columns that hold measurements."""
        return self.places("value") + self.places(None)

    def place_of(self, name: str) -> int:
        keys = [name_key(column) for column in self.sheet.header]
        if name_key(name) not in keys:
            raise InputError(f"The mapping of {self.sheet.name}: {unknown('column', name, self.sheet.header)}")
        return keys.index(name_key(name))


def keep_features(rule: FileRule, catalogue: Catalogue) -> None:
    """Add the features that the mapping keeps to the catalogue, and refuse a feature or unit that is not in it."""
    tables = [rule.columns, rule.names, *(rows.columns for rows in rule.rows)]
    columns = [(name, column) for table in tables for name, column in table.items() if column.feature]
    for name, column in columns:
        if column.keep and column.feature not in catalogue:
            extend(catalogue, {str(column.feature): {"name": name, "unit": column.unit}}, "The mapping")
    for name, column in columns:
        if column.feature not in catalogue:
            cause = unknown("feature", str(column.feature), catalogue)
            raise InputError(f"The mapping of {name!r}: {cause} For a new feature, add keep = true and a unit.")


def lay_out(sheet: Sheet, rule: FileRule, table: str, catalogue: Catalogue) -> Layout:
    layout = Layout(sheet, rule, table)
    features = features_by_name(catalogue)
    stated = {name_key(name): column for name, column in rule.columns.items()}
    taken = {column.role for column in stated.values()}
    guessed = set()
    for place, name in enumerate(sheet.header):
        column = stated.get(name_key(name))
        if column is None and name and rule.other_columns == "recognise":
            role, unit = recognise_role(name) or (None, None)
            column = Column(role="ignore" if role and role in taken else role, unit=unit)
            guessed.add(place)
        elif column and not (column.role or column.feature) and (found := recognise_role(name)):
            column = Column(role=found[0], unit=column.unit)
        if column and column.role:
            layout.columns[place] = column.model_copy(update={"unit": column.unit or name_and_unit(name)[1]})
        elif column:
            layout.columns[place] = measured(name, column, features, catalogue)
    _read_in_context(layout, guessed)
    _read_units_row(layout)
    return layout


def measured(name: str, column: Column, features: dict[str, Feature], catalogue: Catalogue) -> Column:
    """A column or a name in a long file, with its feature and unit filled in where its name gives them."""
    feature, unit = recognise_feature(name, features) or (None, None)
    if column.feature and feature is not catalogue[column.feature]:
        feature, unit = catalogue[column.feature], unit or name_and_unit(name)[1]
    return column.model_copy(update={"feature": feature and feature.id, "unit": column.unit or unit})


def _read_in_context(layout: Layout, guessed: set[int]) -> None:
    """Some names mean one thing or another according to the columns beside them."""
    columns, keys = layout.columns, [name_key(name) for name in layout.sheet.header]
    for place in sorted(guessed):
        role = VAGUE_NAMES.get(keys[place])
        if role == "stay" and not layout.has("stay", "patient"):
            columns[place] = Column(role=role)
        if role == "feature" and layout.has("value") and not layout.has("feature"):
            columns[place] = Column(role=role)
    timed, long = layout.has("time", "date"), layout.has("feature", "value")
    owners = {name_key(name_and_unit(name)[0]): place for place, name in enumerate(layout.sheet.header)}
    for place in sorted(guessed):
        column, owner = columns[place], owners.get(keys[place].removesuffix("s").removesuffix("unit"), place)
        if column.role == "weight" and timed and not long and not keys[place].startswith("admission"):
            columns[place] = Column(feature="weight", unit=column.unit)
        elif not column.role and not column.feature and "unit" in keys[place] and owner != place:
            layout.unit_columns[owner] = place
            del columns[place]
        elif not column.role and not column.feature and (long or not timed):
            del columns[place]
    known = [place for place in layout.places(None) if columns[place].feature]
    if len(targets := layout.places("value") or known) == 1 and layout.has("unit"):
        layout.unit_columns[targets[0]] = layout.places("unit")[0]
    if layout.has("outcome") and not (long or known or layout.has("ended_at")):
        for place in guessed.intersection(layout.places("time") or layout.places("date")):
            if not (layout.has("time") and layout.has("date")):
                columns[place] = Column(role="ended_at", unit=columns[place].unit)
                for other in guessed.intersection(layout.places(None)):
                    del columns[other]


def _read_units_row(layout: Layout) -> None:
    """A first row with no id and no number holds the columns' units."""
    cells = dict(enumerate(cell.strip().strip("()[]") for row in layout.sheet.head[:1] for cell in row))
    ids = [cells.get(place, "") for place in layout.places("stay") + layout.places("patient")]
    numbers = any(re.fullmatch(r"[-+<>\d\s.,:/]*\d", cell) for cell in cells.values())
    layout.units_row = bool(cells and ids) and not numbers and set(ids) <= {"", "-"}
    for place, column in layout.columns.items() if layout.units_row else ():
        if not column.unit and cells.get(place, "") not in ("", "-"):
            layout.columns[place] = column.model_copy(update={"unit": cells[place]})


def check(layout: Layout) -> None:
    """Refuse a layout that leaves a question open."""
    name, header = layout.sheet.name, layout.sheet.header
    present = {name_key(column) for column in header}
    for column, meaning in layout.rule.columns.items():
        if name_key(column) not in present and meaning.role != "ignore":
            if meaning.role:
                layout.place_of(column)
            log.warning("%s has no column %r, which the mapping names", name, column)
    for role in sorted({column.role or "ignore" for column in layout.columns.values()} - {"ignore"}):
        if len(places := layout.places(role)) > 1:
            rivals = " and ".join(repr(header[place]) for place in places)
            raise NeedsMapping(f'{name}: {rivals} could each be "{role}". Set all but one to "ignore".')
    known = any(layout.columns[place].feature for place in layout.measures) or layout.has("value")
    if not layout.has("stay", "patient"):
        raise NeedsMapping(f'{name} has no column of stay or patient ids. Set one to "stay" or "patient".')
    if layout.has("feature") != layout.has("value"):
        missing = "value" if layout.has("feature") else "feature"
        raise NeedsMapping(f'{name} looks long, but has no {missing} column. Set one to "{missing}".')
    if known and not layout.has("time", "date"):
        raise NeedsMapping(f'{name} has measurements but no time. Set one column to "time", or them to "ignore".')
    if not known and (layout.measures or not layout.has(*DESCRIPTORS, *ENDINGS, "stay") or len(layout.columns) < 2):
        raise NeedsMapping(f"{name} has no column that is a known measurement or outcome. Say what each one holds.")
    if unread := [header[place] for place in layout.unread]:
        log.warning("%s: these columns are not recognised and not read: %s", name, ", ".join(unread))
