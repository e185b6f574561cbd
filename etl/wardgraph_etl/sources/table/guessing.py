"""Guess what each column of a sheet holds, from the mapping, the column's name and its first rows."""

import re

from wardgraph_cypher.errors import InputError, unknown
from wardgraph_etl.catalogue import Catalogue, extend, known_units
from wardgraph_etl.sources.table.cells import quoted
from wardgraph_etl.sources.table.files import Sheet
from wardgraph_etl.sources.table.layout import IGNORE, Layout
from wardgraph_etl.sources.table.mapping import Column, FileRule
from wardgraph_etl.sources.table.names import (
    AGE_UNITS,
    BLOOD_PRESSURE,
    DIFFERENTIALS,
    NO,
    PRESSURES,
    TIME_UNITS,
    VAGUE_NAMES,
    YES,
    FeatureNames,
    header_is,
    name_and_unit,
    recognise_role,
)
from wardgraph_etl.spelling import name_key, unit_key


def keep_features(rule: FileRule, catalogue: Catalogue) -> None:
    """Add the features that the mapping keeps to the catalogue, and refuse a feature that is not in it."""
    tables = [rule.columns, rule.names, *(rows.columns for rows in rule.rows)]
    columns = [(name, column) for table in tables for name, column in table.items() if column.feature]
    for name, column in columns:
        if column.keep and column.feature not in catalogue:
            extend(catalogue, {str(column.feature): {"name": name, "unit": column.unit}}, "The mapping")
    for name, column in columns:
        if column.feature not in catalogue and column.feature != BLOOD_PRESSURE:
            cause = unknown("feature", str(column.feature), catalogue)
            raise InputError(f"The mapping of {name!r}: {cause} For a new feature, add keep = true and a unit.")


def lay_out(sheet: Sheet, rule: FileRule, table: str, names: FeatureNames) -> Layout:
    """Give each column the meaning that the mapping states, or else the one that its name suggests."""
    layout = Layout(sheet, rule, table)
    _read_names(layout, names)
    if rule.ids_within:
        layout.columns[layout.place_of(rule.ids_within)] = IGNORE
        layout.guessed.discard(layout.place_of(rule.ids_within))
    _read_vague_names(layout, names)
    _read_units_row(layout)
    _read_unit_columns(layout, names.catalogue)
    _prefer_the_plainer_names(layout, names)
    _read_in_context(layout)
    _derive_roles(layout)
    return layout


def measured(name: str, column: Column, names: FeatureNames) -> Column:
    """Fill in the feature and unit of a column, or of a name in a long sheet, where its name gives them."""
    found = names.recognise(name)
    unit = found.unit if found else None
    if column.feature and not (found and found.what == column.feature):
        unit = unit or name_and_unit(name)[1]
    bare, bracketed = name_and_unit(name)
    if not column.feature and not found and bracketed and name_key(bare) in DIFFERENTIALS:
        return column.model_copy(update={"feature": DIFFERENTIALS[name_key(bare)].share, "unit": bracketed})
    feature = column.feature or (found.what if found else None)
    return column.model_copy(update={"feature": feature, "unit": column.unit or unit})


def _read_names(layout: Layout, names: FeatureNames) -> None:
    rule = layout.rule
    stated = {name_key(name): column for name, column in rule.columns.items()}
    taken = {column.role for column in stated.values()} - {"diagnosis", None}
    if layout.sheet.id_place is not None or rule.row_is_stay:
        taken.add(rule.id_from_file_name or "stay")

    for place, name in enumerate(layout.sheet.header):
        column = stated.get(name_key(name))
        found = recognise_role(name)
        if place == layout.sheet.id_place:
            column = Column(role=rule.id_from_file_name)
        elif column is None:
            if not name or rule.other_columns == "ignore":
                continue
            layout.guessed.add(place)
            column = Column(role=found.what) if found else Column()
            column = IGNORE if column.role in taken else column
        elif found and not column.role and not column.feature:
            column = column.model_copy(update={"role": found.what})

        if column.role:
            unit_in_name = found.unit if found and found.unit else name_and_unit(name)[1]
            layout.columns[place] = column.model_copy(update={"unit": column.unit or unit_in_name})
        else:
            layout.columns[place] = measured(name, column, names)
        layout.columns[place] = _with_its_label(layout.columns[place], layout.sheet.label(place), names)


