from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cst_search
from cst_search import InputError
from tests.examples import LANGUAGES, documents, pairs

SCORES = ["combined", "cst", "blda"]


def ranking(hits):
    return [(hit.target, hit.score, hit.probability) for hit in hits]


def test_links_that_it_was_not_given_are_found_in_both_directions(languages):
    heldout = pairs(LANGUAGES / "heldout.tsv")
    forward = [languages.search("ko", id=ko)[0].target == en for ko, en in heldout]
    backward = [languages.search("en", id=en)[0].target == ko for ko, en in heldout]
    assert np.mean(forward) >= 0.7 and np.mean(backward) >= 0.7


def test_a_known_partner_is_a_hit_like_any_other_and_marked(languages):
    ko, en = pairs()[0]
    assert [(hit.rank, hit.target) for hit in languages.search("ko", id=ko, k=60) if hit.known] == [(1, en)]


def test_targets_that_belong_to_others_are_unlikely_by_id(languages):
    taken = {en for _, en in pairs()}
    hits = languages.search("ko", id=pairs(LANGUAGES / "heldout.tsv")[0][0], k=60)
    assert max(hit.probability for hit in hits if hit.target in taken) < 0.01


@pytest.mark.parametrize("score", SCORES)
def test_score_and_probability_depend_on_neither_k_nor_filters_nor_the_batch(languages, score):
    everything = languages.match("ko", k=10_000, score=score)
    query = everything[0].query
    whole = [hit for hit in everything if hit.query == query]
    assert len(whole) == 60
    assert ranking(languages.search("ko", id=query, k=3, score=score)) == ranking(whole[:3])
    filtered = languages.search("ko", id=query, k=4, score=score, filters=["subject=music"])
    assert ranking(filtered) == ranking([hit for hit in whole if hit.fields["subject"] == "music"][:4])


@pytest.mark.parametrize("score", ["cst", "blda"])
def test_a_document_finds_the_same_by_id_and_by_its_own_text(with_blanks, score):
    document = next(row for row in documents("ko") if row["id"] not in dict(pairs()))
    typed = with_blanks.search("ko", text=f"{document['title']} {document['text']}", score=score)
    assert ranking(typed) == ranking(with_blanks.search("ko", id=document["id"], score=score))


def test_by_its_own_text_a_document_differs_only_in_what_needs_its_id(with_blanks):
    document, target = documents("ko")[7], documents("en")[3]["id"]
    typed = with_blanks.explain("ko", target=target, text=f"{document['title']}\n{document['text']}")
    by_id = {term.name: term.contribution for term in with_blanks.explain("ko", document["id"], target).terms}
    assert typed.terms and all(by_id[term.name] == pytest.approx(term.contribution) for term in typed.terms)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("text", ["", "!!!", "qzxv wkjy"])
def test_a_text_without_known_words_has_no_hits_and_a_note(languages, score, text):
    hits = languages.search("ko", text=text, score=score)
    assert not hits and "no word" in hits.notes[0]


@pytest.mark.parametrize("score", SCORES)
def test_empty_documents_match_nothing_and_leave_the_rest_aligned(with_blanks, score):
    hits = with_blanks.match("ko", k=100, score=score)
    assert {hit.query for hit in hits} == {row["id"] for row in documents("ko")}
    assert not {hit.target for hit in hits} & {"en-50", "en-500"}
    assert {(hit.query, hit.target) for hit in hits if hit.known} == set(pairs())
    assert "ko-50, ko-500, ko-5000" in hits.notes[0]


@pytest.fixture(scope="module")
def with_blanks(tmp_path_factory):
    """No field is evidence, so a title and a text are all there is to a document."""

    def blanks(name, word):
        return [{"id": f"{name}-{n}", "text": text} for n, text in [(50, ""), (500, "!!!"), (5000, word)]]

    sources = {name: documents(name) + blanks(name, word) for name, word in [("ko", "qzxv"), ("en", "wkjy")]}
    path = tmp_path_factory.mktemp("blanks")
    return cst_search.build(sources, pairs(), path=path, ignore_column=["subject", "year"])


@pytest.mark.parametrize("score", SCORES)
def test_three_targets_give_three_hits_and_ties_break_by_id(tmp_path, score):
    queries = [{"id": "a", "text": "red apple pie"}, {"id": "b", "text": "green pear tart"}]
    targets = [{"id": id, "text": "green pear cake"} for id in ("7", "007")] + [
        {"id": "NA", "text": "red apple jam"}
    ]
    index = cst_search.build({"q": queries, "t": targets}, [("a", "NA")], path=tmp_path / "索引 é")
    found = [hit.target for hit in index.search("q", text="green pear\napple", k=5, score=score)]
    assert sorted(found) == ["007", "7", "NA"] and found.index("7") == found.index("007") + 1


