"""Links between languages, from rows of (ll_from: page id, ll_lang: code, ll_title: title over there)."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cst_indexer.wiki.catalogue import NOWHERE, Catalogue, Listing
from cst_indexer.wiki.site import Site, title_keys
from cst_indexer.wiki.sql import SqlTable, text_of

if TYPE_CHECKING:
    from cst_core.arrays import Ints

LANGLINK = np.dtype([("page", "i4"), ("title", "u8")])


def read_langlinks(table: SqlTable, sites: list[Site], piece: str) -> dict[str, NDArray]:
    """The LANGLINK rows of a piece that lead to each of `sites`, by its name."""
    by_code = {f"'{code}'": site for site in sites for code in site.codes}
    found: dict[str, list[tuple[int, int]]] = {site.name: [] for site in sites}
    for page, code, title in table.rows(piece, 3):
        # A link to a section says that the other page covers more than this one.
        if (site := by_code.get(code)) and "#" not in title:
            found[site.name].append((table.page_id(page), title_keys([site.title(text_of(title))])[0]))
    return {name: np.array(rows, LANGLINK) for name, rows in found.items()}


def resolve(rows: Iterable[NDArray], here: Listing, there: Listing, catalogue: Catalogue) -> Ints:
    """[links, 3]: a page here, the page there, and 1 if a redirect led to it."""
    links = np.concatenate([np.empty(0, LANGLINK), *rows])
    targets = catalogue.find(links["title"])
    redirected = np.isin(links["title"], there.entries["title"][there.entries["redirect"] != 0])
    found = np.isin(links["page"], here.pages) & (targets != NOWHERE)
    return np.column_stack([links["page"], targets, redirected])[found]


def equivalents(links: Ints) -> Ints:
    """The distinct pairs [pairs, 2] among `resolve`'s links.

    A redirect often leads from a narrow subject to a broad one, so it counts only where it has no rival.
    """
    direct = np.unique(links[links[:, 2] == 0, :2], axis=0)
    pairs = np.unique(links[:, :2], axis=0)
    unrivalled = np.ones(len(pairs), bool)
    for side in pairs.T:
        _, member, counts = np.unique(side, return_inverse=True, return_counts=True)
        unrivalled &= counts[member] == 1
    return np.unique(np.concatenate([direct, pairs[unrivalled]]), axis=0)
