"""Match documents across sources that use different words.

index = cst_search.build(["ko.jsonl", "en.jsonl"], links="links.tsv", path="articles")
index.search("ko", text="꼬리가 긴 얼음 천체")[0].title
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cst_indexer.errors import CstError, InputError
from cst_indexer.servers.address import Credentials, Server

if TYPE_CHECKING:
    from cst_indexer.reading import Columns
    from cst_query.search.hits import Hit, Hits
    from cst_search.index import Index, open
    from cst_search.jobs import build, enrich, publish, rollback, update, updates

__all__ = [
    "Columns",
    "Credentials",
    "CstError",
    "Hit",
    "Hits",
    "Index",
    "InputError",
    "Server",
    "build",
    "enrich",
    "open",
    "publish",
    "rollback",
    "update",
    "updates",
]

_HOMES = {
    "cst_search.index": ("Index", "open"),
    "cst_search.jobs": ("build", "enrich", "publish", "rollback", "update", "updates"),
    "cst_indexer.reading": ("Columns",),
    "cst_query.search.hits": ("Hit", "Hits"),
}


def __getattr__(name: str) -> Any:
    """These names load on first use, so that `cst --help` need not import numba."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
