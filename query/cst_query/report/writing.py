"""Gathering a report's sections, and writing the file."""

import hashlib
from base64 import b64encode
from importlib.resources import files
from pathlib import Path

import numpy as np

from cst_core.corpus import count_matches
from cst_indexer.destination import Destination
from cst_indexer.errors import InputError
from cst_query.output import input_paths
from cst_query.report.charts import convergence
from cst_query.report.groups import Comparison, likely_field
from cst_query.report.lookup import percents, word_topics
from cst_query.report.quality import directions
from cst_query.report.rendering import templates
from cst_query.report.samples import samples, worst_errors
from cst_query.search.searcher import Searcher
from cst_query.topics import Topics, check_between


def write_report(
    searcher: Searcher, path: str | Path, by: str | None = None, between: tuple[str, str] | None = None
) -> None:
    """Write one HTML file that needs no network. `by` names the field whose groups are compared."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page. End its name in .html.")
    with Destination(Path(path), "report", input_paths(searcher.snapshot)).open() as file:
        file.write(_page(searcher, by, between).encode())


def _page(searcher: Searcher, by: str | None, between: tuple[str, str] | None) -> str:
    snapshot, topics = searcher.snapshot, Topics(searcher.snapshot)
    model, field, listed = snapshot.model, by or likely_field(snapshot), topics.all()
    check_between(by, between)
    comparison = Comparison.of(topics, field, between) if field else None
    histories = ("Bilingual LDA", "sweep", model.blda.history), ("CST", "round", model.cst.history)
    script = files("cst_query.report").joinpath("templates/report.js").read_text("utf-8")
    return (
        templates()
        .get_template("report.html")
        .render(
            snapshot=snapshot,
            names=[source.name for source in snapshot.sources],
            links=count_matches(snapshot.links),
            notes=snapshot.notes,
            comparison=comparison,
            between=between,
            directions=directions(snapshot),
            convergence=[convergence(title, unit, history) for title, unit, history in histories if history],
            topics=sorted(listed, key=lambda topic: -topic.share),
            samples=samples(searcher),
            errors=worst_errors(searcher),
            script=script,
            script_digest=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            lookup={
                "words": [*word_topics(snapshot, np.array([topic.share for topic in listed], np.float32))],
                "groups": [percents(group.mix) for group in comparison.offered] if comparison else [],
            },
        )
    )
