"""`cst enrich`: `cst.likely_words` and `cst.related` in the documents of a user's own index."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import numpy as np

from cst_core.workers import Workers, blocks
from cst_indexer.errors import InputError
from cst_indexer.servers.connection import Refused
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.predictions import Predictions, Related
from cst_indexer.servers.rewriting import Rewriter
from cst_indexer.servers.source_index import OUR_FIELD, DocumentKey, SourceIndex, digest_of
from cst_indexer.snapshot import Snapshot

MAPPING: Json = {
    "likely_words": {"type": "text", "analyzer": "cjk"},
    "related": {"type": "object", "enabled": False},
}

_BATCH = 500
_DECIMALS = 3  # finer changes are not worth writing a document again


@dataclass(frozen=True)
class Enriched:
    """What was done for one source, or would be in a dry run."""

    source: str
    index: str
    documents: int  # that were looked at
    written: int
    skipped: int  # their owner changed them again at every try; the next run takes them


class Enrichment:
    """Making one reads and checks every index, and writes nothing."""

    def __init__(self, snapshot: Snapshot, sources: Mapping[str, SourceIndex], remove: bool = False) -> None:
        self._snapshot, self._sources, self._remove = snapshot, sources, remove
        self._predictions = {name: Predictions(snapshot, snapshot.number_of(name)) for name in sources}
        self._rewriters = {name: Rewriter(each) for name, each in sources.items()}
        taken: set[tuple[str, DocumentKey]] = set()  # a document that two sources select follows the first
        self._held: dict[str, list[tuple[DocumentKey, bytes]]] = {name: [] for name in sources}
        for name, source in sources.items():
            for key, digest in dict(self._scan(source, self._rewriters[name])).items():
                if (source.server.url, key) not in taken:
                    taken.add((source.server.url, key))
                    self._held[name].append((key, digest))

    def check_access(self) -> None:
        for rewriter in self._rewriters.values():
            rewriter.check_access()

    def run(self, workers: Workers, dry_run: bool = False) -> tuple[Enriched, ...]:
        return tuple(self._run(name, workers, dry_run) for name in self._sources)

    def _scan(self, source: SourceIndex, rewriter: Rewriter) -> Iterator[tuple[DocumentKey, bytes]]:
        """Each document, and a digest of what it holds of ours."""
        for index, about in source.indices.items():
            if not (self._remove or _is_our_mapping(about["mappings"])):
                raise rewriter.refusal(
                    index, f"it maps a field `{OUR_FIELD}` otherwise than `cst enrich` does"
                )
        # Removal looks beyond the query, which an enriched document may since have ceased to match.
        for hit in source.hits({"includes": [OUR_FIELD]}, {"match_all": {}} if self._remove else None):
            value = hit["_source"].get(OUR_FIELD)
            if self._remove and not _is_ours(value):
                continue
            if value is not None and not _is_ours(value):
                raise rewriter.refusal(hit["_index"], f"{hit['_id']} has a field `{OUR_FIELD}` of its own")
            rewriter.check_version(hit)
            yield DocumentKey.of(hit), digest_of(value)

    def _run(self, name: str, workers: Workers, dry_run: bool) -> Enriched:
        source, held = self._sources[name], self._held[name]
        counts: Counter[str] = Counter()
        prepared = False
        for span in blocks(len(held), _BATCH):
            stale = self._stale(name, held[span])
            if dry_run:
                counts["written"] += len(stale)
            elif stale:
                if not prepared:
                    self._prepare(name)
                    prepared = True
                counts += self._rewriters[name].write(stale)
            workers.report(f"Enriching {name}", span.stop, len(held))
        if prepared:
            with suppress(Refused):  # it needs a privilege of its own, and only hastens what comes anyway
                source.connection.request("POST", f"/{quote(source.name)}/_refresh")
        return Enriched(name, str(source), len(held), counts["written"], counts["skipped"])

    def _prepare(self, name: str) -> None:
        source = self._sources[name]
        self._rewriters[name].check_access()
        for index, about in source.indices.items():
            if not (self._remove or OUR_FIELD in about["mappings"].get("properties", {})):
                mapping = {"properties": {OUR_FIELD: {"properties": MAPPING}}}
                source.connection.request("PUT", f"/{quote(index)}/_mapping", mapping)

    def _stale(self, name: str, held: list[tuple[DocumentKey, bytes]]) -> dict[DocumentKey, Json | None]:
        """The values that these documents should have and lack."""
        if self._remove:
            return dict.fromkeys(key for key, _ in held)
        number, known = self._snapshot.number_of(name), {}
        for key, digest in held:
            with suppress(InputError):  # it is newer than this version, and waits for `cst update`
                known[key, digest] = self._snapshot.sources[number].row_of(key.id.strip())
        if not known:
            return {}
        rows = np.array([*known.values()], np.int32)
        predictions = self._predictions[name]
        related = [*map(_listed, predictions.related(rows))]
        values = (
            {"likely_words": likely, "related": [hit for hits in lists for hit in hits]}
            for likely, *lists in zip(predictions.likely_words(rows), *related, strict=True)
        )
        return {
            key: value
            for (key, digest), value in zip(known, values, strict=True)
            if digest_of(value) != digest
        }


def _listed(related: Related) -> list[list[Json]]:
    """Adding zero turns -0.0, which is spelt otherwise, into 0.0."""
    return related.listed(
        source=np.full(related.rows.shape, related.target.name),
        score=related.scores().round(_DECIMALS) + 0.0,
        probability=related.probabilities.round(_DECIMALS),
    )


def _is_ours(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() <= MAPPING.keys()


def _is_our_mapping(mappings: Json) -> bool:
    """Or none yet. The analyzer is the user's to choose, ahead of the first run."""
    fields = mappings.get("properties", {}).get(OUR_FIELD, {"properties": MAPPING}).get("properties", {})
    return (
        fields.keys() == MAPPING.keys()
        and fields["likely_words"].get("type") == "text"
        and fields["related"].get("enabled") is False
    )
