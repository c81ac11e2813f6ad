"""The indices that were made for one alias, and the steps that change which of them is live.

An index's state is its alias: `ALIAS`, `ALIAS--previous` or `INDEX--loading`. Every step removes the
aliases that it relies on with `must_exist`, so of two jobs that race, one fails and nothing is mixed up.
An index with no alias can never become live again, which is what makes it safe to delete.

The live index has its loading alias again while it is updated in place. Taking that away stops the writer.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from cst_indexer import words
from cst_indexer.errors import CstError, InputError
from cst_indexer.folder.versions import FORMAT, KEPT_VERSIONS
from cst_indexer.servers.connection import Connection, Refused
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.source_index import digest_of
from cst_indexer.snapshot import Snapshot

_FORMAT = 2
_MARK = "cst-search"


@dataclass(frozen=True)
class Generation:
    """One model's documents, as one index on the server."""

    index: str
    model: str | None = field(compare=False)  # None if another release's format was written
    mapping: str = field(compare=False)  # a digest of it
    version: str | None = field(compare=False)  # that it holds exactly; None in the middle of an update
    versions: tuple[str, ...] = field(compare=False)  # that it has held in full, the latest first
    aliases: frozenset[str] = field(default=frozenset(), compare=False)

    @property
    def loading_alias(self) -> str:
        return f"{self.index}--loading"


def model_of(snapshot: Snapshot) -> str:
    """A migrated version keeps its name but is trained again, so the name alone does not tell."""
    return f"{snapshot.trained} format {FORMAT} tokenizer {words.VERSION}"


