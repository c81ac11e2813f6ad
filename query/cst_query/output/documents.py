"""What an index holds of its documents, as columns of a result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cst_core.arrays import Ints
from cst_indexer.arrow import to_numpy
from cst_indexer.errors import InputError
from cst_indexer.sources.source import Source
from cst_query.output.frames import Tabular
from cst_query.output.tables import Column, ResultTable

_ALWAYS = ("id", "title", "text")


@dataclass(frozen=True, kw_only=True)
class _DocumentColumn(Column):
    """As it was typed in a text format; by its field's type in the others."""

    source: Source
    name: str
    rows: Ints  # [values]

    def _typed(self) -> pa.Array:
        field = self.source.fields.get(self.name)
        if field is None or field.kind != "number":
            listed = field is not None and field.kind == "list"
            return pa.array(self.values, pa.list_(pa.string()) if listed else pa.string())
        numbers, given = np.full(len(self.source), np.nan), to_numpy(field.values)
        numbers[field.rows] = given
        whole = (given == given.round()).all() and (abs(given) < 2**53).all()
        return pa.array(numbers[self.rows], from_pandas=True).cast(pa.int64() if whole else pa.float64())


@dataclass(frozen=True, repr=False)
class DocumentList(Tabular):
    """Some documents of one or more sources: `source`, `id`, `title`, then the other columns named."""

    sides: Sequence[tuple[Source, Ints]]
    names: Sequence[str]

    def __len__(self) -> int:
        return sum(len(rows) for _, rows in self.sides)

    def __repr__(self) -> str:
        return f"DocumentList({ {source.name: len(rows) for source, rows in self.sides} })"

    def table(self) -> ResultTable:
        columns = [("source", Column([source.name for source, rows in self.sides for _ in rows]))]
        for name in dict.fromkeys(["id", "title", *self.names]):
            if any(has_column(source, name) for source, _ in self.sides):
                columns.append((name, Column([cell for side in self.sides for cell in _cells(*side, name)])))
        return ResultTable.of(columns)

    def _for_frames(self) -> pa.Table:
        return with_id_types(self.to_arrow(), "id", [source for source, _ in self.sides])


def _cells(source: Source, rows: Ints, name: str) -> list[Any]:
    return source.values(name, rows) if has_column(source, name) else [None] * len(rows)


def document_columns(source: Source, names: Iterable[str], rows: Ints) -> list[Column]:
    """These documents' `id`, `title`, `text` or fields."""
    distinct, codes = np.unique(rows, return_inverse=True)
    return [
        _DocumentColumn(source.values(name, distinct), codes, source=source, name=name, rows=distinct)
        for name in names
    ]


def has_column(source: Source, name: str) -> bool:
    return name in _ALWAYS or name in source.fields


def check_columns(names: Iterable[str], *sources: Source) -> None:
    """Each name must be that of a column in one of the sources."""
    for name in names:
        if not any(has_column(source, name) for source in sources):
            offered = dict.fromkeys([*_ALWAYS, *(field for source in sources for field in source.fields)])
            owners = " or ".join(source.name for source in sources)
            raise InputError(f"There is no field {name!r} in {owners}. There are: {', '.join(offered)}.")


def with_id_types(table: pa.Table, name: str, sources: Sequence[Source | None]) -> pa.Table:
    """Turn a column of ids back into integers, if all its sources gave them so."""
    types = {each and (each.table.schema.metadata or {}).get(b"id_type") for each in sources}
    if types != {b"int"}:
        return table
    return table.set_column(table.column_names.index(name), name, table[name].cast(pa.int64()))
