"""The application: its routes and its guard."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI

from cst_query.serving.api import add_api_routes
from cst_query.serving.guard import Guard
from cst_query.serving.labels import LabelFile
from cst_query.serving.linking import link_routes
from cst_query.serving.live import LiveIndex
from cst_query.serving.page import label_routes, page_routes
from cst_query.serving.routing import QueuedRoute, WorkQueues
from cst_query.serving.schemas import Failure
from cst_query.serving.search_request import add_request_route
from cst_query.serving.translation import add_translation_route


def create_app(
    live: LiveIndex,
    labels: LabelFile | None = None,
    names: Sequence[str] = (),
    aliases: Path | None = None,
    anchors: Path | None = None,
) -> FastAPI:
    """`names` are the host names by which the server may be called, besides `localhost` and any address."""
    app = FastAPI(
        title="cst-search",
        version=version("cst-search"),
        docs_url=None,  # both viewers load their scripts from other sites
        redoc_url=None,
        responses={
            "4XX": {"model": Failure, "description": "The request is wrong, or (429) the server is busy."},
            "503": {"model": Failure, "description": "The search server or the labels file failed."},
        },
    )
    app.router.route_class = QueuedRoute
    add_api_routes(app.router, live)  # an included router would be searched twice for each request
    add_request_route(app.router, live)
    add_translation_route(app.router, live)
    app.include_router(link_routes(live, aliases, anchors))
    app.include_router(page_routes(live, labels))
    if labels:
        app.include_router(label_routes(live, labels))
    app.add_middleware(Guard, names=frozenset({"localhost", *map(str.lower, names)}))
    app.state.queues = WorkQueues()
    return app
