"""What a user says about their files. docs/tables.md explains every key."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from wardgraph_cypher.errors import unknown
from wardgraph_etl.settings_file import Settings, read_toml
from wardgraph_etl.sources.table.names import ROLES, TIME_UNITS
from wardgraph_etl.spelling import name_key


def _zone(name: str) -> str:
    zones = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() not in zones:
        raise ValueError(f"Unknown time zone {name!r}. Use a name like UTC, Europe/Berlin or America/New_York.")
    return zones[name.lower()]


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, ValueError:
        raise ValueError(f"Unknown encoding {name!r}. Use a name like utf-8, windows-1252 or utf-16.") from None
    return name


def _time_unit(name: str) -> str:
    if name not in TIME_UNITS:
        raise ValueError(str(unknown("unit of time", name, TIME_UNITS)))
    return name


def _texts(values: Any) -> list[str]:
    return [str(value) for value in (values if isinstance(values, list) else [values])]


def milliseconds(span: str) -> int:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+)", span)
    if not match or match[2] not in TIME_UNITS:
        raise ValueError(f'{span!r} is not a length of time. Write it like "1h" or "15min".')
    return round(float(match[1]) * TIME_UNITS[match[2]])


Zone = Annotated[str, AfterValidator(_zone)]
Encoding = Annotated[str, AfterValidator(_encoding)]
# What identifies a stay: its id, its patient's, or its patient's with its admission time or with its visit number.
Key = Literal["stay", "patient", "admission", "visit"]
Texts = Annotated[list[str], BeforeValidator(_texts)]


class Column(Settings):
    """What a column holds, or a name in a long file. A bare word is a role or else a feature."""

    role: str | None = None
    feature: str | None = None
    unit: str | None = None
    keep: bool = False
    leave_out: str | None = None
    blanks: Texts | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.role and self.role not in (*ROLES, "ignore"):
            raise ValueError(str(unknown("role", self.role, [*ROLES, "ignore"])))
        if self.role and (self.feature or self.keep):
            raise ValueError("give a role or a feature, not both")
        if self.keep and (not self.feature or self.unit is None):
            raise ValueError("to keep a column, give it a feature id and a unit")
        return self


def _spelled_out(value: Any) -> Any:
    if isinstance(value, str):
        role = {name_key(role): role for role in (*ROLES, "ignore")}.get(name_key(value))
        return {"role": role} if role else {"feature": value.strip().lower()}
    return value


Columns = dict[str, Annotated[Column, BeforeValidator(_spelled_out)]]


class Rows(Settings):
    """Rows to leave out, or in which some columns mean something else."""

    where: dict[str, Texts] = Field(min_length=1)
    leave_out: str | None = None
    columns: Columns = Field(default_factory=dict)

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if bool(self.leave_out) == bool(self.columns):
            raise ValueError("give either leave_out, with a reason, or columns")
        if any(column.role for column in self.columns.values()):
            raise ValueError("a column here takes feature, unit or leave_out")
        return self


class FileRule(Settings):
    ignore: bool = False
    encoding: Encoding | None = None
    id_from_file_name: Literal["stay", "patient"] | None = None
    timezone: Zone | None = None
    repeated_hour: Literal["first", "second", "leave out"] | None = None
    dates: Literal["day first", "month first"] | None = None
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None
    time_unit: Annotated[str, AfterValidator(_time_unit)] | None = None
    bin: str | None = None
    taken_at: str | None = None
    ids_within: str | None = None
    id_prefix: str | None = None
    specimen: Literal["blood", "venous", "other"] | None = None
    row_is_stay: bool = False
    blanks: Texts | None = None
    icd_version: Literal[9, 10] | None = None
    fill_down: Texts = Field(default_factory=list)
    adds_stays: bool = True
    other_columns: Literal["recognise", "ignore"] = "recognise"
    outcomes: dict[Literal["death", "discharge", "open"], Texts] = Field(default_factory=dict)
    sexes: dict[Literal["female", "male", "unknown"], Texts] = Field(default_factory=dict)
    races: dict[Literal["white", "black", "asian", "hispanic", "other"], Texts] = Field(default_factory=dict)
    specimens: dict[Literal["blood", "venous", "other"], Texts] = Field(default_factory=dict)
    columns: Columns = Field(default_factory=dict)
    names: Columns = Field(default_factory=dict)
    rows: list[Rows] = Field(default_factory=list)

    @field_validator("bin", "taken_at")
    @classmethod
    def _is_a_length(cls, span: str | None) -> str | None:
        milliseconds(span or "0h")
        return span

    @field_validator("outcomes", "sexes", "races", "specimens")
    @classmethod
    def _one_meaning_each(cls, meanings: dict[str, list[str]]) -> dict[str, list[str]]:
        values = [value for own in meanings.values() for value in {text.lower() for text in own}]
        if len(set(values)) < len(values):
            raise ValueError("a value is listed with two meanings")
        return meanings


class Mapping(Settings):
    timezone: Zone | None = None
    encoding: Encoding | None = None
    key: Key | None = None
    plain_ids: bool | None = None
    files: dict[str, FileRule] = Field(default_factory=dict)

    def pattern_for(self, name: str) -> str | None:
        """The first pattern that matches. One for a workbook also matches each `workbook#sheet`."""
        names = (name.lower(), name.lower().rsplit("#", 1)[0])
        fits = (p for p in self.files if p.lower() in names or any(fnmatchcase(n, p.lower()) for n in names))
        return next(fits, None)

    def rule_for(self, name: str) -> FileRule:
        """Return the rule for a file or sheet, which is an empty one if no pattern matches."""
        return self.files.get(self.pattern_for(name) or "", FileRule())


def read_mapping(
    given: Path | str | dict[str, Any] | None, stored: str | None, timezone: str | None, encoding: str | None = None
) -> Mapping:
    """The given mapping, or else the dataset's own. A dataset keeps its time zone and key until told others."""
    old = Mapping.model_validate_json(stored) if stored else Mapping()
    values = old.model_dump(exclude_defaults=True)
    if given is not None:
        values = old.model_dump(include={"timezone", "key", "plain_ids"})
        values |= given if isinstance(given, dict) else read_toml(Path(given))
    options = Mapping.checked({"timezone": timezone, "encoding": encoding}, "").model_dump(exclude_defaults=True)
    return Mapping.checked(values | options, given if isinstance(given, Path | str) else "The mapping")
