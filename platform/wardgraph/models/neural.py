"""The training loop and the storage that every neural model shares."""

import copy
import logging
import threading
from abc import abstractmethod
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from pydantic import Field, TypeAdapter
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from wardgraph.arrays import Floats
from wardgraph.models.base import Arrays, Model, ModelSettings, Samples
from wardgraph.models.encoding import Encoder
from wardgraph.models.threads import side_by_side
from wardgraph.windows import Cut
from wardgraph_cypher.errors import InputError

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge

log = logging.getLogger(__name__)

_EPOCH_SAMPLES = 4_096
_ENCODER_SAMPLES = 20_000


class NeuralSettings(ModelSettings):
    step_hours: float = Field(2, ge=0.25)
    dropout: float = Field(0.3, ge=0, lt=1)
    feature_dropout: float = Field(0.15, ge=0, lt=1)
    learning_rate: float = Field(0.005, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    batch_size: int = Field(64, ge=1)
    epochs: int = Field(40, ge=1)
    patience: int = Field(4, ge=1)
    members: int = Field(4, ge=1, le=100)


def log_survival(hazard_logits: Tensor) -> Tensor:
    """Log probability of being alive at each horizon. Built from hazards, it cannot rise with the horizon."""
    return functional.logsigmoid(-hazard_logits).cumsum(1)


def risk_logits(hazard_logits: Tensor) -> Tensor:
    alive = log_survival(hazard_logits).clamp(max=-1e-12)
    return torch.log(-torch.expm1(alive)) - alive


def prediction_loss(hazard_logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, averaged over windows and horizons."""
    return functional.binary_cross_entropy_with_logits(risk_logits(hazard_logits), labels)


class NeuralModel(Model):
    """A subclass builds a network that takes series, statics and lengths, and returns an output with `logits`."""

    settings: NeuralSettings
    encoder: Encoder
    members: nn.ModuleList
    horizons: int

    @abstractmethod
    def _build(self) -> nn.Module: ...

    def _loss(self, network: Any, output: Any, labels: Tensor) -> Tensor:
        return prediction_loss(output.logits, labels)

    def _learn(self, train: Samples, validation: Samples, knowledge: "Knowledge") -> None:
        settings = self.settings
        sample = train.at_most(_ENCODER_SAMPLES, settings.seed).windows
        self.encoder = Encoder.fit(sample.cut(self.features), len(self.features), sample.lookback, settings.step_hours)
        self.horizons = train.labels.shape[1]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            networks = [self._build() for _ in range(settings.members)]
        held, cancelled = validation.at_most(_EPOCH_SAMPLES, settings.seed), threading.Event()
        try:
            members = side_by_side(lambda i: self._train(networks[i], i, train, held, cancelled), range(len(networks)))
        finally:
            cancelled.set()
        self.members = nn.ModuleList(members)

    def _train(
        self, network: nn.Module, member: int, train: Samples, validation: Samples, cancelled: threading.Event
    ) -> nn.Module:
        """The running average of the weights, at the epoch where it does best on the validation windows."""
        settings = self.settings
        random = np.random.default_rng([settings.seed, member])
        optimiser = torch.optim.AdamW(
            network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        batches = -(-min(len(train), _EPOCH_SAMPLES) // settings.batch_size)
        average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - 0.5 / batches)).eval()
        held = self._tensors(validation.windows.cut(self.features))
        held_labels = torch.tensor(validation.labels, dtype=torch.float32)
        best_loss, best_epoch, best = np.inf, 0, network
        for epoch in range(1, settings.epochs + 1):
            for rows in np.array_split(random.permutation(len(train))[:_EPOCH_SAMPLES], batches):
                if cancelled.is_set():
                    return best
                series, *rest = self._tensors(train.windows[rows].cut(self.features))
                # Hiding whole features teaches the network to cope with wards that do not measure them.
                series *= torch.from_numpy(
                    random.random((len(rows), 1, len(self.features), 1)) >= settings.feature_dropout
                )
                loss = self._loss(
                    network, network(series, *rest), torch.tensor(train.labels[rows], dtype=torch.float32)
                )
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimiser.step()
                average.update_parameters(network)
            with torch.no_grad():
                held_loss = prediction_loss(average(*held).logits, held_labels).item()
            if held_loss < best_loss:
                best_loss, best_epoch, best = held_loss, epoch, copy.deepcopy(average.module)
            elif epoch - best_epoch >= settings.patience:
                break
        if not best_epoch:
            raise InputError("Training diverged. Try a lower learning_rate.")
        log.info("Trained a network for %d epochs: validation loss %.4f", best_epoch, best_loss)
        return best

    def _tensors(self, cut: Cut) -> tuple[Tensor, Tensor, Tensor]:
        series, lengths = self.encoder.series(cut)
        return (
            torch.from_numpy(series),
            torch.from_numpy(self.encoder.statics(cut)),
            torch.from_numpy(lengths),
        )

    def _logits(self, cut: Cut) -> Floats:
        inputs = self._tensors(cut)

        @torch.inference_mode()
        def run(member: nn.Module) -> Floats:
            return risk_logits(member(*inputs).logits.double()).numpy()

        return np.mean(side_by_side(run, self.members), axis=0)

    def _state(self) -> tuple[dict[str, Any], Arrays]:
        weights = {name: tensor.numpy() for name, tensor in self.members.state_dict().items()}
        return {"encoder": asdict(self.encoder), "horizons": self.horizons}, weights

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        self.encoder = TypeAdapter(Encoder).validate_python(state["encoder"])
        self.horizons = state["horizons"]
        self.members = nn.ModuleList(self._build() for _ in range(self.settings.members)).eval()
        self.members.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
