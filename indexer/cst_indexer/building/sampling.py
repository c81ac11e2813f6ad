"""The bounded sample on which a model is trained."""

from collections.abc import Sequence

import numpy as np

from cst_core.arrays import Ints
from cst_core.corpus import Links

MOST_DOCUMENTS = 30_000
"""Per source."""

_LINKED_SHARE = 0.8  # the rest of a sample shows what unlinked documents are like


def training_rows(sizes: Sequence[int], links: Sequence[Links], seed: int) -> list[Ints]:
    """Each source's sampled rows, ascending. Linked documents come first, both ends of a link together."""
    random = np.random.default_rng(seed)
    priorities = [1 + random.random(size) for size in sizes]
    for each in links:
        pairs = np.concatenate([random.permutation(each.matches), random.permutation(each.non_matches)])
        pairs = pairs[: int(_LINKED_SHARE * MOST_DOCUMENTS)]
        for side, source in enumerate(each.sources):
            np.minimum.at(priorities[source], pairs[:, side], np.linspace(0, 1, len(pairs), endpoint=False))
    return [np.sort(np.argsort(priority)[:MOST_DOCUMENTS]).astype(np.int32) for priority in priorities]


def renumbered(links: Links, places: Sequence[Ints]) -> Links:
    """The links between documents that have a place, by their places."""

    def move(pairs: Ints) -> Ints:
        moved = np.stack(
            [places[source][pairs[:, side]] for side, source in enumerate(links.sources)], axis=1
        )
        return moved[(moved >= 0).all(axis=1)]

    return Links(links.sources, move(links.matches), move(links.non_matches))
