"""What the measurements alone say of whether a stay was among the training stays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wardgraph.arrays import Flags, Ints, Ints32
from wardgraph.recognition.digests import Digests, Recipe, Sequences

NOBODY = -1
_FILTER_BITS = 25
_FILTER_SHIFT = np.uint64(64 - _FILTER_BITS)


@dataclass(frozen=True)
class Matches:
    """Each field has an entry a stay.

    `owner` is the training stay that it was recognised as, or NOBODY. A *check* is a series or a panel that would be
    found had the stay been trained on as it is now: `found` counts those that were, and `missed` the others. A stay
    `differs` from every training stay if correcting one feature would not explain what was missed.
    """

    owner: Ints
    found: Ints
    missed: Ints
    differs: Flags


@dataclass(frozen=True)
class DigestIndex:
    """The training stays' digests, sorted. One that is short, or that two patients share, has NOBODY as its owner."""

    digests: Digests
    owners: Ints32

    @classmethod
    def of(cls, sequences: Sequences, recipe: Recipe, number: Ints, patient_ids: Digests) -> "DigestIndex":
        """Index the stays that have a `number` other than NOBODY. `patient_ids` has an entry for each number."""
        # The first run is in a copy that ends early, and the last in one that starts late.
        runs = sequences.runs(recipe)
        with_a_run = np.flatnonzero(np.diff(runs.starts) > 0)
        with_two_runs = np.flatnonzero(np.diff(runs.starts) > runs.length)
        digest_parts = [runs.digests[runs.starts[with_a_run]], runs.digests[runs.starts[with_two_runs + 1] - 1]]
        stay_parts = [sequences.stay[with_a_run], sequences.stay[with_two_runs]]
        identifying_parts = [np.ones(len(with_a_run) + len(with_two_runs), bool)]
        for panel in sequences.panels(recipe):
            digest_parts.append(panel.digests)
            stay_parts.append(panel.stay)
            identifying_parts.append(panel.identifies)

        owners = number[np.concatenate(stay_parts)]
        indexed = owners != NOBODY
        owners = owners[indexed]
        digests, first, position = np.unique(
            np.concatenate(digest_parts)[indexed], return_index=True, return_inverse=True
        )
        is_shared = patient_ids[owners] != patient_ids[owners[first]][position]
        is_short = ~np.concatenate(identifying_parts)[indexed]
        owner_of_digest = owners[first].astype(np.int32)
        owner_of_digest[position[is_shared | is_short]] = NOBODY
        return cls(digests, owner_of_digest)

    def match(self, sequences: Sequences, recipe: Recipe) -> Matches:
        stays = sequences.stays
        owner = np.full(len(stays), NOBODY)
        missed_by_feature = np.zeros((len(stays), len(stays.features)), np.int16)

        runs = sequences.runs(recipe)
        hits, owners = self._look_up(runs.digests)
        series_of_hit = np.searchsorted(runs.starts, hits, side="right") - 1
        run_hits = pd.DataFrame({"stay": sequences.stay[series_of_hit], "owner": owners, "digest": runs.digests[hits]})
        found_series = np.unique(series_of_hit)
        missed_series = np.setdiff1d(np.flatnonzero(np.diff(runs.starts)), found_series, assume_unique=True)
        found = np.bincount(sequences.stay[found_series], minlength=len(stays))
        missed = np.bincount(sequences.stay[missed_series], minlength=len(stays))
        missed_by_feature[sequences.stay[missed_series], stays.series_feature[missed_series]] = 1

        for panel in sequences.panels(recipe):
            hits, owners = self._look_up(panel.digests)
            np.maximum.at(owner, panel.stay[hits], owners)
            # Where a feature was left out, missing the panel says nothing.
            if set(panel.features) <= set(stays.features):
                missed_stays = np.delete(panel.stay, hits)
                columns = np.array([stays.features.index(feature) for feature in panel.features])
                found[panel.stay[hits]] += 1
                missed[missed_stays] += 1
                missed_by_feature[np.ix_(missed_stays, columns)] += 1

        # Two patients' temperatures can climb through the same tenths of a degree. So one run is enough only where
        # no check speaks against it.
        votes = run_hits[run_hits["owner"] != NOBODY].drop_duplicates().value_counts(["stay", "owner"]).reset_index()
        votes = votes[(votes["count"] > 1) | (missed[votes["stay"].to_numpy()] == 0)].drop_duplicates("stay")
        owner[votes["stay"].to_numpy()] = votes["owner"].to_numpy()

        one_feature_explains = missed_by_feature.max(axis=1, initial=0) == missed
        differs = (missed > 0) & ((found == 0) | ~one_feature_explains)
        return Matches(owner, found, missed, differs)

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
