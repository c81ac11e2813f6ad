import csv
import errno
import io
import json
import os

import numpy as np
import pytest

from cst_indexer.errors import CstError, InputError
from cst_indexer.reading import read_links, read_table, string_array
from cst_query.output import format_of, open_output, terminal_safe, write_rows

IDS = ["007", "7", "NA", "-5", "=1+1", "'=1+1", "'tis", "@media", "-webkit-box", '"a" b', "a,b;c", "한국"]
TITLES = ["=1+1", " =1+1", "<script>", "[red]x[/]", "a\tb\nc", "\x1b[2J\x9b", ":smile:"]


def written(columns, rows, format):
    file = io.StringIO()
    write_rows(columns, iter(rows), file, format)
    return file.getvalue()


def test_each_format_writes_every_kind_of_value():
    columns = ["id", "rank", "score", "known"]
    rows = [("007", 1, -1e-7, True), (None, np.int32(2), None, False)]
    assert written(columns, rows, "csv") == "id,rank,score,known\n007,1,-1e-7,true\n,2,,false\n"
    assert written(columns, rows, "tsv") == written(columns, rows, "csv").replace(",", "\t")
    assert [tuple(json.loads(line).values()) for line in written(columns, rows, "jsonl").splitlines()] == rows
    assert written(columns, rows, "table").splitlines()[2].split() == ["007", "1", "-0.000", "yes"]


def test_no_rows_leave_only_the_header():
    assert [written(["a", "b"], [], format) for format in ("csv", "jsonl")] == ["a,b\n", ""]
    assert written(["a", "b"], [], "table").split()[:2] == ["a", "b"]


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


def test_json_lines_keep_titles_exactly():
    lines = written(["title"], [[title] for title in TITLES], "jsonl").splitlines()
    assert [json.loads(line)["title"] for line in lines] == TITLES


def test_terminal_safe_spells_out_what_it_disarms():
    assert terminal_safe("한\tعربي\x1b[0m\u202e") == "한 عربي\\x1b[0m\\u202e"


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.tsv", "sheet.jsonl"])
def test_a_written_sheet_reads_back_with_the_same_ids(tmp_path, name):
    path = tmp_path / name
    rows = [(id, id, 1, TITLES[row % len(TITLES)]) for row, id in enumerate(IDS)]
    with open_output(path) as file:
        write_rows(["a", "b", "label", "a_text"], rows, file, format_of(path))
    assert read_table(path).text("a").to_pylist() == IDS
    known = read_links([path], dict.fromkeys("ab", string_array(sorted(IDS))))
    assert known.links[0].matches.tolist() == [[row, row] for row in range(len(IDS))]


def test_only_csv_files_start_with_the_mark_that_excel_needs(tmp_path):
    for name, start in [("a.CSV", "\ufeff한"), ("a.tsv", "한")]:
        with open_output(tmp_path / name) as file:
            file.write("한")
        assert (tmp_path / name).read_bytes() == start.encode()


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), CstError)],
)
def test_a_failed_write_leaves_the_earlier_file(tmp_path, fault, raised):
    path = tmp_path / "hits.tsv"
    path.write_text("earlier")
    with pytest.raises(raised), open_output(path) as file:
        file.write("half")
        raise fault
    assert [(child, child.read_text()) for child in tmp_path.iterdir()] == [(path, "earlier")]


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    private, link = tmp_path / "private.tsv", tmp_path / "link.tsv"
    private.touch(0o600)
    link.symlink_to(private)
    with open_output(link) as file:
        file.write("new")
    assert (private.read_text(), private.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.tsv")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        with open_output(pipe) as file:
            file.write("rows")
        assert reader.read() == "rows"


def test_an_unusable_path_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"End it in one of \.jsonl"):
        format_of("hits.xlsx")
    with (
        pytest.raises(InputError, match="cannot be written: No such file"),
        open_output(tmp_path / "no/a.csv"),
    ):
        pass
