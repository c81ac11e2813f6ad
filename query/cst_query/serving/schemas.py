"""The bodies of requests and answers, as OpenAPI describes them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from cst_indexer.limits import MAX_COLUMNS, MAX_K
from cst_query.explaining import Explanation
from cst_query.search.options import Options, Rerank, Score

_LIGHT_CHARACTERS = 20_000
_LIGHT_HITS = 1_000


class Body(BaseModel):
    """A misspelt option is an error, since a search without it would look like an answer."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, frozen=True, str_min_length=0)

    source: str = Field(alias="from", description="The source that asks.")
    to: str | None = Field(None, description="The source to search, if there are more than two.")

    @property
    def is_heavy(self) -> bool:
        """Whether answering may take far longer than a plain search."""
        return len(getattr(self, "text", None) or "") > _LIGHT_CHARACTERS


class Question(Body):
    id: str | None = Field(None, description="A document of the source that asks. Give this or `text`.")
    text: str | None = Field(None, description="A text in the words of the source that asks.")
    score: Score = "combined"


class SearchBody(Question):
    k: int = Field(10, description="How many hits.")
    offset: int = Field(0, ge=0, description="How many better hits to skip, for paging.")
    filters: tuple[str, ...] = Field(
        (), fail_fast=True, description="Such as `year>=2020`. A hit meets them all."
    )
    same: str | None = Field(None, description="A field in which the document and its hits agree.")
    min_probability: float = 0.0
    rerank: Rerank | None = None
    similar: bool = Field(False, description="Rank by likeness alone, whoever is taken.")
    show: tuple[str, ...] = Field((), max_length=MAX_COLUMNS, description="The targets' fields to return.")

    @model_validator(mode="after")
    def _check_page(self) -> Self:
        if self.offset and not 0 < self.k <= MAX_K - self.offset:
            raise ValueError(f"k must be at least 1, and offset + k at most {MAX_K:,}")
        return self

    @property
    def is_heavy(self) -> bool:
        return super().is_heavy or bool(self.rerank) or self.offset + self.k > _LIGHT_HITS

    @property
    def options(self) -> Options:
        return Options(
            self.source,
            self.to,
            self.offset + self.k,
            self.score,
            self.filters,
            self.same,
            self.min_probability,
            self.rerank,
            similar=self.similar,
        )


class ExplainBody(Question):
    target: str = Field(description="The id of the hit to explain.")


class LabelBody(Body):
    id: str
    target: str
    match: bool | None = Field(description="null takes the pair's label back.")
    click: tuple[Annotated[str, Field(max_length=64)], int] | None = Field(
        None, description="A client's name and a rising number. A label that a later one overtook is ignored."
    )


class Answer(BaseModel):
    version: str = Field(description="The version of the index that gave the whole answer.")


class SearchHit(BaseModel):
    rank: int
    target: str
    score: float
    probability: float | None
    known: bool
    title: str
    fields: dict[str, Any]


class SearchAnswer(Answer):
    hits: list[SearchHit]
    next_offset: int | None = Field(description="The `offset` of the next page, if this one is full.")
    notes: list[str] = Field(description="Why there are no hits.")


class ExplainAnswer(Answer):
    explanation: Explanation


class Health(Answer):
    status: Literal["ok", "stale"]
    problem: str | None = Field(
        description="Why the live version cannot be opened, if the status is `stale`."
    )
    sources: dict[str, int] = Field(description="Each source's number of documents.")


class Failure(BaseModel):
    detail: str
