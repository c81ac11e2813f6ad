"""The Python API's questions: an open index has the command line's verbs as its methods."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from cst_indexer.cluster import local_workers
from cst_indexer.errors import InputError
from cst_indexer.folder.versions import Folder
from cst_indexer.servers.address import Server
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.store import store_for
from cst_indexer.servers.translating import translate
from cst_indexer.sources.source import Source
from cst_query.explaining import Explainer, Explanation
from cst_query.export import Export
from cst_query.output import ResultList, input_paths
from cst_query.search.hits import Hits, Shown
from cst_query.search.matching import Matcher
from cst_query.search.options import Options, Rerank, Score
from cst_query.search.searcher import Searcher
from cst_query.search.selection import Selection
from cst_query.topics import WORDS_SHOWN, Topic, Topics

if TYPE_CHECKING:
    from cst_indexer.building.inputs import LinkData
    from cst_indexer.reading import Data
    from cst_query.linking import Link, Linker
    from cst_query.measures import Evaluation
    from cst_query.review import Sheet


class SearchOptions(TypedDict, total=False):
    """The options of `cst search` and `cst match`."""

    k: int
    score: Score
    filter: str | Sequence[str]
    filters: Sequence[str]  # another name for `filter`
    same: str
    min_probability: float
    rerank: Rerank
    similar: bool
    show: str | Sequence[str]
    show_query: str | Sequence[str]
    texts: bool
    output: str | Path


@dataclass(frozen=True, repr=False)
class Index:
    """One version of an index, open for any number of threads. Get one from `build` or `open`."""

    path: Path
    searcher: Searcher

    @property
    def notes(self) -> tuple[str, ...]:
        """What reading and training had to say, such as the columns that count."""
        return self.searcher.snapshot.notes

    @property
    def sources(self) -> dict[str, int]:
        """Each source's name and number of documents."""
        return {source.name: len(source) for source in self.searcher.snapshot.sources}

    def __repr__(self) -> str:
        return f"Index({str(self.path)!r}, sources={self.sources})"

    def search(
        self,
        source: str,
        *,
        id: str | None = None,
        text: str | None = None,
        to: str | None = None,
        **options: Unpack[SearchOptions],
    ) -> Hits:
        """The best matches of one of the source's documents, or of a text in its words."""
        matcher, export_of = self._prepare(source, to, **options)
        return export_of(matcher.source if text is None else None).delivered(matcher.search(id, text))

    def match(
        self,
        source: str,
        *,
        ids: Sequence[str] | None = None,
        queries: "Data | None" = None,
        pairs: "Data | None" = None,
        encoding: str | None = None,
        to: str | None = None,
        one_to_one: bool = False,
        unmatched: str | Path | None = None,
        **options: Unpack[SearchOptions],
    ) -> Hits:
        """The best matches of each of the source's documents, or of those with these `ids`.

        `queries` are new documents or a list of texts to match instead, and `pairs` the only pairs to score.
        """
        selection = Selection(ids, queries, pairs, encoding)
        matcher, export_of = self._prepare(
            source, to, selection.files, one_to_one=one_to_one, unmatched=unmatched, **options
        )
        asking, hits = selection.hits(matcher)
        return export_of(asking).delivered(Hits.join([*hits]))

    def _prepare(
        self,
        source: str,
        to: str | None,
        files: Sequence[Path] = (),
        *,
        filter: str | Sequence[str] = (),
        show: str | Sequence[str] = (),
        show_query: str | Sequence[str] = (),
        texts: bool = False,
        output: str | Path | None = None,
        unmatched: str | Path | None = None,
        **options: Any,
    ) -> tuple[Matcher, Callable[[Source | None], Export]]:
        """The matcher, and the export for the source that holds the queries."""
        filters = [*_listed(filter), *_listed(options.pop("filters", ()))]
        matcher = Matcher(self.searcher, Options(source, to, filters=filters, **options))
        shown = Shown(_listed(show), _listed(show_query), texts)
        inputs = input_paths(self.searcher.snapshot, *files)
        return matcher, lambda asking: Export.of(asking, matcher.target, shown, inputs, output, unmatched)

    def explain(
        self,
        source: str,
        id: str | None = None,
        target: str | None = None,
        *,
        text: str | None = None,
        to: str | None = None,
        score: Score = "combined",
    ) -> Explanation:
        """Why a document, or a text, scores as it does with the target of this id."""
        if target is None:
            raise InputError("Give the id of the target to explain.")
        return Explainer(self.searcher, self.searcher.ranker(source, to, score)).explain(id, text, target)

    def translate(self, source: str, text: str, *, fields: Sequence[str], to: str | None = None) -> Json:
        """A text as one weighted query clause on these fields, such as `title^2`, of your own index."""
        return translate(self.searcher.snapshot, source, to, text, fields)

    def topics(
        self, words: int = WORDS_SHOWN, *, by: str | None = None, between: tuple[str, str] | None = None
    ) -> ResultList[Topic]:
        """Each topic's likeliest words in each source; with `by`, each group's leading topics."""
        return Topics(self.searcher.snapshot, words).listing(by, between)

    def link(
        self,
        source: str,
        mentions: "Data | None" = None,
        *,
        text: str | None = None,
        to: str | None = None,
        aliases: "Data | None" = None,
        anchors: "Data | None" = None,
        score: Score = "combined",
        explain: bool = False,
        min_link_probability: float | None = None,
    ) -> "ResultList[Link]":
        """The entities of mentions, or those named in documents or a text. To ask often, keep a `linker`."""
        from cst_query.linking import Link, UnmarkedTexts, read_mentions

        if (mentions is None) == (text is None):
            raise InputError("Give either a table of mentions or of documents, or a text.")
        asked = UnmarkedTexts.one(text or "") if mentions is None else read_mentions(mentions)
        linker = self.linker(source, to=to, aliases=aliases, anchors=anchors, score=score)
        return ResultList(linker.link(asked, explain, min_link_probability), asked.columns, Link.row)

    def linker(
        self,
        source: str,
        *,
        to: str | None = None,
        aliases: "Data | None" = None,
        anchors: "Data | None" = None,
        score: Score = "combined",
    ) -> "Linker":
        """Learn from aliases and anchors once, for `linker(mention, context)` or `linker.find(text)`."""
        from cst_query.linking import Linker

        return Linker.of(self.searcher, source, to, score=score, aliases=aliases, anchors=anchors)

    def evaluate(
        self,
        links: "LinkData" = None,
        *,
        folds: int | None = None,
        source: str | None = None,
        to: str | None = None,
        score: Score = "combined",
        k: int = 100,
        precision: float = 0.9,
    ) -> "Evaluation":
        """Quality on links that the index does not know, by cross-validation, or from a review sheet."""
        from cst_indexer.building.inputs import link_tables
        from cst_query.evaluation import cross_validate, evaluate
        from cst_query.measures import EvaluationOptions

        tables, asked = link_tables(links), EvaluationOptions(source, to, score, k, precision)
        if folds is None:
            return evaluate(self.searcher, tables, asked)
        return cross_validate(self.searcher, folds, tables, asked)

    def review(
        self,
        path: str | Path,
        count: int = 50,
        *,
        source: str | None = None,
        to: str | None = None,
        show: str | Sequence[str] = (),
    ) -> "Sheet":
        """Write a sheet of instructive and of random pairs. Once filled, it is a links file."""
        from cst_query.review import write_sheet

        return write_sheet(self.searcher, Path(path), count, source, to, _listed(show))

    def report(
        self, path: str | Path, *, by: str | None = None, between: tuple[str, str] | None = None
    ) -> None:
        """Write one HTML file about the index, which needs no network."""
        from cst_query.report import write_report

        write_report(self.searcher, Path(path), by, between)


def _listed(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def open(path: str | Path, *, server: Server | None = None, threads: int | None = None) -> Index:
    """Open the live version. It keeps answering, unchanged, while later versions are written.

    With a server to which it is published, the server finds the hits.
    """
    snapshot = Folder(Path(path)).open()
    return Index(Path(path), Searcher(snapshot, store_for(snapshot, server), local_workers(threads)))
