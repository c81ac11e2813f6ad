"""What the model says about words and documents, in forms that a user's own index can hold."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from cst_core.arrays import Floats, Ints, Keys, Mask, Sparse
from cst_core.corpus import WORDS
from cst_core.ranking.scorer import Query
from cst_core.ranking.signals.likelihood import BY_WORDS, WORD_VECTOR, QueryLikelihood
from cst_core.retrieval.vectors import restored
from cst_core.sparse import first_columns, strongest, with_values
from cst_indexer.arrow import to_arrow
from cst_indexer.model import Batch
from cst_indexer.rankers import CombinedRanker, ranker_for
from cst_indexer.servers.dialects import Json
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.source import Source
from cst_indexer.stores.spaces import folder_store
from cst_indexer.words.splitting import split_words

_RELATED = 10
_LIKELY = 0.5  # the probability from which a match counts as a partner

_MOST_TYPED, _MOST_TRANSLATIONS = 15, 40
_TYPICAL_VALUE = 0.1  # of a word in a document's vector
_SUBWORDS, _UNKNOWN = (
    0.5,
    3.0,
)  # the weights of a subword's translations, and of an unseen word

_WORDS_READ, _SENSES, _LIKELY_WORDS = 60, 40, 150
_PARTNERS_TITLE, _PARTNERS_TEXT = 4, 400  # times, and characters


def translations(snapshot: Snapshot, source: int, target: int, text: str) -> list[list[tuple[str, float]]]:
    """Per typed word or subword, the words that it may stand for in a target, with their weights."""
    ranker_for(snapshot, "cst", source, target, snapshot.settings.same)  # refuses sources without a model
    model, vocabulary = snapshot.model, snapshot.model.vocabulary
    typed = [*dict.fromkeys(split_words(text, vocabulary.dictionary))][:_MOST_TYPED]
    if not typed:
        return []
    signal, side = _translation_model(snapshot, source, target)
    asked = signal.encode_query(side, model.records(source, Batch.typed([text[:_READ]])))[BY_WORDS]
    words, groups = asked.weights.indices, asked.groups.data
    weights = np.log1p(_TYPICAL_VALUE * asked.weights.data) * np.where(groups % 2, _SUBWORDS, 1)
    weights[words >= len(vocabulary.words)] = 0
    found: dict[int, dict[str, float]] = {}
    best = np.argsort(-weights, kind="stable")[: min(_MOST_TRANSLATIONS, np.count_nonzero(weights))]
    for entry, word in zip(best, vocabulary.spell(words[best]), strict=True):
        found.setdefault(groups[entry], {}).setdefault(word, float(weights[entry]))
    listed = {word for group in found.values() for word in group}
    return [[*group.items()] for group in found.values()] + [
        [(word, _UNKNOWN)] for word in typed if word not in listed
    ]


_READ = 400


def _translation_model(snapshot: Snapshot, source: int, target: int) -> tuple[QueryLikelihood, int]:
    """And the side of the source that asks."""
    pair = snapshot.model.pair(source, target)
    assert pair
    signal = next(signal for signal in pair.model.signals if isinstance(signal, QueryLikelihood))
    return signal, pair.sources.index(source)


@dataclass(frozen=True)
class Related:
    """Documents' partners in one other source, and then their nearest neighbours there."""

    ranker: CombinedRanker
    query: Query
    rows: Ints  # [documents, _RELATED], padded with -1
    probabilities: np.ndarray

    @property
    def target(self) -> Source:
        return self.ranker.target

    @property
    def known(self) -> Mask:
        assert self.query.rows is not None
        return self.ranker.known.labels(self.query.rows, self.rows) > 0

    def scores(self) -> np.ndarray:
        """Of each pair alone."""
        return self.ranker.pipeline.score(self.query, self.rows).scores.astype(float)

    def listed(self, **columns: np.ndarray) -> list[list[Json]]:
        """Per document, each hit's `id` and `title`, and its cell in each of these arrays."""
        found = self.rows >= 0
        targets, places = np.unique(self.rows[found], return_inverse=True)
        cells = {
            name: np.array(self.target.values(name, targets), object)[places] for name in ("id", "title")
        }
        cells |= {name: column[found] for name, column in columns.items()}
        rows = zip(*(column.tolist() for column in cells.values()), strict=True)
        hits = [dict(zip(cells, row, strict=True)) for row in rows]
        return [hits[start:stop] for start, stop in pairwise([0, *found.sum(axis=1).cumsum().tolist()])]


