"""Nightly jobs, every other one killed, under readers that never pause."""

import random
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import httpx

from cst_core.workers import ONE_THREAD
from cst_indexer.servers.store import store_for
from cst_query.search.matching import Matcher
from cst_query.search.options import Options
from cst_query.search.searcher import Searcher
from tests.contract.proxy import Proxy
from tests.examples import cst


def soak(workspace, alias, publishes=20, seed=0):
    """Returns counts of what happened. `faults` holds all that a reader or a later run saw go wrong."""
    counts, faults, chance = Counter(), [], random.Random(seed)
    with Proxy(alias.url) as proxy:
        cst("publish", workspace.path, *replace(alias, url=proxy.url).options)
        workspace.edit(night=0)
        workspace.update()
        with _reading([_front_end(alias), _library(workspace, alias)], counts, faults):
            for night in range(1, publishes + 1):
                workspace.edit(night)
                if night % 2:
                    start = len(proxy.calls)
                    workspace.update(*(["--retrain", "--force"] if night % 4 == 3 else []))
                    steps = [path for _, path, _ in proxy.calls[start:]]
                    faults += _leftovers(workspace, alias)
                    continue
                # The first kill falls between the alias's swap and the pointer's, the others anywhere.
                swap = steps.index("/_aliases")
                step = swap if night == 2 else chance.randrange(swap + 1)
                counts["killed"] += _killed(
                    workspace, proxy, step, answered=night == 2 or chance.random() < 0.5
                )
            workspace.update()
            faults += _leftovers(workspace, alias)
    return counts, faults


def _killed(workspace, proxy, step, answered):
    """Kill a job at one of its requests, at the latest at the swap, before or after the server acts on it."""
    steps = iter(range(10**9))

    def kill(call):
        if next(steps) < step and not (call.path == "/_aliases" and b"is_write_index" in call.body):
            return proxy.forward(call)
        if answered:
            proxy.forward(call)
        job.kill()
        return None

    proxy.fault = kill
    job = subprocess.Popen(
        [sys.executable, "-m", "cst_search", "update", workspace.path], stderr=subprocess.PIPE
    )
    job.communicate()
    proxy.fault = None
    return job.returncode < 0


def _leftovers(workspace, alias):
    indices, versions = alias.indices(), {path.name for path in (workspace.path / "versions").iterdir()}
    if sorted(indices.values()) != [[alias.name], [f"{alias.name}--previous"]]:
        yield f"indices left behind: {indices}"
    if versions != set(workspace.folder.history()) or workspace.folder.live() not in alias.live():
        yield f"the folder has {versions}, and the alias names {alias.live()}"


def _front_end(alias):
    """Reads a document's vector through the alias, then searches the index that it came from."""
    client = httpx.Client(base_url=alias.url, trust_env=False, timeout=60)

    def read():
        document = client.get(f"/{alias.name}/_doc/en:en-627").raise_for_status().json()
        search = {"size": 100, "_source": ["fields.night"], "query": {"term": {"source": "en"}}}
        for name in (document["_index"], alias.name):
            hits = client.post(f"/{name}/_search", json=search).raise_for_status().json()["hits"]["hits"]
            nights = {hit["_source"]["fields"]["night"] for hit in hits}
            assert (len(hits), len(nights)) == (59, 1)
            assert name == alias.name or nights == {document["_source"]["fields"]["night"]}

    return read


def _library(workspace, alias):
    """Searches the server as a new `cst search` does, and compares with the folder."""

    def read():
        snapshot = workspace.folder.open()
        theirs, ours = (
            list(
                Matcher(Searcher(snapshot, store_for(snapshot, server), ONE_THREAD), Options("ko")).by_text(
                    ["태권도"]
                )
            )
            for server in (alias.server, None)
        )
        assert theirs == ours != []

    return read


@contextmanager
def _reading(readers, counts, faults):
    stop = threading.Event()

    def keep_reading():
        while not stop.is_set():
            for read in readers:
                try:
                    read()
                except Exception as error:
                    faults.append(repr(error))
                counts["reads"] += 1

    thread = threading.Thread(target=keep_reading)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
