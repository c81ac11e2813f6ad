"""What differs between a version of the index and its inputs today."""

from dataclasses import dataclass, replace

import numpy as np

from cst_core.arrays import Ints
from cst_core.workers import ONE_THREAD, Workers
from cst_indexer.arrow import rows_in
from cst_indexer.building.merging import merged, with_new_segments
from cst_indexer.folder.versions import Draft
from cst_indexer.sources.rows import Rows
from cst_indexer.sources.source import Source


@dataclass(frozen=True)
class Changes:
    """Of one source. A document is changed when any of its columns is."""

    documents: int
    added: int = 0
    changed: int = 0
    deleted: int = 0

    @property
    def total(self) -> int:
        return self.added + self.changed + self.deleted


def compare(old: Source, new: Source) -> tuple[Changes, Ints]:
    """The changes, and each new row's document number. Those that were added or changed get new ones."""
    if new is old:
        return Changes(len(new)), old.documents.numbers
    places = rows_in(old.table["id"], new.table["id"])
    kept = places >= 0
    same = kept & (old.digests[places] == new.digests)
    changes = Changes(len(new), int((~kept).sum()), int((kept & ~same).sum()), len(old) - int(kept.sum()))
    return changes, np.where(same, old.documents.numbers[places], old.issued + np.cumsum(~same) - 1).astype(
        np.int32
    )


def stored(draft: Draft, source: Source, old: Source | None = None, numbers: Ints | None = None) -> Source:
    """The source in segments, of which those of an older version hold what has not changed."""
    numbers = np.arange(len(source), dtype=np.int32) if numbers is None else numbers

    def packed(rows: Ints, _: Workers = ONE_THREAD) -> Rows:
        return Rows(source.take(rows)).packed()

    documents = with_new_segments(
        draft, "documents", old.documents if old else None, numbers, packed, ONE_THREAD
    )
    documents = merged(draft, "documents", documents, lambda _, rows: packed(rows))
    return replace(source, documents=documents, issued=max(old.issued if old else 0, int(numbers.max()) + 1))
