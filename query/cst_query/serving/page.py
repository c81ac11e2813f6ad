"""The search page. Its parts are drawn here, so its script only asks for them and puts them in place."""

from collections.abc import Callable
from typing import Any

import numpy as np
from fastapi import APIRouter
from fastapi.responses import HTMLResponse, Response

from cst_indexer.errors import InputError
from cst_indexer.sources.source import Source
from cst_query.explaining import Explainer
from cst_query.report.pairs import Excerpt, Pair
from cst_query.report.rendering import templates
from cst_query.report.samples import unlinked
from cst_query.search.matching import Matcher
from cst_query.serving import schemas
from cst_query.serving.labels import LabelFile, PairLabels
from cst_query.serving.live import LiveIndex
from cst_query.serving.routing import QueuedRoute

MOST_HITS = 200

_SNIPPET_LENGTH = 260
_STARTERS = 6
_SUGGESTED_VALUES = 100
_TEMPLATES = templates("cst_query.serving")
_ASSETS = {
    "page.css": "text/css",
    "icon.svg": "image/svg+xml",
    **dict.fromkeys(["page.js", "labels.js", "requests.js"], "text/javascript"),
}


def page_routes(live: LiveIndex, labels: LabelFile | None) -> APIRouter:
    router = APIRouter(route_class=QueuedRoute, include_in_schema=False)

    @router.get("/")
    def page() -> Response:
        snapshot = live.searcher().snapshot
        return _html("page.html", snapshot=snapshot, directions=snapshot.directions, labels=labels)

    for name in _ASSETS:
        router.get(f"/page/{name}")(_asset(name))

    @router.post("/page/hits")
    def hits(body: schemas.SearchBody) -> Response:
        if body.offset + body.k > MOST_HITS:
            raise InputError(f"The page shows at most {MOST_HITS} hits.")
        matcher = Matcher(live.searcher(), body.options)
        given = labels.current() if labels else None
        if body.id is None and body.text is None:
            return _starters(matcher, given)
        return _hits(matcher, body, given)

    @router.post("/page/explanation")
    def explanation(body: schemas.ExplainBody) -> Response:
        searcher = live.searcher()
        explainer = Explainer(searcher, searcher.ranker(body.source, body.to, body.score))
        return _html("explanation.html", drawn=Pair.of(explainer, body.id, body.text, body.target))

    @router.post("/page/fields")
    def fields(body: schemas.Body) -> Response:
        target = live.searcher().ranker(body.source, body.to).target
        return _html("fields.html", values=_suggested_values(target))

    return router


def label_routes(live: LiveIndex, labels: LabelFile) -> APIRouter:
    router = APIRouter(route_class=QueuedRoute)

    @router.post("/labels", status_code=204)
    def label(body: schemas.LabelBody) -> Response:
        """Add to the labels file that two documents match, or that they do not, or take this back."""
        ranker = live.searcher().ranker(body.source, body.to)
        ranker.source.row_of(body.id)
        ranker.target.row_of(body.target)
        documents = {ranker.source.name: body.id, ranker.target.name: body.target}
        labels.record(documents, body.match, body.click)
        return Response(status_code=204)

    return router


def _asset(name: str) -> Callable[[], Response]:
    return lambda: Response(_TEMPLATES.get_template(name).render(), media_type=_ASSETS[name])


def _suggested_values(target: Source) -> dict[str, list[str]]:
    """Some of each field's values, evenly spread over its documents so that no common one is missed."""
    suggested = {}
    for name, field in target.fields.items():
        count = len(field.values)
        places = np.linspace(0, count - 1, min(count, _SUGGESTED_VALUES), dtype=int).tolist()
        values = dict.fromkeys(field.values[place].as_py() for place in places)
        texts = (value if isinstance(value, str) else f"{value:.15g}" for value in values)
        suggested[name] = [text for text in texts if len(text) <= _SNIPPET_LENGTH]
    return suggested


def _starters(matcher: Matcher, labels: PairLabels | None) -> Response:
    source = matcher.source
    ids = _to_review(matcher, labels, 0, _STARTERS)
    ids = ids or source.values("id", np.flatnonzero(matcher.ranker.askable)[:_STARTERS])
    excerpts = [Excerpt.of(source, id, length=120) for id in ids]
    return _html("starters.html", excerpts=excerpts, target=matcher.target.name, labels=labels)


def _hits(matcher: Matcher, body: schemas.SearchBody, labels: PairLabels | None) -> Response:
    source, target = matcher.source, matcher.target
    found, matches = matcher.search(body.id, body.text), labels.matches if labels else {}
    rows = [
        (
            hit,
            Excerpt.of(target, hit.target, length=_SNIPPET_LENGTH),
            matches.get(frozenset({(source.name, hit.query), (target.name, hit.target)})),
        )
        for hit in found
    ]
    return _html(
        "hits.html",
        source=source.name,
        rows=rows,
        notes=found.notes,
        query=None if body.id is None else Excerpt.of(source, body.id),
        following=[] if body.id is None else _to_review(matcher, labels, source.row_of(body.id) + 1, 1),
        labels=labels,
        more=len(rows) == body.k < MOST_HITS,
    )


def _to_review(matcher: Matcher, labels: PairLabels | None, start: int, count: int) -> list[str]:
    """The ids of documents with no known or labelled partner, from a row on and then from the top.

    Those that have a label already come after all that have none.
    """
    source, target = matcher.source, matcher.target
    matched: dict[str, bool] = {}  # of each reviewed document
    for ends, match in labels.matches.items() if labels else ():
        if (pair := dict(ends)).keys() == {source.name, target.name}:
            matched[pair[source.name]] = match or matched.get(pair[source.name], False)
    rows = unlinked(matcher)
    ids = source.values("id", np.roll(rows, -np.searchsorted(rows, start))[: count + len(matched)])
    return sorted((id for id in ids if not matched.get(id)), key=matched.__contains__)[:count]


def _html(template: str, **values: Any) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(template).render(values))
