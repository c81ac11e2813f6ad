"""`POST /link`: the entities in a text, or the one that a marked mention stands for."""

import weakref
from pathlib import Path
from threading import Lock

import orjson
from fastapi import APIRouter, Response
from pydantic import Field

from cst_indexer.errors import InputError
from cst_indexer.reading import read_table
from cst_query.linking import Link, Linker
from cst_query.linking.spotting import MIN_LINK_PROBABILITY
from cst_query.search.options import Score
from cst_query.search.searcher import Searcher
from cst_query.serving.live import LiveIndex
from cst_query.serving.routing import QueuedRoute
from cst_query.serving.schemas import Answer, Body

MAX_TEXT_CHARACTERS = 100_000
"""Each name that is found costs about as much as a search."""


class LinkBody(Body):
    text: str | None = Field(
        None, max_length=MAX_TEXT_CHARACTERS, description="A text to find names in. Give this or `mention`."
    )
    mention: str | None = Field(None, description="One name to link.")
    context: str = Field("", description="The text that `mention` stands in.")
    start: int | None = Field(None, description="How many characters of `context` come before `mention`.")
    score: Score = "combined"
    explain: bool = False
    min_link_probability: float = Field(
        MIN_LINK_PROBABILITY, description="Names in `text` that are links less often are passed over."
    )

    @property
    def is_heavy(self) -> bool:
        return True  # any request may be a version's first, which learns from the anchors


class LinkAnswer(Answer):
    links: list[Link]


def link_routes(live: LiveIndex, aliases: Path | None = None, anchors: Path | None = None) -> APIRouter:
    """The files are read again for each version of the index."""
    for path in filter(None, (aliases, anchors)):
        read_table(path)  # a wrong path stops the server at its start
    router, lock = APIRouter(route_class=QueuedRoute), Lock()
    linkers: dict[tuple[object, ...], Linker] = {}

    def linker_for(searcher: Searcher, body: LinkBody) -> Linker:
        key = id(searcher), searcher.snapshot.direction(body.source, body.to), body.score
        with lock:
            if key not in linkers:
                linkers[key] = Linker.of(
                    searcher, body.source, body.to, score=body.score, aliases=aliases, anchors=anchors
                )
                weakref.finalize(searcher, linkers.pop, key)  # or it would hold a replaced version open
            return linkers[key]

    @router.post("/link", response_model=LinkAnswer)
    def link(body: LinkBody) -> Response:
        """The entities that a text names, with their offsets; or the one that a mention stands for."""
        searcher = live.searcher()
        if body.text is not None and body.mention is None and not body.context:
            links = linker_for(searcher, body).find(
                body.text, explain=body.explain, min_link_probability=body.min_link_probability
            )
        elif body.text is None and body.mention is not None:
            links = [linker_for(searcher, body)(body.mention, body.context, body.start, explain=body.explain)]
        else:
            raise InputError("Give either a text, or a mention with its context.")
        answer = {"version": searcher.snapshot.version, "links": links}
        return Response(orjson.dumps(answer), media_type="application/json")

    return router
