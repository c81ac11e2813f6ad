"""The application: its routes, its guard and its errors."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from cst_indexer.errors import CstError, InputError
from cst_query.serving.api import api_routes
from cst_query.serving.guard import Guard
from cst_query.serving.labels import LabelFile
from cst_query.serving.live import LiveIndex
from cst_query.serving.page import label_routes, page_routes
from cst_query.serving.schemas import Failure

_FAULTS_NAMED = 3
_MESSAGE_LENGTH = 1_000  # a message may quote its input


def create_app(live: LiveIndex, labels: LabelFile | None = None, names: Sequence[str] = ()) -> FastAPI:
    """`names` are the host names by which the server may be called, besides `localhost` and any address."""
    app = FastAPI(
        title="cst-search",
        version=version("cst-search"),
        docs_url=None,  # both viewers load their scripts from other sites
        redoc_url=None,
        responses={
            "4XX": {"model": Failure, "description": "The request is wrong."},
            "503": {"model": Failure, "description": "The search server or the labels file failed."},
        },
    )
    app.include_router(api_routes(live))
    app.include_router(page_routes(live, labels))
    if labels:
        app.include_router(label_routes(live, labels))
    app.add_middleware(Guard, names={"localhost", *map(str.lower, names)})
    app.exception_handler(CstError)(_failed)
    app.exception_handler(RequestValidationError)(_malformed)
    return app


async def _failed(request: Request, error: CstError) -> JSONResponse:
    return _failure(400 if isinstance(error, InputError) else 503, str(error))


async def _malformed(request: Request, error: RequestValidationError) -> JSONResponse:
    faults = (
        f"The body is not JSON: {fault['ctx']['error']}."
        if fault["type"] == "json_invalid"
        else f"{'.'.join(map(str, fault['loc'][1:])) or 'The body'}: {fault['msg']}."
        for fault in error.errors()[:_FAULTS_NAMED]
    )
    return _failure(400, " ".join(faults))


def _failure(status: int, message: str) -> JSONResponse:
    return JSONResponse({"detail": message[:_MESSAGE_LENGTH].encode(errors="replace").decode()}, status)
