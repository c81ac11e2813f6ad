"""`cst index`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from cst_indexer.servers.address import Credentials
from cst_search import terminal
from cst_search.commands.options import ClusterAddress, Encoding, Threads
from cst_search.commands.servers import with_credentials

if TYPE_CHECKING:
    from cst_indexer.building.inputs import Collection
    from cst_indexer.folder.versions import Draft
    from cst_indexer.snapshot import Snapshot


ColumnNames = Annotated[
    list[str] | None,
    Option(metavar="NAME", rich_help_panel="Columns with unusual names (each may be repeated)"),
]
_MODEL = "Model"


@with_credentials
def index(
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE SOURCE...", help="Each is PATH, NAME=PATH or NAME=es+https://HOST/INDEX."),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="INDEX", help="The index folder to write.")],
    credentials: Credentials,
    links: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Known matches. May be repeated.")
    ] = None,
    same: Annotated[
        str | None, Option(metavar="FIELD", help="Only pairs that agree in this field can match.")
    ] = None,
    relation: Annotated[
        Literal["one-to-one", "many-to-one", "one-to-many", "many-to-many"] | None,
        Option(
            help="How many of the first source's documents match how many of the second's.",
            show_default="inferred",
        ),
    ] = None,
    ignore_column: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A field that is no evidence of a match. May be repeated."),
    ] = None,
    encoding: Encoding = None,
    threads: Threads = None,
    cluster: ClusterAddress = None,
    id_column: ColumnNames = None,
    title_column: ColumnNames = None,
    text_column: ColumnNames = None,
    links_column: ColumnNames = None,
    topics: Annotated[
        int | None, Option(metavar="K", show_default="from the data's size", rich_help_panel=_MODEL)
    ] = None,
    encoder: Annotated[
        str | None,
        Option(metavar="NAME", help="Add a sentence-transformers model as a signal.", rich_help_panel=_MODEL),
    ] = None,
    paper: Annotated[
        bool, Option("--paper", help="Train and score the topic models as published.", rich_help_panel=_MODEL)
    ] = False,
    own_ratio: Annotated[
        float | None,
        Option(
            metavar="E1/E2", help="CST's weight on a document against each match.", rich_help_panel=_MODEL
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="N", rich_help_panel=_MODEL)] = 0,
) -> None:
    """Learn from two or more sources and their known matches, and write an index."""
    from cst_indexer.building.build import build
    from cst_indexer.building.inputs import Inputs
    from cst_indexer.folder.versions import Folder
    from cst_indexer.model import Settings
    from cst_indexer.reading import Columns

    columns = Columns(id_column, title_column, text_column, links_column)
    Folder(output).check_ours()
    inputs = Inputs.given(sources, links, columns, encoding=encoding, credentials=credentials)
    settings = Settings.chosen(
        same,
        encoder,
        relation,
        ignore_column or (),
        topics=topics,
        paper=paper,
        seed=seed,
        own_ratio=own_ratio,
    )
    with terminal.workers(threads, cluster) as workers:

        def read(draft: "Draft") -> "Collection":
            collection = inputs.read(workers, same, draft=draft)
            terminal.note("\n".join(collection.notes))
            return collection

        snapshot = build(Folder(output), read, settings, workers)
    known, learned = snapshot.drift.trained_links, snapshot.model.blda.topics
    terminal.note(f"Wrote {output}: {known:,} known links, {learned} topics.")
    terminal.note("\n".join([*snapshot.model.notes, *_quality(snapshot)]))


def _quality(snapshot: "Snapshot") -> Iterator[str]:
    for pair in snapshot.model.pairs:
        names = [snapshot.sources[source].name for source in pair.sources]
        for side, heldout in enumerate(pair.heldout):
            direction = f"{names[side]} → {names[1 - side]}"
            if heldout.caveat:
                yield f"{direction}: quality is not given, as {heldout.caveat}. `cst review` can measure it."
                continue
            ours, keywords = (
                f"MAP {each.map:.3f}, best hit right {each.p1:.0%}"
                for each in (heldout.combined, heldout.keywords)
            )
            yield f"{direction}, on {len(heldout):,} held-out queries: {ours} (keyword search: {keywords})"
