"""A model's record of the patients that it met, and what that record says of any other stays."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import TypeAdapter

from wardgraph.arrays import Flags, Ints
from wardgraph.recognition.digests import Digests, Recipe, Sequences, digest_texts, fit_recipe
from wardgraph.recognition.measurements import NOBODY, DigestIndex, Matches
from wardgraph.recognition.numbering import Numbering, Traits, judge_numbering, traits_of
from wardgraph.recognition.roles import Origin, Role, by_patient, role_names
from wardgraph.stays import Stays
from wardgraph_etl.datasets import Dataset

# Fewer recognised patients than this are left out, but say nothing about the rest of their dataset.
_FEWEST_FOR_AN_OVERLAP = 3
_LEAST_SHARE_FOR_AN_OVERLAP = 0.002
_MOST_MISSED_IN_A_TRUE_COPY = 0.3
_LEAST_SHARE_CHECKED = 0.2
_AMPLE_CHECKS = 4
_LEAST_SHARE_AMPLY_FOUND = 0.8


@dataclass(frozen=True)
class IdColumn:
    """The digest of one kind of id, for each training stay."""

    ids: Digests

    @cached_property
    def _sorted(self) -> tuple[Digests, Ints]:
        return np.unique(self.ids, return_index=True)

    def find(self, ids: Digests) -> Ints:
        """The first training stay with each of these ids, or NOBODY."""
        known, first = self._sorted
        position = np.searchsorted(known, ids).clip(max=len(known) - 1)
        return np.where(known[position] == ids, first[position], NOBODY)


@dataclass(frozen=True)
class Roster:
    """`roles`, `patients`, `stays` and `traits` have an entry for each stay of the patients in a model's split."""

    origin: Origin
    recipe: Recipe
    roles: NDArray[np.int8]
    patients: IdColumn
    stays: IdColumn
    traits: Traits
    index: DigestIndex

    @classmethod
    def of(cls, roles: "pd.Series[str]", dataset: Dataset, stays: Stays) -> "Roster":
        """Record the stays of the patients in the index of `roles`."""
        names = stays.table["patient"].map(roles)
        listed = names.notna().to_numpy()
        number = np.where(listed, np.cumsum(listed) - 1, NOBODY)
        sequences = Sequences(stays)
        recipe = fit_recipe(sequences)
        patient_ids = _patient_ids(stays)[listed]
        return cls(
            origin=Origin.of(dataset),
            recipe=recipe,
            roles=np.array([Role[name.upper()] for name in names[listed]], np.int8),
            patients=IdColumn(patient_ids),
            stays=IdColumn(_stay_ids(stays)[listed]),
            traits=traits_of(sequences, recipe)[listed],
            index=DigestIndex.of(sequences, recipe, number, patient_ids),
        )

    def roles_of(self, dataset: Dataset, stays: Stays) -> NDArray[Any]:
        """Name each stay's patient's `Role`: first by measurements, then by ids if they are the same people's."""
        sequences = Sequences(stays)
        matches = self.index.match(sequences, self.recipe)
        traits = traits_of(sequences, self.recipe)
        roles = self._roles(matches.owner)
        ids_settle_it = False
        in_doubt = np.zeros(len(stays), bool)
        for column, ids in ((self.patients, _patient_ids(stays)), (self.stays, _stay_ids(stays))):
            namesake = column.find(ids)
            by_origin = column is self.patients and self.origin.shares_ids(dataset, (namesake != NOBODY).any())
            numbering = self._numbering(column, ids, namesake, traits, matches, by_origin)
            if numbering == "same":
                roles = np.minimum(roles, self._roles(namesake))
                ids_settle_it = True
            elif numbering == "doubtful":
                in_doubt |= namesake != NOBODY

        is_new = (
            np.ones(len(stays), bool) if ids_settle_it else self._shown_to_be_new(dataset, stays, matches, in_doubt)
        )
        roles = by_patient(roles, stays, np.minimum)
        roles[(roles == Role.UNVERIFIED) & is_new] = Role.UNSEEN
        return role_names(roles)

    def save(self) -> bytes:
        header = json.dumps({"origin": asdict(self.origin), "recipe": asdict(self.recipe)})
        arrays: dict[str, NDArray[Any]] = {
            "header": np.frombuffer(header.encode(), np.uint8),
            "roles": self.roles,
            "patients": self.patients.ids,
            "stays": self.stays.ids,
            "traits": self.traits,
            "digests": self.index.digests,
            "owners": self.index.owners,
        }
        return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def load(cls, content: bytes) -> "Roster":
        arrays = safetensors.numpy.load(content)
        header = json.loads(arrays["header"].tobytes())
        return cls(
            origin=Origin(**header["origin"]),
            recipe=TypeAdapter(Recipe).validate_python(header["recipe"]),
            roles=arrays["roles"],
            patients=IdColumn(arrays["patients"]),
            stays=IdColumn(arrays["stays"]),
            traits=arrays["traits"],
            index=DigestIndex(arrays["digests"], arrays["owners"]),
        )

    def _roles(self, training_stay: Ints) -> Ints:
        return np.where(training_stay == NOBODY, int(Role.UNVERIFIED), self.roles[training_stay])

    def _numbering(
        self, column: IdColumn, ids: Digests, namesake: Ints, traits: Traits, matches: Matches, by_origin: bool
    ) -> Numbering:
        """Judge one kind of id. Stays that were recognised by their measurements are the best evidence."""
        recognised = matches.owner != NOBODY
        kept_their_id = column.ids[matches.owner[recognised]] == ids[recognised]
        if _overlaps(matches):
            if kept_their_id.mean() > 0.5:
                return "same"
            # A dataset can be deleted, and loaded again with other ids under its old name.
            by_origin = False
        if by_origin:
            return "same"
        # A patient counts once, however many stays they have.
        first_with_id = np.unique(ids, return_index=True)[1]
        paired = first_with_id[namesake[first_with_id] != NOBODY]
        return judge_numbering(self.traits[namesake[paired]], traits[paired])

    def _shown_to_be_new(self, dataset: Dataset, stays: Stays, matches: Matches, in_doubt: Flags) -> Flags:
        """Where ids are no help, find the patients whose measurements show that they were not in training."""
        if self.origin.simulated != dataset.simulated:
            return np.ones(len(stays), bool)
        looks_alike = by_patient(in_doubt | ((matches.found > 0) & ~matches.differs), stays, np.maximum)
        differs = by_patient(matches.differs, stays, np.maximum) & ~looks_alike
        if _overlaps(matches):
            return differs & _would_find_the_rest(matches)
        # In a dataset that is plainly another's, so are the stays that have too few values to check.
        is_another_dataset = differs.sum() > max(looks_alike.sum(), _LEAST_SHARE_CHECKED * len(stays))
        return ~looks_alike if is_another_dataset else differs


def _overlaps(matches: Matches) -> bool:
    recognised = int((matches.owner != NOBODY).sum())
    return recognised >= max(_FEWEST_FOR_AN_OVERLAP, _LEAST_SHARE_FOR_AN_OVERLAP * len(matches.owner))


def _would_find_the_rest(matches: Matches) -> bool:
    """If the recognised stays were only just found, the values have been reworked and others will have been missed."""
    recognised = matches.owner != NOBODY
    found = matches.found[recognised]
    missed = matches.missed[recognised]
    is_true_copy = missed.sum() <= _MOST_MISSED_IN_A_TRUE_COPY * (missed.sum() + found.sum())
    return bool(is_true_copy or np.mean(found >= _AMPLE_CHECKS) >= _LEAST_SHARE_AMPLY_FOUND)


def _patient_ids(stays: Stays) -> Digests:
    return digest_texts(stays.columns["patient"])


def _stay_ids(stays: Stays) -> Digests:
    return digest_texts(key.partition("/")[2] for key in stays.columns["id"])
