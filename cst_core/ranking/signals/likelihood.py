"""Query likelihood, for a few typed words: how well a target explains each of them.

    score(q, d) = Σ_{f in q} log(1 + b(d) · Σ_e t(f | e) · v(e, d) / P(f)) / √(words in q)

A word translates to itself and to words spelt like it, and by a model learned from the links. b(d) is
larger for a short target, which a long one would otherwise crowd out.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.corpus import WORDS
from cst_core.kernel import kernel
from cst_core.ranking import records as views
from cst_core.ranking.records import TERMS, Records, Sample
from cst_core.ranking.signals.bitext import Bitext
from cst_core.ranking.signals.signal import Context, Features, Signal, TermPair, Weights
from cst_core.ranking.signals.term_vectors import RARITY, text_vectors
from cst_core.retrieval.vectors import LEVELS, Vectors, hash_table, quantised, restored
from cst_core.sparse import (
    Parts,
    csr,
    entry_rows,
    expanded,
    first_columns,
    parts,
    ranges,
    read_only,
    row_lengths,
    strongest,
    unit_length,
    unit_sum,
    with_values,
)
from cst_core.workers import Workers

WORD_VECTOR = "word vector"
BY_WORDS, BY_SUBWORDS = "typed words", "typed subwords"
_FEATURES = {WORDS: BY_WORDS, views.SUBWORDS: BY_SUBWORDS}

_TRANSLATED, _ITSELF = 0.3, 0.9  # how far a translation is believed, and the very word
_TYPICAL_VALUE = 0.07  # where the logarithm is drawn as a line, so that a store can retrieve by it
_QUERY_TERMS = 200
_TYPICAL_WORDS, _BREVITY = 250, 0.2  # a word counts for more in a short target, by this power of its length


@dataclass(frozen=True)
class Expansion:
    """Queries' terms with their translations. The three have the same entries, [queries, TERMS]."""

    weights: Sparse  # t(f | e) / P(f), at the word e
    groups: Sparse  # which of the query's terms f is: even for a word and odd for a subword
    terms: Sparse  # f's column
    scales: Floats  # [queries]


@dataclass(frozen=True)
class QueryLikelihood(Signal):
    rarity: tuple[Floats, Floats]  # per side, [words + 1]
    background: Floats  # [words + 1]: P(f), the larger of a word's mean values in the two sources
    tables: tuple[dict[str, Sparse], dict[str, Sparse]]  # per side that asks and view, [terms + 1, words]

    @classmethod
    def fit(cls, sample: Sample, pairs: Ints) -> list[Callable[[], Self]]:
        return [partial(cls._untranslated, sample)]

    @classmethod
    def _untranslated(cls, sample: Sample) -> Self:
        usage = sample.usage(WORDS)
        means = (_mean_values(sample, side) for side in (0, 1))
        nothing = dict.fromkeys(_FEATURES, Sparse((1, 1), dtype=np.float32))
        return cls((usage.rarity(0), usage.rarity(1)), np.maximum(*means), (nothing, nothing))

    def translating(self, bitext: Bitext, asked: Mapping[int, Sequence[Records]], workers: Workers) -> Self:
        """`asked` has the sides that need translations, with the queries whose terms will do, if not all."""
        jobs = [(side, view) for view in reversed(_FEATURES) for side in asked]
        tables = workers.map(lambda job: bitext.translations(*job, asked[job[0]]), jobs)
        learned = {job: table * np.float32(_TRANSLATED) for job, table in zip(jobs, tables, strict=True)}
        first, second = (
            {view: learned.get((side, view), self.tables[side][view]) for view in _FEATURES}
            for side in (0, 1)
        )
        return replace(self, tables=(first, second))

    @property
    def features(self) -> list[str]:
        return [*_FEATURES.values()]

    def defaults(self, context: Context) -> dict[str, float]:
        return {BY_WORDS: 1.3, BY_SUBWORDS: 0.5} if context.typed else {}

    @property
    def searched(self) -> tuple[str, ...]:
        return (WORD_VECTOR,)

    def encode(self, side: int, records: Records) -> Vectors:
        return {WORD_VECTOR: quantised(text_vectors(records.counts, WORDS, self.rarity[side]))}

    def encode_query(self, side: int, records: Records) -> Vectors:
        spellings, subwords = records.spellings(), records.counts[views.SUBWORDS]
        alike, table = spellings.alike, self.tables[side][WORDS]
        rates = self.background.take(alike.indices, mode="clip")
        own_rates = self.background.take(spellings.columns, mode="clip")[entry_rows(alike)]
        itself = with_values(alike, _ITSELF * alike.data / np.maximum(rates, own_rates))
        # A word that links never showed borrows the translations of its commoner spellings.
        shown = _translated(table, alike.indices)
        lone = ~_translated(table, spellings.columns)[entry_rows(alike)]
        senses = unit_sum(with_values(alike, alike.data * rates * shown * (lone | (alike.data == 1))))
        senses = strongest(with_values(senses, senses.data * np.sqrt(alike.data)), 3)
        singly = csr(
            np.ones(subwords.nnz, np.float32),
            subwords.indices,
            np.arange(subwords.nnz + 1),
            (subwords.nnz, TERMS),
        )
        own, doubted = (
            [(rows, spellings.texts, spellings.columns, 0)]
            for rows in (itself, with_values(itself, itself.data * (_TRANSLATED / _ITSELF)))
        )
        learned = [
            (expanded(senses, table), spellings.texts, spellings.columns, 0),
            (expanded(singly, self.tables[side][views.SUBWORDS]), entry_rows(subwords), subwords.indices, 1),
        ]
        scales = (
            np.maximum(np.bincount(spellings.texts, minlength=records.size), 1).astype(np.float32) ** -0.5
        )
        return {BY_WORDS: _expansion(own + learned, scales), WORD_VECTOR: _expansion(doubted, scales)}

    def likeness(self, side: int, documents: Vectors) -> Sparse:
        """Documents as queries for their own source, whose products are near the TF-IDF cosine."""
        words = restored(documents[WORD_VECTOR])
        rarity = self.rarity[side].take(words.indices, mode="clip") ** (1 - RARITY)
        words = unit_length(with_values(words, words.data * rarity))
        return strongest(
            with_values(words, words.data * rarity / self.rarity[side][-1] ** (1 - RARITY)),
            _QUERY_TERMS // 2,
        )

    def ask(self, side: int, queries: Vectors, weights: Weights) -> Vectors:
        return {
            WORD_VECTOR: linearised(queries[BY_WORDS], weights.get(BY_WORDS, 0), weights.get(BY_SUBWORDS, 0))
        }

    def compare(
        self, side: int, queries: Vectors, targets: Vectors, query_rows: Ints, target_rows: Ints
    ) -> Features:
        return dict(
            zip(
                _FEATURES.values(),
                likelihoods(queries[BY_WORDS], targets, query_rows, target_rows),
                strict=True,
            )
        )

    def explain(self, side: int, query: Vectors, target: Vectors) -> Iterator[TermPair]:
        """A term's logarithm is shared among its translations as they make up its sum."""
        asked, held = query[BY_WORDS], target[WORD_VECTOR]
        values = dict(zip(held.indices.tolist(), LEVELS[held.data].tolist(), strict=True))
        products = asked.weights.data * [values.get(word, 0) for word in asked.weights.indices.tolist()]
        sums = np.bincount(asked.groups.data, products)
        for entry in np.flatnonzero(products):
            group = asked.groups.data[entry]
            view, feature = [*_FEATURES.items()][group % 2]
            value = (
                asked.scales[0] * np.log1p(_brevity(held.nnz) * sums[group]) * products[entry] / sums[group]
            )
            yield TermPair(
                feature, (view, WORDS), (asked.terms.data[entry], asked.weights.indices[entry]), value
            )


