"""The views of a record: the ways in which it is cut into terms."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from anyascii import anyascii

from cst_core.corpus import WORDS
from cst_core.ranking import records as views
from cst_core.ranking.signals.conflicts import RECORD
from cst_indexer.words.dictionary import Dictionary
from cst_indexer.words.folding import fold
from cst_indexer.words.markup import without_markup
from cst_indexer.words.spans import HAN, HANGUL, KANA, Spans
from cst_indexer.words.splitting import Words

_OPENING_WORDS, _HEAD_WORDS, _PHRASE_WORDS, _SUBWORD_WORDS = 60, 12, 100, 150
_TITLE_CHARACTERS, _LEAD_CHARACTERS, _CELL_CHARACTERS = 120, 240, 400
_RECORD_WORDS = 60
_SHORTEST_CODE = 4

# Transliteration keeps a name's consonants, roughly, and little of its vowels.
_SOUNDS = str.maketrans("bfvgcqdzjxr", "pppkkktsssl", "aeiouywh")
_REPEATS = re.compile(r"([a-z])(?=\1)")
_NOT_SPELT = re.compile("[^a-z0-9]+")


@dataclass(frozen=True)
class Texts:
    """A batch of records, cut only into the views that are read."""

    titles: Sequence[str]
    texts: Sequence[str]
    fields: Mapping[str, Sequence[str]]  # the text columns that count as evidence
    worded: Sequence[str]  # those of them that also count as a part of the text
    dictionary: Dictionary | None

    def afresh(self) -> "Texts":
        """Without what has been cut so far, which can then be freed."""
        return replace(self)

    def view(self, name: str) -> Spans:
        if name in VIEWS:
            return VIEWS[name](self)
        unit, _, column = name.partition(" of ")
        if unit == "letters":
            return Spans.whole([romanised(cell) for cell in self._cells(column)]).grams(3)
        words = self._column_words(column)
        return words.with_digits() if unit == "codes" else words

    @cached_property
    def wholes(self) -> list[str]:
        rows = zip(self.titles, self.texts, *(self.fields[name] for name in self.worded), strict=True)
        return ["\n".join(filter(None, row)) for row in rows]

    @cached_property
    def split(self) -> Words:
        return Words.of(self.wholes, self.dictionary)

    @cached_property
    def words(self) -> Spans:
        return Spans.of(self.split)

    @cached_property
    def parts(self) -> Words:
        return self.split.parts()

    @cached_property
    def words_and_parts(self) -> Spans:
        return self.words + Spans.of(self.parts)

    @cached_property
    def stems(self) -> Spans:
        return self.words.stems()

    @cached_property
    def leads(self) -> list[str]:
        """Normalised before they are cut, since an accent or a syllable may be several characters."""
        beginnings = (without_markup(whole[: 8 * _LEAD_CHARACTERS]).lstrip() for whole in self.wholes)
        return [
            unicodedata.normalize("NFKC", text[: 3 * _LEAD_CHARACTERS])[:_LEAD_CHARACTERS]
            for text in beginnings
        ]

    @cached_property
    def first_lines(self) -> list[str]:
        """They stand for the titles, so that a typed name and a pasted document have one too."""
        return [lead[:_TITLE_CHARACTERS].partition("\n")[0] for lead in self.leads]

    @cached_property
    def title_split(self) -> Words:
        return self.split if self.first_lines == self.wholes else Words.of(self.first_lines, self.dictionary)

    @cached_property
    def title_words(self) -> Spans:
        return Spans.of(self.title_split) + Spans.of(self.title_split.parts())

    @cached_property
    def spelt_titles(self) -> list[str]:
        return [*map(romanised, self.first_lines)]

    def _cells(self, column: str) -> list[str]:
        """Their beginnings. A pasted document has its title in its first line, and no fields."""
        if column == RECORD:
            rows = zip(self.wholes, *self.fields.values(), strict=True)
            return ["\n".join(cell[:_CELL_CHARACTERS] for cell in row) for row in rows]
        if column == "title":
            return self.first_lines
        return [cell[:_CELL_CHARACTERS] for cell in (self.texts if column == "text" else self.fields[column])]

    def _column_words(self, column: str) -> Spans:
        """Folded. Those of the title and the text are not split again."""
        if column not in self._columns:
            if column == RECORD:
                fields = (self._column_words(name) for name in self.fields)
                self._columns[column] = sum(
                    fields, _folded(self.split.first(_RECORD_WORDS), self.parts.first(_RECORD_WORDS // 2))
                )
            else:
                words = (
                    self.title_split if column == "title" else Words.of(self._cells(column), self.dictionary)
                )
                self._columns[column] = _folded(words, words.parts())
        return self._columns[column]

    @cached_property
    def _columns(self) -> dict[str, Spans]:
        return {}


def _folded(words: Words, parts: Words) -> Spans:
    return Spans.of(words.folded()) + Spans.of(parts.folded())


def _subwords(words: Words) -> Spans:
    folded = Spans.of(words.first(_SUBWORD_WORDS).folded())
    syllabic = _syllabic(folded)
    characters = syllabic.grams(1)
    return (
        folded.stems() + folded.pairs() + syllabic.grams(2) + characters.where(characters.beginning_in(*HAN))
    )


def _syllabic(terms: Spans) -> Spans:
    return terms.where(terms.beginning_in(*HANGUL) | terms.beginning_in(*KANA) | terms.beginning_in(*HAN))


def _codes(texts: Texts) -> Spans:
    codes = texts.words_and_parts.with_digits()
    return codes.where(codes.lengths >= _SHORTEST_CODE)


def _framed_grams(spelt: Sequence[str], first: int, second: int) -> Spans:
    framed = Spans.whole([f"^{text}$" if text else "" for text in spelt])
    return framed.grams(first) + framed.grams(second)


VIEWS: dict[str, Callable[[Texts], Spans]] = {
    WORDS: lambda texts: texts.words_and_parts,
    views.TITLE: lambda texts: texts.title_words,
    views.LEAD: lambda texts: (
        texts.words.first(_HEAD_WORDS)
        + texts.words.first(_OPENING_WORDS)
        + texts.title_words
        + texts.title_words
    ),
    views.STEMS: lambda texts: texts.stems,
    views.OPENING: lambda texts: texts.stems.first(_OPENING_WORDS),
    views.HEAD: lambda texts: texts.stems.first(_HEAD_WORDS),
    views.PHRASES: lambda texts: texts.words.first(_PHRASE_WORDS).pairs(),
    views.CODES: _codes,
    views.TITLE_SPELLING: lambda texts: _framed_grams(texts.spelt_titles, 2, 3),
    views.TITLE_SOUND: lambda texts: _framed_grams([*map(consonants, texts.spelt_titles)], 3, 4),
    views.LEAD_SPELLING: lambda texts: Spans.whole(
        [romanised(lead)[:_LEAD_CHARACTERS] for lead in texts.leads]
    ).grams(5),
    views.SUBWORDS: lambda texts: _subwords(texts.split),
    views.TITLE_SUBWORDS: lambda texts: _subwords(texts.title_split),
    views.TITLE_CHARACTERS: lambda texts: _syllabic(Spans.whole([*map(fold, texts.first_lines)]).grams(1)),
}


class _Latin(dict[int, str]):
    def __missing__(self, point: int) -> str:
        return self.setdefault(point, _NOT_SPELT.sub("", anyascii(chr(point)).lower()))


_LATIN = _Latin()


def romanised(text: str) -> str:
    """In Latin letters and without punctuation: `LCS-MX100` is spelt like `LCSMX100`."""
    return text.translate(_LATIN)


def consonants(spelt: str) -> str:
    return _REPEATS.sub("", spelt.translate(_SOUNDS))
