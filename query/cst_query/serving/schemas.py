"""The bodies of requests and answers, as OpenAPI describes them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from cst_indexer.limits import MAX_COLUMNS
from cst_query.explaining import Explanation
from cst_query.search.options import Options, Rerank, Score


class Body(BaseModel):
    """A misspelt option is an error, since a search without it would look like an answer."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, frozen=True, str_min_length=0)

    source: str = Field(alias="from", description="The source that asks.")
    to: str | None = Field(None, description="The source to search, if there are more than two.")


class Question(Body):
    id: str | None = Field(None, description="A document of the source that asks. Give this or `text`.")
    text: str | None = Field(None, description="A text in the words of the source that asks.")
    score: Score = "combined"


class SearchBody(Question):
    k: int = Field(10, description="How many hits.")
    filters: list[str] = Field([], description="Such as `year>=2020`. A hit meets them all.")
    same: str | None = Field(None, description="A field in which the document and its hits agree.")
    min_probability: float = 0.0
    rerank: Rerank | None = None
    show: list[str] = Field([], max_length=MAX_COLUMNS, description="The targets' fields to return.")

    @property
    def options(self) -> Options:
        return Options(
            self.source,
            self.to,
            self.k,
            self.score,
            self.filters,
            self.same,
            self.min_probability,
            self.rerank,
        )


class ExplainBody(Question):
    target: str = Field(description="The id of the hit to explain.")


class RequestBody(Body):
    text: str
    score: Score = "combined"
    k: int = 10
    filters: list[str] = []


class LabelBody(Body):
    id: str
    target: str
    match: bool


class Answer(BaseModel):
    version: str = Field(description="The version of the index that gave the whole answer.")


class Hit(BaseModel):
    rank: int
    target: str
    score: float
    probability: float | None
    known: bool
    title: str
    fields: dict[str, Any]


class SearchAnswer(Answer):
    hits: list[Hit]
    notes: list[str] = Field(description="Why there are no hits.")


class ExplainAnswer(Answer):
    explanation: Explanation


class RequestAnswer(Answer):
    index: str = Field(
        description="The server's index that holds this version. Post `body` to its `_search`."
    )
    body: dict[str, Any]
    shift: float = Field(description="A hit's score is its `_score` less this.")


class Health(Answer):
    status: Literal["ok", "stale"]
    problem: str | None = Field(
        description="Why the live version cannot be opened, if the status is `stale`."
    )
    sources: dict[str, int] = Field(description="Each source's number of documents.")


class Failure(BaseModel):
    detail: str
