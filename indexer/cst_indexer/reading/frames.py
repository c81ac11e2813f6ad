"""Typed columns: Parquet files, and pandas, polars or Arrow frames."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from cst_indexer.batches import BATCH_ROWS
from cst_indexer.errors import InputError
from cst_indexer.reading.table import Table, TableBuilder, column_names


def read_parquet(origin: str, content: Any) -> Table:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(content)
        return _read_batches(origin, file.schema_arrow, file.iter_batches(BATCH_ROWS))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{origin}: the Parquet file is cut short or damaged ({error}).") from error


def read_arrow(origin: str, frame: Any) -> Table:
    """Any frame that exports an Arrow stream."""
    stream = pa.RecordBatchReader.from_stream(frame)
    slices = (batch.slice(row, BATCH_ROWS) for batch in stream for row in range(0, len(batch), BATCH_ROWS))
    return _read_batches(origin, stream.schema, slices)


def read_pandas(origin: str, frame: Any) -> Table:
    """Not by way of Arrow, which refuses a column that mixes numbers and text."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = column_names(map(str, frame.columns))
    builder = TableBuilder(origin, "row", names)
    for start in range(0, len(frame), 16 * BATCH_ROWS):
        rows = frame.iloc[start : start + 16 * BATCH_ROWS]
        values = (cells.astype(object).where(cells.notna(), None).tolist() for _, cells in rows.items())
        builder.add(range(start + 1, start + 1 + len(rows)), zip(names, values, strict=True))
    return builder.finish()


def _read_batches(origin: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Table:
    ranges = _index_ranges(schema)
    names = column_names([*ranges, *schema.names])
    builder = TableBuilder(origin, "row", names)
    start = 0
    for batch in batches:
        stop = start + len(batch)
        columns = [*(index[start:stop] for index in ranges.values()), *map(_values, batch.columns)]
        builder.add(range(start + 1, stop + 1), zip(names, columns, strict=True))
        start = stop
    if any(len(index) != start for index in ranges.values()):
        raise InputError(
            f"{origin}: its pandas index no longer fits its rows. Call reset_index() before saving."
        )
    return builder.finish()


def _index_ranges(schema: pa.Schema) -> dict[str, range]:
    """pandas stores a named index of evenly spaced integers as a note, in place of a column."""
    return {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index["name"] not in (None, *schema.names)
    }


def _values(column: pa.Array) -> Any:
    if column.type == pa.float32():  # widened as it is, 0.1 would become 0.10000000149
        column = column.cast(pa.string()).cast(pa.float64())
    return column.to_pylist()
