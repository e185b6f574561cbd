"""A dataset as MEDS, which `load meds` reads back as it was."""

import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from wardgraph.exports.meds_events import events_of, feature_code
from wardgraph.exports.tables import Export
from wardgraph.files import drafted
from wardgraph.selection import Selection, select
from wardgraph.stays import NEVER
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph, Row
from wardgraph_etl.catalogue import Feature, read_catalogue
from wardgraph_etl.datasets import Dataset
from wardgraph_etl.sources.meds_format import FORMAT, STAYS, STAYS_FILE, Exported

log = logging.getLogger(__name__)

_SUBJECTS_A_SHARD = 2_000
_WHOLE_NUMBER = r"0|[1-9]\d{0,17}"
# Each patient draws one of these.
_SPLITS = ("train",) * 8 + ("tuning", "held_out")
_SUBJECT_SPLITS = pa.schema({"subject_id": pa.int64(), "split": pa.string()})
_SUBJECTS = pa.schema({"source_id": pa.string(), "subject_id": pa.int64()})
_CODES = pa.schema({"code": pa.string(), "description": pa.string(), "parent_codes": pa.list_(pa.string())})


def export_meds(graph: Graph, path: Path | str, dataset: str, cohort: str | None = None) -> Export:
    """Write a new folder.

    A subject is a patient. Where times are relative, a patient's stays have no common clock, so a subject is a stay.
    Subjects keep their ids if all are whole numbers, and are numbered otherwise. `metadata/stays.parquet` gives each
    stay's subject, patient, split and outcome.
    """
    path = Path(path)
    selection = select(graph, dataset, cohort)
    if path.exists():
        raise InputError(f"{path} exists. Give a new folder.")
    subjects = _assign_subjects(graph.read("exports/stays", ids=selection.ids()), selection.dataset.relative)
    codes: set[str] = set()
    stay_rows: list[Row] = []
    count = 0
    with drafted(path) as draft:
        for folder in ("data", "metadata"):
            (draft / folder).mkdir(parents=True)
        for number, shard in enumerate(_shards(subjects)):
            events, rows = _read_shard(selection, shard)
            parquet.write_table(events, draft / "data" / f"{number}.parquet")
            codes.update(events["code"].unique().to_pylist())
            stay_rows += rows
            count += len(events)
        features = [feature for feature in read_catalogue(graph).values() if feature_code(feature) in codes]
        _write_codes(draft, codes, features)
        _write_subjects(draft, stay_rows)
        _write_description(draft, selection.dataset, features)
    if undated := sum(row["has_undated_outcome"] for row in stay_rows):
        log.warning("%d outcomes have no time, so they are not events. They are in %s.", undated, STAYS_FILE)
    return Export(path, count)


def _assign_subjects(stays: list[Row], relative: bool) -> pd.DataFrame:
    """Give each stay a `subject_id`, and the `split` of its patient."""
    table = pd.DataFrame(stays, columns=["id", "stay", "patient", "is_open"])
    is_by_stay = relative and table["patient"].duplicated().any()
    names = table["stay" if is_by_stay else "patient"].astype(str)
    if names.str.fullmatch(_WHOLE_NUMBER).all():
        table["subject_id"] = names.astype(np.int64)
    else:
        table["subject_id"] = names.factorize()[0] + 1
    table["split"] = table["patient"].map(_split_of)
    return table.rename(columns={"stay": "hadm_id"})


def _split_of(patient: str) -> str:
    """Draw from the id alone, so that a patient is in the same split in every export."""
    draw = int.from_bytes(hashlib.sha256(patient.encode()).digest())
    return _SPLITS[draw % len(_SPLITS)]


def _shards(subjects: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The standard asks that no subject is in two files."""
    subject_numbers = subjects["subject_id"].factorize()[0]
    for _, shard in subjects.groupby(subject_numbers // _SUBJECTS_A_SHARD):
        yield shard


def _read_shard(selection: Selection, shard: pd.DataFrame) -> tuple[pa.Table, list[Row]]:
    """Return the events of some stays, and their rows of the table of stays."""
    ids = shard["id"].tolist()
    stays = selection.read(ids)
    visits = selection.graph.read("exports/visits", ids=ids)
    diagnoses = [
        {"id": stay["id"], "system": system, "code": code, "known_at": known_at}
        for stay in selection.graph.read("exports/diagnoses", ids=ids)
        for system, code, known_at in stay["codes"]
    ]
    owners = {
        stay["id"]: {"subject_id": stay["subject_id"], "hadm_id": stay["hadm_id"]} for stay in shard.to_dict("records")
    }
    undated_codes = defaultdict(list)
    for diagnosis in diagnoses:
        if diagnosis["known_at"] is None:
            undated_codes[diagnosis["id"]].append({"system": diagnosis["system"], "code": diagnosis["code"]})

    table = shard.merge(stays.table.drop(columns="patient"), on="id")
    table["has_undated_outcome"] = table["outcome"].notna() & (table["ended_at"] == NEVER)
    rows = [row | {"undated_codes": undated_codes[row["id"]]} for row in pa.Table.from_pandas(table).to_pylist()]
    return events_of(stays, owners, visits, diagnoses), rows


def _write_subjects(folder: Path, stay_rows: list[Row]) -> None:
    _write_rows(folder / STAYS_FILE, stay_rows, STAYS)
    subjects = {row["subject_id"]: row | {"source_id": row["patient"]} for row in stay_rows}
    _write_rows(folder / "metadata" / "subject_splits.parquet", list(subjects.values()), _SUBJECT_SPLITS)
    _write_rows(folder / "metadata" / "subjects.parquet", list(subjects.values()), _SUBJECTS)


def _write_codes(folder: Path, codes: set[str], features: list[Feature]) -> None:
    rows: dict[str, Row] = {code: {"code": code} for code in sorted(codes)}
    for feature in features:
        parents = [f"LOINC/{feature.loinc}"] if feature.loinc else []
        rows[feature_code(feature)] |= {"description": feature.name, "parent_codes": parents}
    _write_rows(folder / "metadata" / "codes.parquet", list(rows.values()), _CODES)


def _write_description(folder: Path, dataset: Dataset, features: list[Feature]) -> None:
    shipped = read_catalogue()
    exported = Exported(
        format=FORMAT,
        population=dataset.population,
        relative=dataset.relative,
        simulated=dataset.simulated,
        icu_recorded=dataset.icu_recorded,
        features={
            # Another graph may have given a source's item to another feature, and the export does not use those ids.
            feature.id: feature.model_dump(mode="json", exclude={"ids", "id_units"}, exclude_defaults=True)
            for feature in features
            if feature.id not in shipped
        },
    )
    description = {
        "dataset_name": f"{dataset.id} (SIMULATED)" if dataset.simulated else dataset.id,
        "etl_name": "wardgraph",
        "etl_version": version("wardgraph"),
        "meds_version": "0.3.3",
        "created_at": datetime.now(UTC).isoformat(),
        "wardgraph": exported.model_dump(),
    }
    (folder / "metadata" / "dataset.json").write_text(json.dumps(description, indent=2), encoding="utf-8")


def _write_rows(path: Path, rows: list[Row], schema: pa.Schema) -> None:
    """Write the fields that the schema names."""
    parquet.write_table(pa.Table.from_pylist(rows, schema), path)
