import unicodedata

import pytest

from cst_core.ranking import records as views
from cst_indexer.words.splitting import text_of
from cst_indexer.words.views import VIEWS, Texts


def terms(text, title=""):
    texts = Texts([title], [text], {}, (), None)
    return {
        view: [
            text_of(spans.characters[start:end]) for start, end in zip(spans.starts, spans.ends, strict=True)
        ]
        for view, spans in zip(VIEWS, map(texts.view, VIEWS), strict=True)
    }


def test_a_title_is_the_first_line_of_the_text():
    assert terms("A temple in Kyoto.", title="Golden Pavilion") == terms(
        "Golden Pavilion\nA temple in Kyoto."
    )
    assert terms("Golden Pavilion\nA temple in Kyoto.")[views.TITLE] == ["golden", "pavilion"]


@pytest.mark.parametrize(
    "text", ["서울은 대한민국의 수도이다. " * 40, "Hà Nội là thủ đô của Việt Nam. " * 40]
)
def test_composed_and_decomposed_text_have_the_same_terms(text):
    assert terms(unicodedata.normalize("NFD", text)) == terms(text)


def test_punctuation_does_not_change_a_spelling():
    assert terms("Sony LCS-MX100")[views.TITLE_SPELLING] == terms("SONY LCSMX100")[views.TITLE_SPELLING]


def test_a_name_sounds_alike_in_another_script():
    assert terms("베를린")[views.TITLE_SOUND] == terms("Berlin")[views.TITLE_SOUND] != []


def test_a_text_without_letters_has_no_term():
    assert not any(terms("!!! …").values())
