"""Features grouped by the branch of the HPO that their terms lie in (KGDAL, sections 2.2.2 and 2.2.3)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wardgraph.arrays import Floats
from wardgraph.hierarchy import Hierarchy
from wardgraph_etl.ontology import PHENOTYPIC_ABNORMALITY

DEFAULT_TARGET = "HP:0001919"  # acute kidney injury, as in the paper
UNMATCHED = "unmatched"
_LEAST_WEIGHT = 0.02


@dataclass(frozen=True)
class Group:
    id: str
    name: str
    features: list[str]
    terms: list[str]


@dataclass(frozen=True)
class Grouping:
    """Groups with terms come first. Features with no term form one last group."""

    groups: list[Group]
    target: str
    vectors: dict[str, list[float]]
    embedding: str

    def target_distances(self) -> Floats:
        """Equation 3, for the groups with terms: half the distance between unit vectors, so 0 to 1."""
        return _half_distance(self._group_vectors(), _unit(np.array(self.vectors[self.target])))

    def distance_table(self) -> pd.DataFrame:
        """The groups with terms, nearest first: each one's name, number of features and distance to the target."""
        matched = [group for group in self.groups if group.terms]
        table = pd.DataFrame({"group": [g.name for g in matched], "features": [len(g.features) for g in matched]})
        return table.assign(distance=self.target_distances()).sort_values("distance", ignore_index=True)

    def pair_distances(self) -> Floats:
        """Equation 2, for each pair i < j of groups with terms."""
        vectors = self._group_vectors()
        first, second = np.triu_indices(len(vectors), 1)
        return _half_distance(vectors[first], vectors[second])

    def weights(self) -> Floats:
        """Closeness to the target, since the distance of equation 14 would favour the least related group."""
        weights = np.maximum(1 - self.target_distances(), _LEAST_WEIGHT)
        mean = weights.mean() if len(weights) else 1.0
        return np.append(weights, np.full(len(self.groups) - len(weights), mean))

    def _group_vectors(self) -> Floats:
        sums = [_unit(np.array([self.vectors[t] for t in g.terms])).sum(0) for g in self.groups if g.terms]
        return _unit(np.reshape(sums, (-1, len(self.vectors[self.target]))))


def group_features(terms: Mapping[str, Sequence[str]], hierarchy: Hierarchy, level: int) -> list[Group]:
    """A feature with terms under several branches goes to the one that most other features could go to."""
    branches = hierarchy.below(PHENOTYPIC_ABNORMALITY, level)
    candidates = {
        # A term above the chosen level is its own branch.
        feature: {b for t in own for b in branches & (hierarchy.ancestors[t] | {t}) or {t}}
        for feature, own in terms.items()
    }
    votes = Counter(branch for own in candidates.values() for branch in own)
    members: dict[str, list[str]] = {}
    for feature, own in candidates.items():
        branch = min(own, key=lambda branch: (-votes[branch], branch), default=UNMATCHED)
        members.setdefault(branch, []).append(feature)
    return [
        Group(
            branch,
            hierarchy.names.get(branch, "No HPO term"),
            members[branch],
            sorted({term for feature in members[branch] for term in terms[feature]}),
        )
        for branch in sorted(members, key=lambda branch: (branch == UNMATCHED, branch))
    ]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _half_distance(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.linalg.norm(first - second, axis=-1) / 2)
