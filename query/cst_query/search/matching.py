"""Search for one document or text, and match for a whole source."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from cst_core.arrays import Ints, Mask
from cst_core.corpus import pair_keys
from cst_core.workers import ONE_THREAD, blocks, one_blas_thread
from cst_indexer.errors import InputError
from cst_indexer.sources.filters import Condition, near_value_notes
from cst_query.search.hits import Hits, Ranked
from cst_query.search.options import Options, check_one_query
from cst_query.search.ranking import Ranker
from cst_query.search.searcher import Searcher

_BATCH = 512
_RERANKED = 100  # candidates per query, at least
_ASSIGNABLE = 20
_NAMED = 5  # ids in a note


class Matcher:
    def __init__(self, searcher: Searcher, options: Options) -> None:
        self.searcher, self.options = searcher, options
        self.scorer = searcher.scorer(options.source, options.target, options.score)
        conditions = tuple(Condition.parse(expression, self.scorer.target) for expression in options.filters)
        self.filter_notes = near_value_notes(conditions, self.scorer.target)
        same = searcher.snapshot.settings.same if options.same is None else options.same
        self.ranker = Ranker(self.scorer, searcher.store, conditions, same)
        self.known = searcher.snapshot.known(*self.scorer.direction)

    def search(self, document: str | None, text: str | None) -> Hits:
        check_one_query(document, text)
        return self.by_id([str(document)]) if text is None else self.by_text([text])

    def by_text(self, texts: list[str]) -> Hits:
        options, source = self.options, self.scorer.source.name
        if options.same or options.rerank:
            raise InputError("--same and --rerank need a document's own fields and links. Search by --id.")
        embedding = self.searcher.embed(self.scorer.direction[0], texts)
        askable = embedding.askable[options.score]
        ranked = self.ranker.by_vectors(
            self.scorer.by_text(embedding), askable, options.k, self.searcher.workers
        )
        note = f"No hits: the text has no word that the {options.score} score knows for {source}."
        return self._hits(texts, ranked, None, self.filter_notes + (() if askable.all() else (note,)))

    def by_id(self, ids: Sequence[str]) -> Hits:
        if isinstance(ids, str):
            raise InputError(f"The ids are a list, as in ids=[{ids!r}].")
        rows = np.array([self.scorer.source.row_of(str(document)) for document in ids], np.int32)
        return Hits.join([*self.batches(rows)])

    def batches(self, rows: Ints | None = None) -> Iterator[Hits]:
        """The hits of these documents, by default of all, a batch at a time. The last has the notes."""
        rows = self._everything() if rows is None else rows
        if not len(rows):
            raise InputError("There is no document to match.")
        spans = blocks(len(rows), _BATCH)
        for span, ranked in zip(spans, self._ranked(rows), strict=True):
            notes = self.filter_notes + self._notes(rows) if span is spans[-1] else ()
            yield self._hits(self.scorer.source.values("id", rows[span]), ranked, rows[span], notes)

    def rank(self, rows: Ints) -> Ranked:
        """The hits of these documents as arrays, whatever their probability."""
        return Ranked.stack([*self._ranked(rows)])

    def _ranked(self, rows: Ints) -> Iterator[Ranked]:
        if not (self.options.rerank or self.options.one_to_one):
            return self._candidates(rows, self.options.k)
        reranked = self._reranked(rows)
        return (reranked[span, : self.options.k] for span in blocks(len(rows), _BATCH))

    def _candidates(self, rows: Ints, k: int) -> Iterator[Ranked]:
        if len(rows) <= _BATCH // 8:  # too few to repay the search for BLAS's libraries
            yield self.ranker.by_id(rows, k, ONE_THREAD)
            return
        batches = [rows[span] for span in blocks(len(rows), _BATCH)]
        with one_blas_thread():
            yield from self.searcher.workers.spread(
                partial(self.ranker.by_id, k=k, workers=ONE_THREAD), batches, "Matching"
            )

    def _reranked(self, rows: Ints) -> Ranked:
        from cst_core.structure import Network
        from cst_query.search.reranking import assigned, by_factor_graph, walked

        options, workers, everything = self.options, self.searcher.workers, self._everything()
        depth = max(options.k, _RERANKED) if options.rerank else _ASSIGNABLE
        candidates = Ranked.stack([*self._candidates(everything, depth)])
        network = Network(self.scorer.source.citations, self.scorer.target.citations, self.known)
        if options.rerank == "walk":
            return walked(candidates, network, rows, workers)
        if options.rerank == "graph":
            bridge = self.searcher.snapshot.model.span(*self.scorer.direction).bridge
            candidates = by_factor_graph(
                candidates, network, options.one_to_one or bridge.one_to_one, workers
            )
        return (assigned(candidates, self.known, self.ranker, workers) if options.one_to_one else candidates)[
            rows
        ]

    def _everything(self) -> Ints:
        return np.arange(len(self.scorer.source), dtype=np.int32)

    def _hits(self, queries: list[str], ranked: Ranked, rows: Ints | None, notes: tuple[str, ...]) -> Hits:
        ranked = ranked.ordered()
        kept = (ranked.rows >= 0) & ~(ranked.probabilities < self.options.min_probability)
        numbers, ranked = np.nonzero(kept)[0].astype(np.int32), ranked[kept]
        known = np.zeros(len(numbers), bool) if rows is None else self._is_known(rows, numbers, ranked.rows)
        return Hits(self.scorer.target, queries, ranked, numbers, known, notes)

    def _is_known(self, rows: Ints, numbers: Ints, targets: Ints) -> Mask:
        near = self.known[(self.known[:, 0] >= rows.min()) & (self.known[:, 0] <= rows.max())]
        return np.isin(pair_keys(rows[numbers], targets), pair_keys(*near.T))

    def _notes(self, rows: Ints) -> tuple[str, ...]:
        valued = np.array([conditions is not None for conditions in self.ranker.conditions_of(rows)], bool)
        causes = {
            f"no word that the {self.options.score} score can match by": rows[~self.scorer.askable[rows]],
            f"no value in the field {self.ranker.same!r}": rows[~valued],
        }
        return tuple(
            f"No hits for {self._named(silent)}: {cause}." for cause, silent in causes.items() if len(silent)
        )

    def _named(self, rows: Ints) -> str:
        more = f" and {len(rows) - _NAMED:,} more" if len(rows) > _NAMED else ""
        return ", ".join(self.scorer.source.values("id", rows[:_NAMED])) + more
