"""Tell a wrong unit from a sick patient, for values that state no unit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from wardgraph_etl.catalogue import Feature

# The median of this many values describes a ward, and no longer one patient's bad day.
ENOUGH_VALUES = 50
# One or two patients may both be at an extreme. More of them, and no one else, is a sign of another unit.
SEVERAL_STAYS = 3
# Sick patients reach values that are typical in a unit less than this many times larger or smaller.
_NEARBY = 5


@dataclass(frozen=True)
class Sample:
    """The values of one feature, under one name, that came with no unit."""

    feature: Feature
    median: float
    values: int
    stays: int


@dataclass(frozen=True)
class Doubt:
    """The other units in which a sample is typical. `own_is_believable` says that it may yet be in the feature's."""

    units: list[str]
    own_is_believable: bool
    proposal: str | None


def find_unit_doubts(samples: Sequence[Sample], settled: Collection[str] = ()) -> list[Doubt | None]:
    """Judge the samples of one table or load together, and return the doubt about each, or None.

    `settled` lists the features that the dataset has had with no unit before, and that fitted. A unit is proposed only
    if the feature's own is not believable, and one other unit in common use fits.
    """
    doubts = [_doubt(sample, samples, settled, may_be_sick=True) for sample in samples]
    if any(doubts):
        # A table that is in other units for one test gets no benefit of the doubt for the rest.
        doubts = [_doubt(sample, samples, settled, may_be_sick=False) for sample in samples]
    return doubts


def _doubt(sample: Sample, samples: Sequence[Sample], settled: Collection[str], may_be_sick: bool) -> Doubt | None:
    feature = sample.feature
    units = feature.units_that_fit(sample.median)
    if set(units) & set(feature.recognised):
        return None

    is_believable = feature.is_believable(sample.median)
    if is_believable:
        units = [unit for unit in units if not _relatives_rule_out(unit, feature, samples)]
    if is_believable and sample.values < ENOUGH_VALUES:
        if feature.id in settled:
            return None
        units = [unit for unit in units if unit not in feature.rare]
        if may_be_sick and sample.stays < SEVERAL_STAYS:
            units = [unit for unit in units if not is_nearby(unit, feature)]
    if not units:
        return None

    common = [unit for unit in units if unit not in feature.rare]
    conversions = {feature.conversion(unit) for unit in common}
    proposal = common[0] if len(conversions) == 1 and not is_believable else None
    return Doubt(units, is_believable, proposal)


def is_nearby(unit: str, feature: Feature) -> bool:
    """Say whether a unit is so near a feature's own that its typical values could be a sick patient's."""
    return 1 / _NEARBY < feature.convert(1, unit) - feature.convert(0, unit) < _NEARBY


def _relatives_rule_out(unit: str, feature: Feature, samples: Sequence[Sample]) -> bool:
    """A laboratory gives total and direct bilirubin in one unit, so where one fits only its own, so does the other."""
    for other in samples:
        relative = other.feature
        is_relative = (
            relative.id != feature.id
            and relative.id.split("_")[-1] == feature.id.split("_")[-1]
            and relative.unit == feature.unit
            and relative.conversion(unit) == feature.conversion(unit)
        )
        if is_relative and relative.is_typical(other.median):
            return not relative.is_typical(relative.convert(other.median, unit))
    return False
