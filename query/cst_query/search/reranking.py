"""What a sum of inner products cannot say. Each step takes the candidates of all of a source's documents."""

import numpy as np

from cst_core.arrays import Floats, Ints
from cst_core.structure import Network, assign, factor_graph, walk
from cst_core.workers import Workers
from cst_query.search.hits import Ranked
from cst_query.search.ranking import Ranker

_COSINE_SHARPNESS = 20
_EDGE = 1e-7  # keeps logits finite


def walked(candidates: Ranked, network: Network, rows: Ints, workers: Workers) -> Ranked:
    """A hit's score becomes the log of the share of its time that a walk from the query spends there."""
    shares = walk(candidates.rows, _chances(candidates), network, rows, workers)
    scores = np.log(shares + np.float32(1e-30))
    return Ranked(candidates.rows[rows], scores, candidates.probabilities[rows]).ordered()


def by_factor_graph(candidates: Ranked, network: Network, one_to_one: bool, workers: Workers) -> Ranked:
    """A hit's probability becomes its marginal in the factor graph, and its score that marginal's logit."""
    logits = _logits(_chances(candidates))
    marginals = factor_graph(candidates.rows, logits, network, one_to_one=one_to_one, workers=workers)
    return Ranked(candidates.rows, _logits(marginals), marginals).ordered()


def assigned(candidates: Ranked, known: Ints, ranker: Ranker, workers: Workers) -> Ranked:
    """Each document's one partner, or none, [documents, 1]. Known pairs stay together."""
    known = known[ranker.allows(known[:, 0], known[:, 1])]
    known = known[np.unique(known[:, 1], return_index=True)[1]]  # a target has one partner too
    partners = assign(candidates.rows, _chances(candidates), known)
    chosen = (candidates.rows == partners[:, None]) & (partners >= 0)[:, None]
    ranked = candidates[np.arange(len(partners))[:, None], chosen.argmax(axis=1)[:, None]]
    ranked.rows[:, 0] = partners
    unlisted = np.flatnonzero((partners >= 0) & ~chosen.any(axis=1))  # known partners that rank low
    if len(unlisted):
        pairs = ranker.pairs(ranker.scorer.by_id(unlisted), unlisted, partners[unlisted], workers)
        ranked.scores[unlisted], ranked.probabilities[unlisted] = pairs.scores, pairs.probabilities
    return ranked


def _chances(candidates: Ranked) -> Floats:
    """Probabilities; for cosines, a softmax in which a cosine of zero stands for no match."""
    if not np.isnan(candidates.probabilities).any():
        return np.where(candidates.rows >= 0, candidates.probabilities, 0)
    odds = np.exp(_COSINE_SHARPNESS * candidates.scores)
    return np.asarray(odds / (1 + odds.sum(axis=1, keepdims=True)))


def _logits(chances: Floats) -> Floats:
    return np.log(chances + np.float32(1e-30)) - np.log1p(np.float32(_EDGE) - chances)
