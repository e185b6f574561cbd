"""The fused loops against PyG's losses and PyTorch's autograd, on the same samples."""

import copy

import numpy as np
import pytest
import torch
from torch_geometric.nn import TransE

from wardgraph.embeddings import skipgram_steps, transe_steps
from wardgraph.embeddings.hogwild import as_padded, width_of
from wardgraph.embeddings.skipgram import SkipgramSettings, Walker, build_modules
from wardgraph.embeddings.triples import Triples

F = np.float32


@pytest.mark.parametrize("p", [1, 2])
def test_transe_steps_equal_pyg_and_autograd(p):
    torch.manual_seed(0)
    ours = TransE(6, 2, 20, margin=0.15, p_norm=p)
    theirs = copy.deepcopy(ours)
    # With six nodes, some samples repeat a node and some already meet the margin.
    samples = transe_steps.corrupt(np.int32([[0, 0, 1], [2, 1, 3], [4, 0, 5], [1, 1, 0]]), 60, 6, 7)
    groups = [{"params": theirs.node_emb.parameters(), "lr": 0.7}, {"params": theirs.rel_emb.parameters(), "lr": 0.01}]
    optimiser, losses = torch.optim.SGD(groups), []
    for head, relation, tail, false, of_head in torch.from_numpy(samples).long()[:, :, None]:
        theirs.random_sample = lambda *_, n=((false, relation, tail) if of_head else (head, relation, false)): n
        optimiser.zero_grad()
        losses.append(theirs.loss(head, relation, tail))
        losses[-1].backward()
        optimiser.step()
    assert 0 < sum(loss == 0 for loss in losses) < 50

    with as_padded(ours.node_emb.weight) as nodes, as_padded(ours.rel_emb.weight) as relations:
        total = transe_steps.descend(nodes, relations, samples, F(0.15), F(0.7), F(0.01), width_of(nodes), (0,) * p)
        assert not nodes[:, 20:].any()
    assert total == pytest.approx(sum(losses).item(), rel=1e-4)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-5, rtol=0)


def module(**settings):
    links = [(("Stay", s), "HAS", [("Term", t) for t in terms]) for s, terms in (("1", "ab"), ("2", "bc"), ("3", ""))]
    return build_modules(Triples.of(links), SkipgramSettings(dimension=20, **settings))[0]


@pytest.mark.parametrize("negatives", [4, 8])
def test_skipgram_steps_equal_pyg_and_autograd(negatives):
    ours = module(walk_length=8, window=4, negatives=negatives)
    torch.manual_seed(0)
    torch.nn.init.normal_(ours.embedding.weight, std=0.4)
    theirs, walker = copy.deepcopy(ours), Walker(ours)
    walks = walker.walks(np.array([0, 1]), seed=1)
    drawn = skipgram_steps.negatives_for(2, walker.lows, walker.sizes, 4, negatives, 2)
    optimiser = torch.optim.SGD(theirs.parameters(), 0.3)
    for walk, own in zip(walks.tolist(), drawn.tolist(), strict=True):
        for position, false in enumerate(own):
            window = walk[position : position + 5]
            optimiser.zero_grad()
            true, false = (torch.tensor([[window[0], *np.add(nodes, 6)]]) for nodes in (window[1:], false))
            (theirs.loss(true, false) * (len(window) - 1) / 4).backward()
            optimiser.step()

    with as_padded(ours.embedding.weight) as table:
        skipgram_steps.descend(table, walks, drawn, 4, F(0.3), width_of(table))
    torch.testing.assert_close(ours.embedding.weight, theirs.embedding.weight, atol=1e-5, rtol=0)


def test_walks_follow_links_and_stop_at_a_dead_end_and_negatives_keep_to_their_types():
    walker = Walker(module(walk_length=3, window=2))
    walks = {tuple(walk) for walk in walker.walks(np.repeat([0, 1, 2], 100), seed=0).tolist()}
    assert walks == {(0, 3, 0), (0, 4, 0), (0, 4, 1), (1, 4, 0), (1, 4, 1), (1, 5, 1), (2, -1, -1)}
    drawn = skipgram_steps.negatives_for(100, walker.lows, walker.sizes, 2, 2, 0)
    assert [set(drawn[:, 0, j]) for j in (0, 1)] == [{3, 4, 5}, {0, 1, 2}]
