"""XGBoost's boosted trees."""

from typing import Any

import numpy as np
import xgboost
from numpy.typing import NDArray

from wardgraph.arrays import Flags, Floats, Floats32
from wardgraph.models.base import Arrays, as_array
from wardgraph.models.boosting import BoostedModel, BoostingSettings
from wardgraph.models.tabular import Table


class Xgboost(BoostedModel):
    Settings = BoostingSettings
    _members_trees: list[xgboost.Booster]
    _texts: Arrays

    def _plant(
        self, table: Table, held: Flags, member: int
    ) -> tuple[xgboost.Booster, xgboost.DMatrix, xgboost.DMatrix]:
        settings, share = self.settings, table.targets[~held].mean()
        options = {
            **{"objective": "binary:logistic", "nthread": 1, "max_bin": 32, "base_score": share},
            **{"eta": settings.shrinkage, "max_leaves": settings.leaves, "grow_policy": "lossguide"},
            **{"colsample_bytree": settings.share_of(table.rows.shape[1]), "subsample": 0.7},
            "min_child_weight": settings.leaf_stays * table.repeats * share * (1 - share),
            "lambda": settings.ridge * table.repeats**0.5,
            "seed": (1000 * settings.seed + member) % 2**31,
            # XGBoost's generator belongs to the thread, and members change threads between rounds.
            "seed_per_iteration": True,
        }
        data = xgboost.DMatrix(table.rows[~held], table.targets[~held], nthread=1)
        validation = xgboost.DMatrix(table.rows[held], nthread=1)
        return xgboost.Booster(options, [data, validation]), data, validation

    def _grow(self, booster: Any, rounds: int) -> Floats:
        trees, data, validation = booster
        for _ in range(rounds):
            trees.update(data, trees.num_boosted_rounds())
        return trees.predict(validation, output_margin=True)

    def _stored(self, booster: Any, rounds: int) -> NDArray[np.uint8]:
        return as_array(booster[0][:rounds].save_raw())

    def _score(self, rows: Floats32, members: slice) -> Floats:
        return np.mean(
            [trees.inplace_predict(rows, predict_type="margin") for trees in self._members_trees[members]], 0
        )

    def _arrays(self) -> Arrays:
        return self._texts

    def _from_arrays(self, arrays: Arrays) -> None:
        contents = (bytearray(arrays[f"trees.{member}"].tobytes()) for member in range(len(arrays)))
        self._texts, self._members_trees = arrays, [xgboost.Booster({"nthread": 1}, model_file=c) for c in contents]
