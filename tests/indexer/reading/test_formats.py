import csv
import gzip
import io
import subprocess
import sys
import tarfile
from datetime import date

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cst_indexer.errors import InputError
from cst_indexer.reading import read_table

CLEAN = {"id": ["007", "7"], "text": ["tea, cake", None]}
RECORDS = [{"id": "007", "text": "tea, cake"}, {"id": "7", "text": None}]


def cells(data, encoding=None):
    return {name: column.to_pylist() for name, column in read_table(data, encoding=encoding).columns.items()}


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"tea, cake"\n7,\n',
        '\ufeff"id","text"\r\n"007","tea, cake"\r\n"7",""',
        'id,text\r007,"tea, cake"\r7,\r',
        "id\ttext\n007\ttea, cake\n7\t\n",
        "id;text\n007;tea, cake\n7;\n",
        "id|text\n007|tea, cake\n7|\n",
        "sep=;\nid;text\n007;tea, cake\n7;\n",
        'id, text\n007, "tea, cake"\n7, \n',
        'id,text,\n007,"tea, cake",\n7,,\n',
        '\n,,\nMenu,,\n,,\n,id,text\n,007,"tea, cake"\n,,\n   \n,7,\n\n',
        'id,text\n007,"tea, cake"\n\ufeffid,text\n7,\n',
        '{"id": "007", "text": "tea, cake"}\n\n{"id": 7}\n',
        '[\n {"id": "007", "text": "tea, cake"},\n {"id": 7, "text": null}\n]',
        '{\n"id": "007",\n"text": "tea, cake"\n}\n{\n"id": 7,\n"text": NaN\n}',
        '{"count": 2, "items": [{"id": "007", "text": "tea, cake"}, {"id": 7, "text": ""}]}',
        '{"007": {"text": "tea, cake"}, "7": {}}',
        '{"id": ["007", 7], "text": ["tea, cake", null]}',
        '{"id": {"0": "007", "1": 7}, "text": {"0": "tea, cake", "1": null}}',
        '{"index": {"_id": "007"}}\n{"text": "tea, cake"}\n{"create": {}}\n{"id": 7}\n',
        '{"_index": "a", "_id": "007", "_source": {"text": "tea, cake"}}\n{"_id": "7", "_source": {"id": 7}}',
        '{"hits": {"hits": [{"_id": "007", "_source": {"text": "tea, cake"}}, {"_id": "7", "_source": {}}]}}',
        '{"hits": {"hits": [{"_id": "007", "_source": {"text": "tea, cake"}}]}}\n'
        '{"hits": {"hits": [{"_id": "7", "_source": {}}]}}',
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_files_as_people_save_them_read_alike(save, content, pack):
    assert cells(save("menu.txt", pack(content.encode()))) == CLEAN


@pytest.mark.parametrize("make", [list, iter, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_records_and_frames_read_alike(make):
    assert cells(make(RECORDS)) == CLEAN


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_and_workbooks_read_alike(save, pack):
    parquet = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(RECORDS), parquet)
    sheet = workbook(menu=[["Menu"], [], ["id", "text"], ["007", "tea, cake"], [7]])
    assert cells(save("menu.parquet.gz", pack(parquet.getvalue()))) == CLEAN
    assert cells(save("menu.xlsx", pack(sheet))) == CLEAN


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Müller’s café in the Größe"),
        ("cp949", "한국어로 쓴 문서입니다"),
        ("cp932", "金閣寺の歴史について"),
        ("gb18030", "这是一个中文文档"),
        ("cp1251", "Это документ на русском языке"),
        ("utf-16", "한국어 café"),
        ("utf-8", "é"),
    ],
)
@pytest.mark.parametrize("ascii_rows", [0, 20_000])
def test_the_encoding_is_found_however_late_it_shows(save, encoding, text, ascii_rows):
    content = "id,text\n" + "1,some plain words\n" * ascii_rows + f"2,{text}\n"
    assert cells(save("a.csv", content, encoding))["text"][-1] == text


def test_a_guessed_encoding_is_reported(save):
    assert "cp949" in read_table(save("a.csv", "id,text\n1,한국어로 쓴 문서입니다\n", "cp949")).notes[0]
    assert read_table(save("b.csv", "id,text\n1,plain\n")).notes == ()


@pytest.mark.parametrize("encoding", ["latin-1", "mac-roman", "cp850"])
@pytest.mark.parametrize("copies", [1, 50])
def test_an_encoding_that_is_in_doubt_is_asked_for(save, encoding, copies):
    texts = ["Crème brûlée", "Äpfel", "señor"] * copies
    path = save("a.csv", "id,text\n" + "".join(f"1,{text}\n" for text in texts), encoding)
    assert cells(path, encoding)["text"] == texts
    try:
        assert cells(path)["text"] == texts
    except InputError as refusal:
        assert "line 2" in str(refusal) and "--encoding" in str(refusal)


