"""Measurements, and the phenotype episodes that follow from them. A batch of stays commits whole."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import duckdb
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wardgraph_cypher import times
from wardgraph_cypher.graph import Graph, Transaction
from wardgraph_etl.catalogue import Feature
from wardgraph_etl.phenotypes import ADULT_AGE, episodes
from wardgraph_etl.staging import Staging
from wardgraph_etl.standing import NEVER, History

CHUNK = 64
_BATCH_VALUES = 60_000
_BATCH_STAYS = 500
_WRITERS = 2
_SERIES = ["stay_number", "feature_number"]
_COLUMNS = [*_SERIES, "measured_at", "known_at", "value"]

# A value corrects the graph when it has no later report time of its own, and the one in force is not in the load.
_ADDITIONS = """
    WITH replaced AS (
        SELECT DISTINCT stay_number, feature_number, measured_at, known_at AS top
        FROM in_force ANTI JOIN incoming USING (stay_number, feature_number, measured_at, value)
    ),
    judged AS (
        SELECT *, $corrects AND top NOT NULL AND known_at IN (measured_at, top)
            AND known_at = max(known_at) OVER (PARTITION BY stay_number, feature_number, measured_at) AS corrects
        FROM incoming LEFT JOIN replaced USING (stay_number, feature_number, measured_at)
    )
    SELECT stay_number, feature_number, measured_at, if(corrects, greatest($now, top + 1), known_at) AS known_at, value,
        corrects
    FROM judged j
    WHERE corrects OR NOT EXISTS (
        FROM stored s WHERE (s.stay_number, s.feature_number, s.measured_at, s.value)
            = (j.stay_number, j.feature_number, j.measured_at, j.value) AND s.known_at >= j.known_at
    )
    ORDER BY ALL
