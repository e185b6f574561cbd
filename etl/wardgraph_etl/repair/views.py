"""Two views of the graph, through which a repair uses the same cleaning and writing as any load."""

from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any

from wardgraph_cypher.graph import Graph, Row, Transaction
from wardgraph_etl.repair.history import History
from wardgraph_etl.writing.receipts import Receipt, read_receipts

_BATCH = 2_000


class InOneTransaction(Graph):
    """A graph whose reads and writes are all part of one transaction, so that they commit together."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._turn = Lock()

    def read(self, name: str, /, **parameters: Any) -> list[Row]:
        return self.write(name, **parameters)

    def transact[T](self, work: Callable[[Transaction], T]) -> T:
        with self._turn:
            return work(self._transaction)


class WithoutFiles(Graph):
    """A graph to read, in which stays are stored as they would be without the files that are being read again.

    A faulty reading's admissions and outcomes then cannot rule out the rows of the mended one.
    """

    def __init__(self, graph: Graph, history: History) -> None:
        self._graph = graph
        self._history = history

    def read(self, name: str, /, **parameters: Any) -> list[Row]:
        rows = self._graph.read(name, **parameters)
        if name != "stays/stored":
            return rows
        left = []
        for start in range(0, len(rows), _BATCH):
            batch = {parameters["prefix"] + row["stay"]: row for row in rows[start : start + _BATCH]}
            receipts = self._graph.transact(partial(read_receipts, ids=list(batch), now=0, values=False))
            left += [self._without_files(batch[stay], own) for stay, own in receipts.items()]
        return [row for row in left if row]

    def _without_files(self, stored: Row, receipts: list[Receipt]) -> Row | None:
        history = self._history
        remaining: list[Receipt] = []
        for receipt in receipts:
            if receipt.is_untraced:
                remaining += filter(None, [history.narrow(receipt)])
            elif history.keeps_facts(receipt) or not history.reads_again(receipt):
                remaining.append(receipt)
        if not remaining:
            return None

        row = dict(stored)
        for table, columns in {"stays": ("patient", "admitted_at"), "outcomes": ("outcome", "ended_at")}.items():
            for column in columns:
                before = [value for receipt in receipts for value in receipt.given(table, column)]
                after = [value for receipt in remaining for value in receipt.given(table, column)]
                if after != before:
                    row[column] = next(iter(after), None)
        return row
