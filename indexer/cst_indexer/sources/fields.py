"""A column typed for filtering, with its values in order."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from cst_core.arrays import Ints
from cst_indexer.arrow import to_arrow, to_numpy

Kind = Literal["number", "date", "text", "list"]

# A leading zero or more than 15 digits marks a code. `1,234` stays text: its comma may be a decimal one.
_NUMBER = re.compile(
    r"[-+]?[$£¥₩€]? ?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+|[1-9]\d{0,2}(,\d{3})+\.\d+|\d(\.\d+)?[eE][-+]?\d\d?)"
    r"|-?[$£¥₩] ?[1-9]\d{0,2}(,\d{3})+",
    re.ASCII,
)
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].*)?)?")
_NO_VALUE = {"", "-", "na", "n/a", "nan", "none", "null"}


def number_of(text: str) -> float | None:
    """The number that a cell such as `12.5` or `$1,299.00` stands for."""
    return float(re.sub("[$£¥₩€, ]", "", text)) if _NUMBER.fullmatch(text.strip()) else None


@dataclass(frozen=True)
class Field:
    kind: Kind
    values: pa.Array  # every value there is, ascending: numbers in a numeric field, else text
    rows: Ints  # the document that has each

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Field":
        import pyarrow.compute as pc

        cells = column.combine_chunks()
        if pa.types.is_nested(cells.type):
            return cls._sorted("list", cells.flatten(), to_numpy(pc.list_parent_indices(cells)))
        rows = np.flatnonzero(to_numpy(cells.is_valid()))
        coded = cells.drop_null().dictionary_encode()
        distinct: list[str] = coded.dictionary.to_pylist()
        given = np.array([value.strip().lower() not in _NO_VALUE for value in distinct], bool)
        values = [value for value, is_given in zip(distinct, given, strict=True) if is_given]
        codes = to_numpy(coded.indices)
        if values and all(number_of(value) is not None for value in values):
            numbers = np.array([number_of(value) for value in distinct], float)[codes]
            return cls._sorted("number", to_arrow(numbers[given[codes]]), rows[given[codes]])
        if values and all(map(_DATE.fullmatch, values)):
            rows = rows[given[codes]]
            return cls._sorted("date", cells.take(to_arrow(rows)), rows)
        return cls._sorted("text", cells.drop_null(), rows)

    @classmethod
    def _sorted(cls, kind: Kind, values: pa.Array, rows: np.ndarray) -> "Field":
        import pyarrow.compute as pc

        order = pc.sort_indices(values)[: len(values) - values.null_count]
        return cls(kind, values.take(order), rows[to_numpy(order)].astype(np.int32))

    def rows_where(self, operator: str, value: Any) -> Ints:
        """The documents with a value that is `=`, `<`, `<=`, `>` or `>=` this one."""
        low, high = (
            find(self.values, value, key=lambda cell: cell.as_py()) for find in (bisect_left, bisect_right)
        )
        start, stop = {
            "=": (low, high),
            "<": (0, low),
            "<=": (0, high),
            ">": (high, None),
            ">=": (low, None),
        }[operator]
        return self.rows[start:stop]

    def groups(self) -> dict[Any, Ints]:
        """The documents of each value."""
        coded = self.values.dictionary_encode()
        edges = np.flatnonzero(np.diff(to_numpy(coded.indices))) + 1
        return dict(zip(coded.dictionary.to_pylist(), np.split(self.rows, edges), strict=False))
