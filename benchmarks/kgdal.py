"""The paper's KGDAL for three horizons against a plain PyTorch version, and its memory on a million windows.

    python -m benchmarks.kgdal DATA_FOLDER

The plain version has one padded `nn.LSTM` a group and one model a horizon. It gets our inputs already encoded,
our sampling, optimiser and stopping rule, and both cores. Each figure is the mean of three seeds.
"""

import copy
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn import functional

import wardgraph
from benchmarks.accuracy import load_hourly_eicu
from benchmarks.bench import scratch_graph, time_command, timed
from wardgraph.arrays import Floats
from wardgraph.knowledge import Knowledge
from wardgraph.models.kgdal import PaperKgdal
from wardgraph.models.samples import Folds, Samples
from wardgraph.selection import select
from wardgraph.splits import complete, draw_test
from wardgraph.study import Study


class PlainKgdal(nn.Module):
    def __init__(self, like: PaperKgdal) -> None:
        super().__init__()
        encoder, units = like.encoder, like.settings.units
        self.groups = [[like.features.index(f) for f in group.features] for group in like.grouping.groups]
        widths = [len(group) * encoder.channels + encoder.statics.width for group in self.groups]
        self.lstms = nn.ModuleList(nn.LSTM(width, units, batch_first=True) for width in widths)
        self.weights = torch.tensor(like.grouping.weights()).float().repeat_interleave(units)
        self.distances = functional.normalize(torch.tensor(like.grouping.pair_distances()).float(), dim=0)
        self.pairs = torch.triu_indices(*[len(like.grouping.target_distances())] * 2, 1)
        self.w_alpha = nn.Parameter(0.1 * torch.randn(len(self.weights)))
        self.w_beta = nn.Parameter(0.01 * torch.randn(encoder.steps))
        self.dense = nn.Sequential(nn.Dropout(like.settings.dropout), nn.Linear(len(self.weights), 1))

    def forward(self, series: Tensor, statics: Tensor) -> tuple[Tensor, Tensor]:
        statics = statics[:, None].expand(-1, series.shape[1], -1)
        inputs = (torch.cat([series[:, :, group].flatten(2), statics], 2) for group in self.groups)
        hidden = torch.cat([lstm(x)[0] for lstm, x in zip(self.lstms, inputs, strict=True)], 2)
        alpha = (hidden.tanh() @ self.w_alpha).softmax(1)
        epsilon = (self.w_beta @ hidden.tanh()).softmax(1) * self.weights
        epsilon = epsilon / epsilon.mean(1, keepdim=True)
        by_group = epsilon.unflatten(1, (len(self.groups), -1))
        learned = functional.normalize((by_group[:, self.pairs[0]] - by_group[:, self.pairs[1]]).norm(dim=2), dim=1)
        return self.dense((hidden * alpha[:, :, None]).sum(1) * epsilon)[:, 0], (learned - self.distances).abs().mean()


def train_plain(
    like: PaperKgdal, folds: Folds, inputs: list[Tensor], horizon: int, seed: int, epochs: int
) -> PlainKgdal:
    torch.manual_seed(seed)
    settings, random, network = PaperKgdal().settings, np.random.default_rng(seed), PlainKgdal(like)
    learn, held = np.flatnonzero(folds.fold != 0), np.flatnonzero(folds.fold == 0)
    held = held[folds.samples[held].telling_rows(2048, random)]
    labels = torch.tensor(folds.samples.labels[:, horizon]).float()
    optimiser = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    best = (np.inf, 0, network)
    for epoch in range(epochs):
        for rows in np.array_split(random.permutation(learn[folds.samples[learn].telling_rows(4096, random)]), 64):
            logits, regulariser = network.train()(*(tensor[rows] for tensor in inputs))
            optimiser.zero_grad()
            (functional.binary_cross_entropy_with_logits(logits, labels[rows]) + regulariser).backward()
            optimiser.step()
        with torch.no_grad():
            logits = network.eval()(*(tensor[held] for tensor in inputs))[0]
        if (loss := functional.binary_cross_entropy_with_logits(logits, labels[held]).item()) < best[0]:
            best = (loss, epoch, copy.deepcopy(network))
        elif epoch - best[1] >= settings.patience:
            break
    return best[2]


def report(name: str, test: Samples, runs: list[tuple[float, Floats]]) -> None:
    aurocs = np.mean([roc_auc_score(test.labels, scores, average=None) for _, scores in runs], axis=0)
    print(f"{name}: {np.mean([seconds for seconds, _ in runs]):.1f} s, AUROC {aurocs.round(3)}", flush=True)


def main(data: Path) -> None:
    with scratch_graph() as graph:
        wardgraph.load_hpo(graph)
        wardgraph.embed_transe(graph)
        load_hourly_eicu(graph, data)
        task = wardgraph.Task(name="six-hourly", horizons=(24, 48, 72), step=6, last_hour=168)
        study, knowledge = Study.of(task, select(graph, "eicu").read(), "eicu"), Knowledge(graph)
        split = complete(draw_test(study.died, 0.3, 0), study.died, task, 0)
        folds, test = (
            study.folds(split),
            study.samples[study.scorable & (split.roles[study.patient] == "test").to_numpy()],
        )
        like = PaperKgdal(members=1, epochs=1).fit(folds, knowledge)  # compiles
        for members, epochs in ((2, 3), (2, 5), (1, 40), (4, 40)):
            models = (PaperKgdal(members=members, epochs=epochs, seed=seed) for seed in range(3))
            runs = [timed(partial(model.fit, folds, knowledge)) for model in models]
            report(
                f"kgdal-paper, {members} members, to {epochs} epochs",
                test,
                [(t, m.predict(test.windows)) for t, m in runs],
            )
        inputs, unseen = (like.tensors(like.inputs(samples.windows))[:2] for samples in (folds.samples, test))
        for epochs in (2, 4, 40):
            trainings = [[partial(train_plain, like, folds, inputs, k, s, epochs) for k in range(3)] for s in range(3)]
            runs = [timed(lambda own=own: [train() for train in own]) for own in trainings]
            with torch.no_grad():
                scored = [(took, np.column_stack([net(*unseen)[0] for net in nets])) for took, nets in runs]
            report(f"plain, to {epochs} epochs", test, scored)

        wardgraph.load_simulated(graph, "large", 12_500)
        windows = len(
            Study.of(wardgraph.Task(name="hourly", horizons=(24,)), select(graph, "large").read(), "large").samples
        )
        figure = time_command("train", "train", "kgdal", "--dataset", "large", "--name", "large", "--set", "epochs=2")
        print(f"train kgdal for two epochs on {windows:,} simulated windows: {figure}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
