"""One source's documents as a server stores them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from cst_core.arrays import Ints, Sparse
from cst_core.corpus import WORDS
from cst_core.retrieval.top import Top
from cst_core.sparse import pair_matrix
from cst_core.workers import ONE_THREAD
from cst_indexer.arrow import to_arrow
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.layout import VectorField, field_name, indexable, neighbourly, score_name, terms
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.filters import Condition, same_as

_QUERY_DECIMALS = 4  # a stored query vector only has to put neighbours in order


class Records:
    def __init__(self, snapshot: Snapshot, number: int, vectors: Sequence[VectorField]) -> None:
        self.snapshot, self.source, self.vectors = snapshot, snapshot.sources[number], vectors
        scorers = all_scorers(snapshot)
        self.incoming = {scorer.key: scorer for scorer in scorers if scorer.target is self.source}
        self.outgoing = [
            (scorer, pair_matrix(snapshot.known(*scorer.direction), (len(self.source), len(scorer.target))))
            for scorer in scorers
            if scorer.source is self.source and isinstance(scorer, CombinedScorer)
        ]
        self.findable = {scorer.score: scorer.eligible for scorer in self.incoming.values()}
        self.fields = {
            field_name(snapshot, self.source, name): self._typed(name) for name in self.source.fields
        }

    def __getitem__(self, span: slice) -> list[Json]:
        """Vectors stay arrays, and terms have numbers for names: orjson writes both."""
        rows = np.arange(span.start, span.stop, dtype=np.int32)
        asking = [(scorer, known[span], scorer.by_id(rows)) for scorer, known in self.outgoing]
        fields = {name: map(indexable, cells[span].to_pylist()) for name, cells in self.fields.items()}
        columns: dict[str, Any] = {
            "source": [self.source.name] * len(rows),
            **self.source.table[span].select(["id", "title", "text"]).to_pydict(),
            "row": rows.tolist(),
            "fields": _objects(fields, len(rows)),
            "findable": [[score for score, mask in self.findable.items() if mask[row]] for row in rows],
            "likely_words": self._likely_words(rows),
            "related": _objects(
                {scorer.target.name: self._related(scorer, rows, *rest) for scorer, *rest in asking},
                len(rows),
            ),
            "knn": _objects(
                {scorer.target.name: self._knn(scorer, rows, queries) for scorer, _, queries in asking},
                len(rows),
            ),
            "vectors": _objects(dict(self._vectors(span)), len(rows)),
            "terms": _objects(dict(self._terms(span)), len(rows)),
        }
        return _objects(columns, len(rows))

    def _typed(self, name: str) -> pa.Array | pa.ChunkedArray:
        """The cells as filters see them: `$1,299.00` is a number, and `n/a` among numbers is missing."""
        field = self.source.fields[name]
        if field.kind in ("text", "list"):
            return self.source.table[name]
        places = np.full(len(self.source), len(field.rows))
        places[field.rows] = np.arange(len(field.rows))
        return pa.concat_arrays([field.values, pa.nulls(1, field.values.type)]).take(to_arrow(places))

    def _vectors(self, span: slice) -> Iterator[tuple[str, np.ndarray]]:
        for field in self.vectors:
            if scorer := self.incoming.get(field.key):
                yield field.name, field.pack(scorer, Vectors(scorer.targets.dense)[span], last=1)

    def _knn(self, combined: Scorer, rows: Ints, queries: Vectors) -> list[Json | None]:
        """What a front-end needs for a kNN query: the field to search, and the vector to search it with."""
        scorer = neighbourly(combined)
        field = next(field for field in self.vectors if field.key == scorer.key)
        packed = field.pack(scorer, queries if scorer is combined else scorer.by_id(rows))
        return [
            {"field": field.path, "vector": vector} if askable else None
            for vector, askable in zip(packed.round(_QUERY_DECIMALS), combined.askable[rows], strict=True)
        ]

    def _terms(self, span: slice) -> Iterator[tuple[str, list[dict[int, float]]]]:
        for scorer in self.incoming.values():
            if scorer.targets.sparse:
                matrix = terms(scorer, Vectors(sparse=scorer.targets.sparse)[span])
                columns, values = matrix.indices.tolist(), matrix.data.tolist()
                entries = pairwise(matrix.indptr.tolist())
                yield (
                    score_name(scorer),
                    [dict(zip(columns[a:b], values[a:b], strict=True)) for a, b in entries],
                )

    def _likely_words(self, rows: Ints) -> list[str]:
        words: list[list[str]] = [[] for _ in rows]
        spellings = self.snapshot.model.vocabulary.spellings[WORDS]
        for scorer in self.incoming.values():
            if isinstance(scorer, CombinedScorer):
                counts = scorer.route.likely_words(rows)
                spelt = spellings.take(to_arrow(counts.indices)).to_pylist()
                repeated = [
                    f"{word} " * int(count) for word, count in zip(spelt, counts.data.tolist(), strict=True)
                ]
                for document, (start, stop) in zip(words, pairwise(counts.indptr.tolist()), strict=True):
                    document += repeated[start:stop]
        return ["".join(document).rstrip() for document in words]

    def _related(
        self, scorer: CombinedScorer, rows: Ints, known: Sparse, queries: Vectors
    ) -> list[list[Json]]:
        """What a search by id finds."""
        leaders = scorer.standing.best[scorer.side]
        best = Top(leaders.rows[rows], leaders.scores[rows])
        if same := self.snapshot.settings.same:
            best = self._best_alike(scorer, queries, same_as(same, self.source, rows, scorer.target))
        probabilities = scorer.probabilities(queries, best.scores, leaders.scores[rows])
        asking, places = np.nonzero((best.rows >= 0) & scorer.askable[rows, None])
        targets = best.rows[asking, places]
        partners = set(zip(*(side.tolist() for side in known.nonzero()), strict=True))
        hits = {
            "id": scorer.target.values("id", targets),
            "title": scorer.target.values("title", targets),
            "probability": probabilities[asking, places].astype(float).round(6).tolist(),
            "known": [pair in partners for pair in zip(asking.tolist(), targets.tolist(), strict=True)],
        }
        listed = _objects(hits, len(targets))
        return [listed[a:b] for a, b in pairwise(np.searchsorted(asking, np.arange(len(rows) + 1)).tolist())]

    def _best_alike(self, scorer: CombinedScorer, queries: Vectors, sames: list[Condition | None]) -> Top:
        groups = defaultdict(list)
        for number, same in enumerate(sames):
            if same:
                groups[same].append(number)
        shape = len(sames), scorer.leaders
        best = Top(np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32))
        for same, numbers in groups.items():
            top = LocalStore(self.snapshot).top(
                scorer, queries[np.array(numbers)], shape[1], [same], ONE_THREAD
            )
            best.rows[numbers], best.scores[numbers] = top.rows, top.scores
        return best


def _objects(columns: dict[str, Any], count: int) -> list[Json]:
    """Columns turned into rows, without their missing values."""
    rows = zip(*columns.values(), strict=True) if columns else [()] * count
    return [{name: cell for name, cell in zip(columns, row, strict=True) if cell is not None} for row in rows]
