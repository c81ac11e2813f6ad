"""Results as files and as data frames."""

import shutil
from functools import partial

import openpyxl
import pandas as pd
import polars as pl
import pytest

import cst_search
from cst_query.output import ResultFile
from cst_query.search.matching import Matcher
from tests.examples import JARGON, cst, cst_rows, pairs

WRITERS = {
    "match {index} --from papers -k 1": "csv",
    "search {index} --from papers --text drone": "xlsx",
    "explain {index} --from papers paper-398 patent-3535": "parquet",
    "topics {index}": "txt",
    "evaluate {index} --links {data}/heldout.tsv": "jsonl",
    "link {index} --from papers --mention drone --context drone": "tsv",
    "review {index} -n 3": "xlsx",
    "report {index}": "html",
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """An index of copies, which a fault may destroy."""
    data = shutil.copytree(JARGON, tmp_path_factory.mktemp("lab") / "data")
    return cst_search.build(
        [data / "papers.csv", data / "patents.csv"], data / "links.tsv", path=data.parent / "lab"
    )


def run(command, lab, output, status=0):
    return cst(
        *command.format(index=lab.path, data=lab.path.parent / "data").split(), "-o", output, status=status
    )


@pytest.mark.parametrize(("command", "extension"), WRITERS.items())
def test_a_command_replaces_its_own_result_and_nothing_else(lab, tmp_path, command, extension):
    result = tmp_path / f"result.{extension}"
    run(command, lab, result)
    run(command, lab, result)
    with result.open("ab") as file:
        file.write(b"checked by me")
    (alias := tmp_path / f"alias.{extension}").symlink_to(lab.path.parent / "data" / "papers.csv")
    (pointer := tmp_path / f"pointer.{extension}").symlink_to(lab.path / "CURRENT")
    for path, cause in [(result, "would be lost"), (alias, "is an input"), (pointer, "part of the index")]:
        before = path.read_bytes()
        assert cause in run(command, lab, path, status=2).stderr
        assert path.read_bytes() == before


def test_a_file_is_refused_before_any_matching(lab, monkeypatch):
    monkeypatch.setattr(Matcher, "batches", lambda *_: pytest.fail("it began to match"))
    links = lab.path.parent / "data" / "links.tsv"
    assert "is an input" in run("match {index} --from papers", lab, links, status=2).stderr
    for options in {"output": links}, {"unmatched": lab.path / "versions" / "new.csv"}:
        with pytest.raises(cst_search.InputError, match="Choose another name"):
            lab.match("papers", **options)


@pytest.mark.parametrize("extension", ["xlsx", "parquet", "csv"])
def test_a_table_to_hand_over_has_both_sides_and_the_rest(jargon, tmp_path, extension):
    hits, rest = tmp_path / f"hits.{extension}", tmp_path / f"rest.{extension}"
    shown = "--texts", "--show", "company", "--show-query", "subject"
    cst(
        "match",
        jargon.path,
        "--from",
        "papers",
        "-k",
        1,
        "--min-probability",
        0.9,
        *shown,
        "-o",
        hits,
        "--unmatched",
        rest,
    )
    table, left = map(
        {"xlsx": partial(pd.read_excel, engine="openpyxl"), "parquet": pd.read_parquet, "csv": pd.read_csv}[
            extension
        ],
        (hits, rest),
    )
    papers, patents = (pd.read_csv(JARGON / f"{name}.csv", index_col=0) for name in ("papers", "patents"))
    assert [*table.columns[7:]] == ["text", "company", "query_title", "query_text", "query_subject"]
    assert [*table.query_text] == [*papers.abstract[table["query"]]]
    assert [*table.company] == [*patents.company[table.target]]
    assert 0 < len(table) < len(papers)
    assert {name: set(group.id) for name, group in left.groupby("source")} == {
        "papers": set(papers.index) - set(table["query"]),
        "patents": set(patents.index) - set(table.target),
    }


@pytest.mark.parametrize("extension", ["tsv", "parquet"])
def test_a_result_in_many_tables_is_the_same(jargon, tmp_path, extension):
    hits = [jargon.match("papers", ids=[paper], k=2) for paper, _ in pairs(JARGON / "links.tsv")[:3]]
    for name, tables in {
        "many": [each.table() for each in hits],
        "one": [cst_search.Hits.join(hits).table()],
    }.items():
        ResultFile(tmp_path / f"{name}.{extension}", "hits").write(tables)
    read = pd.read_parquet if extension == "parquet" else pd.read_table
    assert read(tmp_path / f"many.{extension}").equals(read(tmp_path / f"one.{extension}"))


def test_a_long_typed_query_is_not_repeated_in_a_table(jargon):
    asked = "search", jargon.path, "--from", "papers", "--text", "a drone lands at sea " * 100, "-k", 5
    assert len(cst(*asked).stdout) < 1000
    assert cst_rows(*asked)[0]["query"] == asked[5]


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    """Papers with integer ids, and patents with ids that only look like numbers."""
    papers, patents = (pd.read_csv(JARGON / f"{name}.csv") for name in ("papers", "patents"))
    papers = papers.assign(id=papers.pop(papers.columns[0]).str[6:].astype(int))
    patents = patents.assign(
        id=patents.pop(patents.columns[0]).str[7:],
        price=range(len(patents)),
        tags=[["a", "b"]] * len(patents),
    )
    patents["title"] = "<script>" + patents["title"]
    links = [(int(paper[6:]), patent[7:]) for paper, patent in pairs(JARGON / "links.tsv")]
    return (
        cst_search.build(
            {"papers": papers, "patents": patents}, links, path=tmp_path_factory.mktemp("numbered")
        ),
        papers,
        patents,
    )


def test_frames_merge_with_the_frames_that_were_indexed(numbered):
    index, papers, patents = numbered
    hits = index.match("papers", k=2)
    frame = hits.to_pandas()
    merged = frame.merge(papers, left_on="query", right_on="id").merge(
        patents, left_on="target", right_on="id"
    )
    assert len(merged) == len(hits) and [*merged.price_x] == [*merged.price_y]
    assert [*frame.tags[0]] == ["a", "b"]
    assert (hits.to_polars()["query"].dtype, hits.to_polars()["target"].dtype) == (pl.Int64, pl.String)
    assert hits.to_arrow()["query"].to_pylist() == [hit.query for hit in hits]
    sure = index.match("papers", k=1, min_probability=0.9)
    assert {*sure.unmatched("papers").to_pandas().id} == {*papers.id} - {*sure.to_pandas()["query"]}


def test_a_workbook_keeps_ids_as_text_and_fields_as_numbers(numbered, tmp_path):
    hit = numbered[0].match("papers", k=1, show="price", output=tmp_path / "hits.xlsx")[0]
    row = [*openpyxl.load_workbook(tmp_path / "hits.xlsx").active.values][1]
    assert row == (
        hit.query,
        1,
        hit.target,
        hit.score,
        hit.probability,
        hit.known,
        hit.title,
        int(hit.fields["price"]),
    )


def test_results_show_as_tables_in_a_notebook(numbered, jargon):
    page = numbered[0].match("papers", k=2)._repr_html_()
    assert (
        page.count("<tr>") == 31
        and "of 80 rows" in page
        and "&lt;script&gt;" in page
        and "<script>" not in page
    )
    assert ">MAP<" in jargon.evaluate(JARGON / "heldout.tsv")._repr_html_()
    assert jargon.topics(by="company").to_pandas().to_dict("records") == cst_rows(
        "topics", jargon.path, "--by", "company"
    )


def test_python_takes_the_commands_options(jargon):
    hits = jargon.search(
        "papers", id="paper-398", filter="subject!=energy", show="company", show_query=["title"]
    )
    options = "--filter", "subject!=energy", "--show", "company", "--show-query", "title"
    assert hits.to_arrow().to_pylist() == cst_rows(
        "search", jargon.path, "--from", "papers", "--id", "paper-398", *options
    )


def test_build_takes_the_commands_options(tmp_path):
    sources = [JARGON / "papers.csv", JARGON / "patents.csv"]
    index = cst_search.build(
        sources, JARGON / "links.tsv", path=tmp_path, title_column="subject", own_ratio=2
    )
    assert {hit.title for hit in index.match("papers")} <= {*pd.read_csv(sources[1]).subject}
    assert index.searcher.snapshot.settings.topics.own_ratio == 2


def test_a_sheet_with_fields_is_labelled_in_a_workbook_and_read_back(jargon, tmp_path):
    cst("review", jargon.path, "-o", sheet := tmp_path / "sheet.xlsx", "-n", 4, "--show", "subject")
    book = openpyxl.load_workbook(sheet)
    assert next(book.active.values)[6:8] == ("papers subject", "patents subject")
    book.active["C2"] = 1
    book.save(sheet)
    assert "would be lost" in cst("review", jargon.path, "-o", sheet, status=2).stderr
    assert jargon.evaluate(sheet).figures["labels"] == 1
