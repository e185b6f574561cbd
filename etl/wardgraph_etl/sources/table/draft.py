"""Write a mapping for the user to edit: what it said before, the questions, and the answers to choose from.

A guess is only ever a comment. So a draft that is used unedited settles nothing, except a unit that is beyond doubt.
"""

import json
import os
import re
import textwrap
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from wardgraph_etl.sources.table.layout import IGNORE, Choice, Layout, Section
from wardgraph_etl.sources.table.mapping import Column, FileRule, Mapping
from wardgraph_etl.sources.table.moments import TIME_ROLES, shows_dates
from wardgraph_etl.sources.table.names import ROLE_NAMES, ROLES, FeatureNames, header_is, specimen_kind
from wardgraph_etl.spelling import name_key
from wardgraph_etl.suggestions import misspelled_meanings, nearest_meanings

_WIDTH = 118
_MOST_NAMES = 100
_TIMES_BY_HEADER = {
    "an_admission": "admitted_at",
    "an_end": "ended_at",
    "a_birth": "born_at",
    "says_death": "died_at",
    "a_report_time": "reported_at",
}
_INTRODUCTION = """\
# A draft mapping for `wardgraph load table --mapping`. Answer each QUESTION, and look at each line marked CHECK.
# A line counts once you remove the # before it.
#
# A column is one of:
#   "stay"                                             a role, from the list below
#   "creatinine"                                       a feature of the catalogue
#   { feature = "creatinine", unit = "umol/L" }        the same, with its unit
#   { feature = "my_score", unit = "1", keep = true }  a feature that the catalogue lacks
#   "ignore"\
"""
_TOP_OPTIONS = {
    "timezone": '"Europe/Berlin"  # for dates with no offset',
    "key": '"admission"  # or "stay", "patient" or "visit": what identifies a stay',
    "plain_ids": "true  # leading zeros and letter case do not count in ids",
}
_OPTIONS = {
    "ignore": "true  # do not read this table",
    "id_from_file_name": '"stay"  # or "patient", where each file is one',
    "row_is_stay": "true  # where there are no ids, and each row is one stay",
    "ids_within": '"Hospital"  # a column, where each of its values has ids of its own',
    "id_prefix": '"A"  # put before each id, where files have ids of their own',
    "specimen": '"other"  # or "venous" or "blood": what all its tests were made on',
    "time_unit": '"hours"  # for times that count from admission',
    "taken_at": '"24h"  # with no times: how long after admission all the values were known',
    "bin": '"1h"  # where a time is the start of a bin',
    "dates": '"day first"  # or "month first"',
    "time_format": '"%Y%m%d %H%M"',
    "decimal": '","',
    "repeated_hour": '"leave out"  # or "first" or "second", when the clocks go back',
    "fill_down": '["ID"]  # columns in which a blank means "as above"',
    "blanks": '["999"]  # what stands for no value',
    "outcomes": "{ death = [], discharge = [], open = [] }",
    "sexes": "{ female = [], male = [], unknown = [] }",
    "races": "{ white = [], black = [], asian = [], hispanic = [], other = [] }",
    "specimens": "{ blood = [], venous = [], other = [] }",
    "icd_version": "10  # or 9",
    "rows": '[{ where = { "Status" = ["cancelled"] }, leave_out = "cancelled" }]',
}


def write_draft(folder: Path, dataset: str, mapping: Mapping, layouts: list[Layout], names: FeatureNames) -> Path:
    """Write the draft under a name that no other file has, unless that file is this same draft.

    Only its owner can read it, since a question may quote a cell.
    """
    text = _draft(mapping, layouts, names.meanings()).encode()
    for number in count(1):
        path = folder / f"{dataset}-mapping{f'-{number}' if number > 1 else ''}.toml"
        try:
            with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
                file.write(text)
        except FileExistsError:
            if not (path.is_file() and path.read_bytes() == text):
                continue
        break
    return path


def _draft(mapping: Mapping, layouts: list[Layout], features: dict[str, str]) -> str:
    lines = [_INTRODUCTION, *_comment(f"Roles: {', '.join(ROLES)}"), ""]
    settings = mapping.model_dump(exclude_defaults=True, exclude={"files"})
    lines += _settings(settings, _TOP_OPTIONS, layouts)

    groups: dict[str, list[Layout]] = {pattern: [] for pattern in mapping.files}
    for layout in layouts:
        pattern = mapping.pattern_for(layout.sheet.name) or _pattern(layout, layouts)
        groups.setdefault(pattern, []).append(layout)
    for pattern, own in groups.items():
        lines += _file(pattern, mapping.files.get(pattern, FileRule()), own, features)
    return "\n".join(lines) + "\n"


