"""Which documents the rows of a links file name: by its header where it can, else by the ids."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations, permutations
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cst_indexer.arrow import rows_in
from cst_indexer.errors import InputError
from cst_indexer.reading.cells import trimmed
from cst_indexer.reading.folders import TEXT_SUFFIXES
from cst_indexer.reading.table import Table, quoted

Rows: TypeAlias = NDArray[np.int64]
"""[sources, table rows]: the document that a cell names in each source, or -1."""

Ends: TypeAlias = NDArray[np.int64]
"""[table rows, 4]: source, document, other source, other document; -1 where an id is unknown."""

# A document from a folder may go by its file's name, and pandas writes 7 as 7.0 in a column with gaps.
_ADDED_SUFFIX = "(?i)(" + "|".join(map(re.escape, (*TEXT_SUFFIXES, ".0"))) + ")$"


def named_columns(table: Table, sources: Sequence[str]) -> dict[str, int]:
    """The columns whose names, such as `ko`, `ko_id` or `idKo`, give their source."""
    found = (table.find(f"{name} id", f"id {name}", name, f"{name} ids") for name in sources)
    return {column: source for source, column in enumerate(found) if column}


def look_up(column: pa.Array, ids: Mapping[str, pa.Array]) -> Rows:
    cells = trimmed(column)
    rows = _rows_of(cells, ids)
    unknown = (rows < 0).all(axis=0)
    if unknown.any():
        rows[:, unknown] = _rows_of(pc.replace_substring_regex(cells, _ADDED_SUFFIX, ""), ids)[:, unknown]
    return rows


def _rows_of(cells: pa.Array, ids: Mapping[str, pa.Array]) -> Rows:
    return np.stack([rows_in(known, cells) for known in ids.values()], dtype=np.int64)


def id_columns(found: Mapping[str, Rows], named: Mapping[str, int]) -> list[tuple[str, str]]:
    """The pairs of columns that hold links: those named for sources, or else the two with most ids."""
    if len(named) > 1:
        return list(combinations(named, 2))
    known = {name: int((rows >= 0).any(axis=0).sum()) for name, rows in found.items()}
    first, second, *_ = sorted(found, key=lambda name: (name not in named, -known[name]))
    return [(first, second)]


def find_ends(
    table: Table, found: Mapping[str, Rows], named: Mapping[str, int], sources: Sequence[str]
) -> Ends:
    """The documents that the two columns of `found` name."""
    (first, left), (second, right) = found.items()
    if all(((rows >= 0).sum(axis=0) <= 1).all() for rows in (left, right)):
        # No id is in two sources, so each row speaks for itself, in either order.
        return np.stack([left.argmax(0), left.max(0), right.argmax(0), right.max(0)], axis=1)
    readings = [
        _reading(left, right, one, other)
        for one, other in permutations(range(len(sources)), 2)
        if named.get(first, one) == one and named.get(second, other) == other
    ]
    best, *rivals = sorted(readings, key=lambda ends: -_resolved(ends))
    complete = _resolved(best) == ((left >= 0).any(0) | (right >= 0).any(0)).sum()
    for rival in rivals:
        close = _resolved(rival) == _resolved(best) if complete else 2 * _resolved(rival) > _resolved(best)
        if close and _resolved(rival) and _as_set(rival) != _as_set(best):
            raise InputError(
                f"{table.origin}: the ids occur in more than one source, so they do not show which column "
                f"is which. Name the columns after their sources ({quoted(sources)}) in a header row."
            )
    return best


def _reading(left: Rows, right: Rows, one: int, other: int) -> Ends:
    return np.stack(np.broadcast_arrays(one, left[one], other, right[other]), axis=1)


def _resolved(ends: Ends) -> int:
    return int((ends >= 0).all(axis=1).sum())


def _as_set(ends: Ends) -> set[tuple[int, ...]]:
    return set(map(tuple, in_source_order(ends[(ends >= 0).all(axis=1)]).tolist()))


def in_source_order(ends: Ends) -> Ends:
    return np.where(ends[:, :1] < ends[:, 2:3], ends, np.roll(ends, 2, axis=1))
