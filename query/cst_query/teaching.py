"""The unlabelled pairs whose answer would teach an index most."""

import heapq
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import sparse

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.corpus import Links, pair_keys, with_pivot_links
from cst_core.ranking.signals.likelihood import WORD_VECTOR
from cst_core.retrieval.vectors import restored
from cst_core.sparse import strongest, unit_length
from cst_query.search.matching import Matcher

_MOST_QUERIES = 4_000  # looked at, however large the source
_LIKELY_RUNNER_UP = 0.15
_LEAST_DOUBT = 1e-4  # a hit that rounds to certain can still be wrong
_KEYWORDS = 50  # per document, by which queries are compared
_OWN_WORTH = 0.1  # of an answer to a query that is like no other


def instructive_pairs(
    matcher: Matcher, count: int, among: Ints, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """Up to `count` pairs of these queries, the most instructive first, and their probabilities."""
    snapshot, (asking, other) = matcher.searcher.snapshot, matcher.ranker.direction
    links = with_pivot_links(Links.between(snapshot.links, asking, other), snapshot.links)
    labelled = np.vstack([links.matches, links.non_matches])[:, :: 1 if asking < other else -1]
    rows, linked = (
        np.sort(random.permutation(each)[:_MOST_QUERIES]).astype(np.int32)
        for each in (np.arange(len(matcher.source)), np.unique(links.matches_from(asking)[:, 0]))
    )
    targets, chances = _unlabelled_hits(matcher, rows, labelled)
    targets[~np.isin(rows, among)] = -1
    store = matcher.ranker.own_space.vectors
    words, linked_words = (
        restored(store.vectors(each, [WORD_VECTOR])[WORD_VECTOR]) for each in (rows, linked)
    )
    queries, ranks = _questions(targets >= 0, chances, words, linked_words, count)
    return np.column_stack([rows[queries], targets[queries, ranks]]), chances[queries, ranks]


def _unlabelled_hits(matcher: Matcher, rows: Ints, labelled: Ints) -> tuple[Ints, Floats]:
    """Each query's two best hits that have no label, or -1, and their probabilities."""
    ranked = matcher.rank(rows)
    ranked.rows[np.isin(pair_keys(rows[:, None], ranked.rows), pair_keys(*labelled.T))] = -1
    ranked = ranked[np.arange(len(rows))[:, None], np.argsort(ranked.rows < 0, axis=1, kind="stable")[:, :2]]
    return ranked.rows, ranked.probabilities


def _questions(
    open_hits: Mask, chances: Floats, words: Sparse, linked: Sparse, count: int
) -> tuple[Ints, Ints]:
    """The query and the rank of each hit to ask about. Unlikely runners-up come last."""
    likely = open_hits & ((chances >= _LIKELY_RUNNER_UP) | (np.arange(chances.shape[1]) == 0))
    doubts = np.where(likely, chances * (1 - chances) + _LEAST_DOUBT, 0).sum(axis=1) / likely.sum(
        axis=1
    ).clip(1)
    chosen = np.fromiter(islice(_representatives(doubts, words, linked), count), np.int32)
    places, ranks = np.nonzero(open_hits[chosen])
    order = np.argsort(~likely[chosen[places], ranks], kind="stable")[:count]
    return chosen[places[order]], ranks[order]


def _representatives(doubts: Floats, words: Sparse, linked: Sparse) -> Iterator[int]:
    """Doubtful queries, each the most like those others that no linked or earlier query is like.

    This is greedy facility location. Gains can only shrink, so only the leader's is brought up to date.
    """
    keywords = unit_length(strongest(sparse.vstack([words, linked], "csr"), _KEYWORDS))
    terms, columns = np.unique(keywords.indices, return_inverse=True)  # of far more possible ones
    keywords = Sparse((keywords.data, columns, keywords.indptr), (keywords.shape[0], len(terms)))
    words, linked = keywords[: len(doubts)], keywords[len(doubts) :]
    likeness = np.square((words @ words.T).toarray())
    np.fill_diagonal(likeness, 0)
    covered = np.square((linked @ words.T).toarray()).max(axis=0, initial=0)

    def gain(query: int) -> float:
        return float(doubts[query] * (_OWN_WORTH + np.maximum(likeness[query] - covered, 0).sum()))

    waiting = sorted((-gain(query), query) for query in np.flatnonzero(doubts).tolist())
    while waiting:
        _, query = heapq.heappop(waiting)
        fresh = -gain(query), query
        if waiting and fresh > waiting[0]:
            heapq.heappush(waiting, fresh)
        else:
            np.maximum(covered, likeness[query], out=covered)
            yield query
