"""Terms as spans of normalised text, and the ways to cut them from words."""

from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Ints, Mask
from cst_core.sparse import ranges
from cst_indexer.words.characters import Characters, code_points
from cst_indexer.words.splitting import Words

_STEM_LETTERS, _STEM_SYLLABLES = 5, 2


@dataclass(frozen=True)
class Spans:
    characters: Characters
    starts: Ints  # [terms]
    ends: Ints  # [terms]
    firsts: Ints  # [texts + 1]: each text's first term

    @classmethod
    def of(cls, words: Words) -> "Spans":
        return cls(words.characters, words.starts[:-1], words.starts[1:] - 1, words.firsts)

    @classmethod
    def whole(cls, texts: list[str]) -> "Spans":
        """Each text as one term."""
        edges = np.cumsum([0, *map(len, texts)], dtype=np.int32)
        return cls(code_points("".join(texts)), edges[:-1], edges[1:], np.arange(len(edges), dtype=np.int32))

    @property
    def lengths(self) -> Ints:
        return self.ends - self.starts

    @property
    def counts(self) -> Ints:
        """[texts]"""
        return self.firsts[1:] - self.firsts[:-1]

    def __add__(self, other: "Spans") -> "Spans":
        """The same texts with the terms of both."""
        if not len(other.starts):
            return self
        alike = other.characters is self.characters
        characters = self.characters if alike else np.concatenate([self.characters, other.characters])
        shift = np.int32(0 if alike else len(self.characters))
        begins = np.column_stack([self.firsts[:-1], other.firsts[:-1] + len(self.starts)]).ravel()
        order, _ = ranges(begins, np.column_stack([self.counts, other.counts]).ravel())
        starts, ends = (
            np.concatenate([self.starts, other.starts + shift]),
            np.concatenate([self.ends, other.ends + shift]),
        )
        return Spans(characters, starts[order], ends[order], self.firsts + other.firsts)

    def first(self, count: int) -> "Spans":
        if len(self.starts) <= count:
            return self
        chosen, firsts = ranges(self.firsts[:-1], np.minimum(self.counts, count))
        return Spans(self.characters, self.starts[chosen], self.ends[chosen], firsts)

    def where(self, kept: Mask) -> "Spans":
        firsts = np.searchsorted(np.flatnonzero(kept), self.firsts).astype(np.int32)
        return Spans(self.characters, self.starts[kept], self.ends[kept], firsts)

    def with_digits(self) -> "Spans":
        digits = np.flatnonzero(self.characters - np.uint32(ord("0")) < 10)
        return self.where(np.searchsorted(digits, self.starts) < np.searchsorted(digits, self.ends))

    def beginning_in(self, low: int, high: int) -> Mask:
        return self.characters[self.starts] - np.uint32(low) <= high - low

    def stems(self) -> "Spans":
        """A word's beginning, which inflection leaves alone in most languages."""
        lengths = np.where(self.beginning_in(*HANGUL), np.int32(_STEM_SYLLABLES), np.int32(_STEM_LETTERS))
        return Spans(self.characters, self.starts, np.minimum(self.starts + lengths, self.ends), self.firsts)

    def pairs(self) -> "Spans":
        """Every two neighbouring words."""
        chosen, firsts = ranges(self.firsts[:-1], self.counts - 1)
        return Spans(self.characters, self.starts[chosen], self.ends[chosen + 1], firsts)

    def grams(self, size: int) -> "Spans":
        """Every run of so many characters within a term."""
        starts, firsts = ranges(self.starts, self.lengths - size + 1)
        return Spans(self.characters, starts, starts + np.int32(size), firsts[self.firsts])


HANGUL, HAN, KANA = (0xAC00, 0xD7A3), (0x3400, 0x9FFF), (0x3040, 0x30FF)