def test_a_named_encoding_is_for_the_files_that_are_not_unicode(save, tmp_path):
    for encoding in "cp850", "utf-8", "utf-16":
        save(f"{encoding}.txt", "señor", encoding)
    assert cells(tmp_path, "cp850")["text"] == ["señor"] * 3
    assert "read as cp850" in read_table(tmp_path, encoding="cp850").notes[0]


@pytest.mark.parametrize("ending", [b"\n", b"\r", b"\r\n"])
@pytest.mark.parametrize("line", [2, 280])
def test_a_damaged_byte_does_not_pass_utf8_off_as_another_encoding(save, tmp_path, ending, line):
    lines = [b"id,text", *["1,한국어로 쓴 문서입니다".encode()] * 300]
    lines[line - 1] += b"\xa0"
    for path in save("a.txt", ending.join(lines)), tmp_path:
        with pytest.raises(InputError, match=f"a.txt, line {line} is not utf-8"):
            read_table(path)


def test_json_numbers_stay_as_typed(save):
    ids = ["7", "7.0", "1.10", "1e3", "12345678901234567890123"]
    assert cells(save("a.jsonl", "".join(f'{{"id": {id}}}\n' for id in ids), "utf-16")) == {"id": ids}


def test_typed_values_become_the_text_that_a_person_sees(save):
    rows = [["whole", "part", "day", "flag"], [30.0, 0.1, date(2020, 1, 31), True]]
    expected = {"whole": ["30"], "part": ["0.1"], "day": ["2020-01-31"], "flag": ["true"]}
    frame = pl.DataFrame(rows[1:], rows[0], orient="row").cast({"part": pl.Float32})
    assert cells(save("a.xlsx", workbook(data=rows))) == cells(frame) == expected


def test_pandas_keeps_its_named_index_and_mixed_columns():
    frame = pd.DataFrame({"id": [7, "007"], "year": [2020, None], "tags": [["a"], None]}).set_index("id")
    assert cells(frame) == {"id": ["7", "007"], "year": ["2020", None], "tags": [["a"], []]}


def test_an_index_that_pandas_saved_as_a_range_is_a_column(tmp_path):
    frame = pd.DataFrame({"text": ["a"] * 600}, pd.RangeIndex(1, 601, name="id"))
    frame.to_parquet(tmp_path / "a.parquet")
    assert cells(tmp_path / "a.parquet") == cells(pa.Table.from_pandas(frame)) == cells(frame)


def test_a_hits_nested_keys_are_columns():
    source = {"id": "x", "shop": {"city": "Graz"}, "authors": [{"name": "a"}, {"name": "b", "age": 3}]}
    assert cells([{"_id": "1", "_source": source}]) == {
        "id": ["1"],
        "shop.city": ["Graz"],
        "authors.name": [["a", "b"]],
        "authors.age": [["3"]],
        "id_2": ["x"],
    }


def test_keys_that_appear_late_and_lists_stay_aligned():
    records = [{"id": row} for row in range(600)]
    records[300] |= {"tags": "one", "about": {"lang": "한"}}
    records[599] |= {"tags": ["a", 2]}
    table = cells(records)
    assert [(row, tags) for row, tags in enumerate(table["tags"]) if tags] == [
        (300, ["one"]),
        (599, ["a", "2"]),
    ]
    assert table["about"] == [None] * 300 + ['{"lang": "한"}'] + [None] * 299


def test_half_an_emoji_does_not_stop_a_file(save):
    assert cells(save("a.jsonl", r'{"id": 1, "text": "cut \ud83d"}'))["text"] == ["cut ?"]


def test_a_6_mb_cell_is_read_whole(save):
    text = "word, " * 1_000_000
    assert cells(save("a.csv", f'id,text\n1,"{text}"\n2,b\n'))["text"] == [text, "b"]


@pytest.mark.parametrize("texts", [['"Hello" he said', "plain", "more"], ['"open', "plain", 'a 12"']])
def test_quotes_in_plain_tsv_are_text(save, texts):
    content = "id\ttext\n" + "".join(f"{row}\t{text}\n" for row, text in enumerate(texts))
    assert cells(save("a.tsv", content))["text"] == texts


def test_a_row_may_leave_out_its_empty_last_cells(save):
    assert cells(save("a.csv", "id,text,year\n1,a\n2,b,2020\n"))["year"] == [None, "2020"]