"""


def write_series(
    graph: Graph, staging: Staging, stays: list[str], corrects: bool, arrival: int | None = None, now: int | None = None
) -> tuple[int, int]:
    """Return how many values were added, and how many of those correct a stored one.

    `stays` are the ids by number. A correction counts from the `arrival` of a live file, or else from `now`.
    """
    writer = SeriesWriter(stays, list(staging.catalogue.values()), corrects, arrival, arrival or now or times.now())
    totals = np.zeros(2, int)
    with ThreadPoolExecutor(_WRITERS) as pool:
        pending: deque[Future[tuple[int, int]]] = deque()
        for batch in whole_stays(staging.db.sql(f"SELECT {', '.join(_COLUMNS)} FROM kept_values")):
            pending.append(pool.submit(graph.transact, partial(writer.append, batch)))
            if len(pending) > _WRITERS:
                totals += pending.popleft().result()
        for future in pending:
            totals += future.result()
    return int(totals[0]), int(totals[1])


def derive_episodes(stays: list[str], features: list[Feature], transaction: Transaction) -> None:
    """Write the episodes of stays that have none, from the values that are stored."""
    stay_numbers = {stay: number for number, stay in enumerate(stays)}
    feature_numbers = {feature.id: number for number, feature in enumerate(features)}
    stored = _stored_values(stay_numbers, feature_numbers, transaction)
    if not stored.empty:
        _write_episodes(stored.sort_values(_COLUMNS), stays, features, transaction)


def whole_stays(values: duckdb.DuckDBPyRelation) -> Iterator[pd.DataFrame]:
    """Cut values that are in order of stay into batches, so that a killed load never leaves part of a stay."""
    carried: list[pd.DataFrame] = []
    for batch in values.to_arrow_reader(_BATCH_VALUES):
        frame = pd.concat([*carried, batch.to_pandas()], ignore_index=True)
        starts = np.flatnonzero(np.diff(frame["stay_number"], prepend=-1))
        for start, end in pairwise([*starts[:-1:_BATCH_STAYS], starts[-1]]):
            yield frame.iloc[start:end]
        carried = [frame.iloc[starts[-1] :]]
    yield from carried


@dataclass(frozen=True)
class SeriesWriter:
    """`stays` and `features` give the ids that a batch's numbers stand for."""

    stays: list[str]
    features: list[Feature]
    corrects: bool
    arrival: int | None
    corrected_at: int

    def append(self, incoming: pd.DataFrame, transaction: Transaction) -> tuple[int, int]:
        numbers = {self.stays[number]: number for number in incoming["stay_number"].unique()}
        transaction.run("stays/lock", ids=list(numbers))
        features = {self.features[number].id: int(number) for number in incoming["feature_number"].unique()}
        stored = _stored_values(numbers, features, transaction)
        if stored.empty:
            incoming = self._on_arrival(incoming)
            self._write_values(incoming, np.zeros(len(incoming), np.int64), transaction)
            _write_episodes(incoming, self.stays, self.features, transaction)
            return len(incoming), 0

        stored = stored.astype(incoming.dtypes.to_dict()).sort_values(_COLUMNS)
        in_force = stored[History.of_frame(stored, self.features).replaced_at == NEVER]
        with duckdb.connect(config={"threads": 1}) as db:
            db.register("stored", stored).register("in_force", in_force).register("incoming", incoming)
            added = db.sql(_ADDITIONS, params={"corrects": self.corrects, "now": self.corrected_at}).df()
        added = self._on_arrival(added)
        if len(added):
            lengths = stored.value_counts(_SERIES).reindex(pd.MultiIndex.from_frame(added[_SERIES]), fill_value=0)
            self._write_values(added, np.asarray(lengths, np.int64), transaction)
            changed = added[_SERIES].drop_duplicates()
            keys = [[self.stays[stay], self.features[feature].id] for stay, feature in changed.to_numpy()]
            transaction.run("phenotypes/clear", rows=keys)
            whole_series = pd.concat([stored.merge(changed), added[_COLUMNS]]).sort_values(_COLUMNS)
            _write_episodes(whole_series, self.stays, self.features, transaction)
        return len(added), int(added["corrects"].sum())

    def _on_arrival(self, values: pd.DataFrame) -> pd.DataFrame:
        if self.arrival is None:
            return values
        known = values["known_at"]
        return values.assign(known_at=known.mask(known == values["measured_at"], known.clip(lower=self.arrival)))

    def _write_values(self, batch: pd.DataFrame, lengths: NDArray[np.int64], transaction: Transaction) -> None:
        """Fill each series' last chunk before starting another. `lengths` gives each row's stored series' length."""
        stay, feature, measured, known, values = (batch[column].to_numpy() for column in _COLUMNS)
        row = np.arange(len(batch))
        begins = np.append(True, (np.diff(stay) != 0) | (np.diff(feature) != 0))
        number, place = np.divmod(lengths + row - np.maximum.accumulate(row * begins), CHUNK)
        first = np.flatnonzero(begins | (place == 0))
        is_late = np.logical_or.reduceat(known != measured, first)
        used, position = np.unique(feature[first], return_inverse=True)
        chunks = np.column_stack([position, number[first], first, np.append(first[1:], len(batch)), is_late])
        lists = {"times": measured.tolist(), "known": known.tolist() if is_late.any() else None}
        lists |= {"values": values.tolist(), "features": [self.features[index].id for index in used]}
        for statement, chosen in (("series/create", place[first] == 0), ("series/extend", place[first] > 0)):
            if chosen.any():
                owners, starts = np.unique(stay[first[chosen]], return_index=True)
                groups = zip(owners, np.split(chunks[chosen], starts[1:]), strict=True)
                transaction.run(statement, rows=[[self.stays[owner], own.tolist()] for owner, own in groups], **lists)


def _stored_values(stays: dict[str, int], features: dict[str, int], transaction: Transaction) -> pd.DataFrame:
    """Read these features of these stays, a row a value. Both arguments give the number that stands for each id."""
    found = transaction.run("series/chunks", ids=list(stays), features=features)
    chunks = [(stays[row["stay"]], *chunk) for row in found for chunk in row["chunks"]]
    if not chunks:
        return pd.DataFrame(columns=_COLUMNS)
    stay, feature, measured, known, values = zip(*chunks, strict=True)
    lengths = [len(chunk) for chunk in measured]
    return pd.DataFrame(
        {
            "stay_number": np.repeat(stay, lengths),
            "feature_number": np.repeat(feature, lengths),
            "measured_at": np.fromiter(chain.from_iterable(measured), np.int64),
            "known_at": np.fromiter(chain.from_iterable(known), np.int64),
            "value": np.fromiter(chain.from_iterable(values), np.float64),
        }
    )


def _write_episodes(values: pd.DataFrame, stays: list[str], features: list[Feature], transaction: Transaction) -> None:
    rows = [
        [stays[stay], features[feature].id, direction, found]
        for (stay, feature, direction), found in episodes(values, features).items()
    ]
    if rows:
        transaction.run("phenotypes/write", rows=rows, adult_age=ADULT_AGE)
