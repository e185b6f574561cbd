"""Read formats whose columns have types of their own, such as Parquet and DataFrames, and write their cells as text."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wardgraph_cypher.errors import InputError
from wardgraph_etl.sources.table.folders import File, damaged, reading

_BYTES_A_BATCH = 50_000_000


def parquet_names(file: File) -> list[str]:
    """Return the names of a Parquet file's columns."""
    with _parquet_source(file) as source:
        return pq.read_schema(source).names


def parquet_batches(file: File, size: int) -> Iterator[pa.RecordBatch]:
    """Text is read as a dictionary and measured first, since one long note may be repeated on every row."""
    with _parquet_source(file) as source:
        texts = [field.name for field in pq.read_schema(source) if field.type in (pa.string(), pa.large_string())]
        with pq.ParquetFile(source, read_dictionary=texts) as parquet:
            for batch in parquet.iter_batches(size):
                words = [column.dictionary for column in batch.columns if pa.types.is_dictionary(column.type)]
                longest = [pc.max(pc.binary_length(own.cast(pa.large_string()))).as_py() or 0 for own in words]
                if max(longest, default=0) > csv.field_size_limit():
                    raise InputError(f"{file} has a cell over the limit of {csv.field_size_limit():,} bytes.")
                step = max(_BYTES_A_BATCH // (sum(longest) + 1), 1)
                yield from (batch.slice(start, step) for start in range(0, len(batch), step))


@contextmanager
def _parquet_source(file: File) -> Iterator[str | IO[bytes]]:
    with reading(file), file.source() as source:
        try:
            yield source
        except (pa.ArrowException, UnicodeError) as error:
            raise damaged(file, error) from None


def frame_table(frame: pd.DataFrame) -> pa.Table:
    """Return a frame's columns in Arrow."""
    columns = [_arrow_column(column) for _, column in frame.items()]
    return pa.table(columns, names=[str(label) for label in frame.columns])


def _arrow_column(column: pd.Series[Any]) -> pa.Array:
    # Python objects may be of mixed types, or times with different offsets.
    return pa.array(column.astype("string") if column.dtype == object else column, from_pandas=True)


def as_text(column: pa.Array) -> pa.Array:
    """Write a column as it would stand in a CSV file, with '' for a blank."""
    if pa.types.is_nested(column.type):
        column = pa.nulls(len(column))
    elif pa.types.is_duration(column.type):
        count = column.cast(pa.int64()).cast(pa.string())
        column = pc.binary_join_element_wise(count, column.type.unit, " ")
    elif pa.types.is_floating(column.type):
        # Arrow writes a large float with an exponent, and ids are floats in a column that has a blank.
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 1e15))
        digits = pc.if_else(whole, column, None).cast(pa.int64(), safe=False).cast(pa.string())
        column = pc.coalesce(digits, column.cast(pa.string()))
    return column.cast(pa.string()).fill_null("")
