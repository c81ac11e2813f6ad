import pytest

from cst_indexer.words import split_words
from tests.examples import documents, pairs


@pytest.mark.parametrize("score", ["combined", "cst", "blda"])
def test_the_terms_add_up_to_the_score_of_the_hit(languages, score):
    query = documents("ko")[0]["id"]
    for hit in languages.search("ko", id=query, k=60, score=score)[::12]:
        explanation = languages.explain("ko", query, hit.target, score=score)
        assert sum(term.contribution for term in explanation.terms) == pytest.approx(hit.score, abs=1e-3)
        assert (explanation.score, explanation.probability) == pytest.approx(
            (hit.score, hit.probability), abs=1e-5
        )


def test_word_pairs_are_whole_words_of_the_two_documents(languages):
    texts = {row["id"]: f"{row['title']} {row['text']}" for row in documents("ko") + documents("en")}
    ko, en = pairs()[0]
    words = languages.explain("ko", ko, en).words
    assert words
    for pair in words:
        assert set(pair.query_word.split()) <= set(split_words(texts[ko]))
        assert set(pair.target_word.split()) <= set(split_words(texts[en]))


def test_a_shared_topic_is_the_one_that_topics_lists_under_its_number(languages):
    shared = languages.explain("ko", *pairs()[0]).topics[0]
    listed = languages.topics(words=len(shared.query_words))[shared.number]
    assert listed.words == {"ko": shared.query_words, "en": shared.target_words}
