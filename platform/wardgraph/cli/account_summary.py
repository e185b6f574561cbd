"""The account of a load on one screen: what was dropped or not read comes first, and what was stored comes last."""

import re
import textwrap
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

from wardgraph.cli.terminal_text import SIMULATED, printable

if TYPE_CHECKING:
    import pandas as pd

    from wardgraph_etl.account import Account

_WIDTH = 100
_MOST_DROPPED = 7
_MOST_SKIPPED = 3
_MOST_ADJUSTED = 3
_LONGEST_NAME = 30
_QUOTED_NAME = re.compile(r"""column (['"])(.*?)\1""")


def summarise(account: Account) -> list[str]:
    """Return at most 30 lines of at most 100 characters."""
    is_column = account.adjusted["table"] == "columns"
    lines = [SIMULATED] if account.simulated else []
    lines.append(f"Load {account.load} of {account.loads} into dataset {account.dataset}")
    lines += _dropped(account)
    lines += _skipped(account.skipped)
    lines += _unread_columns(account.adjusted[is_column])
    lines += _adjusted(account.adjusted[~is_column])
    lines += _stored(account)
    return [*map(_fit, lines), *_how_to_see_more(account)]


def _dropped(account: Account) -> list[str]:
    if account.dropped.empty:
        return ["Dropped: nothing"]
    read = account.tables.groupby("table")["read"].sum()
    ranked = account.dropped.sort_values("rows", ascending=False, kind="stable")
    shown = _most_telling(ranked)
    lines = [f"Dropped: {ranked['rows'].sum():,} of {_count(read.sum(), 'row')}{_hidden(ranked, shown, 'reasons')}"]
    for row in shown.to_dict("records"):
        share = _percent(row["rows"] / read[row["table"]])
        lines.append(_with_example(f"{row['rows']:>11,} {share:>4} of {row['table']}: {row['reason']}", row["example"]))
        items = account.unmatched[account.unmatched["reason"] == row["reason"]]
        if len(items):
            lines += _list_names(" " * 19, map(_describe_item, items.to_dict("records")))
    return lines


def _most_telling(ranked: pd.DataFrame) -> pd.DataFrame:
    """Choose the reasons to show. Thousands of unknown chart items must not hide ten lost outcomes."""
    leads_its_table = ~ranked["table"].duplicated()
    chosen = leads_its_table.sort_values(ascending=False, kind="stable").index[:_MOST_DROPPED]
    return ranked[ranked.index.isin(chosen)]


def _describe_item(item: dict[Hashable, Any]) -> str:
    name = item["label"] if isinstance(item["label"], str) else item["item"]
    has_wrong_unit = isinstance(item["hint"], str) and isinstance(item["unit"], str)
    return f"{name} in {item['unit']}" if has_wrong_unit else str(name)


def _skipped(skipped: pd.DataFrame) -> list[str]:
    if skipped.empty:
        return []
    # The reason that most tables share is the least surprising, so it comes last.
    reasons = skipped["reason"].value_counts(ascending=True).index
    shown = reasons[:_MOST_SKIPPED]
    lines = [f"Tables not read: {len(skipped):,}{_hidden(reasons, shown, 'reasons')}"]
    for reason in shown:
        files = skipped["file"][skipped["reason"] == reason]
        lines += _list_names(f"  {_fit(reason, _WIDTH // 2)}: ", files, most_lines=_MOST_SKIPPED // len(shown))
    return lines


def _unread_columns(notes: pd.DataFrame) -> list[str]:
    # A column that is known to be needless matters least.
    ordered = sorted(notes["note"], key=lambda note: "not needed" in note)
    names = [match[2] if (match := _QUOTED_NAME.search(note)) else note for note in ordered]
    return _list_names("Columns not read: ", names, most_lines=2) if names else []


def _adjusted(notes: pd.DataFrame) -> list[str]:
    if notes.empty:
        return []
    shown = notes.nlargest(_MOST_ADJUSTED, "rows")
    lines = [f"Adjusted: {_count(notes['rows'].sum(), 'row')}{_hidden(notes, shown, 'kinds')}"]
    for row in shown.to_dict("records"):
        lines.append(_with_example(f"{row['rows']:>11,} {row['table']}: {row['note']}", row["example"]))
    return lines


def _stored(account: Account) -> list[str]:
    values = _count(account.features["values"].sum(), "value")
    lines = [f"Stored: {values} of {_count(len(account.features), 'feature')}"]
    changes = {
        "new value": account.new_values,
        "corrected value": account.corrected_values,
        "removed value": account.removed_values,
        "repaired stay": account.repaired_stays,
    }
    made = [_count(number, noun) for noun, number in changes.items() if number]
    if account.new_values is not None:
        lines.append(f"  this load: {', '.join(made) or 'no new value'}")
    totals = {
        "patient": account.patients,
        "stay": account.stays,
        "ICU visit": account.unit_visits,
        "death": account.deaths,
        "open stay": account.open_stays,
    }
    lines.append(f"  the dataset: {', '.join(_count(number, noun) for noun, number in totals.items())}")
    return lines


def _how_to_see_more(account: Account) -> list[str]:
    """These lines are never cut short, so that the command can be copied."""
    which = "" if account.load == account.loads else f" --load {account.load}"
    lines = [f"For the whole account: wardgraph dataset report {account.dataset}{which} --full"]
    if len(account.unmatched):
        lines.append("To keep an unknown item or unit, load again with --features FILE. docs/features.md shows how.")
    return lines


def _list_names(start: str, names: Iterable[str], most_lines: int = 1) -> list[str]:
    """List as many names as fit in some lines, and count the others."""
    distinct = list(dict.fromkeys(names))
    lines: list[str] = []
    for number in range(1, len(distinct) + 1):
        listed = ", ".join(_fit(name, _LONGEST_NAME) for name in distinct[:number])
        rest = f" and {len(distinct) - number:,} more" if number < len(distinct) else ""
        wrapped = textwrap.wrap(listed + rest, _WIDTH, initial_indent=start, subsequent_indent="    ")
        if lines and len(wrapped) > most_lines:
            break
        lines = wrapped
    return lines[:most_lines]


def _with_example(line: str, example: object) -> str:
    """Add the file and line of an example, where there is one and it fits."""
    longer = printable(f"{line} ({example})")
    return longer if isinstance(example, str) and len(longer) <= _WIDTH else line


def _hidden(whole: pd.DataFrame | pd.Index, shown: pd.DataFrame | pd.Index, noun: str) -> str:
    return f" ({len(shown)} of {len(whole)} {noun} shown)" if len(shown) < len(whole) else ""


def _fit(text: str, width: int = _WIDTH) -> str:
    safe = printable(text)
    return safe if len(safe) <= width else safe[: width - 3] + "..."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _percent(share: float) -> str:
    return "<1%" if share < 0.01 else f"{share:.0%}"
