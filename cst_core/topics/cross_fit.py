"""Vectors like those that a search meets, for CST's last fits: the link, and the weight of known partners.

A matched document helped to make the topics, so it lies closer to its match than a new document will.
Each fold of the matched documents is therefore projected with the fold's expected counts taken out of φ.
That removes part of the advantage; only training without a match removes all of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.sparse import pair_matrix
from cst_core.topics.estimate import PhiEstimator
from cst_core.topics.fold_in import EStep, FoldIn
from cst_core.topics.model import SourceTopics, to_vectors
from cst_core.topics.pairs import TrainingSet
from cst_core.topics.sparse_phi import SparsePhi
from cst_core.workers import Workers

_PARTNER_WEIGHTS = 0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2
_LEAST_HIDDEN, _MOST_HIDDEN = 30, 500  # matches that judge those weights
_RIVALS = 2000  # documents that a hidden partner is ranked among


@dataclass(frozen=True)
class CrossFit:
    """Where training ended. The sequences have an item for each source."""

    sample: TrainingSet
    counts: Sequence[Sparse]  # [the sample's documents, words]
    e_steps: Sequence[EStep]
    estimator: PhiEstimator
    fold_in: FoldIn
    workers: Workers

    def vectors(self, sources: Sequence[SourceTopics], folds: int, random: np.random.Generator) -> Floats:
        """[the sample's documents, K]."""
        own_folds = self._folds(folds, random)
        mixes = [np.empty_like(part.mixes) for part in self.e_steps]
        for fold in range(-1, folds):
            phi = [source.phi for source in sources] if fold < 0 else self._topics_without(fold, own_folds)
            for part, counts, topics, own in zip(mixes, self.counts, phi, own_folds, strict=True):
                part[own == fold] = self.fold_in.mixes(counts[own == fold], topics, self.workers)
        return np.vstack(
            [to_vectors(part, source.centre) for part, source in zip(mixes, sources, strict=True)]
        )

    def _folds(self, count: int, random: np.random.Generator) -> list[Ints]:
        """Each document's fold, or -1 if it has no match. A one-to-one pair shares its fold."""
        folds = np.full(len(self.sample), -1, np.int32)
        if count:
            documents, first_ends = np.unique(random.permutation(self.sample.matches), return_index=True)
            folds[documents] = first_ends // 2 % count
        return [folds[span] for span in self.sample.spans]

    def _topics_without(self, fold: int, folds: list[Ints]) -> list[SparsePhi]:
        others = [
            part.word_counts(self.workers, own != fold) for part, own in zip(self.e_steps, folds, strict=True)
        ]
        return self.workers.map(SparsePhi.of, self.estimator.topics(others, self.workers))


def partner_weights(
    sample: TrainingSet, vectors: Floats, gamma: Floats, usual: float, random: np.random.Generator
) -> Floats:
    """[sources, sources]: the weight at which a query's other partners best reveal one that is hidden.

    Partners that are synonyms say much about each other, and partners that complement each other mislead.
    Where few queries have two partners, the weight is the `usual`.
    """
    weights = np.full((len(sample.spans),) * 2, usual, np.float32)
    for known in sample.links:
        for source, target in known.sources, known.sources[::-1]:
            matches = known.matches_from(source)
            hidden = random.permutation(matches[np.bincount(matches[:, 0])[matches[:, 0]] > 1])[:_MOST_HIDDEN]
            if len(hidden) < _LEAST_HIDDEN:
                continue
            rivals = random.permutation(np.arange(len(sample))[sample.spans[target]])[:_RIVALS]
            partners, answers = pair_matrix(matches, (len(sample),) * 2)[hidden[:, 0]], vectors[hidden[:, 1]]
            is_wrong = partners[:, rivals].toarray() == 0
            own, lent = (
                side @ vectors[rivals].T - np.vecdot(side, answers)[:, None]  # each rival's lead
                for side in (gamma * vectors[hidden[:, 0]], gamma * (partners @ vectors - answers))
            )
            ranks = [1 + np.sum((own + weight * lent >= 0) & is_wrong, axis=1) for weight in _PARTNER_WEIGHTS]
            weights[source, target] = _PARTNER_WEIGHTS[np.argmax(np.mean(1 / np.array(ranks), axis=1))]
    return weights
