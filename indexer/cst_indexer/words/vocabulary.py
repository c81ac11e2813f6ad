"""The terms that an index knows. All sources share them, so a word spelt alike is one column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from cst_core.arrays import Ints, Keys
from cst_core.corpus import WORDS, Counts
from cst_core.workers import Workers, blocks
from cst_indexer.words.tally import Tally
from cst_indexer.words.views import views_of

MOST_TERMS = 400_000
"""Per view. Past it, the terms in the fewest documents are dropped."""

_BATCH = 512


@dataclass(frozen=True)
class Vocabulary:
    keys: dict[str, Keys]  # per view, ascending: a term's position is its column
    spellings: dict[str, pa.Array]

    @classmethod
    def learn(cls, sources: Sequence[pa.Table], workers: Workers) -> tuple["Vocabulary", list[Counts]]:
        """The vocabulary of tables with a `title` and a `text`, and each table's counts."""
        batches = [
            (source, rows) for source, table in enumerate(sources) for rows in blocks(len(table), _BATCH)
        ]
        # Taking the sources in turn lets one thread count while another is inside ICU, which keeps the GIL.
        batches.sort(key=lambda batch: batch[1].start)
        tallies = workers.map(lambda batch: _tally(sources[batch[0]][batch[1]]), batches, "Counting words")
        owners = [source for source, _ in batches]

        def learn_view(view: str) -> tuple[Keys, pa.Array, list[sparse.csr_array]]:
            parts = [tally.pop(view) for tally in tallies]
            keys, spellings = _commonest(parts, least=1 if view == WORDS else 2)
            counts = [
                sparse.vstack(
                    [part.over(keys) for part, owner in zip(parts, owners, strict=True) if owner == source],
                    "csr",
                )
                for source in range(len(sources))
            ]
            return keys, spellings, counts

        views = list(tallies[0])
        keys, spellings, counts = zip(*workers.map(learn_view, views), strict=True)
        vocabulary = cls(dict(zip(views, keys, strict=True)), dict(zip(views, spellings, strict=True)))
        return vocabulary, [dict(zip(views, source, strict=True)) for source in zip(*counts, strict=True)]

    def count(self, titles: list[str], texts: list[str]) -> Counts:
        """Count one batch of documents; unknown terms are dropped."""
        return {
            view: Tally.of(spans).over(self.keys[view]) for view, spans in views_of(titles, texts).items()
        }

    def spell(self, view: str, columns: Ints | Sequence[int]) -> list[str]:
        return [self.spellings[view][int(column)].as_py() for column in columns]


def _tally(table: pa.Table) -> dict[str, Tally]:
    views = views_of(table["title"].to_pylist(), table["text"].to_pylist())
    return {view: Tally.of(spans) for view, spans in views.items()}


def _commonest(tallies: list[Tally], least: int) -> tuple[Keys, pa.Array]:
    """The terms in at least `least` documents, or in as many more as `MOST_TERMS` demands."""
    found = np.concatenate([tally.keys for tally in tallies])
    frequencies = np.concatenate([np.bincount(t.counts.indices, minlength=len(t.keys)) for t in tallies])
    order = np.argsort(found)
    firsts = np.flatnonzero(np.diff(found[order], prepend=np.uint64(0)))
    documents = np.add.reduceat(frequencies[order], firsts) if len(firsts) else frequencies
    if len(documents) > MOST_TERMS:
        least = max(least, np.partition(documents, -MOST_TERMS - 1)[-MOST_TERMS - 1] + 1)
    kept = order[firsts[documents >= least]]
    positions = pa.Array.from_buffers(pa.int64(), len(kept), [None, pa.py_buffer(kept)])
    return found[kept], pa.concat_arrays([tally.spellings() for tally in tallies]).take(positions)
