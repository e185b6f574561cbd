"""Two columns for one role or feature: merge them if their values show that they say the same, and otherwise ask."""

from collections import defaultdict
from itertools import combinations

from wardgraph_etl.catalogue import Catalogue
from wardgraph_etl.sources.bounds import without_sign
from wardgraph_etl.sources.table.cells import Database
from wardgraph_etl.sources.table.layout import IGNORE, Layout
from wardgraph_etl.sources.table.mapping import Column
from wardgraph_etl.sources.table.moments import TIME_ROLES
from wardgraph_etl.sources.table.readings import Reading
from wardgraph_etl.spelling import name_key

_MAY_REPEAT = (None, "ignore", "diagnosis")
_CLOCK = r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?"
_MOST_RIVALS = 10
# Two columns of one test in different units agree only as far as each was rounded.
_TOLERANCE = 0.05


def settle_rival_roles(db: Database, layout: Layout) -> None:
    """Leave each role with one column, or ask which it is."""
    roles = dict.fromkeys(column.role for column in layout.columns.values() if column.role not in _MAY_REPEAT)
    for role in roles:
        rivals = layout.places(role)
        kept = rivals[0]
        for other in rivals[1:_MOST_RIVALS]:
            if merged := _merged(db, layout, str(role), kept, other):
                db.execute(f"UPDATE {layout.cells} SET c{kept} = {merged}")
                layout.merged.add(other)
                del layout.columns[other]

        rivals = layout.places(role)
        if len(rivals) > 1:
            text = f'{layout.sheet.name}: {layout.named(rivals)} could each be "{role}".'
            advice = "Set one of them to that."
            if role == "time":
                advice += " If they are parts of one time, join them in the file."
            layout.ask(f"{text} {_advice(layout, rivals, advice)}", rivals)
            for place in rivals:
                layout.offer(place, Column(role=role), IGNORE)


def _advice(layout: Layout, rivals: list[int], usual: str) -> str:
    """A mapping cannot tell apart two columns that have one name."""
    names = {name_key(layout.sheet.header[place]) for place in rivals}
    return usual if len(names) == len(rivals) else "Give them different names in the file."


def _merged(db: Database, layout: Layout, role: str, first: int, second: int) -> str | None:
    """Return SQL for one cell that holds all that two columns say, or None if they may say different things."""
    one = f"filled(c{first})"
    other = f"filled(c{second})"

    def always(condition: str) -> bool:
        both = f"{one} NOT NULL AND {other} NOT NULL"
        return not db.execute(f"FROM {layout.cells} WHERE {both} AND NOT ({condition}) LIMIT 1").fetchall()

    def never_both() -> bool:
        return always("false")

    def is_empty(cell: str) -> bool:
        return not db.execute(f"FROM {layout.cells} WHERE {cell} NOT NULL LIMIT 1").fetchall()

    if layout.columns[first].unit != layout.columns[second].unit:
        return one if is_empty(other) else None
    if role == "value":
        # One column often holds a result as it was written, and the other its number.
        if always(f"({_number(one)} <> {_number(other)}) IS NOT TRUE"):
            is_better = f"{_number(one)} IS NULL AND ({_number(other)} NOT NULL OR word({one}) IN ('', '9999999'))"
            return f"if({is_better}, {other}, {one})"
        return None
    if never_both() and not is_empty(one) and not is_empty(other):
        return None
    is_same_sex = f"{role == 'sex'} AND lower({one}[1]) IN ('m', 'f') AND lower({one}[1]) = lower({other}[1])"
    if always(f"word({one}) = word({other}) OR ({is_same_sex})"):
        return f"coalesce({one}, {other})"
    if role in (*TIME_ROLES, "date"):
        for fine, coarse in ((one, other), (other, one)):
            day = f"regexp_replace({coarse}, '[ T]00:00[:0.]*$', '')"
            if always(f"contains({fine}, {day}) AND regexp_matches({fine}, '\\d[-/. :a-zA-Z]+\\d')"):
                return f"coalesce({fine}, {coarse})"
            if always(f"regexp_full_match(lower({fine}), '{_CLOCK}') AND NOT contains({day}, ':')"):
                return f"if({coarse} NOT NULL, concat_ws(' ', {day}, {fine}), NULL)"
    return None


def _number(cell: str) -> str:
    """Epic writes 9999999 as the number of a result that is text."""
    return f"nullif(try_cast(replace({without_sign(cell)}, ',', '.') AS DOUBLE), 9999999)"


def ask_about_rival_features(db: Database, layout: Layout, readings: list[Reading], catalogue: Catalogue) -> None:
    """Ask about two columns that were taken for one feature, unless their values show that both are that."""
    by_feature: dict[str, dict[int, Reading]] = defaultdict(dict)
    for reading in readings:
        is_read = reading.sizes.values and not reading.reason and reading.kind.rule is None
        if is_read and reading.section == "columns" and reading.feature in catalogue:
            by_feature[reading.feature].setdefault(reading.place, reading)

    for feature, rivals in by_feature.items():
        pairs = combinations(list(rivals.values())[:_MOST_RIVALS], 2)
        in_doubt = [pair for pair in pairs if any(one.place in layout.guessed for one in pair)]
        if not all(_agree(db, layout, pair, catalogue) for pair in in_doubt):
            text = f"{layout.sheet.name}: {layout.named(rivals)} could each be {feature}, and their values differ."
            advice = _advice(layout, list(rivals), f'Set each to "{feature}" or "ignore".')
            layout.ask(f"{text} {advice}", rivals)
            for place, reading in rivals.items():
                layout.offer(place, Column(feature=feature, unit=reading.unit), IGNORE)


def _agree(db: Database, layout: Layout, pair: tuple[Reading, Reading], catalogue: Catalogue) -> bool:
    """Two columns agree if they are close wherever a row has both. If no row has, both must be of a typical size."""
    feature = catalogue[str(pair[0].feature)]
    values = []
    for reading in pair:
        scale, offset = feature.conversion(reading.unit or feature.unit) or (1, 0)
        values.append(f"(number(c{reading.place}) * {scale} + {offset})")
    one, other = values
    [(shared, differing, *medians)] = db.execute(f"""
        SELECT count({one} + {other}), count(*) FILTER (abs({one} - {other}) > {_TOLERANCE} * abs({one})),
            median({one}), median({other})
        FROM {layout.table} WHERE left_out IS NULL
    """).fetchall()
    return not differing if shared else all(map(feature.is_typical, medians))
