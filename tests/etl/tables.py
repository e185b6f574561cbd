"""Small tables, written in a test and read as far as the staging tables."""

from pathlib import Path

import pytest

from wardgraph_cypher.errors import ListedError
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.sources.table import read_mapping, table
from wardgraph_etl.staging import TABLES, staging_area

CATALOGUE = read_catalogue()


def save(text, name="t.csv"):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def stage(tables, mapping=None, zone="UTC", **rule):
    """A function from a staging table and some of its columns to the sorted rows."""
    source = table(tables, "d", read_mapping({"files": {"*": rule}} if rule else mapping, None, zone), CATALOGUE)
    with staging_area(dict(CATALOGUE)) as staging:
        source.stage(staging)
        found = {name: staging.db.sql(f"FROM {name}").to_arrow_table() for name in (*TABLES, "notes")}

    def rows(name, columns):
        chosen = found[name].select(columns.split()).to_pydict().values()
        return sorted(zip(*chosen, strict=True), key=lambda row: [(cell is None, cell) for cell in row])

    rows.source, rows.inputs, rows.catalogue = source, staging.inputs, staging.catalogue
    return rows


def kept(rows, name, columns):
    """The different rows of a staging table that have no reason to be dropped."""
    return list(dict.fromkeys(row[:-1] for row in rows(name, f"{columns} reason") if row[-1] is None))


def questions(tables, mapping=None, **options):
    with pytest.raises(ListedError) as raised:
        stage(tables, mapping, **options)
    return raised.value.lines[1:-1]
