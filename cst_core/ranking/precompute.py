"""Running the pipeline ahead for a source's documents: their candidates, and the beliefs about them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.ranking.candidates import Beliefs, CandidateCache
from cst_core.ranking.graph import AGREEMENTS, LINKED_ALIKE, log_counts
from cst_core.ranking.model import BY_ID
from cst_core.ranking.pipeline import DEPTH, RIVALS, SIMILAR_PART, Pipeline
from cst_core.ranking.rivals import Claims
from cst_core.ranking.scorer import weighted_sum
from cst_core.retrieval.segments import stack
from cst_core.retrieval.top import Top
from cst_core.sparse import entry_rows, listed_columns, pair_matrix, row_lengths, take_rows
from cst_core.workers import Workers, blocks

HEAD = 16
"""Of each list, so many candidates claim their targets. Lists are kept best first."""

_BATCH = 512
_GRAPH_ROUNDS = 5
_OFFERS = 4000
_SEARCHED_AGAIN = 5000
_FROM_THE_GRAPH = 12
_NO_PARTNER_RANK, _NO_PARTNER_MARGIN = 8, 3.0
_ABSENT_GUESS = 0.3


def list_candidates(pipeline: Pipeline, rows: Ints, depth: int, workers: Workers, label: str = "") -> Top:
    batches = [rows[batch] for batch in blocks(len(rows), _BATCH)]
    return stack([Top.empty(0, depth), *workers.stream(partial(_listed, pipeline, depth), batches, label)])


def _listed(pipeline: Pipeline, depth: int, rows: Ints) -> Top:
    return best_first(pipeline, rows, pipeline.retrieve(pipeline.by_id(rows), depth), depth)


def best_first(pipeline: Pipeline, rows: Ints, top: Top, depth: int) -> Top:
    """Ordered and cut by the final score, so far as it is known. The most similar targets always stay."""
    merits = _without_rivals(pipeline, rows, top)
    if top.rows.shape[1] > depth:
        spared = merits.copy()
        spared[top.order(depth // SIMILAR_PART)] = np.finfo(np.float32).max
        kept = top.order(depth, np.where(top.rows >= 0, spared, merits))
        top, merits = top[kept], merits[kept]
    return top[top.order(depth, merits)]


def _without_rivals(pipeline: Pipeline, rows: Ints, top: Top) -> Floats:
    """The scores by id before rivals have their say."""
    weights = pipeline.direction.collection | {RIVALS: 0}
    return top.scores + weighted_sum(
        pipeline.collection_features(pipeline.by_id(rows), top, top.rows, weights), weights
    )


def uses_the_graph(pipeline: Pipeline) -> bool:
    return any(pipeline.direction.collection.get(name) for name in AGREEMENTS)


def follow_the_graph(pipeline: Pipeline, rows: Ints, top: Top, workers: Workers) -> Top:
    """The lists after the graph, with what is believed so far, has added targets and reordered them."""

    def extend(batch: slice) -> Top:
        query = pipeline.by_id(rows[batch])
        proposed = pipeline.graph.agreement(LINKED_ALIKE).nearest(rows[batch], _FROM_THE_GRAPH)
        extended = pipeline.with_proposals(pipeline.scorers[query.kind].prepare(query), top[batch], proposed)
        return best_first(pipeline, rows[batch], extended, top.rows.shape[1])

    return stack([top[:0], *workers.stream(extend, blocks(len(rows), 4 * _BATCH))])


def with_beliefs(pipeline: Pipeline, heads: Top, workers: Workers) -> Pipeline:
    """With the beliefs that follow from the heads of all the documents' lists, [documents, HEAD]."""
    known, direction, rows = pipeline.known, pipeline.direction, np.arange(len(heads.rows), dtype=np.int32)
    batches = blocks(len(rows), 16 * _BATCH)
    scores = np.vstack(
        workers.map(lambda batch: _without_rivals(pipeline, rows[batch], heads[batch]), batches)
    )
    scores[known.labels(rows, heads.rows) < 0] = -np.inf
    log_odds = np.where(known.linked[:, None], -np.inf, _against_no_partner(direction.sharpness * scores))
    claims = Claims.of(heads.rows, log_odds, len(pipeline.targets.vectors))
    opposed = direction.collection.get(RIVALS, 0) * claims.against(rows, heads.rows)
    believed = pipeline.likely(heads.rows, log_odds - direction.sharpness * opposed)

    final, calibration = scores - opposed, direction.calibrations[BY_ID]
    top_scores, answered = (
        pipeline.top_scores(pipeline.by_id(rows), heads, final),
        np.isfinite(final).any(axis=1),
    )
    alone = float(np.interp(pipeline.model.exclusive[pipeline.side], (0, 1), (_ABSENT_GUESS, 0.999)))
    absent = (
        calibration.absent_share(top_scores, answered & ~known.linked, _ABSENT_GUESS),
        calibration.absent_share(top_scores, answered & known.linked, alone),
    )
    best = Top(heads.rows, final).best(1)
    partners = np.where(answered, best.rows[:, 0], np.int32(-1))
    chances = calibration.probabilities(best.scores, top_scores, absent[0])[:, 0]
    partners[entry_rows(known.matches)], chances[known.linked] = known.matches.indices, 1
    beliefs = Beliefs(claims, believed, absent, partners, chances, log_counts(known.citations[0]))
    queries = replace(pipeline.queries, beliefs=beliefs)
    return replace(pipeline, queries=queries, load_known=lambda: known)


