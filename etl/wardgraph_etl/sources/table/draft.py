"""Write a mapping for the user to edit: what is known so far, and a comment for each thing that is not."""

import json
import re
from itertools import count
from pathlib import Path
from typing import Any

from wardgraph_etl.sources.table.layout import Layout
from wardgraph_etl.sources.table.mapping import Column, Mapping
from wardgraph_etl.sources.table.names import ROLES
from wardgraph_etl.spelling import name_key

_INTRODUCTION = f"""\
# A draft mapping for `wardgraph load table --mapping`. Look at each line marked CHECK.
#
# A column is one of:
#   "stay"                                             a role, from the list below
#   "creatinine"                                       a feature of the catalogue
#   {{ feature = "creatinine", unit = "umol/L" }}        the same, with its unit
#   {{ feature = "my_score", unit = "1", keep = true }}  a feature that the catalogue lacks
#   "ignore"
# Roles: {", ".join(ROLES[:8])},
#   {", ".join(ROLES[8:])}
"""
_OPTIONS = {
    "time_unit": '"hours"  # for times that count from admission',
    "bin": '"1h"  # where a time is the start of a bin',
    "dates": '"day first"  # or "month first"',
    "decimal": '","',
    "repeated_hour": '"leave out"  # or "first" or "second", when the clocks go back',
    "fill_down": '["ID"]  # columns in which a blank means "as above"',
    "outcomes": '{ death = ["1"], discharge = ["0"] }',
    "sexes": '{ male = ["1"], female = ["2"] }',
    "names": '{ "Krea" = { feature = "creatinine", unit = "umol/L" } }  # in a long file',
    "rows": '[{ where = { "Status" = ["cancelled"] }, leave_out = "cancelled" }]',
}


def write_draft(folder: Path, dataset: str, mapping: Mapping, layouts: list[Layout]) -> Path:
    """Under a name that no other file has, unless that file is this same draft."""
    text = _draft(mapping, layouts).encode()
    for number in count(1):
        path = folder / f"{dataset}-mapping{f'-{number}' if number > 1 else ''}.toml"
        try:
            with path.open("xb") as file:
                file.write(text)
        except FileExistsError:
            if not (path.is_file() and path.read_bytes() == text):
                continue
        break
    return path


def _draft(mapping: Mapping, layouts: list[Layout]) -> str:
    lines = [_INTRODUCTION]
    lines += [f"{key} = {_toml(value)}" for key, value in mapping if value and key != "files"]
    if not mapping.timezone:
        lines.append('# timezone = "Europe/Berlin"  # for dates with no offset')
    groups: dict[str, list[Layout]] = {pattern: [] for pattern in mapping.files}
    for layout in layouts:
        groups.setdefault(mapping.pattern_for(layout.sheet.name) or _pattern(layout, layouts), []).append(layout)
    for pattern, own in groups.items():
        rule = own[0].rule if own else mapping.files[pattern]
        settings = rule.model_dump(exclude_defaults=True, exclude={"columns"})
        lines += ["", f"[files.{_toml(pattern)}]", *(f"{key} = {_toml(value)}" for key, value in settings.items())]
        lines += [f"# {key} = {example}" for key, example in _OPTIONS.items() if key not in settings]
        columns = {name_key(name): f"{_toml(name)} = {_column(column)}" for name, column in rule.columns.items()}
        for layout in own:
            for place, name in enumerate(layout.sheet.header):
                if place in layout.doubts or (name and name_key(name) not in columns):
                    columns[name_key(name)] = _line(layout, place)
        lines += ["", f"[files.{_toml(pattern)}.columns]", *columns.values()]
    return "\n".join(lines) + "\n"


def _pattern(layout: Layout, layouts: list[Layout]) -> str:
    """Next month's file has other digits in its name, and should match too."""

    def general(other: Layout) -> str:
        return re.sub(r"\d[\d_-]*|[][]", "*", other.sheet.name)

    alike = all(other.sheet.header == layout.sheet.header for other in layouts if general(other) == general(layout))
    return general(layout) if alike else layout.sheet.name


def _line(layout: Layout, place: int) -> str:
    name, column = _toml(layout.sheet.header[place]), layout.columns.get(place)
    if column and (units := layout.doubts.get(place)):
        proposal = _column(column.model_copy(update={"unit": units[0]}))
        return f"{name} = {proposal}  # CHECK: no unit is stated, and the values fit {' or '.join(units)}"
    if place in layout.unit_columns.values() and not column:
        return f"# {name} holds another column's units"
    if not column or not (column.role or column.feature):
        return f'# {name} = "ignore"  # CHECK: not recognised'
    rivals = column.role not in (None, "ignore") and len(layout.places(column.role)) > 1
    return f"{name} = {_column(column)}" + ("  # CHECK: only one column can have this role" if rivals else "")


def _column(column: Column) -> str:
    values = column.model_dump(exclude_defaults=True)
    bare = set(values) == {"role"} or (set(values) == {"feature"} and column.feature not in ROLES)
    return _toml(column.role or column.feature if bare else values)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{ "
            + ", ".join(f"{k if k in Column.model_fields else _toml(k)} = {_toml(v)}" for k, v in value.items())
            + " }"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
