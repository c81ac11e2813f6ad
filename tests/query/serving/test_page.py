import re
import shutil

import pytest

from cst_indexer.reading import read_links
from tests.browser import fits_its_window, visiting
from tests.contract.servers import ENGINES, new_alias
from tests.examples import cst
from tests.query.scripts import HOSTILE, document_id
from tests.query.serving.running import serving, wait_until

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return tmp_path_factory.mktemp("labels") / "labels.csv"


@pytest.fixture(scope="module")
def url(three_scripts, labels):
    with serving(three_scripts.path, "--labels", labels) as client:
        yield str(client.base_url)


@pytest.fixture(autouse=True)
def no_labels_yet(labels):
    labels.unlink(missing_ok=True)


def open_first_document(page):
    page.locator(".starters a").first.click()
    return page.locator(".hit").first


def hold(page, path):
    """The requests to this path, which wait on their way until the test lets them go on."""
    held = []
    page.route(f"**/{path}", lambda route: held.append(route))
    return held


def release(page, held, number):
    wait_until(lambda: page.wait_for_timeout(1) or len(held) > number)
    with page.expect_response(lambda response: response.request == held[number].request):
        held[number].continue_()


def saved(labels):
    return [row.rpartition(",")[2] for row in labels.read_text("utf-8").splitlines()[1:]]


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
            expect(page.locator(".saving").nth(position)).to_have_text("Saved")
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
        expect(page.locator("#results")).to_contain_text("No hits: no word of the text")
        page.click("#by-id")
        page.fill("#query", HOSTILE)
        page.press("#query", "Enter")
        expect(page.get_by_role("alert")).to_contain_text("ar has no document with the id '<img")


def test_a_second_click_takes_a_label_back(browser, url, labels):
    with visiting(browser, url) as page:
        hit = open_first_document(page)
        for _ in range(2):
            hit.get_by_text("✓ Match").click()
            expect(hit.locator(".saving")).to_have_text("Saved")
        expect(hit.locator("[aria-pressed=true]")).to_have_count(0)
        page.reload()
        expect(hit.locator("[aria-pressed=false]")).to_have_count(2)
    assert saved(labels) == ["1", "withdrawn"]


def test_the_last_click_wins_when_the_first_arrives_later(browser, url, labels):
    with visiting(browser, url) as page:
        hit, held = open_first_document(page), hold(page, "labels")
        hit.get_by_text("✓ Match").click()
        hit.get_by_text("✕ No match").click()
        expect(hit.locator(".saving")).to_have_text("Saving…")
        release(page, held, 1)
        release(page, held, 0)
        expect(hit.locator("[aria-pressed=true]")).to_have_text("✕ No match")
    assert saved(labels) == ["0"]


def test_a_panel_that_was_closed_before_it_loaded_stays_closed(browser, url):
    with visiting(browser, url) as page:
        hit, held = open_first_document(page), hold(page, "page/explanation")
        hit.get_by_text("Why?").dblclick()
        release(page, held, 0)
        expect(hit.locator(".explanation .document")).to_have_count(2)
        expect(hit.locator(".explanation")).to_be_hidden()


def test_a_reviewed_document_does_not_come_first_again(browser, url):
    with visiting(browser, url) as page:
        hit = open_first_document(page)
        hit.get_by_text("✕ No match").click()
        expect(hit.locator(".saving")).to_have_text("Saved")
        page.click(".brand")
        expect(page.locator(".starters a").first).to_have_attribute("href", re.compile("%3C01%3E"))
        page.click("#by-id")
        page.fill("#query", document_id("ar", 59))
        page.press("#query", "Enter")
        page.click("text=Next without a match")
        expect(page.locator("#query")).to_have_value(document_id("ar", 1))


def test_a_hung_server_gets_a_message_and_an_unsaved_label_says_so(browser, url, labels):
    with visiting(browser, url) as page:
        hit = open_first_document(page)
        expect(hit).to_be_visible()
        page.clock.install()
        hold(page, "labels"), hold(page, "page/hits")
        hit.get_by_text("✓ Match").click()
        page.clock.fast_forward(10_000)
        expect(hit.locator(".saving")).to_have_text("Not saved")
        page.click("text=Next without a match")
        page.clock.fast_forward(10_000)
        expect(page.locator("#problem")).to_contain_text("has not answered in 10 seconds")
        expect(page.locator("#unsaved")).to_contain_text("1 label is not saved")
        page.route("**/labels", lambda route: route.continue_())
        with page.expect_response("**/labels"):
            page.click("text=Try again")
        expect(page.locator("#unsaved")).to_be_hidden()
    assert saved(labels) == ["1"]


def test_show_more_keeps_the_panel_and_the_focus_and_is_announced(browser, url, three_scripts):
    with visiting(browser, url) as page:
        hit = open_first_document(page)
        expect(page.get_by_role("status")).to_have_text("10 hits in zh.")
        hit.get_by_text("Why?").click()
        page.get_by_text("Show more").focus()
        for count in range(20, 61, 10):
            page.keyboard.press("Enter")
            expect(page.get_by_role("status")).to_have_text(f"{count} hits in zh.")
            expect(page.get_by_text("Show more")).to_be_focused()
        expect_hits(page, three_scripts.search("ar", to="zh", id=document_id("ar", 0), k=60))
        page.keyboard.press("Enter")
        expect(page.locator(".hit").last).to_be_focused()
        expect(hit.locator(".explanation")).to_be_visible()


@pytest.mark.parametrize(
    ("content", "message"),
    [("ar,zh,en,label\n1,2,,yse\n", "'yse' is not a label"), ("x,y\n1,2\n", "cannot be")],
)
def test_a_mistake_in_the_labels_file_is_shown_and_stops_no_search(browser, url, labels, content, message):
    labels.write_text(content)
    with visiting(browser, url) as page:
        expect(open_first_document(page)).to_be_visible()
        expect(page.locator("#labels-problem")).to_contain_text(message)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_page_through_a_search_server(browser, languages, tmp_path, engine):
    index, labels = shutil.copytree(languages.path, tmp_path / "index"), tmp_path / "labels.csv"
    with new_alias(engine) as alias:
        cst("publish", index, *alias.options)
        with (
            serving(index, "--labels", labels, *alias.options) as client,
            visiting(browser, str(client.base_url)) as page,
        ):
            page.fill("#query", "올림픽 경기")
            expect_hits(page, languages.search("ko", text="올림픽 경기"))
            page.goto(f"{client.base_url}/#from=ko&to=en&id=ko-105&filter=year>=2020")
            expect_hits(page, languages.search("ko", id="ko-105", filters=["year>=2020"]))
            hit = page.locator(".hit").first
            hit.get_by_text("Why?").click()
            expect(hit.locator(".explanation mark").first).to_be_visible()
            hit.get_by_text("✓ Match").click()
            expect(hit.locator(".saving")).to_have_text("Saved")

            for name in alias.indices():  # so the hits did come from the server
                alias.ask("DELETE", name)
            page.click("text=Show more")
            expect(page.get_by_role("alert")).to_contain_text("has not been published")
    assert labels.read_text() == "ko,en,label\nko-105,en-661,1\n"
