"""`/request`: a typed text as a whole search of the published index, for a front-end to extend and send."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from cst_indexer.errors import InputError
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.predictions import PROBABLE
from cst_indexer.servers.queries import filters
from cst_indexer.servers.store import ServerStores
from cst_indexer.servers.translating import MAX_CLAUSES, translate
from cst_query.search.matching import Matcher
from cst_query.search.options import Options, Score
from cst_query.search.searcher import Searcher
from cst_query.serving.live import LiveIndex
from cst_query.serving.schemas import Answer, Body

_SCORED = 100  # hits that carry their own scores, unless k is larger
_MOST_K = 500  # each is a clause, of a server's 1,024


class RequestBody(Body):
    text: str
    score: Score = "combined"
    k: int = Field(10, ge=1, le=_MOST_K)
    filters: list[str] = Field([])


class RequestAnswer(Answer):
    index: str = Field(
        description="The server's index that holds this version. Post `body` to its `_search`."
    )
    body: dict[str, Any]
    shift: float = Field(description="Where `_score` is 1 or more, a hit's score is that less this.")


def add_request_route(router: APIRouter, live: LiveIndex) -> None:
    @router.post("/request", response_model=RequestAnswer)
    def request(body: RequestBody) -> Response:
        """The Elasticsearch or OpenSearch request for a text, for you to add clauses to and send."""
        return JSONResponse(_request(live.searcher(), body))


def _request(searcher: Searcher, body: RequestBody) -> Json:
    """No server computes the full score, so the best hits are ranked in the folder, and the rest by words."""
    snapshot, stores = searcher.snapshot, searcher.stores
    if not isinstance(stores, ServerStores):
        raise InputError(
            "No search server was named. Start `cst serve` with --es or --opensearch, and --alias."
        )
    options = Options(body.source, body.to, max(body.k, _SCORED), body.score, body.filters)
    matcher = Matcher(searcher.in_folder, options)
    if not (hits := [*matcher.by_text([body.text])]) and not body.filters:
        raise InputError(f"No document has a word of the text. Try other words of {body.source}.")
    conditions = filters(snapshot, matcher.ranker.space, matcher.conditions)
    room = (MAX_CLAUSES - len(hits) - len(conditions) - 1) // 2  # the strong phrases stand twice
    words = translate(snapshot, body.source, body.to, body.text, ["title^2", "text"], room)
    strong = words.get("bool", {}).get("must", words)
    probable = [hit.target for hit in hits if (hit.probability or 0) >= PROBABLE]
    matching = {"bool": {"should": [strong, {"terms": {"id": probable}}]}}
    shift = 1 - min((hit.score for hit in hits), default=0)
    scored = [
        {"constant_score": {"filter": {"term": {"id": hit.target}}, "boost": hit.score + shift}}
        for hit in hits
    ]
    others = {"script_score": {"query": words, "script": {"source": "saturation(_score, 10)"}}}
    query = {
        "filter": [*conditions, matching],
        "must": {"dis_max": {"queries": [*scored, others]}},
    }
    search = {
        "query": {"bool": query},
        "size": body.k,
        "sort": ["_score", "id"],
        "_source": ["source", "id", "title", "fields"],
        "highlight": {"highlight_query": strong, "encoder": "html", "fields": {"title": {}, "text": {}}}
        | stores.connection.dialect.highlighting,
    }
    return {"version": snapshot.version, "index": stores.find(), "body": search, "shift": shift}
