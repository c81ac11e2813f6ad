"""Links that came from Python, which have no file and so are kept with the index."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cst_indexer.arrow import rows_in, to_arrow, to_numpy
from cst_indexer.reading.cells import string_array

_ENDS = ("source", "id"), ("other_source", "other_id")
_SCHEMA = pa.schema(
    [*((name, pa.large_string()) for end in _ENDS for name in end), ("label", pa.int64())], {"cst": "links"}
)


def is_kept(data: object) -> bool:
    return isinstance(data, pa.Table) and data.schema.equals(_SCHEMA, check_metadata=True)


def kept_table(verdicts: NDArray[np.int64], ids: Mapping[str, pa.Array]) -> pa.Table:
    """Verdicts, [links, 5] as source, document, later source, its document and label, by name and id."""
    names, starts = string_array([*ids]), np.cumsum([0, *map(len, ids.values())])
    every_id = pa.chunked_array([each.cast(pa.large_string()) for each in ids.values()])
    columns = []
    for sources, rows in verdicts[:, :2].T, verdicts[:, 2:4].T:
        columns += [names.take(to_arrow(sources)), every_id.take(to_arrow(starts[sources] + rows))]
    return pa.Table.from_arrays([*columns, to_arrow(verdicts[:, 4])], schema=_SCHEMA)


def kept_verdicts(table: pa.Table, ids: Mapping[str, pa.Array]) -> NDArray[np.int64]:
    """The reverse, for the links whose documents are still there."""
    columns = []
    for source, document in _ENDS:
        sources = rows_in(string_array([*ids]), table[source])
        rows = np.stack([rows_in(known, table[document]) for known in ids.values()])
        columns += [sources, rows[sources, np.arange(len(table))]]
    verdicts = np.column_stack([*columns, to_numpy(table["label"])])
    return verdicts[(verdicts[:, :4] >= 0).all(axis=1)]


def merged(links: Sequence[pa.Table | str]) -> tuple[pa.Table | str, ...]:
    """Each run of tables as one, with each pair's last label, so that repeated updates add nothing."""
    joined: list[pa.Table | str] = []
    for is_table, run in groupby((each for each in links if len(each)), is_kept):
        parts = [*run]
        joined += [_latest(pa.concat_tables(parts))] if is_table else parts
    return tuple(joined)


def _latest(table: pa.Table) -> pa.Table:
    pairs = zip(*(column.to_pylist() for column in table.columns[:4]), strict=True)
    last = {pair: row for row, pair in enumerate(pairs)}
    return table.take(to_arrow(np.array([*last.values()]))).combine_chunks()
