"""Lists of each query's best targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.kernel import kernel
from cst_core.sparse import Parts, parts

NO_KEY = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Top:
    """Each query's targets. Where there is none, the row is -1 and the score -inf."""

    rows: Ints  # [queries, k]
    scores: Floats  # [queries, k]

    @classmethod
    def empty(cls, queries: int, k: int) -> "Top":
        return cls(np.full((queries, k), -1, np.int32), np.full((queries, k), -np.inf, np.float32))

    @classmethod
    def beside(cls, tops: Sequence["Top"]) -> "Top":
        """The same queries with the targets of all."""
        return cls(np.hstack([top.rows for top in tops]), np.hstack([top.scores for top in tops]))

    @classmethod
    def of_keys(cls, keys: np.ndarray, k: int, unit: float) -> "Top":
        """From unsorted `rank_key`s, [queries, k or more]."""
        keys = np.sort(keys)[:, : -k - 1 : -1]
        scores = np.where(keys == NO_KEY, -np.inf, (keys >> 32) / unit)
        return cls(~keys.astype(np.int32), scores.astype(np.float32))

    def __getitem__(self, part: Any) -> "Top":
        return Top(self.rows[part], self.scores[part])

    def where(self, kept: Mask) -> "Top":
        return Top(np.where(kept, self.rows, np.int32(-1)), np.where(kept, self.scores, np.float32(-np.inf)))

    def renumbered(self, numbers: Ints) -> "Top":
        """With `numbers[row]` for each row. Pads stay."""
        return Top(np.where(self.rows >= 0, numbers[self.rows], np.int32(-1)), self.scores)

    def best(self, k: int) -> "Top":
        return self[self.order(k)]

    def order(self, k: int, merits: Floats | None = None) -> tuple[Ints, Ints]:
        """The index of each query's best k by score, or by merit. Ties go to the lower row."""
        bits = ((self.scores if merits is None else merits) + np.float32(0)).view(np.int32).astype(np.int64)
        keys = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits) << 32 | ~self.rows & 0x7FFFFFFF
        return np.arange(len(keys))[:, None], np.argsort(~keys)[:, :k]

    def lacking(self, rows: Ints) -> Ints:
        """Further targets of the same queries, with -1 for those that are listed here or repeat."""
        rows = np.sort(rows)
        repeated = np.diff(rows, prepend=-1) == 0
        return np.where(repeated | _listed(np.sort(self.rows), rows), np.int32(-1), rows)


@kernel
def _listed(ascending: Ints, rows: Ints) -> Mask:
    found = np.zeros(rows.shape, np.bool_)
    for query in range(len(rows)):
        at = 0
        for place, row in enumerate(rows[query]):
            while at < ascending.shape[1] and ascending[query, at] < row:
                at += 1
            found[query, place] = at < ascending.shape[1] and ascending[query, at] == row
    return found


@kernel
def rank_key(score: np.int32, row: int) -> np.int64:
    """One integer that is larger for a higher fixed-point score, and then for a lower row."""
    return np.int64(score) << 32 | ~np.int64(row) & 0xFFFFFFFF


@kernel
def replace_least(heap: np.ndarray, key: np.int64) -> None:
    parent = 0
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[parent] = heap[child]
        parent = child
    heap[parent] = key


def top_of_product(left: Sparse, right: Sparse, k: int) -> Top:
    """The largest k of each row of left @ right, without holding the product. Its values lie below 2,000."""
    keys = np.full((left.shape[0], k), NO_KEY)
    _top_of_product(parts(left), parts(right), np.zeros(right.shape[1], np.float32), keys)
    return Top.of_keys(keys, k, 2**20)


@kernel
def _top_of_product(left: Parts, right: Parts, sums: Floats, keys: np.ndarray) -> None:
    starts, columns, values = right
    for row in range(len(keys)):
        for entry in range(left[0][row], left[0][row + 1]):
            for other in range(starts[left[1][entry]], starts[left[1][entry] + 1]):
                sums[columns[other]] += left[2][entry] * values[other]
        for entry in range(left[0][row], left[0][row + 1]):
            for column in columns[starts[left[1][entry]] : starts[left[1][entry] + 1]]:
                key = rank_key(np.int32(sums[column] * 2**20), column)
                if key > keys[row, 0] and sums[column] > 0:
                    replace_least(keys[row], key)
                sums[column] = 0
