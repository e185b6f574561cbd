"""Stage the receipts of one load again, and write them as that load would have."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from wardgraph_cypher.graph import Graph, Row
from wardgraph_cypher.keys import key_prefix
from wardgraph_etl.catalogue import Catalogue
from wardgraph_etl.cleaning.stays import clean_stays
from wardgraph_etl.datasets import Dataset
from wardgraph_etl.staging import Staging, staging_area
from wardgraph_etl.writing.loads import write_load
from wardgraph_etl.writing.receipts import UNTRACED, Content, Delivery, Receipt, Values, pack_facts


def replay(
    graph: Graph, dataset: Dataset, catalogue: Catalogue, delivery: Delivery, receipts: dict[str, list[Receipt]]
) -> int:
    """Write one load's receipts, which are by stay id, and return how many values it corrected."""
    by_source_id = {stay.removeprefix(key_prefix(dataset.id)): own for stay, own in receipts.items()}
    with staging_area(catalogue) as staging:
        _stage_facts(staging, by_source_id)
        clean_stays(graph, staging, dataset.id)
        # Untraced data was stored by several loads, and some of it may have come before its stay's end was known.
        _keep_values(staging, by_source_id, until_the_end=delivery.run != UNTRACED)
        _, corrected = write_load(graph, staging, dataset, delivery)
    return corrected


def anchored(receipts: list[Receipt], stored: Content | None) -> list[Receipt]:
    """See that a stay's first load makes the stay.

    Other files may have given values to a stay that only a faulty reading made. Those values must last, so the stay
    takes its patient and admission from any receipt that has them, or else keeps those that are `stored`.
    """
    if stored is None or not receipts:
        return receipts
    first_load = [receipt for receipt in receipts if receipt.delivery == receipts[0].delivery]
    if any(r.given("stays", "admitted_at") or r.given("measurements", "measured_at") for r in first_load):
        return receipts
    [stay] = stored.facts["stays"]
    anchor = {
        column: next((value for receipt in receipts for value in receipt.given("stays", column)), stay[column])
        for column in ("patient", "admitted_at", "icu_recorded")
    }
    return [replace(receipts[0], facts=pack_facts({"stays": [anchor]}), values=b""), *receipts]


def _stage_facts(staging: Staging, receipts: dict[str, list[Receipt]]) -> None:
    # A row with no time mentions a stay that has only values, so that cleaning looks the stay up.
    tables: dict[str, list[Row]] = defaultdict(list, measurements=[{"stay": stay} for stay in receipts])
    for stay, own in receipts.items():
        for receipt in own:
            for table, rows in receipt.read_facts().items():
                tables[table] += [row | {"stay": stay, "file": receipt.file} for row in rows]
    for table, rows in tables.items():
        schema = staging.db.table(table).limit(0).to_arrow_table().schema
        staging.db.from_arrow(pa.Table.from_pylist(rows, schema)).insert_into(table)


def _keep_values(staging: Staging, receipts: dict[str, list[Receipt]], until_the_end: bool) -> None:
    """Create `kept_values`. A receipt's values are clean, but for repeats and for their stay's end."""
    owners = [stay for stay, own in receipts.items() for _ in own]
    parts = [Values.unpack(receipt.values) for own in receipts.values() for receipt in own]
    values = Values(*map(np.concatenate, zip(*parts, strict=True)))
    numbers = {feature: number for number, feature in enumerate(staging.catalogue)}
    given = pd.DataFrame(
        {
            "stay": pd.array(np.repeat(owners, [len(part.value) for part in parts]), "string"),
            "feature_number": np.array([numbers[feature] for feature in values.feature], np.int32),
            "measured_at": values.measured_at,
            "known_at": values.known_at,
            "value": values.value,
        }
    )
    staging.db.register("given", given).execute(
        """
        CREATE TABLE kept_values AS
        SELECT DISTINCT number AS stay_number, feature_number, measured_at, known_at, value
        FROM given JOIN kept_stays USING (stay) WHERE NOT ? OR ended_at IS NULL OR measured_at <= ended_at ORDER BY ALL
        """,
        [until_the_end],
    )
