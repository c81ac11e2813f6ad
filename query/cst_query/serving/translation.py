"""`/translate`."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from cst_indexer.servers.translating import translate as clause_for
from cst_query.serving.live import LiveIndex
from cst_query.serving.schemas import Answer, Body


class TranslateBody(Body):
    text: str = Field(description="What the user typed, in the words of the source that asks.")
    fields: list[str] = Field(description="The fields of your own index to search, such as `title^2`.")


class TranslateAnswer(Answer):
    query: dict[str, Any] = Field(description="One clause, to stand where your `multi_match` stood.")


def add_translation_route(router: APIRouter, live: LiveIndex) -> None:
    @router.post("/translate", response_model=TranslateAnswer)
    def translate(body: TranslateBody) -> Response:
        """Typed text as a weighted Elasticsearch or OpenSearch clause in the target's words."""
        snapshot = live.searcher().snapshot
        clause = clause_for(snapshot, body.source, body.to, body.text, body.fields)
        return JSONResponse({"version": snapshot.version, "query": clause})
