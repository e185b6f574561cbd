"""Put the receipts of files that are read again in the places of their old ones."""

from dataclasses import replace

from wardgraph_etl.repair.history import History
from wardgraph_etl.writing.receipts import Delivery, Receipt


def revise(history: History, stored: list[Receipt], fresh: list[Receipt], by_patient: frozenset[str]) -> list[Receipt]:
    """Return a stay's receipts, in order, as they are once the present load's `fresh` ones have come.

    A file that is `by_patient` may give the stay nothing merely because it comes without the file that lists the stay.
    It then keeps its receipt, unless its whole load is read again or no other file gave the stay anything.
    """
    new_by_file = {receipt.file: receipt for receipt in fresh}
    unplaced = dict(new_by_file)
    silent = frozenset() if all(map(history.reads_again, stored)) else by_patient.difference(new_by_file)

    revised = []
    for receipt in stored:
        if receipt.is_untraced:
            left = history.narrow(receipt, silent)
            if left and (left.values or left.read_facts()):
                revised.append(left)
        elif not history.reads_again(receipt, silent):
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
