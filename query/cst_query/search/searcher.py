"""An open version of an index, and the stores that search it."""

from dataclasses import dataclass, field
from functools import cached_property

from cst_core.topics import TopicModel
from cst_core.workers import Workers
from cst_indexer.rankers import Ranker, ranker_for
from cst_indexer.snapshot import Snapshot
from cst_indexer.stores.spaces import Stores, folder_store
from cst_query.topics import topic_words


@dataclass(frozen=True)
class Searcher:
    """Any number of threads may share one."""

    snapshot: Snapshot
    stores: Stores
    workers: Workers
    _rankers: dict[tuple[str, int, int, str | None], Ranker] = field(default_factory=dict, repr=False)
    _words: dict[type, list[dict[str, list[str]]]] = field(default_factory=dict, repr=False)

    def ranker(
        self,
        source: str,
        target: str | None = None,
        score: str = "combined",
        same: str | None = None,
        similar: bool = False,
    ) -> Ranker:
        """`same` is the field in which a pair must agree: by default the index's own, and none if empty."""
        key = (
            score,
            *self.snapshot.direction(source, target, similar),
            self.snapshot.settings.same if same is None else same or None,
        )
        if key not in self._rankers:
            self._rankers[key] = ranker_for(self.snapshot, *key, self.stores)
        return self._rankers[key]

    @cached_property
    def in_folder(self) -> "Searcher":
        """The same version, searched without a server."""
        return Searcher(self.snapshot, folder_store, self.workers)

    def topic_words(self, model: TopicModel) -> list[dict[str, list[str]]]:
        if type(model) not in self._words:
            self._words[type(model)] = topic_words(self.snapshot, model)
        return self._words[type(model)]
