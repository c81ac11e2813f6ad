"""The documents that a mention can stand for, and how ids of either source lead to them."""

from dataclasses import dataclass

import numpy as np
from cst_indexer.scoring import CombinedScorer
from scipy import sparse

from cst_core.arrays import Ints, Sparse
from cst_core.sparse import pair_matrix
from cst_indexer.arrow import rows_in, to_numpy
from cst_indexer.errors import InputError
from cst_indexer.reading import Table
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.source import Source


@dataclass(frozen=True)
class Entities:
    """The target source's documents. A matrix of *meanings* has a column for each, and one for `nowhere`."""

    source: Source  # in whose words the mentions are
    target: Source
    carried: Sparse  # the meanings of the source's documents
    partners: Ints  # [entities]: a document of the source on the same subject, or -1

    @classmethod
    def of(cls, snapshot: Snapshot, scorer: CombinedScorer) -> "Entities":
        pairs, size = _partners(snapshot, scorer), len(scorer.target)
        alone = np.setdiff1d(np.arange(len(scorer.source)), pairs[:, 0])
        lost = np.column_stack([alone, np.full_like(alone, size)])
        partners = np.full(size, -1, np.int32)
        partners[pairs[:, 1]] = pairs[:, 0]
        carried = pair_matrix(np.vstack([pairs, lost]).astype(np.int32), (len(scorer.source), size + 1))
        return cls(scorer.source, scorer.target, carried, partners)

    def __len__(self) -> int:
        return len(self.target)

    @property
    def nowhere(self) -> int:
        """The column for a subject that the target source is not known to have."""
        return len(self)

    def meanings(self, rows: Ints) -> Sparse:
        """One row of meanings for each of these entities; an empty one for -1."""
        return _one_hot(rows, len(self) + 1)

    def named_in(self, table: Table) -> tuple[Sparse, tuple[str, ...]]:
        """The meanings of a table's `entity` column, and notes. An empty or unknown id leads nowhere."""
        column = table.require("entity", "entity id", "target", self.target.name, self.source.name)
        ids = table.ids(column)
        theirs, ours = (rows_in(source.table["id"], ids).copy() for source in (self.target, self.source))
        notes = []
        if ((theirs >= 0) & (ours >= 0)).any():  # as when both number their documents from 1
            named = column in (self.source.name, self.target.name)
            own = column == self.source.name if named else (ours >= 0).sum() > (theirs >= 0).sum()
            (theirs if own else ours)[:] = -1
            taken, other = (self.source, self.target) if own else (self.target, self.source)
            if not named:
                notes.append(
                    f"{table.origin}: both sources have such ids, and they are read as {taken.name}'s. "
                    f"If they are {other.name}'s, name the column {other.name!r}."
                )
        lost = (theirs < 0) & (ours < 0)
        unknown = np.flatnonzero(lost & to_numpy(ids.is_valid()))
        if len(unknown):
            first = f"{table.place(unknown[0])}: {ids[unknown[0]].as_py()[:80]!r}"
            problem = f"{first} is no id of {self.target.name} or {self.source.name}"
            if lost.all():
                raise InputError(f"{problem}, nor is any other in {column!r}. Give ids, not titles.")
            notes.append(f"{problem}. Such rows ({len(unknown):,}) count as meaning no entity.")
        theirs[lost] = self.nowhere
        return self.meanings(theirs) + _one_hot(ours, len(self.source)) @ self.carried, tuple(notes)


def _one_hot(columns: Ints, width: int) -> Sparse:
    rows = np.flatnonzero(columns >= 0)
    return pair_matrix(np.column_stack([rows, columns[rows]]).astype(np.int32), (len(columns), width))


def _partners(snapshot: Snapshot, scorer: CombinedScorer) -> Ints:
    """[pairs, 2]: known links; failing that, links through a third source; failing that, sure matches."""
    source, target = scorer.direction

    def known(first: int, second: int) -> Sparse:
        sizes = len(snapshot.sources[first]), len(snapshot.sources[second])
        return pair_matrix(snapshot.known(first, second), sizes)

    thirds = [third for third in range(len(snapshot.sources)) if third not in scorer.direction]
    through = [np.column_stack(sparse.find(known(source, t) @ known(t, target))[:2]) for t in thirds]
    pairs = snapshot.known(source, target)
    for more in [*through, scorer.standing.inferred[:, :: -1 if scorer.side else 1]]:
        pairs = np.vstack([pairs, more[~np.isin(more[:, 0], pairs[:, 0])]])
    return pairs
