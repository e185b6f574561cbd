"""Whether a dataset's ids mean the same people as the training data's ids.

Two hospitals may both number their patients from 1, so an equal id proves nothing. But if the ids are the same
people's, then stays with equal ids agree in their traits, such as age, far more often than chance would have it.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from wardgraph.recognition.digests import Recipe, Sequences, scramble

Traits = NDArray[np.uint8]
Numbering = Literal["same", "doubtful", "other"]

_FACTS = ("age", "weight", "height", "admitted_at")
_FIRST_VALUES = 3
# A trait is kept as one of a few codes: enough to count agreements, and too few to give its value away.
_CODES = 15
_MISSING = 0
_BY_CHANCE = 1e-6
_FEWEST_TO_DISAGREE = 10


def traits_of(sequences: Sequences, recipe: Recipe) -> Traits:
    """Stays by traits: the facts, and then the first values of the most widely measured features."""
    table = sequences.stays.table
    columns = [np.floor(table[fact].to_numpy(float)) for fact in _FACTS]
    columns += [sequences.first_values(feature) for feature in list(recipe.features)[:_FIRST_VALUES]]
    values = np.column_stack(columns)
    codes = scramble(values.view(np.uint64)) % np.uint64(_CODES) + np.uint64(1)
    return np.where(np.isnan(values), _MISSING, codes).astype(np.uint8)


def judge_numbering(trained: Traits, given: Traits) -> Numbering:
    """Judge from the traits of pairs of stays with equal ids. Row i of both arguments is one pair."""
    verdicts = [_agrees(trained[:, trait], given[:, trait]) for trait in range(trained.shape[1])]
    facts = dict(zip(_FACTS, verdicts, strict=False))
    first_values = verdicts[len(_FACTS) :]
    if any(first_values) or (facts["age"] and (facts["weight"] or facts["height"])):
        return "same"
    if False not in first_values:
        return "same" if any(facts.values()) else "other"
    # The values differ, as they would also do in an edition that averages them by the hour.
    return "doubtful" if facts["age"] else "other"


def _agrees(trained: Traits, given: Traits) -> bool | None:
    """Whether one trait agrees far more often than by chance, or None if too few pairs have it to say."""
    both = (trained != _MISSING) & (given != _MISSING)
    pairs = int(both.sum())
    if not pairs:
        return None
    agreements = int((trained[both] == given[both]).sum())
    trained_shares = np.bincount(trained[both], minlength=_CODES + 1) / pairs
    given_shares = np.bincount(given[both], minlength=_CODES + 1) / pairs
    chance = min(float(trained_shares @ given_shares), 1)
    is_clear = agreements / pairs >= chance + (1 - chance) / 3
    if is_clear and bdtrc(agreements - 1, pairs, chance) < _BY_CHANCE:
        return True
    return False if pairs >= _FEWEST_TO_DISAGREE and not is_clear else None
