"""Stays and their whole histories, read from the graph into flat arrays."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wardgraph.arrays import Flags, Floats, Ints, starts_of
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph, Row
from wardgraph_etl.catalogue import Catalogue, read_catalogue
from wardgraph_etl.datasets import read_datasets
from wardgraph_etl.phenotypes import ADULT_AGE
from wardgraph_etl.standing import NEVER as NEVER
from wardgraph_etl.standing import History

_READ_BATCH = 250
_COLUMNS = [
    "id",
    "patient",
    "admitted_at",
    "ended_at",
    "outcome",
    "age",
    "sex",
    "race",
    "height",
    "weight",
    "icu_recorded",
]


@dataclass(frozen=True)
class Stays:
    """Everything on record, the future included. Models never see this: they get `Windows`.

    `table` has a row a stay; `ended_at` is NEVER where there is no end time. Stay i owns the series
    `first_series[i]:first_series[i + 1]`, and series j owns the values `first_value[j]:first_value[j + 1]`,
    ordered by measured time and then known time. `history` says which of them stand, by the ranges in `catalogue`.
    `comorbidities` gives, for each that any stay has, when it became known of each stay.
    `spans`, for a cohort, limit each stay's prediction times.
    """

    table: pd.DataFrame
    units: list[list[tuple[int, int, str]]]
    comorbidities: dict[str, Ints]
    features: tuple[str, ...]
    first_series: Ints
    series_feature: Ints
    first_value: Ints
    measured: Ints
    known: Ints
    value: Floats
    catalogue: Catalogue
    spans: list[tuple[int, int]] | None = None

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: self.table[name].to_numpy() for name in self.table.columns}

    @cached_property
    def history(self) -> History:
        features = [self.catalogue.get(name) for name in self.features]
        return History(features, self.series_feature, self.first_value, self.measured, self.known, self.value)

    @cached_property
    def admitted_at(self) -> Ints:
        return self.table["admitted_at"].to_numpy(np.int64)

    @cached_property
    def ended_at(self) -> Ints:
        return self.table["ended_at"].to_numpy(np.int64)

    @cached_property
    def icu_admitted_at(self) -> Ints:
        """When each stay first entered an ICU, or NEVER. One whose visits are not on record counts from admission."""
        first_visit = np.array([visits[0][0] if visits else NEVER for visits in self.units], np.int64)
        return np.where(self.table["icu_recorded"].to_numpy(bool), first_visit, self.admitted_at)

    @cached_property
    def is_open(self) -> Flags:
        return self.table["outcome"].isna().to_numpy() & (self.ended_at == NEVER)

    @cached_property
    def is_child(self) -> Flags:
        """A patient whose age is not known is taken for an adult."""
        return self.table["age"].to_numpy(float) < ADULT_AGE

    @cached_property
    def statics(self) -> list[str]:
        """The facts besides measurements that some stay has."""
        given = {name: bool(self.table[name].count()) for name in ("age", "sex", "race", "height", "weight")}
        given |= {"unit": any(self.units), "comorbidities": bool(self.comorbidities)}
        return [name for name, present in given.items() if present]

    @cached_property
    def last_known_at(self) -> Ints:
        """When each stay's latest value arrived, or its admission if that is later."""
        latest = self.admitted_at.copy()
        owner = np.repeat(np.arange(len(self)), np.diff(self.first_value[self.first_series]))
        np.maximum.at(latest, owner, self.known)
        return latest


def stay_ids(graph: Graph, dataset: str) -> list[str]:
    return [row["id"] for row in graph.read("stays/list", dataset=dataset)]


def read_stays(graph: Graph, ids: Sequence[str], values: bool = True) -> Stays:
    with_icu_records = [dataset.id for dataset in read_datasets(graph).values() if dataset.icu_recorded]
    with _collector_paused():
        rows = graph.read_batches("stays/read", ids, _READ_BATCH, values=values, with_icu_records=with_icu_records)
        return assemble(rows, read_catalogue(graph))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Millions of short-lived lists would have the garbage collector search every imported module over and over."""
    if was_on := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read_stay(graph: Graph, stay: str) -> Stays:
    if not len(stays := read_stays(graph, [stay])):
        raise InputError(f"There is no stay {stay!r}. Stays are named dataset/source id.")
    return stays


def assemble(batches: Iterator[list[Row]], catalogue: Catalogue | None = None) -> Stays:
    """Rows of the statement `stays/read`. Each batch becomes arrays as it comes, so few are held as lists.

    The catalogue is the shipped one unless another is given.
    """
    records: list[list[Any]] = []
    units, series_counts = [], []
    names: list[str] = []
    conditions: list[tuple[int, str, int]] = []
    lengths: list[int] = []
    measured, known, value = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [np.empty(0)]
    for rows in batches:
        chunks = []
        for row in rows:
            conditions.extend((len(records), name, known_at) for name, known_at in row["comorbidities"])
            records.append([NEVER if c == "ended_at" and row[c] is None else row[c] for c in _COLUMNS])
            units.append(sorted((start, NEVER if end is None else end, u) for start, end, u in row["units"]))
            own: dict[str, int] = {}
            for chunk in sorted(row["series"]):
                feature, _, times, reported, values = chunk
                if not len(times) == len(values) == len(reported := reported or times):
                    # An append committed while the server read the lists. They only grow, so their starts agree.
                    times, reported, values = zip(*zip(times, reported, values, strict=False), strict=True)
                own[feature] = own.get(feature, 0) + len(times)
                chunks.append((times, reported, values))
            series_counts.append(len(own))
            names.extend(own)
            lengths.extend(own.values())
        measured.append(np.fromiter(chain.from_iterable(chunk[0] for chunk in chunks), np.int64))
        known.append(np.fromiter(chain.from_iterable(chunk[1] for chunk in chunks), np.int64))
        value.append(np.fromiter(chain.from_iterable(chunk[2] for chunk in chunks), np.float64))
    codes, features = pd.Index(names).factorize(sort=True)
    first_value = starts_of(np.array(lengths, np.int64))
    table = pd.DataFrame(records, columns=_COLUMNS).astype(dict.fromkeys(["age", "height", "weight"], float))
    comorbidities = {name: np.full(len(records), NEVER) for name in sorted({name for _, name, _ in conditions})}
    for stay, name, known_at in conditions:
        comorbidities[name][stay] = known_at
    return Stays(
        table,
        units,
        comorbidities,
        tuple(features),
        starts_of(np.array(series_counts, np.int64)),
        codes.astype(np.int64),
        first_value,
        *_in_time_order(first_value, np.concatenate(measured), np.concatenate(known), np.concatenate(value)),
        catalogue or read_catalogue(),
    )


def _in_time_order(first_value: Ints, measured: Ints, known: Ints, value: Floats) -> tuple[Ints, Ints, Floats]:
    """Series are stored in order of arrival, so only those with a late value need sorting."""
    earlier, tied = measured[1:] < measured[:-1], measured[1:] == measured[:-1]
    late = np.setdiff1d(np.flatnonzero(earlier | (tied & (known[1:] < known[:-1]))) + 1, first_value)
    for series in np.unique(np.searchsorted(first_value, late) - 1):
        span = slice(first_value[series], first_value[series + 1])
        order = np.lexsort((known[span], measured[span]))
        for column in (measured, known, value):
            column[span] = column[span][order]
    return measured, known, value
