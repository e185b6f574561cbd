"""Labelled windows, and who learns from which."""

from dataclasses import dataclass

import numpy as np

from wardgraph.arrays import Flags, Floats, Ints
from wardgraph.windows import Windows

_LEAST_DEATH_SHARE = 0.2


@dataclass(frozen=True)
class Samples:
    """`labels` is windows by horizons."""

    windows: Windows
    labels: Floats

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: Ints | Flags | slice) -> Samples:
        return Samples(self.windows[rows], self.labels[rows])

    def any_rows(self, count: int, random: np.random.Generator) -> Ints:
        """At most `count` rows, each as likely as another."""
        return np.sort(random.choice(len(self), min(count, len(self)), replace=False))

    def telling_rows(self, count: int, random: np.random.Generator) -> Ints:
        """At most `count` rows. Where some must go, rare deaths stay; calibration undoes the shift."""
        deaths, others = np.flatnonzero(self.labels[:, -1] > 0), np.flatnonzero(self.labels[:, -1] == 0)
        share = max(len(deaths) / len(self), _LEAST_DEATH_SHARE)
        deaths = random.choice(deaths, min(len(deaths), max(round(share * count), count - len(others))), replace=False)
        others = random.choice(others, min(len(others), count - len(deaths)), replace=False)
        return np.sort(np.concatenate([deaths, others]))


@dataclass(frozen=True)
class Folds:
    """A model is several members. Member m is stopped and calibrated on fold m mod `count`, and learns the rest.

    `fold` gives each sample's fold, or -1 if every member learns from it. Fold 0 is the validation patients.
    """

    samples: Samples
    fold: Ints
    count: int

    def __getitem__(self, rows: Ints | Flags) -> Folds:
        return Folds(self.samples[rows], self.fold[rows], self.count)

    def held_by(self, member: int) -> Flags:
        return self.fold == member % self.count

    def held_out(self, members: int) -> Folds:
        """The samples that one of that many members does not learn from."""
        return self[(self.fold >= 0) & (self.fold < members)]

    def learned(self) -> Samples:
        """The samples that scales and ranges may be fitted on."""
        return self.samples if self.count > 1 else self.samples[self.fold != 0]
