"""What a risk saw: the latest value of each input and its contributions, packed to be stored with the risk."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wardgraph.arrays import Floats, starts_of


@dataclass(frozen=True)
class Evidence:
    """`values` has an entry for each of a model's features, which is NaN if the feature had not been measured.

    `contributions` is horizons by features.
    """

    values: Floats
    contributions: Floats


def pack_evidence(values: Floats, contributions: Floats) -> list[bytes]:
    """Pack each window's measured features. The arrays are windows by features, and by horizons by features."""
    measured = np.isfinite(values)
    window, feature = np.nonzero(measured)
    records = np.empty(len(window), _record(contributions.shape[1]))
    records["feature"] = feature
    records["value"] = values[window, feature]
    records["contributions"] = contributions[window, :, feature]
    packed = records.tobytes()
    offsets = starts_of(measured.sum(axis=1)) * records.itemsize
    return [packed[start:end] for start, end in pairwise(offsets.tolist())]


def unpack_evidence(packed: bytes, features: int, horizons: int) -> Evidence:
    """Unpack one window's evidence, for a model with this many features and horizons."""
    records = np.frombuffer(packed, _record(horizons))
    values = np.full(features, np.nan)
    values[records["feature"]] = records["value"]
    contributions = np.zeros((horizons, features))
    contributions[:, records["feature"]] = records["contributions"].T
    return Evidence(values, contributions)


def _record(horizons: int) -> np.dtype[np.void]:
    """This is a stored format, which docs/graph.md describes. `feature` is a position in the model's features."""
    return np.dtype([("feature", "<u4"), ("value", "<f8"), ("contributions", "<f4", (horizons,))])
