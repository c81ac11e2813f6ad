"""The entities, and what titles, aliases and anchors say of their names."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from math import log

import numpy as np
from scipy import sparse

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.sparse import matrix_of, unit_length
from cst_indexer.arrow import rows_in, to_numpy
from cst_indexer.errors import InputError
from cst_indexer.reading import Data, Table, read_table, string_array
from cst_indexer.words.splitting import Words
from cst_query.linking.mentions import Mentions, Passage
from cst_query.linking.model import IndexModel
from cst_query.linking.names import Names, as_words, unqualified, without_nil, word_sets

_ALIAS = "alias", "name", "mention", "surface"
_LEAST_CHANCE = 0.2  # of a partner that is not known
_IDF_DOCUMENTS, _SAMPLE_CHARACTERS = 1_000, 3_000
_MOST_EXAMPLES = 50_000  # anchors whose neighbouring words are counted
_NEIGHBOUR = 30  # characters that hold the next word


class Entities:
    """The target source's documents. `source` is the one in whose words the mentions are."""

    def __init__(self, model: IndexModel) -> None:
        self.model, self.source, self.target = model, model.source, model.target
        partners = model.partners()
        partners *= partners >= _LEAST_CHANCE
        nil = sparse.csr_array(np.maximum(1 - partners.sum(axis=1), 0)[:, None])
        self.carried = sparse.hstack([partners, nil], "csr", np.float32)  # the source's documents' meanings
        ours, theirs = (each.values("title", np.arange(len(each))) for each in (self.source, self.target))
        meanings = sparse.vstack([self.carried, _one_hot(np.arange(len(self)), len(self) + 1)], "csr")
        self.own_titles, self.titles = Names(ours, self.carried), Names(ours + theirs, meanings)
        self.bare_titles = Names([*map(unqualified, self.titles.names)], meanings)
        self._partners = np.full(len(self), -1)
        documents, entities = (partners > 0.5).nonzero()
        self._partners[entities] = documents

    def __len__(self) -> int:
        return len(self.target)

    def titles_of(self, entities: Ints) -> tuple[list[str], list[str]]:
        """In the source, or "" for want of a partner; and in the target."""
        titles = self.titles.names
        ours = [titles[row] if row >= 0 else "" for row in self._partners[entities].tolist()]
        return ours, [titles[len(self.source) + row] for row in entities.tolist()]

    def sample(self, size: int) -> tuple[Ints, list[str]]:
        """Rows from all over the source, and how their texts begin."""
        rows = np.arange(0, len(self.source), len(self.source) // size + 1)
        return rows, [text[:_SAMPLE_CHARACTERS] for text in self.source.values("text", rows)]

    def weighted_words(self, texts: list[str]) -> Sparse:
        """The source's IDF of each word that a text has."""
        words = word_sets(texts, self.model.dictionary)
        words.data = self._idf[words.indices]
        return words

    @cached_property
    def _idf(self) -> Floats:
        words = word_sets(self.sample(_IDF_DOCUMENTS)[1], self.model.dictionary)
        return np.log((words.shape[0] + 2) / (words.sum(axis=0) + 1)).astype(np.float32)

    @cached_property
    def cited_by(self) -> Sparse:
        """[entities, entities] in unit rows."""
        return unit_length(self.target.citations.T.tocsr())

    @cached_property
    def categories(self) -> Sparse:
        """[entities, categories] in unit rows, in which a small category counts most."""
        if (field := self.target.fields.get("categories")) is None:
            return sparse.csr_array((len(self), 1), dtype=np.float32)
        codes = to_numpy(field.values.dictionary_encode().indices)
        weights = np.log1p(len(self) / np.bincount(codes)[codes])
        return unit_length(matrix_of(field.rows, codes, weights, (len(self), codes.max(initial=0) + 1)))

    def named_in(self, table: Table) -> tuple[Sparse, tuple[str, ...]]:
        """The meanings of a table's `entity` column, and notes. An empty or unknown id means NIL."""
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
        theirs[lost] = len(self)
        return _one_hot(theirs, len(self) + 1) + _one_hot(ours, len(self.source)) @ self.carried, tuple(notes)


class Anchors:
    """These rows of the mentions whose entity is known."""

    def __init__(self, entities: Entities, mentions: Mentions, meanings: Sparse, rows: Ints) -> None:
        self.entities, self.mentions, self.meanings, self.rows = entities, mentions, meanings, rows
        self.names = Names(mentions.names_of(rows), meanings[rows])
        self.counts = self.names.meanings.sum(axis=0)  # of each entity

    def cue_lifts(self, passages: list[Passage], mentions: Ints, entities: Ints) -> np.ndarray:
        """[pairs, 2]: how much oftener than by chance the words beside a mention stand beside the anchors
        of the entity, and beside those of its title's pattern. It is a mean log-ratio."""
        seen, cues = self._cue_counts, self._cues(passages)
        kinds = self._kinds([passages[mention].name for mention in mentions], entities)

        def lift(kind: int | str, cue: str) -> float:
            expected = seen[kind, None] * seen[None, cue] / (seen[None, None] or 1)
            return log((seen[kind, cue] + 1) / (expected + 1))

        pairs = zip(mentions.tolist(), kinds, strict=True)
        lifts = [lift(kind, cue) for mention, both in pairs for kind in both for cue in cues[mention]]
        return np.reshape(lifts, (-1, 2, 4)).mean(axis=2)

    @cached_property
    def _cue_counts(self) -> Counter[tuple[int | str | None, str | None]]:
        """By kind and cue. None stands for any."""
        rows = self.rows[:: len(self.rows) // _MOST_EXAMPLES + 1]
        places, entities = self.meanings[rows][:, :-1].nonzero()
        passages = self.mentions.passages(rows[places])
        examples = zip(
            self._kinds([each.name for each in passages], entities), self._cues(passages), strict=True
        )
        return Counter(
            (kind, cue) for kinds, cues in examples for kind in (*kinds, None) for cue in (*cues, None)
        )

    def _kinds(self, names: list[str], entities: Ints) -> list[tuple[int, str]]:
        patterns = map(_pattern, names, *self.entities.titles_of(entities))
        return [*zip(entities.tolist(), patterns, strict=True)]

    def _cues(self, passages: list[Passage]) -> list[tuple[str, ...]]:
        """The character and the word on each side of each name."""
        befores = [passage.before[-_NEIGHBOUR:].rstrip() for passage in passages]
        afters = [passage.after[:_NEIGHBOUR].lstrip() for passage in passages]
        words = (Words.of(side, self.entities.model.dictionary).texts() for side in (befores, afters))
        return [
            (
                f"<{before[-1:]}",
                f">{after[:1]}",
                f"< {left[:-1].rpartition(' ')[2]}",
                f"> {right.split(' ')[0]}",
            )
            for before, after, left, right in zip(befores, afters, *words, strict=True)
        ]


@dataclass(frozen=True)
class KnowledgeBase:
    entities: Entities
    aliases: Names
    anchors: Anchors
    notes: tuple[str, ...]

    @classmethod
    def of(cls, model: IndexModel, aliases: Data | None, anchors: Data | None) -> "KnowledgeBase":
        listed, linked = _table(aliases, "the aliases"), _table(anchors, "the anchors")
        if len(listed.columns) == 2 and not listed.find(*_ALIAS, "entity"):  # it has no header
            bare = listed.without_header()
            listed = replace(bare, columns=dict(zip(("alias", "entity"), bare.columns.values(), strict=True)))
        given = (table for table, data in ((listed, aliases), (linked, anchors)) if data is not None)
        empty = [f"There are no rows in {table.origin}." for table in given if not len(table)]
        entities = Entities(model)
        alias_meanings, alias_notes = entities.named_in(listed)
        anchor_meanings, anchor_notes = entities.named_in(linked)
        mentions = Mentions.of(linked)
        return cls(
            entities,
            Names([name or "" for name in listed.text(listed.require(*_ALIAS)).to_pylist()], alias_meanings),
            Anchors(entities, mentions, anchor_meanings, np.arange(len(mentions))),
            (*empty, *listed.notes, *alias_notes, *mentions.notes, *anchor_notes),
        )

    @property
    def names(self) -> tuple[Names, ...]:
        return self.entities.titles, self.entities.bare_titles, self.aliases, self.anchors.names

    def meanings(self, names: list[str]) -> Sparse:
        """[names, entities]: 1 for each entity that anything lists for a name."""
        return without_nil(each.look_up(names, as_words) for each in self.names).sign()


def _one_hot(columns: Ints, width: int) -> Sparse:
    rows = np.flatnonzero(columns >= 0)
    return matrix_of(rows, columns[rows], np.ones(len(rows)), (len(columns), width))


def _table(data: Data | None, origin: str) -> Table:
    """What is left out or has no rows is a table with every column that may be asked for."""
    table = None if data is None else read_table(data, origin)
    if table is None or not (len(table) or table.header):
        return Table(origin, dict.fromkeys(("mention", "context", "entity"), string_array([])), "row", [])
    return table


def _pattern(name: str, *titles: str) -> str:
    """How a title extends a name: `Request()` and `Blob()` do so alike."""
    title = next((title.lower() for title in titles if name.lower() in title.lower()), "")
    return re.sub(r"\w+", "w", title.replace(name.lower(), "§"))
