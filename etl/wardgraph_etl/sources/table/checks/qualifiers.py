"""Ask about each column that is not read, but may change what a measurement means."""

from wardgraph_etl.catalogue import Catalogue
from wardgraph_etl.sources.table.cells import Database, listed
from wardgraph_etl.sources.table.layout import IGNORE, Layout
from wardgraph_etl.sources.table.moments import shows_dates
from wardgraph_etl.sources.table.names import (
    NO,
    STATUSES,
    VENOUS_FEATURES,
    YES,
    header_is,
    is_no_measurement,
    specimen_kind,
)
from wardgraph_etl.sources.table.readings import Reading, is_of_blood, rows_of
from wardgraph_etl.sources.table.rows import commonest_cells
from wardgraph_etl.spelling import name_key

# A column with more different texts than this holds remarks, and not categories.
_MOST_CATEGORIES = 200
_MOST_KINDS = 20
# A column that tells rows apart does so all through its table.
_ROWS_TO_COMPARE = 200_000
_LEAST_SHARE_TOLD_APART = 0.05
_MOST_NAMED = 8


def ask_about_qualifiers(db: Database, layout: Layout, readings: list[Reading], catalogue: Catalogue) -> None:
    """Look for another time, specimen, status or unit among the unknown columns beside a sheet's measurements."""
    read = [reading for reading in readings if reading.feature and reading.sizes.values and not reading.reason]
    if not read:
        return
    _ask_about_titles(layout, read)
    in_rules = {layout.place_of(name) for rows in layout.rule.rows for name in rows.where}
    for place in layout.unknown:
        is_ruled = place in in_rules
        is_judged = (
            _ask_about_time(db, layout, place)
            or _ask_about_flag(db, layout, place, is_ruled)
            or _ask_about_words(db, layout, place, read, catalogue, is_ruled)
        )
        if not is_judged and not is_ruled:
            _ask_about_what_tells_rows_apart(db, layout, place, read)


def _is_misread(reading: Reading, specimen: str | None) -> bool:
    """Say whether a reading would be wrong for values from that kind of specimen."""
    if specimen == "venous":
        return reading.feature in VENOUS_FEATURES and not reading.by_code
    return specimen == "other" and is_of_blood(reading) and not reading.by_code


def _ask_about_titles(layout: Layout, read: list[Reading]) -> None:
    """The name of a file or sheet, or a line above its header, may be all that says that its tests are of urine."""
    if layout.has("specimen"):
        return
    for title in (layout.sheet.name, *layout.sheet.titles):
        if any(_is_misread(reading, specimen_kind(title)) for reading in read if not reading.stated.feature):
            layout.ask(
                f"{layout.sheet.name}: {title[:80]!r} suggests that some of its tests are not of arterial or ordinary "
                'blood. Set specimen = "other" or "venous" for the table, or "blood" with any such columns ignored.',
                key="specimen",
            )
            return


def _ask_about_what_tells_rows_apart(db: Database, layout: Layout, place: int, read: list[Reading]) -> None:
    """If rows give one stay different values for one time, a column in which they differ may say what each is."""
    texts = [] if layout.holds_only_numbers(place) else commonest_cells(db, layout, f"c{place}")
    if not 1 < len(texts) <= _MOST_KINDS:
        return
    differs = " OR ".join(f"min(c{one}) < max(c{one})" for one in sorted({reading.place for reading in read}))
    [(share,)] = db.execute(f"""
        SELECT avg(is_told_apart::INT) FROM (
            SELECT (({differs}) AND min(c{place}) < max(c{place})) IS TRUE AS is_told_apart
            FROM (FROM {layout.table} LIMIT {_ROWS_TO_COMPARE})
            WHERE left_out IS NULL AND {rows_of(db, layout, read)}
            GROUP BY stay, patient, {", ".join(map(layout.cell, ("time", "date", "feature", "code", "reported_at")))}
        )
    """).fetchall()
    if (share or 0) >= _LEAST_SHARE_TOLD_APART:
        _ask_for_a_rule(layout, place, texts)


