"""What each character is to a word: its kind, and its spelling without case."""

import re
import sys
import unicodedata

import numpy as np
from numpy.typing import NDArray

Characters = NDArray[np.uint32]
Kinds = NDArray[np.uint8]

# The kinds from MARK on make up words. Those from SOUTHEAST on are written without spaces.
IGNORED, END, GAP, JOINER, MARK, LOWER, UPPER, DIGIT, HANGUL, SOUTHEAST, KANA, HAN = range(1, 13)

_RANGES = {
    # What a writer may put into a word or leave out: soft hyphens, joiners, glyph variants, the Arabic
    # stretching stroke, and the vowel points of Arabic and Hebrew.
    IGNORED: "\xad\u200c\u200d\u2060\ufe00-\ufe0f\U000e0100-\U000e01ef\u0640\u064b-\u0652\u0670"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7",
    JOINER: "-/._\u2010-\u2013",
}
_SCRIPTS = {
    HANGUL: "\uac00-\ud7a3",
    SOUTHEAST: "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff",  # Thai and Lao, Myanmar, Khmer
    KANA: "\u3040-\u30ff",
    HAN: "\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff",
}
_KIND_BITS = 8
_TABLE = np.zeros(sys.maxunicode + 1, np.uint32)  # filled as characters are met: spelling, then kind


def code_points(text: str) -> Characters:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


def text_of(characters: Characters) -> str:
    return characters.tobytes().decode("utf-32-le")


def normalised(text: str) -> str:
    """NFKC, and whatever else changes the number of characters."""
    if text.isascii():
        return text
    # Python normalises a whole text slowly for the sake of one character, and these are the usual ones.
    for wide, plain in zip("，（）：；！？\xa0\u3000™♯", ",():;!?   #", strict=True):
        text = text.replace(wide, plain)
    text = unicodedata.normalize("NFKC", text)
    # NFKC takes apart the Thai and Lao vowel am, which ICU's dictionaries hold whole.
    for old, new in ("\u0e4d\u0e32", "\u0e33"), ("\u0ecd\u0eb2", "\u0eb3"), ("ß", "ss"), ("ẞ", "SS"):
        text = text.replace(old, new)
    return text.replace("i\u0307", "i")  # what other programs make of İ in lower case


def classified(text: str) -> tuple[Characters, Kinds]:
    """Each character in lower case or as an ASCII digit, and its kind."""
    points = code_points(text)
    entries = _TABLE.take(points)
    if np.count_nonzero(entries) < len(entries):
        for point in np.flatnonzero(np.bincount(points[entries == 0])).tolist():
            _TABLE[point] = ord(_spelling(chr(point))) << _KIND_BITS | _kind(chr(point))
        entries = _TABLE.take(points)
    return entries >> np.uint32(_KIND_BITS), entries.astype(np.uint8)


def _spelling(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    folded = character.casefold()
    return folded if len(folded) == 1 else character.lower()[0]


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if category == "Nd":
        return DIGIT
    for kind, members in (_RANGES | _SCRIPTS if category[0] in "LMN" else _RANGES).items():
        if re.match(f"[{members}]", character):
            return kind
    return UPPER if category == "Lu" else {"L": LOWER, "N": LOWER, "M": MARK}.get(category[0], GAP)
