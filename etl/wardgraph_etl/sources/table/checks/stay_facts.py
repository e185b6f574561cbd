"""Ask about each column that is not read, but may hold a stay's outcome, times or age."""

import re
from collections.abc import Sequence

from wardgraph_etl.sources.table.cells import Database, listed
from wardgraph_etl.sources.table.codes import outcome_of, outcome_sql
from wardgraph_etl.sources.table.layout import IGNORE, Layout
from wardgraph_etl.sources.table.mapping import Column
from wardgraph_etl.sources.table.moments import shows_dates
from wardgraph_etl.sources.table.names import OUTCOMES, header_is
from wardgraph_etl.sources.table.rows import commonest_cells
from wardgraph_etl.spelling import name_key

_AGE = re.compile(r"(?<![a-zA-Z])(age|AGE|[Aa]lter)(?![a-z])|Age(?![a-z])")


def ask_about_stay_facts(db: Database, layout: Layout, layouts: Sequence[Layout], is_new_dataset: bool) -> None:
    """Look among a sheet's unknown columns for what the load lacks, and for outcomes that contradict its own."""

    def lacks(*roles: str) -> bool:
        return not any(other.has(*roles) for other in layouts)

    in_rules = {layout.place_of(name) for rows in layout.rule.rows for name in rows.where}
    for place in sorted(set(layout.unknown) - in_rules):
        header = layout.sheet.header[place]
        is_dated = shows_dates(layout, [place])
        if is_dated and lacks("admitted_at") and _may_be_the_start(layout, header, is_new_dataset):
            layout.ask_if(place, "may say when the stay began", "admitted_at")
        elif is_dated and lacks("ended_at") and header_is("an_end", header) and not layout.measures:
            layout.ask_if(place, "may say when the stay ended", "ended_at")
        elif lacks("ended_at") and not lacks("died_at") and header_is("a_length_of_stay", header):
            layout.ask_if(place, "may show whether a death came in the stay", "ended_at")
            layout.offer(place, Column(role="ended_at", unit="days"), IGNORE)
        elif is_new_dataset and lacks("age", "born_at") and _AGE.search(header) and layout.head(place):
            layout.ask_if(place, "may be the age, by which children are told from adults", "age")
        else:
            _ask_about_outcome(db, layout, layouts, place, is_dated)
    _ask_about_labelled_outcome(layout)


def _may_be_the_start(layout: Layout, header: str, is_new_dataset: bool) -> bool:
    if header_is("an_admission", header):
        return is_new_dataset or not layout.measures
    has_another_meaning = any(header_is(kind, header) for kind in ("an_end", "an_outcome", "a_birth"))
    return is_new_dataset and not layout.measures and not has_another_meaning


def _ask_about_labelled_outcome(layout: Layout) -> None:
    """A file of Stata or SPSS may say in a column's label that its deaths are those of a whole follow-up."""
    for place in layout.guessed.intersection(layout.places("outcome")):
        label = layout.sheet.label(place)
        if header_is("follow_up", label) or header_is("a_period", label):
            layout.ask_if(place, f"is labelled {label!r}, so it may count deaths after the stay", "outcome")


def _ask_about_outcome(db: Database, layout: Layout, layouts: Sequence[Layout], place: int, is_dated: bool) -> None:
    """Ask about a column that looks like an outcome, by its name or its words, unless it agrees with the one read."""
    header = layout.sheet.header[place]
    with_outcomes = [other for other in layouts if other.has("outcome")]
    if any(not other.is_guessed("outcome") for other in with_outcomes):
        return
    is_of_the_stay = any(header_is("about_the_stay", other.header("outcome")) for other in with_outcomes)

    if header_is("follow_up", header) and layout.has("outcome") and not is_of_the_stay:
        doubt = f"{header!r} suggests that {layout.header('outcome')!r} may count deaths after the stay"
    elif not _looks_like_an_outcome(db, layout, place):
        return
    elif is_dated:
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


def _looks_like_an_outcome(db: Database, layout: Layout, place: int) -> bool:
    header = layout.sheet.header[place]
    if header_is("not_an_outcome", header):
        return False
    is_a_results_status = layout.is_long and name_key(header) == "status"
    if header_is("an_outcome", header) and not is_a_results_status:
        return bool(commonest_cells(db, layout, f"c{place}", most=1))
    if layout.holds_only_numbers(place):
        return False
    says_death = f"list_contains({listed(OUTCOMES['death'])}, lower(c{place}))"
    return bool(commonest_cells(db, layout, f"c{place}", says_death, most=1))


def _disagrees(db: Database, layout: Layout, place: int, died: str) -> bool:
    """Say whether a column differs on who died from `died`, which is SQL for what is read."""
    other = outcome_of(db, f"c{place}", layout.sheet.header[place], {})
    differs = f"(({died}) IS TRUE) <> (({other} = 'death') IS TRUE)"
    return bool(commonest_cells(db, layout, f"c{place}", f"({differs})", most=1))
