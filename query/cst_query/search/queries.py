"""Queries from what the index does not hold: typed texts, and files of new documents."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cst_core.arrays import Ints
from cst_core.ranking.scorer import KINDS, Query
from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_QUERY_CHARACTERS
from cst_indexer.model import Batch
from cst_indexer.rankers import Ranker
from cst_indexer.sources.filters import group_codes
from cst_indexer.sources.source import Source


def typed(texts: list[str]) -> Batch:
    if max(map(len, texts)) > MAX_QUERY_CHARACTERS:
        raise InputError(f"The query is longer than the limit of {MAX_QUERY_CHARACTERS:,} characters.")
    return Batch.typed(texts)


def queries_of(ranker: Ranker, batch: Batch, blocks: Ints | None = None) -> Iterator[tuple[Ints, Query]]:
    """A query for each kind among the records, with the numbers of its records."""
    model, source = ranker.snapshot.model, ranker.direction[0]
    kinds = batch.kinds(model.vocabulary.dictionary)
    for kind in KINDS:
        if len(numbers := np.flatnonzero(kinds == kind)):
            records = ranker.snapshot.records(
                source, batch[numbers].embedded(ranker.snapshot.settings.encoder, kind)
            )
            yield numbers, ranker.by_content(records, kind, None if blocks is None else blocks[numbers])


def query_of(ranker: Ranker, document: str | None, text: str | None) -> Query:
    """Of one document's id, or of one text."""
    if text is None:
        return replace(ranker.by_id(np.array([ranker.source.row_of(str(document))], np.int32)), thorough=True)
    return next(queries_of(ranker, typed([text])))[1]


def blocks_of(ranker: Ranker, documents: Source) -> Ints | None:
    """The index's numbers for new documents' values of the `--same` field."""
    if not ranker.same:
        return None
    return group_codes(ranker.same, [*ranker.snapshot.sources_with(ranker.same), documents])[-1]
