"""All that linking asks of the index's model."""

import numpy as np
from scipy import sparse

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.ranking.scorer import SENTENCE, Query, Scorer
from cst_core.ranking.signals.latent import LATENT, LatentSpace
from cst_core.ranking.signals.likelihood import BY_SUBWORDS, BY_WORDS, QueryLikelihood
from cst_core.sparse import listed_columns, matrix_of, pair_matrix, values_at, with_values
from cst_indexer.rankers import CombinedRanker
from cst_query.search.options import Score
from cst_query.search.queries import queries_of, typed
from cst_query.search.searcher import Searcher


class IndexModel:
    """One score, from the mentions' source to the entities'."""

    def __init__(self, searcher: Searcher, source: str, target: str | None, score: Score) -> None:
        self._ranker = searcher.ranker(source, target, score, same="")
        combined = searcher.ranker(source, target, same="")
        assert isinstance(combined, CombinedRanker)
        self._combined = combined
        self.source, self.target = self._ranker.source, self._ranker.target
        self.dictionary = searcher.snapshot.model.vocabulary.dictionary

    def judge(self, texts: list[str], rows: Ints) -> tuple[Floats, Floats]:
        """The scores and probabilities of each text's listed targets, [texts, k]."""
        scores, probabilities = np.full((2, *rows.shape), np.nan, np.float32)
        for numbers, query in queries_of(self._ranker, typed(texts)):
            ranked = self._ranker.judge(query, rows[numbers])
            scores[numbers], probabilities[numbers] = ranked.scores, ranked.probabilities
        return scores, probabilities

    def score(self, texts: list[str], rows: Ints) -> Floats:
        """The combined score of each text with its listed targets, [texts, k], without a search."""
        scores = np.zeros(rows.shape, np.float32)
        for numbers, query in queries_of(self._combined, typed(texts)):
            scores[numbers] = self._combined.pipeline.score(query, rows[numbers]).scores
        return scores

    def compare(self, texts: list[str], text_rows: Ints, target_rows: Ints) -> tuple[Floats, Floats]:
        """The query likelihood and the latent cosine, [pairs]. Unlike the combined score, they have one
        scale for texts of any length and in any index."""
        pipeline = self._combined.pipeline
        signals = [each for each in pipeline.model.signals if isinstance(each, QueryLikelihood | LatentSpace)]
        scorer = Scorer(signals, {}, pipeline.side, pipeline.targets.vectors)
        records = self._combined.snapshot.model.records(self._combined.direction[0], typed(texts))
        query = Query(SENTENCE, len(texts), lambda: scorer.encode(records))
        pairs = pair_matrix(np.column_stack([text_rows, target_rows]), (len(texts), len(self.target)))
        rows = listed_columns(pairs)
        found = scorer.features(query, rows)

        def of_pairs(table: Floats) -> Floats:
            return values_at(with_values(pairs, table[rows >= 0]), text_rows, target_rows[:, None])[:, 0]

        return of_pairs(found[BY_WORDS] + found[BY_SUBWORDS]), of_pairs(
            found.get(LATENT, np.zeros(rows.shape, np.float32))
        )

    def search(self, texts: list[str], k: int) -> Sparse:
        """[texts, targets]: the probabilities of each text's best k hits."""
        shape = len(texts), len(self.target)
        found = sparse.csr_array(shape, dtype=np.float32)
        for numbers, query in queries_of(self._combined, typed(texts)):
            hits = self._combined.rank(query, k)
            listed = hits.rows >= 0
            found += matrix_of(
                numbers[listed.nonzero()[0]], hits.rows[listed], hits.probabilities[listed], shape
            )
        return found

    def partners(self) -> Sparse:
        """[documents, targets]: 1 for known links, or else those through a third source; else a best hit's
        probability."""
        snapshot = self._ranker.snapshot
        source, target = ends = self._ranker.direction

        def known(first: int, second: int) -> Sparse:
            sizes = len(snapshot.sources[first]), len(snapshot.sources[second])
            return pair_matrix(snapshot.known(first, second), sizes)

        partners = known(source, target)
        for third in sorted({*range(len(snapshot.sources))} - {*ends}):
            alone = sparse.diags_array(np.diff(partners.indptr) == 0, dtype=np.float32)
            partners += (alone @ known(source, third) @ known(third, target)).sign()
        beliefs = snapshot.precomputed[ends].beliefs
        rows = np.flatnonzero((np.diff(partners.indptr) == 0) & (beliefs.partners >= 0))
        return partners + matrix_of(rows, beliefs.partners[rows], beliefs.chances[rows], partners.shape)
