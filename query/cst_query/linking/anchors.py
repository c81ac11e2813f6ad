"""Mentions whose entity is known: how often a name means each entity, and in what contexts."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from cst_core.arrays import Ints, Sparse
from cst_core.corpus import pair_keys
from cst_core.sparse import entry_rows, matrix_of, strongest, with_values
from cst_indexer.arrow import to_arrow, to_numpy
from cst_query.linking.mentions import Mentions
from cst_query.linking.names import Form, Register
from cst_query.linking.terms import as_words, as_written

_EXAMPLES = 24  # per entity


@dataclass(frozen=True)
class Anchors:
    mentions: Mentions
    meanings: Sparse  # a row for each anchor
    groups: Ints  # [anchors]: equal for those that share a context
    registers: dict[str, Register]  # by the signal that each gives
    examples: Sparse  # [entities + 1, anchors]: a few of each entity's

    @classmethod
    def of(cls, mentions: Mentions, meanings: Sparse) -> "Anchors":
        names = mentions.names.to_pylist()
        registers = {
            "commonness": Register.of(as_written, names, meanings),
            "commonness, loosely": Register.of(as_words, names, meanings),
        }
        shared = to_numpy(mentions.contexts.dictionary_encode().indices)
        blank = to_numpy(pc.binary_length(mentions.contexts)) == 0
        groups = np.where(blank, len(mentions) + np.arange(len(mentions)), shared)
        lots = with_values(meanings, 1 + np.random.default_rng(0).random(meanings.nnz)).T.tocsr()
        return cls(mentions, meanings, groups, registers, strongest(lots, _EXAMPLES))

    def __len__(self) -> int:
        return len(self.mentions)

    def look_up(self, names: list[str], held_out: Ints | None) -> dict[str, Sparse]:
        """Per signal, how often each name had each meaning.

        `held_out` gives the anchors that the names themselves are: each is blind to all in its context.
        """
        counts = {signal: register.look_up(names) for signal, register in self.registers.items()}
        if held_out is not None:
            for signal, register in self.registers.items():
                counts[signal] -= self._in_contexts_of(held_out, register.form)
        return counts

    def examples_of(self, entities: Ints, held_out: Ints | None) -> tuple[Ints, Ints]:
        """Anchors of each of these entities: positions in `entities`, and rows."""
        examples = self.examples[entities]
        places, rows = entry_rows(examples), examples.indices
        if held_out is None:
            return places, rows
        apart = self.groups[rows] != self.groups[held_out][places]
        return places[apart], rows[apart]

    def _in_contexts_of(self, held_out: Ints, form: Form) -> Sparse:
        """The meanings of the anchors that share both context and name with each of these."""
        rows = np.flatnonzero(np.isin(self.groups, self.groups[held_out]))
        names = np.array(form(self.mentions.names.take(to_arrow(rows)).to_pylist()), object)
        keys = pair_keys(self.groups[rows], np.unique(names, return_inverse=True)[1])
        kinds = np.unique(keys, return_inverse=True)[1]
        members = matrix_of(kinds, rows, names != "", (len(rows), len(self)))
        return (members @ self.meanings)[kinds[np.searchsorted(rows, held_out)]]
