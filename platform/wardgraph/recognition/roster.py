"""A model's record of the patients that it met, and what that record says of any other stays."""

import json
import zlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import TypeAdapter

from wardgraph.arrays import Flags, Ints
from wardgraph.recognition.digest_index import DigestIndex
from wardgraph.recognition.digests import NOBODY, Digests, Recipe, Sequences, digest_texts, fit_recipe
from wardgraph.recognition.landmarks import LandmarkIndex, Landmarks, choose_landmarks, find_owners, index_landmarks
from wardgraph.recognition.levels import Readings, Scale, fit_scales, readings_of
from wardgraph.recognition.likeness import Ranges, ranges_of, weigh
from wardgraph.recognition.numbering import Numbering, Traits, judge_numbering, traits_of
from wardgraph.recognition.roles import Origin, Role, by_patient
from wardgraph.stays import Stays
from wardgraph_etl.datasets import Dataset

# Fewer recognised patients than this are left out, but say nothing about the rest of their dataset.
_FEWEST_FOR_AN_OVERLAP = 3
_LEAST_SHARE_FOR_AN_OVERLAP = 0.002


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
class _Recognition:
    """`roles` is UNVERIFIED for each stay that was not recognised.

    `shares_ids` says whether the ids are the training data's. If not, a stay is `in_doubt` where its own id may be.
    """

    roles: Ints
    shares_ids: bool
    in_doubt: Flags


