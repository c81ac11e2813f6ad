"""Links between two sources that follow from their links to a third."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cst_core.arrays import Ints
from cst_core.corpus import Links, pair_keys

_MOST_PARTNERS = 3  # a document with more says little about any two of them, and their pairs multiply


def with_matches(links: Links, *more: Ints) -> Links:
    """More matches, except where a pair is known not to be one."""
    matches = np.unique(np.concatenate([links.matches, *more]).astype(np.int32), axis=0)
    refuted = np.isin(pair_keys(*matches.T), pair_keys(*links.non_matches.T))
    return replace(links, matches=matches[~refuted])


def with_detours(direct: Links, links: Sequence[Links]) -> Links:
    """Add the pairs that share a partner in a third source."""
    thirds = sorted({source for each in links for source in each.sources} - set(direct.sources))
    legs = (
        [Links.between(links, third, end).matches_from(third) for end in direct.sources] for third in thirds
    )
    return with_matches(direct, *(_join(*pair) for pair in legs)) if thirds else direct


def _join(left: Ints, right: Ints) -> Ints:
    """(a, b) for each (middle, a) on the left and (middle, b) on the right."""
    left, right = (pairs[np.bincount(pairs[:, 0])[pairs[:, 0]] <= _MOST_PARTNERS] for pairs in (left, right))
    right = right[np.argsort(right[:, 0])]
    low, high = (np.searchsorted(right[:, 0], left[:, 0], side) for side in ("left", "right"))
    found, steps = np.nonzero(np.arange(_MOST_PARTNERS) < (high - low)[:, None])
    return np.stack([left[found, 1], right[low[found] + steps, 1]], axis=1)
