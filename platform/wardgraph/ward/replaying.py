"""A past dataset fed to a new one as a live ward would be, on a simulated clock."""

import heapq
import logging
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd

from wardgraph.arrays import Ints
from wardgraph.registry import Trained, model_roles, read_model
from wardgraph.selection import select
from wardgraph.splits import learned_from
from wardgraph.stays import NEVER, Stays, read_stays
from wardgraph.ward.promotion import promote_model
from wardgraph.ward.scoring import Scorer
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.keys import check_name
from wardgraph_cypher.times import HOUR
from wardgraph_etl.catalogue import Catalogue, read_catalogue
from wardgraph_etl.datasets import read_datasets
from wardgraph_etl.loading import add
from wardgraph_etl.staging import Source, Staging

log = logging.getLogger(__name__)

Feed = dict[str, pd.DataFrame]

_BEDS = 50


@dataclass(frozen=True)
class Replay:
    """`stays_left_out` are those of the model's training patients, and those that reach no prediction time."""

    dataset: str
    model: str
    simulated: bool
    stays: int
    stays_left_out: int
    ticks: int
    first_tick: datetime
    last_tick: datetime
    new_risks: int
    alerts: int


def replay(
    graph: Graph,
    dataset: str,
    into: str,
    model: str | None = None,
    beds: int | None = None,
    until: datetime | str | None = None,
    seed: int = 0,
) -> Replay:
    """At each prediction time, load what has become known and run a tick. Run again, it goes on from there."""
    check_name("dataset", into)
    selection, trained = select(graph, dataset), read_model(graph, model, dataset)
    trained.require_causal()
    past = selection.dataset
    if (beds is not None and (beds < 1 or not past.relative)) or seed < 0:
        raise InputError("--beds is for a dataset with relative times, and is at least 1. A seed is at least 0.")
    name = f"replay/{dataset}/{trained.name}/{beds or _BEDS}/{seed}"
    if into in (datasets := read_datasets(graph)) and datasets[into].source != name:
        raise InputError(f"Dataset {into!r} exists, and is not this replay. Choose another name.")
    everyone = read_stays(graph, selection.ids())
    unseen = read_stays(graph, list(everyone.table["id"][~learned_from(trained.roles, past, everyone)]))
    if not len(eligible := np.unique(trained.task.windows(unseen).stay)):
        raise InputError(f"Model {trained.name!r} learned from every patient of {dataset!r}. Train it with --test.")
    stays = unseen if len(eligible) == len(unseen) else read_stays(graph, list(unseen.columns["id"][eligible]))
    windows = trained.task.windows(stays)
    last = pd.Series(windows.as_of).groupby(windows.stay).max().to_numpy()
    # An undated outcome arrives once its stay has had its last score.
    ends = np.where(stays.ended_at == NEVER, last + 1, stays.ended_at)
    shifts = _stagger(stays, ends, trained, beds or _BEDS, seed) if past.relative else np.zeros(len(stays), np.int64)
    due = pd.Series(windows.stay).groupby(windows.as_of + shifts[windows.stay]).unique()
    stop = (ends + shifts).max() if until is None else times.to_millis(until)
    if not len(due := due[due.index <= stop]):
        raise InputError(f"The replay's first tick is after {times.to_datetime(int(stop))}.")

    catalogue = read_catalogue(graph)
    feed, source_ids = _feed(graph, stays, shifts, ends, catalogue), stays.table["id"].str.partition("/")[2].to_numpy()
    fed = (graph.read("runs/scored_at", dataset=into)[0]["at"] or -NEVER) if into in datasets else -NEVER
    scorer, new_risks, alerts = None, 0, 0
    for number, (at, own) in enumerate([*zip(due.index.tolist(), due, strict=True), (int(stop), None)], start=1):
        if at <= fed:
            continue
        rows = {table: frame.loc[fed + 1 : at] for table, frame in feed.items()}
        if any(map(len, rows.values())):
            stage = partial(_stage, rows, at)
            source = Source(name, past.population, stage, past.relative, past.simulated, icu_recorded=past.icu_recorded)
            add(graph, source, into, catalogue)
        if own is not None:
            scorer = scorer or _open_ward(graph, into, trained)
            result = scorer.tick(f"replay/{into}/{at}", at, [f"{into}/{key}" for key in source_ids[own]], at)
            new_risks, alerts, fed = new_risks + result.new_risks, alerts + result.alerts, at
            if number % 24 == 0:
                log.info("Tick %d of %d: %d open stays", number, len(due), result.stays)
    period = times.to_datetime(int(due.index[0])), times.to_datetime(int(due.index[-1]))
    counts = len(stays), len(everyone) - len(stays), len(due)
    return Replay(into, trained.name, past.simulated or trained.simulated, *counts, *period, new_risks, alerts)


