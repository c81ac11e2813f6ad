"""Workers on this machine, or on a Dask cluster too."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from cst_core.workers import ONE_THREAD, Item, Progress, Result, Workers, available_cores, one_blas_thread
from cst_indexer.errors import CstError, InputError, require

_CONNECT_SECONDS = 15
_WORKER_SECONDS = 120


def local_workers(threads: int | None, progress: Progress | None = None) -> Workers:
    if threads is not None and threads < 1:
        raise InputError(f"The number of threads must be at least 1, not {threads}.")
    return Workers(threads or available_cores(), progress)


@contextmanager
def worker_pool(
    threads: int | None, address: str | None = None, progress: Progress | None = None
) -> Iterator[Workers]:
    local = local_workers(threads, progress)
    if address is None:
        yield local
        return
    distributed = require("distributed", extra="cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CstError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        yield Cluster(local.threads, progress, client)


@dataclass(frozen=True)
class Cluster(Workers):
    """Runs what is `spread` or delegated on Dask's workers, and the rest on this machine's threads."""

    client: Any = None

    def spread(
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str = ""
    ) -> Iterator[Result]:
        # As a task's result, the function and all that it carries travel once to each worker, and the
        # scheduler can make it again when a worker dies; scattered data would be lost with the worker.
        shipped = self.client.submit(_Parcel(function), pure=False)
        ahead = 2 * max(sum(self.client.nthreads().values()), 1)
        running: deque[Any] = deque()
        for position in range(len(items)):
            for upcoming in range(position + len(running), min(position + ahead, len(items))):
                running.append(self.client.submit(_call, shipped, _Parcel(items[upcoming]), pure=False))
            yield self._result(running.popleft())
            self.report(label, position + 1, len(items))

    def delegate(
        self, function: Callable[[Item, Workers], Result], items: Sequence[Item], label: str = ""
    ) -> list[Result]:
        return [*self.spread(partial(_alone, function), items, label)]

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=_WORKER_SECONDS)
            except TimeoutError:
                if not self.client.nthreads():
                    raise CstError("The Dask cluster has no workers left.") from None


@dataclass(frozen=True, eq=False, repr=False)
class _Parcel:
    """Keeps Dask from looking inside a value for its own tasks."""

    value: Any

    def __call__(self) -> Any:
        return self.value


def _alone(function: Callable[[Item, Workers], Result], item: Item) -> Result:
    """Dask gives each task one thread."""
    return function(item, ONE_THREAD)


def _call(function: Callable[[Item], Result], item: _Parcel) -> Result:
    with one_blas_thread():
        return function(item())
