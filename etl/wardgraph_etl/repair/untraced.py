"""What can be proved about data that release 0.1.0 loaded, which has no receipts.

That release kept only each load's account. An account has the range of each feature's values, and the tables that each
file gave rows to. What no other load can have given came from the files that are being read again.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wardgraph_cypher.graph import Row
from wardgraph_etl.writing.given import file_keys, input_of
from wardgraph_etl.writing.receipts import Receipt, Values, pack_facts

Range = tuple[float, float]


@dataclass(frozen=True)
class OldAccount:
    """`tables` pairs each table that a load stored rows of with the key of their file, if that is known."""

    files: frozenset[str]
    tables: list[tuple[str, str | None]]
    ranges: dict[str, Range]

    @classmethod
    def parse(cls, account: str) -> Self:
        frames = json.loads(account)

        def rows(name: str) -> list[Row]:
            return [dict(zip(frames[name]["columns"], row, strict=True)) for row in frames[name]["data"]]

        keys = file_keys({row["file"]: row["sha256"] for row in rows("inputs")})
        tables = [(row["table"], input_of(row["files"], keys)) for row in rows("tables") if row["stored"]]
        ranges = {row["feature"]: (row["lowest"], row["highest"]) for row in rows("features")}
        return cls(frozenset(keys.values()), tables, ranges)


class Claims:
    """What some loads without receipts can have given a stay, apart from the files that are `read_again` for it.

    A load that was stopped has no account, and can have given anything.
    """

    def __init__(self, accounts: list[OldAccount | None], read_again: Collection[str]) -> None:
        self._anything = None in accounts
        self.tables: set[str] = set()
        self._ranges: dict[str, set[Range]] = {}
        for account in filter(None, accounts):
            tables = {table for table, file in account.tables if file not in read_again}
            self.tables |= tables
            if "measurements" in tables:
                for feature, limits in account.ranges.items():
                    self._ranges.setdefault(feature, set()).add(limits)

    def __bool__(self) -> bool:
        return self._anything or bool(self.tables)

    def narrow(self, receipt: Receipt) -> Receipt:
        """Keep of an untraced receipt only what these loads can have given."""
        if self._anything:
            return receipt
        facts = {table: rows for table, rows in receipt.read_facts().items() if table in self.tables}
        values = Values.unpack(receipt.values)
        is_claimed = np.zeros(len(values.value), bool)
        for feature in set(values.feature):
            rows = np.flatnonzero(values.feature == feature)
            own = values.value[rows]
            for lowest, highest in self._ranges.get(feature, ()):
                is_claimed[rows] |= (lowest <= own) & (own <= highest)
        packed = receipt.values if is_claimed.all() else values.where(is_claimed).pack()
        return replace(receipt, facts=pack_facts(facts), values=packed)


def held_back(receipts: list[Receipt]) -> list[Receipt]:
    """Give a stay's receipts as they may be written while some of its data is untraced.

    A file of release 0.1.0 that was read again may come before or after the untraced data, which may be a correction
    of it. So it corrects nothing, and only fills gaps.
    """
    if not receipts or not receipts[0].is_untraced:
        return receipts
    untraced, *others = receipts
    stored = set(Values.unpack(untraced.values).rows())

    def filling_gaps(receipt: Receipt) -> Receipt:
        own = Values.unpack(receipt.values)
        disputed = {(row.feature, row.measured_at, row.known_at) for row in stored.difference(own.rows())}
        is_free = np.array([(row.feature, row.measured_at, row.known_at) not in disputed for row in own.rows()], bool)
        return replace(receipt, delivery=replace(receipt.delivery, repeat=True), values=own.where(is_free).pack())

    since = untraced.delivery.loaded_at
    return [untraced, *(filling_gaps(other) if other.delivery.loaded_at < since else other for other in others)]
