"""Comorbidities and the Charlson score, from diagnosis codes."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from wardgraph_etl.settings_file import Settings, read_toml

_SHIPPED = Path(__file__).parent / "data" / "comorbidities.toml"


class Comorbidity(Settings):
    """`charlson` is its weight, or 0. `icd9` and `icd10` are code prefixes without dots, with ranges written out."""

    id: str
    name: str
    charlson: int = Field(default=0, ge=0)
    supersedes: list[str] = Field(default_factory=list)
    icd9: list[str]
    icd10: list[str]

    @field_validator("icd9", "icd10")
    @classmethod
    def _written_out(cls, entries: list[str]) -> list[str]:
        return [prefix for entry in entries for prefix in _prefixes(_plain(entry))]


@cache
def read_comorbidities() -> dict[str, Comorbidity]:
    return {
        key: Comorbidity.checked({"id": key, **entry}, f"{_SHIPPED}: {key}")
        for key, entry in read_toml(_SHIPPED).items()
    }


def comorbidities_of(system: str, code: str) -> list[str]:
    """The ids of every comorbidity that a code shows. Only the systems icd9 and icd10 show any."""
    return list(_matches(system, code))


def charlson(ids: Iterable[str]) -> int:
    """The Charlson score, with no points for age. A condition counts once, and not beside its severer form."""
    return int(charlson_scores(dict.fromkeys(ids, True)))


def charlson_scores(has: Mapping[str, Any]) -> Any:
    """The same from a flag for each comorbidity, or from an array of flags for each."""
    comorbidities = read_comorbidities()
    counted = dict(has)
    for key, flags in has.items():
        for milder in counted.keys() & comorbidities[key].supersedes:
            counted[milder] = counted[milder] > flags
    return sum(comorbidities[key].charlson * flags for key, flags in counted.items())


@lru_cache(maxsize=100_000)
def _matches(system: str, code: str) -> tuple[str, ...]:
    if system not in ("icd9", "icd10"):
        return ()
    code = _plain(code)
    return tuple(key for key, entry in read_comorbidities().items() if code.startswith(tuple(getattr(entry, system))))


def _plain(code: str) -> str:
    return re.sub(r"[.\s]", "", code).upper()


def _prefixes(entry: str) -> list[str]:
    if re.fullmatch(r"[A-Z0-9]{3,7}", entry):
        return [entry]
    span = re.fullmatch(r"([A-Z]?)(\d+)-\1(\d+)", entry)
    if not span or len(span[2]) != len(span[3]) or span[2] > span[3]:
        raise ValueError(f"{entry!r} is neither a code prefix nor a range like I60-I69")
    return [f"{span[1]}{number:0{len(span[2])}}" for number in range(int(span[2]), int(span[3]) + 1)]
