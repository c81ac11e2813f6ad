"""Word splitting, with no language to choose."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from icu4py.breakers import WordBreaker

from cst_core.arrays import Ints, Mask
from cst_core.kernel import kernel
from cst_core.sparse import ranges
from cst_indexer.words.characters import (
    DIGIT,
    END,
    GAP,
    HAN,
    HANGUL,
    IGNORED,
    JOINER,
    LOWER,
    MARK,
    SOUTHEAST,
    UPPER,
    Characters,
    Kinds,
    classified,
    code_points,
    normalised,
    text_of,
)
from cst_indexer.words.dictionary import Dictionary
from cst_indexer.words.folding import fold
from cst_indexer.words.markup import without_markup

VERSION = 2
"""Stored with an index. Raise it when any text would give other terms."""

_SPACE, _SHARP, _PLUS, _PERIOD = map(ord, " #+.")
# Two more kinds: the period in 1.5, and a Han character before which only ICU would begin a word.
_DECIMAL_POINT, _UNCUT = 0, HAN + 1
_LONGEST_COMPOUND = 48  # characters: what is longer is a hash, a path or encoded data


@dataclass(frozen=True)
class Words:
    """A batch of texts as one run of code points, in which a space follows every word."""

    characters: Characters
    starts: Ints  # [words + 1]: where each word begins
    firsts: Ints  # [texts + 1]: each text's first word
    kinds: Kinds | None = None  # of each character as it was written, for `parts`

    @classmethod
    def of(cls, texts: Iterable[str], dictionary: Dictionary | None = None) -> "Words":
        characters, kinds, cuts = segmented(texts)
        if dictionary is not None and HAN in kinds:
            before = cuts.copy()
            dictionary.recut(characters, kinds, cuts)
            kinds[before > cuts] = _UNCUT
        return cls(*_split(characters, kinds, cuts))

    def parts(self) -> "Words":
        """Further words: the pieces of `getUserName`, `MX100` and `兵庫県`, and `LCS-MX100` as one."""
        assert self.kinds is not None, "only words as they were written have parts"
        return Words(*_parts(self.characters, self.kinds, self.starts, self.firsts))

    def first(self, count: int) -> "Words":
        """So many of each text's words."""
        if len(self.starts) <= count:
            return self
        chosen, firsts = ranges(self.firsts[:-1], np.minimum(np.diff(self.firsts), count))
        places, starts = ranges(self.starts[chosen], np.diff(self.starts)[chosen])
        return Words(self.characters[places], starts, firsts)

    def folded(self) -> "Words":
        """The same words in the same places, each as `fold` spells it."""
        characters = code_points(fold(text_of(self.characters))).copy()
        starts = np.zeros_like(self.starts)
        starts[1:] = np.flatnonzero(characters == _SPACE) + 1
        return Words(characters, starts, self.firsts)

    def texts(self) -> list[str]:
        """Each text's words, with a space after each."""
        whole, edges = text_of(self.characters), self.starts[self.firsts].tolist()
        return [whole[start:end] for start, end in pairwise(edges)]


def split_words(text: str, dictionary: Dictionary | None = None) -> list[str]:
    return text_of(Words.of([text], dictionary).characters).split()


def segmented(texts: Iterable[str]) -> tuple[Characters, Kinds, Mask]:
    """The texts' characters with an END after each, their kinds, and those before which ICU would cut."""
    plain = [f"{normalised(without_markup(text))} " for text in texts]
    characters, kinds = classified("".join(plain))
    kinds[[end - 1 for end in accumulate(map(len, plain))]] = END
    characters, kinds, runs = _unspaced_runs(characters, kinds)
    cuts = np.zeros(len(kinds), np.bool_)
    if len(runs):  # ICU holds the GIL and is slow to start: it gets only what needs it, in one call
        _mark_cuts(code_points("\0".join(WordBreaker(text_of(runs), "und"))), kinds, cuts)
    return characters, kinds, cuts


@kernel
def _unspaced_runs(characters: Characters, kinds: Kinds) -> tuple[Characters, Kinds, Characters]:
    """Drop ignored characters in place, and gather the runs of unspaced scripts with a space after each."""
    runs = np.empty(len(characters), np.uint32)
    kept = gathered = 0
    for position in range(len(characters)):
        kind = kinds[position]
        if kind == IGNORED:
            continue
        if kind >= SOUTHEAST or (kept and kinds[kept - 1] >= SOUTHEAST):
            runs[gathered] = characters[position] if kind >= SOUTHEAST else _SPACE
            gathered += 1
        characters[kept], kinds[kept] = characters[position], kind
        kept += 1
    return characters[:kept], kinds[:kept], runs[:gathered]


