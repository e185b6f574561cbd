"""TOML files that users write, checked against a schema."""

import re
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from wardgraph_cypher.errors import InputError, unknown

_LARGEST = 5_000_000
# tomllib's memory grows with the square of a dotted key's length.
_DEEP_KEY = re.compile(r"^[^.#\n]*+(?:\.[^.,\n]++){100}", re.MULTILINE)


class Settings(BaseModel):
    """A frozen record that refuses a mistyped key and suggests the right one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(str(unknown("key", key, cls.model_fields)))
        return values

    @classmethod
    def checked(cls, values: dict[str, Any], where: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            cause = first["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list, in square brackets")
            raise InputError(": ".join(filter(None, [str(where), key, cause]))) from None


def read_settings(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not text in UTF-8. Save it as UTF-8.") from None
    if len(text) > _LARGEST:
        raise InputError(f"{path} is over the limit of 5 MB for a settings file.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    text = read_settings(path)
    too_deep = InputError(f"{path} is over the limit of 100 levels of nesting.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML: {error}") from None
