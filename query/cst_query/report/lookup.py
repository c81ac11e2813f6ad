"""What the report's script looks up: each word's topics, and each group's."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from cst_core.arrays import Floats
from cst_indexer.snapshot import Snapshot

Percents: TypeAlias = list[tuple[int, float]]  # topics, each with its share in percent

_LEAST_OF_A_WORD = 0.1


def word_topics(snapshot: Snapshot, shares: Floats) -> Iterator[tuple[str, Percents]]:
    """Each source's commonest words first, with P(topic | word) ∝ P(word | topic) · the topic's share."""
    model = snapshot.model
    for part in model.blda.sources:
        joint = part.phi.dense() * shares
        uses, words = joint.sum(axis=1), model.vocabulary.spell(part.words.columns)
        for row in np.argsort(-uses, kind="stable").tolist():
            posterior = joint[row] / uses[row]
            yield words[row], percents(posterior, min(_LEAST_OF_A_WORD, posterior.max()))


def percents(shares: Floats, least: float = 0.005) -> Percents:
    return [
        (topic, round(100 * float(shares[topic]), 1)) for topic in np.flatnonzero(shares >= least).tolist()
    ]
