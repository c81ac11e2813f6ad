import csv
import shutil

import numpy as np
import pytest
from scipy.sparse import csr_array

import cst_search
from cst_query.review import choose, open_hits, write_sheet
from cst_query.search.matching import Matcher
from cst_query.search.options import Options
from cst_query.teaching import _representatives
from tests.examples import JARGON, LANGUAGES, cst, documents, pairs


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill(path, answer):
    rows = [row | {"label": answer(row)} for row in read(path)]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return rows


def test_a_sheet_shows_both_texts_and_the_probability(languages, tmp_path):
    cst("review", languages.path, "-o", tmp_path / "sheet.csv", "-n", 5)
    rows = read(tmp_path / "sheet.csv")
    assert [[*row] for row in rows] == [
        ["ko", "en", "label", "probability", "ko text", "en text", "rank", "weight"]
    ] * 5
    for row in rows:
        hit = next(hit for hit in languages.search("ko", id=row["ko"]) if hit.target == row["en"])
        assert row["label"] == ""
        assert float(row["probability"]) == pytest.approx(hit.probability, abs=1e-3)
        assert row["en text"].startswith(f"{hit.title}: ")


@pytest.mark.parametrize("source", ["papers", "patents"])
def test_a_filled_sheet_is_a_links_file_and_its_pairs_are_not_asked_again(jargon, tmp_path, source):
    sheet, truth = tmp_path / "sheet.csv", set(pairs(JARGON / "heldout.tsv"))
    write_sheet(jargon.searcher, sheet, 30, source)
    rows = fill(sheet, lambda row: int((row["papers"], row["patents"]) in truth))
    sources = [JARGON / "papers.csv", JARGON / "patents.csv"]
    taught = cst_search.build(sources, [JARGON / "links.tsv", sheet], path=tmp_path / "index")

    answered, known = {(row["papers"], row["patents"]) for row in rows}, set(pairs(JARGON / "links.tsv"))
    (links,) = taught.searcher.snapshot.links
    assert answered & truth
    assert (len(links.matches), len(links.non_matches)) == (
        len(known | answered & truth),
        len(answered - truth),
    )
    assert not {row[:2] for row in choose(taught.searcher, 2000).rows()} & (answered | known)


def test_every_third_pair_is_doubtful_and_the_rest_stand_for_all_open_hits(jargon):
    sheet = choose(jargon.searcher, 15)
    hits, chances = open_hits(Matcher(jargon.searcher, Options("papers")))
    assert len({*map(tuple, sheet.pairs)}) == 15 < len(hits)
    assert sheet.weights[::3].tolist() == [1] * 5
    assert sheet.weights.sum() == len({*map(tuple, hits), *map(tuple, sheet.pairs)})
    assert sheet.ranks.max() == len(pairs(JARGON / "links.tsv")) + sheet.weights.sum()
    taught = sheet.probabilities[::3]
    assert (taught * (1 - taught)).mean() > (chances * (1 - chances)).mean()


def test_each_subject_gets_a_question_before_any_gets_two_and_a_linked_one_comes_last():
    subjects = np.array([0] * 5 + [1] * 4 + [2] * 3)
    words = csr_array(np.eye(3, dtype=np.float32)[subjects])
    assert subjects[[*_representatives(np.ones(12), words, words[:0])][:3]].tolist() == [0, 1, 2]
    assert subjects[[*_representatives(np.ones(12), words, words[:1])][:2]].tolist() == [1, 2]


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.tsv", "sheet.jsonl"])
def test_a_blank_sheet_may_be_replaced(languages, tmp_path, name):
    for count in 2, 4:
        cst("review", languages.path, "-o", tmp_path / name, "-n", count)
    assert len((tmp_path / name).read_text("utf-8").splitlines()) == 4 + (not name.endswith("jsonl"))


def test_work_is_never_overwritten(languages, tmp_path):
    sheet, unreadable = tmp_path / "sheet.csv", tmp_path / "broken.jsonl"
    write_sheet(languages.searcher, sheet, 5)
    answers = iter(["", "", "0", "", ""])
    fill(sheet, lambda row: next(answers))
    unreadable.write_text('{"ko": "a", "label": 1')
    shutil.copy(LANGUAGES / "links.tsv", tmp_path)
    for path in sheet, unreadable, tmp_path / "links.tsv":
        before = path.read_bytes()
        assert "would be lost" in cst("review", languages.path, "-o", path, status=2).stderr
        assert path.read_bytes() == before


def test_awkward_names_and_texts_survive_the_round_trip(tmp_path):
    english = [
        row | {"id": f"={row['id']}", "title": "=1+1", "text": row["text"] * 20} for row in documents("en")
    ]
    sources, links = {"label": documents("ko"), "en": english}, [(ko, f"={en}") for ko, en in pairs()]
    sheet = tmp_path / "sheet.csv"
    write_sheet(cst_search.build(sources, links, path=tmp_path / "first").searcher, sheet, 12)
    rows = fill(sheet, lambda row: 1)
    assert all(row["en text"].startswith("'=1+1") and len(row["en text"]) < 1010 for row in rows)
    assert len(cst_search.build(sources, sheet, path=tmp_path / "second").searcher.snapshot.known(0, 1)) == 12


@pytest.mark.parametrize(
    ("name", "count", "message"),
    [("sheet.txt", 5, "read back"), ("sheet.pdf", 5, "format"), ("sheet.csv", 0, "1 to 2,000")],
)
def test_mistakes_are_named(languages, tmp_path, name, count, message):
    assert message in cst("review", languages.path, "-o", tmp_path / name, "-n", count, status=2).stderr
    assert not [*tmp_path.iterdir()]
