"""Which of a dataset's earlier loads read the files that are being loaded now."""

from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass

from wardgraph_cypher import times
from wardgraph_cypher.graph import Graph, Row
from wardgraph_etl.repair.untraced import Claims, OldAccount
from wardgraph_etl.writing.receipts import ALL_FILES, Receipt

_MOST_LISTED = 10


@dataclass(frozen=True)
class EarlierLoad:
    """An `untraced` load left no receipts. Its `account` says what it can have given, unless it was stopped."""

    id: str
    files: frozenset[str]
    joint_files: frozenset[str]
    started_at: int
    arrival: int | None
    finished: bool
    untraced: bool
    account: OldAccount | None


class History:
    """The earlier loads that read some of these `files`. Those in `whole` read no others.

    Unless receipts are `by_file`, a load is only ever read again whole. `loads` must include every untraced one, and
    `total` counts all the dataset's loads. `parted_files` come without others from which their facts were worked out.
    """

    def __init__(self, loads: list[EarlierLoad], total: int, files: frozenset[str], by_file: bool) -> None:
        self.files = files
        self._by_file = by_file
        self.whole = {load.id: load for load in loads if load.files and load.files <= self.files}
        self.loads = [load for load in loads if load.id in self.whole or (by_file and load.files & self.files)]
        self.is_whole_dataset = len(self.whole) == total
        self._parted = {load.id: load.joint_files & files for load in self.loads if not load.joint_files <= files}
        self.parted_files = {file for parted in self._parted.values() for file in parted}
        self.unfinished = {load.id for load in self.loads if not load.finished}
        self.has_untraced = any(load.untraced for load in self.loads)
        self.still_untraced = [load for load in loads if load.untraced and load.id not in self.whole]
        self._claims: dict[frozenset[str], Claims] = {}

    def first_load_of(self, file: str) -> EarlierLoad | None:
        """Return the load that first read a file, or None for a new file."""
        if file == ALL_FILES:
            return next(iter(self.whole.values()), None)
        return next((load for load in self.loads if file in load.files), None)

    def reads_again(self, receipt: Receipt, silent: frozenset[str] = frozenset()) -> bool:
        """Tell whether the present load takes a receipt's place. The `silent` files cannot speak for its stay."""
        if receipt.delivery.run in self.whole:
            return True
        return self._by_file and receipt.file in self.files and receipt.file not in silent

    def keeps_facts(self, receipt: Receipt) -> bool:
        """Tell whether a receipt's facts must stand, because they rest on files that are not being read again."""
        return receipt.file in self._parted.get(receipt.delivery.run, ())

    def narrow(self, untraced: Receipt, silent: frozenset[str] = frozenset()) -> Receipt | None:
        """Return what is left of a stay's untraced data once these files are read again, if anything can be."""
        if not self.has_untraced:
            return untraced
        if silent not in self._claims:
            read_again = self.files - silent if self._by_file else frozenset()
            self._claims[silent] = Claims([load.account for load in self.still_untraced], read_again)
        claims = self._claims[silent]
        return claims.narrow(untraced) if claims else None


def read_history(graph: Graph, dataset: str, files: Collection[str], by_file: bool, run: str = "") -> History | None:
    """Return the history of these files, or None if the dataset has had none of them.

    `run` is the id of the present load, by which a stopped load that recorded no files is still known.
    """
    keys = frozenset(files)
    rows = graph.read("datasets/history", dataset=dataset, files=dict.fromkeys(keys, True))
    if any(row["files"] is None for row in rows):
        _find_arrivals(rows, graph.read("repair/inbox_ticks", dataset=dataset))
    loads = [_earlier_load(row, keys if row["id"] == run else frozenset()) for row in rows]
    history = History(loads, rows[0]["loads"] if rows else 0, keys, by_file)
    return history if history.loads else None


def _find_arrivals(loads: list[Row], ticks: list[Row]) -> None:
    """Give each untraced load that an inbox made its own start as its arrival, since its file had come by then."""
    starts = [tick["started_at"] for tick in ticks]
    for load in loads:
        ticks_before = bisect_right(starts, load["started_at"])
        if load["files"] is None and ticks_before and load["started_at"] <= ticks[ticks_before - 1]["finished_at"]:
            load["arrival"] = load["started_at"]


def finish_repair(graph: Graph, history: History, joint_files: list[str], run: str, account: str) -> None:
    """Record that the loads which were read again whole are traced and finished."""
    loads = [
        {
            "id": load.id,
            "arrival": load.arrival,
            "files": sorted(load.files),
            "joint_files": sorted(load.files.intersection(joint_files)),
        }
        for load in history.whole.values()
    ]
    graph.write("repair/finish", loads=loads, run=run, account=account, now=times.now())


def name_loads(graph: Graph, dataset: str, ids: Collection[str]) -> str:
    """Name some loads for a message, by the numbers that `dataset report` takes."""
    runs = enumerate(graph.read("datasets/loads", dataset=dataset), start=1)
    numbers = [str(number) for number, run in runs if run["id"] in ids]
    listed = ", ".join(numbers[:_MOST_LISTED]) + (" and more" if len(numbers) > _MOST_LISTED else "")
    return f"load {listed or 'that was stopped'}. `wardgraph dataset report {dataset} --load N` lists a load's files"


def not_fully_repaired(graph: Graph, dataset: str, history: History) -> str:
    """Say which loads of release 0.1.0 stand in the way of a whole repair, and what to do."""
    untraced = {load.id for load in history.still_untraced}
    return (
        f"Dataset {dataset!r} may be only partly repaired. Release 0.1.0 did not record which load gave what, so all "
        f"that its other loads can have given is kept. To finish, load the files of each of those again, together: "
        f"{name_loads(graph, dataset, untraced)}."
    )


def _earlier_load(row: Row, presumed_files: frozenset[str]) -> EarlierLoad:
    account = OldAccount.parse(row["account"]) if row["account"] else None
    files = frozenset(row["files"] or (account.files if account else presumed_files))
    return EarlierLoad(
        id=row["id"],
        files=files,
        joint_files=frozenset(row["joint_files"]),
        started_at=row["started_at"],
        arrival=row["arrival"],
        finished=row["finished"],
        untraced=row["files"] is None,
        account=account,
    )
