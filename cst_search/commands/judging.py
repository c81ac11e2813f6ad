"""`cst evaluate` and `cst review`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cst_indexer.errors import InputError
from cst_search import terminal
from cst_search.commands.options import FormatName, IndexPath, Output, ScoreName, Threads, To
from cst_search.commands.session import emit, result_file, searching

if TYPE_CHECKING:
    from cst_query.evaluation import Evaluation

Asking = Annotated[
    str | None, Option("--from", metavar="NAME", help="The source that asks.", show_default="the first")
]


def evaluate(
    index: IndexPath,
    links: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The right answers. May be repeated.")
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
    """Measure how well the index finds links that it was not told."""
    if not links and folds is None:
        raise InputError("Give the right answers with --links FILE, or cross-validate with --folds 5.")
    from cst_query import evaluation

    asked = evaluation.EvaluationOptions(source, to, score, k, precision)
    with searching(index, threads) as searcher:
        file = result_file(output, format, "evaluation", searcher.snapshot, *links or ())
        if folds is None:
            result = evaluation.evaluate(searcher, links or (), asked)
        else:
            result = evaluation.cross_validate(searcher, folds, links or (), asked)
    emit(["measure", "value"], result.figures.items(), format, file)
    terminal.note("\n".join([*result.notes, _advice(result)]))


def _advice(result: "Evaluation") -> str:
    asked, threshold = result.asked, result.threshold
    direction, goal = f"{asked.source} → {asked.target}", f"a precision of {asked.precision:g}"
    if threshold is None:
        return f"{direction}: no threshold reaches {goal}."
    cut = "a score of at least" if asked.score == "blda" else "--min-probability"
    return f"{direction}: {cut} {threshold:.6f} gives {goal} on these queries."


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
    """Write the pairs whose answer would teach most, as a sheet to label."""
    from cst_query.review import write_sheet

    with searching(index, threads) as searcher:
        sheet = write_sheet(searcher, output, count, source, to, show or ())
    terminal.note(
        f"Wrote {len(sheet):,} pairs to {output}. Under `label`, put 1 for a match and 0 for none. "
        f"Then run `cst index` again, with --links {output} beside your other links."
    )