@kernel
def _mark_cuts(runs: Characters, kinds: Kinds, cuts: Mask) -> None:
    """Carry the cuts, which are zeros among the runs, back to where the runs came from."""
    read = 0
    for position in range(len(kinds)):
        inside, after = kinds[position] >= SOUTHEAST, position > 0 and kinds[position - 1] >= SOUTHEAST
        if inside or after:
            cuts[position] = runs[read] == 0 or inside != after
            read += 1 + (runs[read] == 0)


@kernel
def _split(characters: Characters, kinds: Kinds, cuts: Mask) -> tuple[Characters, Ints, Ints, Kinds]:
    out, out_kinds = np.empty(2 * len(characters), np.uint32), np.empty(2 * len(characters), np.uint8)
    starts, firsts = np.zeros(len(characters) + 1, np.int32), np.zeros(len(characters) + 1, np.int32)
    position = written = words = texts = 0
    while position < len(characters):
        kind, end = kinds[position], position + 1
        if kind == END:
            texts += 1
            firsts[texts] = words
        elif kind > MARK:
            # Korean joins particles to Latin names and to numbers, so Hangul makes words of its own.
            while kinds[end] >= MARK and not cuts[end]:
                if kinds[end] != MARK and (kinds[end] == HANGUL) != (kind == HANGUL):
                    break
                end += 1
            if end == position + 1 and kind <= UPPER:
                end += _signs(characters, kinds, end)
            for at in range(position, end):
                out[written], out_kinds[written] = characters[at], kinds[at]
                written += 1
            out[written], out_kinds[written] = _SPACE, GAP
            if kinds[end] == JOINER and kind <= DIGIT and LOWER <= kinds[end + 1] <= DIGIT:
                decimal = characters[end] == _PERIOD and kind == DIGIT and kinds[end + 1] == DIGIT
                out_kinds[written] = _DECIMAL_POINT if decimal else JOINER
            written += 1
            words += 1
            starts[words] = written
        position = end
    return (
        out[:written].copy(),
        starts[: words + 1].copy(),
        firsts[: texts + 1].copy(),
        out_kinds[:written].copy(),
    )


@kernel
def _signs(characters: Characters, kinds: Kinds, at: int) -> int:
    """How many signs after a lone letter belong to it, as in C# and C++11 but not in a#b."""
    count = 1 if characters[at] == _SHARP else 2 * (characters[at] == _PLUS and characters[at + 1] == _PLUS)
    return 0 if LOWER <= kinds[at + count] <= UPPER else count


@kernel
def _parts(characters: Characters, kinds: Kinds, starts: Ints, firsts: Ints) -> tuple[Characters, Ints, Ints]:
    # A character is in at most one piece (with half a space), one whole code, and two pairs.
    out = np.empty(5 * len(characters), np.uint32)
    out_starts, out_firsts = np.zeros(2 * len(characters) + 1, np.int32), np.zeros(len(firsts), np.int32)
    words = 0
    for text in range(len(firsts) - 1):
        code = firsts[text]  # the first of the words that are joined to the current one
        for word in range(firsts[text], firsts[text + 1]):
            begin, end = starts[word], starts[word + 1] - 1
            if end - begin <= _LONGEST_COMPOUND:
                piece = begin
                for at in range(begin + 1, end + 1):
                    if piece > begin if at == end else _begins_piece(kinds, at):
                        if at - piece > 1:
                            words = _append(characters, piece, at, out, out_starts, words)
                        piece = at
            last = kinds[end] == GAP
            if word > code and kinds[begin - 1] == JOINER and _is_code(kinds, starts[word - 1], end):
                words = _append(characters, starts[word - 1], end, out, out_starts, words)
            if last and word > code + 1 and _is_code(kinds, starts[code], end):
                words = _append(characters, starts[code], end, out, out_starts, words)
            if last:
                code = word + 1
        out_firsts[text + 1] = words
    return out[: out_starts[words]].copy(), out_starts[: words + 1].copy(), out_firsts


@kernel
def _begins_piece(kinds: Kinds, at: int) -> bool:
    """Where letters meet digits, at the U of getUser, and at the H of XMLHttp but not the L of URLs."""
    before, kind = kinds[at - 1], kinds[at]
    if kind == UPPER and before == UPPER:
        return kinds[at + 1] == LOWER and kinds[at + 2] == LOWER
    return kind in (UPPER, _UNCUT) or (kind == DIGIT) != (before == DIGIT)


@kernel
def _is_code(kinds: Kinds, begin: int, end: int) -> bool:
    if end - begin <= _LONGEST_COMPOUND:
        for at in range(begin, end):
            if kinds[at] == DIGIT:
                return True
    return False


@kernel
def _append(characters: Characters, begin: int, end: int, out: Characters, starts: Ints, words: int) -> int:
    """Write a span without its spaces as the next word, and return the number of words."""
    written = starts[words]
    for at in range(begin, end):
        if characters[at] != _SPACE:
            out[written] = characters[at]
            written += 1
    out[written], starts[words + 1] = _SPACE, written + 1
    return words + 1
