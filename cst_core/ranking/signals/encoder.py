"""Cosines in a pretrained encoder's space: of a query with a target's title, and with its text."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

from cst_core.arrays import Floats, Ints
from cst_core.linalg import unit_rows
from cst_core.ranking.records import Records, Sample
from cst_core.ranking.signals.signal import Context, InnerProduct
from cst_core.retrieval.vectors import Dense, Vectors

ENCODED = ENCODED_TITLE, ENCODED_TEXT = "encoded title", "encoded text"


@dataclass(frozen=True)
class EncoderCosine(InnerProduct):
    centres: tuple[Floats, Floats]  # what all of a source's vectors share, such as its language

    @classmethod
    def fit(cls, sample: Sample, pairs: Ints) -> list[Callable[[], Self]]:
        first, second = (records.embeddings for records in sample.records)
        return [partial(cls, name, (first[name].mean(axis=0), second[name].mean(axis=0))) for name in first]

    def defaults(self, context: Context) -> dict[str, float]:
        return {self.name: 5 if context.typed or self.name == ENCODED_TEXT else 2}

    def encode(self, side: int, records: Records) -> Vectors:
        vectors = records.embeddings[self.name]
        return {
            self.name: Dense.of(unit_rows(vectors - self.centres[side] * vectors.any(axis=1, keepdims=True)))
        }
