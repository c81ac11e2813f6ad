"""Keyword search. It gets the same words as the product, so that no script puts it at a disadvantage."""

import numpy as np
from scipy import sparse

from benchmarks.tasks import Task
from cst_core.arrays import Floats, Sparse
from cst_core.workers import blocks
from cst_indexer.words import split_words


def tfidf_vectors(texts: list[str], characters: bool = False) -> Sparse:
    """By scikit-learn, with logarithmic counts: of words, or of one to three characters."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

    terms = {"analyzer": "char_wb", "ngram_range": (1, 3)} if characters else {"analyzer": split_words}
    counts = CountVectorizer(dtype=np.float32, **terms).fit_transform(texts)
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
    weighting.idf_ -= 1  # scikit-learn adds 1 to the textbook's IDF, and ranks worse for it
    return sparse.csr_array(weighting.transform(counts))


def tfidf(task: Task, characters: bool = False) -> Floats:
    """Cosines, with document frequencies from both sources."""
    rows = tfidf_vectors([*task.queries.texts, *task.targets.texts], characters)
    asked, targets = rows[task.asked_rows], rows[len(task.queries) :].T.tocsr()
    return np.vstack([(asked[part] @ targets).toarray() for part in blocks(asked.shape[0], 512)])


def bm25(task: Task, queries: list[str] | None = None) -> Floats:
    """Scores by bm25s with its defaults. The queries are the test documents, unless others are given."""
    import bm25s

    if queries is None:
        texts = task.queries.texts
        queries = [texts[row] for row in task.asked_rows]
    index = bm25s.BM25()
    index.index([*map(split_words, task.targets.texts)], show_progress=False)
    return np.stack([index.get_scores_from_ids(index.get_tokens_ids(split_words(text))) for text in queries])
