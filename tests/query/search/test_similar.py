import pytest

import cst_search
from cst_search import InputError
from tests.examples import LANGUAGES, cst_rows, documents, pairs
from tests.shops import links, listings


def test_by_likeness_a_taken_target_is_not_held_back(languages):
    query, taken = pairs(LANGUAGES / "heldout.tsv")[0][0], {english for _, english in pairs()}
    usual, alike = (languages.search("ko", id=query, similar=each, k=60) for each in (False, True))
    assert [hit.score for hit in alike] == sorted((hit.score for hit in alike), reverse=True)
    scores = {hit.target: hit.score for hit in usual}
    assert all(hit.score > scores[hit.target] + 1 for hit in alike if hit.target in taken)


@pytest.mark.parametrize("k", [10, 40])
def test_an_update_pushes_no_taken_target_out_of_the_most_similar(tmp_path, k):
    known = links(range(250))
    cst_search.build(listings(300), known, path=tmp_path)
    cst_search.update(tmp_path, listings(400), known)
    index = cst_search.open(tmp_path)
    for query, _ in links(range(250, 300, 10)):
        few, every = (index.search("shop", id=query, similar=True, k=each) for each in (k, 400))
        assert len({hit.target for hit in few} & {hit.target for hit in every[:k]}) >= 0.9 * k


@pytest.mark.parametrize("score", ["combined", "cst", "blda"])
def test_within_one_source_a_document_finds_others_of_its_subject(languages, score):
    subjects = {row["id"]: row["subject"] for row in documents("en")}
    hits = languages.match("en", to="en", similar=True, k=3, score=score)
    assert len(hits) == 180 and all(hit.query != hit.target and hit.probability is None for hit in hits)
    assert sum(subjects[hit.query] == subjects[hit.target] for hit in hits) > 90  # 27 by chance


def test_within_one_source_texts_filters_and_same_work(languages):
    within = {"to": "en", "similar": True}
    assert languages.search("en", text="bulgogi beef", **within)[0].title == "Bulgogi"
    for narrowed in ({"filter": "subject=food"}, {"same": "subject"}):
        hits = languages.search("en", id="en-160", k=60, **within, **narrowed)
        assert [hit.fields["subject"] for hit in hits] == ["food"] * 9


def test_the_commands_take_it(languages):
    options = languages.path, "--from", "en", "--to", "en", "--similar", "-k", 2
    searched = cst_rows("search", *options, "--id", "en-135")
    assert len(searched) == 2 and searched == cst_rows("match", *options)[:2]


def test_it_is_refused_with_what_weighs_other_documents(languages):
    with pytest.raises(InputError, match="likeness alone"):
        languages.match("ko", similar=True, one_to_one=True)
