"""Between Arrow and numpy. Arrow's own conversions import pandas, which takes longer than a search."""

import numpy as np
import pyarrow as pa

from cst_core.arrays import Ints


def to_numpy(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A column of numbers or truth values without nulls."""
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def to_arrow(numbers: np.ndarray) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def rows_in(ids: pa.Array | pa.ChunkedArray, wanted: pa.Array | pa.ChunkedArray) -> Ints:
    """The row of each wanted id, or -1."""
    import pyarrow.compute as pc

    found = pc.index_in(wanted.cast(ids.type), ids)
    return to_numpy(found.fill_null(to_arrow(np.array([-1], np.int32))[0]))
