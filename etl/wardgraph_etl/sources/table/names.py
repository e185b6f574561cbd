"""The ordinary names of columns, and the ordinary words in cells."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from wardgraph_etl.catalogue import Catalogue, Feature, features_by_name, known_units
from wardgraph_etl.settings_file import read_toml
from wardgraph_etl.spelling import name_key, unit_key

_WORDS = read_toml(Path(__file__).with_name("names.toml"))


def _by_name(roles: dict[str, list[str]]) -> dict[str, str]:
    return {name_key(name): role for role, names in roles.items() for name in names}


class Differential(NamedTuple):
    """The two features that a bare name of a white cell may be."""

    share: str
    absolute: str


class Meaning(NamedTuple):
    """The role or feature that a name gives, and the unit that follows it, if one does."""

    what: str
    unit: str | None = None


ROLES: list[str] = list(_WORDS["roles"])
ROLE_NAMES = _by_name({role: [role, *names] for role, names in _WORDS["roles"].items()})
VAGUE_NAMES = _by_name(_WORDS["vague"])
UNIT_TIME_NAMES = _by_name(_WORDS["unit_times"])
# The names that show a row to be the header. `Male` and `Died` are as likely in the rows below it.
HEADER_NAMES = set(ROLE_NAMES) - {
    name_key(word) for kind in ("outcomes", "sexes") for words in _WORDS[kind].values() for word in words
}
TIME_UNITS: dict[str, float] = {name: unit["ms"] for unit in _WORDS["time_units"] for name in unit["names"]}
AGE_UNITS: dict[str, float] = {name: unit["per_year"] for unit in _WORDS["age_units"] for name in unit["names"]}
STATISTICS: list[str] = _WORDS["statistics"]
NO_DATES: list[str] = _WORDS["no_dates"]
SENTINELS: list[float] = _WORDS["sentinels"]
YES: list[str] = _WORDS["flags"]["yes"]
NO: list[str] = _WORDS["flags"]["no"]
OUTCOMES: dict[str, list[str]] = _WORDS["outcomes"]
SEXES: dict[str, list[str]] = _WORDS["sexes"]
STATUSES: dict[str, list[str]] = _WORDS["statuses"]
VENOUS_FEATURES: dict[str, str] = _WORDS["venous_features"]
DIFFERENTIALS = {
    name_key(name): Differential(cell["share"], cell["count"])
    for cell in _WORDS["differential"]
    for name in cell["names"]
}

# Not a feature of the catalogue, but a cell that holds two or three of them.
BLOOD_PRESSURE = "blood_pressure"
PRESSURE_FEATURES: list[str] = _WORDS["blood_pressure"]["features"]
_PRESSURE = Feature(id=BLOOD_PRESSURE, name="Blood pressure", unit="mmHg", conversions={"kPa": 1.0})

PRESSURES = r"^(\d+(?:[.,]\d+)?) ?/ ?(\d+(?:[.,]\d+)?)(?: ?[(/] ?(\d+(?:[.,]\d+)?) ?\)?)?(?: ?mm ?[Hh]g)?$"
LOINC_CODE = re.compile(r"(?:.*loinc(?:\.org)?[|:/ ]*)?(\d{1,7}-\d)", re.IGNORECASE)
_BRACKETS = re.compile(r"(.+?) ?[(\[](.+)[)\]]")
_ELAPSED = re.compile(r"(second|minute|hour|day)s?(?:(?:since|from|after)(?:icu)?(?:admission|admit))?")
_GAP = re.compile(r"[ _,.]+|(?<=[a-z])(?=[A-Z])")
_ENDINGS = {"age": list(AGE_UNITS), "height": ["cm", "m", "in", "inches"], "weight": ["kg", "lb", "lbs", "g"]}
_TIME_ENDINGS = [*TIME_UNITS, "utc"]


def header_is(kind: str, header: str) -> bool:
    """Say whether a header matches one of the patterns under `headers` in names.toml."""
    return bool(re.search(_WORDS["headers"][kind], name_key(header)))


def is_no_measurement(text: str) -> bool:
    """Say whether a cell marks its row as a summary or a setting, such as `max` or `alarm high`."""
    return text.lower() in STATISTICS or bool(re.search(_WORDS["settings"], text.lower()))


def specimen_kind(text: str) -> str | None:
    """Return "blood", "venous" or "other", or None if the words are not known."""
    for kind, pattern in _WORDS["specimens"].items():
        if re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", text.lower()):
            return str(kind)
    return None


def name_and_unit(text: str) -> tuple[str, str | None]:
    """Split `Creatinine (umol/L)` at its brackets."""
    match = _BRACKETS.fullmatch(unicodedata.normalize("NFKC", text))
    return (match[1], match[2].strip()) if match else (text, None)


def recognise_role(text: str) -> Meaning | None:
    """Find the role and unit in `Stay ID`, `Time (h)`, `weight_kg`, `hours_since_admission` or `dx2`."""
    key = name_key(text)
    if role := ROLE_NAMES.get(key):
        return Meaning(role)
    if ROLE_NAMES.get(key.rstrip("0123456789")) == "diagnosis":
        return Meaning("diagnosis")
    name, unit = name_and_unit(text)
    if role := ROLE_NAMES.get(name_key(name)):
        return Meaning(role, unit)
    if elapsed := _ELAPSED.fullmatch(key):
        return Meaning("time", elapsed[1])
    for name, ending in _endings(text):
        role = ROLE_NAMES.get(name_key(name), "")
        is_a_time = role in ("time", "date") or role.endswith("_at")
        if ending.lower() in (_TIME_ENDINGS if is_a_time else _ENDINGS.get(role, [])):
            return Meaning(role, ending)
    return None


class FeatureNames:
    """Finds the features of a catalogue by their names and LOINC codes."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        pressures = dict.fromkeys(map(name_key, _WORDS["blood_pressure"]["names"]), _PRESSURE)
        self._by_name = pressures | features_by_name(catalogue)
        self._by_code = dict.fromkeys(_WORDS["blood_pressure"]["names"], _PRESSURE)
        for feature in catalogue.values():
            self._by_code |= dict.fromkeys(filter(None, [feature.loinc, *feature.ids.get("loinc", [])]), feature)

    def by_code(self, text: str) -> str | None:
        """Return the feature that has this LOINC code."""
        match = LOINC_CODE.fullmatch(text)
        feature = self._by_code.get(match[1]) if match else None
        return feature.id if feature else None

    def recognise(self, text: str) -> Meaning | None:
        """Find the feature and unit in `Creatinine`, `Creatinine (umol/L)`, `creatinine_umol_l` or `2160-0`."""
        name, unit = name_and_unit(text)
        if coded := self.by_code(name):
            return Meaning(coded, unit)
        bracketed = self._by_name.get(name_key(name)) if unit else None
        if bracketed and unit and bracketed.conversion(unit):
            return Meaning(bracketed.id, unit)
        if ended := self._with_an_ending(text):
            return ended
        if feature := self._by_name.get(name_key(text)):
            return Meaning(feature.id, unit if unit and feature.conversion(unit) else None)
        if not bracketed or not unit or name_key(unit) in STATISTICS:
            return None
        is_a_word = re.fullmatch(r"[A-Za-z ]{4,}", unit) and unit_key(unit) not in known_units(self.catalogue)
        return _with_a_remark(bracketed.id, unit) if specimen_kind(unit) or not is_a_word else None

    def _with_an_ending(self, text: str) -> Meaning | None:
        for name, ending in _endings(text):
            feature = self._by_name.get(name_key(name))
            if not feature or ending.lower() in STATISTICS or not name_key(ending):
                continue
            for spelling in (feature.unit, *feature.conversions):
                if name_key(spelling) == name_key(ending):
                    return Meaning(feature.id, spelling)
            for spelling in (ending.replace("_", "/"), ending.replace("_", "")):
                if feature.conversion(spelling):
                    return Meaning(feature.id, spelling)
        return None

    def meanings(self) -> dict[str, str]:
        """Return every feature's id under the key of each of its names, for suggestions."""
        return {key: feature.id for key, feature in self._by_name.items()}


def _with_a_remark(feature: str, remark: str) -> Meaning | None:
    """What is in brackets, and is no known unit, is a specimen or else a unit that cannot be converted."""
    specimen = specimen_kind(remark)
    if specimen == "other":
        return None
    if specimen == "venous":
        return Meaning(VENOUS_FEATURES.get(feature, feature))
    return Meaning(feature, None if specimen else remark)


def _endings(text: str) -> list[tuple[str, str]]:
    """Return each way to split a name into a start and an ending, at a space or a capital letter."""
    return [(text[: gap.start()], text[gap.end() :]) for gap in _GAP.finditer(text[:200])]
