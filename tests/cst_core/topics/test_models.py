"""What both models promise, by default and as published."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.sparse import csr_array

from cst_core.corpus import WORDS, Links
from cst_core.topics import ModelTooLarge, TopicSettings, train_blda, train_cst
from cst_core.workers import ONE_THREAD, Workers
from tests.cst_core.topics.planted import TOPICS, Planted, corpus_of, pairs, twins

PLANTED = Planted.draw()
DEFAULT = TopicSettings(topics=TOPICS + 4)
PAPER = TopicSettings(topics=TOPICS + 4, paper=True, alpha=0.2, sweeps=150, rounds=20, prior_strength=100)
both_settings = pytest.mark.parametrize("settings", [DEFAULT, PAPER], ids=["default", "paper"])


def train(corpora, links, settings, workers=ONE_THREAD):
    blda = train_blda(corpora, links, settings, workers)
    return blda, train_cst(corpora, links, blda, settings, workers)


@cache
def trained(settings):
    return train(PLANTED.corpora, PLANTED.links, settings)


def lengths(model, vectors):
    """As published, CST's vectors are shares; all others are of unit length."""
    return np.linalg.norm(vectors, 1 if getattr(model, "fitted", ()) else 2, axis=1)


def scores(model, planted, source=0, target=1):
    queries, targets = (model.vectors(side, planted.counts(side), ONE_THREAD) for side in (source, target))
    query_side, bias = model.query_side(source, target, queries[planted.hidden])
    return query_side @ targets.T + bias


def median_rank(model, planted, *sides):
    found = scores(model, planted, *sides)
    return np.median(np.sum(found >= found[np.arange(len(found)), planted.hidden, None], axis=1))


def overlaps(model, source):
    """[true topics, learned topics]: the cosines of their √φ, on the words that the model reads."""
    part = model.sources[source]
    true = PLANTED.phi[source][:, part.words.columns]
    return np.sqrt(true / true.sum(axis=1, keepdims=True)) @ np.sqrt(part.phi.dense())


@pytest.mark.parametrize("which", [0, 1], ids=["blda", "cst"])
def test_the_planted_topics_are_recovered_under_one_number_in_both_sources(which):
    model = trained(DEFAULT)[which]
    in_both = np.minimum(overlaps(model, 0), overlaps(model, 1))
    assert in_both.max(axis=1).min() > 0.65  # unrelated topics have about 0.15
    assert len(set(in_both.argmax(axis=1))) == TOPICS


def test_a_topic_is_the_same_subject_in_both_models():
    blda, cst = (overlaps(model, 0) for model in trained(DEFAULT))
    assert np.all(cst[np.arange(TOPICS), blda.argmax(axis=1)] > 0.5)


@both_settings
def test_hidden_matches_rank_first_without_a_shared_word(settings):
    for model, worst in zip(trained(settings), (3, 15 if settings.paper else 3), strict=True):
        assert median_rank(model, PLANTED) <= worst  # of 300; equation 1 favours documents of one topic
        assert median_rank(model, PLANTED, 1, 0) <= worst


def test_sources_that_are_linked_only_through_a_third_match():
    planted = Planted.draw(sources=3)
    for model in train(planted.corpora, planted.links, DEFAULT):
        assert median_rank(model, planted, 0, 2) <= 6  # of 300


@both_settings
@pytest.mark.parametrize("choice", [{}, {"cross_sampling": False}, {"own_ratio": 1, "prior_strength": 0.1}])
def test_csts_objective_never_falls(settings, choice):
    many_to_many = pairs(sorted([*twins(range(150)).tolist(), [0, 1], [0, 2], [3, 2]]))
    links = [Links((0, 1), many_to_many, pairs([(5, 6), (200, 201)]))]
    history = train(PLANTED.corpora, links, replace(settings, sweeps=2, rounds=15, **choice))[1].history
    assert len(history) == 15
    assert np.diff(history).min() > -1e-5
    assert history[-1] > history[0]


