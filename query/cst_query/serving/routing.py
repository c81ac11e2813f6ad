"""From a request to its answer: the body is checked, and the work waits for a thread or is refused."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, get_type_hints

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from cst_core.workers import available_cores
from cst_indexer.errors import CstError, InputError
from cst_query.serving.schemas import Body

HEAVY_CAPACITY = 8
LIGHT_CAPACITY = 100

_FAULTS_NAMED = 3
_MESSAGE_LENGTH = 1_000  # a message may quote its input


class WorkQueue:
    """Threads for one kind of request. It takes `capacity` requests at a time, running or waiting."""

    def __init__(self, kind: str, threads: int, capacity: int) -> None:
        self._kind, self._pool, self._free = kind, ThreadPoolExecutor(threads, kind), capacity

    async def answer(self, endpoint: Callable[..., Response], *arguments: Body) -> Response:
        if not self._free:
            refusal = _failure(429, f"The server is busy with other {self._kind} requests. Try again soon.")
            refusal.headers["Retry-After"] = "1"
            return refusal
        self._free -= 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, _call, endpoint, *arguments)
        except asyncio.CancelledError:
            return _failure(503, "The server is stopping.")
        finally:
            self._free += 1


class WorkQueues:
    """Heavy requests cannot hold up light ones, and neither can hold up `/health`."""

    def __init__(self) -> None:
        cores = available_cores()
        self.status = WorkQueue("status", 2, LIGHT_CAPACITY)
        self.light = WorkQueue("light", min(cores + 4, 32), LIGHT_CAPACITY)  # some wait for a search server
        self.heavy = WorkQueue("heavy", max(cores // 4, 1), HEAVY_CAPACITY)


class QueuedRoute(APIRoute):
    """For an endpoint that takes a `body` or nothing, and returns a finished response.

    FastAPI still describes it. Its own handler has one queue of no bound, and costs three times as much.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint = self.endpoint
        schema: type[Body] | None = get_type_hints(endpoint).get("body")

        async def handle(request: Request) -> Response:
            queues: WorkQueues = request.app.state.queues
            if schema is None:
                return await queues.status.answer(endpoint)
            try:
                body = schema.model_validate_json(await request.body())
            except ValidationError as error:
                return _failure(400, _faults(error))
            except ClientDisconnect:
                return _failure(400, "The body is incomplete.")
            return await (queues.heavy if body.is_heavy else queues.light).answer(endpoint, body)

        return handle


def _call(endpoint: Callable[..., Response], *arguments: Body) -> Response:
    """An error ends on its own thread. In a future, its traceback would form a cycle that holds the index."""
    try:
        return endpoint(*arguments)
    except CstError as error:
        return _failure(400 if isinstance(error, InputError) else 503, str(error))


def _faults(error: ValidationError) -> str:
    return " ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'The body'}: {fault['msg']}."
        for fault in error.errors()[:_FAULTS_NAMED]
    )


def _failure(status: int, message: str) -> Response:
    return JSONResponse({"detail": message[:_MESSAGE_LENGTH].encode(errors="replace").decode()}, status)
