"""Decide the feature and unit of each kind of value in a sheet, from its name, code, unit and specimen."""

from dataclasses import dataclass, field, replace

from wardgraph_cypher.errors import InputError
from wardgraph_etl.catalogue import blood_tests
from wardgraph_etl.loss_causes import NOT_BLOOD
from wardgraph_etl.sources.table.cells import Database, quoted
from wardgraph_etl.sources.table.guessing import measured
from wardgraph_etl.sources.table.layout import IGNORE, Choice, Layout, Section
from wardgraph_etl.sources.table.mapping import Column
from wardgraph_etl.sources.table.names import (
    DIFFERENTIALS,
    LOINC_CODE,
    VENOUS_FEATURES,
    FeatureNames,
    name_and_unit,
    specimen_kind,
)
from wardgraph_etl.sources.table.rows import chosen_reason, matches
from wardgraph_etl.spelling import name_key
from wardgraph_etl.staging import BY_THE_MAPPING

MOST_NAMES = 100_000
_MOST_NAMED = 15


@dataclass(frozen=True)
class Kind:
    """What sets some of a column's values apart: the cells beside them, and the mapping's `rule` for their rows."""

    name: str | None = None
    code: str | None = None
    unit: str | None = None
    specimen: str | None = None
    rule: int | None = None


@dataclass(frozen=True)
class Sizes:
    """The median of some values, how many there are, and how many stays have them."""

    median: float | None
    values: int
    stays: int


@dataclass(frozen=True)
class Reading:
    """How the values of one kind in one column are staged.

    `name` is the column's, or the one that the rows have in a long sheet, and `stated` is what the mapping says of it
    in its `section`. `reason` is why the values are left out. `by_code` says that a LOINC code gave the feature.
    """

    place: int
    kind: Kind
    sizes: Sizes
    section: Section = "columns"
    name: str = ""
    stated: Column = field(default_factory=Column)
    feature: str | None = None
    unit: str | None = None
    reason: str | None = None
    by_code: bool = False


def kind_sql(db: Database, layout: Layout, place: int) -> dict[str, str]:
    """Return SQL for each field of `Kind` that can differ between the rows of a column."""
    fields = {}
    if layout.columns[place].role == "value":
        fields["name"] = layout.cell("feature")
        if layout.has("code"):
            fields["code"] = f"filled({layout.cell('code')})"
    if place in layout.unit_columns:
        fields["unit"] = f"filled(c{layout.unit_columns[place]})"
    if layout.has("specimen"):
        fields["specimen"] = f"filled({layout.cell('specimen')})"
    cases = [
        f"WHEN {matches(db, layout, rows)} THEN {number}"
        for number, rows in enumerate(layout.rule.rows)
        if place in map(layout.place_of, rows.columns)
    ]
    if cases:
        fields["rule"] = f"CASE {' '.join(cases)} END"
    return fields


def find_readings(db: Database, layout: Layout, names: FeatureNames) -> list[Reading]:
    """Return a reading for each kind of value in the sheet, and ask about codes and specimens that are in doubt."""
    stated_names = {name_key(name): column for name, column in layout.rule.names.items()}
    readings = []
    for place in layout.measures:
        for reading in _survey(db, layout, place):
            if layout.columns[place].role == "value":
                reading = _read_name(layout, reading, stated_names, names)
            else:
                reading = _read_column(layout, reading)
            reading = _follow_rule(layout, reading)
            reading = _tell_low_from_litres(layout, reading, names)
            reading = _tell_count_from_share(reading, names)
            readings.append(_follow_specimen(layout, reading))

    _ask_about_specimens(layout, readings)
    _ask_about_codes(layout, readings)
    unknown = [reading for reading in readings if reading.section == "names" and not reading.feature]
    unknown.sort(key=lambda reading: -reading.sizes.values)
    layout.unknown_names = list(dict.fromkeys(reading.name for reading in unknown if not reading.reason))
    return readings


