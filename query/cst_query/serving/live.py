"""Following an index folder from one version to the next."""

import time
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import cast

from cst_core.workers import ONE_THREAD
from cst_indexer.errors import InputError
from cst_indexer.folder.versions import Folder
from cst_indexer.scoring import all_scorers
from cst_indexer.snapshot import Snapshot
from cst_indexer.stores.local import LocalStore
from cst_indexer.stores.store import Store
from cst_query.explaining import Explainer
from cst_query.search.matching import Matcher
from cst_query.search.options import Options, Score
from cst_query.search.searcher import Searcher

_RETRY_SECONDS = 2.0


class LiveIndex:
    """A request takes one searcher and answers from it alone, so no answer mixes two versions."""

    def __init__(self, folder: Folder, store_for: Callable[[Snapshot], Store] = LocalStore) -> None:
        self.problem: str | None = None  # why the version that answers is not the live one
        self._folder, self._store_for = folder, store_for
        self._lock, self._retry_at = Lock(), 0.0
        self._searcher = self._open(folder.live())

    def searcher(self) -> Searcher:
        """That of the live version; while this cannot be opened, that of the last one."""
        with self._lock:
            if time.monotonic() >= self._retry_at:
                self._follow()
            return self._searcher

    def warm(self) -> None:
        """Load or compile the kernels of every kind of search, so that no request waits for them."""
        searcher = self.searcher()
        for scorer in all_scorers(searcher.snapshot):
            source, target, row = scorer.source, scorer.target, int(scorer.askable.argmax())
            document, text = (source.values(column, [row])[0] for column in ("id", "text"))
            (partner,) = target.values("id", [int(scorer.eligible.argmax())])
            for filters in ((), (f"id={partner}",)):
                matcher = Matcher(
                    searcher, Options(source.name, target.name, 1, cast(Score, scorer.score), filters)
                )
                matcher.search(document, None)
                matcher.search(None, text[:200])
            with suppress(InputError):  # this score has no document to match
                Explainer(searcher, matcher.scorer).explain(document, None, partner)

    def _follow(self) -> None:
        try:
            if (version := self._folder.live()) != self._searcher.snapshot.version:
                self._searcher = self._open(version)
            self.problem = None
        except Exception as error:  # whatever is wrong with the new version, the old one still works
            self.problem, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS

    def _open(self, version: str) -> Searcher:
        snapshot = self._folder.open(version)
        return Searcher(snapshot, self._store_for(snapshot), ONE_THREAD)  # requests run side by side
