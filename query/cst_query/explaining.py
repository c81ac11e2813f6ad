"""Why a pair scores as it does."""

from dataclasses import dataclass

import numpy as np

from cst_core.ranking.scorer import Query
from cst_indexer.errors import InputError
from cst_indexer.model import Batch
from cst_indexer.rankers import CombinedRanker, Ranker, TopicRanker
from cst_query.attribution import Wording, WordMatch, word_matches
from cst_query.output import ResultTable, Tabular, tables_of
from cst_query.search.options import check_one_query
from cst_query.search.queries import query_of
from cst_query.search.searcher import Searcher

COLUMNS = ("kind", "name", "value", "query", "target")

_TOPICS = 5
_TOPIC_WORDS = 6
_TERM_PAIRS = 400  # of which the word pairs are made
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
class Explanation(Tabular):
    query: str  # an id, or the typed text
    target: str
    query_title: str
    target_title: str
    score: float
    probability: float | None
    terms: list[Term]  # they add up to the score
    topics: list[SharedTopic]  # context: what the two are both about
    words: list[WordMatch]  # the words that carried the terms

    def rows(self) -> list[tuple[object, ...]]:
        """Under `COLUMNS`."""
        return [
            ("score", None, self.score, self.query, self.target),
            ("probability", None, self.probability, self.query, self.target),
            *(("term", term.name, term.contribution, None, None) for term in self.terms),
            *(("words", None, pair.contribution, pair.query_word, pair.target_word) for pair in self.words),
            *(
                ("topic", each.number, each.weight, " ".join(each.query_words), " ".join(each.target_words))
                for each in self.topics
            ),
        ]

    def table(self) -> ResultTable:
        return next(iter(tables_of(COLUMNS, self.rows())))


@dataclass(frozen=True)
class Explainer:
    searcher: Searcher
    ranker: Ranker

    def explain(self, document: str | None, text: str | None, target: str) -> Explanation:
        """The query is a document's id or a typed text."""
        check_one_query(document, text)
        ranker, target, evidence = self.ranker, str(target), self.searcher.snapshot.model.evidence
        query, row = query_of(ranker, document, text), ranker.target.row_of(target)
        ours = (
            Batch.typed([text or ""])
            if query.rows is None
            else Batch.of(ranker.source, query.rows, evidence[ranker.direction[0]])
        )
        theirs = Batch.of(ranker.target, np.array([row]), evidence[ranker.direction[1]])
        name = str(document) if text is None else text
        if not ranker.space.eligible[row] or ranker.rank(query, 1).rows[0, 0] < 0:
            silent = name if ranker.space.eligible[row] else target
            raise InputError(
                f"{silent[:80]!r} has no word in common with any other document, so it has no hits."
            )
        pair = ranker.judge(query, np.array([[row]], np.int32))
        score, probability = float(pair.scores[0, 0]), float(pair.probabilities[0, 0])
        topics = self._topics(query, row, (ours, theirs))
        if isinstance(ranker, CombinedRanker):
            parts = sorted(ranker.pipeline.terms(query, row).items(), key=lambda part: -part[1])
            terms, words = (
                [Term(*part) for part in parts if part[1]],
                self._words(ranker, query, row, (ours, theirs)),
            )
        else:
            terms = [Term(f"topic {topic.number}", topic.weight) for topic in topics] + [
                Term("bias", ranker.offset)
            ] * bool(ranker.offset)
            terms, words = (
                [*terms, Term("other topics", score - sum(term.contribution for term in terms))],
                [],
            )
        titles = ours.cells["title"][0], theirs.cells["title"][0]
        return Explanation(
            name, target, *titles, score, None if np.isnan(probability) else probability, terms, topics, words
        )

    def _topics(self, query: Query, row: int, records: tuple[Batch, Batch]) -> list[SharedTopic]:
        learned, ranker = self.searcher.snapshot.model, self.ranker
        score = "cst" if ranker.score == "cst" else "blda"
        model = learned.topic_model(score)
        mixes = [
            learned.mixes(score, source, learned.records(source, batch))
            for source, batch in zip(ranker.direction, records, strict=True)
        ]
        if isinstance(ranker, TopicRanker):
            ours, theirs = (
                ranker.vectors(query)[score].floats(),
                ranker.space.vectors.vectors(np.array([row]))[score].floats(),
            )
        else:
            ours, theirs = map(model.vectors_of, ranker.direction, mixes)
        weights, common, words = (ours * theirs)[0], np.minimum(*mixes)[0], self.searcher.topic_words(model)
        shared = [topic for topic in np.argsort(-common)[:_TOPICS].tolist() if common[topic] >= _LEAST_SHARE]
        return [
            SharedTopic(
                topic,
                float(weights[topic]),
                float(mixes[0][0, topic]),
                float(mixes[1][0, topic]),
                words[topic][ranker.source.name][:_TOPIC_WORDS],
                words[topic][ranker.target.name][:_TOPIC_WORDS],
            )
            for topic in sorted(shared, key=lambda topic: -weights[topic])
        ]

    def _words(
        self, ranker: CombinedRanker, query: Query, row: int, records: tuple[Batch, Batch]
    ) -> list[WordMatch]:
        model, scorer = self.searcher.snapshot.model, ranker.pipeline.scorers[query.kind]
        target = ranker.space.vectors.vectors(np.array([row]))
        pairs = [
            pair._replace(value=pair.value * scorer.weights.get(pair.feature, 0))
            for signal in scorer.signals
            for pair in signal.explain(scorer.side, query.encoded, target)
        ]
        rarity = ranker.pipeline.model.likelihood.rarity
        ours, theirs = (
            Wording(
                batch.texts(model.evidence[source], model.vocabulary.dictionary),
                model.vocabulary,
                rarity[side],
            )
            for source, side, batch in zip(
                ranker.direction, (scorer.side, 1 - scorer.side), records, strict=True
            )
        )
        return word_matches(sorted(pairs, key=lambda pair: -pair.value)[:_TERM_PAIRS], ours, theirs)
