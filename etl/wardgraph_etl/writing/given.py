"""Draw up the receipts of a load from its staging tables."""

import hashlib
from collections.abc import Iterator
from itertools import pairwise

import duckdb
import numpy as np
import pyarrow as pa

from wardgraph_cypher.keys import key_prefix
from wardgraph_etl.staging import MAPPING_INPUT, TABLES, Source, Staging
from wardgraph_etl.writing.receipts import ALL_FILES, Delivery, Receipt, Values
from wardgraph_etl.writing.series import whole_stays

_FACT_TABLES = [table for table in TABLES if table != "measurements"]
_BATCH = 1_000
# The inputs of a table load that are not files.
FILE_NAMES = "(file names)"
_AFTER_THE_END = "after the stay ended"


def file_keys(inputs: dict[str, str]) -> dict[str, str]:
    """Give each of a load's files, by name, a short key by which it is known again.

    A file keeps its key when it is renamed, unless its name says whose rows it holds.
    """
    names_are_ids = FILE_NAMES in inputs
    return {
        name: hashlib.sha256((digest + (name if names_are_ids else "")).encode()).hexdigest()[:16]
        for name, digest in inputs.items()
        if name not in (MAPPING_INPUT, FILE_NAMES)
    }


def input_of(sheet: str | None, keys: dict[str, str]) -> str | None:
    """Return the key of the file that staged rows name. A workbook's rows name `workbook#sheet`."""
    name = sheet or ""
    while name not in keys and "#" in name:
        name = name.rpartition("#")[0]
    return keys.get(name)


