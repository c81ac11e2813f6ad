"""Running blocks of work side by side, and telling the caller how far it has come."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a step's label, the units done and the units in all."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into blocks that depend on the data alone, never on the thread count."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def one_blas_thread() -> AbstractContextManager[object]:
    """While workers share out the blocks, BLAS's own threads would only contend and change the rounding."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")


@dataclass(frozen=True)
class Workers:
    """This machine's threads. Results come back in order, so their number changes no result."""

    threads: int = field(default_factory=available_cores)
    progress: Progress | None = None

    def report(self, label: str, done: int, total: int) -> None:
        if label and self.progress:
            self.progress(label, done, total)

    def stream(
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str = ""
    ) -> Iterator[Result]:
        """Yield `function(item)` for each item. A step with a label reports its progress."""
        for done, result in enumerate(self._run(function, items), 1):
            self.report(label, done, len(items))
            yield result

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], label: str = "") -> list[Result]:
        return list(self.stream(function, items, label))

    def spread(
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str = ""
    ) -> Iterator[Result]:
        """Like `stream`, for work that may leave this machine: the function and the items must pickle."""
        return self.stream(function, items, label)

    def delegate(
        self, function: Callable[[Item, "Workers"], Result], items: Sequence[Item], label: str = ""
    ) -> list[Result]:
        """Like `spread`, for large tasks. Here they run in turn, and each gets all the threads."""
        return [function(item, self) for item in items]

    @property
    def local(self) -> "Workers":
        """Those that stay on this machine."""
        return Workers(self.threads, self.progress)

    def _run(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        if self.threads == 1 or len(items) < 2:
            yield from map(function, items)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            ahead = 4 * self.threads  # bounds the results that wait for a slow consumer
            futures = [pool.submit(function, item) for item in items[:ahead]]
            for position in range(len(items)):
                result = futures.pop(0).result()
                if position + ahead < len(items):
                    futures.append(pool.submit(function, items[position + ahead]))
                yield result


ONE_THREAD = Workers(threads=1)
