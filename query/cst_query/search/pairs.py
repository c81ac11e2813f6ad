"""Scores and probabilities of given pairs, which need not be among their queries' best hits."""

from dataclasses import replace

import numpy as np

from cst_core.arrays import Floats, Ints
from cst_core.ranking.pipeline import Ranked
from cst_core.retrieval.segments import stack
from cst_core.workers import blocks, one_blas_thread
from cst_indexer.errors import InputError
from cst_indexer.reading import Data, read_pairs
from cst_query.search.hits import Hits
from cst_query.search.matching import Matcher

_BATCH = 512  # lists of targets
_WIDTH = 16  # a query with more targets gets several lists, so that none is padded far


def match_pairs(matcher: Matcher, data: Data, encoding: str | None = None) -> Hits:
    """Each of a table's pairs once: by query, then best first."""
    options, source, target = matcher.options, matcher.source, matcher.target
    if options.rerank or options.one_to_one or options.similar:
        raise InputError("Given pairs are scored one by one: leave out --rerank, --one-to-one and --similar.")
    given = read_pairs(data, {each.name: each.table["id"].chunk(0) for each in (source, target)}, encoding)
    pairs = np.unique(given.pairs, axis=0)
    ranked = judge(matcher, pairs)
    kept = ~(ranked.probabilities < options.min_probability)
    if matcher.scope:
        kept &= matcher.scope.allowed[ranked.rows]
    order = np.lexsort((-ranked.scores, pairs[:, 0]))
    order = order[kept[order]]
    rows, numbers = np.unique(pairs[:, 0], return_inverse=True)
    known = labels_of(matcher, pairs[order]) > 0
    ids = source.values("id", rows)
    return Hits(target, ids, ranked[order], numbers[order].astype(np.int32), known, given.notes, source)


def judge(matcher: Matcher, pairs: Ints) -> Ranked:
    """`pairs` is [pairs, 2], sorted by the query's row. The result is flat, in their order."""
    places = (np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])) % _WIDTH
    queries, ranker = pairs[places == 0, 0], matcher.ranker
    targets = np.full((len(queries), places.max() + 1), -1, np.int32)
    targets[np.cumsum(places == 0) - 1, places] = pairs[:, 1]

    def judged(span: slice) -> Ranked:
        return ranker.judge(ranker.by_id(queries[span]), targets[span])[targets[span] >= 0]

    with one_blas_thread():
        ranked = stack([*matcher.searcher.workers.stream(judged, blocks(len(queries), _BATCH), "Matching")])
    if not ranker.blocks:
        return ranked
    ours, theirs = (
        ranker.blocks[source][rows] for source, rows in zip(ranker.direction, pairs.T, strict=True)
    )
    possible = (labels_of(matcher, pairs) > 0) | ((ours == theirs) & (ours >= 0))
    return replace(ranked, probabilities=ranked.probabilities * possible)


def labels_of(matcher: Matcher, pairs: Ints) -> Floats:
    """[pairs]: 1 for a known match, -1 for a known non-match, and else 0."""
    return matcher.ranker.known.labels(pairs[:, 0], pairs[:, 1:])[:, 0]
