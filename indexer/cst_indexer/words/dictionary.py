"""A collection's own Chinese and Japanese words, and the likeliest way to cut a text into them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cst_core.arrays import Floats, Keys, Mask
from cst_core.kernel import kernel
from cst_indexer.words.characters import HAN, Characters, Kinds
from cst_indexer.words.folding import han_variants

LONGEST = 4
"""Characters in a word. Each takes 16 bits of the word's key, so that equal keys are equal words."""

_UNKNOWN_COST = 12.0  # of a word of ICU's that the sample lacks, and the most that any word costs
_WORD_COST = 2.0  # on top of each word's own, or rare words would fall apart into common characters


@dataclass(frozen=True)
class Dictionary:
    """A unigram model of words in Han characters, which takes a character's variants for one."""

    keys: Keys  # a hash table with linear probing, at most half full; 0 marks a free slot
    costs: Floats  # per slot: -log P(word)

    @classmethod
    def of(cls, keys: Keys, probabilities: np.ndarray) -> "Dictionary":
        costs = np.minimum(-np.log(probabilities), _UNKNOWN_COST).astype(np.float32)
        return cls(*_table(keys, costs, 2 * 2 ** len(keys).bit_length()))

    def recut(self, characters: Characters, kinds: Kinds, cuts: Mask) -> None:
        """Move ICU's cuts within each run of Han words, to where the words are likeliest."""
        keys, costs = self.keys.view(), self.costs.view()
        keys.flags.writeable = costs.flags.writeable = False  # as when mapped, so one kernel serves both
        _recut(han_codes(characters, kinds), cuts, keys, costs)


def han_codes(characters: Characters, kinds: Kinds) -> np.ndarray:
    """16 bits for each Han character, alike for its variants; 0 for the rarest, and for other scripts."""
    return _codes().take(characters, mode="clip") * (kinds == HAN)


@cache
def _codes() -> np.ndarray:
    codes = np.arange(2**16, dtype=np.uint16)
    variants = np.array([*han_variants().items()])
    old, new = variants[variants.max(axis=1) < len(codes)].T
    codes[old], codes[-1] = new, 0
    return codes


@kernel
def _slot(keys: Keys, key: np.uint64) -> int:
    slot = np.int64(key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) & (len(keys) - 1)
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return int(slot)


@kernel
def _table(words: Keys, word_costs: Floats, size: int) -> tuple[Keys, Floats]:
    keys, costs = np.zeros(size, np.uint64), np.full(size, np.inf, np.float32)
    for word in range(len(words)):
        slot = _slot(keys, words[word])
        keys[slot], costs[slot] = words[word], word_costs[word]
    return keys, costs


@kernel
def _recut(codes: np.ndarray, cuts: Mask, keys: Keys, costs: Floats) -> None:
    """Viterbi's algorithm over the dictionary's words and ICU's. A Han word that runs on into kana stays."""
    best, lengths = np.empty(len(codes), np.float64), np.empty(len(codes), np.int32)
    begin = 0
    while begin < len(codes):
        end = position = begin
        while cuts[begin] and codes[position]:
            position += 1
            if cuts[position]:
                end = position
        best[begin], word = 0, begin  # where ICU's current word began
        for stop in range(begin + 1, end + 1):
            best[stop] = np.inf
            if cuts[stop]:
                best[stop], lengths[stop], word = best[word] + _UNKNOWN_COST + _WORD_COST, stop - word, stop
            key = np.uint64(0)
            for length in range(1, min(LONGEST, stop - begin) + 1):
                key |= np.uint64(codes[stop - length]) << np.uint64(16 * (length - 1))
                cost = best[stop - length] + costs[_slot(keys, key)] + _WORD_COST
                if cost < best[stop]:
                    best[stop], lengths[stop] = cost, length
        while end > begin:
            cuts[end], start = True, end - lengths[end]
            cuts[start + 1 : end] = False
            end = start
        begin = position + 1
