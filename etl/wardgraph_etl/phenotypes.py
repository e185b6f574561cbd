"""Episodes of abnormality: from a feature's first value beyond its reference range to its next one that is not."""

import numpy as np
import pandas as pd

from wardgraph_etl.catalogue import Feature
from wardgraph_etl.standing import History

# The catalogue's ranges, and every model, are for patients of this age or older.
ADULT_AGE = 18

Episode = list[int | None]


def episodes(values: pd.DataFrame, features: list[Feature]) -> dict[tuple[int, int, str], list[Episode]]:
    """By stay, feature and direction: onset, when that was known, end, and when that was known.

    `values` holds whole series, in order of stay, feature and measured time. Each time counts by the value that
    stands for it. An episode that has not ended has None for both, and the time of its last value as a fifth entry.
    """
    history = History.of_frame(values, features)
    series, measured, known, value = history.standing()
    stay = values["stay_number"].to_numpy()[history.first_value[series]]
    feature = history.series_feature[series]
    follows = np.diff(series, prepend=-1) == 0

    found: dict[tuple[int, int, str], list[Episode]] = {}
    for direction, beyond in (("low", np.less), ("high", np.greater)):
        limits = [{side: limit for side, limit, _ in f.indications}.get(direction, np.nan) for f in features]
        abnormal = beyond(value, np.array(limits)[feature])
        continues = abnormal & np.roll(abnormal, 1) & follows
        onset = np.flatnonzero(abnormal & ~continues)
        last = np.flatnonzero(abnormal & ~np.roll(continues, -1))
        ends = np.roll(follows, -1)[last]
        after = np.where(ends, last + 1, last)
        columns = [stay[onset], feature[onset], measured[onset], known[onset]]
        columns += [ends, measured[after], np.maximum(known[after], known[onset]), measured[last]]
        for s, f, start, start_known, ended, end, end_known, latest in zip(*(c.tolist() for c in columns), strict=True):
            episode = [start, start_known, end, end_known] if ended else [start, start_known, None, None, latest]
            found.setdefault((s, f, direction), []).append(episode)
    return found
