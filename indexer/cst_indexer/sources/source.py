"""One source's documents. A document's row is its place in the order of the ids."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from cst_core.arrays import Ints, Keys, Sparse
from cst_core.retrieval.segments import Segmented
from cst_core.sparse import pair_matrix
from cst_indexer.arrow import rows_in, to_arrow, to_numpy
from cst_indexer.errors import InputError
from cst_indexer.sources.fields import Field
from cst_indexer.sources.rows import Rows, digests_of

Value = TypeVar("Value")

_CORE_COLUMNS = ("id", "title", "text", "links")


class Lazy(Mapping[str, Value]):
    """Computes a value when it is first read."""

    def __init__(self, names: Sequence[str], compute: Callable[[str], Value]) -> None:
        self._names, self._compute, self._values = names, compute, dict[str, Value]()

    def __getitem__(self, name: str) -> Value:
        if name not in self._values:
            self._values[name] = self._compute(name)
        return self._values[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._names else default

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    documents: Segmented[Rows]
    issued: int = 0  # how many document numbers the index has given out

    @classmethod
    def of(cls, name: str, table: pa.Table) -> "Source":
        """From `id`, `title`, `text`, `links` and then the fields, sorted by id."""
        return cls(name, Segmented.of(Rows(table), len(table)))

    def __len__(self) -> int:
        return len(self.documents)

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.name, self.documents, self.issued)

    @cached_property
    def table(self) -> pa.Table:
        """All columns in one chunk each. Read `text` through `values`: a stored source has none here."""
        return _in_order(self.documents, None)

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        documents = self.documents  # not `self`: a cycle would keep the files mapped
        names = [
            name for name in documents.segments[0].content.table.column_names if name not in _CORE_COLUMNS
        ]
        return Lazy(names, lambda name: Field.of(_in_order(documents, [name])[name]))

    def numbers(self, name: str) -> np.ndarray:
        """A field's numbers, or its dates in days, by row."""
        return self._numbers[name]

    @cached_property
    def _numbers(self) -> Mapping[str, np.ndarray]:
        fields, count = self.fields, len(self)
        return Lazy([*fields], lambda name: fields[name].numbers(count))

    @cached_property
    def citations(self) -> Sparse:
        """[documents, documents]: `links` as rows."""
        shape = len(self), len(self)
        if not any(
            len(chunk.values)
            for each in self.documents.segments
            for chunk in each.content.table["links"].chunks
        ):
            return Sparse(shape, dtype=np.float32)
        links = self.table["links"].combine_chunks()
        citing = np.repeat(np.arange(len(self)), np.diff(to_numpy(links.offsets)))
        cited = rows_in(self.table["id"], links.flatten())
        return pair_matrix(np.column_stack([citing, cited])[(cited >= 0) & (cited != citing)], shape).sign()

    @property
    def digests(self) -> Keys:
        def read(rows: Rows, _: Any, places: Ints) -> Keys:
            return (digests_of(rows.table) if rows.digests is None else rows.digests)[places]

        return self.documents.gather(np.arange(len(self)), read)

    def row_of(self, document: str) -> int:
        ids, places = self._ids, self.documents.places
        row = bisect_left(places, document, key=lambda place: ids[place].as_py())
        if row == len(self) or ids[places[row]].as_py() != document:
            raise InputError(f"{self.name} has no document with the id {document!r}.")
        return row

    @cached_property
    def _ids(self) -> pa.ChunkedArray:
        return pa.chunked_array(
            [chunk for each in self.documents.segments for chunk in each.content.table["id"].chunks]
        )

    def values(self, column: str, rows: Sequence[int] | Ints) -> list[Any]:
        """A column's cells, as they were typed."""

        def read(stored: Rows, _: Any, places: Ints) -> np.ndarray:
            return np.fromiter(stored.values(column, places), object, len(places))

        return list(self.documents.gather(np.asarray(rows, np.int32), read))

    def take(self, rows: Ints) -> pa.Table:
        """These documents with all their columns."""
        table = self.table.take(to_arrow(rows))
        if "text" in table.column_names:
            return table
        return table.add_column(2, "text", pa.array(self.values("text", rows), pa.large_string()))

    def field(self, name: str) -> Field:
        if name == "id":
            return Field("text", self.table["id"].chunk(0), np.arange(len(self), dtype=np.int32))
        if name not in self.fields:
            raise InputError(f"{self.name} has no field {name!r}. It has: {', '.join(['id', *self.fields])}.")
        return self.fields[name]


def _in_order(documents: Segmented[Rows], names: list[str] | None) -> pa.Table:
    table = pa.concat_tables(
        each.content.table.select(names or each.content.table.column_names) for each in documents.segments
    )
    if len(documents.segments) == 1 and np.array_equal(documents.places, np.arange(len(table))):
        return table
    return table.take(to_arrow(documents.places)).combine_chunks()
