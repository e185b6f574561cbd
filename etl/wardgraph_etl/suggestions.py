"""Find the known names that an unknown one is nearly the same as."""

import re
from collections.abc import Mapping

from rapidfuzz import fuzz, process

from wardgraph_etl.spelling import name_key

_LEAST_SIMILARITY = 78
# Shorter names, such as K and Na, are too easily matched by chance.
_SHORTEST_NAME = 4
_SIMILARITY_OF_A_SLIP = 87
_LONGEST_NAME = 100
_MOST_WORDS = 4


def misspelled_meanings(text: str, meanings: Mapping[str, str]) -> list[str]:
    """Return the meaning of the known name that this one misses by a letter or two, if there is one."""
    return _similar(text[:_LONGEST_NAME], meanings, _SIMILARITY_OF_A_SLIP)[:1]


def _similar(text: str, meanings: Mapping[str, str], least: int) -> list[str]:
    key = name_key(text)
    if len(key) < _SHORTEST_NAME:
        return []
    matches = process.extract(key, meanings.keys(), scorer=fuzz.ratio, score_cutoff=least)
    return [meanings[known] for known, _, _ in matches if len(known) >= _SHORTEST_NAME]


def nearest_meanings(text: str, meanings: Mapping[str, str], most: int = 2) -> list[str]:
    """Return the likeliest meanings of a name, best first. `meanings` is keyed by the `name_key` of each known name.

    A name is near one that it misspells, as `Kreatinin` is, or that it holds among other words, as `first_wbc` does.
    """
    text = text[:_LONGEST_NAME]
    found = _similar(text, meanings, _LEAST_SIMILARITY)
    words = re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])", text)
    for count in range(_MOST_WORDS, 0, -1):
        for start in range(len(words) - count + 1):
            phrase = name_key("".join(words[start : start + count]))
            if len(phrase) > 1 and phrase in meanings:
                found.append(meanings[phrase])
    return list(dict.fromkeys(found))[:most]
