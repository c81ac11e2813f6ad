import numpy as np
import pytest

from cst_core.corpus import Links
from cst_core.logistic import logistic
from cst_core.topics.cross_fit import partner_weights
from cst_core.topics.em import link_pull
from cst_core.topics.link import LogisticLink
from cst_core.topics.model import to_vectors
from cst_core.topics.pairs import LabelledPairs, TrainingSet
from cst_core.workers import ONE_THREAD
from tests.cst_core.topics.planted import corpus_of, pairs, twins


def unit_vectors(random, count, topics):
    return to_vectors(random.normal(size=(count, topics)).astype(np.float32), None)


def test_the_fit_recovers_gamma_and_the_bias():
    random = np.random.default_rng(0)
    vectors, ends = unit_vectors(random, 500, 4), random.integers(500, size=(40_000, 2))
    gamma = np.array([4, 6, 8, 10])
    matched = random.random(len(ends)) < logistic((vectors[ends[:, 0]] * vectors[ends[:, 1]]) @ gamma - 3)
    link = LogisticLink.prior(4).refitted(
        LabelledPairs.of((ends[matched], True, 1), (ends[~matched], False, 1)), vectors, 100
    )
    np.testing.assert_allclose([*link.gamma, link.bias], [*gamma, -3], atol=0.4)


def test_the_pull_on_a_mix_is_the_gradient_of_the_link_term():
    centre = np.float32([0.3, 0.4, 0.2, 0.5])
    logits = np.random.default_rng(0).normal(size=(3, 4))
    labelled, link = (
        LabelledPairs.of((pairs([0, 1]), True, 1), (pairs([0, 2]), False, 2)),
        LogisticLink(np.float32([1, 2, 3, 4]), -1),
    )

    def mixes(logits):
        return (np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)).astype(np.float32)

    def objective(logits):
        return link.objective(labelled, to_vectors(mixes(logits), centre))

    nudges = 0.01 * np.eye(12).reshape(12, 3, 4)
    differences = [(objective(logits + nudge) - objective(logits - nudge)) / 0.02 for nudge in nudges]
    slopes = link.slopes(labelled, to_vectors(mixes(logits), centre), ONE_THREAD)
    np.testing.assert_allclose(link_pull(mixes(logits), centre, slopes).ravel(), differences, atol=2e-3)


def test_pairs_that_the_groups_rule_out_are_not_modelled():
    random = np.random.default_rng(0)
    groups = np.arange(60, dtype=np.int32) % 3 - 1
    corpora = [corpus_of(np.eye(60), groups)] * 2
    links = Links((0, 1), pairs([*twins(range(20)), (20, 22)]), pairs([(1, 4), (1, 5)]))
    sample = TrainingSet.draw(corpora, [links], random)
    assert (sample.matches - [0, 60]).tolist() == [[row, row] for row in range(20) if row % 3]
    for modelled in (
        sample.training_pairs(random),
        sample.ranking_pairs(unit_vectors(random, 120, 4), random, ONE_THREAD),
    ):
        first, second = sample.groups[modelled.ends].T
        assert np.all((first == second) & (first >= 0))
        wrong = modelled.ends[~modelled.matched].tolist()
        assert [1, 64] in wrong
        assert not any(match in wrong for match in sample.matches.tolist())


def test_the_sampled_pairs_stand_for_all_candidates():
    random = np.random.default_rng(0)
    sample = TrainingSet.draw([corpus_of(np.eye(200))] * 2, [Links((0, 1), twins(range(100)))], random)
    modelled = sample.ranking_pairs(unit_vectors(random, 400, 4), random, ONE_THREAD)
    assert modelled.weights.sum() == pytest.approx(100 * 200, rel=0.03)


def test_partners_count_where_they_resemble_each_other_and_not_where_they_do_not():
    random = np.random.default_rng(0)
    matches = pairs([(row // 2, row) for row in range(200)])
    corpora = [corpus_of(np.eye(100)), corpus_of(np.eye(200))]
    sample, gamma = TrainingSet.draw(corpora, [Links((0, 1), matches)], random), np.ones(16, np.float32)
    queries, others = unit_vectors(random, 100, 16), unit_vectors(random, 200, 16)
    synonyms, complements = others[matches[:, 0]], others[matches[:, 0]] * np.float32([[1], [-1]] * 100)
    for targets, is_right in (synonyms, lambda w: w >= 1), (complements, lambda w: w == 0):
        vectors = np.vstack([queries, to_vectors(queries[matches[:, 0]] + 2 * targets, None)])
        weights = partner_weights(sample, vectors, gamma, 0.25, random)
        assert is_right(weights[0, 1])
        assert weights[1, 0] == 0.25  # no target has two partners
