"""What kind of task two sources pose, and how far their known links speak for the rest."""

from collections.abc import Sequence

import numpy as np

from cst_core.corpus import WORDS
from cst_core.logistic import logistic
from cst_core.ranking.graph import POPULARITY
from cst_core.ranking.records import Sample
from cst_core.sparse import document_frequencies, row_sums
from cst_core.training.folds import FoldRun

_LEAST_SHARING = 0.05
_MOST_SHARED, _MOST_CONTESTED, _STEEPNESS = 0.15, 0.11, 80  # in data that are one-to-one
_USUALLY, _LENIENCE = 0.75, 4.0
_CLEAR_SHARE, _FEWEST_CLEAR = 0.1, 30
_DOUBT = 10  # added to the cases that a share is taken of
DEBUG = {}


class TooLittleShared(ValueError):
    """No link is known, and the sources' words give nothing to start from."""


def exclusivity(run: FoldRun, reverse: FoldRun) -> float:
    """How certain it is that a target has one partner at most. Both the links and the other documents must say so.

    Links that name one example each look one-to-one whatever the data are. But then the clearest matches are
    contested by other queries, and a target's hidden partner is often not its best hit.
    """
    partners = run.pipeline.known.partners + document_frequencies(run.hidden)
    shared = np.sum(partners > 1) / (np.sum(partners > 0) + _DOUBT)
    best = reverse.shortlist.where(reverse.pipeline.known.partners[reverse.shortlist.rows] == 0).best(1)
    found = reverse.right(reverse.rows[: reverse.tested], best.rows).sum() / (reverse.tested + _DOUBT / 5)
    tolerated = _MOST_CONTESTED + _LENIENCE * max(found - _USUALLY, 0)
    DEBUG[run.pipeline.side] = np.round([shared, found, _contested(run)], 2).tolist()
    return float(logistic(_STEEPNESS * np.array([_MOST_SHARED - shared, tolerated - _contested(run)])).prod())


def _contested(run: FoldRun) -> float:
    """Of the free targets with the clearest claimants, the share that a second query wants nearly as much."""
    top = run.lists.best(2)
    top = top[(top.rows[:, 1] >= 0) & (run.pipeline.known.partners[top.rows[:, 0]] == 0)]
    order = np.lexsort((-top.scores[:, 0], top.rows[:, 0]))
    targets, scores, leads = (
        top.rows[order, 0],
        top.scores[order, 0],
        (top.scores[:, 0] - top.scores[:, 1])[order],
    )
    owners = np.flatnonzero(np.diff(targets, prepend=-1))
    clear = owners[
        np.argsort(-leads[owners], kind="stable")[: max(int(_CLEAR_SHARE * len(owners)), _FEWEST_CLEAR)]
    ]
    second = np.where(
        np.append(targets, -1)[clear + 1] == targets[clear], np.append(scores, 0)[clear + 1], -np.inf
    )
    return float(np.sum(scores[clear] - second < leads[clear] / 2) / (len(clear) + _DOUBT))


def transfer(runs: Sequence[FoldRun]) -> float:
    """How far other queries' best hits lean to the linked targets, as those of the hidden queries do."""
    hidden, others = [], []
    for run in runs:
        popularity, top = run.pipeline.known.priors[POPULARITY], run.lists.best(1)
        if run.tested:
            strong = top.scores[:, 0] >= np.quantile(top.scores[: run.tested, 0].clip(-100), 0.25)
            leanings = popularity[top.rows[:, 0]] - popularity.mean()
            hidden += leanings[: run.tested][strong[: run.tested]].tolist()
            others += leanings[run.tested :][strong[run.tested :]].tolist()
    if not hidden or not others or np.mean(hidden) <= 0:
        return 0.0
    DEBUG["t", run.pipeline.side] = (round(np.mean(others), 2).item(), round(np.mean(hidden), 2).item())
    return float(np.interp(np.mean(others) / np.mean(hidden), (0.3, 0.6), (0, 1)))


def require_shared_words(sample: Sample) -> None:
    frequencies = sample.usage(WORDS).frequencies
    shares = [
        np.mean(row_sums(words, others.take(words.indices, mode="clip") > 0) > 0)
        for words, others in zip(
            (each.counts[WORDS] for each in sample.records), frequencies[::-1], strict=True
        )
    ]
    if min(shares) < _LEAST_SHARING:
        raise TooLittleShared(
            f"The sources share too little to be matched without known links: only {min(shares):.0%} of one "
            "source's documents have a word that the other source uses. Give some known links."
        )
