import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import pytest

import cst_search
from cst_indexer.folder.versions import Folder, Writer
from tests.examples import LANGUAGES, cst, documents, write_documents
from tests.query.serving.running import serving


@pytest.fixture
def served(tmp_path):
    """A folder with two versions, whose titles tell them apart, and a server that started on the first."""
    folder, english = Folder(tmp_path / "index"), tmp_path / "en.jsonl"
    write_documents(english, [row | {"title": f"{row['title']} old"} for row in documents("en")])
    cst_search.build([LANGUAGES / "ko.jsonl", english], LANGUAGES / "links.tsv", path=folder.path)
    with serving(folder.path) as client:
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
    shutil.move(folder.version_path(new), tmp_path / "aside")
    health = client.get("/health").json()
    assert health["status"] == "stale" and "damaged" in health["problem"]
    assert ask(client) == (old, "old")
    shutil.move(tmp_path / "aside", folder.version_path(new))
    time.sleep(2)  # until the next try
    assert ask(client) == (new, "new") and client.get("/health").json()["status"] == "ok"
