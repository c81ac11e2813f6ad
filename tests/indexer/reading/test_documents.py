import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_DOCUMENT_BYTES, MAX_ID_BYTES
from cst_indexer.reading import Columns, parse_source, read_documents, source_name

PROSE = "A sentence that goes on for long enough to be taken for a document's text. " * 2


def test_documents_are_sorted_by_id_and_keep_their_fields():
    records = [
        {"id": "b", "title": " Tea ", "text": "green", "links": ["a"], "year": 2020, "tags": ["x", "y"]},
        {"id": " a ", "year": " "},
    ]
    table = read_documents("menu", records).table
    assert table.to_pylist() == [
        {"id": "a", "title": "", "text": "", "links": [], "year": None, "tags": []},
        {"id": "b", "title": "Tea", "text": "green", "links": ["a"], "year": "2020", "tags": ["x", "y"]},
    ]
    texts = pa.list_(pa.string())
    assert table.schema.types == [pa.large_string()] * 3 + [texts, pa.string(), texts]
    assert {column.num_chunks for column in table.columns} == {1}
    table.validate(full=True)


def test_ids_that_look_alike_stay_distinct(save):
    ids = ["7", "007", "30_1", "301", "NA", "null", "7.0", "é", "Z"]
    path = save("a.csv", "id,text\n" + "".join(f"{id},words\n" for id in ids))
    assert read_documents("a", path).ids.to_pylist() == sorted(ids, key=str.encode)


@pytest.mark.parametrize(
    ("header", "taken"),
    [
        ("ID Name Description", {"id": ("ID",), "title": ("Name",), "text": ("Description",)}),
        ("id title name text abstract", {"id": ("id",), "title": ("title",), "text": ("text",)}),
        ("Doc_Id abstract claims", {"id": ("Doc_Id",), "text": ("abstract", "claims")}),
        ("PaperID paper_title body", {"id": ("PaperID",), "title": ("paper_title",), "text": ("body",)}),
        ("shop_id brand_id title", {"id": ("shop_id",), "title": ("title",)}),
        ("id company_name body has_abstract", {"id": ("id",), "text": ("body",)}),
    ],
)
def test_usual_column_names_need_no_options(header, taken):
    assert read_documents("shop", [dict.fromkeys(header.split(), "x")]).taken == taken


@pytest.mark.parametrize(
    ("content", "title", "fields"),
    [
        ("rec_id,surname,forename,tax_id\n1,Ott,Ida,5\n2,Ray,,6", "Ida Ott", "surname forename tax_id"),
        ("id,title,FirstName,LastName\n1,Dr,Ida,Ott", "Ida Ott", "title_2 FirstName LastName"),
        ("id,name,surname\n1,Ida,Ott", "Ida Ott", "name surname"),
        ("id,city,company_name\n1,Old Town,Acme\n2,New Town,Apex", "Acme", "city company_name"),
        ("id,url,kind,item\n1,http://a/b,tea,green tea\n2,http://a/c,tea,mint", "green tea", "url kind item"),
        ("id,year\n1,2020", "", "year"),
        ("id,author,text\n1,Ott,words", "", "author"),
        (f"id,title,본문\n1,b,{PROSE}", "b", ""),
    ],
    ids=lambda value: value[:30],
)
def test_any_table_with_an_id_is_read_and_keeps_its_fields(save, content, title, fields):
    table = read_documents("a", save("a.csv", content)).table
    assert (table["id"][0].as_py(), table["title"][0].as_py()) == ("1", title)
    assert table.column_names[4:] == fields.split()


@pytest.mark.parametrize(("ids", "kind"), [([7, 10], b"int"), ([7, "10"], b"str"), ([7, 1.5], b"str")])
def test_ids_remember_whether_they_were_integers(save, ids, kind):
    records = [{"id": id, "text": "x"} for id in ids]
    for data in records, pd.DataFrame(records), save("a.json", json.dumps(records)):
        assert read_documents("a", data).table.schema.metadata[b"id_type"] == kind


def test_chosen_columns_win_and_the_others_become_fields():
    record = {"id": "x", "Code": "1", "Part A": ["one", "two"], "part_b": "three", "text": "other"}
    documents = read_documents("a", [record], Columns(id="code", text=["part a", "part b"]))
    assert documents.table.to_pylist() == [
        {"id": "1", "title": "", "text": "one\ntwo\nthree", "links": [], "id_2": "x", "text_2": "other"}
    ]


def test_each_source_takes_the_chosen_names_that_it_has():
    columns = Columns(id=["번호", "code"], text=["본문", "story"])
    assert read_documents("ko", [{"번호": 1, "본문": "글"}], columns).taken == {
        "id": ("번호",),
        "text": ("본문",),
    }
    assert read_documents("en", [{"code": 1, "story": "x"}], columns).taken["text"] == ("story",)
    with pytest.raises(InputError, match="no column '본문', 'story'"):
        read_documents("vi", [{"code": 1, "text": "x"}], columns)


@pytest.mark.parametrize("cell", ["a; b", "a,b", "a b", "a|b", '["a", "b"]', "['a', 'b']"])
def test_links_may_share_one_cell(cell):
    records = [{"id": "a", "text": "x", "links": cell}, {"id": "b", "text": "x"}]
    assert read_documents("a", records).table["links"].to_pylist() == [["a", "b"], []]


def test_linked_ids_may_contain_spaces_and_unknown_ones_are_counted():
    documents = read_documents("a", [{"id": "Paris, Texas", "text": "x", "links": "Paris, Texas; gone"}])
    assert documents.table["links"].to_pylist() == [["Paris, Texas", "gone"]]
    assert "1 of 2 links" in documents.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\na,1\nb,2\n a,3\n", "line 2 and line 4 have the same id, 'a'"),
        ("id,text\na,1\n ,2\n", "line 3: the id .* is empty"),
        (f"id,text\n{'a' * (MAX_ID_BYTES + 1)},1\n", "line 2: the id .* limit of 400 bytes"),
        ("id,text\na\x1bb,1\n", "line 2: the id .* control character"),
        ("code,text\na,1\n", "no column 'id'. Its columns are 'code', 'text'"),
        ("id\na\n", "no column 'text'"),
        ("id,text,text\na,b,c\n", "both 'text', 'text_2' could be the text"),
        ('{"id": 1, "text": "a"}\n{"id": 2, "Text": "b"}', "both 'text', 'Text' could be the text"),
        ('{"id": [1, 2], "text": "a"}', "column 'id' holds lists"),
        ("id,text\n", "holds no documents"),
        ("", "holds no documents"),
    ],
    ids=lambda value: value[:30],
)
def test_unusable_documents_are_refused_with_the_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        read_documents("a", save("a.txt", content))


def test_a_document_over_the_limit_is_refused():
    with pytest.raises(InputError, match="record 2: the document is over the limit of 32 MiB"):
        read_documents("a", [{"id": 1, "text": "a"}, {"id": 2, "text": "a" * (MAX_DOCUMENT_BYTES + 1)}])


def test_sources_are_named_after_their_files(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("year=2020.csv", "")
    assert parse_source("data/ko.jsonl.gz") == ("ko", Path("data/ko.jsonl.gz"))
    assert parse_source("korean=data/a=b.csv") == ("korean", Path("data/a=b.csv"))
    assert parse_source("data/lang=ko/part.parquet") == ("part", Path("data/lang=ko/part.parquet"))
    assert parse_source("year=2020.csv") == ("year=2020", Path("year=2020.csv"))
    assert source_name(".") == tmp_path.name
    with pytest.raises(InputError, match="NAME=PATH"):
        parse_source("ko=")
