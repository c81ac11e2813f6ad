import gc
import shutil
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from threading import Event

import psutil
import pytest

import cst_search
from cst_indexer.folder.versions import Folder, Writer
from cst_indexer.servers.store import store_for
from cst_indexer.stores.spaces import folder_store
from cst_query.serving import LiveIndex
from tests.contract.servers import new_alias
from tests.examples import LANGUAGES, cst, documents, write_documents
from tests.query.serving.running import serving, wait_until


@pytest.fixture
def served(tmp_path, request):
    """A folder with two versions, whose titles tell them apart, and a server that started on the first."""
    folder, english = Folder(tmp_path / "index"), tmp_path / "en.jsonl"
    write_documents(english, [row | {"title": f"{row['title']} old"} for row in documents("en")])
    cst_search.build([LANGUAGES / "ko.jsonl", english], LANGUAGES / "links.tsv", path=folder.path)
    with serving(folder.path, open_files=getattr(request, "param", None)) as client:
        write_documents(english, [row | {"title": f"{row['title']} new"} for row in documents("en")])
        cst("update", folder.path)
        yield folder, client


def ask(client):
    answer = client.post("/search", json={"from": "ko", "id": "ko-105"}).json()
    return answer["version"], *{hit["title"].split()[-1] for hit in answer["hits"]}


def test_updates_and_rollbacks_are_followed_and_never_mixed(served):
    folder, client = served
    new, old = folder.history()
    with ThreadPoolExecutor(3) as readers:
        answers = []
        for version in islice(cycle([old, new]), 20):
            answers += [readers.submit(ask, client) for _ in range(3)]
            Writer(folder).activate(version)
            assert ask(client)[0] == version
    assert {answer.result() for answer in answers} <= {(old, "old"), (new, "new")}
    assert ask(client) == (new, "new")
    cst("rollback", folder.path)
    assert ask(client) == (old, "old")


def test_a_damaged_version_leaves_the_last_one_answering(served, tmp_path):
    folder, client = served
    new, old = folder.history()
    Writer(folder).activate(old)
    assert ask(client) == (old, "old")
    shutil.move(folder.version_path(new), tmp_path / "aside")
    Writer(folder).activate(new)
    health = client.get("/health").json()
    assert health["status"] == "stale" and "damaged" in health["problem"]
    assert ask(client) == (old, "old")
    shutil.move(tmp_path / "aside", folder.version_path(new))
    wait_until(lambda: client.get("/health").json()["status"] == "ok")
    assert ask(client) == (new, "new")


def test_a_version_that_hangs_while_it_opens_holds_up_no_request(served):
    folder, _ = served
    (new, old), released = folder.history(), Event()

    def hanging(snapshot):
        assert snapshot.version == new or released.wait(60)
        return folder_store

    live = LiveIndex(folder, hanging)
    Writer(folder).activate(old)
    assert live.searcher().snapshot.version == new
    released.set()
    wait_until(lambda: live.searcher().snapshot.version == old)


def test_a_replaced_version_leaves_no_searcher_and_no_socket(served):
    folder, _ = served
    with new_alias("opensearch") as alias:
        cst("publish", folder.path, *alias.options)
        cst("update", folder.path, "--retrain", "--force")
        versions, live = folder.history()[:2], LiveIndex(folder, partial(store_for, server=alias.server))
        searchers, sockets = [], []
        gc.disable()
        try:
            for version in islice(cycle(versions[::-1]), 4):
                Writer(folder).activate(version)
                wait_until(lambda version=version: live.searcher().snapshot.version == version)
                searchers.append(weakref.ref(live.searcher()))
                sockets.append(len(psutil.Process().net_connections()))
        finally:
            gc.enable()
    assert [bool(each()) for each in searchers] == [False, False, False, True]
    assert sockets[-1] <= sockets[0]


@pytest.mark.skipif(
    sys.platform != "linux", reason="it reads the server's mappings, as only Linux shows them"
)
@pytest.mark.parametrize("served", [256], indirect=True)
def test_fifty_updates_leave_descriptors_mappings_and_memory_flat(served, tmp_path):
    folder, client = served
    server, usages = psutil.Process(client.process.pid), []

    def mapped():
        return [each.path for each in server.memory_maps(grouped=False) if str(folder.path) in each.path]

    def update(number):
        rows = [row | {"title": f"{row['title']} n{number}"} for row in documents("en")]
        write_documents(tmp_path / "en.jsonl", rows)
        return cst_search.update(folder.path, force=True).version

    for number in range(50):
        assert (update(number), f"n{number}") == ask(client)
        typed = {"from": "ko", "text": "올림픽 경기"}
        assert client.post("/search", json=typed | {"filters": ["year>=2020"]}).is_success
        assert client.post("/explain", json=typed | {"target": "en-661"}).is_success
        assert client.post("/page/hits", json=typed).is_success
        assert client.post("/explain", json=typed | {"target": "nobody"}).status_code == 400
        usages.append((server.num_fds(), len(mapped()), server.memory_info().rss))

    # A version may be a few segments more or less, so the peaks of two long stretches are compared.
    (files, mappings, memory), late = (
        map(max, zip(*part, strict=True)) for part in (usages[:25], usages[25:])
    )
    assert all(
        now <= limit for now, limit in zip(late, (files + 4, mappings + 4, memory + 2**24), strict=True)
    )
    before = set(mapped())
    update(50)
    wait_until(lambda: before - set(mapped()))  # with no request to prompt it
