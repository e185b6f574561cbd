"""Ask about values whose size does not fit the feature and unit that they were taken for."""

from collections.abc import Collection

from wardgraph_etl.catalogue import Catalogue, Feature
from wardgraph_etl.sources.table.cells import Database
from wardgraph_etl.sources.table.layout import IGNORE, Choice, Layout
from wardgraph_etl.sources.table.mapping import Column
from wardgraph_etl.sources.table.names import DIFFERENTIALS, SENTINELS
from wardgraph_etl.sources.table.readings import Kind, Reading, Sizes, rows_like, rows_of
from wardgraph_etl.spelling import name_key, unit_key
from wardgraph_etl.unit_doubts import ENOUGH_VALUES, SEVERAL_STAYS, Sample, find_unit_doubts, is_nearby

# No ward's median lies this many times beyond the typical range.
_FAR = 3
# No ward has this many patients, of whom most are at a critical value of one test.
_A_WARD = 10
_LEAST_SHARE_OF_SENTINELS = 0.03
_LEAST_SHARE_OF_STAYS = 0.05
_SHORT_NAME = 4


def ask_about_values(
    db: Database, layout: Layout, readings: list[Reading], catalogue: Catalogue, settled: Collection[str]
) -> None:
    """Ask about a doubtful unit, a count taken for a share, a column that is something else, and codes for a blank."""
    readings = readings + _sizes(db, layout)
    read = [one for one in readings if one.feature in catalogue and one.sizes.median is not None and not one.reason]
    asked = _ask_about_differentials(layout, read, catalogue)

    unitless = [reading for reading in read if not reading.unit and reading not in asked]
    is_in_si_units = any(_is_molar(one.unit) and not _is_molar(catalogue[str(one.feature)].unit) for one in read)
    samples = [_sample(reading, catalogue) for reading in unitless]
    for reading, sample, doubt in zip(unitless, samples, find_unit_doubts(samples, settled), strict=True):
        feature = sample.feature
        if doubt:
            units = [feature.unit] * doubt.own_is_believable + doubt.units
            text = f"{reading.name!r} states no unit, and its median of {sample.median:.4g} fits {' or '.join(units)}"
            _ask_for_a_unit(layout, reading, text, units, doubt.proposal)
        elif feature.id not in settled:
            if is_in_si_units:
                _ask_about_si_units(layout, reading, sample)
            _ask_about_mixed_units(db, layout, reading, sample)
            if not reading.stated.feature:
                _ask_if_it_is_something_else(db, layout, reading, sample)

    for reading in read:
        if reading.unit and not reading.stated.unit and not reading.kind.unit:
            _ask_about_a_stated_unit(layout, reading, _sample(reading, catalogue))
    if layout.rule.blanks is None:
        _ask_about_sentinels(db, layout, read, catalogue)


def _sample(reading: Reading, catalogue: Catalogue) -> Sample:
    return Sample(catalogue[str(reading.feature)], reading.sizes.median or 0, reading.sizes.values, reading.sizes.stays)


def _sizes(db: Database, layout: Layout) -> list[Reading]:
    """Return the height and weight at admission as readings, since their units are doubted in the same way."""
    readings = []
    for role in ("height", "weight"):
        for place in layout.places(role):
            has_no_unit = f"c{layout.unit_columns[place]} IS NULL" if place in layout.unit_columns else "true"
            [(median, stays)] = db.execute(f"""
                SELECT median(size), count(*) FROM (
                    SELECT DISTINCT stay, patient, number(c{place}) AS size FROM {layout.table}
                    WHERE left_out IS NULL AND {has_no_unit}
                ) WHERE size > 0 AND size NOT IN {tuple(SENTINELS)}
            """).fetchall()
            column = layout.columns[place]
            stated = Column() if place in layout.guessed else Column(feature=role, unit=column.unit)
            name = layout.sheet.header[place]
            sizes = Sizes(median, values=stays, stays=stays)
            readings.append(Reading(place, Kind(), sizes, name=name, stated=stated, feature=role, unit=column.unit))
    return readings


