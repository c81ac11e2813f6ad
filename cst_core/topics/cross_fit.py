"""CST's last fit of γ and the bias, on vectors like those that a search meets.

A matched document helped to make the topics, so it lies closer to its match than a new document will.
Each fold of the matched documents is therefore projected with the fold's expected counts taken out of φ.
That removes part of the advantage; only training without a match removes all of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.topics.estimate import PhiEstimator
from cst_core.topics.fold_in import EStep, FoldIn
from cst_core.topics.link import LogisticLink
from cst_core.topics.model import SourceTopics, to_vectors
from cst_core.topics.pairs import TrainingSet
from cst_core.workers import Workers

_STEPS = 40  # of L-BFGS


@dataclass(frozen=True)
class CrossFit:
    """Where training ended. The sequences have an item for each source."""

    sample: TrainingSet
    counts: Sequence[Sparse]  # [the sample's documents, words]
    e_steps: Sequence[EStep]
    estimator: PhiEstimator
    fold_in: FoldIn
    workers: Workers

    def link(self, sources: Sequence[SourceTopics], folds: int, random: np.random.Generator) -> LogisticLink:
        own_folds = self._folds(folds, random)
        mixes = [np.empty_like(part.mixes) for part in self.e_steps]
        for fold in range(-1, folds):
            phi = [source.phi for source in sources] if fold < 0 else self._topics_without(fold, own_folds)
            for part, counts, topics, own in zip(mixes, self.counts, phi, own_folds, strict=True):
                part[own == fold] = self.fold_in.mixes(counts[own == fold], topics, self.workers)
        vectors = np.vstack(
            [to_vectors(part, source.centre) for part, source in zip(mixes, sources, strict=True)]
        )
        pairs = self.sample.ranking_pairs(vectors, random, self.workers)
        return LogisticLink.prior(vectors.shape[1]).refitted(pairs, vectors, _STEPS)

    def _folds(self, count: int, random: np.random.Generator) -> list[Ints]:
        """Each document's fold, or -1 if it has no match. A one-to-one pair shares its fold."""
        folds = np.full(len(self.sample), -1, np.int32)
        if count:
            documents, first_ends = np.unique(random.permutation(self.sample.matches), return_index=True)
            folds[documents] = first_ends // 2 % count
        return [folds[span] for span in self.sample.spans]

    def _topics_without(self, fold: int, folds: list[Ints]) -> list[Floats]:
        others = [
            part.word_counts(self.workers, own != fold) for part, own in zip(self.e_steps, folds, strict=True)
        ]
        return self.estimator.topics(others, self.workers)
