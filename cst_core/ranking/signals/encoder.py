"""Cosines in a pretrained encoder's space: of a query with a target's title, and with its text."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.linalg import multiply, unit_rows
from cst_core.ranking.records import Records, Sample
from cst_core.ranking.signals.adapter import fit_adapter
from cst_core.ranking.signals.signal import Context, InnerProduct
from cst_core.retrieval.vectors import Dense, Vectors
from cst_core.workers import ONE_THREAD

ENCODED = ENCODED_TITLE, ENCODED_TEXT = "encoded title", "encoded text"


@dataclass(frozen=True)
class EncoderCosine(InnerProduct):
    centres: tuple[Floats, Floats]  # what all of a source's vectors share, such as its language
    adapter: Floats  # [width, width]

    learned: ClassVar[bool] = True
    pretrained: ClassVar[bool] = True

    @classmethod
    def fit(cls, sample: Sample, pairs: Ints) -> list[Callable[[], Self]]:
        return [partial(cls._tuned, name, sample, pairs) for name in sample.records[0].embeddings]

    @classmethod
    def _tuned(cls, name: str, sample: Sample, pairs: Ints) -> Self:
        first, second = (records.embeddings[name] for records in sample.records)
        centres = first.mean(axis=0), second.mean(axis=0)
        vectors = _centred(first, centres[0]), _centred(second, centres[1])
        return cls(name, centres, fit_adapter(vectors, pairs, sample.seed))

    def defaults(self, context: Context) -> dict[str, float]:
        untuned = 5 if self.name == ENCODED_TEXT else 2
        return {self.name: 5 if context.typed else untuned + 4 * context.trust}

    def encode(self, side: int, records: Records) -> Vectors:
        # Unlike BLAS's, the sparse product is the same for a record alone and in a batch.
        vectors = Sparse(_centred(records.embeddings[self.name], self.centres[side]))
        return {self.name: Dense.of(unit_rows(multiply(vectors, self.adapter, ONE_THREAD)))}


def _centred(vectors: Floats, centre: Floats) -> Floats:
    return unit_rows(vectors - centre * vectors.any(axis=1, keepdims=True))
