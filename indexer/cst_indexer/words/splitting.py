"""Unicode normalisation and word splitting, with no language to choose."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from icu4py.breakers import WordBreaker
from numpy.typing import NDArray

from cst_core.arrays import Ints
from cst_core.kernel import kernel

VERSION = 1
"""Stored with an index. Raise it when any text would give other terms."""

Characters = NDArray[np.uint32]

# Thai and Lao, Myanmar, Khmer, kana and Han are written without spaces: ICU's dictionaries split them.
# Starting ICU costs as much as a sentence, so a passage runs on across short stretches of anything else.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
)
_PASSAGE = re.compile(f"[{_UNSPACED}][{_UNSPACED}]*+(?:[^{_UNSPACED}]{{1,40}}+[{_UNSPACED}]++)*+")
# What a writer may put into a word or leave out: soft hyphens, joiners, glyph variants, the Arabic stretching
# stroke, and the vowel points of Arabic and Hebrew.
_OPTIONAL = re.compile(
    "[\xad\u200c\u200d\ufe00-\ufe0f\u0640\u064b-\u0652\u0670\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7]"
)
_GAP, _IGNORED, _MARK, _LETTER, _HANGUL = range(5)


@dataclass(frozen=True)
class Words:
    """A batch of texts as one run of code points, in which a space follows every word."""

    characters: Characters
    starts: Ints  # [words + 1]: where each word begins
    firsts: Ints  # [texts + 1]: each text's first word

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Words":
        spaced = [_spaced(text) for text in texts]
        characters = code_points("".join(spaced))
        present = np.flatnonzero(np.bincount(characters))
        kinds = np.zeros(present.max(initial=0) + 1, np.uint8)
        kinds[present] = [_kind(point) for point in present.tolist()]
        ends = np.cumsum([len(text) for text in spaced], dtype=np.int64)
        return cls(*_split(characters, kinds, ends))

    def texts(self) -> list[str]:
        """Each text's words, with a space after each."""
        whole, edges = text_of(self.characters), self.starts[self.firsts].tolist()
        return [whole[start:end] for start, end in pairwise(edges)]


def split_words(text: str) -> list[str]:
    return Words.of([text]).texts()[0].split()


def code_points(text: str) -> Characters:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


def text_of(characters: Characters) -> str:
    return characters.tobytes().decode("utf-32-le")


def _spaced(text: str) -> str:
    if text.isascii():
        return text.lower()
    normal = unicodedata.normalize("NFKC", text).casefold()
    return _PASSAGE.sub(lambda passage: f" {' '.join(WordBreaker(passage[0], 'und'))} ", normal)


@cache
def _kind(point: int) -> int:
    category = unicodedata.category(chr(point))
    if _OPTIONAL.match(chr(point)):
        return _IGNORED
    if 0xAC00 <= point <= 0xD7A3:  # Korean joins particles to Latin names and to numbers
        return _HANGUL
    return {"L": _LETTER, "N": _LETTER, "M": _MARK}.get(category[0], _GAP)


@kernel
def _split(characters: Characters, kinds: np.ndarray, ends: np.ndarray) -> tuple[Characters, Ints, Ints]:
    out = np.empty(2 * len(characters), np.uint32)
    starts = np.zeros(len(characters) + 1, np.int32)
    firsts = np.zeros(len(ends) + 1, np.int32)
    begin = written = words = 0
    for text, end in enumerate(ends):
        current = _GAP
        for position in range(begin, end + 1):
            kind = kinds[characters[position]] if position < end else _GAP
            if kind == _IGNORED:
                continue
            if kind == _MARK:
                kind = current
            if current != _GAP and kind != current:
                out[written] = 32
                written += 1
                words += 1
                starts[words] = written
            if kind != _GAP:
                out[written] = characters[position]
                written += 1
            current = kind
        begin = end
        firsts[text + 1] = words
    return out[:written].copy(), starts[: words + 1].copy(), firsts
