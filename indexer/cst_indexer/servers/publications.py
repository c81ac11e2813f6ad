"""The folder's note of where it has been published. It holds no secret."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cst_indexer.errors import InputError
from cst_indexer.folder.versions import Folder, replace_file
from cst_indexer.servers.address import Credentials, Server
from cst_indexer.servers.connection import Connection

_FILE = "published.json"


@dataclass(frozen=True)
class Sharding:
    shards: int = 1
    replicas: int | None = None  # by default one, where the cluster has a second node

    def __post_init__(self) -> None:
        if not 1 <= self.shards <= 1024 or (self.replicas or 0) < 0:
            raise InputError("An index has 1 to 1,024 shards, and 0 or more replicas.")


@dataclass(frozen=True)
class Publication:
    server: Server
    sharding: Sharding
    ca_file: str | None
    authenticated: bool  # a server that was published to without a secret is never sent one

    @classmethod
    def through(cls, connection: Connection, sharding: Sharding) -> "Publication":
        ca_file = connection.credentials.ca_file
        path = str(Path(ca_file).absolute()) if ca_file else None
        return cls(connection.server, sharding, path, bool(connection.authorization))

    def connect(self, credentials: Credentials) -> Connection:
        given = replace(credentials, ca_file=credentials.completed().ca_file or self.ca_file)
        return Connection(replace(self.server, credentials=given), anonymous=not self.authenticated)


def remembered(folder: Folder) -> list[Publication]:
    path = folder.path / _FILE
    if not path.exists():
        return []
    try:
        return [
            Publication(
                Server(entry["url"], entry["alias"], entry["engine"]),
                Sharding(entry["shards"], entry["replicas"]),
                entry["ca_file"],
                entry["authenticated"],
            )
            for entry in json.loads(path.read_bytes())
        ]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Delete it, and run `cst publish` again.") from None


def remember(folder: Folder, publications: list[Publication]) -> None:
    """The caller holds the writer's lock."""
    entries = [
        {
            **{name: getattr(each.server, name) for name in ("engine", "url", "alias")},
            **asdict(each.sharding),
            "ca_file": each.ca_file,
            "authenticated": each.authenticated,
        }
        for each in publications
    ]
    replace_file(folder.path / _FILE, json.dumps(entries, indent=1) + "\n")
