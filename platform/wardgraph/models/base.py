"""What every model is: raw windows in, calibrated risks out. A model knows nothing of storage."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt
from scipy.special import logit

from wardgraph.arrays import Floats
from wardgraph.critical import Limit, limit_table
from wardgraph.models.calibration import calibrated
from wardgraph.models.guard import Guard
from wardgraph.models.member_calibration import HeldOut, calibrate_members
from wardgraph.models.papers import TAILS, fit_ranges, trimmed
from wardgraph.models.samples import Folds
from wardgraph.windows import Cut, Windows
from wardgraph_cypher.errors import InputError, unknown
from wardgraph_etl.settings_file import Settings

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge

Arrays = dict[str, NDArray[Any]]
State = dict[str, Any]

_BATCH = 1024
_CALIBRATION_SAMPLES = 30_000
_SCALING_SAMPLES = 4_000


class ModelSettings(Settings):
    seed: NonNegativeInt = 0
    members: int = Field(4, ge=1, le=100)
    device: str = Field("cpu", exclude=True)
    features: tuple[str, ...] = ()
    preprocessing: Literal["default", "kgdal-paper", "hgm-paper"] = "default"


class Model(ABC):
    """A subclass learns its members, gives their uncalibrated logits, and says what it has to store.

    `cutoffs` is horizons by `calibration.MIXES`: the risk above which a death is predicted. `limits` are the
    critical limits for the `guard`. They are the graph's and not the model's, so they are not stored with it.
    """

    Settings: ClassVar[type[ModelSettings]] = ModelSettings
    # Settings that a model of format 1 does not state, with the values that describe it.
    _FORMAT_1_SETTINGS: ClassVar[dict[str, object]] = {}
    features: tuple[str, ...]
    horizons: int
    cutoffs: Floats
    limits: Sequence[Limit] = ()
    # False for a model of format 1, which learned from rivals in the order in which they were stored.
    _ranks_rivals = True
    _folds: int
    _ranges: Floats
    _calibration: Floats
    _member_calibration: Floats

    def __init__(self, /, **settings: object) -> None:
        self.settings = self.Settings.checked(settings, "settings")

    def check(self, knowledge: Knowledge) -> None:
        """Refuse now what `fit` would refuse later."""
        for feature in set(self.settings.features) - knowledge.indications.keys():
            raise unknown("feature", feature, knowledge.indications)
        if self.settings.device != "cpu":
            from wardgraph.devices import torch_device

            torch_device(self.settings.device)

    def fit(self, folds: Folds, knowledge: Knowledge) -> Self:
        """Learn, then calibrate on the risks that members give to patients whom they did not learn from."""
        settings, learned = self.settings, folds.learned()
        self.features = tuple(f for f in learned.windows.features_seen() if f in (settings.features or [f]))
        if not self.features:
            raise InputError(f"The training patients have none of the features {', '.join(settings.features)}.")
        self.horizons, self._folds = learned.labels.shape[1], folds.count
        random = np.random.default_rng(settings.seed)
        typical = learned.windows[learned.any_rows(_SCALING_SAMPLES, random)]
        self._ranges = np.empty((0, 2))
        if tail := TAILS.get(settings.preprocessing):
            self._ranges = fit_ranges(typical.cut(self.features), len(self.features), tail)
        self.limits = knowledge.limits
        self._learn(folds, self.inputs(typical), knowledge)
        self._calibrate(folds, random)
        return self

    def cut(self, windows: Windows) -> Cut:
        """The values of this model's features, as they were measured, for the guard and the members."""
        return windows.cut(self.features, limit_table(self.features, self.limits), self._ranks_rivals)

    def inputs(self, windows: Windows) -> Cut:
        """The values that the members get: under a paper's preprocessing, its outliers are gone."""
        return self._trimmed(windows.cut(self.features, ranked=self._ranks_rivals))

    def predict(self, windows: Windows, fold: int | None = None) -> Floats:
        """Windows by horizons: strictly between 0 and 1, and never lower at a longer horizon.

        With a fold, by only the members that did not learn from it.
        """
        risks = [self.risks(self.cut(batch), fold) for batch in windows.batches(_BATCH)]
        return np.concatenate([np.empty((0, self.horizons)), *risks])

    def risks(self, cut: Cut, fold: int | None = None) -> Floats:
        """What `predict` gives, for one batch."""
        logits, surcharges = self._guarded_logits(cut, fold)
        line = self._calibration if fold is None else self._member_calibration[fold]
        return calibrated(logits, line, surcharges)

    def explain(self, windows: Windows, horizon: int = 0) -> pd.DataFrame:
        """Windows by features: how far the log-odds would fall without that feature's values."""
        falls = [self.risks_and_falls(self.cut(batch))[1][:, horizon] for batch in windows.batches(_BATCH)]
        return pd.DataFrame(np.concatenate([np.empty((0, len(self.features))), *falls]), columns=list(self.features))

    def risks_and_falls(self, cut: Cut) -> tuple[Floats, Floats]:
        """The risks, and what `explain` gives as windows by horizons by features."""
        guard = Guard.of(cut, self.features, self.limits)
        logits, falls = self._logits_and_falls(self._trimmed(guard.safe))
        rises = guard.learned_rises(logits, lambda probes: self._logits(self._trimmed(probes), None))
        risks = calibrated(logits + rises.sum(2), self._calibration, guard.surcharges.sum(1))
        surcharges = guard.surcharges[:, None]
        # A critical feature's earlier values may have been reassuring. That must not hide what it adds now.
        falls = np.where(surcharges > 0, falls.clip(min=0), falls)
        slopes = self._calibration[:, :1]
        return risks, (falls + rises) * slopes + surcharges

    def as_a_part(self, cut: Cut, fold: int | None) -> Floats:
        """Calibrated log-odds for a larger model, which trims the cut and guards the result itself."""
        return logit(calibrated(self._logits(cut, fold), self._calibration))

    def as_a_part_with_falls(self, cut: Cut) -> tuple[Floats, Floats]:
        """The same from all members, and how far they would fall without each feature."""
        logits, falls = self._logits_and_falls(cut)
        return logit(calibrated(logits, self._calibration)), falls * self._calibration[:, :1]

    def save(self) -> bytes:
        """One safetensors document. There is no pickle, so loading a model cannot run code."""
        state, arrays = self._state()
        header = {"settings": self.settings.model_dump(mode="json"), "features": self.features, "folds": self._folds}
        header["ranks_rivals"] = self._ranks_rivals
        own = {"header": as_array(json.dumps(header | {"state": state}).encode()), "ranges": self._ranges}
        own |= {"calibration": self._calibration, "member_calibration": self._member_calibration}
        own |= {"cutoffs": self.cutoffs}
        return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in (arrays | own).items()})

    @classmethod
    def load(cls, content: bytes) -> Self:
        arrays = safetensors.numpy.load(content)
        header = json.loads(arrays.pop("header").tobytes())
        model = cls(**cls._FORMAT_1_SETTINGS | header["settings"])
        model.features, model._folds = tuple(header["features"]), header["folds"]
        model._ranks_rivals = header.get("ranks_rivals", False)
        model._ranges, model._calibration, model.cutoffs = map(arrays.pop, ("ranges", "calibration", "cutoffs"))
        one_line_for_all = np.tile(model._calibration, (model._folds, 1, 1))  # as in format 1
        model._member_calibration = arrays.pop("member_calibration", one_line_for_all)
        model.horizons = len(model._calibration)
        model._restore(header["state"], arrays)
        return model

    def describe(self) -> dict[str, Any]:
        """Facts about the fitted model, for its report."""
        return {}

    def _calibrate(self, folds: Folds, random: np.random.Generator) -> None:
        """Fit the calibration and the cut-offs on the scores that members give to the patients whom they held out."""
        held = folds.held_out(self.settings.members)
        held = held[held.samples.any_rows(_CALIBRATION_SAMPLES, random)]
        labels = held.samples.labels
        logits = np.empty_like(labels)
        surcharges = np.empty(len(labels))
        for fold in np.unique(held.fold).tolist():
            rows = np.flatnonzero(held.fold == fold)
            for batch in np.split(rows, range(_BATCH, len(rows), _BATCH)):
                logits[batch], surcharges[batch] = self._guarded_logits(self.cut(held.samples.windows[batch]), fold)

        sample = held[held.samples.any_rows(_BATCH, random)]
        cut = self.inputs(sample.samples.windows)
        by_fold = np.array([self._logits(cut, fold) for fold in range(min(self.settings.members, self._folds))])
        fitted = calibrate_members(HeldOut(logits, surcharges, labels, held.fold), by_fold, sample.fold)
        self._calibration = fitted.of_the_mean
        self._member_calibration = fitted.of_each_fold
        self.cutoffs = fitted.cutoffs

    def _guarded_logits(self, cut: Cut, fold: int | None) -> tuple[Floats, Floats]:
        """The logits with the guard's learned rises, and each window's surcharge, which follows calibration."""

        def logits_of(own: Cut) -> Floats:
            return self._logits(self._trimmed(own), fold)

        guard = Guard.of(cut, self.features, self.limits)
        logits = logits_of(guard.safe)
        return logits + guard.learned_rises(logits, logits_of).sum(2), guard.surcharges.sum(1)

    def _trimmed(self, cut: Cut) -> Cut:
        return trimmed(cut, self._ranges) if len(self._ranges) else cut

    def _members(self, fold: int | None) -> slice:
        return slice(None) if fold is None else slice(fold, None, self._folds)

    def _logits_and_falls(self, cut: Cut) -> tuple[Floats, Floats]:
        whole, falls = self._logits(cut, None), np.zeros((len(cut), self.horizons, len(self.features)))
        for feature in np.unique(cut.feature):
            falls[:, :, feature] = whole - self._logits(cut.without(cut.feature == feature), None)
        return whole, falls

    @abstractmethod
    def _learn(self, folds: Folds, typical: Cut, knowledge: Knowledge) -> None:
        """`typical` is a sample of the training windows, to fit scales on."""

    @abstractmethod
    def _logits(self, cut: Cut, fold: int | None) -> Floats:
        """Windows by horizons: the mean over `_members(fold)`."""

    @abstractmethod
    def _state(self) -> tuple[State, Arrays]:
        """What was learned, as JSON values and as arrays."""

    @abstractmethod
    def _restore(self, state: State, arrays: Arrays) -> None: ...


def as_array(content: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(content, np.uint8)
