"""A dataset as MEDS, in the codes that `load meds` reads back."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from wardgraph.exports.tables import Export
from wardgraph.files import drafted
from wardgraph.selection import select
from wardgraph.stays import NEVER, Stays
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph, Row
from wardgraph_cypher.times import DAY
from wardgraph_etl.catalogue import Feature, read_catalogue

_PATIENTS_A_SHARD = 2_000
_EVENTS = pa.schema(
    {"subject_id": pa.int64(), "time": pa.timestamp("us"), "code": pa.string(), "numeric_value": pa.float32()}
    | {"hadm_id": pa.string(), "race": pa.string(), "known_time": pa.timestamp("us"), "undated": pa.bool_()}
    | {"icu_recorded": pa.bool_()}
)
_FATES = {"death": "DIED", "discharge": "ALIVE"}


def export_meds(graph: Graph, path: Path | str, dataset: str, cohort: str | None = None) -> Export:
    """Write a new folder. Patients keep their ids if all are whole numbers, and are numbered otherwise."""
    path, selection = Path(path), select(graph, dataset, cohort)
    if path.exists():
        raise InputError(f"{path} exists. Give a new folder.")
    patients = graph.read("exports/patients", ids=selection.ids())
    subjects = pd.DataFrame({"source_id": [row["patient"] for row in patients]}, dtype=str)
    is_numeric = subjects["source_id"].str.fullmatch(r"0|[1-9]\d{0,17}").all()
    subjects["subject_id"] = subjects["source_id"].astype(np.int64) if is_numeric else subjects.index + 1
    subject_ids = dict(subjects.to_numpy().tolist())
    catalogue = read_catalogue(graph)
    feature_codes = {key: f"LAB//{key}//{feature.unit}" for key, feature in catalogue.items()}
    codes: set[str] = set()
    count = 0
    with drafted(path) as draft:
        for folder in ("data", "metadata"):
            (draft / folder).mkdir(parents=True)
        for shard, start in enumerate(range(0, len(patients), _PATIENTS_A_SHARD)):
            ids = [key for row in patients[start : start + _PATIENTS_A_SHARD] for key in row["stays"]]
            stays = selection.read(ids)
            facts = pd.DataFrame(_stay_events(stays, graph.read("exports/diagnoses", ids=ids))).drop_duplicates()
            facts = facts.assign(subject_id=[subject_ids[key] for key in facts["patient"]]).reindex(
                columns=_EVENTS.names
            )
            facts[["time", "known_time"]] = facts[["time", "known_time"]].astype("Int64") * 1000
            columns = [pa.array(facts[field.name], from_pandas=True).cast(field.type) for field in _EVENTS]
            values = _measurements(stays, feature_codes, subject_ids)
            events = pa.concat_tables([pa.table(columns, schema=_EVENTS), values], promote_options="default")
            # Events with no time come first.
            order = np.lexsort((events["time"].cast(pa.int64()).fill_null(-NEVER), events["subject_id"]))
            parquet.write_table(events.take(order), draft / "data" / f"{shard}.parquet")
            codes.update(events["code"].unique().to_pylist())
            count += len(events)
        described = {code: catalogue[key] for key, code in feature_codes.items()}
        _write_codes(draft / "metadata" / "codes.parquet", sorted(codes), described)
        subjects.to_parquet(draft / "metadata" / "subjects.parquet", index=False)
        source = selection.dataset
        metadata = {
            "dataset_name": f"{dataset} (SIMULATED)" if source.simulated else dataset,
            "etl_name": "wardgraph",
            "etl_version": version("wardgraph"),
            "meds_version": "0.3.3",
            "created_at": datetime.now(UTC).isoformat(),
            "wardgraph": {
                # Patients who were given new numbers no longer share their ids with the source.
                "population": source.population if is_numeric else f"meds/{uuid4().hex}",
                "relative": source.relative,
                "simulated": source.simulated,
                "icu_recorded": source.icu_recorded,
            },
        }
        (draft / "metadata" / "dataset.json").write_text(json.dumps(metadata, indent=2), encoding="utf-8")
    return Export(path, count)


def _measurements(stays: Stays, codes: dict[str, str], subject_ids: dict[str, int]) -> pa.Table:
    owner = np.repeat(np.arange(len(stays)), np.diff(stays.first_value[stays.first_series]))
    feature = np.repeat(stays.series_feature, np.diff(stays.first_value))
    columns = {
        "subject_id": np.array([subject_ids[patient] for patient in stays.columns["patient"]])[owner],
        "hadm_id": pa.array([key.partition("/")[2] for key in stays.columns["id"]]).take(owner),
        "time": stays.measured * 1000,
        "known_time": stays.known * 1000,
        "code": pa.array([codes[name] for name in stays.features], pa.string()).take(feature),
        "numeric_value": stays.value,
    }
    return pa.table(columns).cast(pa.schema(map(_EVENTS.field, columns)))


def _stay_events(stays: Stays, diagnoses: list[Row]) -> Iterator[Row]:
    codes = {row["id"]: row["codes"] for row in diagnoses}
    # An event with no time would pass for a static fact, so an undated outcome comes after everything else.
    afterwards = int(stays.last_known_at.max()) + 365 * DAY
    born: set[str] = set()
    for stay, units in zip(stays.table.to_dict("records"), stays.units, strict=True):
        person = {"patient": stay["patient"]}
        visit = person | {"hadm_id": stay["id"].partition("/")[2]}
        admitted, end = stay["admitted_at"], afterwards if stay["ended_at"] == NEVER else stay["ended_at"]
        if pd.notna(stay["sex"]):
            yield person | {"code": f"GENDER//{stay['sex'][0].upper()}"}
        if pd.notna(stay["age"]) and stay["patient"] not in born:
            born.add(stay["patient"])
            yield person | {"code": "MEDS_BIRTH", "time": admitted - int((int(stay["age"]) + 0.5) * 365.25) * DAY}
        admission = {"code": "HOSPITAL_ADMISSION", "time": admitted}
        yield visit | admission | {"race": stay["race"], "icu_recorded": stay["icu_recorded"]}
        for name, unit in (("height", "cm"), ("weight", "kg")):
            if pd.notna(stay[name]):
                yield visit | {"code": f"LAB//{name}//{unit}", "time": admitted, "numeric_value": stay[name]}
        for entered, left, unit in units:
            yield visit | {"code": f"ICU_ADMISSION//{unit}", "time": entered}
            if left != NEVER:
                yield visit | {"code": f"ICU_DISCHARGE//{unit}", "time": left}
        for system, code, known in codes[stay["id"]]:
            version, _, procedure = system.removeprefix("icd").partition("-")
            kind = "PROCEDURE" if procedure else "DIAGNOSIS"
            yield visit | {"code": f"{kind}//ICD//{version}//{code}", "time": end if known is None else known}
        if pd.notna(stay["outcome"]) or stay["ended_at"] != NEVER:
            ending = {"time": end, "undated": stay["ended_at"] == NEVER}
            yield visit | ending | {"code": f"HOSPITAL_DISCHARGE//{_FATES.get(stay['outcome'], 'UNKNOWN_OUTCOME')}"}
            if stay["outcome"] == "death":
                yield person | ending | {"code": "MEDS_DEATH"}


def _write_codes(path: Path, codes: list[str], features: dict[str, Feature]) -> None:
    rows = [
        {"code": code, "description": f.name, "parent_codes": [f"LOINC/{f.loinc}"] if f.loinc else []}
        if (f := features.get(code))
        else {"code": code}
        for code in codes
    ]
    schema = pa.schema({"code": pa.string(), "description": pa.string(), "parent_codes": pa.list_(pa.string())})
    parquet.write_table(pa.Table.from_pylist(rows, schema), path)
