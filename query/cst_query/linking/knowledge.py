"""All that is known before the first mention is read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
from cst_indexer.scoring import CombinedScorer, Scorer
from scipy import sparse

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.sparse import document_frequencies, inverse_frequencies, matrix_of, tfidf_rows
from cst_indexer.arrow import to_numpy
from cst_indexer.model import Embedding
from cst_indexer.reading import Data, Table, read_table, string_array
from cst_indexer.sources.source import Source
from cst_query.linking.anchors import Anchors
from cst_query.linking.entities import Entities
from cst_query.linking.mentions import Mentions
from cst_query.linking.names import Names, alias_names, with_alias_header
from cst_query.linking.terms import hashed, phrases
from cst_query.search.searcher import Searcher

_SAMPLE, _SAMPLE_CHARACTERS = 1_000, 3_000  # documents that tell which words are rare


@dataclass(frozen=True)
class Knowledge:
    searcher: Searcher
    scorer: CombinedScorer
    entities: Entities
    names: Names
    anchors: Anchors
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, searcher: Searcher, source: str, target: str | None, aliases: Data | None, anchors: Data | None
    ) -> "Knowledge":
        scorer = searcher.scorer(source, target)
        assert isinstance(scorer, CombinedScorer)
        entities = Entities.of(searcher.snapshot, scorer)
        listed, linked = with_alias_header(_table(aliases, "the aliases")), _table(anchors, "the anchors")
        given = (table for table, data in ((listed, aliases), (linked, anchors)) if data is not None)
        empty = [f"There are no rows in {table.origin}." for table in given if not len(table)]
        alias_meanings, alias_notes = entities.named_in(listed)
        anchor_meanings, anchor_notes = entities.named_in(linked)
        mentions = Mentions.of(linked)
        return cls(
            searcher,
            scorer,
            entities,
            Names.of(entities, alias_names(listed), alias_meanings),
            Anchors.of(mentions, anchor_meanings),
            (*empty, *listed.notes, *alias_notes, *mentions.notes, *anchor_notes),
        )

    def embed(self, texts: list[str]) -> Embedding:
        return self.searcher.embed(self.scorer.direction[0], texts)

    def weigh(self, texts: list[str], longest: int = 2) -> Sparse:
        """Unit TF-IDF rows of texts' runs of up to so many words."""
        return tfidf_rows(hashed(phrases(texts, longest)), self.rarity)

    def beginnings(self, rows: Ints, characters: int) -> list[str]:
        """The title and so much of the text of documents in the mentions' source; nothing for row -1."""
        titles, texts = (self.entities.source.values(column, rows) for column in ("title", "text"))
        return [
            f"{title}\n{text[:characters]}" if row >= 0 else ""
            for row, title, text in zip(rows, titles, texts, strict=True)
        ]

    @cached_property
    def rarity(self) -> Floats:
        """The IDF of each hashed word and pair of words, in the mentions' source."""
        size = len(self.entities.source)
        sample = self.beginnings(np.arange(0, size, size // _SAMPLE + 1), _SAMPLE_CHARACTERS)
        return inverse_frequencies(hashed(phrases(sample, 2)))

    @property
    def topics(self) -> Scorer:
        return self.searcher.scorer(self.entities.source.name, self.entities.target.name, "blda")

    @cached_property
    def lengths(self) -> Ints:
        return to_numpy(pc.binary_length(self.entities.target.table["text"]))

    @cached_property
    def in_links(self) -> Ints:
        return document_frequencies(self.entities.target.citations)

    @cached_property
    def categories(self) -> Sparse:
        """[entities, categories]: unit rows, in which a small category counts most."""
        members = _members(self.entities.target)
        return tfidf_rows(members, inverse_frequencies(members))


def _table(data: Data | None, origin: str) -> Table:
    """What is left out or has no rows is a table with every column that may be asked for."""
    table = None if data is None else read_table(data, origin)
    if table is None or not (len(table) or table.header):
        return Table(origin, dict.fromkeys(("mention", "context", "entity"), string_array([])), "row", [])
    return table


def _members(source: Source) -> Sparse:
    field = source.fields.get("categories")
    if field is None:
        return sparse.csr_array((len(source), 1), dtype=np.float32)
    codes = to_numpy(field.values.dictionary_encode().indices)
    return matrix_of(field.rows, codes, np.ones(len(codes)), (len(source), codes.max(initial=0) + 1))