class Generations:
    """Those of the connection's alias."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.alias = connection, connection.server.alias
        self.previous_alias = f"{self.alias}--previous"

    def all(self) -> list[Generation]:
        """Only an index that names itself and this alias in its mapping is ours: a clone is not."""
        found = self.connection.request("GET", f"/{self.alias}-*")
        marks = {
            index: about.get("mappings", {}).get("_meta", {}).get(_MARK, {}) for index, about in found.items()
        }
        return [
            _generation(mark, frozenset(found[index]["aliases"]))
            for index, mark in marks.items()
            if (mark.get("index"), mark.get("alias")) == (index, self.alias)
        ]

    def live(self) -> Generation | None:
        return next((generation for generation in self.all() if self.alias in generation.aliases), None)

    def holding(self, snapshot: Snapshot) -> Generation | None:
        """The live index or else the previous one, if it has exactly this version."""
        return next((each for each in self._serving(snapshot) if each.version == snapshot.version), None)

    def following(self, snapshot: Snapshot) -> Generation | None:
        """Likewise one that had this version, and has been updated in place since."""
        return next((each for each in self._serving(snapshot) if snapshot.version in each.versions), None)

    def _serving(self, snapshot: Snapshot) -> list[Generation]:
        found = [generation for generation in self.all() if generation.model == model_of(snapshot)]
        return [
            each for alias in (self.alias, self.previous_alias) for each in found if alias in each.aliases
        ]

    def check_alias_is_ours(self) -> None:
        named = self.connection.request(
            "GET", f"/{self.alias}/_settings/index.uuid", ignore_unavailable="true"
        )
        if foreign := named.keys() - {generation.index for generation in self.all()}:
            raise InputError(
                f"On {self.connection.server.url}, {self.alias} already names the index {min(foreign)}, "
                "which `cst publish` did not make. Choose another alias."
            )

    def create(self, snapshot: Snapshot, settings: Json, mappings: Json) -> Generation:
        index, version = f"{self.alias}-{snapshot.version}-{os.urandom(3).hex()}", snapshot.version
        generation = Generation(index, model_of(snapshot), digest_of(mappings).hex(), version, (version,))
        body = {
            "settings": {"index": settings},
            "mappings": mappings | self._mark(generation),
            "aliases": {generation.loading_alias: {}},
        }
        try:
            placed = self.connection.request("PUT", f"/{generation.index}", body)["shards_acknowledged"]
        except Refused as refusal:
            if refusal.kind != "resource_already_exists_exception":
                raise
            placed = True  # by a first try, whose answer was lost
        if not placed:
            self._delete(generation)
            raise CstError(
                f"{self.connection.server.url} found no node for the shards of a new index. "
                "The usual cause is a disk that is over 90% full."
            )
        return generation

    @contextmanager
    def updating(self, generation: Generation, version: str) -> Iterator[None]:
        """Let the live index be written through its loading alias. It has the version once that succeeds."""
        request, index = self.connection.request, generation.index
        request("PUT", f"/{index}/_mapping", self._mark(replace(generation, version=None)))
        request("POST", "/_aliases", {"actions": [_add(generation, generation.loading_alias)]})
        self.allow_writes(generation, True)
        yield
        self.allow_writes(generation, False)
        versions = tuple(dict.fromkeys((version, *generation.versions)))[:KEPT_VERSIONS]
        request(
            "PUT", f"/{index}/_mapping", self._mark(replace(generation, version=version, versions=versions))
        )
        self.abandon(generation)

    def allow_writes(self, generation: Generation, allowed: bool) -> None:
        """It rests read-only, since an edited document would lose all that `_source` leaves out."""
        self.connection.request("PUT", f"/{generation.index}/_settings", {"index.blocks.write": not allowed})

    def _mark(self, generation: Generation) -> Json:
        about = {name: value for name, value in vars(generation).items() if name != "aliases"}
        return {"_meta": {_MARK: about | {"format": _FORMAT, "alias": self.alias}}}

    def make_live(self, generation: Generation | None, replacing: Generation | None) -> None:
        """In one step, move the alias from the index that the caller saw live, which becomes the previous."""
        actions = [_remove(replacing, self.alias), _add(replacing, self.previous_alias)] if replacing else []
        previous = [each for each in self.all() if self.previous_alias in each.aliases]
        actions += [_remove(each, self.previous_alias) for each in previous]
        if generation:
            if generation not in previous:
                actions.append(_remove(generation, generation.loading_alias))
            # An alias has at most one write index, so two first publishes cannot both add it.
            actions.append(_add(generation, self.alias, is_write_index=True))
        cause = "it did not confirm the change"
        try:
            self.connection.request("POST", "/_aliases", {"actions": actions})
        except Refused as refusal:  # also when only the answer to a first try was lost
            cause = "another job is publishing to it" if refusal.status in (404, 500) else str(refusal)
        if self.live() != generation:
            raise CstError(f"The alias {self.alias} was not moved: {cause}")

    def abandon(self, generation: Generation) -> None:
        """Stop the writes to an index, and one that is still loading from ever going live."""
        try:
            self.connection.request(
                "POST", "/_aliases", {"actions": [_remove(generation, generation.loading_alias)]}
            )
        except Refused as refusal:  # mostly because it has gone live, or is gone
            # A full disk freezes an index's aliases, and deleting it is all that is left.
            if refusal.kind == "cluster_block_exception" and any(
                each == generation and each.aliases == {each.loading_alias} for each in self._loading()
            ):
                self._delete(generation)

    def abandon_all(self) -> None:
        for generation in self._loading():
            self.abandon(generation)

    def sweep(self) -> None:
        """Delete our indices that have no alias. A user keeps an old one by giving it an alias."""
        for generation in self.all():
            if not generation.aliases:
                self._delete(generation)

    def _loading(self) -> list[Generation]:
        return [generation for generation in self.all() if generation.loading_alias in generation.aliases]

    def _delete(self, generation: Generation) -> None:
        self.connection.request("DELETE", f"/{generation.index}", ignore_unavailable="true")


def _generation(mark: Json, aliases: frozenset[str]) -> Generation:
    if mark["format"] != _FORMAT:
        return Generation(mark["index"], None, "", None, (), aliases)
    return Generation(
        mark["index"], mark["model"], mark["mapping"], mark["version"], (*mark["versions"],), aliases
    )


def _remove(generation: Generation, alias: str) -> Json:
    return {"remove": {"index": generation.index, "alias": alias, "must_exist": True}}


def _add(generation: Generation, alias: str, **options: bool) -> Json:
    return {"add": {"index": generation.index, "alias": alias, **options}}
