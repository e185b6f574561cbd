"""Cleaned tables into the graph. Writing the same rows again changes nothing."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from wardgraph_cypher.graph import Graph, Row, Transaction
from wardgraph_cypher.keys import key_prefix
from wardgraph_etl.staging import Staging

log = logging.getLogger(__name__)

CHUNK = 64
_BATCH_VALUES = 100_000
_VALUE = ["stay", "feature", "measured_at", "known_at", "value"]


def write_stays(graph: Graph, staging: Staging, dataset: str, simulated: bool) -> None:
    prefix = key_prefix(dataset)
    stays = staging.rows("""
        SELECT stay, patient, admitted_at, {age: age, sex: sex, race: race, height: height, weight: weight}
            AS statics, outcome, ended_at,
            (SELECT list([unit, entered_at::TEXT, left_at::TEXT]) FROM units u
                WHERE u.stay = s.stay AND reason IS NULL) AS units
        FROM kept_stays s LEFT JOIN (FROM outcomes WHERE reason IS NULL) USING (stay) ORDER BY stay
    """)
    for stay in stays:
        stay["statics"] = {name: value for name, value in stay["statics"].items() if value is not None}
    log.info("Writing %d stays and their measurements", len(stays))
    graph.write_batches("stays/write", stays, dataset=dataset, prefix=prefix, simulated=simulated)
    for batch in _batches(staging, prefix):
        graph.transact(partial(_append, batch))


def _batches(staging: Staging, prefix: str) -> Iterator[pd.DataFrame]:
    reader = staging.db.sql(
        f"SELECT ? || stay AS stay, {', '.join(_VALUE[1:])} FROM judged WHERE reason IS NULL "
        "ORDER BY stay, feature, measured_at, known_at, file, line, value",
        params=[prefix],
    ).to_arrow_reader(_BATCH_VALUES)
    for batch in reader:
        yield batch.to_pandas()


def _append(batch: pd.DataFrame, transaction: Transaction) -> None:
    """Add the values that the graph lacks, filling each series' last chunk before starting another."""
    stays = batch["stay"].unique().tolist()
    transaction.run("stays/lock", ids=stays)
    chunks = transaction.run("series/chunks", ids=stays)
    stored: dict[tuple[str, str], int] = {}
    if chunks:
        old = pd.DataFrame(chunks).explode(_VALUE[2:]).astype(batch.dtypes.to_dict())
        stored = old.value_counts(["stay", "feature"]).to_dict()  # type: ignore[assignment]
        batch = batch[~pd.MultiIndex.from_frame(batch).isin(pd.MultiIndex.from_frame(old))]
    created, extended = _chunked(batch, stored)
    transaction.run("series/create", rows=created)
    transaction.run("series/extend", rows=extended)


def _chunked(batch: pd.DataFrame, stored: dict[tuple[str, str], int]) -> tuple[list[Row], list[Row]]:
    keys = batch[["stay", "feature"]]
    starts = np.flatnonzero(keys.ne(keys.shift()).any(axis=1)).tolist()
    measured, known, values = (batch[column].tolist() for column in _VALUE[2:])
    created: list[Row] = []
    extended: list[Row] = []
    for (stay, feature), start, end in zip(
        keys.iloc[starts].to_numpy().tolist(), starts, [*starts[1:], len(batch)], strict=False
    ):
        chunk, filled = divmod(stored.get((stay, feature), 0), CHUNK)
        while start < end:
            stop = min(end, start + CHUNK - filled)
            row = {"stay": stay, "feature": feature, "chunk": chunk}
            row |= {"times": measured[start:stop], "values": values[start:stop]}
            if known[start:stop] != row["times"]:
                row["known"] = known[start:stop]
            (extended if filled else created).append(row)
            start, chunk, filled = stop, chunk + 1, 0
    return created, extended