def _survey(db: Database, layout: Layout, place: int) -> list[Reading]:
    """Return an undecided reading for each kind of value in a column."""
    fields = kind_sql(db, layout, place)
    is_long = layout.columns[place].role == "value"
    found = db.execute(f"""
        SELECT {", ".join(fields.get(name, "NULL") for name in Kind.__dataclass_fields__)},
            approx_quantile(read, 0.5), count(read), count(DISTINCT coalesce(stay, patient)) FILTER (read NOT NULL)
        FROM (
            SELECT *, CASE WHEN left_out IS NULL THEN number(c{place}) END AS read
            FROM {layout.table} WHERE {is_long} OR filled(c{place}) NOT NULL
        )
        GROUP BY 1, 2, 3, 4, 5 ORDER BY min(line) LIMIT {MOST_NAMES + 1}
    """).fetchall()
    if len(found) > MOST_NAMES:
        raise InputError(f"{layout.sheet.name} is over the limit of {MOST_NAMES:,} different feature names and units.")
    return [Reading(place, Kind(*row[:5]), Sizes(*row[5:])) for row in found]


def _read_column(layout: Layout, reading: Reading) -> Reading:
    column = layout.columns[reading.place]
    name = layout.sheet.header[reading.place]
    stated = {name_key(key): value for key, value in layout.rule.columns.items()}.get(name_key(name), Column())
    unit = reading.kind.unit or column.unit
    reason = chosen_reason(column.leave_out)
    return replace(reading, name=name, stated=stated, feature=column.feature, unit=unit, reason=reason)


def _read_name(layout: Layout, reading: Reading, stated_names: dict[str, Column], names: FeatureNames) -> Reading:
    """Read a row of a long sheet by what the mapping says of its code or name, else by its code, else by its name."""
    kind = reading.kind
    spellings = [spelling for spelling in (kind.code, kind.name) if spelling]
    if not spellings:
        return replace(reading, section="names", unit=kind.unit, reason="no name")

    keys = [name_key(spelling.removesuffix(".0")) for spelling in spellings] + list(map(name_key, spellings))
    stated = next((stated_names[key] for key in keys if key in stated_names), Column())
    if stated.role in ("height", "weight"):
        stated = Column(feature=stated.role, unit=stated.unit)
    name = spellings[-1]
    column = measured(name, stated, names)
    coded = None if stated.feature else names.by_code(spellings[0])
    return replace(
        reading,
        section="names",
        name=name,
        stated=stated,
        feature=coded or column.feature,
        unit=kind.unit or column.unit or layout.columns[reading.place].unit,
        reason=BY_THE_MAPPING if stated.role == "ignore" else chosen_reason(stated.leave_out),
        by_code=coded is not None,
    )


def _follow_rule(layout: Layout, reading: Reading) -> Reading:
    """Apply the mapping's rule for the rows in which a column means something else."""
    if reading.kind.rule is None:
        return reading
    columns = layout.rule.rows[reading.kind.rule].columns
    stated = next(column for name, column in columns.items() if layout.place_of(name) == reading.place)
    unit = stated.unit if stated.feature or stated.unit else reading.unit
    feature = stated.feature or reading.feature
    return replace(reading, stated=stated, feature=feature, unit=unit, reason=chosen_reason(stated.leave_out))


def _tell_low_from_litres(layout: Layout, reading: Reading, names: FeatureNames) -> Reading:
    """In `118 L` the letter flags a low value, unless the feature is one that can be in litres."""
    feature = names.catalogue.get(reading.feature or "")
    if reading.kind.unit != "L" or not feature or feature.conversion("L"):
        return reading
    in_name = names.recognise(reading.name)
    unit = reading.stated.unit or (in_name.unit if in_name else None) or layout.columns[reading.place].unit
    return replace(reading, unit=unit)


