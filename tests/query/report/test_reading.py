"""What a reader does with the report: look things up, read it on a phone, and print it."""

import numpy as np
import pytest

import cst_search
from cst_query.report.groups import Comparison
from cst_query.topics import Group, Topics, pair_to_compare
from tests.browser import fits_its_window, visiting
from tests.examples import documents, pairs

TEAMS = [f"The Department of Everything That Can Be Known, and of its section number {n}" for n in range(12)]
PAPER_WIDTH = 703  # A4 without its margins


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    sources = {
        name: [row | {"team": TEAMS[number % 12]} for number, row in enumerate(documents(name))]
        for name in ("ko", "en")
    }
    for row in sources["en"][:6]:
        row["text"] += " 河流和山脉"
    return cst_search.build(sources, pairs(), path=tmp_path_factory.mktemp("teams"), topics=20)


@pytest.fixture(scope="module")
def url(index, tmp_path_factory):
    index.report(path := tmp_path_factory.mktemp("report") / "report.html", by="team")
    return path.as_uri()


def listed(page, selector):
    return [
        int(row.get_attribute("data-topic")) for row in page.locator(f"{selector} [data-topic]:visible").all()
    ]


def test_a_word_leads_to_its_topics(browser, index, url):
    topics = index.topics(words=10_000)
    with visiting(browser, url) as page:
        for typed, word in [
            ("Tíger", "tiger"),
            ("호랑", "호랑이"),
            ("河流山脉", "河流"),
        ]:
            page.fill("#word", typed)
            assert word in page.inner_text("#found")
            assert listed(page, "#word-topics")
        page.fill("#word", "tiger")
        best = min(topics, key=lambda topic: topic.words["en"].index("tiger"))
        assert best.number in listed(page, "#word-topics")
        page.fill("#word", "<img src=x>qq")
        assert "no such word" in page.inner_text("#found") and not listed(page, "#word-topics")


def test_the_reader_chooses_two_groups(browser, index, url):
    topics = Topics(index.searcher.snapshot)
    first, second = topics.groups("team")[-2:]  # too small for the table
    with visiting(browser, url) as page:
        page.get_by_label("First group").select_option(index=10)
        page.get_by_label("Second group").select_option(index=11)
        assert {topics.leading(group)[0].number for group in (first, second, first & second)} <= {
            *listed(page, "#compared")
        }
        topic = listed(page, "#compared")[0]
        shown = page.locator(f"#compared [data-topic='{topic}'] .number").all_inner_texts()
        assert [int(each[:-1]) for each in shown] == pytest.approx(
            [100 * first.mix[topic], 100 * second.mix[topic]], abs=0.6
        )


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", PAPER_WIDTH)])
def test_each_group_is_named_beside_its_topics_within_the_page(browser, url, media, width):
    with visiting(browser, url, width) as page:
        page.emulate_media(media=media)
        names = page.locator(".heat td bdi:visible")
        assert len({*names.all_inner_texts()}) == 10
        assert max(names.evaluate_all("all => all.map(name => name.getBoundingClientRect().right)")) <= width
        assert fits_its_window(page)


def test_print_has_every_topic(browser, url):
    with visiting(browser, url) as page:
        assert len(listed(page, "#all-topics")) == 12
        page.emulate_media(media="print")
        assert len(listed(page, "#all-topics")) == 20
        page.emulate_media(media="screen")
        page.get_by_label("Show all 20 topics").check()
        assert len(listed(page, "#all-topics")) == 20


def test_long_names_stay_distinct():
    names = [*TEAMS, *(f"{'x' * 50}{middle}{'x' * 50}" for middle in "ab")]
    short = Comparison("team", [Group(name, 2, np.ones(1)) for name in names], [], None, []).short_names
    assert len({*short.values()}) == len(names) and len(short[TEAMS[0]]) < 50


def test_groups_of_one_document_are_not_most_alike():
    mixes = np.array([[0.9, 0.1], [0.2, 0.8], [0.5, 0.5], [0.5, 0.5]])
    groups = [*map(Group, "abcd", [5, 2, 1, 1], mixes)]
    assert [group.name for group in pair_to_compare(groups)] == ["a", "b"]
    assert pair_to_compare(groups[1:]) is None


def test_one_colour_stands_for_one_pair_of_words(browser, url):
    with visiting(browser, url) as page:
        for card in page.locator("article:has(.chips)").all():
            colours = "all => all.map(each => getComputedStyle(each).backgroundColor)"
            chips = card.locator(".chips li:not(.untinted)").evaluate_all(colours)
            assert chips and len({*chips}) == len(chips)
            assert {*card.locator("mark").evaluate_all(colours)} <= {*chips}
