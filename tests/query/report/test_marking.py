import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cst_indexer.words import split_words
from cst_query.report.marking import marked


def bracketed(text, *typed, length=1000):
    phrases = {" ".join(split_words(phrase)): number for number, phrase in enumerate(typed)}
    return "".join(text if mark is None else f"[{text}]" for text, mark in marked(text, phrases, length))


@pytest.mark.parametrize(
    ("text", "phrase", "expected"),
    [
        ("A cat, a CAT, a catalogue", "cat", "A [cat], a [CAT], a catalogue"),
        ("Die ﬁne Straße ist ＢＲＥＩＴ.", "breit", "Die ﬁne Straße ist [ＢＲＥＩＴ]."),
        ("Die Straße", "STRASSE", "Die [Straße]"),
        ("un cafe\u0301 noir", "café", "un [cafe\u0301] noir"),
        ("a co\u00adoperative farm", "cooperative", "a [co\u00adoperative] farm"),
        ("Real-estate law, real law", "real estate", "[Real-estate] law, real law"),
        ("金閣寺の歴史は長い。", "歴史", "金閣寺の[歴史]は長い。"),
        ("ｶﾞｽの料金", "ガス", "[ｶﾞｽ]の料金"),
        ("😀 我们喝咖啡。", "咖啡", "😀 我们喝[咖啡]。"),
        ("HTML5는 표준", "html5", "[HTML5]는 표준"),
        (unicodedata.normalize("NFD", "실내 수영"), "수영", unicodedata.normalize("NFD", "실내 [수영]")),
        ("هذا نَهْر كبير", "نَهْر", "هذا [نَهْر] كبير"),
        ("यह हिन्दी है", "हिन्दी", "यह [हिन्दी] है"),
        ("ฉันดื่มน้ำทุกวัน", "น้ำ", "ฉันดื่ม[น้ำ]ทุกวัน"),
    ],
)
def test_a_word_is_marked_as_it_was_written(text, phrase, expected):
    assert bracketed(text, phrase) == expected


def test_of_overlapping_phrases_the_first_wins():
    assert bracketed("nurse training in care", "training", "nurse training") == "nurse [training] in care"


def test_a_long_text_is_cut_to_where_its_marks_are():
    text = "filler " * 300 + "red green blue " + "filler " * 300
    excerpt = bracketed(text, "red", "green", "blue", length=100)
    assert excerpt.startswith("… ") and excerpt.endswith("filler …")
    assert "[red] [green] [blue]" in excerpt and len(excerpt) < 120
    assert bracketed(text, length=20) == "filler filler filler …"
    assert bracketed("河流" * 100, length=20) == "河流" * 5 + " …"


@settings(deadline=None, derandomize=True)
@given(st.text())
def test_marking_loses_and_adds_nothing(text):
    pieces = marked(text, dict.fromkeys(split_words(text), 0), 2 * len(text))
    assert "".join(piece.text for piece in pieces) == text
