"""Stage, clean, write: the one path from any source into the graph."""

import hashlib
import json
import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import check_name
from wardgraph_etl.account import Account, dataset_report, draw_up
from wardgraph_etl.catalogue import Catalogue, read_catalogue, write_catalogue
from wardgraph_etl.cleaning import clean
from wardgraph_etl.cohorts import refresh_cohorts
from wardgraph_etl.datasets import Dataset, being_deleted, read_datasets
from wardgraph_etl.losses import refuse_large_losses
from wardgraph_etl.ontology import require_ontology
from wardgraph_etl.repair.history import History, finish_repair, not_fully_repaired, read_history
from wardgraph_etl.repair.mappings import left_unmended
from wardgraph_etl.repair.rebuilding import Changes, repair
from wardgraph_etl.repair.views import WithoutFiles
from wardgraph_etl.staging import Source, Staging, staging_area
from wardgraph_etl.writing.given import Given
from wardgraph_etl.writing.loads import kept_ids, write_load
from wardgraph_etl.writing.receipts import Delivery, Receipts

log = logging.getLogger(__name__)

_EARLY = ["its stay is unknown", "its stay has no admission time", "outside every stay"]
_FINDINGS = """
    SELECT coalesce(sum(rows) FILTER (reason IN $1), 0)::BIGINT AS early_rows,
        coalesce(sum(rows) FILTER (reason NOT IN $1 AND reason NOT NULL), 0)::BIGINT AS dropped_rows,
        (SELECT count(*) FROM kept_stays ANTI JOIN stored USING (stay)) AS new_stays,
        ARRAY(SELECT DISTINCT feature FROM items WHERE unit IS NULL AND fault IS NULL ORDER BY ALL) AS settled
    FROM fates
"""


@dataclass(frozen=True)
class Loaded:
    """`early_rows` were dropped only because their stay is not in the graph, and `dropped_rows` for other reasons."""

    run: str
    stays: list[str]
    new_values: int
    corrected_values: int
    removed_values: int
    repaired_stays: int
    withdrawn_stays: int
    new_stays: int
    dropped_rows: int
    early_rows: int


@dataclass(frozen=True)
class _Begun:
    """A run that has been recorded. If it is run `again`, an earlier attempt may have written some of it."""

    dataset: Dataset
    delivery: Delivery
    again: bool


def load(
    graph: Graph, source: Source, dataset: str, features: Path | str | None = None, allow_loss: bool = False
) -> Account:
    """Add a source's rows to a dataset. Nothing is written until every file has been read.

    `features` names a TOML file that extends the catalogue. A load that would drop much of a table is refused,
    unless `allow_loss` is true. Files that the dataset has had before are repaired: what they give now takes the place
    of what they gave then.
    """
    loaded = add(
        graph, source, dataset, read_catalogue(graph, Path(features) if features else None), allow_loss=allow_loss
    )
    refresh_cohorts(graph, dataset)
    number = [row["id"] for row in graph.read("datasets/loads", dataset=dataset)].index(loaded.run) + 1
    report = dataset_report(graph, dataset, number)
    if loaded.withdrawn_stays:
        log.warning(
            "%d stays are in no file any more, but hold stored risks. They are kept, empty and marked `withdrawn`.",
            loaded.withdrawn_stays,
        )
    return replace(
        report,
        new_values=loaded.new_values,
        corrected_values=loaded.corrected_values,
        removed_values=loaded.removed_values,
        repaired_stays=loaded.repaired_stays,
    )