def _with_its_label(column: Column, label: str, names: FeatureNames) -> Column:
    """Fill in what a column's name left open from its label, such as `Age (months)` or `Creatinine, umol/L`."""
    if not label:
        return column
    found = names.recognise(label)
    if found and not column.role and column.feature in (None, found.what):
        return column.model_copy(update={"feature": found.what, "unit": column.unit or found.unit})
    stated = re.search(r"[(\[]([^()\[\]]+)[)\]]$| in (\S+)$", label)
    unit = (stated[1] or stated[2]) if stated else None
    is_a_unit = unit and (unit_key(unit) in known_units(names.catalogue) or unit.lower() in (*AGE_UNITS, *TIME_UNITS))
    return column.model_copy(update={"unit": unit}) if is_a_unit and not column.unit else column


def _read_vague_names(layout: Layout, names: FeatureNames) -> None:
    """A name such as `id` or `label` takes a role only if no other column has it."""
    for place in layout.unknown:
        role = VAGUE_NAMES.get(name_key(layout.sheet.header[place]))
        if role == "stay":
            is_wanted = not layout.has("stay", "patient") and not layout.rule.row_is_stay
        elif role == "feature":
            # Beside a column of codes, `name` could as well be the patient's.
            names_features = not layout.has("code") or any(map(names.recognise, layout.head(place)))
            is_wanted = layout.has("value") and not layout.has("feature") and names_features
        else:
            is_wanted = role is not None and not layout.has(role)
        if is_wanted:
            layout.columns[place] = Column(role=role)


def _read_units_row(layout: Layout) -> None:
    """A first row with no id and no number holds the columns' units."""
    first_row = layout.sheet.head[0] if layout.sheet.head else []
    cells = dict(enumerate(cell.strip().strip("()[]-") for cell in first_row))
    ids = [cells.get(place, "") for place in layout.places("stay") + layout.places("patient")]
    has_numbers = any(re.fullmatch(r"[-+<>\d\s.,:/]*\d", cell) for cell in cells.values())
    layout.units_row = bool(cells and ids) and not has_numbers and not any(ids)
    if not layout.units_row:
        return
    for place, column in layout.columns.items():
        if not column.unit and cells.get(place):
            layout.columns[place] = column.model_copy(update={"unit": cells[place]})


def _read_unit_columns(layout: Layout, catalogue: Catalogue) -> None:
    """Tie each column of units to its values. A `unit` that holds no unit of measure is the patient's ward."""
    header = layout.sheet.header
    owners = {name_key(name_and_unit(name)[0]): place for place, name in enumerate(header)}
    for place in layout.unknown:
        key = name_key(header[place])
        owner = owners.get(re.sub(r"(units?|uom)$", "", key), place)
        if owner != place:
            layout.unit_columns[owner] = place
            del layout.columns[place]

    measures = known_units(catalogue)
    for place in layout.guessed.intersection(layout.places("unit")):
        cells = layout.head(place)
        is_a_measure = any((unit_key(cell) in measures and not cell.isdigit()) or "/" in cell for cell in cells)
        is_needed = layout.has("value") and len(layout.places("unit")) == 1
        if name_key(header[place]) == "unit" and cells and not is_a_measure and not is_needed:
            layout.columns[place] = IGNORE if layout.has("care_unit") else Column(role="care_unit")


