"""Gathering a report's sections, and writing the file."""

from pathlib import Path

from cst_core.corpus import count_matches
from cst_indexer.destination import Destination
from cst_indexer.errors import InputError
from cst_query.output import input_paths
from cst_query.report.charts import convergence
from cst_query.report.groups import Comparison, likely_field
from cst_query.report.quality import directions
from cst_query.report.rendering import templates
from cst_query.report.samples import samples, worst_errors
from cst_query.search.searcher import Searcher
from cst_query.topics import Topics

_MOST_TOPICS = 500


def write_report(searcher: Searcher, path: str | Path, by: str | None = None) -> None:
    """Write one HTML file that needs no network. `by` names the field whose groups are compared."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page. End its name in .html.")
    snapshot, topics = searcher.snapshot, Topics(searcher.snapshot)
    model, field = snapshot.model, by or likely_field(snapshot)
    histories = ("Bilingual LDA", "sweep", model.blda.history), ("CST", "round", model.cst.history)
    with Destination(Path(path), "report", input_paths(snapshot)).open() as file:
        page = (
            templates()
            .get_template("report.html")
            .render(
                snapshot=snapshot,
                names=[source.name for source in snapshot.sources],
                links=count_matches(snapshot.links),
                comparison=Comparison.of(topics, field) if field else None,
                directions=directions(snapshot),
                convergence=[
                    convergence(title, unit, history) for title, unit, history in histories if history
                ],
                topics=sorted(topics.all(), key=lambda topic: -topic.share)[:_MOST_TOPICS],
                samples=samples(searcher),
                errors=worst_errors(searcher),
            )
        )
        file.write(page.encode())
