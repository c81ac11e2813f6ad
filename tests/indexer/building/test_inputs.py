"""What an index remembers of its inputs, and inputs that are not yet whole."""

import os
import subprocess
import sys

import pytest

import cst_search
from cst_core.workers import ONE_THREAD
from cst_indexer.building import inputs
from cst_indexer.errors import InputError
from cst_indexer.reading import stamps
from tests.contract.workspace import Workspace
from tests.examples import LANGUAGES, cst, documents, pairs

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who writes a file")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"id,text\n{name}1,words\n")
    (tmp_path / "links.csv").write_text("a,b\na1,b1\n")
    return inputs.Inputs.given([tmp_path / "a.csv", tmp_path / "b.csv"], tmp_path / "links.csv")


@pytest.mark.parametrize(("reader", "name"), [("read_documents", "a.csv"), ("read_links", "links.csv")])
def test_a_file_that_changes_while_it_is_read_is_refused(files, tmp_path, monkeypatch, reader, name):
    read = getattr(inputs, reader)

    def read_beside_a_writer(*arguments):
        found = read(*arguments)
        with (tmp_path / name).open("a") as file:
            file.write("more,half a")
        return found

    monkeypatch.setattr(inputs, reader, read_beside_a_writer)
    with pytest.raises(InputError, match=f"{name} changed while it was read"):
        files.read(ONE_THREAD)


@on_linux
def test_a_file_that_another_program_is_writing_is_refused(files, tmp_path):
    with (
        (tmp_path / "a.csv").open("a") as file,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file),
    ):
        with pytest.raises(InputError, match="still being written by process"):
            files.read(ONE_THREAD)
        os.utime(tmp_path / "a.csv", (0, 0))
        assert files.read(ONE_THREAD).documents == 2


@on_linux
def test_half_a_file_never_goes_live_however_long_its_writer_pauses(workspace):
    path = workspace.write("en", documents("en")[:50])
    os.utime(path, (0, 0))
    with path.open("a"):
        assert "still being written" in cst("update", workspace.path, status=2).stderr
    assert len(workspace.folder.history()) == 1
    assert workspace.update()["sources"]["en"]["deleted"] == 10


def test_a_shortened_file_is_watched_for_a_writer_that_comes_back(workspace, monkeypatch):
    workspace.write("en", documents("en")[:50])
    monkeypatch.setattr(stamps, "_SUSPECT_QUIET_SECONDS", 3600)
    pause = lambda seconds: seconds > 1 and workspace.write("en", documents("en"))  # noqa: E731
    monkeypatch.setattr(stamps, "sleep", pause)
    assert "en.jsonl changed while it was read" in cst("update", workspace.path, status=2).stderr
    assert len(workspace.folder.history()) == 1


def test_links_from_python_are_kept_beside_the_files(workspace, monkeypatch):
    new = pairs(LANGUAGES / "heldout.tsv")[:3]
    assert cst_search.update(workspace.path, links=new).links == 43
    assert not cst_search.update(workspace.path, links=new).updated
    assert not workspace.update()["updated"]
    assert cst_search.update(workspace.path, links=[(*new[0], "no"), (*pairs()[0], "no")]).links == 41

    names, read = [], inputs.read_documents
    monkeypatch.setattr(inputs, "read_documents", lambda name, *rest: names.append(name) or read(name, *rest))
    workspace.write(
        "en", [row | {"id": "renamed"} if row["id"] == new[1][1] else row for row in documents("en")]
    )
    assert (workspace.update()["links"], names) == (40, ["en"])
    workspace.write("en", documents("en"))
    assert workspace.update()["links"] == 41


def test_an_index_of_files_frames_and_pairs_is_updated_from_its_files(tmp_path):
    path, rows = tmp_path / "en.csv", [(row["id"], row["text"].replace('"', "")) for row in documents("en")]
    content = "id,text\n" + "".join(f'{id},"{text}"\n' for id, text in rows)
    path.write_text(content, "cp850", "replace")
    sources = {"ko": documents("ko"), "en": path}
    cst_search.build(sources, pairs(), path=tmp_path / "index", encoding="cp850")
    path.write_text(content + "new,señor\n", "cp850", "replace")
    done = cst_search.update(tmp_path / "index")
    english = cst_search.open(tmp_path / "index").searcher.snapshot.sources[1]
    assert (done.links, english.values("text", [english.row_of("new")])) == (40, ["señor"])
    assert cst_search.update(tmp_path / "index", sources, pairs()[1:]).links == 39


def test_an_unknown_encoding_is_refused(tmp_path):
    sources = LANGUAGES / "ko.jsonl", LANGUAGES / "en.jsonl"
    assert (
        "'hex' is unknown"
        in cst("index", *sources, "--encoding", "hex", "-o", tmp_path / "x", status=2).stderr
    )
