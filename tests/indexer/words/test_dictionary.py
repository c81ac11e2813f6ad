import numpy as np
import pytest

from cst_indexer.words import Dictionary, learn_dictionary, split_words
from cst_indexer.words.splitting import Words

COMMON = "我们 喜欢 音乐 学生 老师 今天 问题 方法 可以 使用 需要 时间 世界 国家 工作 生活 的 的 的 是"


@pytest.fixture(scope="module")
def texts():
    """Random sentences, some with a word that ICU lacks."""
    rng = np.random.default_rng(0)
    own = ["数组", "闭包", "定时器", "服务器", "", "", "", ""] * 40
    return ["".join([*rng.choice(COMMON.split(), 8), word, *rng.choice(COMMON.split(), 8)]) for word in own]


@pytest.fixture(scope="module")
def dictionary(texts):
    return learn_dictionary(texts)


@pytest.mark.parametrize("word", ["数组", "闭包", "定时器", "數組", "定時器"])
def test_a_collections_own_word_is_whole_in_either_script_typed_or_in_a_sentence(dictionary, word):
    assert split_words(word) != [word]
    assert split_words(word, dictionary) == [word]
    assert split_words(f"我们的{word}是问题", dictionary) == ["我们", "的", word, "是", "问题"]


def test_words_that_the_collection_lacks_are_split_as_without_it(dictionary):
    text = "金閣寺の歴史を読む 中华人民共和国 𠮷野家 ภาษาไทย"
    assert split_words(text, dictionary) == split_words(text)


def test_a_learned_word_has_the_word_within_it_as_a_part(dictionary):
    words = Words.of(["服务器"], dictionary)
    assert (words.texts(), words.parts().texts()) == (["服务器 "], ["服务 "])


def test_it_is_two_arrays_that_are_alike_every_time(texts, dictionary, tmp_path):
    for name, array in vars(learn_dictionary(texts)).items():
        assert np.array_equal(array, getattr(dictionary, name))
        np.save(tmp_path / name, array)
    mapped = Dictionary(**{file.stem: np.load(file, mmap_mode="r") for file in tmp_path.iterdir()})
    assert split_words("定时器", mapped) == ["定时器"]


@pytest.mark.parametrize("texts", [[], ["", "plain words", "ภาษาไทย"], ['<a title="数组">']])
def test_without_han_characters_there_is_none(texts):
    assert learn_dictionary(texts) is None
