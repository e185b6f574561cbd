"""KGDAL's path for the latest values: its inputs, its training and its explanations.

It reads the summaries that the trees read, so a feature's last value and extremes reach it unaveraged. It learns from
`teachers`, which are thrown away after training.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Self, cast

import numpy as np
import torch
from pydantic import TypeAdapter
from torch import Tensor, nn
from torch.nn import functional

from wardgraph.arrays import Floats, Floats32, Ints
from wardgraph.models.base import Arrays, State
from wardgraph.models.kgdal_ward_networks import Guidance, LatestNetwork, as_pieces
from wardgraph.models.scales import JoinedScales, Scale
from wardgraph.models.summaries import Summariser
from wardgraph.models.threads import stop_if_cancelled
from wardgraph.windows import Cut

_KNOTS = 24
_STEPS = 400
_BATCH = 128
_LEARNING_RATE = 0.004
_WEIGHT_DECAY = 0.1
_GUIDANCE_WEIGHT = 0.1


class LatestPath:
    """One network a member, over the scaled summaries of a window."""

    def __init__(
        self, summariser: Summariser, scales: JoinedScales, groups: list[list[int]], guidance: Guidance, members: int
    ) -> None:
        """`groups` lists each group's features, as positions in the model's own list."""
        self.summariser = summariser
        self._scales = scales
        features = summariser.column_features(len(scales))
        by_group = [np.flatnonzero(np.isin(features, group)) for group in groups]
        shared = np.flatnonzero(features < 0)
        self._order = np.concatenate([*by_group, shared])
        sizes = [len(columns) for columns in by_group]
        self.networks = nn.ModuleList(LatestNetwork(sizes, len(shared), guidance) for _ in range(members))

    @classmethod
    def untrained(
        cls, summariser: Summariser, typical: Cut, groups: list[list[int]], guidance: Guidance, members: int
    ) -> Self:
        """A path whose scales are fitted on the `typical` training windows."""
        scales = [Scale.by_rank(column.astype(float), _KNOTS) for column in summariser(typical).T]
        return cls(summariser, JoinedScales.of(scales), groups, guidance, members)

    def learn(self, member: int, rows: Floats32, log_odds: Floats, random: np.random.Generator) -> None:
        """Train one member to give these log-odds, less their mean, for these rows of summaries."""
        network = cast(LatestNetwork, self.networks[member])
        scores = self._scores(rows)
        targets = torch.tensor(log_odds - log_odds.mean(), dtype=torch.float32)
        optimiser = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, _STEPS, pct_start=0.1)
        for _ in range(_STEPS):
            stop_if_cancelled()
            batch = torch.from_numpy(random.integers(len(rows), size=_BATCH))
            output = network(as_pieces(scores[batch]))
            loss = functional.mse_loss(output.logit, targets[batch]) + _GUIDANCE_WEIGHT * network.regulariser(output)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        network.requires_grad_(False)

    def logits(self, cut: Cut, members: slice) -> Floats:
        """For each window, the mean over those members."""
        pieces = as_pieces(self._scores(self.summariser(cut)))
        return _mean_logit(list(self.networks)[members], pieces).numpy()

    def logits_and_falls(self, cut: Cut) -> tuple[Floats, Floats]:
        """The logits and, as windows by features, how far they would fall without each feature, to first order."""
        rows, absences = self.summariser.with_absences(cut)
        pieces = as_pieces(self._scores(rows)).requires_grad_()
        logits = _mean_logit(list(self.networks), pieces)
        gradient = torch.autograd.grad(logits.sum(), pieces)[0]

        window = torch.from_numpy(absences.window)
        place = torch.from_numpy(np.argsort(self._order)[absences.column])
        without = as_pieces(self._scaled(absences.column, absences.value))
        by_cell = ((pieces.detach()[window, place] - without) * gradient[window, place]).sum(1)
        falls = np.zeros((len(cut), self.summariser.features))
        np.add.at(falls, (absences.window, absences.feature), by_cell.double().numpy())
        return logits.detach().numpy(), falls

    def state(self) -> tuple[State, Arrays]:
        arrays = {name: np.asarray(tensor) for name, tensor in self.networks.state_dict().items()}
        return asdict(self.summariser), arrays | {"knots": self._scales.knots, "starts": self._scales.starts}

    @classmethod
    def restored(cls, state: State, arrays: Arrays, groups: list[list[int]], guidance: Guidance, members: int) -> Self:
        """The path that gave this `state`."""
        scales = JoinedScales(arrays.pop("starts"), arrays.pop("knots"))
        path = cls(TypeAdapter(Summariser).validate_python(state), scales, groups, guidance, members)
        path.networks.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        path.networks.requires_grad_(False)
        return path

    def _scores(self, rows: Floats32) -> Tensor:
        """Windows by columns, in the networks' order of columns."""
        blocks = []
        for block in np.split(rows, range(_BATCH, len(rows), _BATCH)):
            scores = self._scaled(np.tile(self._order, len(block)), block[:, self._order].ravel())
            blocks.append(scores.view(block.shape))
        return torch.cat(blocks)

    def _scaled(self, columns: Ints, values: Floats32) -> Tensor:
        """Each value's normal score in its column. A missing value stays NaN."""
        scores = self._scales(columns, values.astype(float)).astype(np.float32)
        return torch.from_numpy(np.where(np.isnan(values), values, scores))


def _mean_logit(networks: Sequence[nn.Module], pieces: Tensor) -> Tensor:
    return torch.stack([network(pieces).logit for network in networks]).double().mean(0)
