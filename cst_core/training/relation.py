"""What kind of task two sources pose, and how far their known links speak for the other documents.

Both are read from a ranking that no link has shaped, since links are seldom a random sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cst_core.arrays import Ints
from cst_core.corpus import WORDS, Links
from cst_core.logistic import logistic
from cst_core.ranking.pipeline import Pipeline
from cst_core.ranking.precompute import list_candidates
from cst_core.ranking.records import Sample
from cst_core.retrieval.top import Top
from cst_core.sparse import row_sums
from cst_core.workers import Workers

_MOST_QUERIES, _DEPTH = 8000, 8
_LEAST_SHARING = 0.05
_DOUBT = 10  # added to the cases that a share is taken of

# Where a target has one partner at most, few linked ones have more, and few clear matches are contested.
_MOST_SHARED, _MOST_CONTESTED, _STEEPNESS = 0.15, 0.07, 100
_USUALLY, _NEARLY_ALWAYS, _LENIENCE = 0.75, 0.9, 4.0
_MOST_PARTNERS = 4
_RULED_OUT = 0.01
_CLEAR_SHARE, _FEWEST_CLEAR = 0.1, 30

_UNLIKE, _ALIKE = 0.15, 0.35  # other queries' leaning to the linked targets, over the linked queries'
_SLIGHT = 0.1


class TooLittleShared(ValueError):
    """No link is known, and the sources' words give nothing to start from."""


@dataclass(frozen=True)
class Baseline:
    """One side's hits by the signals that learn nothing. They are only sought if the links leave doubt."""

    pipeline: Pipeline  # with all the links known
    workers: Workers

    @cached_property
    def _hits(self) -> tuple[Ints, Top]:
        """Queries, and their best two. Copies of one document count once."""
        rows = np.flatnonzero(self.pipeline.queries.eligible).astype(np.int32)
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_QUERIES])
        top = list_candidates(self.pipeline, rows, _DEPTH, self.workers).best(2)
        kept = np.unique(np.column_stack([top.rows, top.scores]), axis=0, return_index=True)[1]
        kept = np.sort(kept[top.rows[kept, 1] >= 0])
        return rows[kept], top[kept]

    def exclusivity(self, found: float) -> float:
        """How certain it is that a target has one partner at most. Links and documents must agree.

        Links that name one example each look one-to-one whatever the data are. But then the clearest matches
        are contested. That is forgiven as far as held-out targets have `found` their partner first.
        """
        partners = self.pipeline.known.partners
        shared = np.sum(partners > 1) / (np.sum(partners > 0) + _DOUBT)
        certainty = float(logistic(np.asarray(_STEEPNESS * (_MOST_SHARED - shared))))
        if certainty > _RULED_OUT and found < _NEARLY_ALWAYS and not self._vouched_for(found):
            tolerated = _MOST_CONTESTED + _LENIENCE * max(found - _USUALLY, 0)
            certainty *= float(logistic(np.asarray(_STEEPNESS * (tolerated - self._contested()))))
        return certainty

    def _vouched_for(self, found: float) -> bool:
        """If links pair off most documents, or mostly the learned signals find them, contests are noise."""
        known = self.pipeline.known
        if min(known.linked.mean(), np.mean(known.partners > 0)) > 0.5:
            return True
        rows, top = self._hits
        right = np.sum(known.labels(rows, top.rows[:, :1]) > 0) / max(known.linked[rows].sum(), 1)
        return bool(found > max(0.5, 2 * right))

    def _contested(self) -> float:
        """Of the targets with the clearest claimants, the share that a second query wants nearly as much."""
        _, top = self._hits
        top = top[np.lexsort((-top.scores[:, 0], top.rows[:, 0]))]
        targets, scores, leads = top.rows[:, 0], top.scores[:, 0], top.scores[:, 0] - top.scores[:, 1]
        owners = np.flatnonzero(np.diff(targets, prepend=-1))
        count = max(int(_CLEAR_SHARE * len(owners)), _FEWEST_CLEAR)
        clear = owners[np.argsort(-leads[owners], kind="stable")[:count]]
        rivalled = np.append(targets, -1)[clear + 1] == targets[clear]
        close = scores[clear] - np.append(scores, 0)[clear + 1] < leads[clear] / 2
        return float(np.sum(rivalled & close) / (len(clear) + _DOUBT))

    def transfer(self) -> float:
        """From 0 to 1: how far what links teach about targets holds for the queries that have none.

        Linked queries lean to targets that have other links. If the rest do not, the links were gathered from
        one subject, or target by target, and what is learned from them would only draw every query there.
        """
        known = self.pipeline.known
        usual = np.log1p(known.partners).mean()
        if (
            known.linked.sum() < _DOUBT
            or np.log(known.partners[known.matches.indices]).mean() < usual + _SLIGHT
        ):
            return 1.0  # the links themselves lean nowhere
        rows, top = self._hits
        others = known.partners[top.rows[:, 0]] - (known.labels(rows, top.rows[:, :1])[:, 0] > 0)
        leanings, linked = np.log1p(others) - usual, known.linked[rows]
        # Weaker hits than most linked queries' may be those of queries without a partner.
        strong = top.scores[:, 0] >= np.quantile(top.scores[linked, 0] if linked.any() else np.inf, 0.25)
        ours, rest = leanings[linked & strong], leanings[~linked & strong]
        if min(2 * len(ours), len(rest)) < _DOUBT:
            return 1.0
        error = np.sqrt(ours.var() / len(ours) + rest.var() / len(rest))
        ratio = (rest.mean() + error / 2) / max(ours.mean(), 2 * error, _SLIGHT)
        return float(np.interp(ratio, (_UNLIKE, _ALIKE), (0, 1)))


def inferred_relation(baselines: Sequence[Baseline], found: Sequence[float]) -> tuple[float, float]:
    """Per side, how certain it is that a document has one partner at most.

    `found` is how often each side's held-out best hits are right, if there are links. Where one side has many
    partners, further ones on the other side hide easily, so then the links must vouch for it.
    """
    alone = [baselines[1 - side].exclusivity(found[side] if found else 0) for side in (0, 1)]
    first, second = (
        alone[side] * (max(alone[1 - side], _RULED_OUT) if found and found[side] < _USUALLY else 1)
        for side in (0, 1)
    )
    return first, second


def without_catch_alls(links: Links) -> Links:
    """Where nearly all documents have one partner, one with many is a bin such as "Other": no example."""
    kept = np.ones(len(links.matches), bool)
    for rows in links.matches.T:
        partners = np.bincount(rows)
        if np.sum(partners > 1) < _MOST_SHARED * np.sum(partners > 0):
            kept &= partners[rows] <= _MOST_PARTNERS
    return replace(links, matches=links.matches[kept])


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
