import pytest

from cst_indexer.words import fold
from cst_indexer.words.splitting import Words


def folded(texts):
    return Words.of(texts).folded().texts()


@pytest.mark.parametrize(
    "spellings",
    [
        "juarez Juárez",
        "duong đường",
        "schluter Schlüter Schlueter",
        "hauser Häuser Haeuser",
        "isik ışık IŞIK",
        "lodz Łódź",
        "ouvre œuvre oeuvre",
        "系统 系統",
        "历史 歷史 歴史",
        "里 裏 裡",
        "りんご リンゴ ﾘﾝｺﾞ",
        "サーバ サーバー",
        "елка ёлка е\u0308лка",
        "замок за\u0301мок",
        "احمد أحمد",
        "علي على علی",
        "كتاب کتاب",
        "οδοσ οδός ΟΔΟΣ",
        "जरूर ज़रूर",
    ],
)
def test_spellings_that_people_type_alike_are_one(spellings):
    assert len(set(folded(spellings.split()))) == 1


@pytest.mark.parametrize(
    "word", ["한국어", "किताब", "น้ำ", "がっこう", "ぱん", "мой", "bauer", "quelle", "value", "values", "c++"]
)
def test_what_tells_words_apart_is_kept(word):
    assert fold(word) == word


def test_the_one_spelling_is_the_plain_one():
    assert fold("juárez đường 系統 ネコ") == "juarez duong 系统 ねこ"
