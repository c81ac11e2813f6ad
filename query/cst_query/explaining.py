"""Why a pair scores as it does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from cst_core.combined import WordPair
from cst_core.corpus import WORDS
from cst_core.workers import ONE_THREAD
from cst_indexer.errors import InputError
from cst_indexer.scoring import CombinedScorer, Scorer
from cst_indexer.sources.source import Source
from cst_indexer.words import split_words
from cst_query.search.options import check_one_query
from cst_query.search.ranking import Ranker
from cst_query.search.searcher import Searcher

_TOPICS = 5
_TOPIC_WORDS = 6
_WORD_PAIRS = 12
_TERM_PAIRS = 300  # of which the word pairs are made
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Term:
    name: str
    contribution: float


@dataclass(frozen=True)
class SharedTopic:
    number: int
    weight: float  # its part of the `cst` score, if that is explained, and else of the `blda` cosine
    query_share: float
    target_share: float
    query_words: list[str]
    target_words: list[str]


@dataclass(frozen=True)
class WordMatch:
    query_word: str
    target_word: str
    contribution: float


Part = TypeVar("Part", Term, WordMatch)


@dataclass(frozen=True)
class Explanation:
    query: str  # an id, or the typed text
    target: str
    query_title: str
    target_title: str
    score: float
    probability: float | None
    terms: list[Term]  # they add up to the score
    topics: list[SharedTopic]  # what the two are both about
    words: list[WordMatch]  # the largest parts of the word terms


@dataclass(frozen=True)
class Explainer:
    searcher: Searcher
    scorer: Scorer

    def explain(self, document: str | None, text: str | None, target: str) -> Explanation:
        """The query is a document's id or a typed text."""
        check_one_query(document, text)
        target = str(target)
        scorer, row = self.scorer, self.scorer.target.row_of(target)
        if text is None:
            name, rows = str(document), np.array([scorer.source.row_of(str(document))], np.int32)
            title, body = _title_and_text(scorer.source, rows[0])
            query, askable = scorer.by_id(rows), scorer.askable[rows[0]]
        else:
            name, rows, title, body = text, None, "", text
            embedding = self.searcher.embed(scorer.direction[0], [text])
            query, askable = scorer.by_text(embedding), embedding.askable[scorer.score][0]
        if not askable or not scorer.eligible[row]:
            silent = target if askable else name
            raise InputError(f"{silent[:80]!r} has no word that the {scorer.score} score can match by.")
        pair = Ranker(scorer, self.searcher.store, (), None).pairs(query, rows, np.array([row]), ONE_THREAD)
        score, probability = float(pair.scores[0, 0]), float(pair.probabilities[0, 0])
        documents = [(title, body), _title_and_text(scorer.target, row)]
        topics = self._topics(documents)
        if isinstance(scorer, CombinedScorer):
            parts = scorer.route.terms(query, row)
            terms = _largest_first([Term(name, value) for name, value in parts.signals.items() if value])
            words = self._words(parts.words, documents)
        else:
            terms, words = self._topic_terms(score, topics), []
        shown = None if np.isnan(probability) else probability
        return Explanation(name, target, title, documents[1][0], score, shown, terms, topics, words)

    def _topics(self, documents: list[tuple[str, str]]) -> list[SharedTopic]:
        learned, scorer = self.searcher.snapshot.model, self.scorer
        model = learned.cst if scorer.score == "cst" else learned.blda
        mixes = [
            model.mixes(source, learned.vocabulary.count([title], [text])[WORDS], ONE_THREAD)[0]
            for source, (title, text) in zip(scorer.direction, documents, strict=True)
        ]
        ours, theirs = (
            model.vectors_of(source, mix[None]) for source, mix in zip(scorer.direction, mixes, strict=True)
        )
        weights = (model.query_side(*scorer.direction, ours)[0] * theirs)[0]
        common = np.minimum(*mixes)
        shared = [topic for topic in np.argsort(-common)[:_TOPICS].tolist() if common[topic] >= _LEAST_SHARE]
        names = scorer.source.name, scorer.target.name
        words = self.searcher.topic_words(model)
        return [
            SharedTopic(
                topic,
                float(weights[topic]),
                float(mixes[0][topic]),
                float(mixes[1][topic]),
                words[topic][names[0]][:_TOPIC_WORDS],
                words[topic][names[1]][:_TOPIC_WORDS],
            )
            for topic in sorted(shared, key=lambda topic: -weights[topic])
        ]

    def _topic_terms(self, score: float, topics: list[SharedTopic]) -> list[Term]:
        terms = [Term(f"topic {topic.number}", topic.weight) for topic in topics]
        terms += [Term("bias", self.scorer.offset)] if self.scorer.offset else []
        return [*terms, Term("other topics", score - sum(term.contribution for term in terms))]

    def _words(self, pairs: Sequence[WordPair], documents: list[tuple[str, str]]) -> list[WordMatch]:
        """Stems and runs of letters count toward the documents' words in which they stand."""
        spell = self.searcher.snapshot.model.vocabulary.spell
        query_text, target_text = (
            f" {' '.join(split_words(f'{title} {text}'))} " for title, text in documents
        )
        carried: dict[tuple[str, str], float] = defaultdict(float)
        for pair in pairs[:_TERM_PAIRS]:
            query_term, target_term = spell(pair.view, [pair.query_column, pair.target_column])
            words = _words_around(query_term, query_text), _words_around(target_term, target_text)
            if all(words):
                carried[words] += pair.contribution
        return _largest_first([WordMatch(*words, value) for words, value in carried.items()])[:_WORD_PAIRS]


def _title_and_text(source: Source, row: int) -> tuple[str, str]:
    return source.values("title", [row])[0], source.values("text", [row])[0]


def _words_around(term: str, text: str) -> str:
    """The whole words of a text, with spaces around each, that are the term, begin with it or hold it."""
    for form in (f" {term} ", f" {term}", term):
        if (start := text.find(form)) >= 0:
            end = start + len(form.rstrip())
            return text[text.rfind(" ", 0, start + 1) : text.find(" ", end)].strip()
    return ""


def _largest_first(parts: list[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: -part.contribution)
