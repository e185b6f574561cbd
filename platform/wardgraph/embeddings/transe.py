"""TransE (Bordes et al. 2013). PyG's module owns the parameters and the score, whichever engine trains them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from pydantic import Field
from torch_geometric.nn import TransE

from wardgraph.arrays import Floats32, Ints
from wardgraph.devices import torch_device
from wardgraph.embeddings.hogwild import JobSettings, as_padded, padded, torch_session, width_of
from wardgraph.embeddings.ranking import rank_quality, ranks
from wardgraph.embeddings.transe_steps import corrupt, descend
from wardgraph.embeddings.triples import Triples

_ROUND = 50_000
# By norm. A relation takes part in thousands of times as many steps as a node, so its steps are smaller.
_RELATION_RATE = {1: 1e-5, 2: 3e-4}


class TransESettings(JobSettings):
    dimension: int = Field(100, ge=2, le=1024)
    p_norm: int = Field(2, ge=1, le=2)
    margin: float = Field(0.5, gt=0)
    epochs: float | None = Field(None, gt=0)


def fit_transe(triples: Triples, settings: TransESettings) -> TransE:
    with torch_session(settings):
        model = TransE(len(triples.nodes), len(triples.relations), settings.dimension, settings.margin, settings.p_norm)
        (_train_pyg if settings.uses_pyg else _train_fused)(model, triples.rows, settings)
    return model.cpu()


def vectors_of(model: TransE) -> tuple[Floats32, Floats32]:
    """Nodes and relations. TransE normalises nodes only inside `forward`; this gives them as they are scored."""
    nodes = torch.nn.functional.normalize(model.node_emb.weight.detach(), p=model.p_norm, dim=-1)
    return nodes.numpy(), model.rel_emb.weight.detach().numpy()


def transe_quality(model: TransE, held: Ints, known: Ints, threads: int) -> dict[str, float]:
    return rank_quality(ranks(*vectors_of(model), int(model.p_norm), held, known, threads))


def _train_fused(model: TransE, rows: Ints, settings: TransESettings) -> None:
    """Threads share the nodes. Each keeps its own relations for a round, since they would fight over those."""
    steps = (settings.epochs or min(300, max(30, 6e7 / len(rows)))) * len(rows)
    size = int(np.clip(steps / settings.threads / 50, 1, _ROUND))
    rounds = int(np.ceil(steps / size / settings.threads))
    rate = settings.learning_rate or 3.0
    seeds = np.random.default_rng(settings.seed).integers(2**63, size=(rounds, settings.threads))
    compact, power = rows.astype(np.int32), (0,) * settings.p_norm
    with (
        as_padded(model.node_emb.weight) as nodes,
        as_padded(model.rel_emb.weight) as relations,
        ThreadPoolExecutor(settings.threads) as pool,
    ):

        def run(seed: int, rate: float) -> Floats32:
            own, samples = padded(relations), corrupt(compact, size, len(nodes), seed)
            scalars = np.array([settings.margin, rate, rate * _RELATION_RATE[settings.p_norm]], np.float32)
            descend(nodes, own, samples, scalars[0], scalars[1], scalars[2], width_of(nodes), power)
            return own

        for done, own_seeds in enumerate(seeds):
            rates = [rate * (1 - done / rounds)] * settings.threads
            relations[:] = np.mean(list(pool.map(run, own_seeds, rates)), axis=0)


def _train_pyg(model: TransE, rows: Ints, settings: TransESettings) -> None:
    device, size = torch_device(settings.device), settings.batch_size or 4096
    triples = torch.from_numpy(rows).to(device)
    steps = int(np.ceil((settings.epochs or min(100, max(10, 2.5e7 / len(rows)))) * len(rows) / size))
    optimiser = torch.optim.Adam(model.to(device).parameters(), settings.learning_rate or 0.03, fused=True)
    decay = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in range(steps):
        # Indexing is several times as fast as `model.loader`, which gathers a batch from a list of numbers.
        batch = triples[torch.randint(len(triples), (size,), device=device)]
        optimiser.zero_grad()
        model.loss(*batch.T.contiguous()).backward()
        optimiser.step()
        decay.step()
