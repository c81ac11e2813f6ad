"""`cst serve` in a process of its own, and requests over a connection that stays open."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import orjson

_HOST = "127.0.0.1"


@contextmanager
def serving(index: Path, *options: str) -> Iterator[HTTPConnection]:
    with socket.create_server((_HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "cst_search", "serve", str(index), "--port", str(port), *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while not _listening(port):
                if server.poll() is not None:
                    raise SystemExit(f"This failed: {' '.join(command)}")
                time.sleep(0.1)
            with closing(HTTPConnection(_HOST, port)) as connection:
                yield connection
        finally:
            server.terminate()


def post(connection: HTTPConnection, path: str, body: dict[str, Any]) -> Any:
    connection.request("POST", path, orjson.dumps(body), {"Content-Type": "application/json"})
    response = connection.getresponse()
    answer = orjson.loads(response.read())
    assert response.status == 200, answer
    return answer


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
