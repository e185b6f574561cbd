"""The ordinary names of columns, units of time, outcomes and sexes."""

import re
import unicodedata
from pathlib import Path

from wardgraph_etl.catalogue import Feature
from wardgraph_etl.settings_file import read_toml
from wardgraph_etl.spelling import name_key

_WORDS = read_toml(Path(__file__).with_name("names.toml"))

ROLES: list[str] = list(_WORDS["roles"])
ROLE_NAMES = {name_key(name): role for role, names in _WORDS["roles"].items() for name in (role, *names)}
VAGUE_NAMES = {name_key(name): role for role, names in _WORDS["vague"].items() for name in names}
TIME_UNITS: dict[str, float] = {name: unit["ms"] for unit in _WORDS["time_units"] for name in unit["names"]}
OUTCOMES: dict[str, list[str]] = _WORDS["outcomes"]
CENSUS_WORDS: list[str] = _WORDS["census"]["alive"]
SEXES: dict[str, list[str]] = _WORDS["sexes"]

_BRACKETS = re.compile(r"(.+?) ?[(\[](.+)[)\]]")
_ELAPSED = re.compile(r"(second|minute|hour|day)s?(?:(?:since|from|after)(?:icu)?(?:admission|admit))?")


def name_and_unit(text: str) -> tuple[str, str | None]:
    match = _BRACKETS.fullmatch(unicodedata.normalize("NFKC", text))
    return (match[1], match[2].strip()) if match else (text, None)


def recognise_role(text: str) -> tuple[str, str | None] | None:
    """The role and unit in `Stay ID`, `Time (h)`, `weight_kg` or `hours_since_admission`."""
    if role := ROLE_NAMES.get(name_key(text)):
        return role, None
    name, unit = name_and_unit(text)
    if role := ROLE_NAMES.get(name_key(name)):
        return role, unit
    if elapsed := _ELAPSED.fullmatch(name_key(text)):
        return "time", elapsed[1]
    for name, unit in _endings(text):
        role = ROLE_NAMES.get(name_key(name))
        if role and unit.lower() in (*TIME_UNITS, *_WORDS["endings"]):
            return role, unit
    return None


def recognise_feature(text: str, features: dict[str, Feature]) -> tuple[Feature, str | None] | None:
    """The feature and unit in `Creatinine`, `Creatinine (umol/L)` or `creatinine_umol_l`."""
    name, unit = name_and_unit(text)
    bracketed = features.get(name_key(name)) if unit else None
    if bracketed and unit and bracketed.conversion(unit):
        return bracketed, unit
    for name, ending in _endings(text):
        if feature := features.get(name_key(name)):
            for spelling in (feature.unit, *feature.conversions):
                if name_key(spelling) == name_key(ending) != "":
                    return feature, spelling
    if feature := features.get(name_key(text)):
        return feature, unit if unit and feature.conversion(unit) else None
    return (bracketed, unit) if bracketed else None


def _endings(text: str) -> list[tuple[str, str]]:
    return [(text[: gap.start()], text[gap.end() :]) for gap in re.finditer(r"[ _,]+", text[:200])]
