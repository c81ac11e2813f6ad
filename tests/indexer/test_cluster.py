"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import subprocess
import sys

import pytest
from distributed import Client

import cst_search
from cst_indexer.building import sampling
from cst_indexer.building.build import build
from cst_indexer.building.inputs import Inputs
from cst_indexer.cluster import worker_pool
from cst_indexer.folder.versions import Folder
from cst_indexer.model import Settings
from cst_query.search import matching
from tests.examples import LANGUAGES, cst, cst_rows

SOURCES = [LANGUAGES / "ko.jsonl", LANGUAGES / "en.jsonl"]


@pytest.fixture
def cluster(tmp_path):
    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        options = ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", str(tmp_path / "scheduler.json")]
        return subprocess.Popen(command + options, stderr=subprocess.DEVNULL)

    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)),
    ]
    try:
        with Client(
            scheduler_file=str(tmp_path / "scheduler.json"), timeout=60, set_as_default=False
        ) as client:
            client.wait_for_workers(2, timeout=60)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_one_machines_hits_even_when_a_worker_dies(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_DOCUMENTS", 45)  # so that some documents are embedded after training
    monkeypatch.setattr("cst_indexer.building.merging.MOST_DOCUMENTS", 12)
    monkeypatch.setattr(matching, "_BATCH", 8)
    alone = cst_search.build(SOURCES, LANGUAGES / "links.tsv", path=tmp_path / "alone")
    victims = [*cluster.run(os.getpid).values()][:1]

    def kill_a_worker(label, done, total):
        if label == "Encoding ko" and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    address = cluster.scheduler.address
    with worker_pool(1, address, kill_a_worker) as workers:
        inputs = Inputs.given(SOURCES, LANGUAGES / "links.tsv")
        build(
            Folder(tmp_path / "shared"), lambda draft: inputs.read(workers, draft=draft), Settings(), workers
        )
    assert not victims and len(cluster.nthreads()) == 1
    hits = cst_rows("match", tmp_path / "shared", "--from", "ko", "--cluster", address)
    assert hits == cst_rows("match", alone.path, "--from", "ko")


def test_a_scheduler_that_is_not_there_is_a_clear_error(languages, monkeypatch):
    import socket

    monkeypatch.setattr("cst_indexer.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert (
            "No Dask scheduler"
            in cst("match", languages.path, "--from", "ko", "--cluster", address, status=1).stderr
        )
