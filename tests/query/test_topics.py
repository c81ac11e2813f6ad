import pytest

from cst_query.topics import Topics, pair_to_compare
from tests.examples import cst, cst_rows


def test_every_topic_has_words_in_each_source(languages):
    topics = cst_rows("topics", languages.path, "--words", 3)
    assert [row["topic"] for row in topics] == list(range(len(topics)))
    assert all(len(row["ko"].split()) == len(row["en"].split()) == 3 for row in topics)
    assert sum(row["share"] for row in topics) == pytest.approx(1, abs=1e-3)


def test_groups_about_different_things_lead_with_different_topics(languages):
    topics = Topics(languages.searcher.snapshot)
    groups = topics.groups("subject")
    assert [group.documents for group in groups] == [20] * 6
    assert len({topics.leading(group)[0].number for group in groups}) == 6


def test_two_groups_share_a_topic_as_far_as_the_lesser_has_it(jargon):
    topics = Topics(jargon.searcher.snapshot)
    first, second = pair_to_compare(topics.groups("company"))
    best = topics.leading(first & second)[0]
    assert best.share == pytest.approx(max(map(min, first.mix, second.mix)), abs=1e-6)
    rows = cst_rows("topics", jargon.path, "--by", "company", "--between", first.name, second.name)
    assert {row["group"] for row in rows} == {first.name, second.name, f"{first.name} & {second.name}"}


def test_an_unknown_field_is_refused_with_those_there_are(languages):
    assert "subject, year" in cst("topics", languages.path, "--by", "colour", status=2).stderr
