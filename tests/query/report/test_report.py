import copy
import html
from dataclasses import replace

import numpy as np
import pytest

import cst_search
from cst_core.metrics import Curve
from cst_core.ranking.model import Heldout, Quality
from cst_core.workers import ONE_THREAD
from cst_indexer.stores.spaces import folder_store
from cst_query.report import write_report
from cst_query.report.charts import convergence
from cst_query.report.quality import DirectionQuality, OperatingPoint
from cst_query.report.samples import worst_errors
from cst_query.search.searcher import Searcher
from tests.browser import fits_its_window, visiting
from tests.examples import LANGUAGES, cst, cst_rows, documents, pairs, write_documents
from tests.query.scripts import HOSTILE


def report(index, folder, *options):
    cst("report", index.path, "-o", folder / "report.html", *options)
    return folder / "report.html"


def test_the_report_agrees_with_the_terminal(browser, languages, tmp_path):
    heldout = languages.searcher.snapshot.model.pairs[0].heldout[0]
    with visiting(browser, report(languages, tmp_path).as_uri()) as page:
        figures = page.locator(".versus").nth(1).locator(".number").all_inner_texts()
        assert figures == [f"{heldout.combined.map:.3f}", f"{heldout.keywords.map:.3f}"]
        for topic in cst_rows("topics", languages.path):
            words = page.locator(f"#all-topics [data-topic='{topic['topic']}'] .words").all_text_contents()
            assert [each.strip() for each in words] == [topic["ko"], topic["en"]]
        assert page.inner_text("#groups h2") == "Groups by subject"
        assert page.locator("#matches .pair").count() == 6
        assert page.locator("#matches .query mark").count() and page.locator("#matches .target mark").count()
        assert page.locator("#convergence polyline").count() == 2


@pytest.mark.parametrize("width", [1280, 360])
def test_three_scripts_with_hostile_titles(browser, three_scripts, tmp_path, width):
    with visiting(browser, report(three_scripts, tmp_path, "--by", "kind").as_uri(), width) as page:
        assert page.locator("main script, img").count() == 0
        assert all(title.startswith(HOSTILE) for title in page.locator(".document h4").all_inner_texts())
        assert "<b>food</b>" in page.inner_text(".heat")
        assert page.locator("#quality article").count() == 6
        directions = page.locator(".document > div").evaluate_all("all => all.map(e => e.lang + ' ' + e.dir)")
        assert set(directions) == {"ar rtl", "zh ltr", "en ltr"}
        assert fits_its_window(page)


