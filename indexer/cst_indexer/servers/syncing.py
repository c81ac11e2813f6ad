"""The jobs that keep a folder and its sources' own indices in step."""

import gc
import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

from cst_core.workers import Workers
from cst_indexer.building import update as nightly
from cst_indexer.errors import CstError, InputError
from cst_indexer.folder.versions import Folder, replace_file
from cst_indexer.reading.kept import is_kept
from cst_indexer.servers.address import Credentials
from cst_indexer.servers.enriching import Enriched, Enrichment
from cst_indexer.servers.source_index import SourceIndex, is_url
from cst_indexer.sources.origin import Origin

_FILE = "sources.json"
_LONGEST_PAUSE = 366 * 24 * 3600


@dataclass(frozen=True)
class Synced(nightly.Update):
    enriched: tuple[Enriched, ...]


@dataclass
class _Checkpoints:
    """What the folder has seen of its sources' indices, by `SourceIndex.key`. It holds no secret."""

    digests: dict[str, list[str]] = field(default_factory=dict)  # a state, and the digest that it had
    enriched: dict[str, list[str]] = field(default_factory=dict)  # the state and version last enriched

    @classmethod
    def of(cls, folder: Folder) -> "_Checkpoints":
        path = folder.path / _FILE
        try:
            return cls(**json.loads(path.read_bytes())) if path.exists() else cls()
        except (ValueError, TypeError):
            raise InputError(
                f"{path} is damaged. Delete it, and run `cst enrich` again if you use it."
            ) from None

    def save(self, folder: Folder) -> None:
        """The caller holds the writer's lock."""
        if self != self.of(folder):
            replace_file(folder.path / _FILE, json.dumps(asdict(self), indent=1) + "\n")


def enrich(
    folder: Folder, credentials: Credentials, workers: Workers, dry_run: bool = False, remove: bool = False
) -> tuple[Enriched, ...]:
    """Write our fields into the sources' indices, or remove them, and note this for `update`."""
    if not _source_indices(folder.open().origin, credentials):
        raise InputError(
            f"No source of {folder.path} is an index on a server. Give one to `cst index`, "
            "as NAME=es+https://HOST:PORT/INDEX or NAME=opensearch+https://HOST:PORT/INDEX."
        )
    with folder.writer():
        snapshot, checkpoints = folder.open(), _Checkpoints.of(folder)
        sources = _source_indices(snapshot.origin, credentials)
        if remove and not dry_run:  # first of all, so that even an index that is gone can be let go of
            replace(checkpoints, enriched={}).save(folder)
        enrichment = Enrichment(snapshot, sources, remove)
        if not (remove or dry_run):
            enrichment.check_access()  # or a refusal would fail every later `update` too
            # Before any write, so that `update` finishes a job that is killed.
            replace(checkpoints, enriched={source.key: [] for source in sources.values()}).save(folder)
        return enrichment.run(workers, dry_run)


def update(folder: Folder, request: nightly.Request, workers: Workers) -> Synced:
    """The nightly job. An index in which nothing was written since the last one is not read."""
    given = request.sources or {}
    origin = folder.open().origin
    remembered = _source_indices(origin, request.credentials)
    sources = {name: source for name, source in remembered.items() if name not in given}
    states = {source.key: source.state() for source in sources.values()}
    seen = _Checkpoints.of(folder).digests
    for source in sources.values():
        if source.key in seen and seen[source.key][0] == states[source.key]:
            source.digest = seen[source.key][1]
    # Links that come with every source replace those from Python, but the caller gave no such sources.
    if origin and request.links and len(given) < len(given | sources) == len(folder.open().sources):
        request = replace(request, links=(*filter(is_kept, origin.links), *request.links))
    done = nightly.update(folder, replace(request, sources={**sources, **given}), workers)
    if not remembered:
        return Synced(**vars(done), enriched=())
    with folder.writer():
        digests = {source.key: [states[source.key], source.digest] for source in sources.values()}
        replace(_Checkpoints.of(folder), digests=digests).save(folder)
        return Synced(**vars(done), enriched=_keep_enriched(folder, request.credentials, workers))


def updates(
    folder: Folder, request: nightly.Request, workers: Workers, every: float
) -> Iterator[Synced | CstError | OSError]:
    """`update` without end. A failure is yielded and tried again, unless the job was wrong from the start."""
    if not 1 <= every <= _LONGEST_PAUSE:
        raise InputError(f"--every takes 1 to {_LONGEST_PAUSE:,} seconds.")
    first = True
    while True:
        due = time.monotonic() + every
        outcome: Synced | CstError | OSError
        try:
            outcome = update(folder, request, workers)
            request = replace(request, retrain=False, force=False)
        except (CstError, OSError) as failure:
            if first and isinstance(failure, InputError):
                raise
            outcome = failure
        yield outcome
        first = False
        gc.collect()  # lets go of the run's connections, and of the files of versions that are deleted
        time.sleep(max(due - time.monotonic(), 0))


def rollback(folder: Folder, workers: Workers, credentials: Credentials) -> str:
    version = nightly.rollback(folder, workers, credentials)
    with folder.writer():
        _keep_enriched(folder, credentials, workers)
    return version


def _keep_enriched(folder: Folder, credentials: Credentials, workers: Workers) -> tuple[Enriched, ...]:
    snapshot, checkpoints = folder.open(), _Checkpoints.of(folder)
    sources = {
        name: source
        for name, source in _source_indices(snapshot.origin, credentials).items()
        if source.key in checkpoints.enriched
    }
    try:
        now = {source.key: [source.state(), snapshot.version] for source in sources.values()}
        if all(checkpoints.enriched[key] == checkpoint for key, checkpoint in now.items()):
            return ()
        done = Enrichment(snapshot, sources).run(workers)
    except CstError as failure:
        raise CstError(f"Version {snapshot.version} is live, but enriching failed. {failure}") from None
    if not any(each.skipped for each in done):
        replace(checkpoints, enriched=now).save(folder)
    return done


def _source_indices(origin: Origin | None, credentials: Credentials) -> dict[str, SourceIndex]:
    places = origin.sources if origin else {}
    return {name: SourceIndex(place, credentials) for name, place in places.items() if is_url(place)}
