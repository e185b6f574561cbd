"""The feature catalogue: what each measurement is, and which HPO terms its extremes indicate."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from wardgraph_cypher.graph import Graph
from wardgraph_etl.settings_file import Settings, read_toml

_SHIPPED = Path(__file__).parent / "data" / "features.toml"


class Feature(Settings):
    """One entry of `data/features.toml`, whose header explains the fields."""

    id: str
    name: str
    unit: str
    loinc: str | None = None
    possible: tuple[float, float]
    reference: tuple[float, float] | None = None
    low: tuple[str, str] | None = None
    high: tuple[str, str] | None = None
    ids: dict[str, list[str]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _terms_need_a_reference_range(self) -> Self:
        if (self.low or self.high) and not self.reference:
            raise ValueError("a feature with HPO terms needs a reference range")
        return self

    @property
    def indications(self) -> list[tuple[str, float, str]]:
        """Direction, threshold and term id."""
        sides = zip(("low", "high"), self.reference or (), (self.low, self.high), strict=False)
        return [(direction, threshold, term[0]) for direction, threshold, term in sides if term]


Catalogue = dict[str, Feature]


def read_catalogue() -> Catalogue:
    entries = read_toml(_SHIPPED)
    return {key: Feature(id=key, **entry) for key, entry in entries.items()}


def write_catalogue(graph: Graph, catalogue: Catalogue) -> None:
    """Write the features, each linked to those of its terms that the loaded release has."""
    wanted = [term for feature in catalogue.values() for *_, term in feature.indications]
    current = {row["id"]: row["current"] for row in graph.read("ontology/current", ids=wanted)}
    rows = [
        {
            "id": feature.id,
            "properties": feature.model_dump(mode="json", include={"name", "unit", "loinc"}),
            "indications": [
                {"direction": direction, "threshold": threshold, "term": current[term]}
                for direction, threshold, term in feature.indications
                if term in current
            ],
        }
        for feature in catalogue.values()
    ]
    graph.write("features/write", rows=rows)
