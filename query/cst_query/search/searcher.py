"""An open version of an index, and the store that searches it."""

from dataclasses import dataclass, field

from cst_core.topics import TopicModel
from cst_core.workers import Workers
from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_QUERY_CHARACTERS
from cst_indexer.model import Embedding
from cst_indexer.scoring import Scorer, scorer_for
from cst_indexer.snapshot import Snapshot
from cst_indexer.stores.store import Store
from cst_query.topics import topic_words


@dataclass(frozen=True)
class Searcher:
    """Any number of threads may share one."""

    snapshot: Snapshot
    store: Store
    workers: Workers
    _scorers: dict[tuple[str, int, int], Scorer] = field(default_factory=dict, repr=False)
    _words: dict[type, list[dict[str, list[str]]]] = field(default_factory=dict, repr=False)

    def scorer(self, source: str, target: str | None = None, score: str = "combined") -> Scorer:
        key = score, *self.snapshot.direction(source, target)
        if key not in self._scorers:
            self._scorers[key] = scorer_for(self.snapshot, *key)
        return self._scorers[key]

    def topic_words(self, model: TopicModel) -> list[dict[str, list[str]]]:
        if type(model) not in self._words:
            self._words[type(model)] = topic_words(self.snapshot, model)
        return self._words[type(model)]

    def embed(self, source: int, texts: list[str]) -> Embedding:
        """Typed texts, as documents of this source."""
        if max(map(len, texts)) > MAX_QUERY_CHARACTERS:
            raise InputError(f"The query is longer than the limit of {MAX_QUERY_CHARACTERS:,} characters.")
        return self.snapshot.model.embed(source, [""] * len(texts), texts)
