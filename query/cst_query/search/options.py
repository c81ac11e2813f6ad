"""What a search asks for, apart from the query itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_K

Score = Literal["combined", "cst", "blda"]
Rerank = Literal["walk", "graph"]

MAX_FILTERS = 20
"""With a query's sparse terms, they stay under a server's 1,024 clauses."""


@dataclass(frozen=True)
class Options:
    source: str
    target: str | None = None  # may be left out when there are two sources
    k: int = 10
    score: Score = "combined"
    filters: Sequence[str] = ()  # such as "year>=2020"
    same: str | None = None  # by default the index's own field; "" for none
    min_probability: float = 0.0
    rerank: Rerank | None = None
    one_to_one: bool = False
    similar: bool = False  # by likeness alone, also within the source

    def __post_init__(self) -> None:
        if isinstance(self.filters, str):
            raise InputError(f"The filters are a list, as in filters=[{self.filters!r}].")
        if not 1 <= self.k <= MAX_K:
            raise InputError(f"k must lie between 1 and {MAX_K:,}, not {self.k:,}.")
        if len(self.filters) > MAX_FILTERS:
            raise InputError(f"There are {len(self.filters)} filters, and the limit is {MAX_FILTERS}.")
        if not 0 <= self.min_probability <= 1:
            raise InputError(f"A probability lies between 0 and 1, and {self.min_probability} does not.")
        if self.min_probability and self.score == "blda":
            raise InputError(
                "The blda score has no probability to cut on. Use the combined or the cst score."
            )
        if self.similar and (self.rerank or self.one_to_one):
            raise InputError(
                "--similar ranks by likeness alone, so it takes neither --rerank nor --one-to-one."
            )
        if self.min_probability and self.source == self.target:
            raise InputError("Hits within one source have no probability to cut on.")
        if self.rerank not in (None, *get_args(Rerank)):
            raise InputError(f"There is no re-ranking {self.rerank!r}. Choose walk or graph.")
        if self.rerank == "walk" and self.one_to_one:
            raise InputError("A walk gives no probabilities to assign partners by. Use --rerank graph.")


def check_one_query(document: str | None, text: str | None) -> None:
    if (document is None) == (text is None):
        raise InputError("Give either the id of a document or a text.")
    if not isinstance(text, str | None):
        raise InputError(f"The query must be a text, and {text!r} is not.")
    try:
        (text or "").encode()
    except UnicodeEncodeError:
        raise InputError("The query is not valid Unicode. Check that your terminal uses UTF-8.") from None