class Given:
    """What each file of a load gives each stay. Make this before cleaning, which merges the stays' rows.

    A user's tables may come again in any grouping, so each has receipts of its own, and `by_file` is true. The files
    of any other source are only read together. `joint_files` are tables whose outcomes or ages may have been worked out
    from one another's rows.
    """

    def __init__(self, staging: Staging, source: Source, dataset: str) -> None:
        self._staging = staging
        self._prefix = key_prefix(dataset)
        keys = file_keys(staging.inputs)
        self.files = sorted(set(keys.values()))
        owners = {sheet: input_of(sheet, keys) for sheet in self._sheets()} if source.mapping else {}
        self.by_file = bool(owners) and None not in owners.values()
        # A part is a file that has receipts. Its number is its position, as the first row for a stay is the one kept.
        self._parts = list(dict.fromkeys(filter(None, owners.values()))) if self.by_file else [ALL_FILES]
        if self.by_file:
            numbers = {key: number for number, key in enumerate(self._parts)}
            parts = pa.table({"file": list(owners), "part": [numbers[key or ""] for key in owners.values()]})
            staging.db.from_arrow(parts).create("file_parts")
        self.joint_files = self._joint_files() if self.by_file else []
        self._note_facts()

    def receipts(self, delivery: Delivery) -> Iterator[tuple[str, list[Receipt]]]:
        """After cleaning, yield the id and the receipts of every kept stay, in order of number."""
        values = self._packed_values()
        waiting = next(values, None)
        stays = self._staging.db.cursor().sql("""
            SELECT stay, number, list(part) FILTER (part NOT NULL) AS parts, list(facts) FILTER (part NOT NULL) AS facts
            FROM kept_stays LEFT JOIN given_facts USING (stay) GROUP BY stay, number ORDER BY number
        """)
        for batch in stays.to_arrow_reader(_BATCH):
            for row in batch.to_pylist():
                facts = dict(zip(row["parts"] or [], row["facts"] or [], strict=True))
                packed = {}
                while waiting and waiting[0] == row["number"]:
                    packed[waiting[1]] = waiting[2]
                    waiting = next(values, None)
                receipts = [
                    Receipt(delivery, self._parts[part], part, facts.get(part, "{}"), packed.get(part, b""))
                    for part in sorted(facts.keys() | packed.keys())
                ]
                yield self._prefix + row["stay"], receipts

    def files_by_patient(self) -> frozenset[str]:
        """Give the files with values that name only a patient. Those find a stay only among the load's own stays."""
        rows = "SELECT DISTINCT file FROM measurements WHERE stay IS NULL AND patient NOT NULL"
        found = self._staging.rows(f"SELECT part FROM {self._numbered(rows)}") if self.by_file else []
        return frozenset(self._parts[row["part"]] for row in found)

    def _sheets(self) -> list[str]:
        """List the names that rows give for their files, with those that describe stays first and in order."""
        others = " UNION ".join(f"SELECT DISTINCT file, NULL FROM {table}" for table in TABLES)
        rows = self._staging.rows(f"""
            SELECT file FROM (SELECT file, min(rowid) AS first FROM stays GROUP BY file UNION ALL ({others}))
            GROUP BY file ORDER BY min(first) NULLS LAST, file
        """)
        return [row["file"] for row in rows]

    def _joint_files(self) -> list[str]:
        rows = """
            SELECT stay, file, 'outcome' AS fact FROM outcomes WHERE stay NOT NULL
            UNION SELECT stay, file, 'age' FROM stays WHERE stay NOT NULL AND age NOT NULL
        """
        shared = self._staging.rows(f"""
            SELECT DISTINCT part FROM {self._numbered(rows)}
            QUALIFY count(DISTINCT part) OVER (PARTITION BY stay, fact) > 1
        """)
        return sorted(self._parts[row["part"]] for row in shared)

    def _numbered(self, query: str) -> str:
        """SQL for the rows of a query, with the `part` of each one's `file`."""
        return f"({query}) JOIN file_parts USING (file)" if self.by_file else f"(SELECT *, 0 AS part FROM ({query}))"

    def _note_facts(self) -> None:
        """Create `given_facts`. Of the measurements it has only the first time, which may stand for an admission."""
        queries = [
            f"""
            SELECT stay, file, '{table}' AS name, rowid AS place,
                json_merge_patch('{{}}', to_json(struct_pack(*COLUMNS(* EXCLUDE (stay, file, line, reason))))) AS row
            FROM {table} WHERE reason IS NULL"""
            for table in _FACT_TABLES
        ]
        queries.append("""
            SELECT stay, file, 'measurements', 0, json_object('measured_at', min(measured_at)) FROM measurements
            WHERE stay IN (SELECT stay FROM stays WHERE reason IS NULL AND admitted_at IS NULL) GROUP BY stay, file""")
        self._staging.db.execute(f"""
            CREATE TABLE given_facts AS
            SELECT stay, part,
                '{{' || string_agg('"' || name || '":[' || rows || ']', ',' ORDER BY name) || '}}' AS facts
            FROM (
                SELECT stay, part, name, string_agg(row, ',' ORDER BY place, row) AS rows
                FROM {self._numbered(" UNION ALL ".join(queries))} GROUP BY stay, part, name
            ) GROUP BY stay, part
        """)

    def _packed_values(self) -> Iterator[tuple[int, int, bytes]]:
        """Yield a stay's number, a part's number and their values, in that order."""
        features = np.array(list(self._staging.catalogue), object)
        # A connection can stream only one result at a time.
        db = self._staging.db.cursor()
        for batch in whole_stays(db.sql(self._values_query(db))):
            stays = batch["stay_number"].to_numpy()
            parts = batch["part"].to_numpy()
            values = Values(
                features[batch["feature_number"].to_numpy()],
                batch["measured_at"].to_numpy(),
                batch["known_at"].to_numpy(),
                batch["value"].to_numpy(),
            )
            starts = np.flatnonzero((np.diff(stays, prepend=-1) != 0) | (np.diff(parts, prepend=-1) != 0))
            for start, end in pairwise([*starts, len(batch)]):
                yield int(stays[start]), int(parts[start]), values.where(slice(start, end)).pack()

    def _values_query(self, db: duckdb.DuckDBPyConnection) -> str:
        """SQL for the kept values, and for those that only another file or a stay's end kept out of the graph."""
        key = "stay_number, feature_number, measured_at, known_at"
        columns = "stay_number, part, feature_number, measured_at, known_at, value"
        kept = f"SELECT {columns} FROM {self._numbered('FROM kept_values')}"
        if self.by_file and db.sql("FROM kept_values ANTI JOIN file_parts USING (file) LIMIT 1").fetchall():
            kept = f"FROM ({kept} UNION ALL SELECT {columns} FROM ({self._derived_query()}))"
        conditions = []
        if db.sql(f"FROM fates WHERE reason = '{_AFTER_THE_END}' LIMIT 1").fetchall():
            conditions.append(f"verdict = '{_AFTER_THE_END}'")
        if len(self._parts) > 1 and db.sql("FROM repeats LIMIT 1").fetchall():
            conditions.append("verdict IS NULL AND (file, line) IN (SELECT (file, line) FROM repeats)")
        if not conditions:
            # `kept_values` is in order already.
            return kept if not self.by_file else f"{kept} ORDER BY ALL"
        spare = f"SELECT {key}, converted AS value, file FROM judged WHERE {' OR '.join(conditions)}"
        return f"""
            WITH spare AS (SELECT {columns} FROM {self._numbered(spare)} EXCEPT {kept})
            FROM ({kept} UNION ALL FROM spare) ORDER BY ALL
        """

    def _derived_query(self) -> str:
        """SQL for the values that cleaning added, such as a total, each with the part of the values it came from.

        Those have the same stay and time, and their feature is its own or, like `gcs_eye`, starts with it.
        """
        feature_ids = str(list(self._staging.catalogue))
        return f"""
            SELECT added.stay_number, added.feature_number, added.measured_at, added.known_at, added.value,
                coalesce(min(own.part), 0) AS part
            FROM (FROM kept_values ANTI JOIN file_parts USING (file)) added
            LEFT JOIN (FROM {self._numbered("FROM kept_values")}) own
                ON own.stay_number = added.stay_number AND own.measured_at = added.measured_at
                AND starts_with({feature_ids}[own.feature_number + 1], {feature_ids}[added.feature_number + 1])
            GROUP BY ALL
        """
