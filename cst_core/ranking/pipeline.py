"""The one way from queries to ranked hits: block, retrieve, re-rank, calibrate.

Training, precomputing, searching, matching and explaining all run it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.ranking.calibration import TopScores
from cst_core.ranking.candidates import Beliefs, CandidateCache
from cst_core.ranking.graph import CITED_BY_LIKELY, CO_PARTNERS, OFTEN_CITED, PRIORS, Graph, Known
from cst_core.ranking.model import BY_ID, Direction, PairModel
from cst_core.ranking.records import Records
from cst_core.ranking.rivals import exclusive_chances
from cst_core.ranking.scorer import DOCUMENT, KINDS, Query, Scorer, Search, signals_with, weighted_sum
from cst_core.ranking.signals.likelihood import BY_WORDS, WORD_VECTOR, linearised
from cst_core.ranking.signals.signal import Features, Weights
from cst_core.retrieval.store import ExactStore, Scope, Store
from cst_core.retrieval.top import Top
from cst_core.sparse import listed_columns, matrix_of, take_rows

TAKEN, RIVALS, KNOWN, PARTNERS_WORDS = "taken", "rivals", "known link", "partner's words"

DEPTH = 100
"""The candidates that are re-ranked, unless more hits are asked for."""

SIMILAR_PART = 3
"""A third of a cached list is the most similar targets, whatever the links say of them."""

_KNOWN_WEIGHT = 100.0  # outweighs all the rest
_ABSENT_FOR_TEXT = 0.2, 0.9  # the least and the largest share of new texts taken to have no answer
_SURE_LOG_ODDS, _LARGEST_EXPONENT = 20, 80
_PARTNERS_PROPOSED = 20
_LIKELY = 0.02
_STRONG = 0.4
_TOP_SCORES = 12


@dataclass(frozen=True)
class Ranked:
    """Hits as arrays. All are [queries, k] and padded with row -1."""

    rows: Ints
    scores: Floats
    probabilities: Floats  # NaN where the score has none

    def __getitem__(self, part: Any) -> "Ranked":
        return Ranked(self.rows[part], self.scores[part], self.probabilities[part])

    def where(self, kept: Mask) -> "Ranked":
        top = Top(self.rows, self.scores).where(kept)
        return Ranked(top.rows, top.scores, self.probabilities)

    def best(self, k: int, merits: Floats | None = None) -> "Ranked":
        return self[Top(self.rows, self.scores).order(k, merits)]


@dataclass(frozen=True)
class Side:
    """One source's documents, encoded for one pair of sources."""

    vectors: ExactStore
    store: Store
    eligible: Mask  # those with a word
    blocks: Ints | None  # only equal ones can match; -1 matches nothing
    beliefs: Beliefs
    cache: CandidateCache | None = None


