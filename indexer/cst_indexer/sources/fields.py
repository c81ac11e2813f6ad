"""A column as the numbers, dates or text that it holds, in order."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cst_core.arrays import Ints
from cst_indexer.arrow import to_arrow, to_numpy
from cst_indexer.sources.notation import PERCENT, read_date, read_number

Kind = Literal["number", "date", "text", "list"]

_NO_VALUE = {
    *("", "-", "–", "—", "?", "na", "n/a", "nan", "nat", "none", "null", "inf", "-inf", "\\n", "0000-00-00"),
    *("#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!"),
}


@dataclass(frozen=True)
class Field:
    kind: Kind
    values: pa.Array  # every value there is, ascending: numbers, dates as ISO text in UTC, or text
    rows: Ints  # the document that has each
    notation: str = ""  # numbers: the decimal mark, then any `%`; dates: `dmy` or `mdy`, if that matters

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Field":
        import pyarrow.compute as pc

        from cst_indexer.reading.cells import column_of

        cells = column.combine_chunks()
        if pa.types.is_nested(cells.type):
            return cls._sorted("list", cells.flatten(), to_numpy(pc.list_parent_indices(cells)))
        rows = np.flatnonzero(to_numpy(cells.is_valid()))
        coded = cells.drop_null().dictionary_encode()
        distinct: list[str] = coded.dictionary.to_pylist()
        given = np.array([value.strip().lower() not in _NO_VALUE for value in distinct], bool)
        written = [value for value, is_given in zip(distinct, given, strict=True) if is_given]
        if not (typed := written and (_as_numbers(written) or _as_dates(written))):
            return cls._sorted("text", cells.drop_null(), rows)
        kind, notation, read = typed
        values = to_arrow(np.array(read)) if kind == "number" else column_of(read).cast(pa.string())
        codes = to_numpy(coded.indices)
        places = (np.cumsum(given) - 1)[codes[given[codes]]]
        return cls._sorted(kind, values.take(to_arrow(places)), rows[given[codes]], notation)

    @classmethod
    def _sorted(cls, kind: Kind, values: pa.Array, rows: np.ndarray, notation: str = "") -> "Field":
        import pyarrow.compute as pc

        order = pc.sort_indices(values)[: len(values) - values.null_count]
        return cls(kind, values.take(order), rows[to_numpy(order)].astype(np.int32), notation)

    def read(self, cell: str) -> str | float | None:
        """A cell in this field's notation, as `values` would hold it."""
        return _read(self.kind, self.notation, cell)

    def numbers(self, count: int) -> NDArray[np.float64]:
        """[count]: each document's number, or its date in days since 1970; NaN where it has none."""
        numbers = np.full(count, np.nan)
        if self.kind == "date":
            moments = np.array(self.values.to_pylist(), "datetime64[us]")
            numbers[self.rows] = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")
        elif self.kind == "number":
            numbers[self.rows] = to_numpy(self.values)
        return numbers

    def rows_where(self, operator: str, value: Any, through: Any = None) -> Ints:
        """The documents with a value that is `=`, `<`, `<=`, `>` or `>=` this one, or this range."""
        low = bisect_left(self.values, value, key=lambda cell: cell.as_py())
        high = bisect_right(self.values, through or value, key=lambda cell: cell.as_py())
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


_Typed = tuple[Kind, str, list[Any]]
"""A column's kind and notation, and its values."""


def _read(kind: Kind, notation: str, cell: str) -> str | float | None:
    if kind == "number":
        return read_number(cell, notation[:1] or ".") if cell.endswith(PERCENT) == ("%" in notation) else None
    if kind == "date":
        date = read_date(cell, notation != "mdy")
        return date and date.removesuffix("T00:00:00")
    return cell


def _readings(kind: Kind, notations: Sequence[str], cells: Sequence[str]) -> list[_Typed]:
    """The column in each notation that all of its cells follow."""
    readings = []
    for notation in notations:
        values = []
        for cell in cells:
            if (value := _read(kind, notation, cell)) is None:
                break
            values.append(value)
        else:
            readings.append((kind, notation, values))
    return readings


def _as_numbers(cells: Sequence[str]) -> _Typed | None:
    """`1.234` alone has a decimal point, and `$1,234` has none. `1,234` and `1.234 €` could be either."""
    unit, signs = "%" * cells[0].endswith(PERCENT), "".join(cells)
    marks = ".," if "," in signs or ("€" in signs and "." in signs) else "."
    readings = _readings("number", [mark + unit for mark in marks], cells)
    return readings[0] if len(readings) == 1 or (readings and re.search("[$£¥₩]", signs)) else None


def _as_dates(cells: Sequence[str]) -> _Typed | None:
    """`01/02/2024` is a date only if another cell shows whether the day comes first."""
    year_last = any(re.match(r"\d\d?[-/.] ?\d", cell) for cell in cells)
    readings = _readings("date", ["dmy", "mdy"] if year_last else [""], cells)
    return readings[0] if readings and readings[0][2] == readings[-1][2] else None
