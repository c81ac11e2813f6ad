"""The labels file as the nightly job reads it."""

import pytest

import cst_search
from tests.examples import LANGUAGES, cst, documents, pairs, write_documents


def write_labels(path, *rows):
    path.write_text("".join("\t".join(row) + "\n" for row in [("ko", "en", "label"), *rows]))
    return path


@pytest.mark.parametrize("alone", [False, True])
def test_deleting_a_labelled_document_stops_no_update(tmp_path, alone):
    korean = write_documents(tmp_path / "ko.jsonl", documents("ko"))
    rows = [("ko-105", row["id"], str(int(row["id"] == "en-661"))) for row in documents("en")]
    labels = write_labels(tmp_path / "labels.tsv", *rows, *((*pair, "1") for pair in pairs() if alone))
    links = [labels] if alone else [LANGUAGES / "links.tsv", labels]
    cst_search.build([korean, LANGUAGES / "en.jsonl"], links, path=tmp_path / "index")
    write_documents(korean, [row for row in documents("ko") if row["id"] != "ko-105"])
    assert "links name an unknown id" in cst("update", tmp_path / "index").stderr
    assert len(cst_search.open(tmp_path / "index").searcher.snapshot.sources[0]) == 59


def test_a_withdrawn_label_leaves_the_other_files_link(tmp_path):
    known, new = pairs()[0], ("ko-105", "en-661")
    rows = (*known, "0"), (*new, "1"), (*known, "withdrawn"), (*new, "withdrawn")
    links = [LANGUAGES / "links.tsv", write_labels(tmp_path / "labels.tsv", *rows)]
    index = cst_search.build([LANGUAGES / "ko.jsonl", LANGUAGES / "en.jsonl"], links, path=tmp_path / "index")
    assert len(index.searcher.snapshot.known(0, 1)) == len(pairs())
    assert not any(hit.known for hit in index.search("ko", id="ko-105"))
