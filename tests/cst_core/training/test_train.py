import numpy as np
import pytest

from tests.worlds import KNOWN, UNKNOWN, World, twin_texts, twins


@pytest.mark.parametrize("side", [0, 1])
def test_links_teach_sources_that_share_no_word(world, side):
    assert world.accuracy(UNKNOWN, side=side) > 0.95
    heldout = world.pair.heldout[side]
    assert len(heldout) >= 100 and not heldout.caveat
    assert heldout.combined.mrr > 0.9 > 0.1 > heldout.keywords.mrr
    assert np.array_equal(heldout.right, heldout.best == heldout.rows)


def test_shuffled_links_are_not_reported_as_learned(tmp_path):
    shuffled = [*zip(KNOWN, np.random.default_rng(0).permutation(KNOWN), strict=True)]
    for heldout in World.of(tmp_path, twin_texts(), shuffled).pair.heldout:
        assert heldout.combined.mrr < 0.1
        assert heldout.probabilities.mean() < 0.1


@pytest.mark.parametrize("crowded", [False, True])
def test_a_few_links_do_not_make_crowded_sources_one_to_one(tmp_path, crowded):
    first, second = twin_texts(400, shared=1)
    crowd = [text for kept in (0.5, 0.6, 0.8, 0.9) for text in twin_texts(100, shared=1, kept=kept)[0]]
    world = World.of(tmp_path, [crowd * 2 if crowded else first, second], twins(range(1)))
    assert world.pair.model.one_to_one != crowded


def test_without_links_it_starts_from_shared_words_and_claims_no_quality(tmp_path):
    world = World.of(tmp_path, twin_texts(shared=0.4), [])
    assert len(world.pair.heldout[0]) == 0 and world.pair.heldout[0].caveat
    assert world.accuracy(np.arange(300)) > 0.9


def test_labelled_hits_claim_no_quality(tmp_path):
    wrong = [(row, row + 1) for row in range(100, 140)]
    world = World.of(tmp_path, twin_texts(shared=0.4), twins(range(100)), wrong)
    assert all("picked from among likely hits" in each.caveat for each in world.pair.heldout)


def test_many_to_one_links_take_no_target(tmp_path):
    first, second = twin_texts(100, shared=0.5)
    again = twin_texts(100, shared=0.5, kept=0.5)[0]
    world = World.of(tmp_path, [first + again, second], [(row, row % 100) for row in range(150)])
    assert not world.pair.model.one_to_one
    assert world.accuracy(np.arange(150, 200), np.arange(50, 100)) > 0.9


def test_citations_tell_apart_documents_that_read_alike(tmp_path):
    texts = [each[:100] + each[100:150] * 2 for each in twin_texts(150, shared=1)]
    cited = np.random.default_rng(0).integers(100, size=(200, 4))

    def links(side, row):
        return {"links": [f"{'ab'[side]}{each:04}" for each in cited[row]]}

    assert World.of(tmp_path, texts, twins(range(110)), columns=links).accuracy(np.arange(110, 200)) > 0.9


def test_blocks_limit_the_pairs_that_are_believed(tmp_path):
    def group(side, row):
        return {"group": None if side and row >= 250 else f"g{row % 3}"}

    world = World.of(tmp_path, twin_texts(shared=0.6), twins(range(50)), columns=group, same="group")
    partners = world.ranker().pipeline.queries.beliefs.partners
    assert np.array_equal(partners % 3, np.arange(300) % 3) and 0 <= partners.min() <= partners.max() < 250


@pytest.mark.parametrize("links", [0, 1, 3])
@pytest.mark.parametrize("texts", [["red fox", "", "blue whale", "green frog"], ["red fox", "!", "owl"]])
def test_tiny_sources_work(tmp_path, texts, links):
    hits = World.of(tmp_path, [texts, texts], twins(range(links))).hits([0, 2, 1], k=2)
    assert hits.rows[:2, 0].tolist() == [0, 2] and 1 not in hits.rows
    assert np.all((hits.probabilities[:2, 0] > 0) & (hits.probabilities[:2, 0] <= 1))


def test_the_thread_count_changes_nothing(world, tmp_path):
    other = World.of(tmp_path, twin_texts(), twins(KNOWN), [(299, 299)], threads=3)
    assert list(other.index.match("a")) == list(world.index.match("a"))
