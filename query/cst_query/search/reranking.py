"""`--rerank` and `--one-to-one`. Each takes the candidates of all of a source's documents."""

from typing import TYPE_CHECKING

import numpy as np

from cst_core.arrays import Floats, Ints
from cst_core.ranking.pipeline import Ranked
from cst_core.retrieval.segments import stack
from cst_core.structure import assign, factor_graph, walk

if TYPE_CHECKING:
    from cst_query.search.matching import Matcher

_RERANKED = 100  # candidates per query, at least
_ASSIGNABLE = 20
_COSINE_SHARPNESS = 20
_EDGE = 1e-7  # keeps logits finite


def reranked(matcher: "Matcher", rows: Ints) -> Ranked:
    options, ranker, workers = matcher.options, matcher.ranker, matcher.searcher.workers
    depth = min(max(options.k, _RERANKED) if options.rerank else _ASSIGNABLE, len(ranker.target))
    candidates = stack([*matcher.candidates(np.arange(len(ranker.source), dtype=np.int32), depth)])
    if options.rerank == "walk":  # a score becomes the log of the share of its time that a walk spends there
        scores = np.log(
            walk(candidates.rows, _chances(candidates), ranker.known, rows, workers) + np.float32(1e-30)
        )
        return (
            Ranked(candidates.rows[rows], scores, candidates.probabilities[rows])
            .where(candidates.rows[rows] >= 0)
            .best(depth)
        )
    if options.rerank == "graph":  # a probability becomes its marginal, and a score that marginal's logit
        pair = ranker.snapshot.model.pair(*ranker.direction)
        exclusive = options.one_to_one or bool(pair and pair.model.one_to_one)
        marginals = factor_graph(
            candidates.rows, _logits(_chances(candidates)), ranker.known, one_to_one=exclusive
        )
        candidates = (
            Ranked(candidates.rows, _logits(marginals), marginals).where(candidates.rows >= 0).best(depth)
        )
    return (_assigned(candidates, matcher) if options.one_to_one else candidates)[rows]


def _assigned(candidates: Ranked, matcher: "Matcher") -> Ranked:
    """Each document's one partner, or none, [documents, 1]. Known pairs stay together."""
    ranker = matcher.ranker
    known = np.column_stack(ranker.known.matches.nonzero())
    allowed = (matcher.scope.allowed if matcher.scope else ranker.space.eligible)[known[:, 1]]
    if ranker.blocks:
        ours, theirs = (
            ranker.blocks[source][rows] for source, rows in zip(ranker.direction, known.T, strict=True)
        )
        allowed &= (ours == theirs) & (ours >= 0)
    known = known[allowed]
    known = known[np.unique(known[:, 1], return_index=True)[1]]  # a target has one partner too
    partners = assign(candidates.rows, _chances(candidates), known)
    chosen = (candidates.rows == partners[:, None]) & (partners >= 0)[:, None]
    ranked = candidates[np.arange(len(partners))[:, None], chosen.argmax(axis=1)[:, None]]
    ranked.rows[:, 0] = partners
    if len(unlisted := np.flatnonzero((partners >= 0) & ~chosen.any(axis=1))):  # known partners that rank low
        pairs = ranker.judge(ranker.by_id(unlisted), partners[unlisted, None])
        ranked.scores[unlisted], ranked.probabilities[unlisted] = pairs.scores, pairs.probabilities
    return ranked


def _chances(candidates: Ranked) -> Floats:
    """Probabilities; for cosines, a softmax in which a cosine of zero stands for no match."""
    if not np.isnan(candidates.probabilities[candidates.rows >= 0]).any():
        return np.where(candidates.rows >= 0, candidates.probabilities, 0)
    odds = np.exp(_COSINE_SHARPNESS * candidates.scores)
    return np.asarray(odds / (1 + odds.sum(axis=1, keepdims=True)))


def _logits(chances: Floats) -> Floats:
    return np.log(chances + np.float32(1e-30)) - np.log1p(np.float32(_EDGE) - chances)
