"""A task is data: what is predicted, when, and from how much history."""

import re
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from wardgraph.arrays import Floats, Ints, starts_of
from wardgraph.models import KINDS
from wardgraph.stays import NEVER, Stays
from wardgraph.windows import Windows
from wardgraph_cypher import times
from wardgraph_cypher.errors import unknown
from wardgraph_cypher.times import HOUR
from wardgraph_etl.settings_file import Settings, read_toml

_BUILTIN = Path(__file__).parent / "builtin_tasks"
_YEAR = 24 * 366

Horizon = Annotated[int, Field(gt=0, le=10 * _YEAR)] | Literal["hospital"]


class Task(Settings):
    """All durations are hours. docs/tasks.md explains the fields."""

    name: str
    horizons: tuple[Horizon, ...] = Field(min_length=1, max_length=12)
    hours_from: Literal["admission", "icu"] = "admission"
    on_the_clock: bool = False
    first_hour: int = Field(0, ge=0, le=_YEAR)
    step: int = Field(1, ge=1, le=_YEAR)
    last_hour: int | None = Field(None, le=_YEAR)
    lookback: int = Field(48, ge=1, le=24 * 30)
    max_data_age: float | None = Field(None, gt=0, le=_YEAR)
    only_in_icu: bool = False
    # The rest are for the papers' protocols.
    random_windows: int | None = Field(None, ge=1, le=1000)
    retrospective: bool = False
    compared_lookbacks: tuple[PositiveInt, ...] = Field((), max_length=12)
    validation_deaths: int | None = Field(None, ge=1)
    test: float = Field(0, ge=0, lt=1)
    settings: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.is_timed and ("hospital" in self.horizons or (np.diff(self.horizons) <= 0).any()):
            raise ValueError('horizons must be increasing hours, or ["hospital"]')
        if self.last_hour is not None and self.last_hour < self.first_hour:
            raise ValueError("last_hour is before first_hour")
        if self.retrospective and self.is_timed:
            raise ValueError('a retrospective task has horizons = ["hospital"]')
        for kind in self.settings.keys() - {"all", *KINDS}:
            raise ValueError(str(unknown("kind of model", kind, KINDS)))
        return self

    @property
    def is_rolling(self) -> bool:
        return not (self.retrospective or self.random_windows or self.last_hour == self.first_hour)

    @property
    def stale_after(self) -> float:
        return self.max_data_age or self.lookback

    @property
    def label(self) -> str:
        if self.retrospective:
            return f"death in hospital, from the {self.lookback} h before the outcome (retrospective)"
        return f"death within {', '.join(map(str, self.horizons))} h" if self.is_timed else "death in hospital"

    def settings_for(self, kind: str) -> dict[str, Any]:
        """Those for all models, then those for the kind. KGDAL's also apply to its ablations and controls."""
        return {k: v for name in ("all", kind.partition("-")[0], kind) for k, v in self.settings.get(name, {}).items()}

    def with_lookback(self, hours: int) -> Task:
        changes = {"name": f"{self.name}:{hours}", "lookback": hours, "compared_lookbacks": ()}
        return Task.checked(self.model_dump() | changes, f"task {self.name}")

    @property
    def is_timed(self) -> bool:
        return self.horizons != ("hospital",)

    def population(self, icu_recorded: bool, cohort: str | None) -> str:
        """Say in words whom the task covers in a dataset, and from when."""
        adults = f"adults of cohort {cohort}" if cohort else "adults"
        if not icu_recorded:
            return f"{adults}, with hours from the stay's admission, as no ICU visits are recorded"
        if self.only_in_icu:
            place = "in intensive care"
        elif self.hours_from == "icu":
            place = "in or after intensive care"
        else:
            place = "anywhere in hospital"
        start = "ICU admission" if self.hours_from == "icu" else "hospital admission"
        return f"{adults} {place}, with hours from {start}"

    def clock_start(self, stays: Stays) -> Ints:
        """Each stay's hour 0, or NEVER for one that the task does not cover."""
        return stays.icu_admitted_at if self.hours_from == "icu" else stays.admitted_at

    def windows(self, stays: Stays) -> Windows:
        """Every prediction time of every stay. None reaches the stay's end or, in an open stay, the future."""
        if self.retrospective:
            stay = np.flatnonzero((stays.ended_at != NEVER) & (self.clock_start(stays) <= stays.ended_at))
            windows = self._windows(stays, stay, stays.ended_at[stay] - 1)
        else:
            windows = self._regular_windows(stays)
        if stays.spans:
            start, end = np.array(stays.spans)[windows.stay].T
            windows = windows[(start <= windows.as_of) & (windows.as_of <= end)]
        return windows[windows.units().astype(bool)] if self.only_in_icu else windows

    def windows_at(self, stays: Stays, at: int) -> Windows:
        """Each stay's window for a score that is asked for at this time.

        A risk of death in hospital is about the whole stay, so a stay that is past the last hour keeps the window of
        that hour. A risk within some hours goes stale, so its window is always at the time asked for.
        """
        as_of = np.full(len(stays), at)
        if self.last_hour is not None and not self.is_timed:
            as_of = np.minimum(as_of, self._time_of(self.last_hour, stays))
        return self._windows(stays, np.arange(len(stays)), as_of)

    def study_windows(self, stays: Stays) -> Windows:
        """The windows to train and evaluate on: all, or `random_windows` a stay, from `first_hour` long upwards."""
        windows = self.windows(stays)
        if not self.random_windows or not len(windows):
            return windows
        rows, lengths, hours = [], [], windows.hours
        for own in np.split(np.arange(len(windows)), np.flatnonzero(np.diff(windows.stay)) + 1):
            random = np.random.default_rng(
                zlib.crc32(stays.columns["id"][windows.stay[own[0]]].partition("/")[2].encode())
            )
            rows.append(np.sort(random.permutation(own)[: self.random_windows]))
            longest = np.clip(hours[rows[-1]].astype(int), 1, self.lookback)
            lengths.append(random.integers(np.minimum(max(self.first_hour, 1), longest), longest + 1))
        kept = np.concatenate(rows)
        return self._windows(stays, windows.stay[kept], windows.as_of[kept], np.concatenate(lengths) * 1.0)

    def _windows(self, stays: Stays, stay: Ints, as_of: Ints, lengths: Floats | None = None) -> Windows:
        return Windows(stays, stay, as_of, self.lookback, lengths, self.clock_start(stays))

    def _time_of(self, hour: int, stays: Stays) -> Ints:
        """When each stay reaches that hour, or NEVER."""
        start = self.clock_start(stays)
        return start + np.where(start == NEVER, 0, hour * HOUR)

    def _regular_windows(self, stays: Stays) -> Windows:
        step = self.step * HOUR
        covered = np.flatnonzero(self.clock_start(stays) != NEVER)
        first = self._time_of(self.first_hour, stays)[covered]
        if self.on_the_clock:
            first = -(-first // step) * step
        counts = np.maximum((self._last_times(stays)[covered] - first) // step + 1, 0)
        stay = np.repeat(covered, counts)
        steps_taken = np.arange(len(stay)) - np.repeat(starts_of(counts)[:-1], counts)
        as_of = np.repeat(first, counts) + steps_taken * step
        # An ICU visit can be on the books before its hospital admission is.
        admitted = as_of >= stays.admitted_at[stay]
        return self._windows(stays, stay[admitted], as_of[admitted])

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
            last = np.minimum(last, self._time_of(self.last_hour, stays))
        else:
            # With no end on record, stop once the data runs out.
            grace = np.where(is_open, int(self.stale_after * HOUR), 0)
            last = np.where(stays.ended_at == NEVER, stays.last_known_at + grace, last)
        return np.where(is_open, np.minimum(last, times.now()), last)


def read_task(task: str | Path | Task) -> Task:
    """A built-in task by name, or a user's own from a TOML file. `NAME:HOURS` changes the look-back."""
    if isinstance(task, Task):
        return task
    if shortened := re.fullmatch(r"(.+):(\d{1,6})", str(task)):
        return read_task(shortened[1]).with_lookback(int(shortened[2]))
    builtin = {path.stem: path for path in _BUILTIN.glob("*.toml")}
    path = builtin.get(str(task), Path(task))
    if path.suffix.lower() != ".toml":
        raise unknown("task", str(task), builtin)
    return Task.checked({"name": path.stem} | read_toml(path), path)
