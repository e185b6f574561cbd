"""Write stays again from their receipts. A batch of stays commits whole, so a stopped repair can be run again."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial

from wardgraph_cypher.graph import Graph, Transaction
from wardgraph_cypher.keys import key_prefix
from wardgraph_etl.catalogue import Catalogue
from wardgraph_etl.datasets import Dataset, hold_dataset
from wardgraph_etl.repair.history import History
from wardgraph_etl.repair.replaying import anchored, replay
from wardgraph_etl.repair.revising import revise
from wardgraph_etl.repair.untraced import held_back
from wardgraph_etl.repair.views import InOneTransaction
from wardgraph_etl.writing.given import Given
from wardgraph_etl.writing.receipts import (
    Content,
    Delivery,
    Receipt,
    keep_untraced,
    read_contents,
    read_receipts,
    store_receipts,
)
from wardgraph_etl.writing.stays import derive_comorbidities

ByStay = dict[str, list[Receipt]]

_BATCH_STAYS = 250
# A packed value takes about five bytes.
_BATCH_BYTES = 400_000


@dataclass
class Changes:
    """What a load changed. `withdrawn_stays` are in no file any more, and are kept only for their risks."""

    new_values: int = 0
    corrected_values: int = 0
    removed_values: int = 0
    repaired_stays: int = 0
    withdrawn_stays: int = 0

    def add(self, other: Changes) -> None:
        for field in fields(self):
            setattr(self, field.name, getattr(self, field.name) + getattr(other, field.name))


def repair(
    graph: Graph, dataset: Dataset, catalogue: Catalogue, history: History, given: Given, delivery: Delivery
) -> Changes:
    """Write a load that reads some files again. Its new files are written as they would be in any load."""
    untraced = any(load.untraced for load in history.whole.values())
    runs = [load.id for load in history.loads]
    touched = {
        row["id"] for row in graph.read("repair/stays_of_loads", dataset=dataset.id, runs=runs, untraced=untraced)
    }
    rebuilder = _Rebuilder(dataset, catalogue, history, delivery, given.files_by_patient())
    changes = Changes()
    for batch in _batches(_with_the_rest(given.receipts(delivery), touched)):
        changes.add(graph.transact(partial(rebuilder.apply, batch)))
    graph.write("deletion/unused")
    return changes


def _with_the_rest(
    fresh: Iterator[tuple[str, list[Receipt]]], touched: set[str]
) -> Iterator[tuple[str, list[Receipt]]]:
    """Yield the stays that the files give now, and then those that they gave only before."""
    rest = set(touched)
    for stay, receipts in fresh:
        rest.discard(stay)
        yield stay, receipts
    for stay in sorted(rest):
        yield stay, []


def _batches(stays: Iterator[tuple[str, list[Receipt]]]) -> Iterator[ByStay]:
    batch: ByStay = {}
    size = 0
    for stay, receipts in stays:
        batch[stay] = receipts
        size += sum(len(receipt.values) for receipt in receipts)
        if len(batch) == _BATCH_STAYS or size >= _BATCH_BYTES:
            yield batch
            batch = {}
            size = 0
    if batch:
        yield batch


@dataclass(frozen=True)
class _Rebuilder:
    """`by_patient` are the files of the present load whose values name no stay."""

    dataset: Dataset
    catalogue: Catalogue
    history: History
    delivery: Delivery
    by_patient: frozenset[str]

    def apply(self, fresh: ByStay, transaction: Transaction) -> Changes:
        hold_dataset(transaction, self.dataset.id)
        transaction.run("stays/lock", ids=list(fresh))
        rebuilt, extended = self._plan(fresh, read_receipts(transaction, list(fresh), self.delivery.loaded_at))
        if not rebuilt and not extended:
            return Changes()

        ids = [*rebuilt, *extended]
        before = read_contents(transaction, ids)
        keep_untraced(transaction, list(extended), self.delivery.loaded_at)
        transaction.run("repair/withdraw", ids=list(rebuilt))
        to_write = {stay: anchored(held_back(own), before.get(stay)) for stay, own in rebuilt.items()}
        corrected = self._write(transaction, to_write | extended)
        store_receipts(transaction, rebuilt | extended)
        [withdrawn] = transaction.run("repair/delete_withdrawn", ids=list(rebuilt))
        after = read_contents(transaction, ids)
        if rebuilt:
            self._derive_comorbidities(transaction, [*before.values(), *after.values()])

        changes = Changes(corrected_values=corrected, withdrawn_stays=withdrawn["kept"])
        repaired = []
        for stay in ids:
            own = _compared(before.get(stay), after.get(stay))
            changes.add(own)
            if stay not in rebuilt or stay not in before:
                continue
            if own.new_values or own.removed_values or stay not in after or before[stay].facts != after[stay].facts:
                repaired.append(stay)
        transaction.run("repair/mark_scored", ids=repaired)
        changes.repaired_stays = len(repaired)
        return changes

    def _plan(self, fresh: ByStay, stored: ByStay) -> tuple[ByStay, ByStay]:
        """Give all the receipts of the stays to be rebuilt, and the new ones of the stays that only gain some."""
        rebuilt = {}
        extended = {}
        for stay, own in fresh.items():
            old = stored.get(stay, [])
            new = revise(self.history, old, own, self.by_patient)
            added = new[len(old) :]
            # A stopped load may have left receipts for values that it never wrote.
            is_half_written = any(receipt.delivery.run in self.history.unfinished for receipt in old)
            is_backdated = any(receipt.delivery != self.delivery for receipt in added)
            if new[: len(old)] != old or is_half_written or is_backdated:
                rebuilt[stay] = new
            elif added:
                extended[stay] = added
        return rebuilt, extended

    def _write(self, transaction: Transaction, receipts: ByStay) -> int:
        """Write the receipts a load at a time, and return how many values the present load corrected."""
        loads: dict[Delivery, ByStay] = defaultdict(lambda: defaultdict(list))
        for stay, own in receipts.items():
            for receipt in own:
                # Untraced data comes first, whenever it was set down.
                delivery = Delivery(receipt.delivery.run, 0) if receipt.is_untraced else receipt.delivery
                loads[delivery][stay].append(receipt)
        graph = InOneTransaction(transaction)
        corrected = {
            delivery: replay(graph, self.dataset, self.catalogue, delivery, loads[delivery])
            for delivery in sorted(loads, key=lambda delivery: (delivery.loaded_at, delivery.run))
        }
        return corrected.get(self.delivery, 0)

    def _derive_comorbidities(self, transaction: Transaction, contents: list[Content]) -> None:
        patients = sorted({content.facts["stays"][0]["patient"] for content in contents})
        transaction.run("repair/clear_patients", patients=patients, prefix=key_prefix(self.dataset.id))
        derive_comorbidities(InOneTransaction(transaction), self.dataset.id, patients)


def _compared(before: Content | None, after: Content | None) -> Changes:
    """Count the values that one stay gained and lost. One whose time or report time changed is in both counts."""
    old = Counter(before.values.rows() if before else ())
    new = Counter(after.values.rows() if after else ())
    if old == new:
        return Changes()
    return Changes(new_values=(new - old).total(), removed_values=(old - new).total())
