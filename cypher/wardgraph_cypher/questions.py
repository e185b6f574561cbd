"""The named queries in `library/`. Each file opens with its question and a comment line a parameter.

In these and in the cohorts' presets, a line `// include: NAME` stands for the text of `fragments/NAME.cypher`.
"""

import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError, unknown

_FOLDER = Path(__file__).parent / "library"
# `// $name: type` then `?` if optional or `=default`, then a description.
_PARAMETER = re.compile(r"^// \$(\w+): (\w+)(\?)?(?:=(\S+))? (.+)$", re.MULTILINE)
_INCLUDE = re.compile(r"^( *)// include: (\w+)\n", re.MULTILINE)
_TYPES: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(["dataset", "model", "stay", "term", "feature", "cohort", "text"], str),
    "time": lambda value: times.to_datetime(times.to_millis(value)).isoformat(),
    "integer": lambda value: range(2**31).index(int(value)),
    "flag": lambda value: bool(["false", "true"].index(str(value).lower())),
    "horizon": lambda value: value if value == "hospital" else int(value),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    required: bool
    default: str | None
    description: str


@dataclass(frozen=True)
class Question:
    name: str
    summary: str
    parameters: dict[str, Parameter]
    cypher: str

    def bind(self, given: Mapping[str, object]) -> dict[str, object]:
        for name in given.keys() - self.parameters.keys():
            raise unknown("parameter", name, self.parameters)
        values = {}
        for name, parameter in self.parameters.items():
            value = given.get(name, parameter.default)
            if value is None and parameter.required:
                raise InputError(f"Query {self.name} needs --param {name}=... ({parameter.description}).")
            try:
                values[name] = None if value is None else _TYPES[parameter.type](value)
            except ValueError:
                raise InputError(f"{value!r} does not suit {name} ({parameter.description}).") from None
        return values

    def for_pasting(self) -> str:
        """With the defaults written in, since other clients have none. Only required parameters are left to set."""

        def filled(match: re.Match[str]) -> str:
            parameter = self.parameters[match[1]]
            return match[0] if parameter.required else parameter.default or "null"

        notes = [f"// ${p.name}: {p.description}\n" for p in self.parameters.values() if p.required]
        statement = re.sub(r"\$(\w+)", filled, _PARAMETER.sub("", self.cypher)).partition("\n")[2].lstrip()
        return f"// {self.name}\n// {self.summary}\n{''.join(notes)}{statement}"


@cache
def library() -> dict[str, Question]:
    questions = {}
    for path in sorted(_FOLDER.glob("*.cypher")):
        cypher = _with_fragments(path)
        parameters = {
            name: Parameter(name, kind, not (optional or default), default or None, description)
            for name, kind, optional, default, description in _PARAMETER.findall(cypher)
        }
        questions[path.stem] = Question(path.stem, cypher.partition("\n")[0][3:], parameters, cypher)
    return questions


def cohort_presets() -> dict[str, str]:
    paths = sorted(_FOLDER.with_name("cohorts").glob("*.cypher"))
    return {path.stem: _with_fragments(path) for path in paths}


def _with_fragments(path: Path) -> str:
    """Read a query with its fragments written out, so that it runs as it is in any client."""

    def fragment(include: re.Match[str]) -> str:
        indent, name = include.groups()
        text = (_FOLDER.with_name("fragments") / f"{name}.cypher").read_text(encoding="utf-8")
        return textwrap.indent(text, indent)

    return _INCLUDE.sub(fragment, path.read_text(encoding="utf-8"))