def add(
    graph: Graph,
    source: Source,
    dataset: str,
    catalogue: Catalogue,
    arrival: int | None = None,
    allow_loss: bool = True,
) -> Loaded:
    """A load without the dataset's totals and cohorts, whose cost would grow with its history.

    For a live feed, `arrival` is when the values that have no report time became known.
    """
    check_name("dataset", dataset)
    require_ontology(graph)
    existing = read_datasets(graph).get(dataset)
    if existing:
        _refuse_mixing(source, existing)
    with staging_area(dict(catalogue)) as staging:
        log.info("Reading %s", source.name)
        staging.settled = [row["feature"] for row in graph.read("datasets/settled", dataset=dataset)]
        source.stage(staging)
        run = _run_id(staging, dataset)
        given = Given(staging, source, dataset)
        # A live feed never repairs: a tick's cost follows what is new, and a file may well be sent twice.
        history = read_history(graph, dataset, given.files, given.by_file, run) if arrival is None else None
        afresh = history is not None and history.is_whole_dataset
        if afresh:
            staging.settled = []
        clean(WithoutFiles(graph, history) if history else graph, staging, dataset, source.vocabulary or source.name)
        cautions = _cautions(graph, source, existing, history)
        for caution in cautions:
            staging.db.execute("INSERT INTO notes VALUES ('dataset', ?, ?, 1)", [caution, min(staging.inputs)])
        account = draw_up(staging)
        if not allow_loss:
            refuse_large_losses(staging, source)
        [found] = staging.rows(_FINDINGS, [_EARLY])

        log.info("Writing to the graph")
        write_catalogue(graph, staging.catalogue)
        begun = _begin(graph, staging, source, dataset, existing, afresh, given, arrival)
        if history:
            changes = repair(graph, begun.dataset, staging.catalogue, history, given, begun.delivery)
            finish_repair(graph, history, given.joint_files, run, account)
        else:
            # The same files may be loading in another process, except through the inbox, which has a lock.
            may_be_stored = begun.again or arrival is None
            receipts = Receipts(begun.delivery, given.receipts(begun.delivery), may_be_stored)
            changes = Changes(*write_load(graph, staging, begun.dataset, begun.delivery, receipts))
        stays = kept_ids(staging, dataset)
    changed = changes.new_values > 0 or changes.repaired_stays > 0
    ending = {"account": account, "changed": changed, "settled": found.pop("settled"), "now": times.now()}
    if not graph.write("datasets/finish_load", run=run, **ending):
        raise being_deleted(dataset)
    for caution in cautions if arrival is None else []:
        log.warning("%s", caution)
    return Loaded(run, stays, **asdict(changes), **found)


def _begin(
    graph: Graph,
    staging: Staging,
    source: Source,
    dataset: str,
    existing: Dataset | None,
    afresh: bool,
    given: Given,
    arrival: int | None,
) -> _Begun:
    """Record the run. A dataset that is new, or is loaded `afresh` from all its files, takes this load's properties."""
    run = _run_id(staging, dataset)
    properties = {name: getattr(source, name) for name in ("population", "relative", "simulated")}
    # A live feed may give units for only some stays, so a stay that it adds is never taken to have had no visit.
    lists_visits = arrival is None and source.icu_recorded is not False
    has_visits = bool(source.icu_recorded or staging.rows("FROM units WHERE reason IS NULL LIMIT 1"))
    now = times.now()
    [begun] = graph.write(
        "datasets/begin_load",
        dataset=dataset,
        properties=properties | {"source": source.name},
        afresh=afresh,
        mapping=source.mapping,
        icu_recorded=existing.icu_recorded if existing and not afresh else lists_visits and has_visits,
        run=run,
        files=given.files,
        joint_files=given.joint_files,
        arrival=arrival,
        now=now,
    )
    delivery = Delivery(run, now, arrival, begun["repeat"], lists_visits)
    return _Begun(Dataset(**begun["dataset"]), delivery, begun["again"])


def _cautions(graph: Graph, source: Source, existing: Dataset | None, history: History | None) -> list[str]:
    """Say what the user must know of a load that goes ahead all the same."""
    cautions = []
    if existing and existing.simulated and source.mapping:
        cautions.append(f"Dataset {existing.id!r} is simulated, so these rows are labelled as simulated too.")
    if existing and history and history.has_untraced and history.still_untraced:
        cautions.append(not_fully_repaired(graph, existing.id, history))
    if existing and history and source.mapping:
        unmended = left_unmended(graph, existing.id, history, source.mapping)
        if unmended:
            cautions.append(unmended)
    if history and history.parted_files and all(map(history.first_load_of, history.files)):
        cautions.append(
            "Some of these files were first loaded with others that give the same stays' outcomes or ages. Only their "
            "measurements were read again. To repair what they say of stays, load all those files together."
        )
    return cautions


def _refuse_mixing(source: Source, existing: Dataset) -> None:
    if existing.population != source.population:
        held = existing.population if existing.source == source.name else existing.source
        raise InputError(f"Dataset {existing.id!r} holds {held} data, not {source.population}. Choose another name.")
    if existing.deleting:
        raise being_deleted(existing.id)


def _run_id(staging: Staging, dataset: str) -> str:
    digest = hashlib.sha256(json.dumps(sorted(staging.inputs.values())).encode()).hexdigest()
    return f"load/{dataset}/{digest[:16]}"
