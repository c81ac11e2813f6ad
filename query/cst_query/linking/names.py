"""What titles, aliases and anchors say that a name can mean."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from cst_core.search.nearest import exact_top, inverted
from cst_core.search.vectors import Vectors
from scipy import sparse

from cst_core.arrays import Keys, Sparse
from cst_core.sparse import scale_rows, unit_sum
from cst_core.workers import ONE_THREAD
from cst_indexer.reading import Table
from cst_query.linking.entities import Entities
from cst_query.linking.terms import as_words, as_written, presence, spellings, wholes

Form = Callable[[Sequence[str]], list[str]]

_ALIAS = "alias", "name", "mention", "surface"
_QUALIFIER = re.compile(r"(?<=\S)(\s\([^()]+\)\s*$|（[^（）]+）\s*$|[:,]\s.*)")
_NEAR_NAMES, _LEAST_LIKENESS = 5, 0.5


@dataclass(frozen=True)
class Register:
    """Names in one normal form, with their meanings added up."""

    form: Form
    keys: Keys
    meanings: Sparse  # a row for each key

    @classmethod
    def of(cls, form: Form, names: list[str], meanings: Sparse) -> "Register":
        tally = wholes(form(names))
        return cls(form, tally.keys, (tally.counts.T @ meanings).tocsr())

    def look_up(self, names: list[str]) -> Sparse:
        """The meanings of each name."""
        return wholes(self.form(names)).over(self.keys) @ self.meanings

    @cached_property
    def shares(self) -> Sparse:
        return unit_sum(self.meanings)


@dataclass(frozen=True)
class Names:
    """The names that documents go by, whatever the context."""

    registers: dict[str, Register]  # by the signal that each gives
    every: list[str]
    meanings: Sparse  # a row for each of `every`

    @classmethod
    def of(cls, entities: Entities, aliases: list[str], meanings: Sparse) -> "Names":
        """Both sources' titles, and these aliases with their meanings."""
        own, theirs = (source.table["title"].to_pylist() for source in (entities.source, entities.target))
        titles = own + theirs
        titled = sparse.vstack([entities.carried, entities.meanings(np.arange(len(entities)))], "csr")
        bare = [unqualified(title) for title in titles]
        registers = {
            "alias": Register.of(as_written, aliases, meanings),
            "alias, loosely": Register.of(as_words, aliases, meanings),
            "title": Register.of(as_words, titles, titled),
            "title, unqualified": Register.of(as_written, bare, titled),
            "title, loosely": Register.of(as_words, bare, titled),
        }
        return cls(registers, bare + aliases, sparse.vstack([titled, meanings], "csr"))

    def look_up(self, names: list[str]) -> dict[str, Sparse]:
        """Per signal, 1 for each meaning of each name."""
        return {signal: presence(register.look_up(names)) for signal, register in self.registers.items()}

    def spelt_like(self, names: list[str]) -> Sparse:
        """For each name, the meanings of the names that are spelt most like it, with their likeness."""
        known, postings = self._spellings
        asked = Vectors(sparse={"letters": spellings(names)})
        top = exact_top(asked, known, _NEAR_NAMES, ONE_THREAD, postings=postings)
        found = sparse.csr_array((len(names), self.meanings.shape[1]), dtype=np.float32)
        for rows, likeness in zip(top.rows.T, top.scores.T, strict=True):
            found = found.maximum(
                scale_rows(self.meanings[rows], np.where(likeness >= _LEAST_LIKENESS, likeness, 0))
            )
        return found

    @cached_property
    def _spellings(self) -> tuple[Vectors, dict[str, Sparse]]:
        known = Vectors(sparse={"letters": spellings(self.every)})
        return known, {"letters": inverted(known.sparse["letters"])}


def unqualified(title: str) -> str:
    """`Mercury` for `Mercury (planet)`, `Mercury, Nevada` and `Mercury: The Innermost Planet`."""
    return _QUALIFIER.sub("", title)


def with_alias_header(table: Table) -> Table:
    """Two columns without a header are the alias and the entity."""
    if len(table.columns) != 2 or table.find(*_ALIAS) or table.find("entity"):
        return table
    bare = table.without_header()
    return replace(bare, columns=dict(zip(("alias", "entity"), bare.columns.values(), strict=True)))


def alias_names(table: Table) -> list[str]:
    return [name or "" for name in table.text(table.require(*_ALIAS)).to_pylist()]
