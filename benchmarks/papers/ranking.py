"""The paper's Table 2: methods that rank. Each scores [asked queries, targets], or None if it cannot run."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.papers.study import DEFAULTS, PUBLISHED, WORKERS, InnerProducts, Study, best_columns
from cst_core.arrays import Floats
from cst_core.corpus import no_pairs
from cst_core.metrics import Ranking
from cst_core.structure import walk

_POOL = 100  # targets


def judge(study: Study, scores: Floats, pooled: bool = False) -> Ranking:
    """Known partners are not ranked. A pool, which stands in for the paper's company, holds a query's hidden
    partners and random other targets."""
    gold, known = (study.matrix(pairs)[study.asked] for pairs in (study.hidden, study.matches))
    allowed = known.toarray() == 0
    if study.task.one_to_one:
        allowed[:, study.matches[:, 1]] = False
    if pooled:
        lots = np.random.default_rng(0).random(scores.shape, np.float32) * allowed + gold.toarray()
        allowed &= lots >= np.take_along_axis(lots, best_columns(lots, _POOL)[:, -1:], axis=1)
    return Ranking.of(best_columns(np.where(allowed, scores, -np.inf)), gold)


def _walked(study: Study, model: InnerProducts, weight: Callable[[Floats], Floats]) -> Floats | None:
    """As in the paper, only the model's scores join the two sources: known matches are not edges.

    The walk orders each query's best targets. The others follow, in the model's order.
    """
    if not study.has_citations:
        return None
    candidates = model.best(study.everyone)
    weights = weight(model.of(study.everyone, candidates))
    shares = walk(candidates, weights, study.known(no_pairs()), study.asked, WORKERS)
    scores = model.scores(study.asked)
    scores -= scores.max() + 1
    np.put_along_axis(scores, candidates[study.asked], shares, axis=1)
    return scores


METHODS: dict[str, Callable[[Study], Floats | None]] = {
    "CS+LDA": lambda study: study.lda.scores(study.asked),
    "RW+LDA": lambda study: _walked(study, study.lda, lambda cosines: cosines.clip(0)),
    "RTM": lambda study: study.rtm.scores(study.asked),
    "RW+CST": lambda study: _walked(study, study.cst(PUBLISHED), np.exp),
    "CST": lambda study: study.cst(PUBLISHED).scores(study.asked),
    "CST, no cross-sampling": lambda study: study.cst(replace(PUBLISHED, cross_sampling=False)).scores(
        study.asked
    ),
    "default, text alone": lambda study: study.cst(DEFAULTS, partners=False).scores(study.asked),
    "default": lambda study: study.cst(DEFAULTS).scores(study.asked),
}
