"""What every neural model shares: its inputs, its members, its explanations and its storage."""

from abc import abstractmethod
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from pydantic import Field, TypeAdapter
from torch import Tensor, nn

from wardgraph.arrays import Floats
from wardgraph.devices import torch_device
from wardgraph.models.base import Arrays, Model, State
from wardgraph.models.distributed import join
from wardgraph.models.encoding import Encoder
from wardgraph.models.neural_training import Lesson, TrainingSettings, train_network
from wardgraph.models.samples import Folds, Samples
from wardgraph.models.threads import side_by_side
from wardgraph.processes import process_count
from wardgraph.windows import Cut

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge

# Windows in one pass of a network. More would not fit the processor's cache.
_PASS = 256


class NeuralSettings(TrainingSettings):
    step_hours: float = Field(2, ge=0.25)
    steps: int = Field(24, ge=1, le=1000)
    dropout: float = Field(0.3, ge=0, lt=1)


class NeuralModel(Model):
    """A subclass builds a network that takes series, statics and lengths, and returns a `layers.Output`."""

    settings: NeuralSettings
    encoder: Encoder
    members: nn.ModuleList
    epochs: list[dict[str, float]]

    def describe(self) -> dict[str, Any]:
        return {"epochs": self.epochs}

    def tensors(self, cut: Cut) -> list[Tensor]:
        series, lengths = self.encoder.series(cut)
        return [torch.from_numpy(array) for array in (series, self.encoder.statics(cut), lengths)]

    @abstractmethod
    def _build(self) -> nn.Module: ...

    def _has_smooth_grid(self) -> bool:
        return False

    def _lesson(self, samples: Samples, knowledge: Knowledge) -> Lesson:
        return Lesson(samples)

    def _learn(self, folds: Folds, typical: Cut, knowledge: Knowledge) -> None:
        settings, samples = self.settings, folds.samples
        device = join(torch_device(settings.device), samples)
        shape = (samples.windows.lookback, settings.preprocessing, settings.step_hours, settings.steps)
        self.encoder = Encoder.fit(typical, self.features, *shape, smooth=self._has_smooth_grid())
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            networks = [self._build().to(device) for _ in range(settings.members)]

        def train(member: int) -> tuple[nn.Module, list[dict[str, float]]]:
            held = folds.held_by(member)
            lesson = self._lesson(samples[~held], knowledge)
            return train_network(
                networks[member], lesson, samples[held], lambda w: self.tensors(self.inputs(w)), settings, member
            )

        # Processes that share a member must all be on the same one.
        trained = side_by_side(train, range(settings.members), None if process_count() == 1 else 1)
        self.members = nn.ModuleList(network for network, _ in trained).cpu().requires_grad_(False)
        self.epochs = trained[0][1]

    def _logits(self, cut: Cut, fold: int | None) -> Floats:
        @torch.inference_mode()
        def run(inputs: tuple[Tensor, ...]) -> Tensor:
            return torch.stack([member(*inputs).logits for member in members]).double().mean(0)

        members = list(self.members)[self._members(fold)]
        return torch.cat(side_by_side(run, self._passes(cut))).numpy()

    def _logits_and_falls(self, cut: Cut) -> tuple[Floats, Floats]:
        """To first order. A feature with no values is all zeros, so its fall is its input times the gradient."""

        def run(inputs: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
            shown = torch.ones(len(inputs[0]), 1, len(self.features), 1, requires_grad=True)
            series = inputs[0] * shown
            logits = torch.stack([member(series, *inputs[1:]).logits for member in self.members]).double().mean(0)
            falls = [torch.autograd.grad(total, shown, retain_graph=True)[0] for total in logits.sum(0)]
            return logits.detach(), torch.cat(falls, 1)[..., 0].double()

        logits, falls = zip(*side_by_side(run, self._passes(cut)), strict=True)
        return torch.cat(logits).numpy(), torch.cat(falls).numpy()

    def _passes(self, cut: Cut) -> list[tuple[Tensor, ...]]:
        return list(zip(*(tensor.split(_PASS) for tensor in self.tensors(cut)), strict=True))

    def _state(self) -> tuple[State, Arrays]:
        weights = {name: np.asarray(tensor) for name, tensor in self.members.state_dict().items()}
        return {"encoder": asdict(self.encoder), "epochs": self.epochs}, weights

    def _restore(self, state: State, arrays: Arrays) -> None:
        self.encoder = TypeAdapter(Encoder).validate_python(state["encoder"])
        self.epochs = state["epochs"]
        self.members = nn.ModuleList(self._build() for _ in range(self.settings.members)).eval().requires_grad_(False)
        self.members.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