def _ask(layout: Layout, reading: Reading, text: str, choice: Choice) -> None:
    places = [reading.place] if reading.section == "columns" else []
    layout.ask(f"{layout.sheet.name}: {text}", places)
    layout.choices[reading.section, reading.name] = choice


def _ask_for_a_unit(layout: Layout, reading: Reading, text: str, units: list[str], proposal: str | None) -> None:
    def answer(unit: str) -> Column:
        column = layout.columns[reading.place] if reading.section == "columns" else Column(feature=reading.feature)
        return column.model_copy(update={"unit": unit})

    choice = Choice([answer(unit) for unit in units], answer(proposal) if proposal else None)
    _ask(layout, reading, f"{text}. Give its unit.", choice)


def _ask_about_differentials(layout: Layout, readings: list[Reading], catalogue: Catalogue) -> list[Reading]:
    """Ask about bare names such as `Neut`, if any of them is not of the size of a share, and return those asked."""
    bare = [
        (reading, twins)
        for reading in readings
        if (twins := DIFFERENTIALS.get(name_key(reading.name)))
        and not (reading.unit or reading.stated.feature or reading.by_code)
    ]
    if all(catalogue[twins.share].is_typical(reading.sizes.median or 0) for reading, twins in bare):
        return []
    for reading, twins in bare:
        answers = [Column(feature=feature, unit=catalogue[feature].unit) for feature in twins]
        text = (
            f"is {reading.name!r}, with a median of {reading.sizes.median:.4g}, a share or a count? Give its feature."
        )
        _ask(layout, reading, text, Choice(answers))
    return [reading for reading, _ in bare]


def _is_molar(unit: str | None) -> bool:
    return unit_key(unit or "") in ("mmol/l", "umol/l")


def _ask_about_si_units(layout: Layout, reading: Reading, sample: Sample) -> None:
    """Beside a creatinine in umol/L, a haemoglobin of 8 may as well be in mmol/L as in g/dL."""
    feature = sample.feature
    units = [unit for unit in feature.conversions if _is_molar(unit) and unit not in feature.rare]
    fitting = [unit for unit in units if feature.is_typical(feature.convert(sample.median, unit))]
    if fitting and not _is_molar(feature.unit):
        text = f"{reading.name!r} states no unit, others are in SI units, and it fits {feature.unit} or {fitting[0]}"
        _ask_for_a_unit(layout, reading, text, [feature.unit, *fitting], None)


def _ask_about_mixed_units(db: Database, layout: Layout, reading: Reading, sample: Sample) -> None:
    """Ask if some stays are critical throughout, in a way that a unit of quite another size explains."""
    feature = sample.feature
    units = [unit for unit in feature.conversions if unit not in (*feature.rare, *feature.recognised)]
    units = [unit for unit in units if not is_nearby(unit, feature)]
    if not units or sample.stays < SEVERAL_STAYS:
        return
    medians = db.execute(f"""
        SELECT median(number(c{reading.place})) FROM {layout.table}
        WHERE left_out IS NULL AND {rows_like(db, layout, reading)} GROUP BY stay, patient
    """).fetchall()
    odd = [median for (median,) in medians if median is not None and not feature.is_typical(median)]
    odd = [median for median in odd if _is_critical(feature, median) or not feature.is_believable(median)]
    for unit in units:
        stays = sum(feature.is_typical(feature.convert(median, unit)) for median in odd)
        if stays > 1 and stays >= _LEAST_SHARE_OF_STAYS * len(medians):
            text = (
                f"{reading.name!r} states no unit, and fits {unit} in {stays} stays but {feature.unit} in others. "
                "Give a column of units, or a rule in `rows`, or else one unit for all."
            )
            _ask(layout, reading, text, Choice([Column(feature=feature.id, unit=feature.unit)]))
            return


