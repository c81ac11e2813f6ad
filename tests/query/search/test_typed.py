"""What typed words are ranked by. The collections are generated, so that only one cause can explain a hit."""

import numpy as np
import pytest

import cst_search

SYLLABLES = {"か": "po", "す": "ni", "て": "wa", "ぬ": "ru", "ほ": "ke", "み": "so", "よ": "ga", "れ": "bi"}


def invented(count, letters, seed):
    return ["".join(word) for word in np.random.default_rng(seed).choice([*letters], (count, 6))]


def build(path, ours, theirs, linked):
    sources = {
        name: [{"id": f"{name}{number}"} | row for number, row in enumerate(rows)]
        for name, rows in (("a", ours), ("b", theirs))
    }
    return cst_search.build(sources, [(f"a{n}", f"b{n}") for n in range(linked)], path=path, topics=2)


def best(index, text):
    return index.search("a", text=text, k=1)[0].target


def test_sentences_teach_what_their_documents_leave_open(tmp_path):
    """Two rare words always share a document, and never a sentence."""
    rng, words = np.random.default_rng(0), (invented(140, "абвгдежз", 1), invented(140, "klmnopqr", 2))
    documents = [[rng.choice(100, 4).tolist() for _ in range(5)] for _ in range(400)]
    for number, sentences in enumerate(documents[:60]):
        first, second = rng.permutation(5)[:2]
        sentences[first].append(100 + number % 20)
        sentences[second].append(120 + number % 20)
    documents += [[[rare, *rng.choice(100, 3)]] for rare in range(100, 140)]
    ours, theirs = (
        [{"text": ". ".join(" ".join(side[n] for n in sentence) for sentence in each)} for each in documents]
        for side in words
    )
    index = build(tmp_path, ours[:400], theirs, 400)
    for rare in range(100, 140):
        hits = index.search("a", text=words[0][rare], k=440)
        assert next(hit.target for hit in hits if int(hit.target[1:]) >= 400) == f"b{300 + rare}"


def test_a_name_that_no_link_shows_is_found_by_its_characters(tmp_path):
    """The readings are invented, so no romanisation knows them."""
    rng = np.random.default_rng(0)
    names = [*dict.fromkeys("".join(sorted(rng.choice([*SYLLABLES], 3, False))) for _ in range(900))]
    ours = [{"title": name, "text": "記事"} for name in names[:-10]]
    theirs = [{"title": "".join(map(SYLLABLES.get, name)), "text": "an article"} for name in names]
    index = build(tmp_path, ours, theirs, len(ours))
    assert [best(index, name) for name in names[-10:]] == [f"b{n}" for n in range(len(ours), len(names))]
    terms = index.explain("a", target=f"b{len(ours)}", text=names[-10]).terms
    assert "typed characters" in [term.name for term in terms]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    rng, words = np.random.default_rng(0), invented(300, "klmnopqr", 0)
    common = [{"text": " ".join(rng.choice(words, 30))} for _ in range(60)]
    special = [
        {"title": "Timers in workers and other hosts", "text": "How to wait."},
        {"title": "Timers", "text": "How to wait in workers and other hosts."},
        {"text": "A closure keeps its scope."},
        {"text": "A closure keeps its scope."},
    ]
    citing = [row | {"links": ["b63"] * (number < 20)} for number, row in enumerate(common)]
    return build(tmp_path_factory.mktemp("pages"), common, citing + special, 60)


def test_the_title_that_the_words_name_in_full_comes_first(pages):
    assert best(pages, "timers") == "b61"


def test_of_two_equal_pages_the_one_that_others_link_to_comes_first(pages):
    assert best(pages, "closure") == "b63"
