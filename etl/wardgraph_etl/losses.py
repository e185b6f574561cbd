"""Stop a load that would drop much of a table, or most of one feature or outcome.

A loss is a row that was meant to be stored. Repeats, blanks and rows that a mapping leaves out are no loss, and they
do not count towards the size of their table either. Items that are not in the catalogue are judged on their own.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from wardgraph_cypher.errors import ListedError
from wardgraph_etl import loss_causes as causes
from wardgraph_etl.account import REPEAT
from wardgraph_etl.catalogue import Feature
from wardgraph_etl.cleaning.measurements import MISFIT, UNKNOWN_ITEM, UNKNOWN_UNIT
from wardgraph_etl.loss_causes import Tally
from wardgraph_etl.staging import BY_THE_MAPPING, Source, Staging

# A loss is large if it has both the rows and the share of any one pair. One bad row in five is chance; 200 in 1,000
# have a cause.
_LARGE_IN_A_DATABASE = ((1, 1 / 2), (3, 1 / 3), (10, 1 / 5))
_LARGE = (*_LARGE_IN_A_DATABASE, (1_000, 1 / 10))
# A stay or an outcome is worth more than one measurement.
_LARGE_FOR_STAYS = (*_LARGE, (10, 1 / 10))
_MOST_OF_A_PART = ((3, 1 / 2),)
_NEARLY_ALL_OF_A_FEATURE = 9 / 10
_SLIGHT = 1 / 50
# Fewer rows than this say nothing about a reason that also strikes sound files.
_FEW_ROWS = 10
# The least share of a table that is in the catalogue. A published database charts thousands of items.
_LEAST_KNOWN_IN_A_LONG_TABLE = 1 / 3
_LEAST_KNOWN_IN_A_DATABASE = 1 / 100
# A database has the labs of outpatients, so only this share outside every stay is a fault.
_NEARLY_ALL = 0.98
_MOST_LISTED = 8
_MOST_REASONS = 3
_KINDS = {"measurements": "values", "units": "unit visits"}

# In a user's table, every reason is a loss except those that start with one of these.
_NO_LOSS = (
    BY_THE_MAPPING,
    REPEAT,
    causes.BLANK,
    causes.NOT_BLOOD,
    causes.NO_STAY,
    "a row of totals",
    "alive with no end time",
    "no outcome",
    "no code",
    "no unit or no time",
)
# A published reader leaves out many rows by design, so there only these reasons are losses.
_LOSS_IN_A_DATABASE = (*causes.OF_IDS, causes.NO_TIME, causes.TOO_LATE, causes.IMPOSSIBLE, UNKNOWN_UNIT, MISFIT)
# These strike a row whatever it measures, so they are judged for the table and not for each feature.
_OF_THE_ROW = (*causes.OF_IDS, causes.NO_TIME, causes.TOO_LATE, causes.OUTSIDE)

_TALLIES = """
    SELECT name AS "table", files, reason, coalesce(c.feature, named.feature, outcome) AS part, item, t.unit, hint,
        has_number, sum(rows)::BIGINT AS rows, arg_min(file || ':' || line, (file, line)) AS example
    FROM tallies t
    JOIN file_groups USING (file)
    LEFT JOIN catalogue c USING (feature_number)
    LEFT JOIN catalogue named ON named.feature = t.item
    WHERE line NOT NULL  -- A row with no line was made by a reader, and was never in a file.
    GROUP BY ALL ORDER BY files, "table", rows DESC, example
