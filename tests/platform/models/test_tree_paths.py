import lightgbm
import numpy as np
import pytest

from wardgraph.models.summaries import Absences
from wardgraph.models.tree_paths import margins, read_trees


@pytest.mark.parametrize("options", [{}, {"min_gain_to_split": 1e9}, {"boosting": "rf", "feature_fraction": 0.5}])
def test_walking_only_the_turned_splits_equals_lightgbms_own_predictions(options):
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 6)).astype(np.float32)
    targets = np.sin(3 * rows).sum(1)
    rows[:, :3][random.random((400, 3)) < 0.2] = np.nan
    booster = lightgbm.train({"verbose": -1, "num_threads": 1} | options, lightgbm.Dataset(rows, targets), 15)
    # Several features change one column, and some make missing a column that never was in training.
    cells = np.nonzero(random.random((400, 6, 4)) < 0.4)
    values = np.where(random.random(len(cells[0])) < 0.5, np.nan, random.normal(size=len(cells[0]))).astype(np.float32)
    altered = np.repeat(rows[:, :, None], 5, 2)
    altered[cells] = values
    expected = np.column_stack([booster.predict(altered[:, :, n], num_threads=1) for n in range(5)])
    absences = Absences(*map(np.ascontiguousarray, cells), values)
    assert margins(read_trees(booster.model_to_string()), rows, absences, 4) == pytest.approx(expected)
