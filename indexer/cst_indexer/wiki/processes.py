"""Worker processes, for parsing that holds the GIL."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from cst_core.workers import Item, Result, Workers
from cst_indexer.errors import CstError


@dataclass(frozen=True)
class Processes:
    workers: Workers
    pool: ProcessPoolExecutor

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `function(item)` in order, taking only a few items ahead so that memory stays flat."""
        if self.workers.threads == 1:
            yield from map(function, items)
            return
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(self.pool.submit(function, item))
            if len(running) > 3 * self.workers.threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@contextmanager
def spawn(workers: Workers) -> Iterator[Processes]:
    """One process for each of the workers' threads, started when first needed."""
    pool = ProcessPoolExecutor(workers.threads, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield Processes(workers, pool)
    except BrokenExecutor as error:
        raise CstError("A worker process died, perhaps for lack of memory. Try fewer --threads.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
