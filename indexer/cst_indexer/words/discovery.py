"""Finding the words that ICU lacks: neighbours that stand together far more often than by chance."""

import re
from collections.abc import Sequence

import numpy as np

from cst_core.arrays import Ints, Keys, Mask
from cst_indexer.words.dictionary import LONGEST, Dictionary, han_codes
from cst_indexer.words.splitting import segmented

_SAMPLE_CHARACTERS, _SHORTEST_EXCERPT = 1_500_000, 100
_HAN_PAIR = re.compile("[\u4e00-\u9fff]{2}")
_ROUNDS = 3  # a word may be made of one that the round before found
_LEAST_COUNT = 4
_LEAST_LIFT = 40  # times as often as by chance, which no pair with a particle reaches
_LEAST_SHARE = 0.3  # of the rarer neighbour's occurrences


def learn_dictionary(texts: Sequence[str]) -> Dictionary | None:
    """From the beginnings of a collection's texts, however many. None if they have no Han characters."""
    characters, kinds, cuts = segmented(_sample(texts))
    if not cuts.any():
        return None
    codes = han_codes(characters, kinds)
    for _ in range(_ROUNDS):
        starts, lengths, keys = _han_words(codes, cuts)
        words, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
        found, together = _compounds(starts, lengths, numbers, counts)
        joined = _keys(codes, starts[found], lengths[found] + lengths[found + 1])
        words, numbers = np.unique(np.concatenate([words, joined]), return_inverse=True)
        counts = np.bincount(numbers, np.concatenate([counts, together]))
        dictionary = Dictionary.of(words, counts / len(keys))
        dictionary.recut(characters, kinds, cuts)
    return dictionary


def _sample(texts: Sequence[str]) -> list[str]:
    """Beginnings, which hold the titles and names, of evenly spaced texts that have Han characters there."""
    chosen = [text for text in texts if _HAN_PAIR.search(text, 0, _SHORTEST_EXCERPT)]
    chosen = chosen[:: 1 + len(chosen) * _SHORTEST_EXCERPT // _SAMPLE_CHARACTERS]
    lengths, excerpt = np.array([*map(len, chosen)]), _SAMPLE_CHARACTERS
    while np.minimum(lengths, excerpt).sum() > _SAMPLE_CHARACTERS:
        excerpt = excerpt * 9 // 10
    return [text[:excerpt] for text in chosen]


def _compounds(starts: Ints, lengths: Ints, words: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """The pairs of neighbours that are one word: the place of one occurrence of each, and their number."""
    # Two longer words make a phrase, whose halves people search for too.
    left = np.flatnonzero(
        (starts[:-1] + lengths[:-1] == starts[1:])
        & (lengths[:-1] + lengths[1:] <= LONGEST)
        & (np.minimum(lengths[:-1], lengths[1:]) == 1)
    )
    codes = words[left] * len(counts) + words[left + 1]
    distinct, examples, pairs = np.unique(codes, return_index=True, return_inverse=True)
    first, second = counts[distinct // len(counts)], counts[distinct % len(counts)]
    # A word between two others joins only the one that it is tied to more closely.
    ties = np.zeros(len(words) + 1)
    ties[left] = (np.bincount(pairs) / np.sqrt(first * second))[pairs]
    closest = (ties[left] >= ties[left - 1]) & (ties[left] >= ties[left + 1])
    together = np.bincount(pairs[closest], minlength=len(distinct))
    chosen = (
        (together >= _LEAST_COUNT)
        & (together * len(words) >= _LEAST_LIFT * first * second)
        & (together >= _LEAST_SHARE * np.minimum(first, second))
    )
    return left[examples[chosen]], together[chosen]


def _han_words(codes: np.ndarray, cuts: Mask) -> tuple[Ints, Ints, Keys]:
    """The start, length and key of each word that has only Han characters, and few enough."""
    edges = np.flatnonzero(cuts)
    starts, lengths = edges[:-1], np.diff(edges)
    kept = (np.diff(np.cumsum(codes > 0)[edges] - (codes[edges] > 0)) == lengths) & (lengths <= LONGEST)
    return starts[kept], lengths[kept], _keys(codes, starts[kept], lengths[kept])


def _keys(codes: np.ndarray, starts: Ints, lengths: Ints) -> Keys:
    keys = np.zeros(len(starts), np.uint64)
    for place in range(LONGEST):
        longer = lengths > place
        keys[longer] = keys[longer] << np.uint64(16) | codes[starts[longer] + place]
    return keys
