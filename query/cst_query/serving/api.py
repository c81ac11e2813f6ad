"""The JSON API."""

from itertools import islice
from typing import Any

import orjson
from fastapi import APIRouter, Response

from cst_indexer.limits import MAX_K
from cst_query.explaining import Explainer
from cst_query.search.hits import COLUMNS
from cst_query.search.matching import Matcher
from cst_query.search.searcher import Searcher
from cst_query.serving import schemas
from cst_query.serving.live import LiveIndex

_HIT_COLUMNS = COLUMNS[1:]  # the query may be long, and the caller has it


def add_api_routes(router: APIRouter, live: LiveIndex) -> None:
    @router.get("/health", response_model=schemas.Health)
    def health() -> Response:
        """The version that answers."""
        searcher, problem = live.searcher(), live.problem
        sources = {source.name: len(source) for source in searcher.snapshot.sources}
        return _answer(searcher, status="stale" if problem else "ok", problem=problem, sources=sources)

    @router.post("/search", response_model=schemas.SearchAnswer)
    def search(body: schemas.SearchBody) -> Response:
        """The best matches of a document or a text."""
        return _search(live.searcher(), body)

    @router.post("/explain", response_model=schemas.ExplainAnswer)
    def explain(body: schemas.ExplainBody) -> Response:
        """Why a pair scores as it does: the score's terms, shared topics and matching words."""
        searcher = live.searcher()
        explainer = Explainer(searcher, searcher.ranker(body.source, body.to, body.score))
        return _answer(searcher, explanation=explainer.explain(body.id, body.text, body.target))


def _search(searcher: Searcher, body: schemas.SearchBody) -> Response:
    matcher, show = Matcher(searcher, body.options), [*dict.fromkeys(body.show)]
    for field in show:
        matcher.target.field(field)
    found = matcher.search(body.id, body.text)
    hits = [
        dict(
            zip(_HIT_COLUMNS, row[1:], strict=False), fields=dict(zip(show, row[len(COLUMNS) :], strict=True))
        )
        for row in islice(found.rows(show), body.offset, None)
    ]
    next_offset = len(found) if len(found) == matcher.options.k < MAX_K else None
    return _answer(searcher, hits=hits, next_offset=next_offset, notes=found.notes)


def _answer(searcher: Searcher, **content: Any) -> Response:
    answer = {"version": searcher.snapshot.version, **content}
    return Response(orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")
