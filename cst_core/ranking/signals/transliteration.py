"""Query likelihood for names: how well the letters of a target's title explain each typed character.

Linked titles teach that 金 is read `kin` or `kane`, and that 츠 stands for `tz`. So a name is found although
no link has shown it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from cst_core.arrays import Ints, Sparse
from cst_core.ranking.records import TITLE_CHARACTERS, TITLE_SPELLING, Records, Sample
from cst_core.ranking.signals.expansion import Expansion, singly
from cst_core.ranking.signals.lexicon import SharedTerms
from cst_core.ranking.signals.signal import Context, Features, Signal, TermPair
from cst_core.ranking.signals.term_vectors import known_terms, line_vectors
from cst_core.ranking.signals.translation import translations
from cst_core.retrieval.vectors import Vectors, restored
from cst_core.sparse import entry_rows, expanded, row_lengths, take_rows

BY_CHARACTERS = "typed characters"
SPELT_TITLE = "title spelling"  # the vector that the shared terms keep

_BELIEVED = 0.3


@dataclass(frozen=True)
class Transliteration(Signal):
    tables: tuple[Sparse, Sparse]  # per side that asks, [characters + 1, runs of letters + 1]

    learned: ClassVar[bool] = True

    @classmethod
    def fit(cls, sample: Sample, pairs: Ints) -> list[Callable[[], Self]]:
        return [partial(cls._of, sample, pairs)] if sample.terms[TITLE_CHARACTERS] else []

    @classmethod
    def _of(cls, sample: Sample, pairs: Ints) -> Self:
        def table(side: int) -> Sparse:
            rarity = sample.usage(TITLE_CHARACTERS).rarity(side)
            characters = take_rows(sample.records[side].counts[TITLE_CHARACTERS], pairs[:, side])
            letters = sample.once((BY_CHARACTERS, side), partial(_letters, sample, 1 - side))
            ours = known_terms(line_vectors(characters, rarity), len(rarity))
            return translations(ours, take_rows(letters, pairs[:, 1 - side])) * np.float32(_BELIEVED)

        return cls((table(0), table(1)))

    @property
    def features(self) -> list[str]:
        return [BY_CHARACTERS]

    def defaults(self, context: Context) -> dict[str, float]:
        return {BY_CHARACTERS: 0.7 * context.trust} if context.typed else {}

    def encode(self, side: int, records: Records) -> Vectors:
        return {}

    def encode_query(self, side: int, records: Records) -> Vectors:
        typed = records.counts[TITLE_CHARACTERS]
        letters = expanded(singly(typed), self.tables[side])
        scales = (np.maximum(row_lengths(typed) / 2, 1) ** -0.5).astype(np.float32)
        return {BY_CHARACTERS: Expansion.of([(letters, entry_rows(typed), typed.indices, 0)], scales)}

    def compare(
        self, side: int, queries: Vectors, targets: Vectors, query_rows: Ints, target_rows: Ints
    ) -> Features:
        asked = queries[BY_CHARACTERS]
        return {BY_CHARACTERS: asked.likelihoods(targets[SPELT_TITLE], query_rows, target_rows)[0]}

    def explain(self, side: int, query: Vectors, target: Vectors) -> Iterator[TermPair]:
        for _, columns, value in query[BY_CHARACTERS].shares(target[SPELT_TITLE]):
            yield TermPair(BY_CHARACTERS, (TITLE_CHARACTERS, TITLE_SPELLING), columns, value)


def _letters(sample: Sample, side: int) -> Sparse:
    vectors = SharedTerms.of(SPELT_TITLE, sample).encode(side, sample.records[side])
    return known_terms(restored(vectors[SPELT_TITLE]), sample.terms[TITLE_SPELLING] + 1)
