"""One source's documents."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cst_core.arrays import Ints, Sparse
from cst_core.corpus import pair_matrix
from cst_indexer.arrow import rows_in, to_numpy
from cst_indexer.errors import InputError
from cst_indexer.sources.fields import Field

_CORE_COLUMNS = ("id", "title", "text", "links")


@dataclass(frozen=True)
class Source:
    name: str
    table: pa.Table  # `id`, `title`, `text`, `links`, then the fields as they were typed; sorted by id
    fields: dict[str, Field]
    citations: Sparse  # [documents, documents]: `links` as rows

    @classmethod
    def of(cls, name: str, table: pa.Table) -> "Source":
        fields = {
            column: Field.of(table[column]) for column in table.column_names if column not in _CORE_COLUMNS
        }
        return cls(name, table, fields, _citations(table))

    def __len__(self) -> int:
        return len(self.table)

    def row_of(self, document: str) -> int:
        ids = self.table["id"]
        row = bisect_left(ids, document, key=lambda cell: cell.as_py())
        if row == len(ids) or ids[row].as_py() != document:
            raise InputError(f"{self.name} has no document with the id {document!r}.")
        return row

    def values(self, column: str, rows: Sequence[int] | Ints) -> list[Any]:
        """A column's cells, as they were typed."""
        cells = self.table[column]
        return [cells[row].as_py() for row in np.asarray(rows).tolist()]

    def field(self, name: str) -> Field:
        if name == "id":
            return Field("text", self.table["id"].chunk(0), np.arange(len(self), dtype=np.int32))
        if name not in self.fields:
            raise InputError(f"{self.name} has no field {name!r}. It has: {', '.join(['id', *self.fields])}.")
        return self.fields[name]


def _citations(table: pa.Table) -> Sparse:
    import pyarrow.compute as pc

    links = table["links"].combine_chunks()
    citing = to_numpy(pc.list_parent_indices(links)).astype(np.int32)
    cited = rows_in(table["id"], links.flatten())
    kept = (cited >= 0) & (cited != citing)
    matrix = pair_matrix(np.column_stack([citing, cited])[kept], (len(table), len(table)))
    matrix.data[:] = 1  # a document may cite another twice
    return matrix
