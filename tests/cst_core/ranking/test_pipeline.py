import shutil

import numpy as np
import pytest

import cst_search
from cst_core.metrics import Reliability, auc
from cst_core.ranking.pipeline import DEPTH, Pipeline
from cst_core.retrieval.vectors import Dense
from cst_core.sparse import row_lengths
from cst_query.search.queries import query_of
from tests.worlds import KNOWN, UNKNOWN, World, labelled, records, twin_texts, twins, word

TEXTS = twin_texts()


def test_a_few_typed_words_find_their_document(world):
    best = [world.index.search("a", text=" ".join(TEXTS[0][row].split()[:6]), k=1)[0] for row in UNKNOWN]
    assert np.mean([int(hit.target[1:]) for hit in best] == UNKNOWN) > 0.7


def test_a_known_partner_is_certain_and_other_taken_targets_are_unlikely(world):
    hits = world.hits([7, 250], k=300)
    assert (hits.rows[0, 0], hits.probabilities[0, 0]) == (7, 1)
    assert hits.probabilities[1, np.isin(hits.rows[1], KNOWN)].max() < 0.01


def test_a_known_non_match_comes_last_however_alike(world):
    hits = world.hits([299], k=300)
    assert (hits.rows[0, -1], hits.probabilities[0, -1]) == (299, 0)


def test_typed_text_sees_taken_targets(world):
    assert world.index.search("a", text=TEXTS[0][7])[0].target == "b0007"


@pytest.mark.parametrize("query", [7, 250, 299])
def test_terms_add_up_to_the_score_of_any_target(world, query):
    pipeline, hits = world.ranker().pipeline, world.hits([query], k=300)
    for place in (0, 1, 20, 60, 299):
        terms = pipeline.terms(pipeline.by_id(np.array([query], np.int32)), hits.rows[0, place])
        assert sum(terms.values()) == pytest.approx(hits.scores[0, place], abs=1e-3)


def test_the_word_pairs_of_a_match_are_translations(world):
    pairs = {
        (pair.query_word, pair.target_word) for pair in world.index.explain("a", "a0200", "b0200").words[:5]
    }
    assert len(pairs) == 5
    assert pairs <= {(word(meaning, 0), word(meaning, 1)) for meaning in range(400)}


@pytest.mark.parametrize("text", [None, TEXTS[0][0][:20], TEXTS[0][0], "\n".join(TEXTS[0])], ids=range(4))
def test_queries_suit_a_server(world, text):
    ranker = world.ranker()
    vectors = ranker.vectors(query_of(ranker, "a0000", text)).values()
    terms = [vector for vector in vectors if not isinstance(vector, Dense)]
    assert all(vector.data.min(initial=0) >= 0 for vector in terms)
    assert 0 < sum(map(row_lengths, terms))[0] < 1000


def test_the_candidate_cache_holds_what_a_search_finds(world):
    pipeline = world.ranker().pipeline
    query = pipeline.by_id(np.arange(300, dtype=np.int32))
    cached = pipeline.shortlist(query)
    cached, found = cached.best(DEPTH), pipeline.retrieve(query, cached.rows.shape[1]).best(DEPTH)
    assert np.array_equal(cached.rows, found.rows) and np.array_equal(cached.scores, found.scores)


def test_probabilities_fall_with_the_score_and_ignore_k(world):
    few, many = world.hits(UNKNOWN, k=4), world.hits(UNKNOWN, k=250)
    assert np.all(np.diff(many.probabilities, axis=1) <= 0)
    same = few.rows[:, :, None] == many.rows[:, None]
    assert np.array_equal(few.probabilities.ravel(), many.probabilities[same.any(axis=1)])


def test_probabilities_notice_that_counterparts_are_missing(tmp_path):
    world = World.of(tmp_path, [TEXTS[0], TEXTS[1][:250]], twins(KNOWN))
    best = world.hits(UNKNOWN)[:, 0]
    assert auc(best.probabilities, best.rows == UNKNOWN) > 0.95
    assert Reliability.of(best.probabilities, best.rows == UNKNOWN).expected_calibration_error < 0.15
    assert world.ranker().pipeline.queries.beliefs.absent[0] == pytest.approx(0.5, abs=0.15)


def test_an_update_searches_only_for_what_changed(world, tmp_path, monkeypatch):
    # Overnight target 210 is deleted, target 220 is rewritten, and 230 is linked.
    path, targets = shutil.copytree(world.index.path, tmp_path / "index"), records(TEXTS[1], 1)
    targets[220]["text"] += " mmmm"
    del targets[210]
    asked, retrieve = [], Pipeline.retrieve
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "retrieve", lambda *given: asked.append(given[1].count) or retrieve(*given))
        cst_search.update(path, {"a": records(TEXTS[0], 0), "b": targets}, labelled(twins([*KNOWN, 230])))
    assert 0 < sum(asked) <= 3
    updated = cst_search.open(path)
    assert [hit.target for hit in updated.match("a", ids=["a0220", "a0230"], k=1)] == ["b0220", "b0230"]
    assert "taken" in {term.name for term in updated.explain("a", "a0231", "b0230").terms}