def test_link_probabilities_add_up_to_about_the_one_true_match():
    cst = trained(DEFAULT)[1]
    assert cst.probability(scores(cst, PLANTED)).sum(axis=1).mean() == pytest.approx(1, abs=0.35)


def test_known_non_matches_lower_the_score_of_their_pairs():
    before = scores(trained(DEFAULT)[1], PLANTED)
    before[np.arange(150), PLANTED.hidden] = -np.inf
    confused = before.argmax(axis=1)
    links = [replace(PLANTED.links[0], non_matches=pairs(np.c_[PLANTED.hidden, confused]))]
    after = scores(train(PLANTED.corpora, links, DEFAULT)[1], PLANTED)
    assert np.mean((after - before)[np.arange(150), confused]) < -0.1


def test_cst_matches_without_any_link_through_words_spelt_alike():
    halves = np.random.default_rng(0).binomial(PLANTED.counts(0).toarray().astype(int), 0.5)
    planted = replace(PLANTED, corpora=[corpus_of(halves), corpus_of(PLANTED.counts(0) - halves)])
    assert median_rank(train(planted.corpora, [], DEFAULT)[1], planted) <= 8


def test_training_stops_when_it_has_converged_and_reports_its_end():
    reports = {}
    workers = Workers(1, lambda label, done, total: reports.update({label: (done, total)}))
    blda, cst = train(PLANTED.corpora, PLANTED.links, DEFAULT, workers)
    assert len(blda.history) < 60
    assert len(cst.history) < 30
    assert reports == {"Training BLDA": (len(blda.history),) * 2, "Training CST": (len(cst.history),) * 2}


@both_settings
def test_one_seed_gives_one_model_at_any_thread_count(settings):
    threaded = train(PLANTED.corpora, PLANTED.links, settings, Workers(3))
    for one, other in zip(trained(settings), threaded, strict=True):
        assert one.history == other.history
        np.testing.assert_array_equal(scores(one, PLANTED), scores(other, PLANTED))


@both_settings
def test_a_document_gets_one_vector_alone_twice_and_in_a_batch(settings):
    for model in trained(settings):
        batch = model.vectors(0, PLANTED.counts(0), Workers(2))
        np.testing.assert_allclose(lengths(model, batch), 1, rtol=1e-5)
        for rows in [7], [299, 299], [3, 280, 3]:
            np.testing.assert_array_equal(model.vectors(0, PLANTED.counts(0)[rows], ONE_THREAD), batch[rows])


@both_settings
def test_a_document_without_a_known_word_gets_a_zero_vector(settings):
    known, foreign = PLANTED.counts(0)[[0]].toarray()[0], PLANTED.counts(1)[[0]].toarray()[0]
    for model in trained(settings):
        vectors = model.vectors(0, csr_array(np.array([0 * known, known, foreign])), ONE_THREAD)
        assert vectors.any(axis=1).tolist() == [False, True, False]


def test_a_few_typed_words_point_at_their_topic():
    for model in trained(DEFAULT):
        columns, weights = model.top_words(0, 3)
        assert np.all(np.diff(weights) <= 0)
        topics = overlaps(model, 0).argmax(axis=1)
        typed = np.zeros((TOPICS, PLANTED.counts(0).shape[1]), np.float32)
        np.put_along_axis(typed, columns[topics], 1, axis=1)
        vectors = model.vectors(0, csr_array(typed), ONE_THREAD)
        assert np.all(vectors[np.arange(TOPICS), topics] > 0.5)


