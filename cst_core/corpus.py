"""What the models learn from: each source's term counts, and the links between sources."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from cst_core.arrays import Ints, Keys, Sparse

Counts: TypeAlias = dict[str, Sparse]
"""A [documents, terms] matrix for each view of the text, such as its words or its spelling."""

WORDS = "words"
"""The view that holds a document's whole words, which the topic models read."""

_MOST_PARTNERS = 3  # a pivot with more says little about any two of them, and their pairs multiply


def no_pairs() -> Ints:
    return np.empty((0, 2), np.int32)


def pair_keys(first: Ints, second: Ints) -> np.ndarray:
    """One integer per pair of rows, for set operations on pairs."""
    return first.astype(np.int64) << 32 | second


@dataclass(frozen=True)
class Corpus:
    """One source's documents."""

    keys: dict[str, Keys]  # per view, [terms], ascending; equal keys are equal spellings in any source
    counts: Counts
    citations: Sparse  # [documents, documents]: the documents' own `links`
    groups: Ints | None = None  # [documents]: only equal groups can match; -1 matches nothing

    def __len__(self) -> int:
        return int(self.citations.shape[0])


@dataclass(frozen=True)
class Links:
    """What is known about the pairs between two sources. Every other pair is unknown."""

    sources: tuple[int, int]  # ascending
    matches: Ints = field(default_factory=no_pairs)  # [pairs, 2]: a row in each source; sorted, unique
    non_matches: Ints = field(default_factory=no_pairs)

    @classmethod
    def between(cls, links: Iterable["Links"], first: int, second: int) -> "Links":
        sources = min(first, second), max(first, second)
        return next((each for each in links if each.sources == sources), cls(sources))

    def with_matches(self, *more: Ints) -> "Links":
        """More matches, except where a pair is known not to be one."""
        matches = np.unique(np.concatenate([self.matches, *more]).astype(np.int32), axis=0)
        refuted = np.isin(pair_keys(*matches.T), pair_keys(*self.non_matches.T))
        return Links(self.sources, matches[~refuted], self.non_matches)

    def matches_from(self, source: int) -> Ints:
        """The matches with this source's rows in the first column."""
        return self.matches if source == self.sources[0] else self.matches[:, ::-1]


def count_matches(links: Iterable[Links]) -> int:
    """The known matches between all sources."""
    return sum(len(each.matches) for each in links)


def with_pivot_links(direct: Links, links: Sequence[Links]) -> Links:
    """Add the pairs that share a partner in a third source."""
    thirds = sorted({source for each in links for source in each.sources} - set(direct.sources))
    legs = (
        [Links.between(links, third, end).matches_from(third) for end in direct.sources] for third in thirds
    )
    return direct.with_matches(*(join_on_pivot(*pair) for pair in legs)) if thirds else direct


def join_on_pivot(left: Ints, right: Ints) -> Ints:
    """(a, b) for each (pivot, a) on the left and (pivot, b) on the right."""
    left, right = (pairs[np.bincount(pairs[:, 0])[pairs[:, 0]] <= _MOST_PARTNERS] for pairs in (left, right))
    right = right[np.argsort(right[:, 0])]
    low, high = (np.searchsorted(right[:, 0], left[:, 0], side) for side in ("left", "right"))
    found, steps = np.nonzero(np.arange(_MOST_PARTNERS) < (high - low)[:, None])
    return np.stack([left[found, 1], right[low[found] + steps, 1]], axis=1)
