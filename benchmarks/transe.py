"""TransE against PyG and PyKEEN, in time to the same filtered MRR.

    python -m benchmarks.transe PHYSIONET_FOLDER

Dimension 100, L2, margin 0.5, one negative. All are ranked by the same code on the same held-out triples.
"""

import logging
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pykeen.losses import MarginRankingLoss
from pykeen.models import TransE
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory

import wardgraph
from benchmarks.bench import scratch_graph, time_command
from benchmarks.race import OURS, Lap, lap, patient_graph, verdict
from wardgraph.arrays import Floats32
from wardgraph.embeddings.jobs import TermSettings, ontology_triples
from wardgraph.embeddings.ranking import ranks
from wardgraph.embeddings.transe import TransESettings, fit_transe, vectors_of
from wardgraph.embeddings.triples import Triples
from wardgraph.hierarchy import read_hierarchy

# Epochs and learning rates. The peers' Adam needs other rates than our plain gradient descent.
RUNS = {
    "paper": {
        OURS: [(0.25, 0.5), (0.5, 0.5), (1, 0.5), (1, 0.3), (2, 0.3)],
        "PyG": [(0.25, 0.02), (0.5, 0.02), (0.5, 0.01), (1, 0.005), (2, 0.01), (8, 0.003)],
        "PyKEEN": [(1, 0.003)],
    },
    "ontology": {
        OURS: [(25, 6), (50, 6), (100, 3), (None, None)],
        "PyG": [(25, 0.1), (50, 0.1), (150, 0.05)],
        "PyKEEN": [(25, 0.01)],
    },
    "patients": {
        OURS: [(5, 3), (10, 3), (25, 3), (50, 1), (None, None)],
        "PyG": [(5, 0.1), (10, 0.1), (25, 0.05), (100, 0.03)],
        "PyKEEN": [(10, 0.02), (25, 0.01)],
    },
}


def pykeen(train: Triples, epochs: int, rate: float) -> tuple[Floats32, Floats32]:
    factory = CoreTriplesFactory(torch.from_numpy(train.rows), len(train.nodes), len(train.relations))
    loss = MarginRankingLoss(0.5)
    model = TransE(triples_factory=factory, embedding_dim=100, scoring_fct_norm=2, loss=loss, random_seed=0)
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=True)
    loop = SLCWATrainingLoop(
        model=model, triples_factory=factory, optimizer=optimiser, automatic_memory_optimization=False
    )
    loop.train(factory, num_epochs=epochs, batch_size=8192, use_tqdm=False, pin_memory=False)
    return model.entity_representations[0]().detach().numpy(), model.relation_representations[0]().detach().numpy()


def race(name: str, triples: Triples) -> Iterator[Lap]:
    train, held = triples.hold_out(0.05, seed=0, most=5_000 if name == "paper" else 2_000)

    def fit(engine: str, epochs: float | None, rate: float | None) -> tuple[Floats32, Floats32]:
        settings = TransESettings(
            engine=engine, epochs=epochs, learning_rate=rate, batch_size=min(8192, len(train.rows) // 16)
        )
        return vectors_of(fit_transe(train, settings))

    def mrr(vectors: tuple[Floats32, Floats32]) -> float:
        return float(np.mean(1 / ranks(*vectors, 2, held, triples.rows)))

    fit("numba", 0.01, None)  # compiles
    fits = {OURS: partial(fit, "numba"), "PyG": partial(fit, "pyg"), "PyKEEN": partial(pykeen, train)}
    print(f"{name}: {len(train.rows):,} triples")
    for contender, runs in RUNS[name].items():
        for epochs, rate in runs:
            yield lap(contender, {"epochs": epochs, "rate": rate}, partial(fits[contender], epochs, rate), mrr)


def main(physionet: Path) -> None:
    logging.getLogger("pykeen").setLevel(logging.ERROR)
    with scratch_graph() as graph:
        wardgraph.load_hpo(graph)
        for run in ("first", "second"):
            print(f"embed transe, {run} run:", time_command("embed_transe", "embed", "transe"))
        hierarchy = read_hierarchy(graph)
        sets = {
            name: ontology_triples(graph, hierarchy, TermSettings(triples=name))[1] for name in ("paper", "ontology")
        }
        sets["patients"] = patient_graph(graph, physionet)
    for name, triples in sets.items():
        verdict(race(name, triples), lambda best: 0.95 * best)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