def _ask_for_a_rule(layout: Layout, place: int, texts: list[str]) -> None:
    layout.ask(
        f"{layout.sheet.name}: {layout.named([place])} holds {_listed(texts)}, which may mark values that are not "
        'sound measurements. Leave those rows out with a rule in `rows`, or set the column to "ignore".',
        [place],
        "rows",
    )
    layout.offer(place, IGNORE)


def _listed(texts: list[str]) -> str:
    return ", ".join(map(repr, texts[:_MOST_NAMED]))


def _ask_about_time(db: Database, layout: Layout, place: int) -> bool:
    """Without its report time a value would count before anyone knew it, and without its zone at another hour."""
    header = layout.sheet.header[place]
    if header_is("a_time_zone", header) and not layout.rule.timezone:
        if zones := commonest_cells(db, layout, f"c{place}"):
            layout.ask(
                f"{layout.sheet.name}: {header!r} holds {_listed(zones)}, but times are read in one zone for a table. "
                "Set that table's `timezone`, or write each time with its offset.",
                [place],
                "timezone",
            )
        return True
    if not shows_dates(layout, [place]):
        return False
    if header_is("a_report_time", header) and not layout.has("reported_at"):
        layout.ask_if(place, "may say when values became known", "reported_at")
    elif header_is("a_measurement_time", header) and layout.is_guessed("time"):
        layout.ask_if(place, f"may say when values were measured, and not {layout.header('time')!r}", "time")
    else:
        return False
    return True


def _ask_about_flag(db: Database, layout: Layout, place: int, is_ruled: bool) -> bool:
    """Ask about a column such as `error` or `valid`, unless every row is marked as sound."""
    header = layout.sheet.header[place]
    if not header_is("a_flag_of_error", header):
        return False
    is_of_validity = "valid" in name_key(header) and "invalid" not in name_key(header)
    is_marked = f"NOT list_contains({listed(YES if is_of_validity else NO)}, word(c{place}))"
    if not is_ruled and (texts := commonest_cells(db, layout, f"c{place}", is_marked)):
        _ask_for_a_rule(layout, place, texts)
    return True


def _ask_about_words(
    db: Database, layout: Layout, place: int, read: list[Reading], catalogue: Catalogue, is_ruled: bool
) -> bool:
    """Ask about a column whose cells name other fluids, statuses or units, whatever it is called."""
    header = layout.sheet.header[place]
    is_a_status = layout.is_long and header_is("a_status", header) and not header_is("of_a_person", header)
    if layout.holds_only_numbers(place) and not is_a_status:
        return False

    def texts_beside(readings: list[Reading]) -> list[str]:
        return commonest_cells(db, layout, f"c{place}", rows_of(db, layout, readings), _MOST_CATEGORIES + 1)

    texts = texts_beside(read)
    doubtful = [text for text in texts if text.lower() in STATUSES["withdrawn"]]
    if is_a_status and not is_ruled:
        doubtful = [text for text in texts if text.lower() not in STATUSES["standing"]]
    if not doubtful and not is_ruled:
        doubtful = [text for text in texts if is_no_measurement(text)]
    if doubtful:
        _ask_for_a_rule(layout, place, doubtful)
        return True
    if is_a_status or len(texts) > _MOST_CATEGORIES:
        return is_a_status

    unread_specimens = set() if layout.has("specimen") else {specimen_kind(text) for text in texts}
    for kind in unread_specimens:
        misread = [reading for reading in read if _is_misread(reading, kind)]
        if fluids := [text for text in texts_beside(misread) if specimen_kind(text) == kind]:
            layout.ask_if(place, f"holds {_listed(fluids)}, which may say what a test was made on", "specimen")
            return True

    if layout.is_long and not layout.has("unit"):
        features = [catalogue[str(reading.feature)] for reading in read if reading.feature in catalogue]
        units = [text for text in texts if any(feature.conversion(text) for feature in features)]
        if len(units) * 2 > len(texts):
            layout.ask_if(place, f"holds {_listed(units)}, which may be the values' units", "unit")
            return True
    return False
