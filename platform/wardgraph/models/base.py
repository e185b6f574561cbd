"""What every model is: raw windows in, calibrated risks out. A model knows nothing of storage."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import NonNegativeInt
from scipy.special import logit

from wardgraph.arrays import Flags, Floats, Ints
from wardgraph.models.calibration import calibrated, fit_calibration
from wardgraph.windows import Cut, Windows
from wardgraph_etl.settings_file import Settings

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge

Arrays = dict[str, NDArray[Any]]

_BATCH = 1024
_CALIBRATION_SAMPLES = 50_000


@dataclass(frozen=True)
class Samples:
    """Windows with their labels, windows by horizons."""

    windows: Windows
    labels: Floats

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: Ints | Flags | slice) -> "Samples":
        return Samples(self.windows[rows], self.labels[rows])

    def at_most(self, count: int, seed: int) -> "Samples":
        if len(self) <= count:
            return self
        return self[np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False))]


class ModelSettings(Settings):
    seed: NonNegativeInt = 0


class Model(ABC):
    """A subclass learns, gives uncalibrated logits, and says what it has to store."""

    Settings: ClassVar[type[ModelSettings]]
    features: tuple[str, ...]
    _calibration: Floats

    def __init__(self, /, **settings: object) -> None:
        self.settings = self.Settings.checked(settings, "settings")

    def fit(self, train: Samples, validation: Samples, knowledge: "Knowledge") -> Self:
        """Learn from `train`. `validation` only stops the training and calibrates the result."""
        self.features = train.windows.features_seen()
        self._learn(train, validation, knowledge)
        held = validation.at_most(_CALIBRATION_SAMPLES, self.settings.seed)
        logits = [self._logits(batch.cut(self.features)) for batch in held.windows.batches(_BATCH)]
        self._calibration = fit_calibration(np.concatenate(logits), held.labels)
        return self

    def predict(self, windows: Windows) -> Floats:
        """Windows by horizons: strictly between 0 and 1, and never lower at a longer horizon."""
        risks = [self._risks(batch.cut(self.features)) for batch in windows.batches(_BATCH)]
        return np.concatenate([np.empty((0, len(self._calibration))), *risks])

    def explain(self, windows: Windows, horizon: int = 0) -> pd.DataFrame:
        """Windows by features: how far the log-odds fall when that feature's values are taken away."""
        falls = [np.empty((0, len(self.features)))]
        for batch in windows.batches(_BATCH):
            cut = batch.cut(self.features)
            whole = logit(self._risks(cut)[:, horizon])
            falls.append(np.zeros((len(cut), len(self.features))))
            for feature in np.unique(cut.feature):
                without = self._risks(cut.without(cut.feature == feature))
                falls[-1][:, feature] = whole - logit(without[:, horizon])
        return pd.DataFrame(np.concatenate(falls), columns=list(self.features))

    def save(self) -> bytes:
        """One safetensors document. There is no pickle, so loading a model cannot run code."""
        state, arrays = self._state()
        header = {
            "settings": self.settings.model_dump(mode="json"),
            "features": self.features,
            "state": state,
        }
        own = {
            "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
            "calibration": self._calibration,
        }
        return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in (arrays | own).items()})

    @classmethod
    def load(cls, content: bytes) -> Self:
        arrays = safetensors.numpy.load(content)
        header = json.loads(arrays.pop("header").tobytes())
        model = cls(**header["settings"])
        model.features = tuple(header["features"])
        model._calibration = arrays.pop("calibration")
        model._restore(header["state"], arrays)
        return model

    def describe(self) -> dict[str, Any]:
        """Facts about the fitted model, for its report."""
        return {}

    def _risks(self, cut: Cut) -> Floats:
        return calibrated(self._logits(cut), self._calibration)

    @abstractmethod
    def _learn(self, train: Samples, validation: Samples, knowledge: "Knowledge") -> None: ...

    @abstractmethod
    def _logits(self, cut: Cut) -> Floats:
        """Windows by horizons."""

    @abstractmethod
    def _state(self) -> tuple[dict[str, Any], Arrays]:
        """What was learned, as JSON values and as arrays."""

    @abstractmethod
    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None: ...
