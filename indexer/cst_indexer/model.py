"""What is learned once and kept between nightly updates, and the vectors that it gives a document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.corpus import WORDS
from cst_core.ranking.model import Heldout, PairModel, encode
from cst_core.ranking.records import STEMS, TEXTUAL, ColumnPair, Records
from cst_core.ranking.scorer import DOCUMENT, kinds_of
from cst_core.ranking.signals.encoder import ENCODED
from cst_core.retrieval.segments import take
from cst_core.retrieval.vectors import Dense, Vectors, quantised
from cst_core.sparse import first_columns, row_lengths, row_sums
from cst_core.topics import Blda, Cst, TopicModel, TopicSettings
from cst_core.workers import ONE_THREAD
from cst_indexer.errors import InputError
from cst_indexer.sources.source import Lazy, Source
from cst_indexer.stores.spaces import ELIGIBLE, FAMILIAR
from cst_indexer.words import Dictionary, Vocabulary
from cst_indexer.words.speller import Speller
from cst_indexer.words.splitting import Words
from cst_indexer.words.views import VIEWS, Texts

RELATIONS = {
    "one-to-one": (1.0, 1.0),
    "many-to-one": (1.0, 0.0),
    "one-to-many": (0.0, 1.0),
    "many-to-many": (0.0, 0.0),
}
"""For the first and the second source: 1 if a document of it has one partner at most."""

TOPIC_SCORES = "cst", "blda"
MIXES = "mixes"  # BLDA's θ without its smallest shares
WORD_VIEWS = WORDS, STEMS

_LEAST_SHARE = 0.01
_LONGEST_TYPED = 2000  # characters: enough to see that a text is no sentence


@dataclass(frozen=True)
class Settings:
    topics: TopicSettings = field(default_factory=TopicSettings)
    same: str | None = None  # the field in which a pair must agree
    encoder: str | None = None  # a sentence-transformers model
    relation: str | None = None  # by default, inferred
    ignored: tuple[str, ...] = ()  # columns that are no evidence

    @classmethod
    def chosen(
        cls,
        same: str | None,
        encoder: str | None,
        relation: str | None,
        ignored: Sequence[str],
        **topics: Any,
    ) -> "Settings":
        """From a user's options."""
        if relation not in (None, *RELATIONS):
            raise InputError(f"There is no relation {relation!r}. Choose one of: {', '.join(RELATIONS)}.")
        try:
            return cls(
                TopicSettings(**topics),
                same,
                encoder,
                relation,
                (ignored,) if isinstance(ignored, str) else tuple(ignored),
            )
        except ValueError as error:
            raise InputError(str(error)) from error


@dataclass(frozen=True)
class Batch:
    """Records of one source before they are analysed."""

    cells: Mapping[str, list[Any]]  # `title`, `text`, and the columns that count as evidence
    numbers: Mapping[str, np.ndarray] = field(default_factory=dict)
    embeddings: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        source: Source,
        rows: Ints,
        evidence: Mapping[str, str],
        embeddings: Mapping[str, Floats] | None = None,
    ) -> "Batch":
        """`evidence` has each column's kind. A column that the source lacks is missing in every record."""
        held = [name for name in evidence if name in source.fields]
        numbers = {name: source.numbers(name)[rows] for name in held if evidence[name] not in TEXTUAL}
        return cls(
            {name: source.values(name, rows) for name in ("title", "text", *held)}, numbers, embeddings or {}
        )

    @classmethod
    def typed(cls, texts: list[str]) -> "Batch":
        return cls({"title": [""] * len(texts), "text": texts})

    def __len__(self) -> int:
        return len(self.cells["text"])

    def __getitem__(self, rows: Ints) -> "Batch":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        cells = {name: [column[row] for row in rows] for name, column in self.cells.items()}
        return Batch(cells, take(dict(self.numbers), rows), take(dict(self.embeddings), rows))

    def kinds(self, dictionary: Dictionary | None) -> np.ndarray:
        """Of query. A record with a title, a field or a second line is a document."""
        texts = self.cells["text"]
        titled = [
            bool(title) or "\n" in text.strip() or len(self.cells) > 2
            for title, text in zip(self.cells["title"], texts, strict=True)
        ]
        return kinds_of(
            np.diff(Words.of([text[:_LONGEST_TYPED] for text in texts], dictionary).firsts),
            np.array(titled, bool),
        )

    def embedded(self, encoder: str | None, kind: str) -> "Batch":
        """With the encoder's vectors of a document's title and text. Typed words stand for both."""
        if not encoder:
            return self
        from cst_indexer.encoder import encode as embed

        wholes = [
            f"{title}\n{text}".strip()
            for title, text in zip(self.cells["title"], self.cells["text"], strict=True)
        ]
        if kind != DOCUMENT:
            return replace(self, embeddings=dict.fromkeys(ENCODED, embed(encoder, wholes, "query")))
        parts = [whole.partition("\n")[0] for whole in wholes], wholes
        return replace(
            self,
            embeddings={
                name: Dense.of(embed(encoder, part, "passage")).floats()
                for name, part in zip(ENCODED, parts, strict=True)
            },
        )

    def texts(
        self, evidence: Mapping[str, str], dictionary: Dictionary | None, rows: slice = slice(None)
    ) -> Texts:
        titles, texts = self.cells["title"][rows], self.cells["text"][rows]
        fields = {
            name: [*map(text_of_cell, self.cells[name][rows])] if name in self.cells else [""] * len(texts)
            for name, kind in evidence.items()
            if kind in TEXTUAL
        }
        return Texts(titles, texts, fields, [name for name in fields if evidence[name] == "text"], dictionary)

    def records(
        self,
        evidence: Mapping[str, str],
        vocabulary: Vocabulary,
        counts: Mapping[str, Sparse] | None = None,
        spellers: Sequence[Speller] = (),
        texts: Texts | None = None,
    ) -> Records:
        """The `counts` of some views, and the `texts`, may be at hand."""
        texts = texts or self.texts(evidence, vocabulary.dictionary)
        counted = Lazy(
            [*VIEWS],
            lambda view: (
                counts[view] if counts and view in counts else vocabulary.count(view, texts.view(view))
            ),
        )
        numbers = {
            name: self.numbers.get(name, np.full(len(self), np.nan))
            for name, kind in evidence.items()
            if kind not in TEXTUAL
        }
        return Records(
            len(self),
            counted,
            numbers,
            self.cells,
            self.embeddings,
            cache(lambda: vocabulary.spellings(texts.view(WORDS), spellers)),
            lambda rows: self[rows].records(evidence, vocabulary),
        )

    def with_late_words(
        self, evidence: Mapping[str, str], vocabulary: Vocabulary
    ) -> tuple[Records, dict[int, str]]:
        """The records, and their words that the training sample lacked, by column."""
        texts = self.texts(evidence, vocabulary.dictionary)
        counts, late = vocabulary.count_words(texts.view(WORDS))
        return self.records(evidence, vocabulary, {WORDS: counts}, texts=texts), late


