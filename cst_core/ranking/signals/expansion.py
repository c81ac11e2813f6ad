"""Typed terms with their translations, and how well a target's vector explains them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.ranking.records import TERMS
from cst_core.retrieval.vectors import LEVELS, hash_table
from cst_core.sparse import Parts, csr, parts, ranges, read_only, row_lengths

_TYPICAL_WORDS, _BREVITY = 250, 0.2  # a word counts for more in a short target, by this power of its length


@dataclass(frozen=True)
class Expansion:
    """The three matrices have the same entries, [queries, TERMS]."""

    weights: Sparse  # t(f | e) / P(f), at the target's term e
    groups: Sparse  # which of the query's terms f is. Even and odd ones are summed apart
    terms: Sparse  # f's column
    scales: Floats  # [queries]

    @classmethod
    def of(cls, pieces: list[tuple[Sparse, Ints, Ints, int]], scales: Floats) -> "Expansion":
        """Each piece has a row of translations per term, the terms' queries and columns, and 1 if odd."""
        entries = []
        for rows, queries, terms, odd in pieces:
            numbers = np.arange(len(queries)) - np.searchsorted(queries, queries)
            repeated = (each.repeat(row_lengths(rows)) for each in (2 * numbers + odd, terms, queries))
            entries.append((rows.data, rows.indices, *repeated))
        weights, words, groups, terms, queries = map(np.concatenate, zip(*entries, strict=True))
        order = np.argsort(queries, kind="stable")
        _, starts = ranges(np.zeros(len(scales), np.int32), np.bincount(queries, minlength=len(scales)))
        columns, shape = words[order], (len(scales), TERMS)
        return cls(
            csr(weights[order], columns, starts, shape),
            csr(groups[order].astype(np.int32), columns, starts, shape),
            csr(terms[order], columns, starts, shape),
            scales,
        )

    def likelihoods(self, targets: Sparse, query_rows: Ints, target_rows: Ints) -> Floats:
        """[2, pairs]: by the even terms, and by the odd."""
        found = np.zeros((2, len(query_rows)), np.float32)
        rows = query_rows.astype(np.int32), target_rows.astype(np.int32)
        _likelihoods(parts(self.weights), read_only(self.groups.data), parts(targets), *rows, found)
        return found * self.scales[query_rows]

    def shares(self, target: Sparse) -> Iterator[tuple[int, tuple[int, int], float]]:
        """For one query and one target: 1 if a term is odd, its column and a translation's, and their part.

        A term's logarithm is shared among its translations as they make up its sum.
        """
        values = dict(zip(target.indices.tolist(), LEVELS[target.data].tolist(), strict=True))
        products = self.weights.data * [values.get(word, 0) for word in self.weights.indices.tolist()]
        sums = np.bincount(self.groups.data, products)
        logarithms = self.scales[0] * np.log1p(_brevity(target.nnz) * sums)
        for entry in np.flatnonzero(products):
            group, columns = self.groups.data[entry], (self.terms.data[entry], self.weights.indices[entry])
            yield group % 2, columns, logarithms[group] * products[entry] / sums[group]


def singly(counts: Sparse) -> Sparse:
    """A row for each term of each record."""
    return csr(
        np.ones(counts.nnz, np.float32), counts.indices, np.arange(counts.nnz + 1), (counts.nnz, TERMS)
    )


@kernel
def _brevity(words: int) -> np.float32:
    return np.float32((_TYPICAL_WORDS / (words + 10)) ** _BREVITY)


@kernel
def _likelihoods(
    queries: Parts, groups: Ints, targets: Parts, query_rows: Ints, target_rows: Ints, out: Floats
) -> None:
    starts, words, codes = targets
    pair = 0
    while pair < len(query_rows):
        query = query_rows[pair]
        keys, entries = hash_table(queries[1], queries[0][query], queries[0][query + 1])
        size = 0
        for group in groups[queries[0][query] : queries[0][query + 1]]:
            size = max(size, group + 1)
        sums, last_slot = np.zeros(size, np.float32), np.uint32(len(keys) - 1)
        while pair < len(query_rows) and query_rows[pair] == query:
            for entry in range(
                np.uint64(starts[target_rows[pair]]), np.uint64(starts[target_rows[pair] + 1])
            ):
                slot = np.uint32(words[entry]) & last_slot
                while keys[slot] >= 0:
                    if keys[slot] == words[entry]:
                        sums[groups[entries[slot]]] += queries[2][entries[slot]] * LEVELS[codes[entry]]
                    slot = np.uint32(slot + 1) & last_slot
            brevity = _brevity(starts[target_rows[pair] + 1] - starts[target_rows[pair]])
            for group in range(size):
                if sums[group] > 0:
                    out[group % 2, pair] += np.log1p(brevity * sums[group])
                    sums[group] = 0
            pair += 1
