"""Results as columns. A long result is a series of tables with the same columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np
import pyarrow as pa

from cst_core.arrays import Ints
from cst_query.output.text import as_text

_ROWS = 2**16


@dataclass(frozen=True)
class Column:
    """A value that recurs is held once, so that it is fetched and escaped once."""

    values: list[Any] | np.ndarray  # an array holds numbers or truth values, with NaN for none
    codes: Ints | None = None  # [rows]: each row's place in `values`, if they are not simply in order

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def cells(self) -> list[Any]:
        if isinstance(self.values, np.ndarray):
            return list(np.where(np.isnan(self.values), np.array(None), self.values).tolist())
        return self.by_row(self.values)

    def by_row(self, per_value: list[Any]) -> list[Any]:
        return per_value if self.codes is None else np.fromiter(per_value, object)[self.codes].tolist()

    def to_arrow(self) -> pa.Array:
        typed = self._typed()
        return typed if self.codes is None else typed.take(self.codes)

    def _typed(self) -> pa.Array:
        if isinstance(self.values, np.ndarray):
            return pa.array(self.values, from_pandas=True)
        given = [value for value in self.values if value is not None]
        if given and not any(isinstance(value, str) for value in given):
            return pa.array(self.values)
        return pa.array([value if value is None else as_text(value) for value in self.values], pa.string())


@dataclass(frozen=True)
class ResultTable:
    columns: dict[str, Column]

    @classmethod
    def of(cls, columns: Iterable[tuple[str, Column]]) -> "ResultTable":
        """A second column called `score` becomes `score_2`."""
        named: dict[str, Column] = {}
        for name, column in columns:
            others = (other for number in count(2) if (other := f"{name}_{number}") not in named)
            named[next(others) if name in named else name] = column
        return cls(named)

    @classmethod
    def of_rows(cls, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> "ResultTable":
        return cls.of((name, Column([row[place] for row in rows])) for place, name in enumerate(names))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        return zip(*(column.cells() for column in self.columns.values()), strict=True)

    def to_arrow(self) -> pa.Table:
        return pa.table({name: column.to_arrow() for name, column in self.columns.items()})


def tables_of(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[ResultTable]:
    """At least one table, for its names. A cell is text, a number, a truth value, a list or None."""
    remaining = iter(rows)
    yield ResultTable.of_rows(names, [*islice(remaining, _ROWS)])
    while batch := [*islice(remaining, _ROWS)]:
        yield ResultTable.of_rows(names, batch)