class Predictions:
    """For one source's documents."""

    def __init__(self, snapshot: Snapshot, source: int) -> None:
        self.snapshot, self.source = snapshot, source
        self.others = [pair.sources[1 - side] for _, pair, side in snapshot.model.sides(source)]

    def related(self, rows: Ints) -> list[Related]:
        return [_related(ranker, ranker.by_id(rows)) for ranker in self._rankers]

    def likely_words(self, rows: Ints) -> list[str]:
        """Per document, its words in the other sources' languages. Likelier words are repeated."""
        parts = [
            part(other, rows) for other in self.others for part in (self._translated, self._partners_words)
        ]
        return [" ".join(filter(None, each)) for each in zip([""] * len(rows), *parts, strict=True)]

    def partner_digests(self, rows: Ints) -> list[Keys]:
        """Per other source: all that `likely_words` reads besides the document itself and the model."""
        partners = {other: self._partners(other, rows) for other in self.others}
        return [self._digests[other][found] * (found >= 0) for other, found in partners.items()]

    @cached_property
    def _digests(self) -> dict[int, Keys]:
        return {other: self.snapshot.sources[other].digests for other in self.others}

    @cached_property
    def _rankers(self) -> list[CombinedRanker]:
        same = self.snapshot.settings.same
        return [
            CombinedRanker(self.snapshot, "combined", self.source, other, same, folder_store)
            for other in self.others
        ]

    @cached_property
    def _tables(self) -> dict[int, Sparse]:
        """Per other source, [own words, its words]: t(f | e) / P(f) of the likeliest translations."""
        tables, size = {}, len(self.snapshot.model.vocabulary.words)
        for other in self.others:
            signal, side = _translation_model(self.snapshot, other, self.source)
            table = signal.tables[side][WORDS].T.tocsr()
            table.resize(size, size)
            tables[other] = strongest(table, _SENSES, table.data * signal.background[table.indices] ** 0.5)
        return tables

    def _translated(self, other: int, rows: Ints) -> list[str]:
        space, table = self.snapshot.space("combined", other, self.source), self._tables[other]
        vectors = restored(space.vectors.vectors(rows, [WORD_VECTOR])[WORD_VECTOR])
        ratios = strongest(first_columns(vectors, table.shape[0]), _WORDS_READ) @ table
        counts = _repeats(ratios, _translation_model(self.snapshot, other, self.source)[0].background)
        times = counts.data.astype(np.int32)
        words = self.snapshot.model.vocabulary.words.take(to_arrow(counts.indices)).to_pylist()
        repeated = [f"{word} " * count for word, count in zip(words, times.tolist(), strict=True)]
        return ["".join(repeated[start:stop]).rstrip() for start, stop in pairwise(counts.indptr.tolist())]

    def _partners(self, other: int, rows: Ints) -> Ints:
        beliefs = self.snapshot.precomputed[self.source, other].beliefs
        return np.where(beliefs.chances[rows] >= _LIKELY, beliefs.partners[rows], -1)

    def _partners_words(self, other: int, rows: Ints) -> list[str]:
        """As they were written, so that an analyzer pairs the same characters as it does in a query."""
        partners, source, words = self._partners(other, rows), self.snapshot.sources[other], [""] * len(rows)
        found = np.flatnonzero(partners >= 0)
        titles, texts = (source.values(name, partners[found]) for name in ("title", "text"))
        for place, title, text in zip(found, titles, texts, strict=True):
            words[place] = (f"{title[:_PARTNERS_TEXT]} " * _PARTNERS_TITLE + text[:_PARTNERS_TEXT]).strip()
        return words


def _repeats(ratios: Sparse, background: Floats) -> Sparse:
    """[documents, words]: how often to write each, from how much likelier the document makes it."""
    gains = np.log1p(ratios.data)
    merits = gains * (ratios.data * background[ratios.indices]) ** 0.5
    return strongest(with_values(ratios, np.ceil(gains)), _LIKELY_WORDS, merits)


def _related(ranker: CombinedRanker, query: Query) -> Related:
    best, near = ranker.rank(query, _RELATED), ranker.rank(query, _RELATED, similar=True)
    partners = best.where(best.probabilities >= _LIKELY).rows
    repeated = (near.rows[:, :, None] == partners[:, None]).any(axis=2)
    rows = np.hstack([partners, np.where(repeated, np.int32(-1), near.rows)])
    order = np.arange(len(rows))[:, None], np.argsort(rows < 0, axis=1, kind="stable")[:, :_RELATED]
    return Related(
        ranker, query, rows[order], np.hstack([best.probabilities, near.probabilities])[order].astype(float)
    )
