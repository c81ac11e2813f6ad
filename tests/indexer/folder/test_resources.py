"""Open files, mappings and a full disk."""

import errno
import gc
import itertools
import os
import shutil
import subprocess
import sys

import psutil
import pytest

import cst_search
from cst_indexer.folder.versions import Folder
from cst_search import CstError
from tests.examples import LANGUAGES, cst, documents, pairs, write_documents

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a process's mappings")


@pytest.fixture
def path(languages, tmp_path):
    return shutil.copytree(languages.path, tmp_path / "index")


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def mapped(path):
    return [each.path for each in psutil.Process().memory_maps() if str(path) in each.path]


def changed_sources():
    first, *rest = documents("en")
    return {"ko": documents("ko"), "en": [first | {"title": "Changed"}, *rest]}


USES = {
    "search": lambda index: [
        index.search("ko", text="올림픽", score=score) for score in ("combined", "cst", "blda")
    ],
    "match": lambda index: index.match("ko", filter="year>=2020", same="subject", one_to_one=True),
    "rerank": lambda index: [index.match("ko", rerank=rerank) for rerank in ("walk", "graph")],
    "similar": lambda index: index.match("en", to="en", similar=True),
    "explain": lambda index: [
        index.explain("ko", *pairs()[0]),
        index.explain("ko", text="올림픽", target="en-661"),
    ],
}


@needs_linux
@pytest.mark.parametrize("use", USES)
def test_an_open_index_holds_no_descriptor_and_a_dropped_one_no_mapping(path, no_collector, use):
    USES[use](cst_search.open(path))
    gc.collect()  # compiling a kernel leaves cycles
    index = cst_search.open(path)
    USES[use](index)
    assert not [file for file in psutil.Process().open_files() if str(path) in file.path]
    assert 0 < len(mapped(path)) <= 10
    del index
    assert not mapped(path)


@needs_linux
@pytest.mark.parametrize("retrain", [False, True])
def test_a_finished_update_holds_no_mapping(path, no_collector, retrain):
    cst_search.update(path, changed_sources(), pairs(), retrain=retrain)
    gc.collect()  # compiling a kernel leaves cycles
    cst_search.update(path, changed_sources() | {"en": documents("en")}, pairs(), retrain=retrain)
    assert not mapped(path)


@needs_linux
def test_three_sources_are_indexed_and_cross_validated_under_256_open_files(tmp_path):
    notes = [{"id": f"n{row['id']}", "text": row["text"][:120]} for row in documents("en")]
    sources = LANGUAGES / "ko.jsonl", LANGUAGES / "en.jsonl", write_documents(tmp_path / "notes.jsonl", notes)
    limited = "sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", sys.executable, "-m", "cst_search"
    for command in (
        ["index", *sources, "--links", LANGUAGES / "links.tsv", "-o", tmp_path / "index"],
        ["evaluate", tmp_path / "index", "--folds", "2", "--from", "ko", "--to", "en"],
    ):
        done = subprocess.run([*limited, *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["notes.txt", "CURRENT", "versions/thesis.txt"])
def test_a_folder_that_it_did_not_make_is_refused_and_left_alone(tmp_path, name):
    (file := tmp_path / name).parent.mkdir(exist_ok=True)
    file.write_text("mine")
    before, sources = [*tmp_path.rglob("*")], (LANGUAGES / "ko.jsonl", LANGUAGES / "en.jsonl")
    for taken in (tmp_path, file):
        assert "is not an index" in " ".join(cst("index", *sources, "-o", taken, status=2).stderr.split())
    assert [*tmp_path.rglob("*")] == before and file.read_text() == "mine"


def test_a_disk_that_fills_at_any_write_is_named_and_loses_nothing(path, monkeypatch):
    folder = Folder(path)
    live, before = folder.live(), sorted(path.glob("versions/**/*"))
    for room in itertools.count():
        writes = itertools.count()

        def fsync(_, room=room, writes=writes):
            if next(writes) >= room and folder.live() == live:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            cst_search.update(path, changed_sources(), pairs())
        except CstError as error:
            assert str(path) in str(error) and "the disk is full" in str(error)
            assert folder.live() == live and sorted(path.glob("versions/**/*")) == before
        else:
            break
    assert room > 4 and cst_search.open(path).search("ko", id="ko-101")[0].known
