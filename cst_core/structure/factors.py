"""The linkage factor graph (the paper's LFG): matching pairs have matching neighbours, and no rivals.

Each candidate pair is a binary variable. Its log-odds are a weighted sum of its own score and of the
agreement of its out-links and of its in-links, taken at the other pairs' current beliefs (mean field).
"""

import numpy as np

from cst_core.arrays import Floats, Ints, Mask
from cst_core.logistic import fit_logistic, fit_softmax, logistic
from cst_core.ranking.graph import CITED_ALIKE, CITES_ALIKE, Graph, Known
from cst_core.ranking.rivals import exclusive_marginals
from cst_core.sparse import matrix_of
from cst_core.structure.assignment import open_pairs

ROUNDS = 3
LEAST_BELIEF = 0.2  # weaker pairs are no evidence for their neighbours, which keeps the beliefs sparse
MOST_EXAMPLES = 2000
ALONE_WEIGHT = 0.25  # how many queries without a counterpart to expect for each that has one

# The weights of the pair's own score, out-links, in-links and bias. Without examples, the score stands.
PRIOR = np.array([1.0, 0.0, 0.0, 0.0]), np.array([1.0, 4.5, 4.5, 3.0])
LEAST = np.array([0, 0, 0, -np.inf])


def factor_graph(
    rows: Ints, logits: Floats | None, known: Known, *, one_to_one: bool, examples: Ints | None = None
) -> Floats:
    """Each candidate's probability of being a match: 1 if it is known, 0 for padding and a known non-match.

    `rows`, `logits` and the result are [all queries, k], padded with row -1. Without logits, only the links
    count. The weights are fitted on the known matches of the queries in `examples` (by default, all).
    Their logits should come from a model that never saw those matches, or the links will seem useless.
    """
    queries = np.arange(len(rows))
    labels = known.labels(queries, rows)
    right, listed = labels > 0, rows >= 0
    undecided = (labels == 0) & (
        open_pairs(rows, np.column_stack(known.matches.nonzero())) if one_to_one else listed
    )
    examples = np.flatnonzero(known.linked) if examples is None else examples
    examples = examples[:: len(examples) // MOST_EXAMPLES + 1]
    choices = listed & (right | (known.partners[rows] == 0) | (not one_to_one))
    own = np.zeros(rows.shape, np.float32) if logits is None else np.where(listed, logits, 0)
    marginals = np.zeros(rows.shape, np.float32)
    for _ in range(ROUNDS):
        likely = marginals >= LEAST_BELIEF
        graph = Graph(
            known, matrix_of(likely.nonzero()[0], rows[likely], marginals[likely], known.matches.shape)
        )
        agreements = (
            np.sqrt(graph.agreement(name).cosines(queries, rows)) for name in (CITES_ALIKE, CITED_ALIKE)
        )
        features = np.stack([own, *agreements, np.ones_like(own)], axis=-1)  # [queries, k, 4]
        weights = (_fit_choices if one_to_one else _fit_pairs)(
            features[examples], right[examples], choices[examples]
        )
        log_odds = np.where(undecided, features @ weights, -np.inf)
        marginals = (exclusive_marginals(rows, log_odds) if one_to_one else logistic(log_odds)).astype(
            np.float32
        )
    return np.where(right, np.float32(1), marginals)


def _fit_pairs(features: Floats, right: Mask, choices: Mask) -> np.ndarray:
    """When each pair is decided by itself."""
    return fit_logistic(features[choices], right[choices], PRIOR, LEAST)


def _fit_choices(features: Floats, right: Mask, choices: Mask) -> np.ndarray:
    """When a query chooses one candidate or none. Without its partner, each also stands for one alone."""
    none = np.ones((len(right), 1), bool)
    features = np.tile(np.pad(features, ((0, 0), (0, 1), (0, 0))), (2, 1, 1))
    offered = np.block([[choices, none], [choices & ~right, none]])
    chosen = np.block([[right, ~right.any(axis=1, keepdims=True)], [np.zeros_like(right), none]])
    importance = np.repeat([1, ALONE_WEIGHT], len(right))
    return fit_softmax(features, np.where(offered, 0, -np.inf), chosen, PRIOR, LEAST, importance)
