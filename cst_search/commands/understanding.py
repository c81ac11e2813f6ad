"""`cst explain` and `cst topics`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cst_indexer.errors import InputError
from cst_search.commands.options import Between, FormatName, From, IndexPath, Output, ScoreName, To
from cst_search.commands.session import emit, result_file, searching

if TYPE_CHECKING:
    from cst_query.explaining import Explanation


def explain(
    index: IndexPath,
    ids: Annotated[list[str], Argument(metavar="QUERY_ID TARGET_ID", help="With --text, the target alone.")],
    source: From,
    text: Annotated[str | None, Option("--text", metavar="TEXT", help="Explain a hit of this text.")] = None,
    to: To = None,
    score: ScoreName = "combined",
    format: FormatName = None,
    output: Output = None,
) -> None:
    """Show why a pair scores as it does: the score's terms, shared topics and matching words."""
    from cst_query.explaining import COLUMNS, Explainer

    if len(ids) != (2 if text is None else 1):
        raise InputError("Give the query's id and the target's id, or --text and the target's id.")
    with searching(index) as searcher:
        file = result_file(output, format, "explanation", searcher.snapshot)
        explainer = Explainer(searcher, searcher.ranker(source, to, score))
        explanation = explainer.explain(ids[0] if text is None else None, text, ids[-1])
    if output is None and format in (None, "table"):
        show_explanation(explanation, explainer.ranker.source.name, explainer.ranker.target.name)
    else:
        emit(COLUMNS, explanation.rows(), format, file)


def show_explanation(explanation: "Explanation", source: str, target: str) -> None:
    from cst_query.output import terminal_safe

    query = f"{explanation.query} {explanation.query_title}".strip()
    chance = "" if explanation.probability is None else f", probability {explanation.probability:.3f}"
    print(terminal_safe(f"{query} → {explanation.target} {explanation.target_title}"))
    print(f"score {explanation.score:.3f}{chance}")
    topics = [
        (
            t.number,
            t.weight,
            f"{t.query_share:.0%} {' '.join(t.query_words)}",
            f"{t.target_share:.0%} {' '.join(t.target_words)}",
        )
        for t in explanation.topics
    ]
    tables: list[tuple[list[str], list[Any]]] = [
        (["term", "adds"], [(term.name, term.contribution) for term in explanation.terms]),
        (
            [source, target, "adds"],
            [(w.query_word, w.target_word, w.contribution) for w in explanation.words],
        ),
        (["shared topic", "weight", source, target], topics),
    ]
    for columns, rows in tables:
        if rows:
            print()
            emit(columns, rows, "table")


def topics(
    index: IndexPath,
    by: Annotated[
        str | None, Option(metavar="FIELD", help="Show the topic mix of each value of this field.")
    ] = None,
    between: Between = None,
    words: Annotated[int, Option(metavar="N", help="Words per topic and source.")] = 8,
    format: FormatName = None,
    output: Output = None,
) -> None:
    """List the topics, with each source's words side by side."""
    from cst_indexer.folder.versions import Folder
    from cst_query.topics import Topics

    snapshot = Folder(index).open()
    file = result_file(output, format, "list of topics", snapshot)
    table = Topics(snapshot, words).listing(by, between).table()
    emit([*table.columns], table.rows(), format, file)
