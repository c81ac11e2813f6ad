import re

import pytest

from cst_indexer.reading import read_links
from tests.browser import fits_its_window, visiting
from tests.query.scripts import HOSTILE, document_id
from tests.query.serving.running import serving

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return tmp_path_factory.mktemp("labels") / "labels.csv"


@pytest.fixture(scope="module")
def url(three_scripts, labels):
    with serving(three_scripts.path, "--labels", labels) as client:
        yield str(client.base_url)


def expect_hits(page, hits):
    assert hits
    expect(page.locator(".hit .content .origin > bdi")).to_have_text([hit.target for hit in hits])


def test_typing_filtering_and_switching(browser, url, three_scripts):
    with visiting(browser, url) as page:
        page.fill("#query", "قمر شمس")
        unfiltered = three_scripts.search("ar", to="zh", text="قمر شمس")
        expect_hits(page, unfiltered)

        page.click("text=Add a filter")
        page.get_by_label("Value").fill("<b>food</b>")
        page.click("text=Apply")
        expect_hits(page, three_scripts.search("ar", to="zh", text="قمر شمس", filters=["kind=<b>food</b>"]))
        page.get_by_role("button", name="kind=<b>food</b>").click()
        expect_hits(page, unfiltered)
        page.go_back()
        expect(page.locator("#filters button")).to_have_count(1)

        page.click("#swap")
        page.fill("#query", "咖啡和牛奶")
        expect_hits(page, three_scripts.search("zh", to="ar", text="咖啡和牛奶"))
        expect(page.locator(".hit [lang=ar]").first).to_have_attribute("dir", "rtl")
        page.click("text=Show more")
        expect(page.locator(".hit")).to_have_count(20)


@pytest.mark.parametrize("width", [1280, 360])
def test_an_explanation_marks_words_and_hostile_text_stays_text(browser, url, width):
    with visiting(browser, url, width) as page:
        page.select_option("#direction", index=3)
        page.fill("#query", f"{HOSTILE} Moon, SUN and comet")
        page.locator(".hit").first.get_by_text("Why?").click()
        expect(page.locator(".document.query")).to_contain_text(HOSTILE)
        expect(page.locator(".document.target h4")).to_contain_text(HOSTILE)
        assert "SUN" in " ".join(page.locator(".document.query mark").all_inner_texts())
        assert "شمس" in " ".join(page.locator(".document.target mark").all_inner_texts())
        assert page.locator("main script, img").count() == 0 and fits_its_window(page)


def test_labels_reach_the_file_and_outlast_a_reload(browser, url, three_scripts, labels):
    with visiting(browser, url) as page:
        page.locator(".starters a").first.click()
        hits = three_scripts.search("ar", to="zh", id=document_id("ar", 0))
        expect_hits(page, hits)
        for position, name in ((0, "✕ No match"), (0, "✓ Match"), (1, "✕ No match")):
            button = page.locator(".hit").nth(position).get_by_text(name)
            button.click()
            expect(button).to_have_attribute("aria-pressed", "true")
        page.reload()
        expect(page.locator(".hit [aria-pressed=true]")).to_have_text(["✓ Match", "✕ No match"])
        page.click("text=Next without a match")
        expect(page.locator("#query")).to_have_value(document_id("ar", 1))
        page.click(".brand")
        expect(page.locator(".starters a").first).to_have_attribute("href", re.compile("%3C01%3E"))

    sources = three_scripts.searcher.snapshot.sources
    (links,) = read_links([labels], {each.name: each.table["id"].combine_chunks() for each in sources}).links
    assert links.matches.tolist() == [[0, sources[1].row_of(hits[0].target)]]
    assert links.non_matches.tolist() == [[0, sources[1].row_of(hits[1].target)]]


def test_mistakes_are_explained(browser, url):
    with visiting(browser, url) as page:
        page.fill("#query", "!!!")
        expect(page.locator("#results")).to_contain_text("No hits: the text has no word")
        page.click("#by-id")
        page.fill("#query", HOSTILE)
        page.press("#query", "Enter")
        expect(page.get_by_role("alert")).to_contain_text("ar has no document with the id '<img")
