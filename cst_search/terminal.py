"""Standard error: progress, notes and errors. Results go to standard output, and never through here."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

    from cst_core.workers import Workers


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(text: str, style: str = "") -> None:
    """Say something to the user. It may quote their data, so control characters are shown, not obeyed."""
    from cst_query.output import terminal_safe

    _console().print("\n".join(map(terminal_safe, text.split("\n"))), style=style)


@contextmanager
def workers(threads: int | None, cluster: str | None = None) -> Iterator["Workers"]:
    """Workers whose steps show as progress bars on a terminal."""
    from cst_indexer.cluster import worker_pool

    with (
        _bars() if sys.stderr.isatty() else nullcontext() as show,
        worker_pool(threads, cluster, show) as pool,
    ):
        yield pool


@contextmanager
def _bars() -> Iterator[Callable[[str, int, int], None]]:
    from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    tasks: dict[str, TaskID] = {}
    # Results for the same terminal must pass through rich, or they would be drawn over.
    with Progress(*columns, console=_console(), transient=True, redirect_stdout=sys.stdout.isatty()) as bars:

        def show(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=done, total=total)

        yield show