"""


@dataclass(frozen=True)
class _Loss:
    """Some rows that would be dropped, out of `total` rows of a kind, such as "creatinine values"."""

    lost: list[Tally]
    total: int
    kind: str

    @property
    def rows(self) -> int:
        return _rows(self.lost)

    @property
    def main_reason(self) -> str | None:
        return self.by_reason()[0][0].reason

    @property
    def may_be_odd_rows(self) -> bool:
        """Say whether the rows are few, and none of them lacks its stay."""
        return self.rows < _FEW_ROWS and not any(tally.reason in causes.OF_IDS for tally in self.lost)

    def reaches(self, limits: Iterable[tuple[int, float]]) -> bool:
        return any(self.rows >= rows and self.rows >= share * self.total for rows, share in limits)

    def by_reason(self) -> list[list[Tally]]:
        """Group the lost rows by their reason, with the largest group first."""
        reasons = dict.fromkeys(tally.reason for tally in self.lost)
        groups = [[tally for tally in self.lost if tally.reason == reason] for reason in reasons]
        return sorted(groups, key=_rows, reverse=True)


def refuse_large_losses(staging: Staging, source: Source) -> None:
    """Raise an InputError that names the likely cause, if much of any table would be dropped."""
    has_mapping = source.name == "table"
    tallies = [Tally(**row) for row in staging.rows(_TALLIES)]
    losses: list[_Loss] = []
    for _, of_a_file in groupby(tallies, key=lambda tally: tally.files):
        losses += _losses_of_a_file(staging, list(of_a_file), has_mapping)
    if not losses:
        return
    losses.sort(key=lambda loss: loss.rows, reverse=True)
    lines: list[str] = []
    advised: set[str] = set()
    for loss in losses[:_MOST_LISTED]:
        sentences = [_describe(loss)]
        for advice in _advise(staging, loss, has_mapping):
            if advice not in advised:
                sentences.append(advice)
                advised.add(advice)
        lines.append(" ".join(sentences))
    if others := losses[_MOST_LISTED:]:
        lines.append(f"Also: {', '.join(f'{loss.kind} of {loss.lost[0].files}' for loss in others)}.")
    way_on = "If the loss is expected, load again with --allow-loss (in Python, allow_loss=True)."
    raise ListedError("Nothing was loaded, because too much would be dropped.", lines, way_on)


def _losses_of_a_file(staging: Staging, tallies: list[Tally], has_mapping: bool) -> Iterator[_Loss]:
    has_measurements = any(tally.table == "measurements" for tally in tallies)
    for table, group in groupby(tallies, key=lambda tally: tally.table):
        of_the_table = list(group)
        if table == "measurements":
            yield from _unknown_items(staging, of_the_table, has_mapping)
            yield from _nothing_to_store(of_the_table, has_mapping)
        elif has_measurements:
            # Facts that are repeated beside measurements are merged, so only the measurements show how many lack an id.
            of_the_table = [tally for tally in of_the_table if tally.reason != causes.NO_ID]
        meant = [tally for tally in of_the_table if _was_meant_to_be_stored(tally, has_mapping)]
        whole = _Loss([tally for tally in meant if tally.reason], _rows(meant), _KINDS.get(table, table))
        named_reason = None
        if _is_large(staging, whole, table, has_mapping):
            named_reason = whole.main_reason
            yield whole
        if has_mapping:
            yield from (loss for loss in _lost_parts(staging, meant, table) if loss.main_reason != named_reason)


def _was_meant_to_be_stored(tally: Tally, has_mapping: bool) -> bool:
    if tally.reason is None:
        return True
    if not has_mapping:
        # One file of outcomes may serve any subset of a database's records.
        is_spare_outcome = tally.table == "outcomes" and tally.reason == causes.UNKNOWN_STAY
        return tally.reason in _LOSS_IN_A_DATABASE and not is_spare_outcome
    if tally.reason.startswith(_NO_LOSS):
        return False
    if tally.table != "measurements":
        return True
    is_blank = not tally.has_number and tally.reason in (*_OF_THE_ROW, causes.NO_NAME)
    return not is_blank and not _is_unknown(tally)


def _is_unknown(tally: Tally) -> bool:
    return tally.item is not None and tally.part is None


def _is_large(staging: Staging, loss: _Loss, table: str, has_mapping: bool) -> bool:
    without_a_stay = [tally for tally in loss.lost if tally.reason in causes.OF_IDS]
    if without_a_stay and causes.has_respelled_id(staging, without_a_stay):
        return True
    # A database has its odd rows, and a stay whose outcome is in doubt is still stored.
    if loss.may_be_odd_rows and (not has_mapping or table == "outcomes"):
        return False
    if not has_mapping:
        return loss.reaches(_LARGE_IN_A_DATABASE)
    return loss.reaches(_LARGE_FOR_STAYS if table in ("stays", "outcomes") else _LARGE)


def _lost_parts(staging: Staging, meant: list[Tally], table: str) -> Iterator[_Loss]:
    """Find each feature or outcome that is mostly lost, in a table that is mostly stored."""
    parts: dict[str, list[Tally]] = defaultdict(list)
    for tally in meant:
        if tally.part and not (table == "measurements" and tally.reason in _OF_THE_ROW):
            parts[tally.part].append(tally)
    table_rows = _rows(meant)
    for part, tallies in parts.items():
        loss = _Loss([tally for tally in tallies if tally.reason], _rows(tallies), f"{part} {_KINDS.get(table, table)}")
        if table == "outcomes" and loss.may_be_odd_rows:
            continue
        is_slight = loss.rows < _SLIGHT * table_rows
        if (
            is_slight
            and loss.lost
            and loss.main_reason == causes.IMPOSSIBLE
            and _can_spare(staging.catalogue[part], loss)
        ):
            continue
        is_for_a_unit = any(tally.reason in (UNKNOWN_UNIT, MISFIT) for tally in loss.lost)
        if loss.reaches(_LARGE if is_for_a_unit else _MOST_OF_A_PART):
            yield loss


def _can_spare(feature: Feature, loss: _Loss) -> bool:
    """Say whether a feature's impossible values may be dropped, when they are a slight part of their table.

    Such values are often simply wrong, so that no mapping could keep them. They still stop a load if the feature can
    raise an alert, or if it has phenotypes and next to none of its values would be left.
    """
    if feature.critical_low is not None or feature.critical_high is not None:
        return False
    return not feature.indications or loss.rows < _NEARLY_ALL_OF_A_FEATURE * loss.total


def _unknown_items(staging: Staging, tallies: list[Tally], has_mapping: bool) -> Iterator[_Loss]:
    """Find a table of which little or nothing is in the catalogue. A wide one needs only one known column."""
    known = _rows(tally for tally in tallies if tally.part and tally.has_number)
    unknown = [tally for tally in tallies if tally.reason == UNKNOWN_ITEM and tally.has_number]
    loss = _Loss(unknown, known + _rows(unknown), "values")
    if not unknown or (loss.rows < _FEW_ROWS and (known or not has_mapping)):
        return
    least = _LEAST_KNOWN_IN_A_LONG_TABLE if has_mapping else _LEAST_KNOWN_IN_A_DATABASE
    if known < least * loss.total and not (known and has_mapping and _is_wide(staging, tallies[0].files)):
        yield loss


def _is_wide(staging: Staging, files: str) -> bool:
    """Say whether any line holds both an unknown item and another item."""
    shared_lines = f"""
        SELECT line FROM judged JOIN file_groups USING (file) WHERE files = ?
        GROUP BY file, line HAVING bool_or(verdict = '{UNKNOWN_ITEM}') AND min(item) <> max(item) LIMIT 1
    """
    return bool(staging.rows(shared_lines, [files]))


def _nothing_to_store(tallies: list[Tally], has_mapping: bool) -> Iterator[_Loss]:
    """Find a table that is emptied by a reason that is usually no loss."""
    recognised = [tally for tally in tallies if tally.part]
    total = _rows(recognised)
    least_shares = {causes.BLANK: 1.0} if has_mapping else {causes.BLANK: 1.0, causes.OUTSIDE: _NEARLY_ALL}
    for reason, share in least_shares.items():
        loss = _Loss([tally for tally in recognised if tally.reason == reason], total, "values")
        if loss.reaches([(_FEW_ROWS, share)]):
            yield loss


def _describe(loss: _Loss) -> str:
    groups = loss.by_reason()[:_MOST_REASONS]
    reasons = "; ".join(f"{group[0].reason} ({_rows(group):,}, such as {group[0].example})" for group in groups)
    share = f"{loss.rows:,} of {loss.total:,} {loss.kind} ({loss.rows / loss.total:.0%})"
    return f"{loss.lost[0].files} would lose {share}: {reasons}."


def _advise(staging: Staging, loss: _Loss, has_mapping: bool) -> list[str]:
    """Give the likely cause and the fix of the main reason, and of any other that is not slight beside it."""
    groups = loss.by_reason()[:_MOST_REASONS]
    main = [group for group in groups if _rows(group) >= _rows(groups[0]) / 4 or group[0].reason in causes.OF_IDS]
    return [causes.likely_cause(staging, group, has_mapping) for group in main]


def _rows(tallies: Iterable[Tally]) -> int:
    return sum(tally.rows for tally in tallies)
