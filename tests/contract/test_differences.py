"""While the model is the same, `cst update` sends only what differs."""

import pytest

import cst_search
from cst_indexer.folder.versions import Writer
from tests.contract.proxy import refusal
from tests.examples import cst, documents

ENGLISH = documents("en")
NEW = ENGLISH[0] | {"id": "en-new", "text": f"{ENGLISH[0]['text']} Zanzibar."}
EDITED = [NEW, ENGLISH[0], ENGLISH[1] | {"year": 1999}, *ENGLISH[3:]]


@pytest.fixture
def pending(workspace, proxied):
    """A published index in whose inputs one document has been added, one changed and one deleted."""
    cst("publish", workspace.path, *proxied.options)
    workspace.write("en", EDITED)
    return workspace


def held(alias):
    body = {"size": 200, "docvalue_fields": ["digest"]}
    hits = alias.ask("POST", f"{alias.name}/_search", body)["hits"]["hits"]
    return {hit["_id"]: (hit["_source"], hit["fields"]) for hit in hits}


@pytest.mark.parametrize("through_the_server", [False, True])
def test_a_store_follows_additions_changes_and_deletions(pending, alias, through_the_server):
    def found(**options):
        index = cst_search.open(pending.path, server=alias.server if through_the_server else None)
        return [hit.target for hit in index.search("ko", text="태권도 Zanzibar", k=100, **options)]

    before = found()
    pending.update()
    assert set(found()) == {row["id"] for row in EDITED}
    assert found(filters=["year=1999"]) == [ENGLISH[1]["id"]]
    cst("rollback", pending.path)
    assert found() == before


def test_the_index_is_as_if_it_were_published_anew_and_only_differences_are_sent(pending, alias):
    index, before = alias.live(), held(alias)
    (published,) = pending.update()["published"]
    after = held(alias)
    assert alias.indices() == {index: [alias.name]}
    assert published["sent"] == sum(before.get(id) != after.get(id) for id in before | after) < len(after)
    assert pending.update()["published"][0]["sent"] == 0
    with pytest.raises(AssertionError, match="cluster_block_exception"):
        alias.ask("DELETE", f"{alias.name}/_doc/en:en-new")

    cst("rollback", pending.path)
    assert (alias.live(), held(alias)) == (index, before)
    pending.update()
    cst("publish", pending.path, *alias.options)
    assert alias.live() != index
    assert held(alias) == after


def test_a_new_model_or_a_new_field_goes_through_a_new_index(pending):
    assert pending.update("--retrain", "--force")["published"][0]["moved"]
    pending.write("en", [NEW | {"colour": "red"}, *EDITED[1:]])
    assert pending.update()["published"][0]["moved"]


def test_searches_see_nothing_of_an_update_until_all_of_it_is_sent(pending, alias, proxy):
    before, seen = held(alias), []

    def look(call):
        answer = proxy.forward(call)
        if call.path.endswith("_bulk"):
            seen.append(held(alias))
        return answer

    proxy.fault = look
    pending.update()
    assert len(seen) > 1 and all(each == before for each in seen)


def test_an_open_index_goes_on_without_what_has_changed_since(pending, alias):
    index = cst_search.open(pending.path, server=alias.server)
    pending.update()
    found = {hit.target for hit in index.search("ko", text="태권도", score="blda", k=100)}
    assert found == {row["id"] for row in (ENGLISH[0], *ENGLISH[3:])}


def test_a_failure_after_the_writes_undoes_them(pending, alias, monkeypatch):
    def fail(self, version):
        raise OSError("No space left on device")

    before = held(alias)
    monkeypatch.setattr(Writer, "activate", fail)
    cst("update", pending.path, status=1)
    assert held(alias) == before


def test_the_next_run_mends_what_an_interrupted_one_left(pending, alias, proxy):
    before, index = held(alias), alias.live()

    def stop_after_a_write(call):
        if call.path.endswith("_bulk"):
            proxy.fault = lambda call: refusal(403, "security_exception", "unauthorized")
        return proxy.forward(call)

    proxy.fault = stop_after_a_write
    cst("update", pending.path, status=1)
    proxy.fault = None
    assert held(alias) == before
    assert cst_search.open(pending.path, server=alias.server).search("ko", text="태권도")

    pending.write("en", ENGLISH)
    assert not pending.update()["updated"]
    assert (held(alias), alias.indices()) == (before, {index: [alias.name]})