def test_numbers_from_a_frame_serve_as_ids(tmp_path):
    rows = [{"id": number, "text": text} for number, text in enumerate(["red apple", "green pear"])]
    index = cst_search.build({"q": rows, "t": rows}, path=tmp_path)
    assert [(hit.query, hit.target) for hit in index.match("q", ids=np.arange(2), k=1)] == [
        ("0", "0"),
        ("1", "1"),
    ]
    assert index.explain("q", 1, 1) == index.explain("q", "1", "1")
    with pytest.raises(InputError, match="are a list"):
        index.match("q", ids="10")


def test_eight_threads_share_one_open_index(languages):
    asks = [{"id": row["id"], "score": score} for row in documents("ko")[:20] for score in SCORES]
    asks += [{"text": row["title"]} for row in documents("ko")]
    index = cst_search.open(languages.path)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda ask: ranking(index.search("ko", **ask)), asks))
    assert found == [ranking(languages.search("ko", **ask)) for ask in asks]


def test_same_keeps_the_targets_that_agree_with_the_query(languages):
    subjects = {row["id"]: row["subject"] for row in documents("ko")}
    hits = languages.match("ko", same="subject", k=20)
    assert len(hits) == 600 and all(hit.fields["subject"] == subjects[hit.query] for hit in hits)


def test_an_indexs_own_same_is_the_default_by_id_only(tmp_path):
    sources = {name: documents(name) for name in ("ko", "en")}
    del sources["ko"][0]["subject"]
    index = cst_search.build(sources, pairs(), path=tmp_path, same="subject")
    lacking, other = sources["ko"][:2]
    assert "no value in the field 'subject'" in index.search("ko", id=lacking["id"]).notes[0]
    assert len(index.search("ko", id=other["id"], k=60)) == 10
    assert len(index.search("ko", id=other["id"], k=60, same="")) == 60
    assert len(index.search("ko", text=other["text"], k=60)) == 60


def test_min_probability_cuts_the_unlikely_hits(languages):
    everything = languages.match("ko", k=5)
    assert list(languages.match("ko", k=5, min_probability=0.3)) == [
        h for h in everything if h.probability >= 0.3
    ]


@pytest.mark.parametrize("score", SCORES)
def test_one_to_one_keeps_known_pairs_and_gives_no_target_twice(languages, score):
    hits = languages.match("ko", one_to_one=True, score=score)
    assert len({hit.query for hit in hits}) == len({hit.target for hit in hits}) == len(hits)
    assert {(hit.query, hit.target) for hit in hits if hit.known} == set(pairs())


def test_one_to_one_leaves_a_document_alone_when_its_partner_is_filtered_out(languages):
    hits = languages.match("ko", one_to_one=True, filters=["subject=music"])
    assert 6 <= len(hits) <= 10 and {hit.fields["subject"] for hit in hits} == {"music"}


@pytest.mark.parametrize("rerank", ["walk", "graph"])
@pytest.mark.parametrize("score", SCORES)
def test_reranked_hits_are_in_order_and_the_same_for_search_and_match(languages, rerank, score):
    hits = languages.match("ko", rerank=rerank, score=score, k=4)
    scores = np.reshape([hit.score for hit in hits], (60, 4))
    assert np.isfinite(scores).all() and (np.diff(scores) <= 0).all()
    assert list(languages.search("ko", id=hits[8].query, rerank=rerank, score=score, k=4)) == hits[8:12]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"source": "fr", "text": "x"}, "no source 'fr'. It has: ko, en"),
        ({"to": "ko", "text": "x"}, "another source"),
        ({"id": "ko-0"}, "no document with the id 'ko-0'"),
        ({}, "either the id"),
        ({"text": "x", "k": 10_001}, "between 1 and 10,000"),
        ({"text": "x" * 1_000_001}, "limit of 1,000,000"),
        ({"text": float("nan")}, "must be a text"),
        ({"text": "caf\udce9"}, "not valid Unicode"),
        ({"text": "x", "score": "best"}, "no score 'best'"),
        ({"text": "x", "same": "subject"}, "Search by --id"),
        ({"text": "x", "score": "blda", "min_probability": 0.5}, "no probability"),
    ],
)
def test_a_mistake_is_named(languages, arguments, cause):
    with pytest.raises(InputError, match=cause):
        languages.search(**{"source": "ko", **arguments})


@pytest.mark.parametrize("source", ["papers", "patents"])
def test_stored_shortlists_give_what_a_scan_gives(jargon, source):
    scanned = [hit for hit in jargon.match(source, k=40) if hit.rank <= 10]
    assert list(jargon.match(source, k=10)) == scanned
