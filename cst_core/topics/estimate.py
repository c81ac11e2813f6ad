"""The M-step for φ, and the sources' finished topics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints, Keys
from cst_core.corpus import WORDS, Corpus
from cst_core.topics.fold_in import EStep, FoldIn
from cst_core.topics.model import SourceTopics, centre_of
from cst_core.topics.sparse_phi import SparsePhi
from cst_core.topics.words import TopicWords
from cst_core.workers import Workers

_CENTRE_SAMPLE = 2000  # documents

Tie = dict[int, Ints]
"""Words that exactly these sources spell alike: their places in each source, in one order."""


def find_ties(keys: Sequence[Keys]) -> list[Tie]:
    spellings = np.unique(np.concatenate(keys))
    users = np.stack([np.isin(spellings, part, assume_unique=True) for part in keys], axis=1)
    shared = users.sum(axis=1) > 1
    spellings, users = spellings[shared], users[shared]
    return [
        {
            source: np.searchsorted(keys[source], spellings[(users == sources).all(axis=1)]).astype(np.int32)
            for source in np.flatnonzero(sources).tolist()
        }
        for sources in np.unique(users, axis=0)
    ]


@dataclass(frozen=True)
class PhiEstimator:
    """The M-step for φ: φ_kw ∝ β + the expected count.

    Tied words have the same proportions among themselves in each source that uses them; only their
    total share of a topic is the source's own.
    """

    beta: float
    ties: Sequence[Tie] = ()

    def topics(self, counts: list[Floats], workers: Workers) -> list[Floats]:
        """Each source's φ, in place of its [words, K] `counts`."""
        workers.map(lambda part: np.add(part, np.float32(self.beta), out=part), counts)
        for tie in self.ties:
            tied = {source: counts[source][places] for source, places in tie.items()}
            pooled = _to_shares(np.sum(list(tied.values()), axis=0))
            for source, places in tie.items():
                counts[source][places] = pooled * tied[source].sum(axis=0)
        return workers.map(_to_shares, counts)

    def from_e_steps(self, e_steps: Sequence[EStep], workers: Workers) -> list[Floats]:
        return self.topics([part.word_counts(workers) for part in e_steps], workers)


def source_topics(
    corpus: Corpus, words: TopicWords, phi: Floats, fold_in: FoldIn, workers: Workers
) -> SourceTopics:
    stored = SparsePhi.of(phi)
    if fold_in.method != "em":  # the papers compare the mixes themselves
        return SourceTopics(words, stored, None)
    sample = np.linspace(0, len(corpus) - 1, min(len(corpus), _CENTRE_SAMPLE)).round().astype(np.intp)
    mixes = fold_in.mixes(words.select(corpus.counts[WORDS][sample]), stored, workers)
    return SourceTopics(words, stored, centre_of(mixes))


def _to_shares(counts: Floats) -> Floats:
    counts /= counts.sum(axis=0)
    return counts
