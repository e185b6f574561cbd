"""One training loop for every network, so that they differ only in what they are."""

import copy
import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn

from wardgraph.arrays import Floats, Ints
from wardgraph.models.base import ModelSettings
from wardgraph.models.calibration import best_cutoffs, calibrated, fit_calibration
from wardgraph.models.distributed import shared
from wardgraph.models.layers import real_steps
from wardgraph.models.samples import Samples
from wardgraph.models.threads import stop_if_cancelled
from wardgraph.windows import Windows
from wardgraph_cypher.errors import InputError

log = logging.getLogger(__name__)

Loss = Callable[[Any, Any], Tensor]

_SHORTEST_EPOCH, _LONGEST_EPOCH = 4_096, 50_000
_FEWEST_BATCHES = 8
_FORECAST_STEPS = 3
_ENCODED_TOGETHER = 8


class TrainingSettings(ModelSettings):
    feature_dropout: float = Field(0.25, ge=0, lt=1)
    forecasting: float = Field(2, ge=0)
    learning_rate: float = Field(0.005, gt=0)
    weight_decay: float = Field(0.5, ge=0)
    batch_size: int = Field(64, ge=1)
    epochs: int = Field(40, ge=1)
    patience: int = Field(4, ge=1)


class Lesson:
    """What one network learns from."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self.targets = torch.tensor(samples.labels, dtype=torch.float32)

    def batch(self, rows: Ints, random: np.random.Generator) -> tuple[Ints, Loss]:
        """The rows to encode for a batch, and the loss of a network and its output on them."""
        return rows, partial(self.loss, self.targets[rows])

    def loss(self, targets: Tensor, network: Any, output: Any) -> Tensor:
        return functional.binary_cross_entropy_with_logits(output.logits, targets.to(output.logits.device))


def train_network(
    network: nn.Module,
    lesson: Lesson,
    validation: Samples,
    tensors: Callable[[Windows], list[Tensor]],
    settings: TrainingSettings,
    member: int,
) -> tuple[nn.Module, list[dict[str, float]]]:
    """The running average of the weights, at the epoch where it does best on validation; and each epoch's figures."""
    random, device = np.random.default_rng([settings.seed, member]), next(network.parameters()).device
    size = int(np.clip(len(np.unique(lesson.samples.windows.stay)), _SHORTEST_EPOCH, _LONGEST_EPOCH))
    validation = validation[validation.telling_rows(size // 2, random)]
    held = [tensor.to(device) for tensor in tensors(validation.windows)]
    with torch.no_grad():
        states = network.eval()(*(tensor[:1] for tensor in held)).states
    # The papers have no such loss, and their grids do not say which values were observed.
    forecasts = states is not None and settings.forecasting and settings.preprocessing == "default"
    head = torch.zeros(states.shape[2] + 1 if forecasts else 0, held[0].shape[2], device=device, requires_grad=True)
    parameters = [*network.train().parameters(), head]
    optimiser = torch.optim.AdamW(parameters, settings.learning_rate, weight_decay=settings.weight_decay, fused=True)
    samples = min(len(lesson.samples), size)
    batches = max(-(-samples // settings.batch_size), min(samples, _FEWEST_BATCHES))
    average, blend = copy.deepcopy(network).eval(), get_ema_multi_avg_fn(1 - 0.5 / batches)
    averaged = list(average.to(device).parameters())  # moving it packs a copied LSTM's weights again for CUDA
    learn, judge = shared(network), shared(average, learns=False)
    best_loss, best_epoch, best, epochs = np.inf, 0, network, []
    for epoch in range(1, settings.epochs + 1):
        centres = np.array_split(random.permutation(lesson.samples.telling_rows(size, random)), batches)
        for inputs, loss_of in _encoded(lesson, [lesson.batch(own, random) for own in centres], tensors):
            stop_if_cancelled()
            series, statics, lengths = (tensor.to(device) for tensor in inputs)
            # Hiding whole features teaches the network to cope with wards that do not measure them.
            shown = random.random((len(series), 1, series.shape[2], 1)) >= settings.feature_dropout
            output = learn(series * torch.from_numpy(shown).to(device), statics, lengths)
            loss = loss_of(network, output)
            if forecasts and output.states is not None:
                loss = loss + settings.forecasting * _forecast_loss(output.states, head, series, lengths)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            blend(averaged, parameters[:-1], None)
        with torch.no_grad():
            logits = torch.cat([judge(*part).logits for part in zip(*(t.split(256) for t in held), strict=True)])
        if not logits.isfinite().all():
            break
        epochs.append({"epoch": epoch} | _figures(logits.cpu().double().numpy(), validation.labels))
        if epochs[-1]["loss"] < best_loss:
            best_loss, best_epoch, best = epochs[-1]["loss"], epoch, copy.deepcopy(average)
        elif epoch - best_epoch >= settings.patience:
            break
    if not best_epoch:
        raise InputError("Training diverged. Try a lower learning_rate.")
    log.debug("Trained a network for %d epochs: validation loss %.4f", best_epoch, best_loss)
    return best, epochs


def _encoded(
    lesson: Lesson, batches: list[tuple[Ints, Loss]], tensors: Callable[[Windows], list[Tensor]]
) -> Iterator[tuple[tuple[Tensor, ...], Loss]]:
    """Each batch's inputs and loss. A few are cut together, since one alone costs mostly overhead."""
    for start in range(0, len(batches), _ENCODED_TOGETHER):
        rows, losses = zip(*batches[start : start + _ENCODED_TOGETHER], strict=True)
        parts = [t.split(list(map(len, rows))) for t in tensors(lesson.samples.windows[np.concatenate(rows)])]
        yield from zip(zip(*parts, strict=True), losses, strict=True)


def _forecast_loss(states: Tensor, head: Tensor, series: Tensor, lengths: Tensor) -> Tensor:
    """Deaths are few and measurements are many, so each step also predicts the values measured a little later.

    Those lie inside the same window.
    """
    ahead = _FORECAST_STEPS
    guesses = states[:, :-ahead] @ head[1:] + head[0]
    counted = series[:, ahead:, :, 1] * real_steps(lengths, series.shape[1])[:, :-ahead, None]
    return ((guesses - series[:, ahead:, :, 0]) ** 2 * counted).sum() / counted.sum().clamp(min=1)


def _figures(logits: Floats, labels: Floats) -> dict[str, float]:
    """The loss after calibration, which suits any network's scale; F1 and accuracy at the last horizon."""
    risks = calibrated(logits, fit_calibration(logits, labels))
    called, died = risks[:, -1] >= best_cutoffs(risks, labels)[-1, 0], labels[:, -1] > 0
    return {
        "loss": float(-np.log(np.where(labels > 0, risks, 1 - risks)).mean()),
        "f1": float(2 * (called & died).sum() / (called.sum() + died.sum())),
        "accuracy": float((called == died).mean()),
    }