def _tell_count_from_share(reading: Reading, names: FeatureNames) -> Reading:
    """A name such as `Neutrophils` leaves it to the unit to say which it is."""
    twins = DIFFERENTIALS.get(name_key(name_and_unit(reading.name)[0]))
    if twins and reading.unit and not reading.stated.feature and not reading.by_code:
        for feature in twins:
            if names.catalogue[feature].conversion(reading.unit):
                return replace(reading, feature=feature)
    return reading


def _follow_specimen(layout: Layout, reading: Reading) -> Reading:
    """A shipped blood test is only ever of blood. A feature that the user added may be of anything."""
    specimen = _specimen(layout, reading)
    if reading.reason or not is_of_blood(reading):
        return reading
    if specimen == "venous":
        return replace(reading, feature=VENOUS_FEATURES.get(str(reading.feature), reading.feature))
    return replace(reading, reason=NOT_BLOOD) if specimen == "other" else reading


def is_of_blood(reading: Reading) -> bool:
    """Say whether a reading's feature is one that must not come from urine or another fluid."""
    return reading.feature in blood_tests()


def _specimen(layout: Layout, reading: Reading) -> str | None:
    text = reading.kind.specimen
    if text is None:
        return layout.rule.specimen or "blood"
    if not layout.places("specimen"):
        return text
    for kind, texts in layout.rule.specimens.items():
        if name_key(text) in map(name_key, texts):
            return kind
    return specimen_kind(text)


def _ask_about_specimens(layout: Layout, readings: list[Reading]) -> None:
    read = [reading for reading in readings if reading.sizes.values and not reading.reason and is_of_blood(reading)]
    unknown = dict.fromkeys(reading.kind.specimen for reading in read if _specimen(layout, reading) is None)
    if unknown:
        layout.ask(
            f"{layout.sheet.name}: what is the specimen where {layout.header('specimen')!r} holds "
            f"{', '.join(map(repr, list(unknown)[:_MOST_NAMED]))}? List each under blood, venous or other in "
            '`specimens`, or set the column to "ignore".',
            layout.places("specimen"),
            "specimens",
        )


def _ask_about_codes(layout: Layout, readings: list[Reading]) -> None:
    """Ask about a known name with a LOINC code that the catalogue lacks. It may be that test in another fluid."""
    for reading in readings:
        code = reading.kind.code
        is_read_by_name = reading.feature and not (reading.by_code or reading.stated.feature or reading.reason)
        if (
            is_read_by_name
            and reading.sizes.values
            and code
            and LOINC_CODE.fullmatch(code)
            and not reading.kind.specimen
        ):
            layout.ask(
                f"{layout.sheet.name}: {reading.name!r} has the code {code}, which is not one of {reading.feature}. "
                f'Under `names`, set the code to "{reading.feature}" if it is that test, or to "ignore".'
            )
            layout.choices["names", code] = Choice([Column(feature=reading.feature), IGNORE])


def rows_like(db: Database, layout: Layout, reading: Reading) -> str:
    """Return SQL for whether a row holds a value of exactly this reading's kind."""
    conditions = [f"c{reading.place} NOT NULL"]
    for part, sql in kind_sql(db, layout, reading.place).items():
        value = getattr(reading.kind, part)
        conditions.append(f"({sql})::TEXT IS NOT DISTINCT FROM {quoted(None if value is None else str(value))}")
    return " AND ".join(conditions)


def rows_of(db: Database, layout: Layout, readings: list[Reading]) -> str:
    """Return SQL for whether a row holds a value under the name of any of these readings."""
    conditions = []
    for place in sorted({reading.place for reading in readings}):
        condition = f"c{place} NOT NULL"
        fields = kind_sql(db, layout, place) if layout.columns[place].role == "value" else {}
        for part in sorted({"name", "code"}.intersection(fields)):
            texts = {getattr(reading.kind, part) or "" for reading in readings if reading.place == place}
            condition += f" AND coalesce({fields[part]}, '') IN ({', '.join(map(quoted, sorted(texts)))})"
        conditions.append(f"({condition})")
    return f"({' OR '.join(conditions) or 'false'})"
