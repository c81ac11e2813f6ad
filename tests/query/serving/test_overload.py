"""Too much work, and clients that stall."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from threading import Event, Thread

import httpx
import pytest
import uvicorn

from cst_indexer.folder.versions import Folder
from cst_query.serving import LiveIndex, api, connections, create_app, listen, url_of
from cst_query.serving.routing import HEAVY_CAPACITY
from tests.query.serving.running import serving, wait_until

SWIMMING = {"from": "ko", "id": "ko-105"}
HEAD = b"POST /search HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
STALLS = {
    "nothing": b"",
    "half a head": HEAD,
    "half a body": HEAD + b"Content-Length: 99\r\n\r\n{",
    "half a second request": b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n" + HEAD,
    "answers unread": b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1_000,
}


@pytest.fixture
def client(languages, monkeypatch):
    """A server in this process, where a test can hold up its work. `client.open` has its connections."""
    monkeypatch.setattr(connections, "TIMEOUT_SECONDS", 1.0)
    monkeypatch.setattr(connections, "_CHECK_SECONDS", 0.1)
    app = create_app(LiveIndex(Folder(languages.path)))
    server = uvicorn.Server(uvicorn.Config(app, http=connections.TimedProtocol, ws="none", log_config=None))
    with listen("127.0.0.1", 0) as listener:
        thread = Thread(target=server.run, args=[[listener]])
        with httpx.Client(base_url=url_of(listener), trust_env=False, timeout=60) as client:
            client.open = server.server_state.connections
            thread.start()
            yield client
        server.should_exit = True
        thread.join()


@contextmanager
def sending(client, content):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
        connection.sendall(content)
        yield connection


@pytest.mark.parametrize("heavy", [SWIMMING | {"rerank": "graph"}, {"from": "ko", "text": "수영 " * 10_000}])
def test_heavy_work_is_bounded_and_holds_up_nothing_else(client, monkeypatch, heavy):
    released, search = Event(), api._search

    def held(searcher, body):
        assert not body.is_heavy or released.wait(60)
        return search(searcher, body)

    monkeypatch.setattr(api, "_search", held)
    with ThreadPoolExecutor(24) as pool:
        answers = as_completed([pool.submit(client.post, "/search", json=heavy) for _ in range(24)])
        refused = [answer.result() for answer in islice(answers, 24 - HEAVY_CAPACITY)]
        assert client.get("/health").is_success and client.post("/search", json=SWIMMING).json()["hits"]
        assert not released.wait(1.5)  # past the timeout, which must not run while the server works
        released.set()
        assert [answer.result().status_code for answer in answers] == [200] * HEAVY_CAPACITY
    assert {(each.status_code, each.headers["Retry-After"]) for each in refused} == {(429, "1")}
    assert client.post("/search", json=heavy).is_success


@pytest.mark.parametrize("stall", STALLS)
def test_a_stalled_client_is_dropped(client, stall):
    with sending(client, STALLS[stall]):
        wait_until(lambda: client.open)
        wait_until(lambda: not client.open)


def test_a_trickle_does_not_keep_a_connection(client):
    with sending(client, HEAD + b"X-Long: ") as connection, pytest.raises(ConnectionError):
        wait_until(lambda: not connection.send(b"a"))


def test_a_slow_but_steady_upload_is_answered(client):
    padding, body = b" " * 10_000, json.dumps(SWIMMING).encode()
    with sending(
        client, HEAD + b"Content-Length: %d\r\n\r\n" % (20 * len(padding) + len(body))
    ) as connection:
        for _ in range(20):
            connection.sendall(padding)
            time.sleep(0.1)
        connection.sendall(body)
        assert connection.recv(12) == b"HTTP/1.1 200"


def test_endless_headers_are_cut_off(client):
    with sending(client, HEAD + b"X-Long: ") as connection, pytest.raises(ConnectionError):
        connection.sendall(b"a" * 2**25)


def test_the_longest_stalled_client_makes_room(client, monkeypatch):
    monkeypatch.setattr(connections, "TIMEOUT_SECONDS", 600)
    monkeypatch.setattr(connections, "_MAX_CONNECTIONS", 1)
    with sending(client, HEAD) as connection:
        wait_until(lambda: client.open)
        assert client.get("/health").is_success
        with suppress(ConnectionError):
            assert connection.recv(1) == b""


def test_stalled_clients_do_not_delay_stopping(languages):
    """Had the server waited for them, it would have complained when its time ran out."""
    with ExitStack() as stalled, serving(languages.path) as client:
        for content in STALLS.values():
            stalled.enter_context(sending(client, content))
        assert client.get("/health").is_success
