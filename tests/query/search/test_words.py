"""Spellings that must find each other. The words stand deep in model-written texts, and in no title."""

import numpy as np
import pytest

import cst_search
from cst_indexer.words.speller import Speller, nearest
from tests.examples import documents

FOUND = [
    ("juarez", "Juárez"),
    ("duong", "đường"),
    ("Schlueter", "Schlüter"),
    ("istanbul", "İstanbul"),
    ("IŞIK", "ışık"),
    ("系统", "系統"),
    ("４７１１", "4711"),
    ("۱۹۸۴", "١٩٨٤"),
    ("كتابي", "کتابی"),
    ("елка", "ёлка"),
    ("hedphones", "headphones"),
    ("LCSMX100", "LCS-MX100"),
    ("Netzgerät", "Laborstromnetzgerät"),
    ("ingenieros técnicos", "ingeniero técnico"),
    ("user name", "getUserName"),
    ("数组", "这个方法返回一个新的数组并且不改变原来的内容"),
    ("闭包", "函数和它的环境组成闭包因此可以访问外部变量"),
    ("定时器", "调用之后定时器会在指定的毫秒数以后执行"),
]
RIVALS = [
    ["résumé", "resume"],
    ["Müller", "Mueller", "Muller"],
    ["網絡", "网络"],
    ["C# developer", "C developer", "C++ developer"],
]
TABLE, SCARF = "a strong oak table", "<table><tr><td><strong>a woollen scarf</strong></td></tr></table>"
PLANTED = [*(held for _, held in FOUND), *(word for words in RIVALS for word in words), TABLE, SCARF]

_OPENING = "This entry was kept for the records of the office and nothing more is said of it here. " * 12


@pytest.fixture(scope="module", params=["trained", "updated", "merged", "too rare"])
def index(request, tmp_path_factory):
    """The planted words are trained on, come with one update or with two, or do not fit the vocabulary."""
    path, english = tmp_path_factory.mktemp("words"), documents("en")
    notes = [{"id": f"note-{row['id']}", "text": row["text"][:120]} for row in english]
    known = [(note["id"], row["id"]) for note, row in zip(notes[:40], english, strict=False)]
    planted = [{"id": held, "title": "Entry", "text": f"{_OPENING}{held} and so on."} for held in PLANTED]
    sources = {"notes": notes, "pages": english + planted}
    if request.param in ("trained", "too rare"):
        with pytest.MonkeyPatch.context() as patch:
            if request.param == "too rare":
                patch.setattr("cst_indexer.words.vocabulary.MOST_TERMS", 300)
            return cst_search.build(sources, known, path=path)
    cst_search.build(sources | {"pages": english}, known, path=path)
    if request.param == "merged":
        cst_search.update(path, sources | {"pages": english + planted[::2]}, known)
    cst_search.update(path, sources, known)
    return cst_search.open(path)


def best(index, text, k=1):
    return [hit.target for hit in index.search("notes", text=text, k=k)]


@pytest.mark.parametrize(("typed", "held"), FOUND, ids=[typed for typed, _ in FOUND])
def test_a_word_is_found_by_another_spelling(index, typed, held):
    assert best(index, typed) == [held]


@pytest.mark.parametrize("words", RIVALS, ids=lambda words: words[0])
def test_the_exact_spelling_comes_first_and_the_others_next(index, words):
    for word in words:
        first, *others = best(index, word, len(words))
        assert first == word and words[0] in [first, *others]


def test_markup_is_no_word(index):
    assert best(index, "strong table") == [TABLE]


def test_a_word_that_several_segments_hold_is_one_spelling():
    speller = Speller.of(dict(enumerate(["headphone", "headphones", "headphoned", "earphones"])))
    once, often = (nearest([speller] * times, ["hedphones"], np.array([False])) for times in (1, 12))
    assert sorted(once.rows[0]) == sorted(often.rows[0]) and once.rows.max() >= 0
