"""Gradient boosting, whichever library grows the trees: all members grow together, and stop together."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from wardgraph.arrays import Flags, Floats
from wardgraph.models.tabular import Table, TabularModel, TabularSettings
from wardgraph.models.threads import side_by_side

ROUNDS_AT_ONCE = 50
_PATIENCE = 3
# With few deaths the validation loss is mostly chance, and can be least before anything is learned.
_FEWEST_ROUNDS = 200


class BoostingSettings(TabularSettings):
    rounds: int = Field(3_000, ge=1)
    leaves: int = Field(12, ge=2, le=4096)
    shrinkage: float = Field(0.03, gt=0, le=1)
    column_share: float = Field(0.1, gt=0, le=1)
    leaf_stays: int = Field(15, ge=1)
    ridge: float = Field(20, ge=0)

    def share_of(self, columns: int) -> float:
        """Each tree sees at least eight columns."""
        return min(max(self.column_share, 8 / columns), 1)


class BoostedModel(TabularModel):
    settings: BoostingSettings

    def _fit(self, table: Table) -> None:
        boosters = side_by_side(lambda member: self._plant(table, table.held[member], member), range(len(table.held)))
        losses: dict[int, float] = {}
        best = 0
        for done in range(0, self.settings.rounds, ROUNDS_AT_ONCE):
            rounds = min(done + ROUNDS_AT_ONCE, self.settings.rounds)
            losses[rounds] = table.loss(side_by_side(partial(self._grow, rounds=rounds - done), boosters))
            if rounds <= _FEWEST_ROUNDS or losses[rounds] < losses.get(best, np.inf):
                best = rounds
            elif rounds - best >= _PATIENCE * ROUNDS_AT_ONCE:
                break
        self._from_arrays({f"trees.{member}": self._stored(own, best) for member, own in enumerate(boosters)})

    @abstractmethod
    def _plant(self, table: Table, held: Flags, member: int) -> Any: ...

    @abstractmethod
    def _grow(self, booster: Any, rounds: int) -> Floats:
        """Add that many trees, and give the logits of the held-out rows."""

    @abstractmethod
    def _stored(self, booster: Any, rounds: int) -> Any:
        """The first trees in the library's own format, as bytes in an array."""
