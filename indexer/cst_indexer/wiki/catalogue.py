"""What is kept in memory about a wiki's pages, and which page a title leads to."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from cst_core.arrays import Ints, Keys


ENTRY = np.dtype([("page", "i4"), ("title", "u8"), ("variant", "u8"), ("redirect", "u8"), ("signs", "u1")])
NOTICE = np.dtype([("page", "i4"), ("template", "u8")])
CALL = np.dtype([("caller", "u8"), ("callee", "u8")])

MOST_REDIRECTS = 4
NOWHERE = 0


@dataclass(frozen=True)
class Listing:
    entries: NDArray  # ENTRY for each article and redirect; `redirect` and `variant` may be 0
    notices: NDArray  # NOTICE for each template that may say what kind of page uses it
    calls: NDArray  # CALL for each template that uses or redirects to another

    @classmethod
    def join(cls, parts: list[Listing]) -> Listing:
        return cls(
            np.concatenate([np.empty(0, ENTRY), *(part.entries for part in parts)]),
            np.concatenate([np.empty(0, NOTICE), *(part.notices for part in parts)]),
            np.concatenate([np.empty(0, CALL), *(part.calls for part in parts)]),
        )

    @property
    def pages(self) -> Ints:
        """The ids of the pages that are not redirects."""
        return self.entries["page"][self.entries["redirect"] == 0]


@dataclass(frozen=True)
class Catalogue:
    """For each title, the id of the page that it leads to: negated for a disambiguation page."""

    titles: Keys  # ascending
    pages: Ints

    @classmethod
    def of(cls, entries: NDArray) -> Catalogue:
        variants = entries[entries["variant"] != 0]
        variants["title"] = variants["variant"]
        entries = np.concatenate([entries, variants])
        entries = entries[np.argsort(entries["title"], kind="stable")]
        is_redirect = entries["redirect"] != 0
        catalogue = cls(entries["title"].copy(), np.where(is_redirect, NOWHERE, entries["page"]))
        for _ in range(MOST_REDIRECTS):
            catalogue.pages[is_redirect] = catalogue.find(entries["redirect"][is_redirect])
        return catalogue

    def marking(self, disambiguations: Ints) -> Catalogue:
        return Catalogue(self.titles, np.where(np.isin(self.pages, disambiguations), -self.pages, self.pages))

    def find(self, titles: Keys) -> Ints:
        if not len(self.titles):
            return np.full(len(titles), NOWHERE, np.int32)
        places = np.minimum(np.searchsorted(self.titles, titles), len(self.titles) - 1)
        return np.where(self.titles[places] == titles, self.pages[places], NOWHERE)

    def save(self, folder: Path) -> None:
        np.save(folder / "titles.npy", self.titles)
        np.save(folder / "pages.npy", self.pages)

    @classmethod
    def open(cls, folder: Path) -> Catalogue:
        """Map the arrays, so that all worker processes share one copy."""
        return cls(
            np.load(folder / "titles.npy", mmap_mode="r"), np.load(folder / "pages.npy", mmap_mode="r")
        )
