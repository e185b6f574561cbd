"""Episodes of abnormality: from a feature's first value beyond its reference range to its next one that is not."""

import numpy as np
import pandas as pd

from wardgraph_etl.catalogue import Feature

# The catalogue's ranges, and every model, are for patients of this age or older.
ADULT_AGE = 18

Episode = list[int | None]


def episodes(values: pd.DataFrame, features: list[Feature]) -> dict[tuple[int, int, str], list[Episode]]:
    """By stay, feature and direction: onset, when that was known, end, and when that was known.

    `values` holds whole series, in order of stay, feature, measured time and known time. An episode that has not
    ended has None for both, and the time of its last value as a fifth entry.
    """
    keys = values[["stay_number", "feature_number", "measured_at"]].to_numpy()
    known, value = values["known_at"].to_numpy(), values["value"].to_numpy()
    # One reading for each measured time: the mean of its latest report.
    is_first = np.append(True, np.diff(keys, axis=0).any(axis=1))
    reading, first = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
    reported = np.maximum.reduceat(known, first)
    stands = known == reported[reading]
    level = np.bincount(reading, value * stands) / np.bincount(reading, stands)
    stay, feature, measured = keys[first].T
    follows = np.append(False, (np.diff(stay) == 0) & (np.diff(feature) == 0))

    found: dict[tuple[int, int, str], list[Episode]] = {}
    for direction, beyond in (("low", np.less), ("high", np.greater)):
        limits = [{side: limit for side, limit, _ in f.indications}.get(direction, np.nan) for f in features]
        abnormal = beyond(level, np.array(limits)[feature])
        continues = abnormal & np.roll(abnormal, 1) & follows
        onset, last = np.flatnonzero(abnormal & ~continues), np.flatnonzero(abnormal & ~np.roll(continues, -1))
        ends, after = np.roll(follows, -1)[last], (last + 1) % len(level)
        columns = [stay[onset], feature[onset], measured[onset], reported[onset]]
        columns += [ends, measured[after], np.maximum(reported[after], reported[onset]), measured[last]]
        for s, f, start, start_known, ended, end, end_known, latest in zip(*(c.tolist() for c in columns), strict=True):
            episode = [start, start_known, end, end_known] if ended else [start, start_known, None, None, latest]
            found.setdefault((s, f, direction), []).append(episode)
    return found
