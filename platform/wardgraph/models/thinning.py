"""Which windows become the rows of a tabular model's table.

A stay's windows are much alike, so more of them add time and little else. More stays do add something, so no stay is
ever left out, and the table grows in proportion to the stays.
"""

import numpy as np

from wardgraph.arrays import Ints
from wardgraph.models.samples import Samples

_WINDOWS_PER_STAY = 12
_FEWEST_WINDOWS = 10_000
# A cell takes four bytes, so this is 1 GB.
_CELLS_OF_A_LARGE_TABLE = 250_000_000


def window_budget(stays: int, columns: int, windows_per_stay: int | None) -> int:
    """How many windows to draw. A number that the user gave for each stay is taken as it is.

    The default is 12 for each stay, and more in a small dataset. Where the table would pass 1 GB it is fewer, down to
    one for each stay.
    """
    if windows_per_stay is not None:
        return windows_per_stay * stays
    wanted = max(_WINDOWS_PER_STAY * stays, _FEWEST_WINDOWS)
    affordable = _CELLS_OF_A_LARGE_TABLE // columns
    return max(min(wanted, affordable), stays)


def choose_windows(samples: Samples, budget: int, random: np.random.Generator) -> Ints:
    """The rows to learn from, in order: `budget` drawn from all windows, and one of each stay that the draw missed."""
    drawn = samples.telling_rows(budget, random)
    stay = samples.windows.stay
    of_missed_stays = random.permutation(np.flatnonzero(~np.isin(stay, stay[drawn])))
    _, first_of_each = np.unique(stay[of_missed_stays], return_index=True)
    return np.union1d(drawn, of_missed_stays[first_of_each])
