"""An index that a release has stored opens, whole, in every later one.

Each archive holds an index of part of `examples/languages`, whose inputs are gone, and the answers that it
gave. Never rebuild one: when the format changes, migrate in `building/migration.py` and add an archive.
"""

import errno
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import cst_search
from cst_indexer import words
from cst_indexer.building import migration
from cst_indexer.folder.versions import Folder
from cst_indexer.words import splitting
from cst_search import InputError
from tests.examples import LANGUAGES, documents, pairs

ARCHIVES = sorted(Path(__file__).with_name("formats").glob("*.tar.xz"))

_KILLED = """
import os, sys, cst_search
from cst_indexer.folder.versions import Draft
Draft.finish = lambda *_: os._exit(9)
cst_search.open(sys.argv[1])
"""


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "index"


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def assert_whole(index):
    """A migration trains again, so only the hits that were sure must stay."""
    assert index.sources == {"ko": 40, "en": 60}
    for source in index.searcher.snapshot.sources:
        given = {row["id"]: row for row in documents(source.name)}
        for row in source.take(np.arange(len(source))).to_pylist():
            assert (row["text"], row["subject"]) == (given[row["id"]]["text"], given[row["id"]]["subject"])
    known = {(hit.query, hit.target) for hit in index.match("ko") if hit.known}
    assert len(known) == 31 and known <= {*pairs(), *pairs(LANGUAGES / "heldout.tsv")}
    assert len(index.topics()) == 8
    for question, answers in json.loads((index.path.parent / "answers.json").read_text("utf-8")):
        hits, (target, _, probability) = index.search(**question), answers[0]
        assert len(hits) == len(answers)
        assert hits[0].target == target or (probability or 0) < 0.9


def test_it_opens_whole_and_is_migrated_only_once(stored, monkeypatch):
    before = contents(stored)
    assert_whole(cst_search.open(stored))
    assert before.items() <= contents(stored).items()
    monkeypatch.setattr(migration, "assemble", None)
    assert_whole(cst_search.open(stored))


def test_it_opens_where_nothing_can_be_written(stored, monkeypatch):
    before, mkdir = contents(stored), os.mkdir

    def read_only(path, *mode):  # permissions would not stop root
        if Path(path).is_relative_to(stored):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        mkdir(path, *mode)

    monkeypatch.setattr(os, "mkdir", read_only)
    assert_whole(cst_search.open(stored))
    assert contents(stored) == before


@pytest.mark.parametrize("stored", ARCHIVES[-1:], indirect=True)
def test_todays_format_gives_the_answers_that_it_gave(stored):
    """If this fails, the code reads stored vectors otherwise, and that needs a new format version."""
    index = cst_search.open(stored)
    for question, answers in json.loads((stored.parent / "answers.json").read_text("utf-8")):
        hits = index.search(**question)
        assert [hit.target for hit in hits] == [target for target, *_ in answers]
        assert [hit.score for hit in hits] == pytest.approx([score for _, score, _ in answers], abs=0.01)


@pytest.mark.parametrize("stored", ARCHIVES[:-1], indirect=True)
def test_a_kill_during_the_migration_loses_nothing(stored):
    before = contents(stored)
    assert subprocess.run([sys.executable, "-c", _KILLED, stored]).returncode == 9
    assert before.items() < contents(stored).items()
    assert_whole(cst_search.open(stored))
    assert not [*stored.rglob("migrating")]


def test_it_can_be_updated_and_returned_to(stored):
    sources, old = {name: documents(name) for name in ("ko", "en")}, Folder(stored).live()
    changes = cst_search.update(stored, sources, pairs(), force=True).sources
    assert (changes["ko"].added, changes["ko"].changed, changes["en"].total) == (20, 0, 0)
    assert len(cst_search.open(stored).match("ko", k=1)) == 60
    assert cst_search.rollback(stored) == old
    assert_whole(cst_search.open(stored))


def test_an_index_of_an_older_tokenizer_is_never_queried_with_todays_tokens(languages, tmp_path, monkeypatch):
    path, split = shutil.copytree(languages.path, tmp_path / "index"), splitting.Words.of
    monkeypatch.setattr(words, "VERSION", words.VERSION + 1)
    monkeypatch.setattr(
        splitting.Words, "of", lambda texts, *more: split([text[::-1] for text in texts], *more)
    )
    assert cst_search.open(path).search("en", to="en", text="bulgogi", similar=True)[0].title == "Bulgogi"


def test_an_index_of_a_newer_tokenizer_is_refused(languages, monkeypatch):
    monkeypatch.setattr(words, "VERSION", words.VERSION - 1)
    with pytest.raises(InputError, match="newer release"):
        cst_search.open(languages.path)
