"""Each measurement gets its stay, its feature and that feature's unit, or the reason that it cannot."""

import pyarrow as pa

from wardgraph_cypher.graph import Row
from wardgraph_cypher.times import DAY
from wardgraph_etl.catalogue import Feature, features_by_name
from wardgraph_etl.cleaning.rivals import restate_rivals
from wardgraph_etl.staging import Staging
from wardgraph_etl.suggestions import nearest_meanings
from wardgraph_etl.unit_doubts import Sample, find_unit_doubts

UNKNOWN_ITEM = "not in the catalogue"
UNKNOWN_UNIT = "its unit cannot be converted"
MISFIT = "no unit, and its size suggests another"

_MOST_HINTS = 5_000
_KEY = ("stay_number", "feature_number", "measured_at", "known_at", "value")
_ITEMS = pa.schema(
    dict.fromkeys(["item", "unit", "feature", "fault", "hint", "first_label", "last_label"], pa.string())
    | {"feature_number": pa.int32()}
    | dict.fromkeys(["scale", "shift", "lowest", "highest"], pa.float64())
    | {"rescues": pa.list_(pa.list_(pa.float64()))}
)


def clean_measurements(staging: Staging, source: str) -> None:
    """Create `judged`, every row with its fate, and `kept_values`, in order of stay, feature and time."""
    _resolve_items(staging, source)
    _place_rows_without_a_stay(staging)
    staging.db.execute(f"""
        CREATE VIEW judged AS
        SELECT m.file, m.line, m.item, m.label, m.unit, m.value AS raw, i.hint, s.number AS stay_number, feature_number,
            m.measured_at, greatest(m.measured_at, m.known_at) AS known_at,
            CASE WHEN scale = 1 AND shift = 0 THEN m.value ELSE round(m.value * scale + shift, 6) END AS stated,
            CASE WHEN stated NOT BETWEEN lowest AND highest THEN
                [v FOR v IN [round(m.value * r[1] + r[2], 6) FOR r IN rescues] IF v BETWEEN lowest AND highest][1]
            END AS rescued,
            coalesce(rescued, stated) AS converted,
            CASE
                WHEN m.reason NOT NULL THEN m.reason
                WHEN fault = '{UNKNOWN_ITEM}' THEN fault
                WHEN m.measured_at IS NULL THEN 'no time'
                WHEN s.stay IS NULL AND m.stay IS NULL THEN 'outside every stay'
                WHEN s.stay IS NULL THEN 'its stay is unknown'
                WHEN m.value IS NULL OR isnan(m.value) THEN 'no numeric value'
                WHEN fault NOT NULL THEN fault
                WHEN converted NOT BETWEEN lowest AND highest THEN 'outside the possible range'
                WHEN m.measured_at > s.ended_at THEN 'after the stay ended'
            END AS verdict
        FROM measurements m
        LEFT JOIN items i ON i.item IS NOT DISTINCT FROM m.item AND i.unit IS NOT DISTINCT FROM m.unit
        LEFT JOIN placed p ON p.patient = m.patient AND p.measured_at = m.measured_at
        LEFT JOIN kept_stays s ON s.stay = coalesce(m.stay, p.stay)
    """)
    restate_rivals(staging)
    staging.db.execute(f"""
        CREATE TABLE kept_values AS
        SELECT stay_number, feature_number, measured_at, known_at, converted AS value, file, line,
            rescued NOT NULL AS rescued
        FROM judged WHERE verdict IS NULL ORDER BY ALL;

        CREATE TABLE repeats AS
        SELECT row, file, line FROM (
            SELECT rowid AS row, file, line,
                {" AND ".join(f"{name} = lag({name}) OVER ()" for name in _KEY)} AS repeated
            FROM kept_values
        ) WHERE repeated;
        DELETE FROM kept_values WHERE rowid IN (SELECT row FROM repeats);

        INSERT INTO notes
        SELECT 'measurements', 'impossible in its stated unit, so read in the one that fits', file, line
        FROM kept_values WHERE rescued
    """)


def _resolve_items(staging: Staging, source: str) -> None:
    by_item = {item: f for f in staging.catalogue.values() for item in (*f.ids.get(source, []), f.id)}
    numbers = {key: number for number, key in enumerate(staging.catalogue)}
    items = staging.rows("""
        SELECT item, unit, count(*) AS rows, min(label) AS first_label, max(label) AS last_label,
            approx_quantile(value, 0.5) FILTER (unit IS NULL AND isfinite(value)) AS median,
            count(DISTINCT coalesce(stay, patient)) FILTER (unit IS NULL) AS stays
        FROM measurements WHERE reason IS NULL GROUP BY ALL
    """)
    meanings = {key: feature.id for key, feature in features_by_name(staging.catalogue).items()}
    for item in items:
        if feature := by_item.get(item["item"]):
            item |= {"feature": feature.id, "feature_number": numbers[feature.id]} | _reading(feature, item)
        else:
            nearest = nearest_meanings(item["item"] or "", meanings, most=1) if len(items) < _MOST_HINTS else []
            item |= {"fault": UNKNOWN_ITEM, "hint": f"{nearest[0]}?" if nearest else None}
    _mark_misfits(staging, items, by_item)
    staging.db.from_arrow(pa.Table.from_pylist(items, _ITEMS)).create("items")


def _mark_misfits(staging: Staging, items: list[Row], by_item: dict[str, Feature]) -> None:
    """Give a fault to each item that has no unit, and whose size suggests another than its feature's."""
    unitless = [
        item
        for item in items
        if "feature" in item and item["median"] is not None and item["item"] not in by_item[item["item"]].id_units
    ]
    samples = [Sample(by_item[item["item"]], item["median"], item["rows"], item["stays"]) for item in unitless]
    for item, doubt in zip(unitless, find_unit_doubts(samples, staging.settled), strict=True):
        if doubt:
            item |= {"fault": MISFIT, "hint": f"{item['feature']} in {doubt.proposal or doubt.units[0]}?"}


def _reading(feature: Feature, item: Row) -> Row:
    """How to read one item in one unit."""
    unit = feature.id_units.get(item["item"], item["unit"])
    if (conversion := feature.conversion(unit or feature.unit)) is None:
        return {"fault": UNKNOWN_UNIT, "hint": f"{feature.id} is in {feature.unit}"}
    rescues = [feature.conversion(unit) for unit in [feature.unit, *feature.recognised] if feature.recognised]
    return dict(
        zip(("scale", "shift", "lowest", "highest", "rescues"), (*conversion, *feature.possible, rescues), strict=True)
    )


def _place_rows_without_a_stay(staging: Staging) -> None:
    """The stay under way at the time, the later one if two overlap; else one that begins within a day."""
    staging.db.execute(f"""
        CREATE TABLE placed AS
        SELECT m.patient, measured_at,
            arg_min(stay, (measured_at < admitted_at, abs(measured_at - admitted_at), stay)) AS stay
        FROM (SELECT DISTINCT patient, measured_at FROM measurements WHERE stay IS NULL) m
        JOIN kept_stays s ON s.patient = m.patient
            AND measured_at BETWEEN admitted_at - {DAY} AND coalesce(ended_at, measured_at)
        GROUP BY ALL
    """)