def test_without_links_there_are_matches_and_no_quality_figures(tmp_path):
    ours = documents("en")
    theirs = [row | {"id": f"copy-{row['id']}"} for row in ours]
    write_report(
        cst_search.build({"a": ours, "b": theirs}, path=tmp_path / "index").searcher, tmp_path / "r.html"
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "too few links are known" in page and 'class="versus"' not in page
    assert page.count('class="pair"') == 6


def test_figures_that_say_nothing_of_new_queries_are_withheld_with_the_reason(languages, tmp_path):
    snapshot = languages.searcher.snapshot
    (pair,) = snapshot.model.pairs
    doubted = replace(pair, heldout=tuple(replace(each, caveat="the links are odd") for each in pair.heldout))
    snapshot = replace(snapshot, model=replace(snapshot.model, pairs=(doubted,)))
    write_report(Searcher(snapshot, folder_store, ONE_THREAD), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.count("not given, as the links are odd") == 2
    assert not any(part in page for part in ('class="versus"', 'class="thresholds"', "Worst errors"))


def test_the_surest_errors_are_shown_until_their_documents_are_deleted(tmp_path):
    ours, theirs = map(list, zip(*pairs(), strict=True))
    theirs[:20] = theirs[1:20] + theirs[:1]  # wrong links, which no ranking should find
    links, korean = tmp_path / "links.tsv", write_documents(tmp_path / "ko.jsonl", documents("ko"))
    links.write_text("".join(f"{a}\t{b}\n" for a, b in zip(ours, theirs, strict=True)))
    index = cst_search.build([korean, LANGUAGES / "en.jsonl"], links, path=tmp_path / "index")
    sides = index.searcher.snapshot.model.pairs[0].heldout
    wrong = np.concatenate([heldout.probabilities[~heldout.right] for heldout in sides])
    errors, partners = worst_errors(index.searcher), dict(zip(ours + theirs, theirs + ours, strict=True))
    assert [error.probability for error in errors] == sorted(wrong, reverse=True)[:6]
    for error in errors:
        assert (
            [each.id for each in error.partners] == [partners[error.pair.query.id]] != [error.pair.target.id]
        )

    deleted = max(errors[0].pair.query.id, errors[0].pair.target.id)  # the Korean one
    page = html.unescape(report(index, tmp_path).read_text("utf-8"))
    assert deleted in page and "".join(part.text for part in errors[0].partners[0].text) in page
    write_documents(korean, [row for row in documents("ko") if row["id"] != deleted])
    cst("update", index.path)
    page = report(index, tmp_path).read_text("utf-8")
    assert "Worst errors" in page and deleted not in page.partition("Worst errors")[2]


def test_thresholds_judge_each_best_hit():
    probabilities, right = np.array([0.95, 0.8, 0.6, 0.3], np.float32), np.array([True, False, True, True])
    rows, quality = np.arange(4), Quality(0, 0, 0)
    direction = DirectionQuality("a", "b", Heldout(quality, quality, rows, rows, probabilities, right, ""))
    assert [(point.threshold, point.kept.recall) for point in direction.operating_points] == [
        (0.94, 0.25)
    ] * 3
    lines = direction.threshold_chart.lines
    assert lines["precision"][0] == lines["recall"][0] == (0, 0.75)
    assert lines["precision"][-1] == pytest.approx((0.95, 1))


def test_a_threshold_as_printed_gives_its_precision():
    scores = np.linspace(0.9999, 0.5, 1000, dtype=np.float32)
    right = np.random.default_rng(0).random(1000) < scores
    curve = Curve.of(scores, right, 1000)
    for precision in 0.9, 0.95, 0.99:
        point = OperatingPoint.of(curve, precision)
        kept = right[scores >= float(f"{point.threshold:g}")]
        assert kept.mean() >= precision and kept.sum() / 1000 == point.kept.recall
    assert OperatingPoint.of(Curve.of(scores, np.zeros(1000, bool), 1000), 0.9).threshold is None


def test_the_notes_of_indexing_are_repeated(jargon, tmp_path):
    snapshot = copy.copy(jargon.searcher.snapshot)
    object.__setattr__(snapshot, "notes", ("3 links name <unknown> ids.",))
    write_report(replace(jargon.searcher, snapshot=snapshot), tmp_path / "r.html")
    assert "<li>3 links name &lt;unknown&gt; ids.</li>" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("history", [[-7.0], [-7.0, -7.0], np.linspace(-9, -7, 5000).tolist()])
def test_any_history_fits_its_chart(history):
    points = np.array(convergence("BLDA", "sweep", history).lines["objective"])
    assert 1 <= len(points) <= 200 and points.min() >= -1e-9 and points.max() <= 1 + 1e-9


def test_groups_follow_the_field_that_is_named(jargon, tmp_path):
    page = html.unescape(report(jargon, tmp_path, "--by", "company").read_text("utf-8"))
    assert "Most alike" in page and "Voltmarrow" in page


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("papers.csv", [], "End its name in .html"), ("new.html", ["--by", "colour"], "company, subject")],
)
def test_a_mistake_overwrites_nothing(jargon, tmp_path, name, options, message):
    (tmp_path / "papers.csv").write_text("kept")
    assert message in cst("report", jargon.path, "-o", tmp_path / name, *options, status=2).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"]
