"""The socket, and the server's loop."""

import socket

import uvicorn
from fastapi import FastAPI

from cst_core.workers import one_blas_thread
from cst_indexer.errors import CstError
from cst_query.serving.connections import TimedProtocol

_GRACE_SECONDS = 3  # for the requests that are running when the server is told to stop


def listen(host: str, port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise CstError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another.") from error
    # asyncio sets this only on sockets of its own making. Without it an answer's body waits for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: FastAPI, listener: socket.socket) -> None:
    """Answer until interrupted."""
    config = uvicorn.Config(
        app,
        http=TimedProtocol,
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    with one_blas_thread():
        uvicorn.Server(config).run([listener])