def _ask_if_it_is_something_else(db: Database, layout: Layout, reading: Reading, sample: Sample) -> None:
    """A short name has other meanings: `hr` may be the hour, and `pt` the patient."""
    feature = sample.feature
    if not feature.typical or feature.is_typical(sample.median) or len(name_key(reading.name)) > _SHORT_NAME:
        return
    low, high = feature.typical
    is_far = not (low / _FAR if low > 0 else low * _FAR) <= sample.median <= high * _FAR
    if reading.section == "columns" and _counts_up(db, layout, reading.place):
        doubt = "counts up by one"
    elif is_far and sample.values >= ENOUGH_VALUES and sample.stays >= _A_WARD:
        doubt = f"has a median of {sample.median:.4g}"
    else:
        return
    text = f'{reading.name!r} {doubt}, so it may not be {feature.id}. Set it to "{feature.id}", or to what it is.'
    _ask(layout, reading, text, Choice([Column(feature=feature.id), IGNORE]))


def _counts_up(db: Database, layout: Layout, place: int) -> bool:
    [(steps, steps_of_one)] = db.execute(f"""
        SELECT count(step), count(*) FILTER (step = 1) FROM (
            SELECT number(c{place}) - lag(number(c{place})) OVER (PARTITION BY stay, patient ORDER BY line) AS step
            FROM {layout.table} WHERE left_out IS NULL
        )
    """).fetchall()
    return bool(steps >= 2 and steps_of_one > 0.8 * steps)


def _ask_about_a_stated_unit(layout: Layout, reading: Reading, sample: Sample) -> None:
    """Ask about the unit in a name, if it would make most of a ward critically ill and another would not."""
    feature = sample.feature
    if sample.stays < _A_WARD or not feature.conversion(str(reading.unit)):
        return
    median = feature.convert(sample.median, str(reading.unit))
    others = [unit for unit in (feature.unit, *feature.conversions) if unit not in feature.rare]
    fitting = [unit for unit in others if feature.is_typical(feature.convert(sample.median, unit))]
    if fitting and _is_critical(feature, median) and not feature.is_typical(median):
        text = f"in {reading.unit}, most values of {reading.name!r} are critical, and they fit {' or '.join(fitting)}"
        _ask_for_a_unit(layout, reading, text, [str(reading.unit), *fitting], None)


def _is_critical(feature: Feature, value: float) -> bool:
    is_low = feature.critical_low is not None and value <= feature.critical_low
    return is_low or (feature.critical_high is not None and value >= feature.critical_high)


def _ask_about_sentinels(db: Database, layout: Layout, readings: list[Reading], catalogue: Catalogue) -> None:
    """Ask about a number like 999 that comes too often, where it is a possible value and so would be stored."""
    at_risk: dict[int, list[Reading]] = {}
    for reading in readings:
        feature = catalogue[str(reading.feature)]
        low, high = feature.possible
        if reading.stated.blanks is None and any(
            low <= number <= high and not feature.is_typical(number) for number in SENTINELS if abs(number) > 10
        ):
            at_risk.setdefault(reading.place, []).append(reading)

    texts = tuple(f"{number}{zeros}" for number in SENTINELS if abs(number) > 10 for zeros in ("", ".0"))
    for place, own in at_risk.items():
        name = layout.cell("feature") if layout.columns[place].role == "value" else "NULL::TEXT"
        found = db.execute(f"""
            SELECT {name}, c{place}, count(*) FROM {layout.table}
            WHERE c{place} IN {texts} AND left_out IS NULL AND {rows_of(db, layout, own)} GROUP BY 1, 2 ORDER BY 3 DESC
        """).fetchall()
        for spelling, text, count in found:
            values = sum(reading.sizes.values for reading in own if reading.kind.name == spelling)
            if count > 1 and count > _LEAST_SHARE_OF_SENTINELS * values:
                layout.ask(
                    f"{layout.sheet.name}: {spelling or layout.sheet.header[place]!r} holds {text} {count} times. If "
                    f'that means "no value", set blanks = ["{text}"], and otherwise blanks = [].',
                    key="blanks",
                )
                return
