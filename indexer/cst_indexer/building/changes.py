"""What differs between a version of the index and its inputs today."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from cst_core.arrays import Ints
from cst_indexer.arrow import rows_in, to_arrow, to_numpy
from cst_indexer.sources.source import Source


@dataclass(frozen=True)
class Changes:
    """Of one source. A document is changed when its title or its text is."""

    documents: int
    added: int = 0
    changed: int = 0
    deleted: int = 0

    @property
    def total(self) -> int:
        return self.added + self.changed + self.deleted


def compare(old: Source, new: Source) -> tuple[Changes, Ints]:
    """The changes, and each new row's old row, or -1 where it must be embedded anew."""
    places = rows_in(old.table["id"], new.table["id"])
    kept = places >= 0
    before = old.table.select(["title", "text"]).take(to_arrow(places.clip(0)))
    same = kept & to_numpy(
        pc.and_(*(pc.equal(before[name], new.table[name]) for name in before.column_names))
    )
    changes = Changes(len(new), int((~kept).sum()), int((kept & ~same).sum()), len(old) - int(kept.sum()))
    return changes, np.where(same, places, -1).astype(np.int32)
