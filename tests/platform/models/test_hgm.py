import numpy as np
import pytest
import torch

import wardgraph
from tests.support import one, rows
from wardgraph.knowledge import Knowledge
from wardgraph.models.hgm import GraphLesson, HgmOutput, HgmSettings, skipgram_loss
from wardgraph.selection import select
from wardgraph.study import Study
from wardgraph.tasks import read_task


def test_the_loss_equals_the_equation_pair_by_pair():
    random = np.random.default_rng(0)
    patients, outcomes = random.normal(size=(7, 3)), random.normal(size=(1, 2, 3))
    centres, neighbours, died = [0, 4], [[[1, 2], [4, 5]]], [[False], [True]]
    sides = []
    for centre, (dies,) in zip(centres, died, strict=True):
        for side, sign in ((int(dies), 1), (1 - dies, -1)):
            others = [outcomes[0, side], *(patients[n] for n in neighbours[0][side] if n != centre)]
            sides.append(np.mean([np.log(1 + np.exp(-sign * patients[centre] @ other)) for other in others]))
    counted = np.array(centres)[:, None, None, None] != np.array(neighbours)
    output = HgmOutput(None, None, torch.tensor(patients), torch.tensor(outcomes))
    found = skipgram_loss(output, *map(torch.tensor, (centres, neighbours, died, counted)))
    assert found.item() == pytest.approx(np.mean(sides))


def test_a_batch_encodes_each_window_once_with_neighbours_of_both_outcomes(untrained):
    samples = Study.of(read_task("rolling"), select(untrained, "ward").read(), "ward").samples
    graph = Knowledge(untrained).outcome_graph(sorted(set(samples.windows.stay_ids)))
    survivors = np.flatnonzero(samples.labels[:, -1] == 0)[:64]
    encoded, _ = GraphLesson(samples, graph, HgmSettings()).batch(survivors, np.random.default_rng(0))
    assert len(set(encoded)) == len(encoded) <= 64 + 60 and set(survivors) <= set(encoded)
    assert samples.labels[encoded, 0].sum() >= 8


def test_its_vectors_are_written_back_for_training_stays_and_outcomes(untrained):
    training = wardgraph.train(
        untrained, "hgm", "ward", "h", "hospital-48h", test=0.3, settings={"members": 1, "epochs": 2}
    )
    vectors = "MATCH (e:Embedding {model: 'h'}), (n)-[:HAS_VECTOR]->(v:Vector {embedding: e.id})"
    assert sorted(rows(untrained, f"{vectors} WHERE n:Outcome RETURN n.id, size(v.values)")) == [
        ("death", 32),
        ("discharge", 32),
    ]
    learned = training.patients.set_index("role")["patients"]["train"]
    assert one(untrained, f"{vectors} WHERE n:Stay RETURN count(DISTINCT n.patient)") == learned
