"""Dropping clients that stall. Uvicorn itself times only the pause between two requests."""

import asyncio
import sys
from collections import deque
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

TIMEOUT_SECONDS = 10.0

_SLOWEST_BYTES_PER_SECOND = 10_000
_CHECK_SECONDS = 1.0
_MAX_HEAD_BYTES = 2**20
_MAX_CONNECTIONS = 1_000


def _connection_limit() -> int:
    """Half of the open files that the system allows. The index and the labels need the rest."""
    if sys.platform == "win32":
        return _MAX_CONNECTIONS
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _MAX_CONNECTIONS if files == resource.RLIM_INFINITY else min(files // 2, _MAX_CONNECTIONS)


class TimedProtocol(HttpToolsProtocol):
    """One connection. While it is the client's turn, a deadline runs, which only its bytes put off."""

    connections: set[Any]
    _stopping = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._unanswered: deque[RequestResponseCycle] = deque()  # several, if the client sends ahead
        self._restart()
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check)
        if len(self.connections) > _connection_limit():
            waiting = (each for each in self.connections if each._is_clients_turn())
            dropped = min(waiting, key=lambda each: (each._drop_at, each is self))
            self.connections.discard(dropped)
            dropped.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        for cycle in self._unanswered:  # uvicorn tells only the last, and the first would write on
            cycle.disconnected = True
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._credit(len(data))
        super().data_received(data)
        if self.cycle is None or self.cycle.scope is not self.scope:  # the headers have not ended
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                self.transport.abort()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._unanswered.append(self.cycle)

    def on_response_complete(self) -> None:
        self._unanswered.popleft()
        self._restart()
        super().on_response_complete()

    def shutdown(self) -> None:
        self._stopping = True
        if self._is_clients_turn():
            self.transport.abort()
        else:
            self._unanswered[0].keep_alive = False

    def _is_clients_turn(self) -> bool:
        """Whether it has yet to send a whole request, or to read an answer."""
        return not self._unanswered or self._unanswered[0].more_body or self.flow.write_paused

    def _restart(self) -> None:
        self._drop_at = self.loop.time() + TIMEOUT_SECONDS
        self._head_bytes, self._unsent = 0, self.transport.get_write_buffer_size()

    def _credit(self, size: int) -> None:
        earned = self._drop_at + size / _SLOWEST_BYTES_PER_SECOND
        self._drop_at = min(earned, self.loop.time() + TIMEOUT_SECONDS)

    def _check(self) -> None:
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check)
        unsent = self.transport.get_write_buffer_size()
        self._credit(max(self._unsent - unsent, 0))
        self._unsent = unsent
        if not self._is_clients_turn():
            self._restart()
        elif self._stopping or self.loop.time() > self._drop_at:
            self.transport.abort()
