"""Heterogeneous skip-gram (Dong et al. 2017). PyG's MetaPath2Vec owns the parameters and the loss.

Left to itself it uses one vector both for a node and for that node as another's context. On stays and phenotypes
that predicts links worse than popularity does. So its table here has a second half, of context vectors.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice, pairwise

import numpy as np
import torch
from pydantic import Field
from torch_geometric.nn import MetaPath2Vec

from wardgraph.arrays import Floats32, Ints, Ints32
from wardgraph.devices import torch_device
from wardgraph.embeddings.hogwild import JobSettings, as_padded, torch_session, width_of
from wardgraph.embeddings.metapaths import parse_metapath, there_and_back, walkable_edges
from wardgraph.embeddings.skipgram_steps import descend, negatives_for, walk
from wardgraph.embeddings.triples import Triples

_WALKS_A_TASK = 500
_FEWEST_WALKS = 20_000


class SkipgramSettings(JobSettings):
    dimension: int = Field(128, ge=2, le=1024)
    walk_length: int = Field(40, ge=2, le=1000)
    window: int = Field(5, ge=1, le=100)
    negatives: int = Field(5, ge=1, le=100)
    walks_per_node: float | None = Field(None, gt=0)
    metapaths: str | None = None

    def walks_from(self, nodes: int) -> int:
        return int(np.ceil(nodes * self.walks_per_node if self.walks_per_node else max(10 * nodes, _FEWEST_WALKS)))


def fit_skipgram(triples: Triples, settings: SkipgramSettings) -> tuple[Floats32, Floats32]:
    """A vector and a context vector for each of `triples.nodes`. PyG orders its table by type, as they are ordered."""
    with torch_session(settings):
        modules = build_modules(triples, settings)
        (_train_pyg if settings.uses_pyg else _train_fused)(modules, settings)
    vectors, contexts = np.split(modules[0].embedding.weight.detach().cpu().numpy()[:-1], 2)
    return vectors, contexts


def build_modules(triples: Triples, settings: SkipgramSettings) -> list[MetaPath2Vec]:
    """A module for each metapath, all on one table."""
    data = triples.to_hetero_data()
    edges = walkable_edges(data)
    texts = settings.metapaths.split(",") if settings.metapaths else []
    steps, modules = settings.walk_length - 1, []
    window = min(settings.window, steps)
    sizes = data.num_nodes_dict | {f"{max(triples.ranges)} and other contexts": len(triples.nodes)}  # sorts last
    for path in [parse_metapath(text, list(edges)) for text in texts] or there_and_back(data):
        # A module has rows only for the types on its metapath. A tour past the walk's end gives each of them all.
        walked = list(islice(cycle(path), steps))
        tour = [(a, "tour", b) for a, b in pairwise([walked[-1][2], *sizes])]
        modules.append(
            MetaPath2Vec(
                {edge: edges[edge] for edge in path},
                settings.dimension,
                walked + tour,
                walk_length=steps,
                context_size=window + 1,
                num_negative_samples=-(-settings.negatives // window),
                num_nodes_dict=sizes,
            )
        )
        modules[-1].embedding = modules[0].embedding
    # PyG's own start, at unit variance, saturates every sigmoid.
    torch.nn.init.normal_(modules[0].embedding.weight, std=0.1 / settings.dimension**0.5)
    return modules


class Walker:
    """One module's edges as flat arrays, on the rows of its table."""

    def __init__(self, module: MetaPath2Vec) -> None:
        kinds, steps = list(module.rowptr_dict), module.metapath[: module.walk_length]
        self.steps = np.array([kinds.index(step) for step in steps])
        self.lows = module.offset.numpy()
        self.sizes = np.array([module.num_nodes_dict[kind] for kind in [steps[0][0], *(step[2] for step in steps)]])
        self._first_edge = np.zeros((len(kinds), module.dummy_idx + 1), np.int64)
        targets, count = [], 0
        for index, kind in enumerate(kinds):
            self._first_edge[index, module.start[kind[0]] : module.end[kind[0]] + 1] = module.rowptr_dict[kind] + count
            targets.append(module.col_dict[kind].numpy() + module.start[kind[2]])
            count += len(targets[-1])
        self._targets = np.concatenate(targets).astype(np.int32)

    def walks(self, starts: Ints, seed: int) -> Ints32:
        return walk(self.lows[0] + starts, self.steps, self._first_edge, self._targets, seed)


def plan(modules: list[MetaPath2Vec], settings: SkipgramSettings, size: int) -> list[tuple[int, Ints]]:
    """Batches of a module and the nodes to walk from, shuffled. The metapaths share the walks equally."""
    random, batches = np.random.default_rng(settings.seed), []
    for index, module in enumerate(modules):
        nodes = module.num_nodes_dict[module.metapath[0][0]]
        starts = np.resize(random.permutation(nodes), -(-settings.walks_from(nodes) // len(modules)))
        batches += [
            (index, batch) for batch in np.array_split(starts, max(-(-len(starts) // size), min(len(starts), 20)))
        ]
    return [batches[index] for index in random.permutation(len(batches))]


def _train_fused(modules: list[MetaPath2Vec], settings: SkipgramSettings) -> None:
    walkers, batches = [Walker(module) for module in modules], plan(modules, settings, _WALKS_A_TASK)
    seeds = np.random.default_rng([settings.seed, 1]).integers(2**63, size=(len(batches), 2))
    window = modules[0].context_size - 1
    with as_padded(modules[0].embedding.weight) as table, ThreadPoolExecutor(settings.threads) as pool:

        def run(number: int) -> None:
            walker, starts = walkers[batches[number][0]], batches[number][1]
            drawn = negatives_for(len(starts), walker.lows, walker.sizes, window, settings.negatives, seeds[number, 0])
            rate = np.float32((settings.learning_rate or 0.3) * (1 - number / len(batches)))
            descend(table, walker.walks(starts, seeds[number, 1]), drawn, window, rate, width_of(table))

        list(pool.map(run, range(len(batches))))


def _train_pyg(modules: list[MetaPath2Vec], settings: SkipgramSettings) -> None:
    device, batches = torch_device(settings.device), plan(modules, settings, settings.batch_size or 128)
    optimiser = torch.optim.Adam(modules[0].to(device).parameters(), settings.learning_rate or 0.02, fused=True)
    decay = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    for index, starts in batches:
        module = modules[index]
        walks, negatives = module.loader().collate_fn(starts.tolist())
        # PyG pads a walk that meets a dead end with a dummy node, which would draw unrelated nodes together.
        whole = walks[:, -1] != module.dummy_idx
        optimiser.zero_grad()
        if whole.any():
            # Negatives come window by window, with each window's walks repeated for each sample.
            kept = whole.view(-1, len(starts)).repeat(1, module.num_negative_samples).flatten()
            to_contexts = (torch.arange(module.context_size) > 0) * (module.dummy_idx // 2)
            module.loss(*((rows + to_contexts).to(device) for rows in (walks[whole], negatives[kept]))).backward()
        optimiser.step()
        decay.step()