def _translated(table: Sparse, terms: Ints) -> np.ndarray:
    terms = np.minimum(terms, table.shape[0] - 1)
    return table.indptr[terms + 1] > table.indptr[terms]


def _mean_values(sample: Sample, side: int) -> Floats:
    records, rarity = sample.records[side], sample.usage(WORDS).rarity(side)
    texts = first_columns(text_vectors(records.counts, WORDS, rarity), len(rarity) - 1)
    means = (np.bincount(texts.indices, texts.data, len(rarity)) + _TYPICAL_VALUE) / records.size
    return means.astype(np.float32)


def _expansion(pieces: list[tuple[Sparse, Ints, Ints, int]], scales: Floats) -> Expansion:
    """Each piece has a row of translations per term, the terms' queries and columns, and 1 for subwords."""
    entries = []
    for rows, queries, terms, odd in pieces:
        numbers = np.arange(len(queries)) - np.searchsorted(queries, queries)
        lengths = row_lengths(rows)
        entries.append(
            (
                rows.data,
                rows.indices,
                *(np.repeat(each, lengths) for each in (2 * numbers + odd, terms, queries)),
            )
        )
    weights, words, groups, terms, queries = map(np.concatenate, zip(*entries, strict=True))
    order = np.argsort(queries, kind="stable")
    _, starts = ranges(np.zeros(len(scales), np.int32), np.bincount(queries, minlength=len(scales)))
    columns, shape = words[order], (len(scales), TERMS)
    return Expansion(
        csr(weights[order], columns, starts, shape),
        csr(groups[order].astype(np.int32), columns, starts, shape),
        csr(terms[order], columns, starts, shape),
        scales,
    )


def linearised(queries: Expansion, word_weight: float, subword_weight: float) -> Sparse:
    """A vector whose product with a target's is near the weighted likelihood."""
    weights = queries.weights
    slopes = np.log1p(weights.data * np.float32(_TYPICAL_VALUE)) / np.float32(2 * _TYPICAL_VALUE)
    slopes *= np.where(queries.groups.data % 2, subword_weight, word_weight) * np.repeat(
        queries.scales, row_lengths(weights)
    )
    return strongest(with_values(weights, slopes), _QUERY_TERMS)


def likelihoods(queries: Expansion, targets: Vectors, query_rows: Ints, target_rows: Ints) -> Floats:
    """[2, pairs]: by words, and by subwords."""
    found = np.zeros((2, len(query_rows)), np.float32)
    rows = query_rows.astype(np.int32), target_rows.astype(np.int32)
    _likelihoods(
        parts(queries.weights), read_only(queries.groups.data), parts(targets[WORD_VECTOR]), *rows, found
    )
    return found * queries.scales[query_rows]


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
