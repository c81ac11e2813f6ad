"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from cst_query.search.options import Score

IndexPath = Annotated[Path, Argument(metavar="INDEX", help="The index folder.", show_default=False)]
From = Annotated[str, Option("--from", metavar="NAME", help="The source that asks.", show_default=False)]
To = Annotated[str | None, Option(metavar="NAME", help="The source to search, if there are more than two.")]
ScoreName = Annotated[Score, Option("--score", help="What to rank by.")]
Output = Annotated[
    Path | None, Option("--output", "-o", help="Write to this file; its extension sets the format.")
]
FormatName = Annotated[
    Literal["table", "jsonl", "tsv", "csv"] | None,
    Option("--format", help="How to print.", show_default="table"),
]
Threads = Annotated[int | None, Option(metavar="N", help="Threads to use.", show_default="all cores")]
ClusterAddress = Annotated[
    str | None,
    Option("--cluster", metavar="ADDRESS", help="Share the work with this Dask scheduler's workers."),
]
