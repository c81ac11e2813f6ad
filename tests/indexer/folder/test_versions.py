import json
import shutil

import pytest

import cst_search
from cst_indexer.errors import CstError, InputError
from cst_indexer.folder.versions import FORMAT, KEPT_VERSIONS, Folder
from tests.examples import documents, pairs


@pytest.fixture
def folder(languages, tmp_path):
    return Folder(shutil.copytree(languages.path, tmp_path / "moved"))


def rebuild(path, **options):
    return cst_search.build({name: documents(name) for name in ("ko", "en")}, pairs(), path=path, **options)


def test_a_moved_folder_answers_alike(languages, folder):
    assert list(cst_search.open(folder.path).match("ko")) == list(languages.match("ko"))


def test_a_newer_format_is_refused(folder):
    path = folder.version_path(folder.live()) / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": FORMAT + 1}))
    with pytest.raises(InputError, match="newer release"):
        folder.open()


@pytest.mark.parametrize("pattern", ["state.bin", "model-*", "vectors-*", "manifest.json"])
def test_a_truncated_file_is_named(folder, pattern):
    file = next(folder.version_path(folder.live()).glob(pattern))
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{file.name} is missing or truncated"):
        folder.open()


def test_a_damaged_index_can_be_built_over(folder):
    (folder.path / "CURRENT").write_text("")
    with pytest.raises(InputError, match="damaged"):
        folder.open()
    assert rebuild(folder.path).sources == {"ko": 60, "en": 60}


def test_a_reader_outlives_the_pruning_of_its_version(languages, folder):
    reader = cst_search.open(folder.path)
    for _ in range(KEPT_VERSIONS):
        rebuild(folder.path, topics=4)
    assert not folder.version_path(reader.searcher.snapshot.version).exists()
    assert len([*(folder.path / "versions").iterdir()]) == KEPT_VERSIONS
    assert list(reader.match("en", score="cst")) == list(languages.match("en", score="cst"))


def test_a_failed_build_leaves_the_live_version_and_nothing_else(folder):
    live = folder.live()
    with pytest.raises(InputError, match="fewer topics"):
        rebuild(folder.path, topics=10**9)
    assert [entry.name for entry in (folder.path / "versions").iterdir()] == [live] == [folder.live()]


def test_a_second_writer_is_turned_away(folder):
    with folder.writer(), pytest.raises(CstError, match="Another job"):
        rebuild(folder.path)
