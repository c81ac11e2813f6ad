"""The ways in which a document is cut into terms. A term is a span of normalised text."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from anyascii import anyascii

from cst_core import views
from cst_core.arrays import Ints
from cst_core.corpus import WORDS
from cst_indexer.words.splitting import Characters, Words, code_points

_OPENING_WORDS, _HEAD_WORDS, _PHRASE_WORDS = 60, 12, 100
_TITLE_CHARACTERS, _LEAD_CHARACTERS = 120, 240
_STEM_LETTERS, _STEM_SYLLABLES = 5, 2

# Transliteration keeps a name's consonants, roughly, and little of its vowels.
_SOUNDS = str.maketrans("bfvgcqdzjxr", "pppkkktsssl", "aeiouywh")
_REPEATS = re.compile(r"([a-z])(?=\1)")
_NOT_SPELT = re.compile("[^a-z0-9]+")


@dataclass(frozen=True)
class Spans:
    characters: Characters
    starts: Ints  # [terms]
    ends: Ints  # [terms]
    firsts: Ints  # [texts + 1]: each text's first term


def views_of(titles: list[str], texts: list[str]) -> dict[str, Spans]:
    wholes = [f"{title}\n{text}" if title else text for title, text in zip(titles, texts, strict=True)]
    leads = [_lead(whole) for whole in wholes]
    # A first line stands for the title, so that a typed name and a pasted document have one too.
    first_lines = [lead[:_TITLE_CHARACTERS].partition("\n")[0] for lead in leads]
    spelt_titles = [line.translate(_LATIN) for line in first_lines]
    words, title_words = Words.of(wholes), Words.of(first_lines)
    stems = _stems(words)
    return {
        WORDS: _whole(words),
        views.STEMS: stems,
        views.OPENING: _first(stems, _OPENING_WORDS),
        views.HEAD: _first(stems, _HEAD_WORDS),
        views.PHRASES: _phrases(words),
        views.TITLE: _whole(title_words),
        views.TITLE_STEMS: _stems(title_words),
        views.TITLE_SPELLING: _grams([_framed(title) for title in spelt_titles], (2, 3)),
        views.TITLE_SOUND: _grams([_framed(_consonants(title)) for title in spelt_titles], (3, 4)),
        views.LEAD_SPELLING: _grams([lead.translate(_LATIN)[:_LEAD_CHARACTERS] for lead in leads], (5,)),
    }


def _whole(words: Words) -> Spans:
    return Spans(words.characters, words.starts[:-1], words.starts[1:] - 1, words.firsts)


def _stems(words: Words) -> Spans:
    """A word's beginning, which inflection leaves alone in most languages."""
    starts = words.starts[:-1]
    initials = words.characters[starts]
    lengths = np.where((initials >= 0xAC00) & (initials <= 0xD7A3), _STEM_SYLLABLES, _STEM_LETTERS)
    ends = np.minimum(starts + lengths, words.starts[1:] - 1).astype(np.int32)
    return Spans(words.characters, starts, ends, words.firsts)


def _phrases(words: Words) -> Spans:
    """Every two neighbouring words near the beginning."""
    chosen, firsts = _ranges(words.firsts[:-1], np.minimum(np.diff(words.firsts), _PHRASE_WORDS) - 1)
    return Spans(words.characters, words.starts[chosen], words.starts[chosen + 2] - 1, firsts)


def _first(spans: Spans, count: int) -> Spans:
    chosen, firsts = _ranges(spans.firsts[:-1], np.minimum(np.diff(spans.firsts), count))
    return Spans(spans.characters, spans.starts[chosen], spans.ends[chosen], firsts)


class _Latin(dict[int, str]):
    """Each character in Latin letters, without punctuation: `LCS-MX100` is spelt like `LCSMX100`."""

    def __missing__(self, point: int) -> str:
        return self.setdefault(point, _NOT_SPELT.sub("", anyascii(chr(point)).lower()))


_LATIN = _Latin()


def _lead(text: str) -> str:
    """Normalised before it is cut, since an accent or a syllable may be written as several characters."""
    return unicodedata.normalize("NFKC", text.lstrip()[: 4 * _LEAD_CHARACTERS])[:_LEAD_CHARACTERS]


def _consonants(spelt: str) -> str:
    return _REPEATS.sub("", spelt.translate(_SOUNDS))


def _framed(spelt: str) -> str:
    return f"^{spelt}$" if spelt else ""


def _grams(spelt: list[str], sizes: tuple[int, ...]) -> Spans:
    """Every run of so many letters."""
    lengths = np.array([len(text) for text in spelt], np.int32)
    begins = np.repeat(np.cumsum(lengths) - lengths, len(sizes))
    widths = np.tile(sizes, len(spelt))
    starts, firsts = _ranges(begins, np.repeat(lengths, len(sizes)) - widths + 1)
    ends = (starts + np.repeat(widths, np.diff(firsts))).astype(np.int32)
    return Spans(code_points("".join(spelt)), starts, ends, firsts[:: len(sizes)].copy())


def _ranges(begins: np.ndarray, counts: np.ndarray) -> tuple[Ints, Ints]:
    """The ranges `begin, begin + 1, …` laid end to end, and where each of them starts."""
    counts = np.maximum(counts, 0)
    firsts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return (np.arange(firsts[-1]) + np.repeat(begins - firsts[:-1], counts)).astype(np.int32), firsts
