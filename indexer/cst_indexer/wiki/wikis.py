"""Reading whole wikis: their pages, which of those are articles, and their links to each other."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from cst_indexer.errors import InputError
from cst_indexer.wiki import disambiguation, langlinks
from cst_indexer.wiki.catalogue import Catalogue, Listing
from cst_indexer.wiki.dumps import Dumps
from cst_indexer.wiki.pages import Piece, page_pieces, read_piece
from cst_indexer.wiki.processes import Processes

if TYPE_CHECKING:
    from cst_core.arrays import Ints

Pairs: TypeAlias = dict[tuple[str, str], "Ints"]
"""For two wikis' names, the ids [pairs, 2] of their pages on the same subject."""


@dataclass(frozen=True)
class Wiki:
    dumps: Dumps
    folder: Path  # for scratch files
    spools: list[Path]
    listing: Listing
    catalogue: Catalogue
    disambiguations: Ints


def read_wiki(dumps: Dumps, folder: Path, processes: Processes) -> Wiki:
    folder.mkdir()
    xml = ((text, path) for path in dumps.pages for text in page_pieces(path, processes.workers))
    pieces = (Piece(text, path, folder / str(number)) for number, (text, path) in enumerate(xml))
    parts = list(processes.stream(partial(read_piece, dumps.site), pieces))
    spools = [folder / str(number) for number in range(len(parts))]
    listing = Listing.join(parts)
    del parts
    _refuse_repeats(listing, dumps)
    ambiguous = _declared(dumps, processes) if dumps.page_props else disambiguation.recognise(listing)
    return Wiki(dumps, folder, spools, listing, Catalogue.of(listing.entries), ambiguous)


def read_pairs(wikis: dict[str, Wiki], processes: Processes) -> Pairs:
    """The pairs of each two wikis of which at least one came with its langlinks."""
    links = {name: _links_from(wiki, wikis, processes) for name, wiki in wikis.items()}
    return {
        (left, right): langlinks.equivalents(
            np.vstack([links[left][right], links[right][left][:, [1, 0, 2]]])
        )
        for left, right in combinations(wikis, 2)
        if wikis[left].dumps.langlinks or wikis[right].dumps.langlinks
    }


def share_disambiguations(wikis: dict[str, Wiki], pairs: Pairs) -> dict[str, Wiki]:
    """A list whose counterpart in another language is a disambiguation page is one too."""
    shared = dict(wikis)
    for names, pages in pairs.items():
        for side in (0, 1):
            wiki, other = shared[names[side]], wikis[names[1 - side]]
            if not wiki.dumps.page_props:
                suspects = pages[np.isin(pages[:, 1 - side], other.disambiguations), side]
                lists = np.intersect1d(suspects, disambiguation.showing(wiki.listing, disambiguation.LIST))
                shared[names[side]] = replace(wiki, disambiguations=np.union1d(wiki.disambiguations, lists))
    return shared


def _links_from(wiki: Wiki, wikis: dict[str, Wiki], processes: Processes) -> dict[str, Ints]:
    others = {name: other for name, other in wikis.items() if other is not wiki}
    sites = [other.dumps.site for other in others.values()]
    parts = [
        part
        for table in wiki.dumps.langlinks
        for part in processes.stream(
            partial(langlinks.read_langlinks, table, sites), table.pieces(processes.workers)
        )
    ]
    return {
        name: langlinks.resolve((part[name] for part in parts), wiki.listing, other.listing, other.catalogue)
        for name, other in others.items()
    }


def _declared(dumps: Dumps, processes: Processes) -> Ints:
    parts = (
        part
        for table in dumps.page_props
        for part in processes.stream(
            partial(disambiguation.declared_in, table), table.pieces(processes.workers)
        )
    )
    return np.fromiter(chain.from_iterable(parts), np.int32)


def _refuse_repeats(listing: Listing, dumps: Dumps) -> None:
    pages = np.sort(listing.entries["page"])
    repeated = pages[1:][pages[1:] == pages[:-1]]
    if len(repeated):
        raise InputError(
            f"Page {repeated[0]} occurs twice in {', '.join(map(str, dumps.pages))}. "
            "Give one dump of each wiki, or its numbered parts, but not both."
        )
