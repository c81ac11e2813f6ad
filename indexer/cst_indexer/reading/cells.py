"""Python values as Arrow text columns.

`pa.array` imports pandas where it is installed, which takes longer than reading most files, and its
batches would have to be copied to be joined. So columns are laid out here.
"""

import json
from array import array
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cst_indexer.arrow import to_arrow

TEXT_LIST = pa.list_(pa.string())
SEQUENCES = (list, tuple, set, frozenset, np.ndarray)


class Integer(str):
    """A JSON integer, as it was typed."""


def cell_text(value: Any) -> str:
    """A value as a person would type it. A missing value is empty."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        # Spreadsheets, and frames with gaps, keep whole numbers as floats.
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


class ColumnBuilder:
    """A column that grows in one buffer, so that its text is never held twice."""

    def __init__(self) -> None:
        self._text = bytearray()
        self._lengths = array("q")  # [items]: bytes in each piece of text that is not empty
        self._counts = array("i")  # [rows]: items in each cell
        self._has_lists = False
        self._types: set[type] = set()

    @property
    def has_only_integers(self) -> bool:
        return all(issubclass(kind, int | np.integer | Integer) and kind is not bool for kind in self._types)

    def pad_to(self, rows: int) -> None:
        self._counts.frombytes(bytes(self._counts.itemsize * (rows - len(self._counts))))

    def extend(self, values: Sequence[Any]) -> None:
        types = set(map(type, values)) - {type(None)}
        self._types |= types
        if types <= {str, Integer}:
            self._counts.extend(map(bool, values))
            self._add_items(values)
            return
        for value in values:
            is_list = isinstance(value, SEQUENCES)
            self._has_lists |= is_list
            items = [text for text in map(cell_text, value if is_list else [value]) if text]
            self._counts.append(len(items))
            self._add_items(items)

    def _add_items(self, items: Sequence[str | None]) -> None:
        # JSON can hold half an emoji, which UTF-8 cannot.
        encoded = [item.encode("utf-8", "replace") for item in items if item]
        self._lengths.extend(map(len, encoded))
        self._text += b"".join(encoded)

    def finish(self) -> pa.Array:
        """Text that is null where it is empty, or lists of text if any cell was a list."""
        item_starts = _starts(self._lengths)
        first_items = _starts(self._counts)
        text = pa.py_buffer(self._text)
        if self._has_lists:
            items = pa.LargeStringArray.from_buffers(len(self._lengths), pa.py_buffer(item_starts), text)
            return pa.ListArray.from_arrays(to_arrow(first_items.astype(np.int32)), items.cast(pa.string()))
        filled = np.packbits(self._counts, bitorder="little")
        starts = pa.py_buffer(item_starts[first_items])
        return pa.LargeStringArray.from_buffers(len(self._counts), starts, text, pa.py_buffer(filled))


def _starts(lengths: "array[int]") -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def column_of(values: Sequence[Any]) -> pa.Array:
    builder = ColumnBuilder()
    builder.extend(values)
    return builder.finish()


def string_array(texts: Sequence[str]) -> pa.Array:
    """`pa.array(texts, pa.large_string())`, without the import of pandas."""
    return nulls_as_empty(column_of(texts))


def nulls_as_empty(column: pa.Array) -> pa.Array:
    """The same buffers without their null mask. For columns from a builder, whose nulls take no room."""
    _, starts, text = column.buffers()
    return pa.LargeStringArray.from_buffers(len(column), starts, text, offset=column.offset)


def trimmed(column: pa.Array) -> pa.Array:
    """Text without the space around it, and null where nothing else is left."""
    text = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.binary_length(text).cast(pa.bool_()), text, pa.nulls(len(text), text.type))


def is_list(column: pa.Array) -> bool:
    return bool(pa.types.is_list(column.type))


def first_true(mask: pa.Array) -> int | None:
    rows = pc.indices_nonzero(mask)
    return rows[0].as_py() if len(rows) else None