def _read_in_context(layout: Layout) -> None:
    """Some names mean one thing or another according to the columns beside them."""
    for place in sorted(layout.guessed.intersection(layout.columns)):
        column = layout.columns[place]
        is_at_admission = name_key(layout.sheet.header[place]).startswith("admission")
        if column.role == "weight" and layout.has("time", "date") and not layout.is_long and not is_at_admission:
            layout.columns[place] = Column(feature="weight", unit=column.unit)
        elif column.role == "code" and not layout.has("value"):
            layout.columns[place] = Column(role="diagnosis")
        elif column.feature and _holds_pressures(layout, place):
            # In German, RR is the blood pressure.
            layout.columns[place] = Column(feature=BLOOD_PRESSURE, unit=column.unit)
        elif _is_no_use(layout, place):
            del layout.columns[place]

    if layout.has("code") and not layout.has("feature"):
        for place in layout.places("code"):
            layout.columns[place] = Column(role="feature")
    _prefer_a_flag_of_death(layout)

    # In a table of outcomes and nothing else, the one time is that of the outcome.
    has_one_time = layout.has("time") != layout.has("date")
    if layout.has("outcome") and has_one_time and not (layout.is_long or layout.features or layout.has("ended_at")):
        for place in layout.guessed.intersection(layout.places("time") + layout.places("date")):
            layout.columns[place] = Column(role="ended_at", unit=layout.columns[place].unit)
    if not layout.features and (layout.has("care_unit", "diagnosis") or not _is_timed(layout)):
        for place in layout.guessed.intersection(layout.places(None)):
            del layout.columns[place]


def _holds_pressures(layout: Layout, place: int) -> bool:
    head = layout.head(place)
    slashed = sum(bool(re.match(PRESSURES, cell)) for cell in head)
    return layout.columns[place].feature in ("respiratory_rate", "systolic_bp") and slashed * 2 > len(head)


def _prefer_the_plainer_names(layout: Layout, names: FeatureNames) -> None:
    """Of two columns that name each test, read the one with more known names, unless their first rows disagree."""
    places = [place for place in layout.places("feature") if place in layout.guessed]
    if len(places) != 2:
        return
    rows = [row for row in layout.sheet.head if len(row) > max(places)]
    found = {place: [names.recognise(row[place].strip()) for row in rows] for place in places}
    worse, better = sorted(places, key=lambda place: sum(map(bool, found[place])))
    pairs = zip(found[worse], found[better], strict=True)
    if any(found[better]) and all(one is None or (other and one.what == other.what) for one, other in pairs):
        del layout.columns[worse]


def _is_timed(layout: Layout) -> bool:
    return layout.has("time", "date") or bool(layout.rule.taken_at)


def _is_no_use(layout: Layout, place: int) -> bool:
    """Say whether a guessed column cannot be what its name suggests, or cannot be a measurement."""
    column = layout.columns[place]
    if column.role == "care_unit":
        head = {cell.lower() for cell in layout.head(place)}
        return bool(head) and head <= {*YES, *NO}
    if column.role == "specimen":
        return not layout.has("value") and not layout.features
    is_unknown = not column.role and not column.feature
    return is_unknown and (layout.is_long or not _is_timed(layout))


def _prefer_a_flag_of_death(layout: Layout) -> None:
    """Of several outcomes one is read. The rest count as unknown, so that they are asked about if they disagree."""
    places = [place for place in layout.places("outcome") if place in layout.guessed]
    places.sort(key=lambda place: not header_is("says_death", layout.sheet.header[place]))
    for place in places[1:]:
        del layout.columns[place]


def _derive_roles(layout: Layout) -> None:
    rule = layout.rule
    if rule.row_is_stay:
        name = layout.sheet.name.split(".")[0]
        layout.derived["stay"] = f"({quoted(name)} || '-' || line)"
    if rule.specimen and not layout.has("specimen"):
        layout.derived["specimen"] = quoted(rule.specimen)
    if rule.taken_at and not layout.has("time", "date"):
        layout.derived["time"] = quoted(rule.taken_at)