@dataclass(frozen=True)
class Pipeline:
    model: PairModel
    side: int  # of the queries
    queries: Side
    targets: Side
    load_known: Callable[[], Known]  # typed words need none of it
    large: bool = False  # whether the candidate cache is approximate
    reblocked: bool = False  # whether the blocks are other than those that the candidate cache was made for

    @cached_property
    def known(self) -> Known:
        return self.load_known()

    @property
    def direction(self) -> Direction:
        return self.model.directions[self.side]

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        weights = self.direction.weights
        return {
            kind: Scorer(
                signals_with(weights[kind] | {BY_WORDS: kind != DOCUMENT}, self.model.signals),
                weights[kind],
                self.side,
                self.targets.vectors,
            )
            for kind in KINDS
        }

    def by_id(self, rows: Ints) -> Query:
        blocks = self.queries.blocks
        return Query(
            DOCUMENT,
            len(rows),
            lambda: self.queries.vectors.vectors(rows),
            rows,
            None if blocks is None else blocks[rows],
        )

    def by_content(self, records: Records, kind: str) -> Query:
        return Query(kind, records.size, lambda: self.scorers[kind].encode(records))

    def rank(self, query: Query, k: int, narrowed: Scope | None = None, similar: bool = False) -> Ranked:
        """Each query's best k hits. A filter narrows them, and changes no score or probability.

        With `similar`, a score is that of the pair alone, whatever the links and the other documents.
        """
        shortlist = self.shortlist(query)
        candidates = self._candidates(query, shortlist, k, narrowed)
        if similar and query.rows is not None and (narrowed or SIMILAR_PART * k > shortlist.rows.shape[1]):
            candidates = self._filled(query, candidates, k, narrowed, always=True)
        ranked = self.judge(query, shortlist, candidates).best(k, candidates.scores if similar else None)
        ranked = replace(ranked, scores=candidates.best(k).scores) if similar else ranked
        return ranked if query.familiar is None or query.familiar.all() else self._supported(query, ranked)

    def _supported(self, query: Query, ranked: Ranked) -> Ranked:
        """For a query without a known word, a hit needs one strong feature, such as its spelling."""
        unfamiliar, kept = np.flatnonzero(~query.familiar), ranked.rows >= 0  # type: ignore[operator]
        features = self.scorers[query.kind].features(self._part(query, unfamiliar), ranked.rows[unfamiliar])
        kept[unfamiliar] &= np.max([*features.values()], axis=0) >= _STRONG
        return ranked.where(kept).best(ranked.rows.shape[1])

    def shortlist(self, query: Query) -> Top:
        """Each query's unfiltered candidates in its block."""
        if query.rows is None or self.queries.cache is None:
            return self.retrieve(query, DEPTH)
        top = self.queries.cache.read(query.rows)
        if self.reblocked:
            top = top.where(self.permits(query, top.rows))
        if (self.large and query.thorough) or (self.reblocked and query.blocks is None):
            return self._filled(query, top, DEPTH, None, always=True)
        return self._filled(query, top, _TOP_SCORES, None) if self.reblocked else top

    def retrieve(self, query: Query, depth: int, narrowed: Scope | None = None) -> Top:
        """Candidates from the store and from the targets' partners, with the scores of the pairs alone."""
        scope, search = narrowed or Scope(self.targets.eligible), self.scorers[query.kind].prepare(query)
        if query.blocks is not None and self.targets.blocks is not None:
            scope = scope.within_blocks(query.blocks, self.targets.blocks)
        top = search.retrieve(self.targets.store, depth, scope)
        if search.scorer.weights.get(PARTNERS_WORDS):
            asked = {WORD_VECTOR: linearised(query.encoded[WORD_VECTOR], 1, 0)}
            alike = self.queries.store.top(
                asked, query.count, _PARTNERS_PROPOSED, Scope(self.queries.eligible)
            ).rows
            top = self.with_proposals(
                search, top, np.where(alike >= 0, self.queries.beliefs.partners[alike], -1), scope
            )
        return top

    def with_proposals(self, search: Search, top: Top, rows: Ints, scope: Scope | None = None) -> Top:
        """The lists, and those further targets that are in scope and in the query's block."""
        rows = top.lacking(np.where(self.permits(search.query, rows, scope), rows, -1).astype(np.int32))
        return Top.beside([top, search.score(rows)]) if (rows >= 0).any() else top

    def permits(self, query: Query, rows: Ints, scope: Scope | None = None) -> Mask:
        permitted = (rows >= 0) & (scope.allowed if scope else self.targets.eligible)[rows]
        if query.blocks is not None and self.targets.blocks is not None:
            permitted &= (self.targets.blocks[rows] == query.blocks[:, None]) & (query.blocks[:, None] >= 0)
        return permitted

    def score(self, query: Query, rows: Ints) -> Top:
        return self.scorers[query.kind].prepare(query).score(rows)

    def _candidates(self, query: Query, shortlist: Top, k: int, narrowed: Scope | None) -> Top:
        """The shortlist, what the store adds if that has too few to choose from, and the known partners."""
        top = (
            shortlist if narrowed is None else shortlist.where(self.permits(query, shortlist.rows, narrowed))
        )
        if narrowed or query.rows is not None or k > DEPTH:
            top = self._filled(query, top, k if narrowed is None else np.clip(DEPTH, k, 2 * k), narrowed)
        if query.rows is not None:
            partners = listed_columns(take_rows(self.known.matches, query.rows))
            partners = top.lacking(np.where(self.permits(query, partners, narrowed), partners, np.int32(-1)))
            if len(missing := np.flatnonzero((partners >= 0).any(axis=1))):
                top = _extended(top, missing, self.score(self._part(query, missing), partners[missing]))
        return top

    def _filled(
        self, query: Query, top: Top, wanted: int, narrowed: Scope | None, always: bool = False
    ) -> Top:
        short = np.flatnonzero((np.count_nonzero(top.rows >= 0, axis=1) < wanted) | always)
        if not len(short):
            return top
        return _extended(
            top, short, self.retrieve(self._part(query, short), max(wanted, min(DEPTH, 3 * wanted)), narrowed)
        )

    def _part(self, query: Query, numbers: Ints) -> Query:
        return query[numbers] if query.rows is None else self.by_id(query.rows[numbers])

    def judge(self, query: Query, shortlist: Top, candidates: Top) -> Ranked:
        """Final scores and probabilities. The shortlist says what else the query could choose."""
        final = self.rerank(query, shortlist, shortlist)
        scores = final if candidates is shortlist else self.rerank(query, shortlist, candidates)
        top_scores = self.top_scores(query, shortlist, final)
        if query.rows is None:
            absent = np.clip(self.queries.beliefs.absent[0] * (query.kind == DOCUMENT), *_ABSENT_FOR_TEXT)
            chances = self.direction.calibrations[query.kind].probabilities(scores, top_scores, float(absent))
            return Ranked(candidates.rows, scores, chances)
        shares = np.take(self.queries.beliefs.absent, self.known.linked[query.rows].astype(int))
        chances = self.direction.calibrations[BY_ID].probabilities(scores, top_scores, shares)
        labels = self.known.labels(query.rows, candidates.rows)
        return Ranked(
            candidates.rows, scores + _KNOWN_WEIGHT * labels, np.where(labels == 0, chances, labels > 0)
        )

    def top_scores(self, query: Query, shortlist: Top, final: Floats) -> TopScores:
        if query.rows is None:
            return TopScores.of(final, shortlist.scores)
        undecided = self.known.labels(query.rows, shortlist.rows) == 0
        return TopScores.of(
            np.where(undecided, final, -np.inf), np.where(undecided, shortlist.scores, -np.inf)
        )

    def rerank(self, query: Query, shortlist: Top, candidates: Top) -> Floats:
        weights = self.collection_weights(query)
        return candidates.scores + weighted_sum(
            self.collection_features(query, shortlist, candidates.rows, weights), weights
        )

    def collection_weights(self, query: Query) -> Weights:
        return self.direction.collection if query.kind == DOCUMENT else self.direction.weights[query.kind]

    def collection_features(self, query: Query, shortlist: Top, rows: Ints, weights: Weights) -> Features:
        """What other documents and the links say of the listed targets: the features with a weight."""
        if query.kind != DOCUMENT:
            found = {OFTEN_CITED: self.targets.beliefs.cited[rows]} if weights.get(OFTEN_CITED) else {}
            if weights.get(PARTNERS_WORDS):
                found[PARTNERS_WORDS] = self._partners_words(query, rows)
            return found
        known = self.known
        found = {name: known.priors[name][rows] for name in PRIORS if weights.get(name)}
        if weights.get(CO_PARTNERS) or weights.get(CITED_BY_LIKELY):
            priors = weighted_sum({name: known.priors[name][shortlist.rows] for name in PRIORS}, weights)
            scores = shortlist.scores + priors
            found |= known.diffusions(
                self.likely(
                    shortlist.rows, scores - scores.max(axis=1, initial=-1e9)[:, None] + _SURE_LOG_ODDS
                ),
                rows,
                weights,
            )
        if query.rows is not None:
            found |= self.graph.features(query.rows, rows, weights)
            others = known.labels(query.rows, rows) <= 0
            if weights.get(TAKEN):
                found[TAKEN] = -((known.partners[rows] > 0) & others).astype(np.float32)
            if weights.get(RIVALS):
                found[RIVALS] = -self.queries.beliefs.claims.against(query.rows, rows) * others
        return found

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.known, self.queries.beliefs.believed)

    def likely(self, rows: Ints, log_odds: Floats) -> Sparse:
        """[queries, targets]: the chances of each query's likely targets."""
        chances = exclusive_chances(log_odds)
        queries, places = np.nonzero(chances > _LIKELY)
        return matrix_of(
            queries, rows[queries, places], chances[queries, places], (len(rows), len(self.targets.vectors))
        )

    def _partners_words(self, query: Query, rows: Ints) -> Floats:
        """What a target gains if its partner, in the query's own words, may as well explain the query."""
        beliefs = self.targets.beliefs
        partners = np.where(
            (rows >= 0) & (beliefs.chances[rows] > _LIKELY), beliefs.partners[rows], np.int32(-1)
        )

        def likelihood(store: ExactStore, expansion: str, listed: Ints) -> Floats:
            asked = query.encoded[expansion]
            return store.compare(
                listed, lambda vectors, *pairs: {"": asked.likelihoods(vectors[WORD_VECTOR], *pairs)[0]}
            )[""]

        own = likelihood(self.queries.vectors, WORD_VECTOR, partners)
        gain, scales = (
            own - likelihood(self.targets.vectors, BY_WORDS, np.where(partners >= 0, rows, -1)),
            query.encoded[BY_WORDS].scales[:, None],
        )
        return scales * np.log1p(
            beliefs.chances[rows] / 2 * np.expm1(np.minimum(gain / scales, _LARGEST_EXPONENT))
        )

    def terms(self, query: Query, target: int) -> dict[str, float]:
        """The parts of one query's score for one target. They add up to it."""
        rows, scorer, weights = (
            np.array([[target]], np.int32),
            self.scorers[query.kind],
            self.collection_weights(query),
        )
        features = scorer.features(query, rows) | self.collection_features(
            query, self.shortlist(query), rows, weights
        )
        if query.rows is not None:
            features[KNOWN] = self.known.labels(query.rows, rows)
        weights = {**scorer.weights, **weights, KNOWN: _KNOWN_WEIGHT}
        return {name: weights.get(name, 0) * float(values[0, 0]) for name, values in features.items()}


def _extended(top: Top, numbers: Ints, found: Top) -> Top:
    """The lists with further targets for some of the queries."""
    added, found = (
        Top.empty(len(top.rows), found.rows.shape[1]),
        found[np.arange(len(numbers))[:, None], np.argsort(found.rows)],
    )
    found = found.where(top[numbers].lacking(found.rows) >= 0)
    added.rows[numbers], added.scores[numbers] = found.rows, found.scores
    return Top.beside([top, added])
