import csv
import io
import json

import numpy as np
import openpyxl
import pyarrow.parquet as pq
import pytest
from rich.cells import cell_len

from cst_indexer.errors import InputError
from cst_indexer.reading import read_links, read_table, string_array
from cst_query.output import Column, ResultFile, ResultTable, print_tables, tables_of, terminal_safe
from cst_query.output.workbooks import MOST_ROWS

IDS = ["007", "7", "NA", "-5", "=1+1", "'=1+1", "'tis", "@media", "-webkit-box", '"a" b', "a,b;c", "한국"]
TITLES = ["=1+1", " =1+1", "<script>", "[red]x[/]", "a\tb\nc", "\x1b[2J\x9b", ":smile:"]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def written(columns, rows, format, kind=io.StringIO):
    print_tables(tables_of(columns, rows), file := kind(), format)
    return file.getvalue()


def saved(path, columns, rows):
    ResultFile(path, "result").write(tables_of(columns, rows))
    return path


def test_each_format_writes_every_kind_of_value():
    columns = ["id", "rank", "score", "known %"]
    rows = [("007", 1, -1e-7, True), (None, np.int32(2), None, False)]
    assert written(columns, rows, "csv") == "id,rank,score,known %\n007,1,-1e-7,true\n,2,,false\n"
    assert written(columns, rows, "tsv") == written(columns, rows, "csv").replace(",", "\t")
    assert [tuple(json.loads(line).values()) for line in written(columns, rows, "jsonl").splitlines()] == rows
    assert written(columns, rows, "table").splitlines()[2].split() == ["007", "1", "-0.000", "yes"]


@pytest.mark.parametrize("format", ["table", "jsonl", "tsv", "csv"])
def test_arrays_and_coded_columns_print_as_their_rows_do(format):
    columns = (
        Column(["a", "=b"], np.array([1, 1, 0])),
        Column(np.array([0.5, np.nan, -1e-7])),
        Column(np.ones(3, bool)),
    )
    print_tables([ResultTable(dict(zip("xyz", columns, strict=True)))], file := io.StringIO(), format)
    assert file.getvalue() == written(
        "xyz", [("=b", 0.5, True), ("=b", None, True), ("a", -1e-7, True)], format
    )


def test_a_list_is_one_cell():
    text = written(["tags", "n"], [(["a", "null"], 1)], "csv")
    assert [*csv.reader(io.StringIO(text))][1] == ['["a","null"]', "1"]


def test_no_rows_leave_only_the_header(tmp_path):
    assert [written(["a", "b"], [], format) for format in ("csv", "jsonl")] == ["a,b\n", ""]
    assert written(["a", "b"], [], "table").split()[:2] == ["a", "b"]
    assert pq.read_table(saved(tmp_path / "a.parquet", "ab", [])).column_names == ["a", "b"]
    assert [*openpyxl.load_workbook(saved(tmp_path / "a.xlsx", "ab", [])).active.values] == [("a", "b")]


@pytest.mark.parametrize("format", ["table", "jsonl", "tsv", "csv"])
@pytest.mark.parametrize("copies", [1, 200])
def test_titles_cannot_steer_a_terminal(format, copies):
    text = written(["title"], [[title] for title in TITLES * copies], format)
    assert not {"\x1b", "\x9b"} & set(text)
    assert [text.count(title) for title in ("[red]x[/]", "<script>", ":smile:")] == [copies] * 3


@pytest.mark.parametrize(("format", "separator", "broken"), [("csv", ",", "a\tb\nc"), ("tsv", "\t", "a b c")])
def test_titles_stay_text_in_a_spreadsheet(format, separator, broken):
    text = written(["title", "score"], [(title, -1.5) for title in TITLES[:5]], format)
    rows = list(csv.reader(io.StringIO(text), delimiter=separator))[1:]
    assert rows == [[title, "-1.5"] for title in ("'=1+1", "' =1+1", "<script>", "[red]x[/]", broken)]


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    texts = [*IDS, "{=1+1}", "http://example.org", "1e5", "<r></is><f>1+1</f><is></r>"]
    path = saved(tmp_path / "a.xlsx", ["=id", "score"], [(text, -1.5) for text in [*texts, "😀" * 40_000]])
    *rows, (long, _) = openpyxl.load_workbook(path).active.rows
    assert [(row[0].value, row[0].data_type, row[0].hyperlink) for row in rows] == [
        (text, "s", None) for text in ["=id", *texts]
    ]
    assert rows[1][1].value == -1.5
    assert long.value.endswith("😀…") and len(long.value.encode("utf-16-le")) < 2**16


def test_more_rows_than_a_workbook_holds_are_refused(tmp_path):
    with pytest.raises(InputError, match="1,048,575 rows"):
        ResultFile(tmp_path / "a.xlsx", "result").write(
            [ResultTable({"n": Column(np.arange(MOST_ROWS + 1))})]
        )
    assert not [*tmp_path.iterdir()]


def test_json_lines_and_parquet_keep_titles_exactly(tmp_path):
    rows = [[title] for title in TITLES + IDS]
    assert [[json.loads(line)["title"]] for line in written(["title"], rows, "jsonl").splitlines()] == rows
    assert pq.read_table(saved(tmp_path / "a.parquet", ["title"], rows))["title"].to_pylist() == TITLES + IDS


def test_terminal_safe_spells_out_what_it_disarms():
    assert terminal_safe("한\tعربي\x1b[0m\u202e") == "한 عربي\\x1b[0m\\u202e"


@pytest.mark.parametrize("width", [30, 60, 80, 200])
@pytest.mark.parametrize("count", [5, 1_100])
def test_a_table_fits_its_terminal(monkeypatch, width, count):
    monkeypatch.setenv("COLUMNS", str(width))
    columns = ["id", "probability", "title", "text"]
    rows = [(f"paper-{row}", 0.25, "漢字" * 50, "some words " * 500) for row in range(count)]
    lines = written(columns, rows, "table", Terminal).splitlines()
    assert max(map(cell_len, lines)) <= width and len(lines) <= 8 * count
    assert sum("漢字" in line for line in lines) >= count <= sum("some words" in line for line in lines)
    assert sum(line.split()[:2] == ["paper-4", "0.250"] for line in lines) == 1
    assert "some words " * 499 in written(columns, rows[:1], "table")


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
def test_a_written_sheet_reads_back_with_the_same_ids(tmp_path, extension):
    rows = [(id, id, 1, TITLES[row % len(TITLES)]) for row, id in enumerate(IDS)]
    path = saved(tmp_path / f"sheet.{extension}", ["a", "b", "label", "a_text"], rows)
    assert read_table(path).text("a").to_pylist() == IDS
    known = read_links([path], dict.fromkeys("ab", string_array(sorted(IDS))))
    assert known.links[0].matches.tolist() == [[row, row] for row in range(len(IDS))]


def test_only_csv_files_start_with_the_mark_that_excel_needs(tmp_path):
    for name, start in [("a.CSV", "\ufeff한\n"), ("a.tsv", "한\n")]:
        assert saved(tmp_path / name, ["한"], []).read_bytes() == start.encode()