def test_headings_over_groups_of_columns_are_not_the_header(save):
    assert list(cells(save("a.csv", "Pair,,Verdict\nko,en,label\na,b,0\n"))) == ["ko", "en", "label"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text('ab ,;|"\n한', max_size=12), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert cells(path)["text"] == [text or None for text in texts]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,a\n2,b, c\n3,d\n", "line 3 has 3 cells"),
        ("a.csv", "id,text\n1,broken\nline\n", "line 3 has only 1 of 2"),
        ("a.tsv", "id\ttitle\ttext\n1\tbroken\ntitle\ttext\n", "line 3 has only 2 of 3"),
        ("a.csv", 'id,text\n1,"two\nlines"\n2,"open\n3,c\n', "line 4: a cell opens with a quote"),
        ("a.csv", 'id,text\n1,"open\n2,b\n3,a 12"\n', "line 2: a cell opens with a quote"),
        ("a.jsonl", '{"id": 1}\n{"id": 2,}\n{"id": 3}\n', "line 2 is not valid JSON"),
        ("a.json", '[\n{"id": 1},\n{"id": 2}\n', "line 3 is not valid JSON: the file ends too early"),
        ("a.jsonl", '{"id": 1}\n{"id": 2, "id": 3}\n', "line 2: the key 'id' has two values"),
        ("a.jsonl", '{"id": 1}\n"words"\n', "line 2: 'words' is not a record"),
        ("a.jsonl", b'{"id": 1}\n{"id": "caf\xe9"}\n', "line 2 is not utf-8"),
        ("a.csv", b"id,text\n" + "1,한국어\n".encode() * 999 + b"2,caf\xe9\n", "line 1001 is not utf-8"),
        ("a.csv.gz", gzip.compress(b"id,text\n" + b"1,a\n" * 999, mtime=0)[:-9], "gzip data is cut short"),
        ("a.xlsx", b"PK\x03\x04 cut short", "cannot be read as a workbook"),
        ("a.parquet", b"PAR1\x15 cut short", "Parquet file is cut short"),
        ("a.json", '{"index": {}}\n{"id": 1}\n{"delete": {"_id": 1}}\n', "line 3 is not an `index`"),
        ("a.json", '{"index": {}}\n{"id": 1}\n{"index": {}}\n', "line 3 is not an `index`"),
        ("a.tar.gz", gzip.compress(tarfile.TarInfo("a.csv").tobuf(), mtime=0), "is an archive"),
        ("a.pdf", "%PDF-1.7", "is not CSV, TSV"),
        ("a.csv", ",".join(map(str, range(1001))) + "\n" + "a," * 1000 + "a", "more than 1,000 columns"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_is_refused_with_its_cause(save, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_table(save(name, content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv cannot be read: No such file"):
        read_table(tmp_path / "gone.csv")


def test_the_sheet_with_the_table_is_read_and_named(save):
    rows = [["id", "text"], [1, "a"]]
    table = read_table(save("a.xlsx", workbook(cover=[["Export"], ["by", "us"], ["in", "May"]], data=rows)))
    assert list(table.columns) == ["id", "text"]
    assert "read the sheet 'data', not 'cover'" in table.notes[0]
    with pytest.raises(InputError, match="'may', 'june' have the same columns"):
        read_table(save("b.xlsx", workbook(may=rows, june=rows)))


def test_a_folder_gives_a_row_for_each_text_file(save, tmp_path):
    save("007.txt", "한국어로 쓴 문서입니다", "cp949")
    save("deep/cafe\u0301.v2.md.gz", gzip.compress(b"two\r\nlines"))
    save("photo.jpg", b"\xff\xd8")
    save(".git/config", "hidden")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    assert cells(tmp_path) == {
        "id": ["007", "deep/café.v2"],
        "text": ["한국어로 쓴 문서입니다", "two\nlines"],
    }
    assert "photo.jpg" in read_table(tmp_path).notes[0]


def test_columns_are_found_by_any_spelling_and_rows_know_their_line(save):
    table = read_table(save("a.csv", ' Doc_ID ,Body\n\n1,"two\nlines"\n2,b\n'))
    assert table.find("id", "doc id") == "Doc_ID"
    assert table.place(1).endswith("a.csv, line 5")
    with pytest.raises(InputError, match=r"no column 'alias'\. Its columns are 'Doc_ID', 'Body'"):
        table.require("alias")


def test_reading_imports_no_library_that_it_does_not_need():
    script = (
        "import sys; from cst_indexer.reading import read_documents, read_links;"
        "ids = {name: read_documents(name, [{'id': name, 'text': 'x', 'links': 'y'}]).ids for name in 'ab'};"
        "read_links([[('a', 'b', 1)]], ids);"
        "print(*{'pandas', 'chardet', 'python_calamine', 'pyarrow.parquet'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
