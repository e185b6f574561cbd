"""The ratios and severity scores of `composites.toml`, checked against the catalogue and put into its units."""

from itertools import pairwise
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from wardgraph_cypher.errors import InputError, unknown
from wardgraph_etl.catalogue import Feature, read_catalogue
from wardgraph_etl.settings_file import Settings, read_toml

_SHIPPED = Path(__file__).with_name("composites.toml")


class ScorePart(Settings):
    """One feature's part in a score: the points that a value earns at each threshold."""

    unit: str
    thresholds: list[float] = Field(min_length=2)
    points: list[float]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.points) != len(self.thresholds):
            raise ValueError("each threshold needs its points")
        if any(lower >= higher for lower, higher in pairwise(self.thresholds)):
            raise ValueError("thresholds must rise")
        return self


class Composites(Settings):
    """A ratio is a numerator and a denominator. A score has a part for each of its features."""

    ratios: dict[str, tuple[str, str]] = Field(default_factory=dict)
    scores: dict[str, dict[str, ScorePart]] = Field(default_factory=dict)


def read_composites(path: Path = _SHIPPED) -> Composites:
    """Read the file, and convert every threshold to the unit in which its feature is stored."""
    written = Composites.checked(read_toml(path), path)
    catalogue = read_catalogue()
    for name, features in [*written.ratios.items(), *written.scores.items()]:
        for feature in features:
            if feature not in catalogue:
                raise InputError(f"{path}: {name}: {unknown('feature', feature, catalogue)}")

    scores = {}
    for name, parts in written.scores.items():
        scores[name] = {
            feature: _in_stored_unit(part, catalogue[feature], f"{path}: {name}") for feature, part in parts.items()
        }
    return Composites(ratios=written.ratios, scores=scores)


def _in_stored_unit(part: ScorePart, feature: Feature, where: str) -> ScorePart:
    conversion = feature.conversion(part.unit)
    if conversion is None:
        raise InputError(f"{where}: {feature.id} is in {feature.unit}, and has no conversion from {part.unit}.")
    scale, offset = conversion
    thresholds = [threshold * scale + offset for threshold in part.thresholds]

    # Thresholds in a wrong unit lie far to one side of a ward's values, so that every patient earns the same points.
    lowest_possible, highest_possible = feature.possible
    lowest_typical, highest_typical = feature.typical or feature.possible
    are_possible = lowest_possible <= thresholds[0] and thresholds[-1] <= highest_possible
    meet_typical_values = thresholds[0] <= highest_typical and lowest_typical <= thresholds[-1]
    if not (are_possible and meet_typical_values):
        raise InputError(f"{where}: the thresholds of {feature.id} do not fit its values. Are they in {part.unit}?")
    return ScorePart(unit=feature.unit, thresholds=thresholds, points=part.points)
