"""All that linking asks of the index's model."""

from dataclasses import replace

import numpy as np
from cst_core.search.vectors import Vectors, pair_scores
from scipy import sparse

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.sparse import matrix_of, pair_matrix
from cst_core.workers import ONE_THREAD
from cst_query.search.hits import Hits
from cst_query.search.matching import Matcher
from cst_query.search.options import Options, Score
from cst_query.search.searcher import Searcher


class IndexModel:
    """One score, from the mentions' source to the entities'."""

    def __init__(self, searcher: Searcher, source: str, target: str | None, score: Score) -> None:
        self._searcher = replace(searcher, workers=ONE_THREAD)  # the linker's batches run side by side
        self._scorer = searcher.scorer(source, target, score)
        self.source, self.target = self._scorer.source, self._scorer.target

    def score(self, texts: list[str], text_rows: Ints, target_rows: Ints) -> Floats:
        """The score of typed texts with targets, [pairs]."""
        queries = self._scorer.by_text(self._searcher.embed(self._scorer.direction[0], texts))
        return pair_scores(queries, self._scorer.targets, text_rows, target_rows) + self._scorer.offset

    def probabilities(self, scores: Floats) -> Floats:
        """What a topic model makes of its scores, [texts, targets]: NaN if it has no probability."""
        return self._scorer.probabilities(Vectors(), scores, scores[:, :0])

    def search(self, texts: list[str], k: int) -> Sparse:
        """[texts, targets]: the probabilities of each text's best k hits."""
        return self._matrix(self._matcher(k).by_text(texts), np.arange(len(texts)), len(texts))

    def partners(self) -> Sparse:
        """[documents, targets]: 1 for known links, or else those through a third source; else a best hit's
        probability."""
        snapshot = self._searcher.snapshot
        source, target = ends = snapshot.direction(self.source.name, self.target.name)

        def known(first: int, second: int) -> Sparse:
            sizes = len(snapshot.sources[first]), len(snapshot.sources[second])
            return pair_matrix(snapshot.known(first, second), sizes)

        partners = known(source, target)
        for third in sorted({*range(len(snapshot.sources))} - {*ends}):
            alone = sparse.diags_array(np.diff(partners.indptr) == 0, dtype=np.float32)
            partners += (alone @ known(source, third) @ known(third, target)).sign()
        if len(rows := np.flatnonzero(np.diff(partners.indptr) == 0)):
            hits = self._matcher(1).by_id(self.source.values("id", rows))
            partners += self._matrix(hits, rows, len(self.source))
        return partners

    def _matcher(self, k: int) -> Matcher:
        return Matcher(self._searcher, Options(self.source.name, self.target.name, k, same=""))

    def _matrix(self, hits: Hits, rows: Ints, height: int) -> Sparse:
        shape = height, len(self.target)
        return matrix_of(rows[hits.query_numbers], hits.ranked.rows, hits.ranked.probabilities, shape)
