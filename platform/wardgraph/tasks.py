"""A task is data: what is predicted, when, and from how much history."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from wardgraph.arrays import Floats, Ints, starts_of
from wardgraph.stays import NEVER, Stays
from wardgraph.windows import Windows
from wardgraph_cypher import times
from wardgraph_cypher.errors import unknown
from wardgraph_cypher.times import HOUR
from wardgraph_etl.settings_file import Settings, read_toml

_BUILTIN = Path(__file__).parent / "builtin_tasks"
_YEAR = 24 * 366

Horizon = PositiveInt | Literal["hospital"]


class Task(Settings):
    """All durations are hours. `first_hour` and `last_hour` count from admission, and both are included."""

    name: str
    horizons: tuple[Horizon, ...] = Field(min_length=1, max_length=12)
    on_the_clock: bool = False
    first_hour: int = Field(0, ge=0, le=_YEAR)
    step: int = Field(1, ge=1, le=_YEAR)
    last_hour: int | None = Field(None, le=_YEAR)
    lookback: int = Field(48, ge=1, le=24 * 30)
    max_data_age: float | None = Field(None, gt=0, le=_YEAR)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.is_timed and ("hospital" in self.horizons or (np.diff(self.horizons) <= 0).any()):
            raise ValueError('horizons must be increasing hours, or ["hospital"]')
        if self.last_hour is not None and self.last_hour < self.first_hour:
            raise ValueError("last_hour is before first_hour")
        return self

    @property
    def is_timed(self) -> bool:
        return self.horizons != ("hospital",)

    def windows(self, stays: Stays) -> Windows:
        """Every prediction time of every stay. None reaches the stay's end or, in an open stay, the future."""
        step = self.step * HOUR
        first = stays.admitted_at + self.first_hour * HOUR
        if self.on_the_clock:
            first = -(-first // step) * step
        counts = np.maximum((self._last_times(stays) - first) // step + 1, 0)
        stay = np.repeat(np.arange(len(stays)), counts)
        as_of = first[stay] + (np.arange(len(stay)) - starts_of(counts)[stay]) * step
        windows = Windows(stays, stay, as_of, self.lookback)
        if stays.spans:
            start, end = np.array(stays.spans)[stay].T
            return windows[(start <= as_of) & (as_of <= end)]
        return windows

    def labels(self, stays: Stays, windows: Windows) -> Floats:
        """Windows by horizons: 1 for a death in (t, t + horizon], 0 for none, NaN where that is not known."""
        outcome = stays.columns["outcome"][windows.stay]
        died = np.select([outcome == "death", outcome == "discharge"], [1.0, 0.0], np.nan)[:, None]
        if not self.is_timed:
            return died
        ended = stays.ended_at[windows.stay, None]
        within = ended <= windows.as_of[:, None] + np.array(self.horizons) * HOUR
        return np.where(ended == NEVER, np.nan, died * within)

    def _last_times(self, stays: Stays) -> Ints:
        last = stays.ended_at - 1
        is_open = stays.is_open
        if self.last_hour is not None:
            last = np.minimum(last, stays.admitted_at + self.last_hour * HOUR)
        else:
            # With no end on record, stop once the data runs out.
            grace = np.where(is_open, int((self.max_data_age or self.lookback) * HOUR), 0)
            last = np.where(stays.ended_at == NEVER, stays.last_known_at + grace, last)
        return np.where(is_open, np.minimum(last, times.now()), last)


def read_task(task: str | Path) -> Task:
    """A built-in task by name, or a user's own from a TOML file."""
    builtin = {path.stem: path for path in _BUILTIN.glob("*.toml")}
    path = builtin.get(str(task), Path(task))
    if path.suffix.lower() != ".toml":
        raise unknown("task", str(task), builtin)
    return Task.checked({"name": path.stem} | read_toml(path), path)