def text_of_cell(cell: str | list[str] | None) -> str:
    return ", ".join(cell) if isinstance(cell, list) else cell or ""


@dataclass(frozen=True)
class SourcePair:
    """The combined score between two sources."""

    sources: tuple[int, int]  # ascending: the model's sides 0 and 1
    model: PairModel
    columns: tuple[ColumnPair, ...]
    heldout: tuple[Heldout, Heldout]
    heldout_ids: tuple[pa.Table, pa.Table]  # per side, the `query` and `best` ids of `heldout`


@dataclass(frozen=True)
class Model:
    names: tuple[str, ...]  # of the sources
    vocabulary: Vocabulary
    evidence: tuple[dict[str, str], ...]  # per source, the fields that count, and their kinds
    shared: tuple[
        dict[str, Mask], ...
    ]  # per source and view, [terms + 1]: those not peculiar to one of its documents
    blda: Blda
    cst: Cst
    pairs: tuple[SourcePair, ...]
    notes: tuple[str, ...]  # what training inferred, and its warnings
    file: str = ""  # once it is stored

    def pair(self, source: int, target: int) -> SourcePair | None:
        return next((pair for pair in self.pairs if {source, target} == set(pair.sources)), None)

    def topic_model(self, score: str) -> TopicModel:
        return self.cst if score == "cst" else self.blda

    def records(self, source: int, batch: Batch) -> Records:
        return batch.records(self.evidence[source], self.vocabulary)

    def searched(self, source: int) -> dict[str, tuple[str, ...]]:
        """For each of a source's spaces, the vectors that queries multiply."""
        combined = {
            key: tuple(name for signal in pair.model.signals for name in signal.searched)
            for key, pair, _ in self.sides(source)
        }
        return combined | {score: (score,) for score in TOPIC_SCORES}

    def sides(self, source: int) -> list[tuple[str, SourcePair, int]]:
        """The pairs that a source is part of: its space's key, the pair, and its side."""
        return [
            (f"combined:{self.names[pair.sources[1 - side]]}", pair, side)
            for pair in self.pairs
            for side in (0, 1)
            if pair.sources[side] == source
        ]

    def encode(
        self, source: int, records: Records, ready: Mapping[str, Vectors] | None = None
    ) -> dict[str, Vectors]:
        """A batch's vectors in each space. A row does not depend on the others. Training has some `ready`."""
        flags = {
            ELIGIBLE: row_lengths(records.counts[WORDS]) > 0,
            FAMILIAR: np.any(
                [_has_any(records.counts[view], terms) for view, terms in self.shared[source].items()], axis=0
            ),
        }
        combined = {
            key: (ready[key] if ready else encode(pair.model.signals, side, records)) | flags
            for key, pair, side in self.sides(source)
        }
        return combined | {
            score: self.topic_vectors(score, source, records) | {FAMILIAR: flags[FAMILIAR]}
            for score in TOPIC_SCORES
        }

    def mixes(self, score: str, source: int, records: Records) -> Floats:
        return self.topic_model(score).mixes(
            source, first_columns(records.counts[WORDS], len(self.vocabulary.words)), ONE_THREAD
        )

    def topic_vectors(self, score: str, source: int, records: Records) -> Vectors:
        mixes = self.mixes(score, source, records)
        vectors = self.topic_model(score).vectors_of(source, mixes)
        shares = (
            {MIXES: quantised(sparse.csr_array(np.where(mixes >= _LEAST_SHARE, mixes, 0)))}
            if score == "blda"
            else {}
        )
        return {score: Dense.of(vectors), ELIGIBLE: vectors.any(axis=1)} | shares


def _has_any(counts: Sparse, terms: Mask) -> Mask:
    return row_sums(counts, terms.take(counts.indices, mode="clip")) > 0
