"""Boosted trees and a logistic model, as teachers of a network.

A network that learns from a few dozen deaths learns those patients by heart. The teachers do not, and they can score
any number of made-up patients, so a network that learns their scores takes on their restraint.
"""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from wardgraph.arrays import Floats, Floats32, Ints
from wardgraph.models.base import ModelSettings
from wardgraph.models.kgdal_latest import LatestPath
from wardgraph.models.lightgbm_trees import Lightgbm
from wardgraph.models.logistic import Logistic
from wardgraph.models.samples import Folds
from wardgraph.models.summaries import Summariser
from wardgraph.models.threads import side_by_side

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge

log = logging.getLogger(__name__)

_TREES_WEIGHT = 0.65
_MOST_SWAPPED = 0.6
_REAL_ROWS = 16_000
_MADE_UP_ROWS = 16_000
_BATCH = 1024


@dataclass(frozen=True)
class Teachers:
    """Each has a member for each of the student's, which holds out the same patients."""

    trees: Lightgbm
    logistic: Logistic

    @classmethod
    def fit(cls, settings: ModelSettings, folds: Folds, knowledge: Knowledge) -> Self:
        shared = settings.model_dump(include={"seed", "members", "features", "preprocessing", "windows_per_stay"})
        log.info("Training the trees that teach KGDAL")
        trees = Lightgbm(**shared).fit(folds, knowledge)
        log.info("Training the logistic model that teaches KGDAL")
        return cls(trees, Logistic(**shared).fit(folds, knowledge))

    @property
    def summariser(self) -> Summariser:
        """The two have the same, since they are fitted with the same seed on the same windows."""
        return self.trees.summariser

    def teach(self, student: LatestPath, folds: Folds) -> None:
        """Train each of the student's members on rows that are made up from its own training windows."""
        settings = self.trees.settings
        drawn = folds[folds.samples.telling_rows(_REAL_ROWS, np.random.default_rng(settings.seed))]
        batches = drawn.samples.windows.batches(_BATCH)
        rows = np.concatenate([self.summariser(self.trees.inputs(batch)) for batch in batches])
        column_features = self.summariser.column_features(rows.shape[1])

        def teach_member(member: int) -> None:
            random = np.random.default_rng([settings.seed, member])
            made_up = mixed_rows(rows[~drawn.held_by(member)], column_features, _MADE_UP_ROWS, random)
            student.learn(member, made_up, self._log_odds(made_up, member), random)

        side_by_side(teach_member, range(settings.members))

    def _log_odds(self, rows: Floats32, member: int) -> Floats:
        """What that member of the teachers makes of rows of summaries."""
        by_trees = self.trees.member_log_odds(rows, member)
        by_logistic = self.logistic.member_log_odds(rows, member)
        return _TREES_WEIGHT * by_trees + (1 - _TREES_WEIGHT) * by_logistic


def mixed_rows(rows: Floats32, column_features: Ints, count: int, random: np.random.Generator) -> Floats32:
    """Made-up rows of summaries: each is a real row in which some features come from another.

    `column_features` gives each column's feature, or -1. The columns of one feature are swapped together.
    """
    first = rows[random.integers(len(rows), size=count)]
    second = rows[random.integers(len(rows), size=count)]
    share = random.uniform(0, _MOST_SWAPPED, (count, 1))
    swapped = random.random((count, column_features.max() + 2)) < share
    return np.where(swapped[:, column_features], second, first)
