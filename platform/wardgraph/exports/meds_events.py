"""Some stays as MEDS events. Every time of an event is one that is on record."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from wardgraph.arrays import Flags
from wardgraph.stays import NEVER, Stays
from wardgraph_cypher.graph import Row
from wardgraph_etl.catalogue import Feature
from wardgraph_etl.sources.meds_format import EVENTS, FATES

# The graph's times are in milliseconds, and the standard's are in microseconds.
_IN_MILLISECONDS = pa.schema(
    [field.with_type(pa.timestamp("ms")) if pa.types.is_timestamp(field.type) else field for field in EVENTS]
)
_FACTS_AT_ADMISSION = {"age": "AGE", "height": "HEIGHT//cm", "weight": "WEIGHT//kg"}


def feature_code(feature: Feature) -> str:
    return f"LAB//{feature.id}//{feature.unit}"


def events_of(stays: Stays, owners: dict[str, Row], visits: list[Row], diagnoses: list[Row]) -> pa.Table:
    """Give the events in order of subject and time. `owners` has each stay's `subject_id` and `hadm_id`."""
    records: list[Row] = pa.Table.from_pandas(stays.table).to_pylist()
    sexes = {(owners[stay["id"]]["subject_id"], stay["sex"]) for stay in records if stay["sex"]}
    rows = [{"subject_id": subject, "code": f"GENDER//{sex[0].upper()}"} for subject, sex in sorted(sexes)]
    rows += [owners[stay["id"]] | event for stay in records for event in _admission_events(stay)]
    rows += [owners[visit["id"]] | event for visit in visits for event in _visit_events(visit)]
    rows += [owners[code["id"]] | _coded_event(code) for code in diagnoses if code["known_at"] is not None]
    endings = [owners[stay["id"]] | event for stay in records for event in _ending_events(stay)]
    parts = [
        pa.Table.from_pylist(rows, _IN_MILLISECONDS),
        _measurements(stays, owners),
        pa.Table.from_pylist(endings, _IN_MILLISECONDS),
    ]
    events = pa.concat_tables(parts, promote_options="default").cast(EVENTS)
    # A subject's events with no time come first.
    times = events["time"].cast(pa.int64()).fill_null(-NEVER)
    return events.take(np.lexsort((times, events["subject_id"])))


def _admission_events(stay: Row) -> Iterator[Row]:
    """The age is an event of the admission. A MEDS_BIRTH would need a date of birth, and the graph keeps none."""
    admitted = stay["admitted_at"]
    yield {"code": "HOSPITAL_ADMISSION", "time": admitted, "race": stay["race"], "icu_recorded": stay["icu_recorded"]}
    for name, code in _FACTS_AT_ADMISSION.items():
        if stay[name] is not None:
            yield {"code": code, "time": admitted, "numeric_value": stay[name]}


def _visit_events(visit: Row) -> Iterator[Row]:
    which = {"visit_number": visit["visit"], "visit_start": visit["entered_at"], "bed": visit["bed"]}
    yield which | {"code": f"ICU_ADMISSION//{visit['unit']}", "time": visit["entered_at"]}
    if visit["left_at"] is not None:
        yield which | {"code": f"ICU_DISCHARGE//{visit['unit']}", "time": visit["left_at"]}


def _coded_event(diagnosis: Row) -> Row:
    version, _, procedure = diagnosis["system"].removeprefix("icd").partition("-")
    kind = "PROCEDURE" if procedure else "DIAGNOSIS"
    return {"code": f"{kind}//ICD//{version}//{diagnosis['code']}", "time": diagnosis["known_at"]}


def _ending_events(stay: Row) -> Iterator[Row]:
    if stay["ended_at"] == NEVER:
        return
    outcome = stay["outcome"]
    yield {"code": f"HOSPITAL_DISCHARGE//{FATES[outcome]}", "time": stay["ended_at"]}
    if outcome == "death":
        yield {"code": "MEDS_DEATH", "time": stay["ended_at"]}


def _measurements(stays: Stays, owners: dict[str, Row]) -> pa.Table:
    """A value that a later report replaced has only an `exact_value`, so that other tools see the one that stands."""
    stay = np.repeat(np.arange(len(stays)), np.diff(stays.first_value[stays.first_series]))
    feature = np.repeat(stays.series_feature, np.diff(stays.first_value))
    in_order = [owners[key] for key in stays.columns["id"]]
    codes = [feature_code(stays.catalogue[name]) for name in stays.features]
    is_replaced = stays.history.replaced_at != NEVER
    columns = {
        "subject_id": pa.array([owner["subject_id"] for owner in in_order], pa.int64()).take(stay),
        "time": stays.measured,
        "code": pa.array(codes, pa.string()).take(feature),
        "numeric_value": pa.array(stays.value, mask=is_replaced),
        "hadm_id": pa.array([owner["hadm_id"] for owner in in_order], pa.string()).take(stay),
        "known_time": stays.known,
        "exact_value": stays.value,
    }
    schema = pa.schema([_IN_MILLISECONDS.field(name) for name in columns])
    return pa.table(columns).cast(schema).filter(~_is_retracted(stays))


def _is_retracted(stays: Stays) -> Flags:
    """Mark the rows that hold no value, and every row of a measured time for which no value stands."""
    is_blank = np.isnan(stays.value)
    if not is_blank.any():
        return is_blank
    standing = stays.history.standing()
    series = stays.history.series_of(np.arange(len(stays.value)))
    times = pd.MultiIndex.from_arrays([series, stays.measured])
    has_a_value: Flags = times.isin(pd.MultiIndex.from_arrays([standing.series, standing.measured]))
    return is_blank | ~has_a_value
