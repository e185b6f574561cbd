"""Skip-gram against gensim, in time to the same link-prediction AUC.

    python -m benchmarks.skipgram PHYSIONET_FOLDER

Walks of 40, dimension 128, window 5, 5 negatives. Our time includes walking. gensim's does not: it reads the
same kind of walks from a `corpus_file`. It is scored by the best of its three ways to compare two vectors.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec

import wardgraph
from benchmarks.bench import scratch_graph, time_command
from benchmarks.race import OURS, Lap, lap, patient_graph, verdict
from wardgraph.arrays import Ints
from wardgraph.embeddings.link_prediction import false_links, link_auc, popularity_auc, product_auc
from wardgraph.embeddings.skipgram import SkipgramSettings, Walker, build_modules, fit_skipgram, plan
from wardgraph.embeddings.stay_vectors import stay_metapaths
from wardgraph.embeddings.triples import Triples, read_triples

_HPO = "MATCH (t:Term)-[:IS_A]->(p) RETURN t.id AS head, 'IS_A' AS relation, p.id AS tail"


def gensim_lap(train: Triples, held: Ints, false: Ints, settings: SkipgramSettings, **options: float) -> Lap:
    modules = build_modules(train, settings)
    walkers = [Walker(module) for module in modules]

    def auc(model: Word2Vec) -> float:
        inputs, outputs = np.zeros((2, len(train.nodes), settings.dimension), np.float32)
        rows = np.array(model.wv.index_to_key, int)
        inputs[rows], outputs[rows] = model.wv.vectors, model.syn1neg
        unit = inputs / np.linalg.norm(inputs, axis=1, keepdims=True).clip(1e-9)
        return max(product_auc(a, b, held, false) for a, b in ((inputs, inputs), (unit, unit), (inputs, outputs)))

    with tempfile.NamedTemporaryFile("w") as corpus:
        for seed, (module, starts) in enumerate(plan(modules, settings, 500)):
            corpus.writelines(" ".join(map(str, w[w >= 0])) + "\n" for w in walkers[module].walks(starts, seed))
        corpus.flush()
        shape = {"vector_size": settings.dimension, "window": settings.window, "negative": settings.negatives}
        fit = partial(Word2Vec, corpus_file=corpus.name, sg=1, min_count=1, epochs=1, workers=settings.threads)
        return lap("gensim", {"walks": settings.walks_per_node} | options, partial(fit, **shape, **options), auc)


def race(triples: Triples, relation: str | None, metapaths: str | None) -> Iterator[Lap]:
    train, held = triples.hold_out(0.1, seed=0, relation=relation)
    false = false_links(triples, held, seed=0)
    print(f"  by popularity alone: {popularity_auc(train, held, false):.4f}")
    fit_skipgram(train, SkipgramSettings(walks_per_node=0.01, metapaths=metapaths))  # compiles
    for walks, rate in ((1, 0.6), (2, 0.6), (2, 0.3), (5, 0.1), (5, 0.3), (10, 0.05), (None, None)):
        fit = partial(
            fit_skipgram, train, SkipgramSettings(walks_per_node=walks, learning_rate=rate, metapaths=metapaths)
        )
        yield lap(OURS, {"walks": walks, "rate": rate}, fit, lambda vectors: link_auc(train, *vectors, held, false))
    tries = [
        (0.5, 0.15, 0),
        (1, 0.05, 0.75),
        (1, 0.15, 0),
        (1, 0.3, 0),
        (2, 0.05, 0),
        (2, 0.15, 0),
        (5, 0.05, 0),
        (10, 0.025, 0),
    ]
    for walks, alpha, exponent in tries:
        settings = SkipgramSettings(walks_per_node=walks, metapaths=metapaths)
        yield gensim_lap(train, held, false, settings, alpha=alpha, ns_exponent=exponent)


def main(physionet: Path) -> None:
    with scratch_graph() as graph:
        wardgraph.load_hpo(graph)
        stays = patient_graph(graph, physionet)
        graphs = {"HPO": (read_triples(graph, _HPO), None, None)}
        for name, problem in (graphs | {"patients": (stays, "HAS_PHENOTYPE", stay_metapaths(stays))}).items():
            print(name)
            laps = list(race(*problem))
            for short in (0.02, 0.005):
                verdict(laps, lambda best, short=short: best - short)
        print("embed skipgram --dataset b:", time_command("embed_skipgram", "embed", "skipgram", "--dataset", "b"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
