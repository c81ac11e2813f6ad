"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from cst_query.search.options import Score

IndexPath = Annotated[Path, Argument(metavar="INDEX", help="The index folder.", show_default=False)]
From = Annotated[str, Option("--from", metavar="NAME", help="The source that asks.", show_default=False)]
To = Annotated[str | None, Option(metavar="NAME", help="The source to search, if there are more than two.")]
ScoreName = Annotated[Score, Option("--score", help="What to rank by.")]
Output = Annotated[
    Path | None,
    Option(
        "--output", "-o", metavar="FILE", help="Write a .csv, .tsv, .jsonl, .xlsx, .parquet or .txt file."
    ),
]
FormatName = Annotated[
    Literal["table", "jsonl", "tsv", "csv"] | None,
    Option("--format", help="How to print.", show_default="table"),
]
Between = Annotated[
    tuple[str, str] | None,
    Option(metavar="A B", help="With --by: the two groups to compare.", show_default="the two most alike"),
]
Threads = Annotated[int | None, Option(metavar="N", help="Threads to use.", show_default="all cores")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of the input files that are not Unicode, such as cp1252.")
]
ClusterAddress = Annotated[
    str | None,
    Option("--cluster", metavar="ADDRESS", help="Share the work with this Dask scheduler's workers."),
]


def gathered(name: str, gather: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Replace a function's parameter by the options that `gather` makes its value from."""
    options = inspect.signature(gather).parameters

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def wrapped(**given: Any) -> Any:
            value = gather(**{option: given.pop(option) for option in options if option in given})
            return function(**given, **{name: value})

        parameters = [
            each.replace(kind=each.KEYWORD_ONLY)
            for own in inspect.signature(function).parameters.values()
            for each in (options.values() if own.name == name else [own])
        ]
        wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapped.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapped

    return decorate