def _open_ward(graph: Graph, ward: str, trained: Trained) -> Scorer:
    """Make the model the new ward's own, so that it raises alerts. A simulated one cannot be, for real patients."""
    may_be_promoted = read_datasets(graph)[ward].simulated or not trained.simulated
    if may_be_promoted and not model_roles(graph, ward).get("model"):
        promote_model(graph, trained.name, ward)
    # MIMIC's dates lie in the next century.
    return Scorer(graph, ward, trained.name, clock=lambda: NEVER)


def _stagger(stays: Stays, ends: Ints, trained: Trained, beds: int, seed: int) -> Ints:
    """Each stay takes the next free bed. It moves by whole steps, so its prediction times move with it."""
    random, step = np.random.default_rng(seed), trained.task.step * HOUR
    free = sorted((stays.admitted_at.min() + random.integers(24, size=beds) * HOUR).tolist())
    shifts = np.zeros(len(stays), np.int64)
    for stay in random.permutation(len(stays)):
        shifts[stay] = -((stays.admitted_at[stay] - free[0]) // step) * step
        heapq.heapreplace(free, int(ends[stay] + shifts[stay]))
    return shifts


def _feed(graph: Graph, stays: Stays, shifts: Ints, ends: Ints, catalogue: Catalogue) -> Feed:
    """The staging tables, each indexed and sorted by when its rows are sent."""
    table, everyone = stays.table.assign(stay=stays.table["id"].str.partition("/")[2]), np.arange(len(stays))

    def sent(rows: pd.DataFrame, owner: Ints, known: Ints) -> pd.DataFrame:
        moved = {str(name): rows[name].astype("Int64") + shifts[owner] for name in rows if str(name).endswith("_at")}
        at = np.clip(known, stays.admitted_at[owner], np.where(stays.is_open, NEVER, ends)[owner]) + shifts[owner]
        return rows.assign(stay=table["stay"].to_numpy()[owner], **moved).set_index(at).sort_index(kind="stable")

    series = np.repeat(np.arange(len(stays.series_feature)), np.diff(stays.first_value))
    item = pd.Series(np.array(stays.features)[stays.series_feature[series]])
    values = pd.DataFrame({"item": item, "unit": item.map({key: feature.unit for key, feature in catalogue.items()})})
    values = values.assign(measured_at=stays.measured, known_at=stays.known, value=stays.value)
    closed = np.flatnonzero(~stays.is_open)
    outcomes = table.loc[closed, ["outcome"]].assign(ended_at=pd.array(stays.ended_at[closed], "Int64"))
    # A visit is sent when it begins, and again when it has ended.
    visits = [
        (stay, known, unit, number, start, left)
        for stay, own in enumerate(stays.units)
        for number, (start, end, unit) in enumerate(own)
        for known, left in ([(start, None)] + [(end, end)] * (end != NEVER))
    ]
    units = pd.DataFrame(visits, columns=["owner", "known", "unit", "visit", "entered_at", "left_at"], dtype=object)
    found = graph.read("exports/diagnoses", ids=list(table["id"]))
    coded = [
        (stay, ends[stay] if code[2] is None else code[2], *code)
        for stay, row in enumerate(found)
        for code in row["codes"]
    ]
    codes = pd.DataFrame(coded, columns=["owner", "known", "system", "code", "known_at"], dtype=object)
    statics = ["patient", "admitted_at", "age", "sex", "race", "height", "weight", "icu_recorded"]
    return {
        "stays": sent(table[statics], everyone, stays.admitted_at),
        "measurements": sent(values, np.repeat(everyone, np.diff(stays.first_series))[series], stays.known),
        "outcomes": sent(outcomes.mask(outcomes == NEVER), closed, ends[closed]),
        **{
            name: sent(rows.iloc[:, 2:], rows["owner"].to_numpy(np.int64), rows["known"].to_numpy(np.int64))
            for name, rows in (("units", units), ("diagnoses", codes))
        },
    }


def _stage(rows: Feed, at: int, staging: Staging) -> None:
    staging.inputs["replay"] = str(at)
    for name, frame in rows.items():
        if len(frame):
            own = frame.drop_duplicates(["stay", "visit"], keep="last") if name == "units" else frame
            staging.add(name, own.reset_index(drop=True).assign(file="replay"))
