"""The nightly job on the folder alone. `tests/contract` adds the servers."""

import pytest

from cst_indexer.building.inputs import Inputs
from cst_indexer.folder.versions import KEPT_VERSIONS
from cst_indexer.model import Model
from tests.contract.workspace import Workspace
from tests.examples import LANGUAGES, cst, cst_rows, documents, pairs


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


def search(workspace, *options):
    return cst_rows("search", workspace.path, "--from", "ko", *options)


def test_with_nothing_changed_the_inputs_are_not_even_read(workspace, monkeypatch):
    version = workspace.folder.live()
    monkeypatch.setattr(Inputs, "read", None)
    summary = workspace.update()
    assert (summary["updated"], summary["version"], summary["retrain_due"]) == (False, version, False)


def test_a_file_saved_again_unchanged_makes_no_version(workspace):
    workspace.write("en", documents("en")[::-1])
    assert not workspace.update()["updated"]


def test_only_new_and_changed_documents_are_projected(workspace, monkeypatch):
    changed, deleted, *rest = documents("en")
    before = {
        hit["target"]: hit["score"] for hit in search(workspace, "--id", "ko-101", "--score", "cst", "-k", 99)
    }
    workspace.write("en", [changed | {"text": rest[0]["text"]}, *rest, deleted | {"id": "a-new-one"}])
    projected, encode = [], Model.encode
    monkeypatch.setattr(
        Model, "encode", lambda *given: projected.extend(given[2].cells["title"]) or encode(*given)
    )

    assert workspace.update()["sources"]["en"] == {"documents": 60, "added": 1, "changed": 1, "deleted": 1}
    assert projected == [deleted["title"], changed["title"]]
    after = {
        hit["target"]: hit["score"] for hit in search(workspace, "--id", "ko-101", "--score", "cst", "-k", 99)
    }
    assert after.pop(changed["id"]) != before.pop(changed["id"])
    assert after.pop("a-new-one") == before.pop(deleted["id"])
    assert after == before


def test_a_new_links_file_counts_at_once_and_is_remembered(workspace):
    korean, english = pairs(LANGUAGES / "heldout.tsv")[0]
    assert workspace.update("--links", LANGUAGES / "heldout.tsv")["links"] == 60
    assert [hit["target"] for hit in search(workspace, "--id", korean, "-k", 99) if hit["known"]] == [english]

    workspace.write("ko", [row | {"year": 2000} for row in documents("ko")])
    summary = workspace.update()
    assert (summary["updated"], summary["links"], summary["retrain_due"]) == (True, 60, True)
    summary = workspace.update("--retrain")
    assert (summary["retrained"], summary["retrain_due"]) == (True, False)


def test_a_shrunken_source_is_refused_unless_forced(workspace):
    version = workspace.folder.live()
    workspace.write("en", documents("en")[:45])
    assert "en has shrunk from 60 to 45" in cst("update", workspace.path, status=1).stderr
    assert workspace.folder.history() == [version]
    assert workspace.update("--force")["sources"]["en"]["deleted"] == 15


@pytest.mark.parametrize("options", [(), ("--retrain",)])
def test_texts_that_slipped_against_their_ids_are_refused(workspace, options):
    rows = documents("en")
    workspace.write(
        "en", [row | {"id": other["id"]} for row, other in zip(rows, rows[7:] + rows[:7], strict=True)]
    )
    assert "has dropped" in cst("update", workspace.path, *options, status=1).stderr
    assert len(workspace.folder.history()) == 1


def test_an_index_kept_among_its_documents_is_not_one_of_them(tmp_path):
    for row in documents("en"):
        (tmp_path / f"{row['id']}.txt").write_text(row["text"], "utf-8")
    sources = LANGUAGES / "ko.jsonl", f"en={tmp_path}"
    cst("index", *sources, "--links", LANGUAGES / "links.tsv", "-o", tmp_path / "index")
    assert "Nothing has changed" in cst("update", tmp_path / "index").stderr


def test_a_missing_input_loses_nothing(workspace):
    workspace.links.unlink()
    assert "links.tsv" in cst("update", workspace.path, status=2).stderr
    assert search(workspace, "--id", "ko-101")[0]["known"]


def test_old_versions_are_pruned_and_the_rest_can_be_returned_to(workspace):
    versions = []
    for night in range(KEPT_VERSIONS + 1):
        workspace.edit(night)
        versions.append(workspace.update()["version"])
    assert sorted(path.name for path in (workspace.path / "versions").iterdir()) == sorted(versions[1:])
    for version in reversed(versions[1:-1]):
        cst("rollback", workspace.path)
        assert workspace.folder.live() == version
    assert "no earlier version" in cst("rollback", workspace.path, status=2).stderr


def test_the_field_that_searches_compare_may_not_vanish(tmp_path):
    workspace = Workspace(tmp_path, "--same", "subject")
    workspace.write("en", [{"id": row["id"], "text": row["text"]} for row in documents("en")])
    assert "en has no field 'subject'" in cst("update", workspace.path, "--force", status=2).stderr
    assert search(workspace, "--id", "ko-101")[0]["known"]


def test_known_matches_that_disagree_in_that_field_are_counted(tmp_path):
    workspace = Workspace(tmp_path, "--same", "subject")
    moved = {english for _, english in pairs()[:3]}
    workspace.write("en", [row | {"subject": "x"} if row["id"] in moved else row for row in documents("en")])
    assert "rules out 3 of 40 known matches" in workspace.update()["notes"][-1]
