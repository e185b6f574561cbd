"""Our best model: a weighted mean of the calibrated log-odds of several kinds, trained on the same folds."""

import logging
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, PositiveInt

from wardgraph.arrays import Floats
from wardgraph.models import model_class
from wardgraph.models.base import Arrays, Model, ModelSettings, State, as_array
from wardgraph.models.samples import Folds
from wardgraph.windows import Cut

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge

log = logging.getLogger(__name__)

# Fixed, since a few hundred deaths are too few to fit weights to.
_WEIGHTS = {"lightgbm": 0.4, "logistic": 0.15, "transformer": 0.25, "lstm": 0.2}


class EnsembleSettings(ModelSettings):
    members: int = Field(6, ge=1, le=100)
    epochs: int = Field(40, ge=1)
    windows_per_stay: PositiveInt | None = None


class Ensemble(Model):
    Settings = EnsembleSettings
    _parts: dict[str, Model]
    _weights: dict[str, float]

    def describe(self) -> dict[str, Any]:
        return {"parts": [{"kind": kind, "weight": weight} for kind, weight in self._weights.items()]}

    def _learn(self, folds: Folds, typical: Cut, knowledge: Knowledge) -> None:
        self._weights, self._parts = _WEIGHTS, {}
        for kind in self._weights:
            log.info("Training the ensemble's %s", kind)
            part = model_class(kind)
            shared = {key: value for key, value in self.settings if key in part.Settings.model_fields}
            self._parts[kind] = part(**shared).fit(folds, knowledge)

    def _logits(self, cut: Cut, fold: int | None) -> Floats:
        parts = [weight * self._parts[kind].as_a_part(cut, fold) for kind, weight in self._weights.items()]
        return np.sum(parts, axis=0)

    def _logits_and_falls(self, cut: Cut) -> tuple[Floats, Floats]:
        logits = np.zeros((len(cut), self.horizons))
        falls = np.zeros((len(cut), self.horizons, len(self.features)))
        for kind, weight in self._weights.items():
            own_logits, own_falls = self._parts[kind].as_a_part_with_falls(cut)
            logits += weight * own_logits
            falls += weight * own_falls
        return logits, falls

    def _state(self) -> tuple[State, Arrays]:
        return {"weights": self._weights}, {kind: as_array(part.save()) for kind, part in self._parts.items()}

    def _restore(self, state: State, arrays: Arrays) -> None:
        self._weights = state["weights"]
        self._parts = {kind: model_class(kind).load(arrays[kind].tobytes()) for kind in self._weights}
