"""A grid that changes gradually as the clock moves on.

Values that are put in bins counted back from the score fall into other bins an hour later, and the risk zigzags.
Here a value holds until the next one, and a step is the mean of that line over the step's time.
"""

import numpy as np
from numba import njit

from wardgraph.arrays import Floats, Floats32, Ints

LEVEL, MEASURED, FRESHNESS = range(3)
CHANNELS = 3


@njit(cache=True, nogil=True)
def smooth_grid(
    starts: Ints, feature: Ints, steps_ago: Floats, score: Floats, steps: int, features: int, halvings: float
) -> Floats32:
    """Windows by steps by features by channels. The last step is the moment of the score itself.

    The channels are the score that held, the share of the step in which that score was under one step old, and its
    freshness, which halves `halvings` times a step. A feature with no values is all zeros.
    """
    grid = np.zeros((len(starts) - 1, steps, features, CHANNELS), np.float32)
    for window in range(len(starts) - 1):
        end = starts[window + 1]
        row = starts[window]
        while row < end:
            # The last of a time's rivals is the one that stands.
            first = row
            while row < end and feature[row] == feature[first] and steps_ago[row] == steps_ago[first]:
                row += 1
            level = score[row - 1]
            is_latest = row == end or feature[row] != feature[first]
            held_from = steps_ago[first]
            held_until = 0.0 if is_latest else steps_ago[row]
            cells = grid[window, :, feature[first]]
            for back in range(int(held_until), min(int(held_from) + 1, steps - 1)):
                older = min(held_from, back + 1)
                newer = max(held_until, back)
                age = held_from - (older + newer) / 2
                cells[steps - 2 - back, LEVEL] += level * (older - newer)
                cells[steps - 2 - back, MEASURED] += max(older - max(newer, held_from - 1), 0)
                cells[steps - 2 - back, FRESHNESS] += np.exp2(-halvings * age) * (older - newer)
            if is_latest:
                cells[-1, LEVEL] = level
                cells[-1, MEASURED] = max(1 - held_from, 0)
                cells[-1, FRESHNESS] = np.exp2(-halvings * held_from)
    return grid
