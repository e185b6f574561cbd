"""LightGBM's boosted trees, and its random forest."""

from abc import abstractmethod
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import expit, logit

from wardgraph.arrays import Flags, Floats, Floats32
from wardgraph.models.base import Arrays, as_array
from wardgraph.models.boosting import BoostedModel, BoostingSettings
from wardgraph.models.summaries import NO_ABSENCES, Absences
from wardgraph.models.tabular import Table, TabularModel, TabularSettings
from wardgraph.models.threads import side_by_side
from wardgraph.models.tree_paths import Trees, margins, read_trees

_QUIET: dict[str, Any] = {"verbose": -1, "num_threads": 1}
_COMMON = _QUIET | {"max_bin": 31, "force_col_wise": True, "deterministic": True}


class LightgbmSettings(BoostingSettings):
    random_splits: bool = True


class ForestSettings(TabularSettings):
    trees: int = Field(150, ge=1)
    leaf_stays: int = Field(5, ge=1)


class _LightgbmModel(TabularModel):
    """LightGBM grows the trees, and `tree_paths` walks them."""

    _members_trees: list[Trees]
    _texts: Arrays

    @abstractmethod
    def _log_odds(self, margins: Floats) -> Floats:
        """From the sums of leaves, with a member on the first axis."""

    def _score(self, rows: Floats32, members: slice) -> Floats:
        return self._walk(rows, NO_ABSENCES, members)[:, -1]

    def _score_and_falls(self, rows: Floats32, absences: Absences) -> tuple[Floats, Floats]:
        logits = self._walk(rows, absences, slice(None))
        return logits[:, -1], logits[:, -1:] - logits[:, :-1]

    def _walk(self, rows: Floats32, absences: Absences, members: slice) -> Floats:
        chosen, features = self._members_trees[members], len(self.features)
        return self._log_odds(np.array(side_by_side(lambda trees: margins(trees, rows, absences, features), chosen)))

    def _arrays(self) -> Arrays:
        return self._texts

    def _from_arrays(self, arrays: Arrays) -> None:
        texts = (arrays[f"trees.{member}"].tobytes().decode() for member in range(len(arrays)))
        self._texts, self._members_trees = arrays, list(map(read_trees, texts))


class Lightgbm(_LightgbmModel, BoostedModel):
    Settings = LightgbmSettings
    settings: LightgbmSettings

    def _plant(self, table: Table, held: Flags, member: int) -> tuple[lightgbm.Booster, Floats32, Floats]:
        settings = self.settings
        options = _COMMON | {
            "objective": "cross_entropy",
            "learning_rate": settings.shrinkage,
            "num_leaves": settings.leaves,
            "feature_fraction": settings.share_of(table.rows.shape[1]),
            "min_data_in_leaf": round(settings.leaf_stays * table.repeats),
            "lambda_l2": settings.ridge * table.repeats**0.5,
            "extra_trees": settings.random_splits,
            "seed": (1000 * settings.seed + member) % 2**31,
        }
        data = lightgbm.Dataset(table.rows[~held], table.targets[~held], params=options)
        return lightgbm.Booster(options, data), table.rows[held], np.zeros(held.sum())

    def _grow(self, booster: Any, rounds: int) -> Floats:
        trees, rows, logits = booster
        first = trees.current_iteration()
        # LightGBM keeps its log level by thread, and prints to standard output. Any call with options sets it.
        lightgbm.Dataset(np.eye(2), params=_QUIET).construct()
        for _ in range(rounds):
            trees.update()
        if len(rows) and trees.current_iteration() > first:
            logits += trees.predict(rows, start_iteration=first, raw_score=True, **_QUIET)
        return logits

    def _stored(self, booster: Any, rounds: int) -> NDArray[np.uint8]:
        return as_array(booster[0].model_to_string(rounds).encode())

    def _log_odds(self, margins: Floats) -> Floats:
        return logit(expit(margins).mean(0).clip(1e-9, 1 - 1e-9))


class RandomForest(_LightgbmModel):
    Settings = ForestSettings
    settings: ForestSettings

    def _fit(self, table: Table) -> None:
        def grow(member: int) -> NDArray[np.uint8]:
            options = _COMMON | {
                **{"objective": "regression", "boosting": "rf", "num_leaves": 128},
                **{"bagging_fraction": 0.632, "bagging_freq": 1, "seed": (1000 * self.settings.seed + member) % 2**31},
                # Histograms are built for a tree's columns, so each node picks from a quarter drawn for its tree.
                **{"feature_fraction": 0.25, "feature_fraction_bynode": min(4 / table.rows.shape[1] ** 0.5, 1)},
                "min_data_in_leaf": round(self.settings.leaf_stays * table.repeats),
            }
            learned = ~table.held[member]
            data = lightgbm.Dataset(table.rows[learned], table.targets[learned])
            return as_array(lightgbm.train(options, data, self.settings.trees).model_to_string().encode())

        self._from_arrays({f"trees.{m}": text for m, text in enumerate(side_by_side(grow, range(len(table.held))))})

    def _log_odds(self, margins: Floats) -> Floats:
        return logit(0.002 + 0.996 * margins.mean(0).clip(0, 1))
