import pytest

from cst_indexer.words import split_words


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
    ],
)
def test_any_script_gives_whole_normal_words(text, words):
    assert split_words(text) == words.split()
