"""Receipts: what each file of each load gave each stay.

A stay is the result of writing its receipts in order. So a repair can change one file's receipts and write the stay
again, and all that other files gave it comes back as it was.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wardgraph_cypher.graph import Row, Transaction

# Rows of the staging tables, without their stay, by the name of the table.
Facts = dict[str, list[Row]]

# The `file` of a receipt for a source whose files are only read together, such as the tables of one database.
ALL_FILES = "*"
# The `run` of a receipt for all that a stay held before it had receipts.
UNTRACED = ""

_CODEC = "zstd"


class Value(NamedTuple):
    feature: str
    measured_at: int
    known_at: int
    value: float


class Values(NamedTuple):
    """Measurements in their features' own units, as parallel arrays. `feature` holds ids."""

    feature: NDArray[np.object_]
    measured_at: NDArray[np.int64]
    known_at: NDArray[np.int64]
    value: NDArray[np.float64]

    def rows(self) -> Iterator[Value]:
        return map(Value._make, zip(*(column.tolist() for column in self), strict=True))

    def where(self, chosen: NDArray[np.bool_] | slice) -> Values:
        return Values(self.feature[chosen], self.measured_at[chosen], self.known_at[chosen], self.value[chosen])

    def pack(self) -> bytes:
        """This is a stored format, which docs/repair.md describes. Differences between times compress best."""
        if not len(self.value):
            return b""
        starts = np.flatnonzero(np.append(True, self.feature[1:] != self.feature[:-1]))
        counts = np.diff(starts, append=len(self.value))
        header = json.dumps([self.feature[starts].tolist(), counts.tolist()])
        steps = np.diff(self.measured_at, prepend=0).astype("<i8")
        delays = (self.known_at - self.measured_at).astype("<i8")
        parts = [header.encode(), b"\n", steps.tobytes(), delays.tobytes(), self.value.astype("<f8").tobytes()]
        return pa.compress(b"".join(parts), _CODEC, asbytes=True)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        if not packed:
            return cls.of_chunks([])
        header, _, body = pa.CompressedInputStream(pa.BufferReader(packed), _CODEC).read().partition(b"\n")
        features, counts = json.loads(header)
        steps, delays, values = np.frombuffer(body, "<i8").reshape(3, -1)
        measured_at = np.cumsum(steps)
        return cls(np.repeat(np.array(features, object), counts), measured_at, measured_at + delays, values.view("<f8"))

    @classmethod
    def of_chunks(cls, chunks: list[tuple[str, list[int], list[int], list[float]]]) -> Self:
        """Join the chunks of stored series. Each is a feature, its measured and known times, and its values."""
        features, measured, known, values = zip(*chunks, strict=True) if chunks else ((), (), (), ())
        return cls(
            np.repeat(np.array(features, object), np.fromiter(map(len, values), np.int64)),
            np.fromiter(chain.from_iterable(measured), np.int64),
            np.fromiter(chain.from_iterable(known), np.int64),
            np.fromiter(chain.from_iterable(values), np.float64),
        )


@dataclass(frozen=True)
class Delivery:
    """When and how a load's rows were written.

    `arrival` is when a live file's values became known. A `repeat` of files that were loaded before corrects nothing.
    `lists_visits` says that the load would have given any ICU visit of the stays that it adds.
    """

    run: str
    loaded_at: int
    arrival: int | None = None
    repeat: bool = False
    lists_visits: bool = True


@dataclass(frozen=True)
class Receipt:
    """`file` is a file's key, and `position` its place in its load. `facts` are as JSON, and `values` are packed."""

    delivery: Delivery
    file: str
    position: int
    facts: str
    values: bytes

    @property
    def is_untraced(self) -> bool:
        return self.delivery.run == UNTRACED

    @property
    def order(self) -> tuple[bool, int, str, int, str]:
        """The key that sorts a stay's receipts as they are to be written."""
        return not self.is_untraced, self.delivery.loaded_at, self.delivery.run, self.position, self.file

    def read_facts(self) -> Facts:
        return json.loads(self.facts)

    def given(self, table: str, column: str) -> list[object]:
        """List what this receipt's rows of a table hold in a column, without the blanks."""
        return [row[column] for row in self.read_facts().get(table, []) if row.get(column) is not None]


@dataclass(frozen=True)
class Receipts:
    """The receipts of one load, by stay id in order of number. If `again`, some may be stored already."""

    delivery: Delivery
    by_stay: Iterator[tuple[str, list[Receipt]]]
    again: bool


class Content(NamedTuple):
    """All that loads have written of one stay."""

    facts: Facts
    values: Values


def store_receipts(transaction: Transaction, receipts: dict[str, list[Receipt]], again: bool = False) -> None:
    rows = [{"stay": stay, "receipt": _properties(receipt)} for stay, own in receipts.items() for receipt in own]
    if rows:
        transaction.run("receipts/create", rows=rows, again=again)


def read_receipts(transaction: Transaction, ids: list[str], now: int, values: bool = True) -> dict[str, list[Receipt]]:
    """Read the receipts of those of these stays that exist, in order. A stay with none is given an untraced one."""
    receipts = {
        row["id"]: sorted(map(_from_properties, row["receipts"]), key=lambda receipt: receipt.order)
        for row in transaction.run("receipts/read", ids=ids, values=values)
    }
    lacking = [stay for stay, own in receipts.items() if not own]
    return receipts | _untraced(transaction, lacking, now, values)


def keep_untraced(transaction: Transaction, ids: list[str], now: int) -> None:
    """Before a stay gets its first receipt, set down what it holds already. That could not be told apart later."""
    lacking = [row["id"] for row in transaction.run("receipts/lacking", ids=ids)]
    store_receipts(transaction, _untraced(transaction, lacking, now, values=True))


def read_contents(transaction: Transaction, ids: list[str], values: bool = True) -> dict[str, Content]:
    rows = transaction.run("receipts/contents", ids=ids, values=values) if ids else []
    return {row["id"]: Content(row["facts"], Values.of_chunks(row["chunks"])) for row in rows}


def pack_facts(facts: Facts) -> str:
    return json.dumps({table: rows for table, rows in facts.items() if rows}, sort_keys=True, separators=(",", ":"))


def _untraced(transaction: Transaction, ids: list[str], now: int, values: bool) -> dict[str, list[Receipt]]:
    delivery = Delivery(UNTRACED, now)
    return {
        stay: [Receipt(delivery, ALL_FILES, 0, pack_facts(content.facts), content.values.pack())]
        for stay, content in read_contents(transaction, ids, values).items()
    }


def _properties(receipt: Receipt) -> Row:
    own = {"file": receipt.file, "position": receipt.position, "facts": receipt.facts, "values": receipt.values}
    return vars(receipt.delivery) | own


def _from_properties(row: Row) -> Receipt:
    delivery = Delivery(**{field.name: row[field.name] for field in fields(Delivery)})
    return Receipt(delivery, row["file"], row["position"], row["facts"], bytes(row["values"] or b""))
