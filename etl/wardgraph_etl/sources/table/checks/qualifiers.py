"""Ask about each column that is not read, but may change what a row means."""

import re

from wardgraph_etl.catalogue import Catalogue
from wardgraph_etl.sources.table.cells import Database, listed
from wardgraph_etl.sources.table.codes import outcome_of, outcome_sql
from wardgraph_etl.sources.table.layout import IGNORE, Layout
from wardgraph_etl.sources.table.mapping import Column
from wardgraph_etl.sources.table.moments import shows_dates
from wardgraph_etl.sources.table.names import NO, STATISTICS, STATUSES, YES, header_is, specimen_kind
from wardgraph_etl.sources.table.readings import Reading, is_of_blood, rows_of
from wardgraph_etl.sources.table.rows import commonest_cells
from wardgraph_etl.spelling import name_key

# A column with more different texts than this holds remarks, and not categories.
_MOST_CATEGORIES = 200
_MOST_NAMED = 8


def ask_about_qualifiers(
    db: Database, layout: Layout, layouts: list[Layout], readings: list[Reading], catalogue: Catalogue
) -> None:
    """Look for another outcome, time, specimen, status or unit among a sheet's unknown columns."""
    read = [reading for reading in readings if reading.feature and reading.sizes.values and not reading.reason]
    in_rules = {layout.place_of(name) for rows in layout.rule.rows for name in rows.where}
    for place in layout.unknown:
        is_ruled = place in in_rules
        is_asked = bool(read) and (
            _ask_about_time(layout, place)
            or _ask_about_flag(db, layout, place, is_ruled)
            or _ask_about_words(db, layout, place, read, catalogue, is_ruled)
        )
        if not is_asked and not is_ruled:
            _ask_about_outcome(db, layout, layouts, place)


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


def _ask_about_time(layout: Layout, place: int) -> bool:
    """Without its report time, a value would count before anyone knew it."""
    header = layout.sheet.header[place]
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
    head = " ".join(layout.head(place))
    holds_only_numbers = bool(head) and not re.search(r"[^\W\d]", re.sub("NaN?", "", head))
    if holds_only_numbers and not is_a_status:
        return False

    def texts_beside(readings: list[Reading]) -> list[str]:
        return commonest_cells(db, layout, f"c{place}", rows_of(db, layout, readings), _MOST_CATEGORIES + 1)

    texts = texts_beside(read)
    doubtful = [text for text in texts if text.lower() in STATUSES["withdrawn"]]
    if is_a_status and not is_ruled:
        doubtful = [text for text in texts if text.lower() not in STATUSES["standing"]]
    if texts and not is_ruled and all(text.lower() in STATISTICS for text in texts):
        doubtful = texts
    if doubtful:
        _ask_for_a_rule(layout, place, doubtful)
        return True
    if is_a_status or len(texts) > _MOST_CATEGORIES:
        return is_a_status

    if not layout.has("specimen"):
        of_blood = [reading for reading in read if is_of_blood(reading) and not reading.by_code]
        if fluids := [text for text in texts_beside(of_blood) if specimen_kind(text) == "other"]:
            layout.ask_if(place, f"holds {_listed(fluids)}, so some values may not be from blood", "specimen")
            return True

    if layout.is_long and not layout.has("unit"):
        features = [catalogue[str(reading.feature)] for reading in read if reading.feature in catalogue]
        units = [text for text in texts if any(feature.conversion(text) for feature in features)]
        if len(units) * 2 > len(texts):
            layout.ask_if(place, f"holds {_listed(units)}, which may be the values' units", "unit")
            return True
    return False


def _ask_about_outcome(db: Database, layout: Layout, layouts: list[Layout], place: int) -> None:
    """Ask about a column that looks like an outcome, unless it agrees with the one that is read."""
    header = layout.sheet.header[place]
    with_outcomes = [other for other in layouts if other.has("outcome")]
    if any(not other.is_guessed("outcome") for other in with_outcomes):
        return
    is_of_the_stay = any(header_is("about_the_stay", other.header("outcome")) for other in with_outcomes)
    is_named_so = header_is("an_outcome", header) and not header_is("not_an_outcome", header)

    if header_is("follow_up", header) and layout.has("outcome") and not is_of_the_stay:
        doubt = f"{header!r} suggests that {layout.header('outcome')!r} may count deaths after the stay"
    elif not is_named_so or not commonest_cells(db, layout, f"c{place}", most=1):
        return
    elif shows_dates(layout, [place]):
        if not any(other.has("died_at") for other in layouts) and not is_of_the_stay:
            layout.ask_if(place, "may be the date of death", "died_at")
        return
    elif not with_outcomes:
        if not layout.has("died_at") or _disagrees(db, layout, place, f"filled({layout.cell('died_at')}) NOT NULL"):
            layout.ask_if(place, "may say how the stay ended", "outcome")
        return
    elif layout.has("outcome") and _disagrees(db, layout, place, f"{outcome_sql(db, layout)} = 'death'"):
        doubt = f"{layout.header('outcome')!r} and {header!r} disagree on who died"
    else:
        return

    places = [*layout.places("outcome"), place]
    layout.ask(
        f'{layout.sheet.name}: {doubt}. Set the column that means death in this stay to "outcome", '
        'or else set both to "ignore".',
        places,
    )
    for one in places:
        layout.offer(one, Column(role="outcome"), IGNORE)


def _disagrees(db: Database, layout: Layout, place: int, died: str) -> bool:
    """Say whether a column differs on who died from `died`, which is SQL for what is read."""
    other = outcome_of(db, f"c{place}", layout.sheet.header[place], {})
    differs = f"(({died}) IS TRUE) <> (({other} = 'death') IS TRUE)"
    return bool(commonest_cells(db, layout, f"c{place}", f"({differs})", most=1))
