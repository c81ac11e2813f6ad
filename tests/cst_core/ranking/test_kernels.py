"""Each kernel beside a plain twin."""

from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array

from cst_core.ranking.rivals import Claims
from cst_core.ranking.signals import conflicts, lexicon, translation
from cst_core.ranking.signals.association import associate
from cst_core.ranking.signals.expansion import Expansion
from cst_core.retrieval.vectors import quantised, restored
from cst_core.sparse import csr, parts


def scattered(shape, density, seed):
    rng = np.random.default_rng(seed)
    return (rng.random(shape) < density) * (rng.random(shape, np.float32) + np.float32(0.1))


def all_pairs(queries, targets):
    return tuple(np.indices((queries, targets), np.int32).reshape(2, -1))


def test_terms_that_are_best_for_each_other_are_associated_by_their_shrunk_cosine():
    rng = np.random.default_rng(0)
    first = (rng.random((80, 12)) < 0.2) * rng.random((80, 12), np.float32)
    second = (first * (rng.random(first.shape) < 0.8))[:, ::-1]
    together = (first > 0).T.astype(float) @ (second > 0)
    cosines = first.T @ second / np.outer(np.linalg.norm(first, axis=0), np.linalg.norm(second, axis=0))
    cosines *= 1 - 1 / np.maximum(together, 1)
    terms, strengths = associate(csr_array(first), csr_array(second))
    assert terms.tolist() == [[term, 11 - term] for term in range(12)]
    assert np.allclose(strengths, np.sqrt(cosines.max(axis=1)), rtol=1e-4)


def test_rival_claims_are_exact_for_each_strongest_claimant_of_a_matching_without_cycles():
    rows = np.array([[0, 1], [1, 2], [2, 3]], np.int32)
    odds = np.array([[2, 30], [50, 4], [9, 1]], np.float32)
    exact = np.zeros((3, 3))
    for choices in product(range(3), repeat=3):  # the third choice is to have no partner
        taken = [(query, place) for query, place in enumerate(choices) if place < 2]
        if len({rows[pair] for pair in taken}) == len(taken):
            exact[range(3), choices] += np.prod([odds[pair] for pair in taken])
    claims = Claims.of(rows, np.log(odds), 4)
    shares = odds / np.exp(claims.against(np.arange(3), rows)) / (exact[:, :2] / exact[:, 2:])
    strongest = claims.claimants[rows] == np.arange(3)[:, None]
    assert strongest.sum() == 4 and np.allclose(shares[strongest], 1, rtol=1e-4)
    assert np.all((shares > 0.5) & (shares < 1.001))  # a weaker claim counts among its own rivals


def test_conflicts_weigh_what_only_one_record_has():
    coded = [quantised(csr_array(scattered((20, 6), 0.3, seed))) for seed in (0, 1)]
    ours, theirs = (restored(each).toarray() for each in coded)
    found = np.zeros((7, 400), np.float32)
    conflicts._overlaps(*((parts(each),) * 2 for each in coded), *all_pairs(20, 20), found)
    for measures, (one, other) in zip(found.T, product(ours, theirs), strict=True):
        lacked, totals = (
            np.array([one * (other == 0), other * (one == 0)]),
            np.array([one.sum(), other.sum()]),
        )
        shares, rarest = lacked.sum(axis=1) / np.maximum(totals, 1e-9), lacked.max(axis=1)
        against = [min(shares) > 0.999, min(shares), max(shares), max(rarest), min(rarest)]
        wanted = np.array([not lacked.any(), *-np.array(against)]) * totals.all()
        agreement = max(totals - lacked.sum(axis=1)) / max(*totals, 1)
        assert measures == pytest.approx([agreement, *wanted], abs=1e-5)


def test_the_likelihood_is_a_logarithm_for_each_typed_term():
    tables = scattered((3, 4, 30), 0.2, 0)  # [queries, terms, words]
    queries, terms, words = (each.astype(np.int32) for each in np.nonzero(tables))
    starts, scales = np.searchsorted(queries, np.arange(4)), np.array([1, 0.5, 2], np.float32)
    weights, groups = (csr(values, words, starts, (3, 30)) for values in (tables[tables > 0], terms))
    targets = quantised(csr_array(scattered((9, 30), 0.3, 1)))
    brevity = (250 / (np.diff(targets.indptr) + 10)) ** 0.2
    logs = np.log1p(brevity * (tables @ restored(targets).toarray().T)) * scales[:, None, None]
    found = Expansion(weights, groups, groups, scales).likelihoods(targets, *all_pairs(3, 9))
    assert np.allclose(found, [logs[:, odd::2].sum(axis=1).ravel() for odd in (0, 1)], atol=1e-5)


def test_terms_are_weighed_against_those_that_the_other_source_can_answer():
    rng = np.random.default_rng(0)
    counts = rng.integers(4, size=(10, 8)).astype(np.float32)
    weights, worth = rng.random(8, np.float32), rng.normal(size=8).astype(np.float32)
    raw = weights * (1 + np.log(np.maximum(counts, 1))) * (counts > 0)
    wanted = np.minimum(raw / np.sqrt(0.5 + raw**2 @ (worth > 0))[:, None], 1)
    values, merits = lexicon._weigh(parts(csr_array(counts)), weights, worth, 0.5)
    assert np.allclose(values, wanted[counts > 0]) and np.allclose(merits, (raw * abs(worth))[counts > 0])


def test_translations_are_what_plain_em_finds():
    partners = scattered((200, 20), 0.15, 0)
    occurrences = ((partners > 0) & (scattered((200, 20), 0.8, 1) > 0)).astype(np.float32)[:, ::-1]
    totals, wanted = partners.sum(axis=0) + translation._SMOOTHING, np.zeros((20, 20))
    for term, counts in enumerate(occurrences.T):
        rate = (counts.sum() + 1) / 200
        table, background = 10 * rate * (counts @ partners > 1.2 * rate * totals), rate / 2
        for _ in range(translation._ROUNDS):
            ratios = counts / (partners @ table + background)
            table = table * (ratios @ partners) / totals
            background = rate * max(background * ratios.sum() / counts.sum(), 0.02)
        wanted[term] = table / rate * (table * totals > translation._LEAST_SHARE * counts.sum())
    found = translation.translations(csr_array(occurrences), csr_array(partners)).toarray()
    assert np.allclose(found, wanted, rtol=1e-3)
    assert found.argmax(axis=1).tolist() == [*range(20)][::-1]
