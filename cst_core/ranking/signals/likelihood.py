"""Query likelihood, for a few typed words: how well a target explains each of them.

    score(q, d) = Σ_{f in q} log(1 + b(d) · Σ_e t(f | e) · v(e, d) / P(f)) / √(words in q)

A word translates to itself and to words spelt like it, and by a model learned from the links. b(d) is
larger for a short target, which a long one would otherwise crowd out.

The reverse question is one more feature: how much of the target's title do the typed words name?
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.corpus import WORDS
from cst_core.ranking import records as views
from cst_core.ranking.records import Records, Sample
from cst_core.ranking.signals.bitext import Bitext
from cst_core.ranking.signals.expansion import Expansion, singly
from cst_core.ranking.signals.signal import Context, Features, Signal, TermPair, Weights
from cst_core.ranking.signals.term_vectors import RARITY, line_vectors, text_vectors
from cst_core.retrieval.vectors import Vectors, pair_scores, quantised, restored
from cst_core.sparse import (
    csr,
    entry_rows,
    expanded,
    first_columns,
    row_lengths,
    strongest,
    unit_length,
    unit_sum,
    with_values,
)
from cst_core.workers import Workers

WORD_VECTOR = "word vector"
BY_WORDS, BY_SUBWORDS = "typed words", "typed subwords"
TITLE_NAMED = "title named"
_FEATURES = {WORDS: BY_WORDS, views.SUBWORDS: BY_SUBWORDS}

_TRANSLATED, _ITSELF = 0.3, 0.9  # how far a translation is believed, and the very word
_TYPICAL_VALUE = 0.07  # where the logarithm is drawn as a line, so that a store can retrieve by it
_QUERY_TERMS = 200
_HALF_NAMED = 5  # the t(f | e) / P(f) at which a word of a title counts as half named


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
        return [*_FEATURES.values(), TITLE_NAMED]

    def defaults(self, context: Context) -> dict[str, float]:
        return {BY_WORDS: 1.3, BY_SUBWORDS: 0.5, TITLE_NAMED: 2} if context.typed else {}

    @property
    def searched(self) -> tuple[str, ...]:
        return (WORD_VECTOR,)

    def encode(self, side: int, records: Records) -> Vectors:
        title = line_vectors(records.counts[views.TITLE], self.rarity[side])
        return {
            WORD_VECTOR: quantised(text_vectors(records.counts, WORDS, self.rarity[side])),
            TITLE_NAMED: quantised(with_values(title, title.data**2)),
        }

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
        own, doubted = (
            [(rows, spellings.texts, spellings.columns, 0)]
            for rows in (itself, with_values(itself, itself.data * (_TRANSLATED / _ITSELF)))
        )
        learned = [
            (expanded(senses, table), spellings.texts, spellings.columns, 0),
            (
                expanded(singly(subwords), self.tables[side][views.SUBWORDS]),
                entry_rows(subwords),
                subwords.indices,
                1,
            ),
        ]
        scales = (
            np.maximum(np.bincount(spellings.texts, minlength=records.size), 1).astype(np.float32) ** -0.5
        )
        asked = Expansion.of(own + learned, scales)
        return {BY_WORDS: asked, TITLE_NAMED: _named(asked), WORD_VECTOR: Expansion.of(doubted, scales)}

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
        found = queries[BY_WORDS].likelihoods(targets[WORD_VECTOR], query_rows, target_rows)
        named = pair_scores({TITLE_NAMED: queries[TITLE_NAMED]}, targets, query_rows, target_rows)
        return dict(zip(self.features, (*found, named), strict=True))

    def explain(self, side: int, query: Vectors, target: Vectors) -> Iterator[TermPair]:
        for odd, columns, value in query[BY_WORDS].shares(target[WORD_VECTOR]):
            view, feature = [*_FEATURES.items()][odd]
            yield TermPair(feature, (view, WORDS), columns, value)


def _named(queries: Expansion) -> Sparse:
    """From 0 to 1 for each of the targets' words: how surely a query means it."""
    weights = queries.weights
    values = np.where(queries.groups.data % 2, weights.data / 2, weights.data)
    sums = csr(values, weights.indices.copy(), weights.indptr.copy(), weights.shape)
    sums.sum_duplicates()
    return with_values(sums, sums.data / (sums.data + _HALF_NAMED))


def _translated(table: Sparse, terms: Ints) -> np.ndarray:
    terms = np.minimum(terms, table.shape[0] - 1)
    return table.indptr[terms + 1] > table.indptr[terms]


def _mean_values(sample: Sample, side: int) -> Floats:
    records, rarity = sample.records[side], sample.usage(WORDS).rarity(side)
    texts = first_columns(text_vectors(records.counts, WORDS, rarity), len(rarity) - 1)
    means = (np.bincount(texts.indices, texts.data, len(rarity)) + _TYPICAL_VALUE) / records.size
    return means.astype(np.float32)


def linearised(queries: Expansion, word_weight: float, subword_weight: float) -> Sparse:
    """A vector whose product with a target's is near the weighted likelihood."""
    weights = queries.weights
    slopes = np.log1p(weights.data * np.float32(_TYPICAL_VALUE)) / np.float32(2 * _TYPICAL_VALUE)
    slopes *= np.where(queries.groups.data % 2, subword_weight, word_weight) * np.repeat(
        queries.scales, row_lengths(weights)
    )
    return strongest(with_values(weights, slopes), _QUERY_TERMS)