TINY = {
    "one link": ([[[1, 1, 0], [0, 2, 1], [1, 0, 0]], [[0, 1, 1], [3, 0, 0], [0, 0, 1]]], [twins([1])]),
    "one document each": ([[[1, 1, 0]], [[0, 0, 2]]], [twins([0])]),
    "no link": ([[[1, 1, 0], [0, 2, 1]], [[0, 1, 1]]], [twins([])]),
    "a source without a link": ([[[1, 1, 0], [0, 1, 0]], [[0, 1, 1]], [[1, 0, 0], [0, 0, 1]]], [twins([0])]),
    "an empty document between two": ([[[1, 0, 0], [0, 0, 0], [0, 1, 0]]] * 2, [twins([0, 1, 2])]),
    "a source without a word": ([[[1, 1, 0], [0, 1, 0]], [[0, 0, 0]]], [twins([0])]),
    "one word 100,000 times": ([[[100_000, 1, 0], [0, 1, 1]]] * 2, [twins([0, 1])]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", TINY)
@pytest.mark.parametrize(
    "settings",
    [
        TopicSettings(),
        TopicSettings(topics=1),
        TopicSettings(topics=1000, alpha=1e-9, beta=1e-9),
        TopicSettings(paper=True, alpha=1e-9, beta=1e-9, sweeps=3, rounds=5),
    ],
    ids=["default", "one topic", "tiny priors", "paper"],
)
def test_tiny_and_extreme_inputs_give_finite_unit_vectors(case, settings):
    counts, matches = TINY[case]
    corpora = [corpus_of(np.array(part)) for part in counts]
    for model in train(corpora, [Links((0, 1), *matches)], settings):
        assert np.isfinite(model.history).all()
        for source, corpus in enumerate(corpora):
            read = model.sources[source].words.select(corpus.counts[WORDS]).sum(axis=1) > 0
            vectors = model.vectors(source, corpus.counts[WORDS], ONE_THREAD)
            np.testing.assert_allclose(lengths(model, vectors), read, rtol=1e-4)
            query_side, bias = model.query_side(source, 0, vectors)
            assert np.isfinite(query_side + bias).all()
            assert model.top_words(source, 10)[0].shape == (model.topics, len(model.sources[source].words))


def test_no_kernel_reads_outside_its_arrays(tmp_path):
    """Runs the tiny cases again with numba's bounds checks, which need a fresh compilation."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        "tiny_and_extreme",
    ]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout


def test_a_model_that_cannot_fit_is_refused():
    with pytest.raises(ModelTooLarge, match="Use fewer topics"):
        train_blda(PLANTED.corpora, PLANTED.links, TopicSettings(topics=10**10), ONE_THREAD)


@pytest.mark.parametrize("choice", [{"topics": 0}, {"alpha": 0}, {"own_ratio": -1}, {"beta": float("nan")}])
def test_an_impossible_setting_is_named(choice):
    with pytest.raises(ValueError, match=next(iter(choice))):
        TopicSettings(**choice)


def test_the_papers_settings():
    blda, cst = train(PLANTED.corpora, PLANTED.links, TopicSettings(paper=True, sweeps=1, rounds=1))
    assert (blda.topics, blda.fold_in.alpha, blda.fold_in.rounds) == (100, 0.5, 20)
    assert (cst.topics, cst.fold_in.alpha) == (50, 1)
    mix = blda.mixes(0, PLANTED.counts(0)[[0]], ONE_THREAD)
    np.testing.assert_allclose(blda.vectors_of(0, mix), mix / np.linalg.norm(mix), rtol=1e-5)


def test_known_partners_move_a_cst_query_toward_them_and_no_other():
    blda, cst = trained(DEFAULT)
    known = csr_array(([1, 1, 1], ([0, 2, 2], [7, 8, 9])), (3, 300), np.float32)
    for model in blda, cst:
        queries, targets = (model.vectors(side, PLANTED.counts(side), ONE_THREAD) for side in (0, 1))
        alone, bias = model.query_side(0, 1, queries[:3])
        linked, same_bias = model.linked_query_side(0, 1, queries[:3], known, targets)
        assert (linked != alone).any(axis=1).tolist() == [model is cst, False, model is cst]
        assert same_bias == bias
    assert np.all(((linked - alone) @ targets.T)[known.nonzero()] > 0)
