"""Anyone's own tables: CSV, TSV, Excel, Parquet or DataFrames, long or wide. docs/tables.md is the manual."""

from wardgraph_etl.sources.table.cells import read_columns
from wardgraph_etl.sources.table.mapping import Mapping, read_mapping
from wardgraph_etl.sources.table.opening import Tables
from wardgraph_etl.sources.table.source import table

__all__ = ["Mapping", "Tables", "read_columns", "read_mapping", "table"]
