import numpy as np
from scipy.sparse import csr_array

from cst_core.topics.draws import advance, uniform
from cst_core.topics.gibbs import Chain, CountTables, _redraw
from cst_core.topics.settings import Priors
from cst_core.workers import ONE_THREAD, Workers

PRIORS = Priors(topics=7, alpha=0.3, beta=0.05)


def started(workers=ONE_THREAD):
    random = np.random.default_rng(0)
    counts = [csr_array(random.poisson(1.5, (40, words)).astype(np.float32)) for words in (30, 20)]
    return counts, Chain.start(counts, np.full((40, 7), 1 / 7, np.float32), PRIORS, 0, workers)


def test_the_counts_always_tally_the_tokens():
    counts, chain = started(Workers(3))
    for _ in range(3):
        chain.sweep(Workers(3))
    by_tuple = np.zeros_like(chain.tuple_counts)
    for source, matrix in enumerate(counts):
        by_word, seen = np.zeros_like(chain.word_counts[source]), np.zeros(matrix.shape)
        for words, tuples, topics in (block[source] for block in chain.tokens):
            np.add.at(by_word, (words, topics), 1)
            np.add.at(by_tuple, (tuples, topics), 1)
            np.add.at(seen, (tuples, words), 1)
        np.testing.assert_array_equal(seen, matrix.toarray())
        np.testing.assert_array_equal(chain.word_counts[source], by_word)
        np.testing.assert_array_equal(chain.totals[source], by_word.sum(axis=0))
    np.testing.assert_array_equal(chain.tuple_counts, by_tuple)


def test_a_redraw_follows_the_collapsed_conditional():
    _, chain = started()
    tokens, counts = (
        chain.tokens[0][0],
        CountTables(chain.tuple_counts, chain.word_counts[0], chain.totals[0]),
    )
    alpha, beta = np.float32(PRIORS.alpha), np.float32(PRIORS.beta)
    for token in range(len(tokens.words)):
        word, row, old = (column[token] for column in tokens)
        itself = np.arange(7) == old
        weights = (counts.tuples[row, :7] - itself + alpha) * (counts.words[word] - itself + beta)
        weights /= counts.totals - itself + 30 * beta
        seed = np.uint64(token * 2**50)
        mass = uniform(np.uint64(advance(seed))) * weights.sum()

        alone = tokens._make(column[token : token + 1] for column in tokens)
        fit, _ = _redraw(alone, counts, chain.lengths, alpha, beta, seed)

        assert tokens.topics[token] == np.searchsorted(np.cumsum(weights), mass)
        assert np.isclose(np.exp(fit), weights.sum() / (chain.lengths[row] - 1 + 7 * alpha), rtol=1e-4)
