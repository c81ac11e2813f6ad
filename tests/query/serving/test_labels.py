from concurrent.futures import ThreadPoolExecutor

import pytest

from cst_indexer.errors import CstError, InputError
from cst_indexer.reading import read_links, string_array
from cst_query.serving import LabelFile


def read(path, **ids):
    """Each pair of sources' matches and non-matches, as rows."""
    known = read_links([path], {name: string_array(values) for name, values in ids.items()})
    return {links.sources: (links.matches.tolist(), links.non_matches.tolist()) for links in known.links}


@pytest.mark.parametrize("name", ["labels.tsv", "labels.csv"])
def test_any_id_is_read_back_and_the_last_label_counts(tmp_path, name):
    ids = ["007", "7", "=1+1", '"quoted', "a,b;c", "a\tb", "수영", "NA"]
    labels = LabelFile(tmp_path / name, ["a", "b"])
    for id in ids:
        labels.record({"b": id, "a": "007"}, True)
    labels.record({"a": "007", "b": "7"}, False)
    assert read(labels.path, a=ids, b=ids) == {(0, 1): ([[0, n] for n in (0, 2, 3, 4, 5, 6, 7)], [[0, 1]])}
    assert LabelFile(labels.path, ["a", "b"]).current().matches == {
        frozenset({("a", "007"), ("b", id)}): id != "7" for id in ids
    }
    assert "'=1+1" in labels.path.read_text("utf-8")


def test_three_sources_share_one_file(tmp_path):
    labels = LabelFile(tmp_path / "labels.tsv", ["a", "b", "c"])
    labels.record({"c": "2", "a": "1"}, True)
    labels.record({"b": "1", "c": "1"}, False)
    ids = ["1", "2"]
    assert read(labels.path, a=ids, b=ids, c=ids) == {(0, 2): ([[0, 1]], []), (1, 2): ([], [[0, 0]])}


def test_a_file_with_no_label_yet_is_a_links_file(tmp_path):
    assert read(LabelFile(tmp_path / "labels.tsv", ["a", "b"]).path, a=["1"], b=["2"]) == {}


def test_no_label_is_lost_among_writers(tmp_path):
    files, ids = [LabelFile(tmp_path / "labels.tsv", ["a", "b"]) for _ in range(2)], [*map(str, range(100))]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda id: files[int(id) % 2].record({"a": id, "b": id}, True), ids))
    assert read(files[0].path, a=ids, b=ids) == {(0, 1): ([[n, n] for n in range(100)], [])}


def test_a_sheet_as_a_spreadsheet_saved_it_is_continued(tmp_path):
    saved, path = b"\xef\xbb\xbflabel,b,note,a\r\nyes,b1,fine,a1", tmp_path / "sheet.csv"
    path.write_bytes(saved)
    LabelFile(path, ["a", "b"]).record({"a": "a2", "b": "b1"}, False)
    assert path.read_bytes().startswith(saved)
    assert read(path, a=["a1", "a2"], b=["b1"]) == {(0, 1): ([[0, 0]], [[1, 0]])}


@pytest.mark.parametrize(
    "content",
    [b"a\tb\n1\t2\n", b"id\ttext\n1\tx\n", "a\tb\tlabel\n".encode("utf-16"), b"a\tb\tlabel\n\xe9\t1\t1\n"],
)
def test_any_other_file_is_left_alone_even_if_it_comes_later(tmp_path, content):
    labels = LabelFile(tmp_path / "labels.tsv", ["a", "b"])
    labels.path.write_bytes(content)
    with pytest.raises(InputError, match="was left alone"):
        labels.record({"a": "1", "b": "2"}, True)
    with pytest.raises(InputError, match="was left alone"):
        LabelFile(labels.path, ["a", "b"])
    assert labels.path.read_bytes() == content


def test_a_full_disk_leaves_no_half_row(tmp_path):
    resource = pytest.importorskip("resource")
    labels, limits = LabelFile(tmp_path / "labels.tsv", ["a", "b"]), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (15, limits[1]))
    try:
        with pytest.raises(CstError, match="cannot be written"):
            labels.record({"a": "first", "b": "second"}, True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert labels.path.read_text() == "a\tb\tlabel\n"


def test_a_label_is_taken_back_and_given_again(tmp_path):
    labels, pair = LabelFile(tmp_path / "labels.tsv", ["a", "b"]), {"a": "1", "b": "2"}
    labels.record(pair, True)
    labels.record(pair, None)
    assert labels.current().matches == {} == read(labels.path, a=["1"], b=["2"])
    labels.record(pair, False)
    assert read(labels.path, a=["1"], b=["2"]) == {(0, 1): ([], [[0, 0]])}


def test_a_click_that_was_overtaken_is_ignored(tmp_path):
    labels = LabelFile(tmp_path / "labels.tsv", ["a", "b"])
    labels.record({"a": "1", "b": "1"}, False, ("page", 3))
    labels.record({"a": "1", "b": "1"}, True, ("page", 1))
    labels.record({"a": "1", "b": "2"}, True, ("page", 2))
    labels.record({"a": "1", "b": "2"}, False, ("other page", 1))
    assert labels.path.read_text().splitlines()[1:] == ["1\t1\t0", "1\t2\t1", "1\t2\t0"]


def test_a_mistyped_label_costs_only_its_row(tmp_path):
    path = tmp_path / "labels.tsv"
    path.write_text("a\tb\tlabel\n1\t1\tyse\n1\t2\t1\n")
    labels = LabelFile(path, ["a", "b"]).current()
    assert labels.matches == {frozenset({("a", "1"), ("b", "2")}): True}
    assert "line 2: 'yse' is not a label" in labels.problem
