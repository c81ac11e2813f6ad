"""Search for one document or text, and match for a whole source or a file of queries."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from cst_core.arrays import Ints
from cst_core.ranking.pipeline import Ranked
from cst_core.retrieval.segments import stack
from cst_core.retrieval.store import Scope
from cst_core.workers import blocks, one_blas_thread
from cst_indexer.errors import InputError
from cst_indexer.model import Batch
from cst_indexer.rankers import Ranker
from cst_indexer.sources.filters import Condition, meeting, near_value_notes
from cst_indexer.sources.source import Source
from cst_query.search.hits import Hits
from cst_query.search.options import Options, check_one_query
from cst_query.search.queries import blocks_of, queries_of, typed
from cst_query.search.searcher import Searcher

if TYPE_CHECKING:
    from cst_indexer.reading.queries import Queries

_BATCH = 512
_MANY = 2000  # so many queries repay indexing the targets that a filter keeps
_NAMED = 5  # ids in a note


class Matcher:
    def __init__(self, searcher: Searcher, options: Options) -> None:
        self.searcher, self.options = searcher, options
        self.ranker = searcher.ranker(
            options.source, options.target, options.score, options.same, options.similar
        )
        self.source, self.target = self.ranker.source, self.ranker.target
        self.conditions = tuple(Condition.parse(expression, self.target) for expression in options.filters)
        self.k = min(options.k, len(self.target))

    @cached_property
    def scope(self) -> Scope | None:
        """What the filters leave, if there are any."""
        return (
            Scope(meeting(self.conditions, self.target, self.ranker.space.eligible), self.conditions)
            if self.conditions
            else None
        )

    def search(self, document: str | None, text: str | None) -> Hits:
        check_one_query(document, text)
        return self.by_id([str(document)]) if text is None else self.by_text([text])

    def by_text(self, texts: list[str]) -> Hits:
        if self.options.same or self.options.rerank:
            raise InputError("--same and --rerank need a document's own fields and links. Search by --id.")
        ranked = self._by_content(typed(texts))
        silent = (ranked.rows[:, 0] < 0).any() and (not self.scope or self.scope.allowed.any())
        note = f"No hits: no word of the text is spelt like a document's. Try words of {self.source.name}."
        return self._hits(texts, ranked, None, (note,) * bool(silent))

    def by_queries(self, queries: "Queries") -> Iterator[Hits]:
        """The hits of what the index does not hold, a batch at a time."""
        if queries.typed and self.options.same:
            raise InputError("--same needs a document's own fields, and typed queries have none.")
        if self.options.rerank or self.options.one_to_one:
            raise InputError(
                "--rerank and --one-to-one weigh the index's own documents. Add these with `cst update`."
            )
        documents, rows = queries.documents, queries.rows
        evidence = self.searcher.snapshot.model.evidence[self.ranker.direction[0]]
        codes = None if queries.typed else blocks_of(self.ranker, documents)
        codes = None if codes is None else codes[rows]

        def rank(span: slice) -> Ranked:
            return self._by_content(
                Batch.of(documents, rows[span], evidence), None if codes is None else codes[span]
            )

        with one_blas_thread():
            ranked = self.searcher.workers.stream(rank, blocks(len(rows), _BATCH), "Matching")
            for number, hits in enumerate(self._batches(documents, rows, ranked, codes)):
                yield hits if number else replace(hits, notes=queries.notes + hits.notes)

    def by_id(self, ids: Sequence[str]) -> Hits:
        if isinstance(ids, str):
            raise InputError(f"The ids are a list, as in ids=[{ids!r}].")
        rows = np.array([self.source.row_of(str(document)) for document in ids], np.int32)
        return Hits.join([*self.batches(rows)])

    def batches(self, rows: Ints | None = None) -> Iterator[Hits]:
        """The hits of these documents, by default of all, a batch at a time. The last has the notes."""
        rows = np.arange(len(self.source), dtype=np.int32) if rows is None else rows
        if not len(rows):
            raise InputError("There is no document to match.")
        return self._batches(self.source, rows, self._ranked(rows), self.ranker.by_id(rows).blocks)

    def rank(self, rows: Ints) -> Ranked:
        """The hits of these documents as arrays, whatever their probability."""
        return stack([*self._ranked(rows)])

    def candidates(self, rows: Ints, k: int) -> Iterator[Ranked]:
        """Before any re-ranking, a batch at a time."""
        scope = replace(self.scope, subsets={}) if self.scope and len(rows) >= _MANY else self.scope
        rank = partial(_rank, self.ranker, k, scope, self.options.similar)
        if len(rows) <= _BATCH // 8:  # too few to repay the search for BLAS's libraries
            yield rank(rows)
            return
        with one_blas_thread():
            yield from self.searcher.workers.spread(
                rank, [rows[span] for span in blocks(len(rows), _BATCH)], "Matching"
            )

    def _ranked(self, rows: Ints) -> Iterator[Ranked]:
        if not (self.options.rerank or self.options.one_to_one):
            return self.candidates(rows, self.k)
        from cst_query.search.reranking import reranked

        ranked = reranked(self, rows)
        return (ranked[span, : self.k] for span in blocks(len(rows), _BATCH))

    def _by_content(self, batch: Batch, codes: Ints | None = None) -> Ranked:
        numbers, queries = zip(*queries_of(self.ranker, batch, codes), strict=True)
        ranked = stack(
            [self.ranker.rank(query, self.k, self.scope, self.options.similar) for query in queries]
        )
        return ranked if len(queries) == 1 else ranked[np.argsort(np.concatenate(numbers))]

    def _batches(
        self, asking: Source, rows: Ints, ranked: Iterator[Ranked], codes: Ints | None
    ) -> Iterator[Hits]:
        spans, silent = blocks(len(rows), _BATCH), []
        for span, hits in zip(spans, ranked, strict=True):
            silent.append(span.start + np.flatnonzero(hits.rows[:, 0] < 0))
            notes = self._notes(asking, rows, np.concatenate(silent), codes) if span is spans[-1] else None
            yield self._hits(
                asking.values("id", rows[span]),
                hits,
                rows[span] if asking is self.source else None,
                notes,
                asking,
            )

    def _hits(
        self,
        queries: list[str],
        ranked: Ranked,
        rows: Ints | None,
        notes: tuple[str, ...] | None,
        asking: Source | None = None,
    ) -> Hits:
        kept = (ranked.rows >= 0) & ~(ranked.probabilities < self.options.min_probability)
        known = np.zeros_like(kept) if rows is None else self.ranker.known.labels(rows, ranked.rows) > 0
        notes = () if notes is None else near_value_notes(self.conditions, self.target) + notes
        return Hits(
            self.target,
            queries,
            ranked[kept],
            np.nonzero(kept)[0].astype(np.int32),
            known[kept],
            notes,
            asking,
        )

    def _notes(self, asking: Source, rows: Ints, silent: Ints, codes: Ints | None) -> tuple[str, ...]:
        """Why queries have no hits, unless the options say why."""
        valueless = np.zeros(len(silent), bool) if codes is None else codes[silent] < 0
        wordless = ~valueless & (not (self.scope or self.options.one_to_one or codes is not None))
        if asking is self.source:
            wordless |= ~valueless & ~self.ranker.askable[rows[silent]]
        causes = {
            "no word in common with any other document": wordless,
            f"no value in the field {self.ranker.same!r}": valueless,
        }
        return tuple(
            f"No hits for {_named(asking, rows[silent[chosen]])}: {cause}."
            for cause, chosen in causes.items()
            if chosen.any()
        )


def _rank(ranker: Ranker, k: int, scope: Scope | None, similar: bool, rows: Ints) -> Ranked:
    return ranker.rank(replace(ranker.by_id(rows), thorough=len(rows) == 1), k, scope, similar)


def _named(source: Source, rows: Ints) -> str:
    more = f" and {len(rows) - _NAMED:,} more" if len(rows) > _NAMED else ""
    return ", ".join(source.values("id", rows[:_NAMED])) + more
