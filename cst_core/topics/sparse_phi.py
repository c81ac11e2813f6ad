"""One source's φ as it is stored: a background of rank one, and the few cells that stand out from it.

A word is written by a handful of topics, and in the others has little more than the prior. So this takes
about a twentieth of the dense matrix, and a reader expands only the rows of the words that it meets.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cst_core.arrays import Floats, Ints
from cst_core.kernel import kernel
from cst_core.sparse import read_only

Cells: TypeAlias = NDArray[np.uint32]
"""The high half is a probability in bfloat16, and the low half its topic."""

PhiArrays: TypeAlias = tuple[Floats, Floats, Ints, Cells]

_BACKGROUND_WORDS = 1000  # that the background is the median of
_ABOVE_BACKGROUND, _ABOVE_LEAST = 2, 8  # a cell is kept if it passes either; the second guards small models


@dataclass(frozen=True)
class SparsePhi:
    background: Floats  # [K]
    scales: Floats  # [words]: a cell that is not kept is its word's scale · its topic's background
    starts: Ints  # [words + 1], into `cells`
    cells: Cells

    @classmethod
    def of(cls, phi: Floats) -> "SparsePhi":
        """From [words, K], which is positive. Each word keeps its total."""
        some = phi[:: len(phi) // _BACKGROUND_WORDS + 1]
        background = np.median(some, axis=0) if len(phi) else np.ones(phi.shape[1], np.float32)
        return cls(background, *_compress(np.ascontiguousarray(phi), background))

    @property
    def topics(self) -> int:
        return len(self.background)

    @property
    def arrays(self) -> PhiArrays:
        """As `expand` takes it."""
        return (
            read_only(self.background),
            read_only(self.scales),
            read_only(self.starts),
            read_only(self.cells),
        )

    def dense(self, words: Ints | None = None) -> Floats:
        """[words, K], by default of every word."""
        words = np.arange(len(self.scales)) if words is None else words
        rows = np.empty((len(words), self.topics), np.float32)
        expand(self.arrays, read_only(words.astype(np.int32)), rows)
        return rows


@kernel
def expand(phi: PhiArrays, words: Ints, rows: Floats) -> None:
    """Write these words' rows of φ into the first of `rows`."""
    background, scales, starts, cells = phi
    for row, word in enumerate(words):
        scale = scales[word]
        for k in range(len(background)):
            rows[row, k] = scale * background[k]
        for at in range(np.uint64(starts[word]), np.uint64(starts[word + 1])):
            rows[row, cells[at] & 0xFFFF] = np.uint32(cells[at] & 0xFFFF0000).view(np.float32)


@kernel
def _compress(phi: Floats, background: Floats) -> tuple[Floats, Ints, Cells]:
    scales, starts = np.zeros(len(phi), np.float32), np.zeros(len(phi) + 1, np.int64)
    cells, bits = np.empty(phi.size, np.uint32), phi.view(np.uint32)
    kept = 0
    for word in range(len(phi)):
        ratios = phi[word] / background
        threshold = min(_ABOVE_BACKGROUND, _ABOVE_LEAST * ratios.min())
        dropped = covered = 0.0
        for k in range(len(ratios)):
            if ratios[k] > threshold:
                cells[kept] = (bits[word, k] + 0x8000) & 0xFFFF0000 | k
                kept += 1
            else:
                dropped += phi[word, k]
                covered += background[k]
        scales[word], starts[word + 1] = dropped / covered if covered else 0, kept
    return scales, starts, cells[:kept].copy()
