"""What the model says about words and documents, in forms that a user's own index can hold."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cst_core.arrays import Ints, Keys, Mask
from cst_core.ranking.records import Records
from cst_core.ranking.scorer import Query
from cst_core.ranking.signals.likelihood import BY_WORDS, WORD_VECTOR, QueryLikelihood
from cst_core.ranking.signals.transliteration import SPELT_TITLE, Transliteration
from cst_core.retrieval.vectors import restored
from cst_indexer.model import Batch
from cst_indexer.rankers import CombinedRanker, ranker_for
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.index_terms import IndexTerms, TitleCharacters
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.source import Source
from cst_indexer.stores.spaces import folder_store
from cst_indexer.words.splitting import split_words

PROBABLE = 0.2
"""From this probability on, a hit belongs to a typed text's results even without a translated word."""

_RELATED = 10
_LIKELY = 0.5  # the probability from which a match counts as a partner

_READ = 400  # characters of a typed text
_MOST_TYPED, _MOST_TRANSLATIONS, _MOST_TITLES = 10, 30, 5
_MATCHING = 0.25  # of the best translation's strength, from which another one makes a document match
_SLOPE = 0.01  # at which a translation's weight grows with t(f | e) / P(f), before it saturates
_SUBWORDS, _TYPED, _TITLES = 0.7, 0.7, 4.0  # weights, where the best translation has 1

_PARTNERS_TITLE, _PARTNERS_TEXT = 4, 400  # times, and characters


class Translations(NamedTuple):
    """Words and phrases, with their weights."""

    matching: dict[str, float]  # the typed words, their strong translations, and the titles of probable hits
    ranking: dict[str, float]  # weak translations and other titles, which lift what matches anyway


def translations(snapshot: Snapshot, source: int, target: int, text: str) -> Translations:
    """Titles bring what no table of words has: names that are spelt or spoken alike, and partners' words."""
    ranker = ranker_for(snapshot, "combined", source, target, snapshot.settings.same)
    model, batch = snapshot.model, Batch.typed([text[:_READ]])
    if not (typed := [*dict.fromkeys(split_words(text[:_READ], model.vocabulary.dictionary))]):
        return Translations({}, {})
    (kind,) = batch.kinds(model.vocabulary.dictionary)
    records = snapshot.records(source, batch.embedded(snapshot.settings.encoder, kind))
    found = _translated(snapshot, source, target, records)
    for word in typed[:_MOST_TYPED]:
        found.matching[word] = found.matching.get(word, 0) + found.ranking.pop(word, 0) + _TYPED
    best = ranker.rank(ranker.by_content(records, kind), _MOST_TITLES)
    best = best[best.rows >= 0]
    for title, chance in zip(
        ranker.target.values("title", best.rows), best.probabilities.tolist(), strict=True
    ):
        if words := split_words(title):
            kept = found.matching if chance >= PROBABLE else found.ranking
            kept.setdefault(title, _TITLES * chance**0.5 / len(words))
    return found


def _translated(snapshot: Snapshot, source: int, target: int, records: Records) -> Translations:
    """A server weighs each word by its rarity again, so rare ones are damped here."""
    (signal, side), vocabulary = _translation_model(snapshot, source, target), snapshot.model.vocabulary
    asked = signal.encode_query(side, records)[BY_WORDS]
    shares = np.log1p(_SLOPE * asked.weights.data) * np.where(asked.groups.data % 2, _SUBWORDS, 1)
    rarity = signal.rarity[1 - side]  # the last is that of a word that no target holds
    spelt = (rarity.take(asked.weights.indices, mode="clip") < rarity[-1]) & (shares > 0)
    words, places = np.unique(asked.weights.indices[spelt], return_inverse=True)
    sums = np.bincount(places, shares[spelt])
    weights = sums / np.sqrt(rarity[words])
    best, found = np.argsort(-weights, kind="stable")[:_MOST_TRANSLATIONS], Translations({}, {})
    for word, place in zip(vocabulary.spell(words[best]), best, strict=True):
        kept = found.matching if sums[place] >= _MATCHING * sums[best].max() else found.ranking
        kept[word] = float(weights[place] / weights.max())
    return found


def _translation_model(snapshot: Snapshot, source: int, target: int) -> tuple[QueryLikelihood, int]:
    """And the side of the source that asks."""
    pair = snapshot.model.pair(source, target)
    assert pair
    return pair.model.likelihood, pair.sources.index(source)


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
            part(other, rows)
            for other in self.others
            for part in (self._translated, self._transliterated, self._partners_words)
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
    def _terms(self) -> dict[int, IndexTerms]:
        snapshot = self.snapshot
        return {
            other: IndexTerms.of(*_translation_model(snapshot, other, self.source), snapshot.model.vocabulary)
            for other in self.others
        }

    def _translated(self, other: int, rows: Ints) -> list[str]:
        vectors = self.snapshot.space("combined", other, self.source).vectors.vectors(rows, [WORD_VECTOR])
        return self._terms[other].expected(restored(vectors[WORD_VECTOR]))

    @cached_property
    def _characters(self) -> dict[int, TitleCharacters]:
        model = self.snapshot.model
        return {
            pair.sources[1 - side]: TitleCharacters.of(signal, 1 - side, model.vocabulary)
            for _, pair, side in model.sides(self.source)
            for signal in pair.model.signals
            if isinstance(signal, Transliteration) and signal.tables[1 - side].nnz
        }

    def _transliterated(self, other: int, rows: Ints) -> list[str]:
        if other not in self._characters:
            return [""] * len(rows)
        vectors = self.snapshot.space("combined", other, self.source).vectors.vectors(rows, [SPELT_TITLE])
        return self._characters[other].expected(restored(vectors[SPELT_TITLE]))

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


def _related(ranker: CombinedRanker, query: Query) -> Related:
    best, near = ranker.rank(query, _RELATED), ranker.rank(query, _RELATED, similar=True)
    partners = best.where(best.probabilities >= _LIKELY).rows
    repeated = (near.rows[:, :, None] == partners[:, None]).any(axis=2)
    rows = np.hstack([partners, np.where(repeated, np.int32(-1), near.rows)])
    order = np.arange(len(rows))[:, None], np.argsort(rows < 0, axis=1, kind="stable")[:, :_RELATED]
    return Related(
        ranker, query, rows[order], np.hstack([best.probabilities, near.probabilities])[order].astype(float)
    )
