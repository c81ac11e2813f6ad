"""What is learned once and kept between nightly updates, and the vectors that it gives a document."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from cst_core.arrays import Floats, Mask, Sparse
from cst_core.combined import Bridge, Profile
from cst_core.corpus import WORDS
from cst_core.search.vectors import Vectors
from cst_core.topics import Blda, Cst, TopicSettings
from cst_core.views import STEMS
from cst_core.workers import ONE_THREAD
from cst_indexer.encoder import encoded
from cst_indexer.errors import InputError
from cst_indexer.words import Vocabulary

WORD_VIEWS = WORDS, STEMS
"""A text with no known term in these views is not matched, however it is spelt."""


_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Settings:
    topics: TopicSettings = field(default_factory=TopicSettings)
    same: str | None = None  # the field in which a pair must agree
    encoder: str | None = None  # a sentence-transformers model

    @classmethod
    def chosen(cls, same: str | None, encoder: str | None, **topics: Any) -> "Settings":
        """From a user's options."""
        try:
            return cls(TopicSettings(**topics), same, encoder)
        except ValueError as error:
            raise InputError(str(error)) from error


@dataclass(frozen=True)
class Embedding:
    """All that follows from a document's own text, one row each."""

    topics: dict[str, Floats]  # the vectors of the "blda" and "cst" scores
    mixes: Sparse  # [documents, topics]: BLDA's θ without its smallest shares
    contents: dict[int, Vectors]  # the combined score's blocks, toward each other source
    askable: dict[str, Mask]  # per score: the texts with a word that it knows
    telling: Mask  # those with a word that some other document has too


@dataclass(frozen=True)
class Span:
    """The combined score between two sources."""

    sources: tuple[int, int]  # ascending: the bridge's sides 0 and 1
    bridge: Bridge
    heldout_ids: tuple[pa.Table, pa.Table]  # per side, the `query` and `best` ids of `bridge.heldout`


@dataclass(frozen=True)
class Model:
    vocabulary: Vocabulary
    clues: tuple[dict[str, Mask], ...]  # per source and view: the terms not peculiar to one of its documents
    blda: Blda
    cst: Cst
    spans: tuple[Span, ...]
    encoder: str | None

    def span(self, source: int, target: int) -> Span:
        return next(span for span in self.spans if {source, target} == set(span.sources))

    def embed(self, source: int, titles: list[str], texts: list[str]) -> Embedding:
        """One batch of documents or typed texts. A row does not depend on the others."""
        profile = Profile(self.vocabulary.count(titles, texts), encoded(self.encoder, titles, texts))
        return self.embed_profile(source, profile)

    def embed_profile(self, source: int, profile: Profile) -> Embedding:
        counts = profile.counts
        mixes = self.blda.mixes(source, counts[WORDS], ONE_THREAD)
        topics = {
            "blda": self.blda.vectors_of(source, mixes),
            "cst": self.cst.vectors(source, counts[WORDS], ONE_THREAD),
        }
        contents = {
            span.sources[1 - side]: span.bridge.encode(side, profile)
            for span in self.spans
            for side in (0, 1)
            if span.sources[side] == source
        }
        understood = [block.any(axis=1) for block in profile.dense.values()]
        worded = [np.diff(counts[view].indptr) > 0 for view in WORD_VIEWS]
        telling = [_has_any(counts[view], clues) for view, clues in self.clues[source].items()]
        askable = {score: np.asarray(block.any(axis=1)) for score, block in topics.items()}
        askable["combined"] = np.any([*worded, *understood], axis=0)
        shares = sparse.csr_array(np.where(mixes >= _LEAST_SHARE, mixes, 0))
        return Embedding(topics, shares, contents, askable, np.any([*telling, *understood], axis=0))


def _has_any(counts: Sparse, terms: Mask) -> Mask:
    return np.diff(np.concatenate([[0], np.cumsum(terms[counts.indices])])[counts.indptr]) > 0
