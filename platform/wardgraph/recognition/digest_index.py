"""Finding training stays by the digests of their runs and panels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wardgraph.arrays import Flags, Ints, Ints32
from wardgraph.recognition.digests import NOBODY, Digests, Recipe, Sequences

_FILTER_BITS = 25
_FILTER_SHIFT = np.uint64(64 - _FILTER_BITS)


@dataclass(frozen=True)
class DigestIndex:
    """The training stays' digests, sorted, without those that two patients share."""

    digests: Digests
    owners: Ints32

    @classmethod
    def of(cls, sequences: Sequences, recipe: Recipe, number: Ints, patient_ids: Digests) -> DigestIndex:
        """Index the stays that have a `number` other than NOBODY. `patient_ids` has an entry for each number."""
        # The first run is in a copy that ends early, and the last in one that starts late.
        runs = sequences.runs(recipe)
        with_a_run = np.flatnonzero(np.diff(runs.starts) > 0)
        with_two_runs = np.flatnonzero(np.diff(runs.starts) > runs.length)
        digest_parts = [runs.digests[runs.starts[with_a_run]], runs.digests[runs.starts[with_two_runs + 1] - 1]]
        stay_parts = [sequences.stay[with_a_run], sequences.stay[with_two_runs]]
        for panel in sequences.panels(recipe):
            digest_parts.append(panel.digests)
            stay_parts.append(panel.stay)

        owners = number[np.concatenate(stay_parts)]
        indexed = owners != NOBODY
        owners = owners[indexed]
        digests, first, position = np.unique(
            np.concatenate(digest_parts)[indexed], return_index=True, return_inverse=True
        )
        is_shared = patient_ids[owners] != patient_ids[owners[first]][position]
        is_own = np.ones(len(digests), bool)
        is_own[position[is_shared]] = False
        return cls(digests[is_own], owners[first[is_own]].astype(np.int32))

    def find_owners(self, sequences: Sequences, recipe: Recipe) -> Ints:
        """Find the training stay that each stay is, or NOBODY."""
        owner = np.full(len(sequences.stays), NOBODY)
        for panel in sequences.panels(recipe):
            hits, owners = self._look_up(panel.digests)
            owner[panel.stay[hits]] = owners

        runs = sequences.runs(recipe)
        hits, owners = self._look_up(runs.digests)
        series_of_hit = np.searchsorted(runs.starts, hits, side="right") - 1
        run_hits = pd.DataFrame({"stay": sequences.stay[series_of_hit], "owner": owners, "digest": runs.digests[hits]})
        votes = run_hits.drop_duplicates().value_counts(["stay", "owner"]).reset_index().drop_duplicates("stay")

        # Two patients' temperatures can climb through the same tenths of a degree. So one run is enough only for a
        # stay that has runs of no other feature.
        features_with_runs = np.bincount(sequences.stay[np.diff(runs.starts) > 0], minlength=len(owner))
        votes = votes[(votes["count"] > 1) | (features_with_runs[votes["stay"].to_numpy()] == 1)]
        owner[votes["stay"].to_numpy()] = votes["owner"].to_numpy()
        return owner

    @cached_property
    def _prefixes(self) -> Flags:
        """Which leading bits occur. This rules out most digests far more quickly than a search does."""
        occurs = np.zeros(2**_FILTER_BITS, bool)
        occurs[self.digests >> _FILTER_SHIFT] = True
        return occurs

    def _look_up(self, digests: Digests) -> tuple[Ints, Ints32]:
        """The positions of those of these digests that are in the index, and their owners."""
        candidates = np.flatnonzero(self._prefixes[(digests >> _FILTER_SHIFT).view(np.int64)])
        # A search in order reads the index from start to end, and not at random.
        candidates = candidates[np.argsort(digests[candidates])]
        position = np.searchsorted(self.digests, digests[candidates]).clip(max=len(self.digests) - 1)
        is_hit = self.digests[position] == digests[candidates]
        return candidates[is_hit], self.owners[position[is_hit]]
