"""Print any result, as JSON or for a person."""

import json
import re
import sys
from typing import TYPE_CHECKING, Any

from wardgraph.cli.account_summary import summarise
from wardgraph.cli.terminal_text import SIMULATED, printable

if TYPE_CHECKING:
    from wardgraph_etl.account import Account

# Rich takes about a second for each thousand rows.
_MOST_ALIGNED = 1_000
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(?::00|(:\d\d))(?:\.\d+)?\+00:00")


def show(result: object, as_json: bool) -> None:
    from wardgraph.results import to_json_value

    value = to_json_value(result)
    if as_json:
        print(json.dumps(value, indent=2))
    elif isinstance(value, list):
        _print_table(value)
    else:
        _print_record(value)


def show_account(account: Account, as_json: bool, full: bool = False) -> None:
    """Print the account of a load, on one screen unless the whole of it is asked for."""
    if as_json or full:
        show(account, as_json)
    else:
        print(*summarise(account), sep="\n")


def _print_record(record: dict[str, Any]) -> None:
    nested = {key: value for key, value in record.items() if value and _is_nested(value)}
    for key, value in record.items():
        if key == "simulated":
            print(f"{SIMULATED}\n" if value else "", end="")
        elif key == "warnings":
            for warning in value:
                print(f"WARNING: {_cell(warning)}")
        elif key not in nested and value not in (None, [], {}):
            print(f"{_label(key)}: {_cell(value)}")
    for key, value in nested.items():
        print(f"\n{_label(key).capitalize()}")
        _print_record(value) if isinstance(value, dict) else _print_table(value)


def _print_table(rows: list[dict[str, Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not rows:
        print("No rows.")
        return
    if len(rows) > _MOST_ALIGNED:
        print(*("\t".join(map(_cell, cells)) for cells in [rows[0], *map(dict.values, rows)]), sep="\n")
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in rows[0]:
        is_number = all(isinstance(row[name], int | float | None) for row in rows)
        table.add_column(Text(_cell(name)), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        # Text is never read as markup.
        table.add_row(*(Text(_cell(value)) for value in row.values()))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as capture:
        console.print(table)
    print(*(line.rstrip() for line in capture.get().splitlines()), sep="\n")


def _is_nested(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and isinstance(value[0], dict))


def _label(key: str) -> str:
    return _cell(key).replace("_", " ")


def _caption(item: object) -> object:
    """Choose what stands for an item of a list: words for a critical value, and a name for a node of a path."""
    if not isinstance(item, dict):
        return item
    if item.keys() == {"feature", "value", "unit", "measured_at", "hours_old"}:
        from wardgraph.queries import describe_critical

        return describe_critical(item)
    return item.get("name") or item.get("id") or item.get("probability") or item


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.001 or not value else f"{value:.1e}"
    if isinstance(value, list):
        return ", ".join(_cell(_caption(item)) for item in value)
    if isinstance(value, str) and (time := _TIME.fullmatch(value)):
        return f"{time[1]} {time[2]}{time[3] or ''}Z"
    return printable(str(value))
