"""The feature catalogue: what each measurement is, and which HPO terms its extremes indicate."""

import json
import logging
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.settings_file import Settings, read_toml
from wardgraph_etl.spelling import name_key, unit_key

log = logging.getLogger(__name__)

_SHIPPED = Path(__file__).parent / "data" / "features"
_NOT_OF_BLOOD = ("vitals", "support", "urine")
_LIMITS = ("critical_low", "critical_high")

Range = tuple[float, float]
Conversion = tuple[float, float]


class Feature(Settings):
    """One entry of the catalogue. docs/features.md explains the fields."""

    id: str = Field(pattern=r"^[a-z0-9][a-z0-9_]{0,79}$")
    name: str
    unit: str
    loinc: str | None = None
    names: list[str] = Field(default_factory=list)
    conversions: dict[str, float | Conversion] = Field(default_factory=dict)
    recognised: list[str] = Field(default_factory=list)
    rare: list[str] = Field(default_factory=list)
    possible: Range = (-1e300, 1e300)
    believable: Range | None = None
    typical: Range | None = None
    reference: Range | None = None
    critical_low: float | None = None
    critical_high: float | None = None
    low: tuple[str, str] | None = None
    high: tuple[str, str] | None = None
    ids: dict[str, list[str]] = Field(default_factory=dict)
    id_units: dict[str, str] = Field(default_factory=dict)

    @field_validator(*_LIMITS, mode="before")
    @classmethod
    def _false_is_no_limit(cls, limit: Any) -> Any:
        """TOML has no null, so a file switches a limit off with `false`."""
        if limit is True:
            raise ValueError("a critical limit is a number, or false for none")
        return None if limit is False else limit

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.low or self.high) and not self.reference:
            raise ValueError("a feature with HPO terms needs a reference range")
        ranges = [self.possible, self.believable, self.typical, self.reference]
        if any(low > high for low, high in filter(None, ranges)):
            raise ValueError("a range is [lowest, highest]")
        lowest_normal, highest_normal = self.reference or (0, 0)
        if self.critical_low is not None and not (self.low and self.critical_low < lowest_normal):
            raise ValueError("critical_low needs a low term, and must lie below the reference range")
        if self.critical_high is not None and not (self.high and self.critical_high > highest_normal):
            raise ValueError("critical_high needs a high term, and must lie above the reference range")
        for unit in [*self.recognised, *self.rare, *self.id_units.values()]:
            if self.conversion(unit) is None:
                raise ValueError(f"there is no conversion from {unit!r}")
        return self

    def conversion(self, unit: str) -> Conversion | None:
        """The scale and offset that take a value in that unit to this feature's unit."""
        for spelling, factor in {self.unit: 1.0, **self.conversions}.items():
            if unit_key(spelling) == unit_key(unit):
                return factor if isinstance(factor, tuple) else (factor, 0.0)
        return None

    def convert(self, value: float, unit: str) -> float:
        """Return a value in this feature's unit, given in one that the feature has a conversion from."""
        conversion = self.conversion(unit)
        if conversion is None:
            raise ValueError(f"{self.id} has no conversion from {unit!r}")
        scale, offset = conversion
        return value * scale + offset

    def is_typical(self, median: float) -> bool:
        """Whether a ward's values could have this median."""
        low, high = self.typical or self.possible
        return low <= median <= high

    def units_that_fit(self, median: float) -> list[str]:
        """Return the other units in which a median is typical, or none if it is typical in this feature's own."""
        if self.is_typical(median):
            return []
        return [unit for unit in self.conversions if self.is_typical(self.convert(median, unit))]

    def is_believable(self, value: float) -> bool:
        """Whether a value with no unit is likelier to come from a sick patient than to be in another unit."""
        return all(low <= value <= high for low, high in filter(None, [self.possible, self.believable]))

    @property
    def indications(self) -> list[tuple[str, float, str]]:
        """Direction, threshold and term id."""
        sides = zip(("low", "high"), self.reference or (), (self.low, self.high), strict=False)
        return [(direction, threshold, term[0]) for direction, threshold, term in sides if term]

    def critical_limit(self, direction: str) -> float | None:
        """The value at or beyond which the feature is critical in that direction, "low" or "high"."""
        return self.critical_low if direction == "low" else self.critical_high


Catalogue = dict[str, Feature]


def read_catalogue(graph: Graph | None = None, extension: Path | None = None) -> Catalogue:
    """The shipped features, then those that users have added to the graph, then those of an extension file."""
    catalogue = dict(_shipped())
    for row in graph.read("features/extensions") if graph else []:
        extend(catalogue, {row["id"]: json.loads(row["extension"])}, "A feature in the graph")
    if extension:
        entries = read_toml(extension)
        _release_spellings(catalogue, entries, extension)
        extend(catalogue, entries, extension)
    return catalogue


