"""Following an index folder from one version to the next."""

import gc
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from threading import Lock, Thread
from typing import cast

from cst_core.workers import ONE_THREAD
from cst_indexer.errors import InputError
from cst_indexer.folder.versions import Folder
from cst_indexer.rankers import SCORES
from cst_indexer.snapshot import Snapshot
from cst_indexer.stores.spaces import Stores, folder_store
from cst_query.explaining import Explainer
from cst_query.search.matching import Matcher
from cst_query.search.options import Options, Score
from cst_query.search.searcher import Searcher

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 2.0
_WAIT_SECONDS = 2.0  # for a new version to open; a search server may take much longer


class LiveIndex:
    """A request takes one searcher and answers from it alone, so no answer mixes two versions."""

    def __init__(
        self, folder: Folder, store_for: Callable[[Snapshot], Stores] = lambda _: folder_store
    ) -> None:
        self.problem: str | None = None  # why the version that answers is not the live one
        self._folder, self._store_for = folder, store_for
        self._lock, self._retry_at, self._wait_until = Lock(), 0.0, 0.0
        self._opener: Thread | None = None
        self._searcher = self._open(folder.live())

    def searcher(self) -> Searcher:
        """That of the live version; while this cannot be opened, that of the last one."""
        with self._lock:
            if not self._opener and time.monotonic() >= self._retry_at and self._is_behind():
                self._opener = Thread(target=self._follow, daemon=True)
                self._opener.start()
                self._wait_until = time.monotonic() + _WAIT_SECONDS
            opener = self._opener
        if opener:
            opener.join(self._wait_until - time.monotonic())
        return self._searcher

    def watch(self) -> None:
        """Follow the folder between requests too, so that an idle server holds no replaced version."""

        def poll() -> None:
            while True:
                time.sleep(_POLL_SECONDS)
                self.searcher()

        Thread(target=poll, daemon=True).start()

    def warm(self) -> None:
        """Load or compile the kernels of every kind of search, so that no request waits for them."""
        searcher = self.searcher()
        searchers = [searcher] if searcher.stores is folder_store else [searcher.in_folder, searcher]
        for names, score in product(searcher.snapshot.directions, SCORES):
            ranker = searcher.ranker(*names, score)
            source, target, row = ranker.source, ranker.target, int(ranker.askable.argmax())
            document, text = (source.values(column, [row])[0] for column in ("id", "text"))
            (partner,) = target.values("id", [int(ranker.space.eligible.argmax())])
            for each, filters in product(searchers, ((), (f"id={partner}",))):
                matcher = Matcher(each, Options(*names, 1, cast(Score, score), filters))
                matcher.search(document, None)
                matcher.search(None, text[:200])
            with suppress(InputError):  # this score has no document to match
                Explainer(searcher, matcher.ranker).explain(document, None, partner)

    def _is_behind(self) -> bool:
        with suppress(InputError, OSError):  # `_follow` meets the same error, and reports it
            return bool(self.problem) or self._folder.live() != self._searcher.snapshot.version
        return True

    def _follow(self) -> None:
        try:
            while (version := self._folder.live()) != self._searcher.snapshot.version:
                self._searcher = self._open(version)
            self.problem = None
        except Exception as error:  # whatever is wrong with the new version, the old one still works
            self.problem, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
        gc.collect()  # the engines' clients keep sockets in reference cycles, and templates their values
        with self._lock:
            self._opener = None

    def _open(self, version: str) -> Searcher:
        snapshot = self._folder.open(version)
        return Searcher(snapshot, self._store_for(snapshot), ONE_THREAD)  # requests run side by side