def _against_no_partner(scores: Floats) -> Floats:
    """Having none is as likely as a target somewhat above the query's runners-up."""
    ranked = np.sort(scores, axis=1)[:, -_NO_PARTNER_RANK:]
    background = np.where(np.isfinite(ranked), ranked, np.float32(1e9)).min(axis=1, keepdims=True)
    return scores - background - _NO_PARTNER_MARGIN


def rerank_jointly(
    pipeline: Pipeline, heads: Top, rows: Ints, top: Top, rounds: int, workers: Workers
) -> tuple[Pipeline, Top]:
    """Beliefs and the graph in turn, for the new lists of some rows. `heads` gets their heads."""
    for remaining in reversed(range(1 + rounds * uses_the_graph(pipeline))):
        heads.rows[rows], heads.scores[rows] = top.rows[:, :HEAD], top.scores[:, :HEAD]
        pipeline = with_beliefs(pipeline, heads, workers)
        if remaining:
            top = follow_the_graph(pipeline, rows, top, workers)
    return pipeline, top


def precompute(
    pipelines: Sequence[Pipeline], fresh: Sequence[Ints], workers: Workers
) -> list[tuple[CandidateCache, Beliefs]]:
    """Both directions. The `fresh` documents have new lists, and enter those of the documents in them."""
    done = []
    for side, (pipeline, rows) in enumerate(zip(pipelines, fresh, strict=True)):
        cache = pipeline.queries.cache
        assert cache
        heads, first = cache.read(np.arange(len(cache.lists)), HEAD), len(rows) == len(cache.lists)
        changing = rows if uses_the_graph(pipeline) else rows[:0]
        top = cache.read(changing)
        if not first:
            offers = _proposals(pipelines[1 - side], fresh[1 - side], rows, workers)
            others, patched = _merged(pipeline, cache, offers, workers)
            changing, top = np.concatenate([changing, others]), stack([top, patched])
        pipeline, top = rerank_jointly(pipeline, heads, changing, top, _GRAPH_ROUNDS if first else 1, workers)
        done.append((cache.with_lists(changing, top), pipeline.queries.beliefs))
    return done


def _proposals(reverse: Pipeline, newcomers: Ints, fresh: Ints, workers: Workers) -> Sparse:
    """[queries, targets]: new targets, for the older queries that they find. A few new ones look further."""
    depth = int(np.clip(_OFFERS // max(len(newcomers), 1), HEAD, 10 * DEPTH))
    found = list_candidates(reverse, newcomers, depth, workers).rows
    numbers, places = np.nonzero((found >= 0) & ~np.isin(found, fresh))
    return pair_matrix(
        np.column_stack([found[numbers, places], newcomers[numbers]]), reverse.known.matches.shape[::-1]
    )


def _merged(
    pipeline: Pipeline, cache: CandidateCache, proposals: Sparse, workers: Workers
) -> tuple[Ints, Top]:
    """The queries whose lists the proposals change, and their new lists."""
    offered = np.flatnonzero(row_lengths(proposals)).astype(np.int32)

    def admit(batch: slice) -> tuple[Ints, Top]:
        rows = offered[batch]
        query, before = pipeline.by_id(rows), cache.read(rows)
        extended = pipeline.with_proposals(
            pipeline.scorers[query.kind].prepare(query), before, listed_columns(take_rows(proposals, rows))
        )
        after = best_first(pipeline, rows, extended, before.rows.shape[1])
        changed = (before.lacking(after.rows) >= 0).any(axis=1)
        return rows[changed], after[changed]

    rows, tops = zip(
        (offered[:0], cache.read(offered[:0])), *workers.map(admit, blocks(len(offered), _BATCH)), strict=True
    )
    return np.concatenate(rows), stack(tops)


def with_blocks(
    pipeline: Pipeline, codes: tuple[Ints, Ints] | tuple[None, None], workers: Workers
) -> Pipeline:
    """Under other blocks than the index's own, with the rivals that lie within the new blocks."""
    queries, targets = (
        replace(side, blocks=each)
        for side, each in zip((pipeline.queries, pipeline.targets), codes, strict=True)
    )
    pipeline, rows = (
        replace(pipeline, queries=queries, targets=targets, reblocked=True),
        np.arange(len(queries.vectors)),
    )

    def head(batch: slice) -> Top:
        top = (
            queries.cache.read(rows[batch])
            if queries.cache and len(rows) > _SEARCHED_AGAIN
            else pipeline.shortlist(pipeline.by_id(rows[batch]))
        )
        return best_first(
            pipeline, rows[batch], top.where(pipeline.permits(pipeline.by_id(rows[batch]), top.rows)), HEAD
        )

    return with_beliefs(pipeline, stack(workers.map(head, blocks(len(rows), 4 * _BATCH))), workers)
