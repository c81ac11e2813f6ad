"""The answer to one search or to many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np
import pyarrow as pa

from cst_core.arrays import Floats, Ints, Mask
from cst_indexer.sources.source import Source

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
class Ranked:
    """Hits as arrays, best first. All are [queries, k] and padded with row -1."""

    rows: Ints
    scores: Floats
    probabilities: Floats  # NaN where the score has none

    @classmethod
    def empty(cls, queries: int, k: int) -> "Ranked":
        shape = queries, k
        return cls(
            np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32), np.zeros(shape, np.float32)
        )

    @classmethod
    def stack(cls, parts: Sequence["Ranked"]) -> "Ranked":
        return cls(*map(np.concatenate, zip(*(part.arrays for part in parts), strict=True)))

    @property
    def arrays(self) -> tuple[Ints, Floats, Floats]:
        return self.rows, self.scores, self.probabilities

    def __getitem__(self, part: Any) -> "Ranked":
        return Ranked(self.rows[part], self.scores[part], self.probabilities[part])

    def ordered(self) -> "Ranked":
        """Best first. Scores that are equal as shown go by row, which is the order of the ids."""
        costs = np.where(self.rows < 0, np.inf, -self.scores.astype(float).round(_DECIMALS))
        unsure = ((costs[:, :-1] >= costs[:, 1:]) & (self.rows[:, 1:] >= 0)).any(axis=1)
        if not unsure.any():
            return self
        order = np.tile(np.arange(costs.shape[1]), (len(costs), 1))
        order[unsure] = np.lexsort((self.rows[unsure], costs[unsure]))
        return self[np.arange(len(order))[:, None], order]


@dataclass(frozen=True, eq=False, repr=False)
class Hits(Sequence[Hit]):
    """Hits by query, then best first. They stay arrays until they are read."""

    source: Source  # of the targets
    queries: list[str]
    ranked: Ranked  # flat: one entry per hit
    query_numbers: Ints
    known: Mask
    notes: tuple[str, ...] = ()  # why a query has no hits

    @classmethod
    def join(cls, parts: Sequence["Hits"]) -> "Hits":
        starts = np.cumsum([0, *(len(part.queries) for part in parts)])
        return cls(
            parts[0].source,
            [query for part in parts for query in part.queries],
            Ranked.stack([part.ranked for part in parts]),
            np.concatenate([part.query_numbers + start for part, start in zip(parts, starts, strict=False)]),
            np.concatenate([part.known for part in parts]),
            tuple(note for part in parts for note in part.notes),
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
        return zip(*self._columns(slice(None), fields), strict=True)

    def to_arrow(self) -> pa.Table:
        """For data frames: `hits.to_arrow().to_pandas()`, or `polars.from_arrow(hits.to_arrow())`."""
        types = pa.string(), pa.int64(), pa.string(), pa.float64(), pa.float64(), pa.bool_(), pa.string()
        return pa.table(self._columns(slice(None), ()), schema=pa.schema(zip(COLUMNS, types, strict=True)))

    def _hits(self, part: slice) -> Iterator[Hit]:
        names = [*self.source.fields]
        for row in zip(*self._columns(part, names), strict=True):
            yield Hit(*row[:7], fields=dict(zip(names, row[7:], strict=True)))  # type: ignore[misc]

    def _columns(self, part: slice, fields: Sequence[str]) -> list[list[Any]]:
        ranked, numbers = self.ranked[part], self.query_numbers[part]
        distinct, repeats = np.unique(ranked.rows, return_inverse=True)

        def cells(column: str) -> list[Any]:
            return list(np.fromiter(self.source.values(column, distinct), object)[repeats])

        probabilities = ranked.probabilities.astype(float).round(_DECIMALS)
        return [
            [self.queries[number] for number in numbers.tolist()],
            (np.arange(*part.indices(len(self))) - np.searchsorted(self.query_numbers, numbers) + 1).tolist(),
            cells("id"),
            ranked.scores.astype(float).round(_DECIMALS).tolist(),
            np.where(np.isnan(probabilities), np.array(None), probabilities).tolist(),
            self.known[part].tolist(),
            *map(cells, ["title", *fields]),
        ]
