"""LSTM + HGM (Wanyan et al. 2020): patients and the two outcomes in one space, trained by skip-gram.

B windows, K horizons, d dimensions. Each horizon is a relation of its own between a patient and an outcome.
"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from wardgraph.arrays import Floats32, Ints
from wardgraph.models.layers import Output
from wardgraph.models.lstm import LstmSettings, PatientEncoder
from wardgraph.models.neural import NeuralModel
from wardgraph.models.neural_training import Lesson, Loss
from wardgraph.models.samples import Samples
from wardgraph.windows import Windows

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

    from wardgraph.knowledge import Knowledge

OUTCOMES = ["discharge", "death"]
# Log-odds for each unit of the score, which runs from -2 to 2.
_SCALE = 4


class HgmSettings(LstmSettings):
    dimension: int = Field(32, ge=2, le=1024)
    neighbours: int = Field(10, ge=1, le=1000)
    score_weight: float = Field(3, ge=0)
    forecasting: float = Field(6, ge=0)


@dataclass
class HgmOutput(Output):
    patients: Tensor  # B, d
    outcomes: Tensor  # K, 2, d: in the order of OUTCOMES

    unbatched = ("outcomes",)


class HgmNetwork(nn.Module):
    def __init__(self, patient: PatientEncoder, horizons: int, dimension: int) -> None:
        super().__init__()
        self.patient = patient
        self.w_p = nn.Linear(patient.width, dimension)
        self.w_m = nn.Parameter(0.3 * torch.randn(2, dimension))  # applied to one-hot outcome nodes
        self.relations = nn.Parameter(torch.zeros(horizons, 1, dimension))

    def forward(self, *inputs: Tensor) -> HgmOutput:
        vector, states = self.patient(*inputs)
        patients = torch.tanh(self.w_p(vector))  # (3)
        outcomes = torch.tanh(self.w_m) - self.relations  # (3), (4)
        cosines = functional.normalize(outcomes, dim=2) @ functional.normalize(patients, dim=1).T  # K, 2, B
        return HgmOutput(_SCALE * (cosines[:, 1] - cosines[:, 0]).T, states, patients, outcomes)


class GraphLesson(Lesson):
    """Neighbours are two hops away in `graph`, through an outcome node. It holds the training stays alone."""

    def __init__(self, samples: Samples, graph: HeteroData, settings: HgmSettings) -> None:
        super().__init__(samples)
        stay, outcome = graph["Stay", "OUTCOME", "Outcome"].edge_index.numpy()
        dead = np.array(graph["Stay"].node_ids)[stay[np.array(graph["Outcome"].node_ids)[outcome] == "death"]]
        # A window is linked to death by those horizons that its stay's death falls within.
        self._linked = pd.Index(samples.windows.stay_ids).isin(dead)[:, None] & (samples.labels > 0)
        self._pools = [np.flatnonzero(column == side) for column in self._linked.T for side in (False, True)]
        self._neighbours, self._score_weight = settings.neighbours, settings.score_weight

    def batch(self, rows: Ints, random: np.random.Generator) -> tuple[Ints, Loss]:
        """The batch's patients share their neighbours, and each is encoded once, however many pairs it is in."""
        drawn = np.array([random.choice(pool if len(pool) else rows, self._neighbours) for pool in self._pools])
        encoded, place = np.unique(np.concatenate([rows, drawn.ravel()]), return_inverse=True)
        shape, stay = (-1, 2, self._neighbours), self.samples.windows.stay
        exists = np.array([len(pool) > 0 for pool in self._pools])[:, None]
        counted = (exists & (stay[rows, None, None] != stay[drawn])).reshape(len(rows), *shape)
        parts = (place[: len(rows)], place[len(rows) :].reshape(shape), self._linked[rows], counted)
        return encoded, partial(self._loss, parts)

    def _loss(self, parts: tuple[NDArray[Any], ...], network: HgmNetwork, output: HgmOutput) -> Tensor:
        """Skip-gram trains products, and the score is made of cosines. Untrained, those saturate and rank badly."""
        centres, neighbours, died, counted = (torch.from_numpy(part).to(output.logits.device) for part in parts)
        of_score = functional.binary_cross_entropy_with_logits(output.logits[centres], died.float())
        return skipgram_loss(output, centres, neighbours, died, counted) + self._score_weight * of_score


def skipgram_loss(output: HgmOutput, centres: Tensor, neighbours: Tensor, died: Tensor, counted: Tensor) -> Tensor:
    """(7): a log-sigmoid a pair, averaged on each side. A side is an outcome node and n of its patients.

    `centres` (B) and `neighbours` (K, 2, n) index the patients. `died` is B, K, and `counted` is B, K, 2, n.
    """
    contexts = torch.cat([output.outcomes[:, :, None], output.patients[neighbours]], 2)
    products = torch.einsum("bd,ksnd->bksn", output.patients[centres], contexts)
    signs = torch.where(torch.stack([~died, died], 2), 1.0, -1.0)[..., None]
    weights = functional.pad(counted, (1, 0), value=True)
    return -((functional.logsigmoid(signs * products) * weights).sum(3) / weights.sum(3)).mean()


class Hgm(NeuralModel):
    Settings = HgmSettings
    settings: HgmSettings

    @torch.inference_mode()
    def vectors(self, windows: Windows) -> tuple[Floats32, Floats32]:
        """These windows and `OUTCOMES`, at the last horizon, in the first member's space."""
        outputs = [self.members[0](*self.tensors(self.inputs(batch))) for batch in windows.batches(1024)]
        return torch.cat([o.patients for o in outputs]).numpy(), outputs[0].outcomes[-1].numpy()

    def _build(self) -> nn.Module:
        return HgmNetwork(PatientEncoder(self.encoder, self.settings), self.horizons, self.settings.dimension)

    def _lesson(self, samples: Samples, knowledge: Knowledge) -> Lesson:
        graph = knowledge.outcome_graph(sorted(set(samples.windows.stay_ids)))
        return GraphLesson(samples, graph, self.settings)
