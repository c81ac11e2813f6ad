import errno
import os
from pathlib import Path

import pytest

from cst_indexer.destination import Destination
from cst_indexer.errors import CstError, InputError, writing


@pytest.fixture(params=["attribute", "hidden file"], autouse=True)
def receipts(request, monkeypatch):
    """Python has extended attributes on Linux alone."""
    if request.param == "hidden file":
        for name in ("getxattr", "setxattr"):
            monkeypatch.delattr(os, name, raising=False)


def write(path, content=b"result", kind="table", inputs=()):
    with Destination(path, kind, inputs).open() as file:
        file.write(content)
    return path


def test_an_earlier_result_of_the_same_kind_is_replaced(tmp_path):
    path = write(tmp_path / "hits.tsv")
    assert write(path, b"new").read_bytes() == b"new"
    with pytest.raises(InputError, match="not an earlier report"):
        Destination(path, "report")


@pytest.mark.parametrize("edited", [b"result and a note", b"Result"])
def test_a_result_that_someone_changed_is_kept(tmp_path, edited):
    path = write(tmp_path / "hits.tsv")
    path.write_bytes(edited)
    with pytest.raises(InputError, match="would be lost"):
        Destination(path, "table")


def test_what_is_saved_during_the_work_is_kept(tmp_path):
    path = write(tmp_path / "sheet.csv")
    with pytest.raises(InputError, match="would be lost"), Destination(path, "table").open() as file:
        file.write(b"new")
        path.write_bytes(b"labels")
    assert path.read_bytes() == b"labels"


def test_an_input_is_kept_by_any_path_even_if_it_is_a_result(tmp_path):
    (folder := tmp_path / "data").mkdir()
    path = write(folder / "links.tsv")
    (soft := tmp_path / "soft.tsv").symlink_to(path)
    (hard := tmp_path / "hard.tsv").hardlink_to(path)
    for output, given in [
        (soft, path),
        (path, soft),
        (hard, path),
        (folder / "../data/links.tsv", path),
        (path, folder),
    ]:
        with pytest.raises(InputError, match="is an input"):
            Destination(output, "table", [tmp_path / "gone.csv", given])


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), CstError)],
)
def test_a_failed_write_leaves_the_earlier_file(tmp_path, fault, raised):
    path, before = write(tmp_path / "hits.tsv"), sorted(tmp_path.iterdir())
    with pytest.raises(raised), Destination(path, "table").open() as file:
        file.write(b"half")
        raise fault
    assert (path.read_bytes(), sorted(tmp_path.iterdir())) == (b"result", before)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_is_named_in_plain_words():
    with pytest.raises(CstError, match="/dev/full could not be written: the disk is full"):
        write(Path("/dev/full"))
    with pytest.raises(ConnectionResetError), writing("index"):
        raise ConnectionResetError(errno.ECONNRESET, "not the disk's fault")


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    private, link = tmp_path / "private.tsv", tmp_path / "link.tsv"
    private.touch(0o600)
    link.symlink_to(private)
    write(link, b"new")
    assert (private.read_text(), private.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.tsv")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe, b"rows")
        assert reader.read() == "rows"


@pytest.mark.parametrize(("name", "cause"), [("no/a.csv", "folder does not exist"), (".", "is a folder")])
def test_an_unusable_path_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        Destination(tmp_path / name, "table")