@dataclass(frozen=True)
class Roster:
    """The fields from `roles` to `ranges` have an entry for each stay of the patients in a model's split."""

    origin: Origin
    recipe: Recipe
    scales: dict[str, Scale]
    roles: NDArray[np.int8]
    patients: IdColumn
    stays: IdColumn
    traits: Traits
    landmarks: Landmarks
    ranges: Ranges
    index: DigestIndex

    @classmethod
    def of(cls, roles: pd.Series[str], dataset: Dataset, stays: Stays) -> Roster:
        """Record the stays of the patients in the index of `roles`."""
        names = stays.table["patient"].map(roles)
        listed = names.notna().to_numpy()
        number = np.where(listed, np.cumsum(listed) - 1, NOBODY)
        sequences = Sequences(stays)
        recipe = fit_recipe(sequences)
        scales = fit_scales(stays)
        readings = readings_of(stays, scales)
        patient_ids = _patient_ids(stays)[listed]
        return cls(
            origin=Origin.of(dataset),
            recipe=recipe,
            scales=scales,
            roles=np.array([Role[name.upper()] for name in names[listed]], np.int8),
            patients=IdColumn(patient_ids),
            stays=IdColumn(_stay_ids(stays)[listed]),
            traits=traits_of(sequences, recipe)[listed],
            landmarks=choose_landmarks(readings, np.flatnonzero(listed)),
            ranges=ranges_of(readings, np.flatnonzero(listed)),
            index=DigestIndex.of(sequences, recipe, number, patient_ids),
        )

    def recognise(self, dataset: Dataset, stays: Stays) -> Ints:
        """Give each stay its patient's `Role`, without the work of telling the UNSEEN from the UNVERIFIED."""
        return self._recognise(dataset, stays, readings_of(stays, self.scales)).roles

    def roles_of(self, dataset: Dataset, stays: Stays) -> Ints:
        """Give each stay its patient's `Role`."""
        readings = readings_of(stays, self.scales)
        recognition = self._recognise(dataset, stays, readings)
        is_unknown = recognition.roles == Role.UNVERIFIED
        is_new = is_unknown & self._shown_to_be_new(dataset, stays, readings, recognition)
        return np.where(is_new, int(Role.UNSEEN), recognition.roles)

    def without_values(self, patient: str | None) -> Roster:
        """Erase the landmarks and ranges of the patient with this source id or, with None, of every patient."""
        kept = np.zeros(len(self.roles), bool) if patient is None else self.patients.ids != digest_texts([patient])
        landmarks = Landmarks._make(field * kept[:, None] for field in self.landmarks)
        ranges = Ranges._make(field * kept[:, None] for field in self.ranges)
        return replace(self, landmarks=landmarks, ranges=ranges)

    def save(self) -> bytes:
        scales = {name: asdict(scale) for name, scale in self.scales.items()}
        header = json.dumps({"origin": asdict(self.origin), "recipe": asdict(self.recipe), "scales": scales})
        arrays: dict[str, NDArray[Any]] = {
            "header": np.frombuffer(header.encode(), np.uint8),
            "roles": self.roles,
            "patients": self.patients.ids,
            "stays": self.stays.ids,
            "traits": self.traits,
            "digests": self.index.digests,
            "owners": self.index.owners,
            **self.landmarks._asdict(),
            **self.ranges._asdict(),
        }
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return zlib.compress(safetensors.numpy.save(contiguous))

    @classmethod
    def load(cls, content: bytes) -> Roster:
        arrays = safetensors.numpy.load(zlib.decompress(content))
        header = json.loads(arrays["header"].tobytes())
        return cls(
            origin=Origin(**header["origin"]),
            recipe=TypeAdapter(Recipe).validate_python(header["recipe"]),
            scales={name: Scale(**scale) for name, scale in header["scales"].items()},
            roles=arrays["roles"],
            patients=IdColumn(arrays["patients"]),
            stays=IdColumn(arrays["stays"]),
            traits=arrays["traits"],
            landmarks=Landmarks(*(arrays[name] for name in Landmarks._fields)),
            ranges=Ranges(*(arrays[name] for name in Ranges._fields)),
            index=DigestIndex(arrays["digests"], arrays["owners"]),
        )

    @cached_property
    def _landmark_index(self) -> LandmarkIndex:
        return index_landmarks(self.landmarks)

    def _recognise(self, dataset: Dataset, stays: Stays, readings: Readings) -> _Recognition:
        """Look for each stay first by its measurements, and then by its ids if they are the same people's."""
        sequences = Sequences(stays)
        by_digests = self.index.find_owners(sequences, self.recipe)
        by_landmarks = find_owners(self.landmarks, self._landmark_index, readings, self.recipe.enough_bits)
        owner = np.where(by_digests == NOBODY, by_landmarks, by_digests)

        traits = traits_of(sequences, self.recipe)
        roles = self._roles(owner)
        shares_ids = False
        in_doubt = np.zeros(len(stays), bool)
        for column, ids in ((self.patients, _patient_ids(stays)), (self.stays, _stay_ids(stays))):
            namesake = column.find(ids)
            by_origin = column is self.patients and self.origin.shares_ids(dataset, (namesake != NOBODY).any())
            numbering = self._numbering(column, ids, namesake, traits, owner, by_origin)
            if numbering == "same":
                roles = np.minimum(roles, self._roles(namesake))
                shares_ids = True
            elif numbering == "doubtful":
                in_doubt |= namesake != NOBODY
        return _Recognition(by_patient(roles, stays, np.minimum), shares_ids, in_doubt & (not shares_ids))

    def _roles(self, training_stay: Ints) -> Ints:
        return np.where(training_stay == NOBODY, int(Role.UNVERIFIED), self.roles[training_stay])

    def _numbering(
        self, column: IdColumn, ids: Digests, namesake: Ints, traits: Traits, owner: Ints, by_origin: bool
    ) -> Numbering:
        """Judge one kind of id. Stays that were recognised by their measurements are the best evidence."""
        recognised = owner != NOBODY
        kept_their_id = column.ids[owner[recognised]] == ids[recognised]
        if _overlaps(owner):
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

    def _shown_to_be_new(self, dataset: Dataset, stays: Stays, readings: Readings, recognition: _Recognition) -> Flags:
        """Mark the patients whom something shows not to have been in training. It is not enough that none matched."""
        if self.origin.simulated != dataset.simulated:
            return np.ones(len(stays), bool)
        unknown = np.flatnonzero(recognition.roles == Role.UNVERIFIED)
        likeness = weigh(self.landmarks, self.ranges, readings, unknown)
        if likeness.has_reworked_copies:
            return np.zeros(len(stays), bool)
        is_other = recognition.shares_ids | likeness.other_people(readings)
        in_doubt = recognition.in_doubt.copy()
        in_doubt[likeness.alike] = True
        return by_patient(is_other, stays, np.maximum) & ~by_patient(in_doubt, stays, np.maximum)


def _overlaps(owner: Ints) -> bool:
    recognised = int((owner != NOBODY).sum())
    return recognised >= max(_FEWEST_FOR_AN_OVERLAP, _LEAST_SHARE_FOR_AN_OVERLAP * len(owner))


def _patient_ids(stays: Stays) -> Digests:
    return digest_texts(stays.columns["patient"])


def _stay_ids(stays: Stays) -> Digests:
    return digest_texts(key.partition("/")[2] for key in stays.columns["id"])
