"""`cst update`: the nightly job."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cst_core.corpus import count_matches
from cst_core.ranking.records import TEXTUAL
from cst_core.workers import Workers
from cst_indexer.building.build import assemble
from cst_indexer.building.changes import Changes, compare
from cst_indexer.building.guards import quality_loss, shrinkage
from cst_indexer.building.inputs import Collection, Inputs
from cst_indexer.errors import CstError, InputError
from cst_indexer.folder.versions import Folder, Writer
from cst_indexer.reading import Data
from cst_indexer.reading.kept import is_kept
from cst_indexer.reading.stamps import check_finished
from cst_indexer.servers.address import Credentials
from cst_indexer.servers.publishing import Published, go_live, sites_of
from cst_indexer.snapshot import Snapshot

RETRAIN_AFTER = 0.25
"""The share of documents changed, or of links added, since training at which a new model is due."""


@dataclass(frozen=True)
class Request:
    retrain: bool = False
    force: bool = False  # go live although a source has shrunk or quality has dropped
    sources: dict[str, Data] | None = None  # read these in place of the remembered files
    links: Sequence[Data] = ()  # read these as well
    credentials: Credentials = field(default_factory=Credentials)  # for the servers that it is published to
    encoding: str | None = None  # in place of the remembered one


@dataclass(frozen=True)
class Update:
    """What the job did."""

    version: str  # live now
    updated: bool
    retrained: bool
    retrain_due: bool
    sources: dict[str, Changes]
    links: int
    published: tuple[Published, ...]
    notes: tuple[str, ...]


def update(folder: Folder, request: Request, workers: Workers) -> Update:
    """After a failure, the folder and the aliases that follow it are all at the old version."""
    folder.live()
    with folder.writer() as writer:
        old, sites = folder.open(), sites_of(folder, request.credentials)
        new, changes, notes = _next_version(writer, old, request, workers)
        published = go_live(writer, new, sites, workers)
    links = count_matches(new.links)
    drift = new.drift
    moved = max(drift.changed_documents / drift.trained_documents, links / max(drift.trained_links, 1) - 1)
    due = moved >= RETRAIN_AFTER
    return Update(new.version, new is not old, request.retrain, due, changes, links, published, notes)


def _next_version(
    writer: Writer, old: Snapshot, request: Request, workers: Workers
) -> tuple[Snapshot, dict[str, Changes], tuple[str, ...]]:
    """A saved version that is fit to go live, or `old` itself if there is nothing to do."""
    inputs = _inputs(old, request)
    origin, unchanged = inputs.origin(), set()
    if origin and old.origin and not request.retrain:
        if origin == old.origin and origin.sources.keys() >= {*(request.sources or ())}:
            return old, {source.name: Changes(len(source)) for source in old.sources}, ()
        unchanged = origin.unchanged_sources(old.origin)
    collection = inputs.read(
        workers, old.settings.same, [each for each in old.sources if each.name in unchanged]
    )
    compared = workers.map(lambda pair: compare(*pair), [*zip(old.sources, collection.sources, strict=True)])
    changes = {source.name: change for source, (change, _) in zip(old.sources, compared, strict=True)}
    if (
        not request.retrain
        and not any(change.total for change in changes.values())
        and _holds(old, collection)
    ):
        return old, changes, collection.notes
    if not request.force:
        _refuse(shrinkage(old, collection))
    numbers = [numbers for _, numbers in compared]
    new = assemble(writer.begin(), collection, old.settings, workers, old, numbers, request.retrain)
    if not request.retrain:
        changed = old.drift.changed_documents + sum(change.total for change in changes.values())
        new = replace(new, drift=replace(old.drift, changed_documents=changed))
    if not request.force:
        _refuse(quality_loss(old, new, request.retrain))
        check_finished(_shortened(old, collection), suspect=True)
    return writer.save(new), changes, (*collection.notes, *_unreadable_evidence(new))


def _unreadable_evidence(snapshot: Snapshot) -> Iterator[str]:
    for source, evidence in zip(snapshot.sources, snapshot.model.evidence, strict=True):
        for name, kind in evidence.items():
            if kind not in TEXTUAL and name in source.fields and source.fields[name].kind != kind:
                yield (
                    f"Not every value of {name} in {source.name} is a {kind} any more, so it is no evidence "
                    "for new and changed documents. Mend the values, or retrain to compare them as text."
                )


def _inputs(old: Snapshot, request: Request) -> Inputs:
    given = request.sources or {}
    for name in given:
        old.number_of(name)
    inputs = Inputs.of(old.origin) if old.origin else Inputs({})
    if not old.origin and len(given) < len(old.sources):
        raise InputError(
            "This index was not built from files. In Python, give `update` its sources and links."
        )
    places = {**inputs.sources, **given}
    sources = {source.name: places.get(source.name, source) for source in old.sources}
    anew = len(given) == len(sources) and request.links  # then these replace the links from earlier calls
    links = (*(each for each in inputs.links if not (anew and is_kept(each))), *request.links)
    return replace(inputs, sources=sources, links=links, encoding=request.encoding or inputs.encoding)


def _shortened(old: Snapshot, collection: Collection) -> dict[str, str]:
    """The stamps of the files that have changed and hold less than they did, as half-written ones do."""
    if not (origin := collection.origin) or not old.origin:
        return {}
    pairs = zip(old.sources, collection.sources, strict=True)
    paths = [origin.sources.get(now.name) for before, now in pairs if len(now) < len(before)]
    if collection.matches < count_matches(old.links):
        paths += [each for each in origin.links if isinstance(each, str)]
    return {
        path: origin.stamps[path]
        for path in origin.changed(old.origin)
        if path in paths and Path(path).is_absolute()
    }


def _holds(old: Snapshot, collection: Collection) -> bool:
    """Whether the version already has these very links, from the same files."""
    places = [each.origin and replace(each.origin, stamps={}) for each in (old, collection)]
    pairs = [[part for links in each.links for part in vars(links).values()] for each in (old, collection)]
    return places[0] == places[1] and len(pairs[0]) == len(pairs[1]) and all(map(np.array_equal, *pairs))


def _refuse(reasons: Iterable[str]) -> None:
    if said := "; ".join(reasons):
        raise CstError(
            f"The update is refused: {said}. The live version is untouched. If this is right, use --force."
        )


def rollback(folder: Folder, workers: Workers, credentials: Credentials | None = None) -> str:
    """Make the version before the live one live again, on its servers too, and return its name."""
    folder.live()
    with folder.writer() as writer:
        history = folder.history()
        if len(history) < 2:
            raise InputError(f"{folder.path} has no earlier version to return to.")
        go_live(writer, folder.open(history[1]), sites_of(folder, credentials or Credentials()), workers)
    return history[1]
