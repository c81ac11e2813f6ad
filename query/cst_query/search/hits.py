"""The answer to one search or to many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np
import pyarrow as pa

from cst_core.arrays import Ints, Mask
from cst_core.ranking.pipeline import Ranked
from cst_core.retrieval.segments import stack
from cst_indexer.arrow import rows_in
from cst_indexer.errors import InputError
from cst_indexer.sources.source import Source
from cst_query.output import Column, ResultTable, Tabular
from cst_query.output.documents import DocumentList, document_columns, with_id_types

COLUMNS = ("query", "rank", "target", "score", "probability", "known", "title")

_DECIMALS = 6  # float32 holds no more


@dataclass(frozen=True)
class Hit:
    query: str  # an id, or the typed text
    rank: int  # from 1
    target: str
    score: float
    probability: float | None  # None for the `blda` score
    known: bool  # whether a known link joins the two
    title: str
    fields: dict[str, Any] = field(default_factory=dict)  # the target's other columns


@dataclass(frozen=True)
class Shown:
    """The columns of the target and of the query that a table of hits has after `COLUMNS`."""

    show: Sequence[str] = ()
    show_query: Sequence[str] = ()
    texts: bool = False  # both sides' titles and texts

    @property
    def target(self) -> list[str]:
        return [*dict.fromkeys([*["text"] * self.texts, *self.show])]

    @property
    def query(self) -> list[str]:
        return [*dict.fromkeys([*["title", "text"] * self.texts, *self.show_query])]


@dataclass(frozen=True, eq=False, repr=False)
class Hits(Sequence[Hit], Tabular):
    """Hits by query, then best first. They stay arrays until they are read."""

    source: Source  # of the targets
    queries: list[str]
    ranked: Ranked  # flat: one entry per hit
    query_numbers: Ints
    known: Mask
    notes: tuple[str, ...] = ()  # why a query has no hits
    query_source: Source | None = None  # which holds the queries, unless they were typed
    shown: Shown = field(default_factory=Shown)

    @classmethod
    def join(cls, parts: Sequence["Hits"]) -> "Hits":
        starts = np.cumsum([0, *(len(part.queries) for part in parts)])
        return cls(
            parts[0].source,
            [query for part in parts for query in part.queries],
            stack([part.ranked for part in parts]),
            np.concatenate([part.query_numbers + start for part, start in zip(parts, starts, strict=False)]),
            np.concatenate([part.known for part in parts]),
            tuple(note for part in parts for note in part.notes),
            parts[0].query_source,
            parts[0].shown,
        )

    def __len__(self) -> int:
        return len(self.known)

    def __iter__(self) -> Iterator[Hit]:
        return self._hits(slice(None))

    @overload
    def __getitem__(self, position: int) -> Hit: ...
    @overload
    def __getitem__(self, position: slice) -> list[Hit]: ...
    def __getitem__(self, position: int | slice) -> Hit | list[Hit]:
        if isinstance(position, slice):
            return list(self._hits(position))
        position = range(len(self))[position]
        return next(self._hits(slice(position, position + 1)))

    def __repr__(self) -> str:
        return f"Hits({self[:3]}{f' and {len(self) - 3:,} more' if len(self) > 3 else ''})"

    def rows(self, fields: Sequence[str] = ()) -> Iterator[tuple[Any, ...]]:
        """One tuple per hit: `COLUMNS`, then the targets' values in these fields."""
        return self._rows(slice(None), fields)

    def table(self) -> ResultTable:
        names = self.shown.target
        columns = [*zip([*COLUMNS, *names], self._columns(slice(None), names), strict=True)]
        if self.query_source is not None and (names := self.shown.query):
            rows = self._query_rows(self.query_source)[self.query_numbers]
            asked = document_columns(self.query_source, names, rows)
            columns += zip((f"query_{name}" for name in names), asked, strict=True)
        return ResultTable.of(columns)

    def unmatched(self, source: str | None = None) -> DocumentList:
        """The queries without a hit, then the targets that are no one's hit; or only this source's."""
        sides = [(self.source, np.setdiff1d(np.arange(len(self.source)), self.ranked.rows))]
        if self.query_source is not None:
            asked = self._query_rows(self.query_source)
            sides.insert(0, (self.query_source, np.setdiff1d(asked, asked[self.query_numbers])))
        if not (chosen := [side for side in sides if source in (None, side[0].name)]):
            names = " or ".join(each.name for each, _ in sides)
            raise InputError(f"These hits have no documents of {source!r}. Choose {names}.")
        return DocumentList(chosen, [*self.shown.query, *self.shown.target])

    def _for_frames(self) -> pa.Table:
        """With every field of the targets, unless some were chosen."""
        shown = replace(self.shown, show=self.shown.show or tuple(self.source.fields))
        table = replace(self, shown=shown).to_arrow()
        return with_id_types(with_id_types(table, "target", [self.source]), "query", [self.query_source])

    def _query_rows(self, source: Source) -> Ints:
        return rows_in(source.table["id"], pa.array(self.queries, pa.string()))

    def _hits(self, part: slice) -> Iterator[Hit]:
        names = [*self.source.fields]
        for row in self._rows(part, names):
            yield Hit(*row[:7], fields=dict(zip(names, row[7:], strict=True)))  # type: ignore[misc]

    def _rows(self, part: slice, fields: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        return zip(*(column.cells() for column in self._columns(part, fields)), strict=True)

    def _columns(self, part: slice, fields: Sequence[str]) -> list[Column]:
        ranked, numbers = self.ranked[part], self.query_numbers[part]
        asked, codes = np.unique(numbers, return_inverse=True)
        ids, *others = document_columns(self.source, ["id", "title", *fields], ranked.rows)
        return [
            Column([self.queries[number] for number in asked.tolist()], codes),
            Column(np.arange(*part.indices(len(self))) - np.searchsorted(self.query_numbers, numbers) + 1),
            ids,
            Column(ranked.scores.astype(float).round(_DECIMALS)),
            Column(ranked.probabilities.astype(float).round(_DECIMALS)),
            Column(self.known[part]),
            *others,
        ]
