"""Put the receipts of files that are read again in the places of their old ones."""

from collections.abc import Collection
from dataclasses import replace

from wardgraph_etl.repair.history import History
from wardgraph_etl.writing.receipts import Delivery, Receipt


def revise(history: History, stored: list[Receipt], fresh: list[Receipt], mentioning: Collection[str]) -> list[Receipt]:
    """Return a stay's receipts, in order, as they are once the present load's `fresh` ones have come.

    A file can say nothing of a stay merely because it now comes without the files that placed its rows. So a file that
    is read apart from its load loses its receipt only if it is among those `mentioning` the stay, or if nothing else
    gave the stay anything.
    """
    unplaced = {receipt.file: receipt for receipt in fresh}
    new_by_file = dict(unplaced)
    read_for_the_stay: Collection[str] = {*mentioning, *unplaced}
    if all(history.reads_again(receipt, history.files) for receipt in stored):
        read_for_the_stay = history.files

    revised = []
    for receipt in stored:
        if receipt.is_untraced:
            left = history.narrow(receipt, read_for_the_stay)
            if left and (left.values or left.read_facts()):
                revised.append(left)
        elif not history.reads_again(receipt, read_for_the_stay):
            revised.append(receipt)
        elif history.keeps_facts(receipt):
            own = new_by_file.get(receipt.file)
            revised.append(replace(receipt, values=own.values if own else b""))
            unplaced.pop(receipt.file, None)
        elif new := new_by_file.get(receipt.file):
            revised.append(replace(receipt, facts=new.facts, values=new.values))
            unplaced.pop(receipt.file, None)
    revised += _placed(history, revised, list(unplaced.values()))
    return sorted(revised, key=lambda receipt: receipt.order)


def _placed(history: History, others: list[Receipt], fresh: list[Receipt]) -> list[Receipt]:
    """Date each receipt from the load that first read its file, unless its stay came only later than that."""
    backdated = [_backdated(history, receipt) for receipt in fresh]
    admitting = [receipt for receipt in backdated if receipt.given("stays", "admitted_at")]
    with_a_stay = [receipt for receipt in backdated if "stays" in receipt.read_facts()]
    makers = [*others, *admitting] or with_a_stay
    known_since = min((0 if maker.is_untraced else maker.delivery.loaded_at for maker in makers), default=0)
    return [
        earlier if earlier.delivery.loaded_at >= known_since else receipt
        for receipt, earlier in zip(fresh, backdated, strict=True)
    ]


def _backdated(history: History, receipt: Receipt) -> Receipt:
    load = history.first_load_of(receipt.file)
    if load is None:
        return receipt
    lists_visits = receipt.delivery.lists_visits and load.arrival is None
    return replace(receipt, delivery=Delivery(load.id, load.started_at, load.arrival, lists_visits=lists_visits))
