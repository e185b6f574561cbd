"""What the words and codes in a column of outcomes, sexes or races mean."""

from collections.abc import Mapping
from typing import Any

from wardgraph_etl.cleaning.stays import race_group
from wardgraph_etl.sources.table.cells import Database, first_cell, listed, quoted
from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.names import NO, OUTCOMES, SEXES, YES, header_is
from wardgraph_etl.sources.table.rows import commonest_cells, words
from wardgraph_etl.spelling import name_key

Meanings = Mapping[Any, list[str]]

_MOST_NAMED = 30


def outcome_sql(db: Database, layout: Layout) -> str:
    """Return SQL for a row's outcome: death, discharge or open. It is null for a word that is not known."""
    return outcome_of(db, layout.cell("outcome"), layout.header("outcome"), layout.rule.outcomes)


def outcome_of(db: Database, cell: str, header: str, stated: Meanings) -> str:
    """Return SQL for the outcome in any cell. Yes and no, or 1 and 0, mean something only if the header says what."""
    says_death = header_is("says_death", header)
    says_survival = header_is("says_survival", header)
    flags = {}
    if says_death != says_survival and not header_is("says_not", header):
        flags = {"death": YES, "discharge": NO} if says_death else {"death": NO, "discharge": YES}
    return _meaning(db, cell, stated, flags, OUTCOMES)


def sex_sql(db: Database, layout: Layout) -> str:
    """Return SQL for a row's sex: female, male or unknown. It is null for a word that is not known."""
    header = name_key(layout.header("sex")).removeprefix("is")
    flags = {"male": {"male": YES, "female": NO}, "female": {"female": YES, "male": NO}}.get(header, {})
    return _meaning(db, layout.cell("sex"), layout.rule.sexes, flags, SEXES)


def race_sql(db: Database, layout: Layout) -> str:
    """Return SQL for a row's race, as text that cleaning will group. A Hispanic ethnicity comes before any race."""

    def text_of(role: str) -> str:
        cell = layout.cell(role)
        stated = layout.rule.races if role == "race" or not layout.has("race") else {}
        return f"coalesce({_meaning(db, cell, stated)}, filled({cell}))"

    race = text_of("race")
    ethnicity = text_of("ethnicity")
    if not layout.has("race"):
        return ethnicity
    return f"if({race_group(ethnicity)} = 'hispanic', {ethnicity}, {race})"


def ask_about_codes(db: Database, layout: Layout) -> None:
    """Ask about every outcome and sex that is not known."""
    if layout.has("outcome"):
        _ask(db, layout, "outcome", outcome_sql(db, layout), "outcomes", "death or discharge (or open)")
    if layout.has("sex"):
        _ask(db, layout, "sex", sex_sql(db, layout), "sexes", "female or male (or unknown)")


def _ask(db: Database, layout: Layout, role: str, meaning: str, key: str, meanings: str) -> None:
    texts = commonest_cells(db, layout, layout.cell(role), f"{meaning} IS NULL", _MOST_NAMED + 1)
    if not texts:
        return
    named = ", ".join(map(repr, texts[:_MOST_NAMED])) + (" and more" if len(texts) > _MOST_NAMED else "")
    [(line, _)] = first_cell(db, layout.table, layout.cell(role), f"left_out IS NULL AND {meaning} IS NULL")
    layout.ask(
        f"{layout.sheet.where(line)}: what is the {role} where {layout.header(role)!r} holds {named}? "
        f"List each under {meanings} in `{key}`.",
        key=key,
    )


def _meaning(db: Database, cell: str, stated: Meanings, *usual: Meanings) -> str:
    """Return SQL for what a coded cell means. Where the mapping gives codes, only words keep their usual meanings."""
    cases = [(meaning, words(db, values)) for meaning, values in stated.items()]
    for meanings in usual:
        for meaning, values in meanings.items():
            cases.append((meaning, [value for value in values if not stated or len(value) != 1]))
    if not cases:
        return "NULL::TEXT"
    whens = [f"WHEN list_contains({listed(values)}, word({cell})) THEN {quoted(meaning)}" for meaning, values in cases]
    return f"CASE {' '.join(whens)} END"
