"""What signals see: whole records, analysed, and the sample of two sources that they are fitted on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.corpus import WORDS
from cst_core.workers import Workers

Value = TypeVar("Value")

# The views of a record: ways to cut it into terms. `WORDS` is one more.
TITLE = "title"  # the words of the first line
LEAD = "lead"  # the first words, the more often the earlier they stand
STEMS = "stems"
OPENING = "opening"  # the stems of the first sentences
HEAD = "head"  # the stems of the first few words
PHRASES = "phrases"
CODES = "codes"  # words with a digit
TITLE_SPELLING = "title spelling"
TITLE_SOUND = "title sound"
LEAD_SPELLING = "lead spelling"
SUBWORDS = "subwords"  # without accents: stems, neighbouring words, Han characters, pairs of syllables
TITLE_SUBWORDS = "title subwords"
TITLE_CHARACTERS = "title characters"  # those that stand for a syllable or a word: Hangul, kana and Han

VOCABULARY_OF = {TITLE: WORDS, LEAD: WORDS, TITLE_SUBWORDS: SUBWORDS}
"""Views that number their terms as another does."""

TEXTUAL = "text", "category"
"""The kinds of column that are compared by their terms."""

TERMS = 2**31 - 1
"""The columns of every view. The sample's terms come first, and any other term hashes into the rest."""


Unit = Literal["words", "letters", "codes"]


def column_view(column: str, unit: Unit) -> str:
    """A view of one column: its words, its runs of three letters, or its codes. All its terms are hashed."""
    return f"{unit} of {column}"


@dataclass(frozen=True)
class Spellings:
    """For each word of some texts, the vocabulary's words that are spelt like it, and itself."""

    texts: Ints  # [words], ascending
    columns: Ints  # [words]
    alike: Sparse  # [words, TERMS]: 1 for the word itself, and less for other spellings


@dataclass(frozen=True)
class Records:
    """A batch of documents or typed texts from one source. Each part is computed when it is first read."""

    size: int
    counts: Mapping[str, Sparse]  # per view, [records, TERMS]
    numbers: Mapping[str, np.ndarray]  # per column of numbers, or of dates in days; NaN where there is none
    cells: Mapping[str, list[Any]]  # per column, as they were typed
    embeddings: Mapping[str, Floats]  # a pretrained encoder's unit vectors, if there is one
    spellings: Callable[[], Spellings]
    taken: Callable[[Ints], "Records"]  # some of them, not yet analysed


@dataclass(frozen=True)
class ColumnPair:
    """Two columns, one in each source, that say the same thing of a record."""

    names: tuple[str, str]
    kind: str  # number, date, text, or category: a text with few values, which finds no candidate


@dataclass(frozen=True)
class Excerpts:
    """Titles, sentences or phrases of documents."""

    rows: Ints  # the document that each comes from
    records: Records


@dataclass(frozen=True)
class Usage:
    """How the two sources use one view's terms. The last term stands for all that the sample lacks."""

    frequencies: tuple[Ints, Ints]  # [terms + 1]: the documents that hold each
    sizes: tuple[int, int]

    def rarity(self, *sides: int) -> Floats:
        """The inverse document frequency within these sources."""
        holders = sum(self.frequencies[side] for side in sides)
        return np.log((sum(self.sizes[side] for side in sides) + 1) / (holders + 0.5)).astype(np.float32)


@dataclass(frozen=True)
class Sample:
    """Two sources' training documents. Each tuple has an item per side."""

    records: tuple[Records, Records]
    terms: Mapping[str, int]  # the size of each vocabulary
    columns: tuple[ColumnPair, ...]
    citations: tuple[Sparse, Sparse]
    blocks: tuple[Ints, Ints] | None
    typed: tuple[Callable[[Ints], dict[str, Excerpts]], ...]  # by kind, what people might type for documents
    sentences: tuple[Callable[[Ints, int], Excerpts], ...]  # the first so many of each document
    linked: Ints  # [pairs, 2]: every known match, hidden or not. No signal may learn from it
    seed: int
    workers: Workers
    _kept: dict[Any, Any] = field(default_factory=dict)

    def once(self, key: Any, compute: Callable[[], Value]) -> Value:
        """For work that no link changes, which all folds share."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def usage(self, view: str) -> Usage:
        def frequencies(records: Records) -> Ints:
            size = self.terms[VOCABULARY_OF.get(view, view)]
            counts = np.bincount(np.minimum(records.counts[view].indices, size), minlength=size + 1)
            counts[-1] = 0
            return counts.astype(np.int32)

        first, second = self.records
        return self.once(
            view, lambda: Usage((frequencies(first), frequencies(second)), (first.size, second.size))
        )

    @property
    def brevity(self) -> float:
        """Near 1 where documents are names of a few words, and near 0 where they are texts."""
        words = max(np.median(np.diff(records.counts[WORDS].indptr)) for records in self.records)
        return float(1 / (1 + (words / 10) ** 8))
