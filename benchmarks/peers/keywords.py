"""Keyword search. It gets the same words as the product, so that no script puts it at a disadvantage."""

import numpy as np

from benchmarks.tasks import Task
from cst_core.arrays import Floats
from cst_indexer.words import split_words


def tfidf(task: Task) -> Floats:
    """Cosines by scikit-learn, with logarithmic counts and document frequencies from both sources."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

    texts = [*task.queries.texts, *task.targets.texts]
    counts = CountVectorizer(analyzer=split_words, dtype=np.float32).fit_transform(texts)
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
    weighting.idf_ -= 1  # scikit-learn adds 1 to the textbook's IDF, and ranks worse for it
    rows = weighting.transform(counts)
    return (rows[task.asked_rows] @ rows[len(task.queries) :].T).toarray()


def bm25(task: Task, queries: list[str] | None = None) -> Floats:
    """Scores by bm25s with its defaults. The queries are the test documents, unless others are given."""
    import bm25s

    if queries is None:
        texts = task.queries.texts
        queries = [texts[row] for row in task.asked_rows]
    index = bm25s.BM25()
    index.index([*map(split_words, task.targets.texts)], show_progress=False)
    return np.stack([index.get_scores_from_ids(index.get_tokens_ids(split_words(text))) for text in queries])
