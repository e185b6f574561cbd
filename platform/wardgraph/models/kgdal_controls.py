"""KGDAL with a part taken away or scrambled. Comparing them with it shows whether that part helps."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wardgraph.arrays import Floats
from wardgraph.groups import Grouping
from wardgraph.models.kgdal import Kgdal

if TYPE_CHECKING:
    from wardgraph.knowledge import Knowledge


class NoGraph(Kgdal):
    """Both attentions, with equal group weights and no regulariser."""

    def _graph_inputs(self) -> tuple[Floats, Floats]:
        return np.ones(len(self.grouping.groups)), np.empty(0)


class TimeOnly(NoGraph):
    """Attention over time alone."""

    _attends_to_features = False


class ShuffledWeights(Kgdal):
    """A control: the real groups, each with another's weight and distances."""

    def _group(self, knowledge: Knowledge) -> Grouping:
        real = super()._group(knowledge)
        order = np.random.default_rng(self.settings.seed).permutation([i for i, g in enumerate(real.groups) if g.terms])
        groups = list(real.groups)
        for own, other in zip(order, np.roll(order, 1), strict=True):
            groups[own] = replace(groups[own], terms=real.groups[other].terms)
        return replace(real, groups=groups)


class RandomGroups(Kgdal):
    """A control: groups of the real sizes, weights and distances, with the features dealt at random."""

    def _group(self, knowledge: Knowledge) -> Grouping:
        real = super()._group(knowledge)
        dealt = iter(np.random.default_rng(self.settings.seed).permutation(self.features).tolist())
        groups = [
            replace(group, name=f"Random group {number}", features=[next(dealt) for _ in group.features])
            for number, group in enumerate(real.groups, start=1)
        ]
        return replace(real, groups=groups)
