"""`cst demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from cst_search import terminal
from cst_search.commands.indexing import index
from cst_search.commands.searching import search
from cst_search.commands.understanding import explain

_PACKAGE = Path(__file__).parents[1]
# The wheel carries the examples inside the package; a checkout has them beside it.
EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent / "examples"

_SHOWS = (
    (
        "Two languages",
        "languages",
        "ko.jsonl",
        "en.jsonl",
        "꼬리가 긴 얼음 천체",
    ),
    (
        "Two jargons",
        "jargon",
        "papers.csv",
        "patents.csv",
        "a drone uses its camera to land on the deck of a ship",
    ),
)


def demo(
    keep: Annotated[
        Path | None, Option("--output", "-o", metavar="FOLDER", help="Keep the two indexes here.")
    ] = None,
) -> None:
    """Index two small examples, search across them, and explain a hit."""
    from cst_search.index import open as open_index

    terminal.note("The first run after an install also compiles the kernels, once.", style="dim")
    with TemporaryDirectory() as scratch:
        for heading, name, queries, targets, text in _SHOWS:
            example, folder, source = EXAMPLES / name, (keep or Path(scratch)) / name, Path(queries).stem
            print(f"\n{heading}\n\n$ cst index {queries} {targets} --links links.tsv -o {name}", flush=True)
            sources = [str(example / queries), str(example / targets)]
            index(sources=sources, output=folder, links=[example / "links.tsv"])
            print(f"\n$ cst search {name} --from {source} --text '{text}' -k 3", flush=True)
            search(index=folder, source=source, text=text, k=3)
            best = open_index(folder).search(source, text=text)[0].target
            print(f"\n$ cst explain {name} --from {source} --text '{text}' {best}", flush=True)
            explain(folder, [best], source, text)