def _release_spellings(catalogue: Catalogue, entries: dict[str, Any], where: object) -> None:
    """Take from each feature the ids and names that an earlier file gave it, and that these entries give another.

    So a mended file moves them. What is shipped stays, and a claim on a shipped id is refused later.
    """
    for key, entry in entries.items():
        if not isinstance(entry, dict):
            continue
        spellings = {field: entry[field] for field in ("ids", "names") if field in entry}
        claimed = Feature.checked({"id": "claimed", "name": "", "unit": "", **spellings}, f"{where}: {key}")
        claimed_names = set(map(name_key, claimed.names))
        for other in list(catalogue.values()):
            shipped = _shipped().get(other.id)
            if other.id == key or other is shipped:
                continue
            own = shipped or Feature(id=other.id, name=other.name, unit=other.unit)
            names = [name for name in other.names if name in own.names or name_key(name) not in claimed_names]
            ids = {
                source: [
                    one for one in items if one in own.ids.get(source, []) or one not in claimed.ids.get(source, [])
                ]
                for source, items in other.ids.items()
            }
            catalogue[other.id] = other.model_copy(update={"names": names, "ids": ids})


@cache
def _shipped() -> Catalogue:
    catalogue: Catalogue = {}
    for path in sorted(_SHIPPED.glob("*.toml")):
        extend(catalogue, read_toml(path), path)
    return catalogue


@cache
def blood_tests() -> frozenset[str]:
    """Return the ids of the shipped features that are measured in blood, which are those of all topics but a few."""
    others = {key for topic in _NOT_OF_BLOOD for key in read_toml(_SHIPPED / f"{topic}.toml")}
    return frozenset(_shipped()) - others


def extend(catalogue: Catalogue, entries: dict[str, Any], where: object) -> None:
    """Add features. An entry for an existing one adds to its lists and tables, and replaces its other fields."""
    for key, entry in entries.items():
        if not isinstance(entry, dict):
            raise InputError(f"{where}: {key} should be a table, like [{key}].")
        old = catalogue[key].model_dump() if key in catalogue else {"id": key, "name": key}
        feature = _extended(old, entry, f"{where}: {key}")
        if feature.unit != old.get("unit", feature.unit):
            raise InputError(
                f"{where}: {key} is stored in {old['unit']}. Add a conversion and keep its unit. If that unit was a "
                "mistake, give its names and ids to a feature with a new id, and load the same files again."
            )
        for source, ids in feature.ids.items():
            for other in catalogue.values():
                if other.id != key and (taken := set(ids).intersection(other.ids.get(source, []))):
                    raise InputError(f"{where}: {key} claims {min(taken)!r} of {source}, which is {other.id}.")
        catalogue[key] = feature


def _extended(old: dict[str, Any], entry: dict[str, Any], where: str) -> Feature:
    """A feature's old fields with an entry's changes.

    A value cannot be both normal and critical. So an old limit that the entry's reference range reaches is switched
    off, while a limit that the entry itself gives must fit.
    """
    fields = _merged(old, entry)
    inherited = {name: old[name] for name in _LIMITS if old.get(name) is not None and name not in entry}
    without_inherited = Feature.checked(fields | dict.fromkeys(inherited), where)
    if not inherited or without_inherited.reference is None:
        return without_inherited

    lowest_normal, highest_normal = without_inherited.reference
    for name, limit in inherited.items():
        is_reached = limit >= lowest_normal if name == "critical_low" else limit <= highest_normal
        if is_reached:
            log.warning(
                "%s: the reference range reaches %s = %g, which is now off. Give a new one.", where, name, limit
            )
            fields[name] = None
    return Feature.checked(fields, where)


def features_by_name(catalogue: Catalogue) -> dict[str, Feature]:
    """Every feature under the `name_key` of its id, its name and each of its other names."""
    return {name_key(name): f for f in catalogue.values() for name in (*f.names, f.name, f.id)}


def known_units(catalogue: Catalogue) -> set[str]:
    """Return the `unit_key` of every unit that some feature can be given in."""
    return {unit_key(unit) for feature in catalogue.values() for unit in (feature.unit, *feature.conversions)}


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return old + [item for item in new if item not in old]
    return new


def current_terms(graph: Graph, catalogue: Catalogue) -> dict[str, str]:
    """The live term that each of the catalogue's terms stands for, where the loaded release has one."""
    wanted = [term for feature in catalogue.values() for *_, term in feature.indications]
    return {row["id"]: row["current"] for row in graph.read("ontology/current", ids=wanted)}


def write_catalogue(graph: Graph, catalogue: Catalogue) -> None:
    """Write the features, each linked to those of its terms that the loaded release has."""
    current = current_terms(graph, catalogue)
    shipped = read_catalogue()
    rows = [
        {
            "id": feature.id,
            "properties": feature.model_dump(mode="json", include={"name", "unit", "loinc"})
            | {"extension": _extension(feature, shipped.get(feature.id))},
            "indications": [
                {
                    "direction": direction,
                    "threshold": threshold,
                    "critical": feature.critical_limit(direction),
                    "term": current[term],
                }
                for direction, threshold, term in feature.indications
                if term in current
            ],
        }
        for feature in catalogue.values()
    ]
    graph.write("features/write", rows=rows)


def refresh_catalogue(graph: Graph) -> None:
    """Rewrite a graph's features from this version's catalogue, keeping users' changes. A new graph stays empty."""
    if graph.read("features/any")[0]["found"]:
        write_catalogue(graph, read_catalogue(graph))


def _extension(feature: Feature, shipped: Feature | None) -> str | None:
    """What a user added or changed, which later loads read back."""
    changed = {name for name, value in feature if shipped is None or value != getattr(shipped, name)}
    return feature.model_dump_json(include=changed) if changed else None
