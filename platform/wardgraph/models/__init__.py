"""Models, one a file, behind the interface in `base`."""

from importlib import import_module
from typing import TYPE_CHECKING

from wardgraph_cypher.errors import unknown

if TYPE_CHECKING:
    from wardgraph.models.base import Model

# By name, so that using one model does not import the libraries of the others.
KINDS = {
    "ensemble": "ensemble.Ensemble",
    "kgdal": "kgdal.Kgdal",
    "kgdal-paper": "kgdal.PaperKgdal",
    "kgdal-time-only": "kgdal_controls.TimeOnly",
    "kgdal-no-graph": "kgdal_controls.NoGraph",
    "kgdal-shuffled": "kgdal_controls.ShuffledWeights",
    "kgdal-random-groups": "kgdal_controls.RandomGroups",
    "hgm": "hgm.Hgm",
    "lstm": "lstm.Lstm",
    "transformer": "transformer.Transformer",
    "mlp": "mlp.Mlp",
    "lightgbm": "lightgbm_trees.Lightgbm",
    "random-forest": "lightgbm_trees.RandomForest",
    "xgboost": "xgboost_trees.Xgboost",
    "logistic": "logistic.Logistic",
    "random": "chance.Chance",
}


def model_class(kind: str) -> type[Model]:
    if kind not in KINDS:
        raise unknown("kind of model", kind, KINDS)
    module, name = KINDS[kind].split(".")
    found: type[Model] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
