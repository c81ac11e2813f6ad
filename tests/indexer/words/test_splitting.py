import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cst_indexer.words import learn_dictionary, split_words
from cst_indexer.words.splitting import Words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("金閣寺の歴史", "金閣寺 の 歴史"),
        ("我们喜欢音乐", "我们 喜欢 音乐"),
        ("ภาษาไทยง่าย", "ภาษา ไทย ง่าย"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("كِتَاب كتـــاب שָׁלוֹם", "كتاب كتاب שלום"),
        ("NASA의 1847년", "nasa 의 1847 년"),
        ("HTML5, ＨＴＭＬ５!", "html5 html5"),
        ("Vie\u0323\u0302t Straße co\u00adoperate", "việt strasse cooperate"),
        ("😀東京とParisの歴史", "東京 と paris の 歴史"),
        ("!!! \ud800", ""),
        ("น้ำทำงาน", "น้ำ ทำงาน"),
        ("İstanbul İSTANBUL i\u0307stanbul ışık", "istanbul istanbul istanbul ışık"),
        ("ΟΔΟΣ οδος", "οδοσ οδοσ"),
        ("٢٠٢٤ ۲۰۲۴ २०२४ ปี๒๕๖๗", "2024 2024 2024 ปี 2567"),
        ("C, C#, C++11, F♯ a#b a+b page#2 Sony™", "c c# c++ 11 f# a b a b page 2 sony"),
        ("我们喜欢C#音乐", "我们 喜欢 c# 音乐"),
        ("我們喜歡音樂", "我們 喜歡 音樂"),
    ],
)
def test_any_script_gives_whole_normal_words(text, words):
    assert split_words(text) == words.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<table><tr><td><STRONG>Silk</strong> scarf</td></tr></table>", "silk scarf"),
        ("<table><tr><td>cut off", "cut off"),
        ('one<br>two <br/> <img src="a.png" alt="b"> <p>three', "one two three"),
        ("<style>p {color: red}</style><script>if (a < b) c()</script><!-- <b>old</b> -->new", "new"),
        ("caf&eacute;&nbsp;&#233;t&#xE9; R&D ?a&copy=1 &lt;table&gt;", "café été r d a copy 1 table"),
        ("a < b, and a<b or c>d", "a b and a b or c d"),
        ("the <table> and <p> elements, <b>List<String> x</b>", "the table and p elements list string x"),
        ("<br>", "br"),
    ],
)
def test_markup_is_no_word_but_prose_about_it_is(text, words):
    assert split_words(text) == words.split()


@pytest.mark.parametrize("opening", ["<!-- a ", "<script> a ", "<a "])
def test_markup_that_never_ends_loses_no_text(opening):
    assert split_words(opening * 100_000).count("a") == 100_000


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("getUserName", "get user name"),
        ("XMLHttpRequest URLs iPhone", "xml http request phone"),
        ("a case, the LCS-MX100.", "mx 100 lcsmx100"),
        ("型号LCS-100的", "lcs100"),
        ("010-107/B", "010107 107b 010107b"),
        ("well-known and/or 1.5 2 - 3 C++", ""),
        ("aB3" * 20, ""),
    ],
)
def test_parts_are_what_other_writers_separate_or_join(text, parts):
    assert [words.split() for words in Words.of(["A-", text, "1"]).parts().texts()] == [[], parts.split(), []]


@settings(deadline=None, derandomize=True)
@given(st.lists(st.text("aBeC1#+-. <>&;\0\xad\u0301数组𠮷のカーก\u0e34한ß") | st.text(), max_size=4))
def test_a_text_has_the_same_words_alone_and_in_a_batch(texts):
    dictionary = learn_dictionary(["数组", *texts])
    batch, alone = Words.of(texts, dictionary), [Words.of([text], dictionary) for text in texts]
    for view in (lambda words: words, Words.parts, Words.folded):
        assert view(batch).texts() == [view(words).texts()[0] for words in alone]
        assert len("".join(view(batch).texts()).split()) == len(view(batch).starts) - 1
