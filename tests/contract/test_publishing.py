"""`cst publish`, and `cst update` and `cst rollback` on a published index."""

from dataclasses import replace

import pytest

from cst_core.workers import ONE_THREAD
from cst_indexer.servers.store import store_for
from cst_query.search.matching import Matcher
from cst_query.search.options import Options
from cst_query.search.searcher import Searcher
from tests.contract.workspace import Workspace
from tests.examples import cst, cst_rows, documents


def test_publishing_keeps_the_previous_index_and_deletes_only_its_own(workspace, alias):
    lookalike = f"{alias.name}-{workspace.folder.live()}-000000"
    alias.ask("PUT", lookalike, {})
    lives = []
    for _ in range(4):
        cst("publish", workspace.path, *alias.options)
        lives.append(alias.live())
        alias.ask("PUT", f"{lives[0]}/_alias/{alias.name}-pinned")
    assert alias.indices() == {
        lookalike: [],
        lives[0]: [f"{alias.name}-pinned"],
        lives[2]: [f"{alias.name}--previous"],
        lives[3]: [alias.name],
    }


@pytest.mark.parametrize("suffix", ["", "-theirs"])
def test_a_name_that_is_in_use_is_refused(workspace, alias, suffix):
    alias.ask("PUT", alias.name + suffix, {"aliases": {alias.name: {}} if suffix else {}})
    before = alias.indices()
    assert "Choose another alias" in cst("publish", workspace.path, *alias.options, status=2).stderr
    assert alias.indices() == before


def test_update_republishes_with_the_same_shards_and_rollback_returns(workspace, alias):
    cst("publish", workspace.path, *alias.options, "--shards", 2, "--replicas", 0)
    first, version = alias.live(), workspace.folder.live()
    assert workspace.update()["published"] == [
        {"url": alias.server.url, "alias": alias.name, "index": first, "moved": False, "sent": 0}
    ]

    workspace.edit(night=1)
    assert workspace.update()["published"][0]["index"] == alias.live() != first
    assert alias.document("en", "en-627")["fields"]["night"] == 1
    assert alias.ask("GET", f"{alias.name}/_count")["count"] == 119
    settings = alias.ask("GET", f"{alias.name}/_settings")[alias.live()]["settings"]["index"]
    assert (settings["number_of_shards"], settings["number_of_replicas"]) == ("2", "0")

    cst("rollback", workspace.path)
    assert (alias.live(), workspace.folder.live()) == (first, version)


def test_a_version_that_the_server_lacks_is_loaded(workspace, alias):
    version = workspace.folder.live()
    workspace.edit(night=1)
    workspace.update()
    cst("publish", workspace.path, *alias.options)
    cst("rollback", workspace.path)
    assert version in alias.live()

    alias.ask("DELETE", alias.live())
    workspace.write("en", documents("en"))
    assert not workspace.update()["updated"]
    assert version in alias.live()


def test_every_alias_follows_until_it_is_forgotten(workspace, alias):
    other = replace(alias, name=f"{alias.name}-b")
    for each in (alias, other):
        cst("publish", workspace.path, *each.options)
    workspace.edit(night=1)
    workspace.update()
    cst("publish", workspace.path, *other.options, "--forget")
    workspace.edit(night=2)
    workspace.update()
    assert [each.document("en", "en-627")["fields"]["night"] for each in (alias, other)] == [2, 1]


def test_an_open_index_outlives_republishing(workspace, alias):
    cst("publish", workspace.path, *alias.options)
    snapshot = workspace.folder.open()
    matcher = Matcher(Searcher(snapshot, store_for(snapshot, alias.server), ONE_THREAD), Options("ko"))
    before = list(matcher.by_text(["태권도"]))
    for _ in range(2):
        cst("publish", workspace.path, *alias.options)
    assert list(matcher.by_text(["태권도"])) == before
    workspace.edit(night=0)
    workspace.update()
    assert list(matcher.by_text(["태권도"])) == before


@pytest.mark.parametrize("options", [(), ("--same", "subject")])
def test_related_documents_are_the_partner_and_then_the_neighbours(tmp_path, alias, options):
    workspace = Workspace(tmp_path, *options)
    cst("publish", workspace.path, *alias.options)
    stored = {
        hit["_source"]["id"]: hit["_source"]["related"]
        for hit in alias.ask("GET", f"{alias.name}/_search?size=200")["hits"]["hits"]
    }
    for source, target in (("ko", "en"), ("en", "ko")):
        partners = cst_rows("match", workspace.path, "--from", source, "--min-probability", 0.5)
        hits = [*partners, *cst_rows("match", workspace.path, "--from", source, "--similar")]
        for document in documents(source):
            wanted = {hit["target"]: hit for hit in hits if hit["query"] == document["id"]}
            assert stored[document["id"]][target] == [
                {
                    "id": hit["target"],
                    "title": hit["title"],
                    "probability": pytest.approx(hit["probability"], abs=0.006),
                    "known": hit["known"],
                }
                for hit in [*wanted.values()][:10]
            ]


def test_an_index_of_another_format_answers_front_ends_until_the_next_update(workspace, alias):
    cst("publish", workspace.path, *alias.options)
    old = alias.live()
    mark = {"format": 1, "index": old, "alias": alias.name, "version": workspace.folder.live(), "vectors": []}
    alias.ask("PUT", f"{old}/_mapping", {"_meta": {"cst-search": mark}})
    search = "search", workspace.path, "--from", "ko", "--text", "태권도", *alias.options
    error = cst(*search, status=1).stderr
    assert "published by another release" in error and "Run `cst publish` again" in error
    assert alias.live() == old
    assert workspace.update()["published"][0]["moved"]
    assert cst_rows(*search)
