"""Training bilingual LDA: matched documents share one topic mix, and each source has its own words."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from cst_core.arrays import Floats, Ints, Keys, Sparse
from cst_core.corpus import WORDS, Corpus, Links
from cst_core.topics.estimate import PhiEstimator, source_topics
from cst_core.topics.fold_in import EStep, FoldIn
from cst_core.topics.gibbs import Chain
from cst_core.topics.model import Blda
from cst_core.topics.settings import Priors, TopicSettings, refuse_if_too_large
from cst_core.topics.start import spectral_mixes
from cst_core.topics.words import TopicWords, word_keys
from cst_core.workers import Workers

PAPER_TOPICS = 100
_PAPER_SWEEPS = 1000
_PAPER_FOLD_IN_SWEEPS = 20
_MOST_SWEEPS = 100
_MOST_TUPLES = 50_000
_AVERAGED_SWEEPS, _MOST_AVERAGED_SWEEPS = 8, 32  # after convergence; of a fixed number's later half
_WINDOW = 4  # sweeps over which convergence is judged
_TOLERANCE = 0.005  # gain in log probability per token and sweep
_LABEL = "Training BLDA"


def train_blda(
    corpora: Sequence[Corpus], links: Sequence[Links], settings: TopicSettings, workers: Workers
) -> Blda:
    priors = settings.priors(sum(map(len, corpora)), PAPER_TOPICS)
    tuples = _tuples(corpora, links, priors.topics, np.random.default_rng(settings.seed))

    def read(source: int) -> tuple[TopicWords, Sparse]:
        rows = tuples[:, source]
        words = TopicWords.choose(corpora[source], np.unique(rows[rows >= 0]), damped=not settings.paper)
        return words, _tuple_counts(corpora[source], words, rows)

    words, counts = zip(*workers.map(read, range(len(corpora))), strict=True)
    refuse_if_too_large(priors.topics, sum(map(len, words)), len(tuples), sum(part.sum() for part in counts))
    if settings.paper:
        start = np.full((len(tuples), priors.topics), 1 / priors.topics, np.float32)
        fold_in = FoldIn(priors.alpha, _PAPER_FOLD_IN_SWEEPS, "gibbs")
    else:
        start = spectral_mixes(
            _joined(counts, word_keys(corpora, words)), priors.topics, settings.seed, workers
        )
        fold_in = FoldIn.for_matching(priors.topics)
    history, mixes, word_counts = _sample(counts, start, priors, settings, workers)
    estimator = PhiEstimator(priors.beta)
    e_steps = [
        EStep.weigh(part, phi, mixes, workers)
        for part, phi in zip(counts, estimator.topics(word_counts, workers), strict=True)
    ]
    sources = tuple(
        source_topics(*parts, fold_in, workers)
        for parts in zip(corpora, words, estimator.from_e_steps(e_steps, workers), strict=True)
    )
    return Blda(sources, fold_in, tuple(history))


def _sample(
    counts: Sequence[Sparse], start: Floats, priors: Priors, settings: TopicSettings, workers: Workers
) -> tuple[list[float], Floats, list[Floats]]:
    """Run the chain. Returns its history, and the tuples' mixes and word counts over its last sweeps."""
    chain = Chain.start(counts, start, priors, settings.seed, workers)
    fixed = settings.sweeps or (_PAPER_SWEEPS if settings.paper else 0)
    last = fixed or _MOST_SWEEPS
    averaged = min((fixed + 1) // 2, _MOST_AVERAGED_SWEEPS) or _AVERAGED_SWEEPS
    history: list[float] = []
    sums = [np.zeros_like(part) for part in (start, *chain.word_counts)]
    while len(history) < last:
        history.append(chain.sweep(workers))
        if len(history) > last - averaged:
            states = zip(sums, (chain.tuple_counts[:, : priors.topics], *chain.word_counts), strict=True)
            workers.map(lambda pair: np.add(*pair, out=pair[0]), list(states))
        elif not fixed and _has_settled(history):
            last = len(history) + averaged
        workers.report(_LABEL, len(history), last)
    mixes, *word_counts = workers.map(lambda part: np.divide(part, averaged, out=part), sums)
    mixes += priors.alpha
    return history, mixes / mixes.sum(axis=1, keepdims=True), word_counts


def _has_settled(history: list[float]) -> bool:
    return len(history) > _WINDOW and history[-1] - history[-1 - _WINDOW] < _WINDOW * _TOLERANCE


def _tuples(
    corpora: Sequence[Corpus], links: Sequence[Links], topics: int, random: np.random.Generator
) -> Ints:
    """[tuples, sources]: a document of each source, or -1.

    Each match is a tuple; joining the matches that share a document would end in one giant. Where
    there are fewer matches than topics, or a source has none, single documents make up for them.
    """

    def tuples_of(sources: Sequence[int], rows: np.ndarray) -> Ints:
        tuples = np.full((len(rows), len(corpora)), -1, np.int32)
        tuples[:, sources] = rows
        return tuples

    def some(rows: np.ndarray, most: int) -> np.ndarray:
        return rows[np.sort(random.permutation(len(rows))[:most])]

    no_tuples = np.empty((0, len(corpora)), np.int32)
    share = _MOST_TUPLES // max(1, len(links))
    matched = np.vstack(
        [no_tuples, *(tuples_of(known.sources, some(known.matches, share)) for known in links)]
    )
    singles = []
    for source, corpus in enumerate(corpora):
        count = int(np.count_nonzero(matched[:, source] >= 0))
        wanted = max(0, topics - count) if count else _MOST_TUPLES // 10
        unmatched = np.setdiff1d(np.arange(len(corpus)), matched[:, source])
        singles.append(tuples_of([source], some(unmatched, wanted)[:, None]))
    return np.vstack([matched, *singles])


def _tuple_counts(corpus: Corpus, words: TopicWords, rows: Ints) -> Sparse:
    """[tuples, words]; a tuple without a document of this source has an empty row."""
    documents, places = np.unique(rows[rows >= 0], return_inverse=True)
    empty = csr_array((1, len(words)), dtype=np.float32)
    chosen = np.full(len(rows), len(documents))
    chosen[rows >= 0] = places
    return vstack([words.select(corpus.counts[WORDS][documents]), empty], "csr")[chosen]


def _joined(counts: Sequence[Sparse], keys: Sequence[Keys]) -> Sparse:
    """The tuples' counts over all sources' words, where a word spelt alike is one column."""
    spellings = np.unique(np.concatenate(keys))
    shape = (counts[0].shape[0], len(spellings))
    joined = csr_array(shape, dtype=np.float32)
    for part, own in zip(counts, keys, strict=True):
        columns = np.searchsorted(spellings, own).astype(np.int32)
        joined += csr_array((part.data, columns[part.indices], part.indptr), shape)
    return joined
