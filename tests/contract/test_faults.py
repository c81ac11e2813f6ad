"""Whatever goes wrong, the job retries or says why, and the live version stays."""

import errno
import shutil
import time
from dataclasses import replace

import pytest

from cst_core.workers import ONE_THREAD
from cst_indexer.folder.versions import Folder, Writer
from cst_indexer.servers import connection
from cst_indexer.servers.publishing import publish
from tests.contract.proxy import failure, refusal, rewritten
from tests.examples import cst

BUSY = 429, "es_rejected_execution_exception", "rejected execution"


@pytest.fixture
def pending(workspace, proxied):
    """A published index whose inputs have changed since."""
    cst("publish", workspace.path, *proxied.options)
    workspace.edit(night=1)
    return workspace


@pytest.fixture
def update_fails(pending, alias):
    """Runs the nightly job, checks that it fails and changes nothing, and returns its message."""
    before = alias.live(), pending.folder.history()

    def run():
        error = cst("update", pending.path, status=1).stderr
        assert (alias.live(), pending.folder.history()) == before
        return error

    return run


def on(proxy, ending, fault, times=10**9):
    """Apply the fault to the first calls whose path ends like this."""
    left = iter(range(times))

    def choose(call):
        hit = call.path.endswith(ending) and next(left, None) is not None
        return fault(call) if hit else proxy.forward(call)

    proxy.fault = choose


def without_first_document(proxy, status, *error):
    """The first document of a bulk never arrives, and gets this answer."""

    def fault(call):
        action, _, *rest = call.lines
        answer = proxy.forward(call.with_lines(rest or call.lines))
        item = action["index"] | (failure(status, *error) if error else {"status": status})
        return rewritten(answer, {"items": [{"index": item}, *(answer.json()["items"] if rest else ())]})

    return fault


def test_a_stopped_server(pending, proxy, proxied, update_fails):
    proxy.stop()
    assert f"No answer from {proxy.url}" in update_fails()
    assert "No answer" in cst("match", pending.path, "--from", "ko", *proxied.options, status=1).stderr


def test_a_frozen_server(proxy, update_fails, monkeypatch):
    monkeypatch.setattr(connection, "LOOKUP_SECONDS", 0.1)
    proxy.fault = lambda call: time.sleep(2)
    assert "timed out" in update_fails()


def test_a_server_that_stops_during_the_load(pending, alias, proxy, update_fails):
    def stop(call):
        proxy.fault = lambda call: None

    on(proxy, "_bulk", stop)
    assert "No answer" in update_fails()
    assert len(alias.indices()) == 2

    proxy.fault = None
    pending.update()
    assert sorted(alias.indices().values()) == [[alias.name], [f"{alias.name}--previous"]]


def test_a_busy_server_is_tried_again(pending, alias, proxy):
    on(proxy, "_bulk", lambda call: refusal(*BUSY), times=3)
    assert pending.update()["updated"]
    pending.edit(night=2)
    on(proxy, "_bulk", without_first_document(proxy, *BUSY), times=3)
    assert pending.update()["updated"]
    assert alias.ask("GET", f"{alias.name}/_count")["count"] == 119


def test_bad_loads_never_go_live_and_leave_nothing_behind(alias, proxy, update_fails):
    def halve_the_vectors(call):
        lines = call.lines
        for document in lines[1::2]:
            document["scales"] = {name: scale / 2 for name, scale in document["scales"].items()}
        return proxy.forward(call.with_lines(lines))

    def drop_a_vector(call):
        lines = call.lines
        lines[1]["vectors"].popitem()
        return proxy.forward(call.with_lines(lines))

    for fault, message in [
        (drop_a_vector, "vectors in vectors."),
        (lambda call: refusal(*BUSY), "It stayed too busy"),
        (
            without_first_document(proxy, 400, "document_parsing_exception", "no"),
            "refused the document ko:ko-101",
        ),
        (without_first_document(proxy, 201), "holds 117 of the 119 documents"),
        (halve_the_vectors, "does not give the combined scores"),
    ]:
        on(proxy, "_bulk", fault)
        assert message in update_fails()
        assert len(alias.indices()) == 1


def test_a_full_disk_on_the_server(alias, proxy, update_fails):
    def flood(call):
        alias.ask(
            "PUT", f"{call.path.split('/')[1]}/_settings", {"index.blocks.read_only_allow_delete": True}
        )
        return proxy.forward(call)

    on(proxy, "_bulk", flood)
    assert "Free some of its disk" in update_fails()
    assert len(alias.indices()) == 1


def test_a_server_with_no_room_for_a_new_index(alias, proxy, update_fails):
    def place_nothing(call):
        answer = proxy.forward(call)
        return rewritten(answer, {"shards_acknowledged": False}) if call.method == "PUT" else answer

    proxy.fault = place_nothing
    assert "over 90% full" in update_fails()
    assert len(alias.indices()) == 1


def test_a_full_local_disk_after_the_swap_moves_the_alias_back(update_fails, monkeypatch):
    def fail(self, version):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Writer, "activate", fail)
    assert "No space left on device" in update_fails()


def test_one_failing_server_holds_back_all(pending, alias, proxy, proxied, update_fails):
    other = replace(proxied, name=f"{alias.name}-b")

    def refuse_the_other(call):
        refused = f'"{other.name}"'.encode() in call.body
        return refusal(403, "security_exception", "unauthorized") if refused else proxy.forward(call)

    cst("publish", pending.path, *other.options)
    on(proxy, "_aliases", refuse_the_other)
    assert "was not moved" in update_fails()


@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_lost_answers_do_no_harm(pending, alias, proxy, method):
    seen = set()

    def lose_first_answers(call):
        answer, first = proxy.forward(call), call.path not in seen and call.method == method
        seen.add(call.path)
        return None if first else answer

    proxy.fault = lose_first_answers
    assert pending.update()["version"] in alias.live()
    assert len(alias.indices()) == 2


def test_two_jobs_on_one_folder(pending, proxied, update_fails):
    with pending.folder.writer():
        assert "Another job is writing" in update_fails()
        assert "Another job is writing" in cst("publish", pending.path, *proxied.options, status=1).stderr


@pytest.mark.parametrize("moment", ["_bulk", "_aliases"])
def test_of_two_folders_racing_for_an_alias_one_wins(pending, languages, alias, proxy, tmp_path, moment):
    rival = Folder(shutil.copytree(languages.path, tmp_path / "rival"))

    def overtake(call):
        publish(rival, alias.server, ONE_THREAD)
        return proxy.forward(call)

    on(proxy, moment, overtake, times=1)
    assert "another job is publishing" in cst("update", pending.path, status=1).stderr.lower()
    assert rival.live() in alias.live()
    assert sorted(alias.indices().values()) == [[alias.name], [f"{alias.name}--previous"]]


def test_a_search_that_some_shards_fail_gives_no_hits(pending, proxy, proxied):
    def fail_a_shard(call):
        answer = proxy.forward(call)
        body = answer.json()
        body["responses"][0]["_shards"] |= {"total": 2, "failed": 1}
        return rewritten(answer, body)

    on(proxy, "_msearch", fail_a_shard)
    result = cst("search", pending.path, "--from", "ko", "--text", "태권도", *proxied.options, status=1)
    assert "did not finish a search" in result.stderr
    assert not result.stdout