def _file(pattern: str, rule: FileRule, layouts: list[Layout], features: dict[str, str]) -> list[str]:
    """Return the lines for the sheets that match one pattern."""
    table = f"files.{_toml(pattern)}"
    lines = ["", f"[{table}]"]
    for text in dict.fromkeys(question.text for layout in layouts for question in layout.questions):
        lines += _comment(f"QUESTION {text}")
    lines += _settings(rule.model_dump(exclude_defaults=True, exclude={"columns", "names"}), _OPTIONS, layouts)

    names = _stated(rule.names)
    columns = _stated(rule.columns)
    for layout in layouts:
        for name in layout.unknown_names[:_MOST_NAMES]:
            names.setdefault(name_key(name), _unknown(name, _nearest_features(name, features)))
        for place in sorted(layout.guessed):
            columns.setdefault(name_key(layout.sheet.header[place]), _guess(layout, place, features))
    for layout in layouts:
        names |= _choices(layout, "names", rule.names)
        columns |= _choices(layout, "columns", rule.columns)

    if names or any(layout.is_long for layout in layouts):
        lines += ["", f"[{table}.names]", *names.values()]
    return [*lines, "", f"[{table}.columns]", *columns.values()]


def _settings(settings: dict[str, Any], options: dict[str, str], layouts: list[Layout]) -> list[str]:
    """Return the keys that are set, then an example of each of the others, with those that a question needs first."""
    needed = {question.key for layout in layouts for question in layout.questions}
    lines = [f"{key} = {_toml(value)}" for key, value in settings.items()]
    for key in sorted(options, key=lambda key: key not in needed):
        if key not in settings:
            lines.append(f"# {key} = {options[key]}" + ("  # CHECK" if key in needed else ""))
    return lines


def _pattern(layout: Layout, layouts: list[Layout]) -> str:
    """Next month's file has other digits in its name, and should match too."""

    def general(other: Layout) -> str:
        return re.sub(r"\d[\d_-]*|[][]", "*", other.sheet.name)

    alike = all(other.sheet.header == layout.sheet.header for other in layouts if general(other) == general(layout))
    return general(layout) if alike else layout.sheet.name


def _stated(columns: dict[str, Column]) -> dict[str, str]:
    return {name_key(name): _entry(name, column) for name, column in columns.items()}


def _choices(layout: Layout, section: Section, stated: dict[str, Column]) -> dict[str, str]:
    """Return the lines for each column or name that is in question. What the mapping said of it is never lost."""
    said = _stated(stated)
    lines = {}
    for (own_section, name), choice in layout.choices.items():
        if own_section == section:
            lines[name_key(name)] = _choice(name, choice, said.get(name_key(name)))
    return lines


def _choice(name: str, choice: Choice, said: str | None) -> str:
    if choice.proposal:
        return f"{_entry(name, choice.proposal)}  # CHECK: no unit is stated, and only this one fits the values"
    lines = [f"# {_entry(name, answer)}  # CHECK: choose one" for answer in choice.answers]
    return "\n".join([said, *lines] if said else lines)


def _guess(layout: Layout, place: int, features: dict[str, str]) -> str:
    name = layout.sheet.header[place]
    if place in layout.unknown:
        return _unknown(name, _nearest(layout, place, features))
    if place in layout.merged:
        return f"# {_toml(name)} says the same as another column"
    if place not in layout.columns:
        return f"# {_toml(name)} holds another column's units"
    return f"# {_entry(name, layout.columns[place])}  # read so without this line"


def _nearest(layout: Layout, place: int, features: dict[str, str]) -> list[str]:
    """Return the likeliest meanings of an unknown column: a time if it holds dates, and otherwise anything else."""
    name = layout.sheet.header[place]
    is_dated = shows_dates(layout, [place])
    roles = {key: role for key, role in ROLE_NAMES.items() if (role in (*TIME_ROLES, "date")) == is_dated}
    if is_dated:
        by_pattern = [role for kind, role in _TIMES_BY_HEADER.items() if header_is(kind, name)]
        return (by_pattern or nearest_meanings(name, roles) or ["time"])[:1]
    if layout.is_long:
        return misspelled_meanings(name, roles)
    return misspelled_meanings(name, roles) or _nearest_features(name, features)


def _nearest_features(name: str, features: dict[str, str]) -> list[str]:
    """A name that says urine or venous is not that of the ordinary blood test, however like it is."""
    return [] if specimen_kind(name) in ("other", "venous") else nearest_meanings(name, features)


def _unknown(name: str, nearest: list[str]) -> str:
    if not nearest:
        return f"# {_entry(name, IGNORE)}  # CHECK: not recognised"
    return "\n".join(f"# {_toml(name)} = {_toml(one)}  # CHECK: not recognised, but like this" for one in nearest)


def _entry(name: str, column: Column) -> str:
    values = column.model_dump(exclude_defaults=True)
    is_bare = set(values) == {"role"} or (set(values) == {"feature"} and column.feature not in ROLES)
    return f"{_toml(name)} = {_toml(column.role or column.feature if is_bare else values)}"


def _comment(text: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.wrap(printable, _WIDTH, initial_indent="# ", subsequent_indent="#   ")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = [f"{key if key in Column.model_fields else _toml(key)} = {_toml(one)}" for key, one in value.items()]
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
