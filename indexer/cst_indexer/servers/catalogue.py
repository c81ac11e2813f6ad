"""The indices that were made for one alias, and the steps that change which of them is live.

An index's state is its alias: `ALIAS`, `ALIAS--previous` or `INDEX--loading`. Every step removes the
aliases that it relies on with `must_exist`, so of two jobs that race, one fails and nothing is mixed up.
An index with no alias can never become live again, which is what makes it safe to delete.
"""

import os
from dataclasses import asdict, dataclass, field

from cst_indexer.errors import CstError, InputError
from cst_indexer.servers.connection import Connection, Refused
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.layout import VectorField

_FORMAT = 1
_MARK = "cst-search"


@dataclass(frozen=True)
class Edition:
    """One version of the index folder, as one index on the server."""

    index: str
    version: str | None  # None if it was written in a format that this release cannot search
    vectors: tuple[VectorField, ...] = field(compare=False)
    aliases: frozenset[str] = field(default=frozenset(), compare=False)

    @property
    def loading_alias(self) -> str:
        return f"{self.index}--loading"


class Catalogue:
    def __init__(self, connection: Connection) -> None:
        self.connection, self.alias = connection, connection.server.alias
        self.previous_alias = f"{self.alias}--previous"

    def editions(self) -> list[Edition]:
        """Only an index that names itself and this alias in its mapping is ours: a clone is not."""
        found = self.connection.request("GET", f"/{self.alias}-*")
        marks = {
            index: about.get("mappings", {}).get("_meta", {}).get(_MARK, {}) for index, about in found.items()
        }
        return [
            _edition(mark, frozenset(found[index]["aliases"]))
            for index, mark in marks.items()
            if (mark.get("index"), mark.get("alias")) == (index, self.alias)
        ]

    def live(self) -> Edition | None:
        return next((edition for edition in self.editions() if self.alias in edition.aliases), None)

    def holding(self, version: str) -> Edition | None:
        """The live index or else the previous one, if it has this version."""
        editions = [edition for edition in self.editions() if edition.version == version]
        return next(
            (
                each
                for alias in (self.alias, self.previous_alias)
                for each in editions
                if alias in each.aliases
            ),
            None,
        )

    def check_alias_is_ours(self) -> None:
        named = self.connection.request(
            "GET", f"/{self.alias}/_settings/index.uuid", ignore_unavailable="true"
        )
        if foreign := named.keys() - {edition.index for edition in self.editions()}:
            raise InputError(
                f"On {self.connection.server.url}, {self.alias} already names the index {min(foreign)}, "
                "which `cst publish` did not make. Choose another alias."
            )

    def create(self, version: str, vectors: list[VectorField], settings: Json, mappings: Json) -> Edition:
        edition = Edition(f"{self.alias}-{version}-{os.urandom(3).hex()}", version, tuple(vectors))
        mark = {"format": _FORMAT, "index": edition.index, "alias": self.alias, "version": version}
        body = {
            "settings": {"index": settings},
            "mappings": mappings | {"_meta": {_MARK: mark | {"vectors": [*map(asdict, vectors)]}}},
            "aliases": {edition.loading_alias: {}},
        }
        try:
            placed = self.connection.request("PUT", f"/{edition.index}", body)["shards_acknowledged"]
        except Refused as refusal:
            if refusal.kind != "resource_already_exists_exception":
                raise
            placed = True  # by a first try, whose answer was lost
        if not placed:
            self._delete(edition)
            raise CstError(
                f"{self.connection.server.url} found no node for the shards of a new index. "
                "The usual cause is a disk that is over 90% full."
            )
        return edition

    def make_live(self, edition: Edition | None, replacing: Edition | None) -> None:
        """In one step, move the alias from the index that the caller saw live, which becomes the previous."""
        actions = [_remove(replacing, self.alias), _add(replacing, self.previous_alias)] if replacing else []
        previous = [each for each in self.editions() if self.previous_alias in each.aliases]
        actions += [_remove(each, self.previous_alias) for each in previous]
        if edition:
            if edition not in previous:
                actions.append(_remove(edition, edition.loading_alias))
            # An alias has at most one write index, so two first publishes cannot both add it.
            actions.append(_add(edition, self.alias, is_write_index=True))
        cause = "it did not confirm the change"
        try:
            self.connection.request("POST", "/_aliases", {"actions": actions})
        except Refused as refusal:  # also when only the answer to a first try was lost
            cause = "another job is publishing to it" if refusal.status in (404, 500) else str(refusal)
        if self.live() != edition:
            raise CstError(f"The alias {self.alias} was not moved: {cause}")

    def abandon(self, edition: Edition) -> None:
        """Stop an index that is still loading from ever going live."""
        try:
            self.connection.request(
                "POST", "/_aliases", {"actions": [_remove(edition, edition.loading_alias)]}
            )
        except Refused as refusal:  # mostly because it has gone live, or is gone
            # A full disk freezes an index's aliases, and deleting it is all that is left.
            if refusal.kind == "cluster_block_exception" and edition in self._loading():
                self._delete(edition)

    def abandon_all(self) -> None:
        for edition in self._loading():
            self.abandon(edition)

    def sweep(self) -> None:
        """Delete our indices that have no alias. A user keeps an old one by giving it an alias."""
        for edition in self.editions():
            if not edition.aliases:
                self._delete(edition)

    def _loading(self) -> list[Edition]:
        return [edition for edition in self.editions() if edition.loading_alias in edition.aliases]

    def _delete(self, edition: Edition) -> None:
        self.connection.request("DELETE", f"/{edition.index}", ignore_unavailable="true")


def _edition(mark: Json, aliases: frozenset[str]) -> Edition:
    if mark["format"] != _FORMAT:
        return Edition(mark["index"], None, (), aliases)
    return Edition(
        mark["index"], mark["version"], tuple(VectorField(**each) for each in mark["vectors"]), aliases
    )


def _remove(edition: Edition, alias: str) -> Json:
    return {"remove": {"index": edition.index, "alias": alias, "must_exist": True}}


def _add(edition: Edition, alias: str, **options: bool) -> Json:
    return {"add": {"index": edition.index, "alias": alias, **options}}
