"""Add up the urine that a source charts for one time under several items, such as two drains.

Only a source's own ids are added up. Rows that name the feature are totals already, as in an export.
"""

import pyarrow as pa

from wardgraph_etl.catalogue import Feature
from wardgraph_etl.charting import CHARTING
from wardgraph_etl.cleaning.occasions import gather_occasions
from wardgraph_etl.staging import ON_THE_STAY, Staging

_UNITS = pa.schema({"item": pa.string(), "unit": pa.string(), "scale": pa.float64()})


def sum_urine(staging: Staging, source: str) -> None:
    """Replace the volumes of each time by their sum. A volume that is reported later gives a new sum from then on."""
    if (feature := staging.catalogue.get("urine_output")) is None:
        return
    irrigation = CHARTING["irrigation"].get(source, {})
    if not gather_occasions(staging, "urine_rows", [*feature.ids.get(source, []), *irrigation.values()]):
        return
    _read_volumes(staging, feature, irrigation)
    _net_irrigation(staging)
    _sum_volumes(staging, feature)


def _read_volumes(staging: Staging, feature: Feature, irrigation: dict[str, str]) -> None:
    """Create `volumes`, in the feature's unit. A row that cannot be a volume is left for cleaning to judge."""
    units = staging.rows("SELECT DISTINCT item, unit FROM urine_rows")
    for row in units:
        unit = feature.id_units.get(row["item"], row["unit"]) or feature.unit
        conversion = feature.conversion(unit)
        row["scale"] = conversion[0] if conversion else None
    staging.db.register("urine_units", pa.Table.from_pylist(units, _UNITS))
    lowest, highest = feature.possible
    staging.db.execute(
        """
        CREATE TEMP TABLE volumes AS
        SELECT row, occasion, known_at, file, line,
            coalesce(r.item IN ($instilled, $drained), false) AS is_irrigation,
            coalesce(r.item = $instilled, false) AS is_instilled,
            if(is_irrigation, 'irrigation', concat(r.item, '/', label)) AS drain,
            if(is_instilled, -abs(value), value) * scale AS volume,
            row_number() OVER (PARTITION BY occasion, r.item, label, known_at, value ORDER BY row) > 1 AS is_repeat
        FROM urine_rows r JOIN urine_units u ON u.item = r.item AND u.unit IS NOT DISTINCT FROM r.unit
        WHERE if(is_irrigation, isfinite(volume), volume BETWEEN $lowest AND $highest)
        """,
        {
            "instilled": irrigation.get("instilled"),
            "drained": irrigation.get("drained"),
            "lowest": lowest,
            "highest": highest,
        },
    )
    # Beside a sum, a repeat of one of its parts would pass for a rival value.
    staging.reject("measurements", "repeats another row", "rowid IN (SELECT row FROM volumes WHERE is_repeat)")
    staging.db.execute("DELETE FROM volumes WHERE is_repeat")


def _net_irrigation(staging: Staging) -> None:
    """Keep irrigation only where it shows a volume of urine: what was drained, less what was instilled at that time."""
    staging.db.execute("""
        CREATE TEMP TABLE irrigations AS
        SELECT occasion, max(known_at) AS known_at FROM volumes WHERE is_irrigation
        GROUP BY occasion HAVING bool_or(is_instilled) AND bool_or(NOT is_instilled) AND sum(volume) >= 0;

        UPDATE volumes v SET known_at = i.known_at FROM irrigations i WHERE v.is_irrigation AND v.occasion = i.occasion
    """)
    unmatched = "FROM volumes WHERE is_irrigation AND occasion NOT IN (SELECT occasion FROM irrigations)"
    staging.reject(
        "measurements", "bladder irrigation that shows no volume of urine", f"rowid IN (SELECT row {unmatched})"
    )
    staging.db.execute(f"DELETE {unmatched}")


def _sum_volumes(staging: Staging, feature: Feature) -> None:
    """Put each sum in one of its rows. The others count as stored, since the sum holds them."""
    staging.db.execute("""
        DELETE FROM volumes WHERE occasion IN (SELECT occasion FROM volumes GROUP BY occasion HAVING count(*) = 1);

        INSERT INTO notes SELECT 'measurements', 'urine, added to the other volumes of its time', file, line
        FROM volumes;

        -- A later report for one drain replaces the earlier one, so it changes the sum by their difference.
        CREATE TEMP TABLE urine_sums AS
        WITH changes AS (
            SELECT occasion, known_at, min(row) AS row,
                sum(volume) - lag(sum(volume), 1, 0) OVER (PARTITION BY occasion, drain ORDER BY known_at) AS change
            FROM volumes GROUP BY occasion, drain, known_at
        )
        SELECT min(row) AS row, known_at,
            round(sum(sum(change)) OVER (PARTITION BY occasion ORDER BY known_at), 6) AS total
        FROM changes GROUP BY occasion, known_at
    """)
    staging.reject("measurements", ON_THE_STAY, "rowid IN (SELECT row FROM volumes EXCEPT SELECT row FROM urine_sums)")
    staging.db.execute(
        """
        UPDATE measurements m SET item = ?, unit = ?, value = total, known_at = s.known_at
        FROM urine_sums s WHERE m.rowid = s.row
        """,
        [feature.id, feature.unit],
    )
