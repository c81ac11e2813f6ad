"""What kind of task two sources pose, and how far their known links speak for the other documents.

Both are read from a ranking that no link has shaped, since links are seldom a random sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Ints
from cst_core.corpus import WORDS
from cst_core.logistic import logistic
from cst_core.ranking.graph import Known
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
_USUALLY, _LENIENCE = 0.75, 4.0
_CLEAR_SHARE, _FEWEST_CLEAR = 0.1, 30

_UNLIKE, _ALIKE = 0.15, 0.35  # other queries' leaning to the linked targets, over the linked queries'
_SLIGHT = 0.1
DEBUG = {}


class TooLittleShared(ValueError):
    """No link is known, and the sources' words give nothing to start from."""


@dataclass(frozen=True)
class Baseline:
    """One side's best two hits, by the signals that learn nothing."""

    rows: Ints
    top: Top
    known: Known  # all the links

    @classmethod
    def of(cls, pipeline: Pipeline, workers: Workers) -> "Baseline":
        rows = np.flatnonzero(pipeline.queries.eligible).astype(np.int32)
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_QUERIES])
        top = list_candidates(pipeline, rows, _DEPTH, workers).best(2)
        # Copies of one document count once.
        kept = np.unique(np.column_stack([top.rows, top.scores]), axis=0, return_index=True)[1]
        kept = np.sort(kept[top.rows[kept, 1] >= 0])
        return cls(rows[kept], top[kept], pipeline.known)

    def exclusivity(self, found: float) -> float:
        """How certain it is that a target has one partner at most. Both the links and the documents must say so.

        Links that name one example each look one-to-one whatever the data are. But then the clearest matches
        are contested. That is forgiven as far as held-out targets have nearly always `found` their partner first.
        """
        partners = self.known.partners
        shared = np.sum(partners > 1) / (np.sum(partners > 0) + _DOUBT)
        tolerated = _MOST_CONTESTED + _LENIENCE * max(found - _USUALLY, 0)
        DEBUG[len(partners)] = np.round([shared, found, self._contested()], 2).tolist()
        return float(
            logistic(_STEEPNESS * np.array([_MOST_SHARED - shared, tolerated - self._contested()])).prod()
        )

    def _contested(self) -> float:
        """Of the targets with the clearest claimants, the share that a second query wants nearly as much."""
        top = self.top[np.lexsort((-self.top.scores[:, 0], self.top.rows[:, 0]))]
        targets, scores, leads = top.rows[:, 0], top.scores[:, 0], top.scores[:, 0] - top.scores[:, 1]
        owners = np.flatnonzero(np.diff(targets, prepend=-1))
        clear = owners[
            np.argsort(-leads[owners], kind="stable")[: max(int(_CLEAR_SHARE * len(owners)), _FEWEST_CLEAR)]
        ]
        second = np.where(
            np.append(targets, -1)[clear + 1] == targets[clear], np.append(scores, 0)[clear + 1], -np.inf
        )
        return float(np.sum(scores[clear] - second < leads[clear] / 2) / (len(clear) + _DOUBT))

    def transfer(self) -> float:
        """From 0 to 1: how far what links teach about targets holds for the queries that have none.

        Linked queries lean to targets that have other links. If the rest do not, the links were gathered from
        one subject, or target by target, and what is learned from them would only draw every query there.
        """
        known, best = self.known, self.top.rows[:, :1]
        others = known.partners[best[:, 0]] - (known.labels(self.rows, best)[:, 0] > 0)
        leanings, linked = np.log1p(others) - np.log1p(known.partners).mean(), known.linked[self.rows]
        labelled = np.log(
            known.partners[known.matches.indices]
        )  # the links' own leaning, each without itself
        if (
            min(linked.sum(), (~linked).sum()) < _DOUBT
            or labelled.mean() < np.log1p(known.partners).mean() + _SLIGHT
        ):
            return 1.0
        strong = self.top.scores[:, 0] >= np.quantile(
            self.top.scores[linked, 0], 0.25
        )  # the weak may have no partner
        ours, rest = leanings[linked & strong], leanings[~linked & strong]
        DEBUG["t", len(known.linked)] = np.round(
            [rest.mean(), ours.mean(), ours.std() / len(ours) ** 0.5], 2
        ).tolist()
        if len(rest) < _DOUBT:
            return 1.0
        error = np.hypot(ours.std() / len(ours) ** 0.5, rest.std() / len(rest) ** 0.5)
        return float(
            np.interp(
                (rest.mean() + error / 2) / max(ours.mean(), 2 * error, _SLIGHT), (_UNLIKE, _ALIKE), (0, 1)
            )
        )


def inferred_relation(baselines: Sequence[Baseline], found: Sequence[float] | None) -> tuple[float, float]:
    """Per side, how certain it is that a document has one partner at most. `found` is how often its best hit is right.

    Where one side has many partners, further ones on the other side hide easily. Links must then vouch for it.
    """
    first, second = (baselines[1 - side].exclusivity(found[side] if found else 0) for side in (0, 1))
    if not found:
        return first, second
    return first * (1 if found[0] > _USUALLY else max(second, _UNLIKE)), second * (
        1 if found[1] > _USUALLY else max(first, _UNLIKE)
    )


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
