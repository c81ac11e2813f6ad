"""`cst evaluate` and `cst review`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cst_search import terminal
from cst_search.commands.options import FormatName, IndexPath, Output, ScoreName, Threads, To
from cst_search.commands.session import emit, result_file, searching

Asking = Annotated[
    str | None, Option("--from", metavar="NAME", help="The source that asks.", show_default="the first")
]


def evaluate(
    index: IndexPath,
    links: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The right answers, or a review sheet. May be repeated."),
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="K", help="Cross-validate over these links, or else the index's own.")
    ] = None,
    source: Asking = None,
    to: To = None,
    score: ScoreName = "combined",
    k: Annotated[int, Option("-k", metavar="N", help="Hits per query that count.")] = 100,
    precision: Annotated[float, Option(metavar="P", help="Find the threshold that reaches this.")] = 0.9,
    format: FormatName = None,
    output: Output = None,
    threads: Threads = None,
) -> None:
    """Measure how well the index finds links that it was not told, or audit a review sheet."""
    from cst_query import evaluation
    from cst_query.measures import EvaluationOptions

    asked = EvaluationOptions(source, to, score, k, precision)
    with searching(index, threads) as searcher:
        file = result_file(output, format, "evaluation", searcher.snapshot, *links or ())
        if folds is None:
            result = evaluation.evaluate(searcher, links or (), asked)
        else:
            result = evaluation.cross_validate(searcher, folds, links or (), asked)
    emit(["measure", "value"], result.figures.items(), format, file)
    terminal.note("\n".join([*result.notes, result.advice]))


def review(
    index: IndexPath,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", help="The sheet to write: .xlsx, .csv, .tsv or .jsonl."),
    ],
    count: Annotated[int, Option("--count", "-n", metavar="N", help="How many pairs to ask about.")] = 50,
    source: Asking = None,
    to: To = None,
    show: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Add this field of both sides. May be repeated.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Write a sheet to label: the pairs that would teach most, and a random audit sample."""
    from cst_query.review import write_sheet

    with searching(index, threads) as searcher:
        sheet = write_sheet(searcher, output, count, source, to, show or ())
    terminal.note(
        f"Wrote {len(sheet):,} pairs to {output}. Under `label`, put 1 for a match and 0 for none. "
        f"Then run `cst index` again, with --links {output} beside your other links, "
        "and `cst evaluate --precision P` for a threshold."
    )
