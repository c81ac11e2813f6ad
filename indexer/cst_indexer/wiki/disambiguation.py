"""Telling disambiguation pages from articles, in any language.

MediaWiki goes by a magic word, which pages take in through a template. Where a dump lacks that template,
the pages give it away: it is the one that most lists of namesakes use.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from cst_indexer.wiki.catalogue import Listing
from cst_indexer.wiki.markup import switches
from cst_indexer.wiki.site import split_qualifier, title_keys
from cst_indexer.wiki.sql import SqlTable
from cst_indexer.wiki.wikitext import Link, Prose

if TYPE_CHECKING:
    from cst_core.arrays import Ints, Keys

MAGIC_WORD = "__DISAMBIG__"

# Signs that one page can show.
DECLARED = 1  # it holds the magic word, or its title ends in it
LIST = 2  # it is mostly a list of links
NAMESAKES = 4  # and some of those lead to its name with a qualifier, as to `Mercury (planet)`

LEAST_LISTED = 0.4  # the share of a list's text that stands in its items
LEAST_LISTS = 0.6  # the share of a disambiguation template's pages that look like lists

# The magic word's translations in MediaWiki's Disambiguator extension, without spaces or underscores.
_WORDS = {
    *("disambig", "disambiguation", "توضيح", "rozcestník", "begriffsklärung", "disambiguación"),
    *("disambiguacion", "täpsustus", "ابهامزدایی", "homonymie", "homónimos", "homonimos", "דףפירושונים"),
    *("פירושונים", "बहुवि", "曖昧さ回避", "동음이의", "појаснување", "വിവക്ഷ", "निःसंदिग्ध", "peker"),
    *("fleirtyding", "дисамбиг", "ضدابہام", "địnhhướng", "消歧义", "消除歧义"),
}


def has_magic_word(wikitext: str) -> bool:
    return any(map(_is_the_word, switches(wikitext)))


def signs(title: str, wikitext: str, prose: Prose) -> int:
    name, qualifier = split_qualifier(title)
    is_list = len(prose.items) >= 2 and sum(prose.items) >= LEAST_LISTED * len(prose.text)
    namesakes = is_list and len({link for link, _, _ in prose.links if link.startswith(f"{name} (")}) >= 2
    declared = has_magic_word(wikitext) or _is_the_word(qualifier)
    return DECLARED * declared | LIST * is_list | NAMESAKES * namesakes


def recognise(listing: Listing) -> Ints:
    """The ids of the disambiguation pages, from the XML dump alone."""
    pages, templates = listing.notices["page"], listing.notices["template"]
    names, member = np.unique(templates, return_inverse=True)

    def users(sign: int) -> np.ndarray:
        return np.bincount(member[np.isin(pages, showing(listing, sign))], minlength=len(names))

    # Many templates hold the magic word under a condition, so each must also be seen to mark lists.
    marks_lists = users(LIST) >= LEAST_LISTS * np.bincount(member)
    votes = marks_lists * users(DECLARED | NAMESAKES)
    quorum = max(2, len(showing(listing, DECLARED | NAMESAKES)) / 2)
    favourite = names[[votes.argmax()] if votes.max(initial=0) >= quorum else []]
    roots = np.concatenate([title_keys([MAGIC_WORD, "Disambig", "Disambiguation"]), favourite])
    markers = marks_lists & np.isin(names, _with_callers(roots, listing))
    return np.union1d(pages[markers[member]], showing(listing, DECLARED))


def showing(listing: Listing, sign: int) -> Ints:
    return listing.entries["page"][listing.entries["signs"] & sign != 0]


def declared_in(table: SqlTable, piece: str) -> list[int]:
    """The disambiguation pages in a piece of `page_props`, whose rows start (pp_page, pp_propname)."""
    return [table.page_id(page) for page, name in table.rows(piece, 2) if name == "'disambiguation'"]


def meanings(name: str, text: str, links: list[Link]) -> Iterator[str]:
    """The titles that a page offers for its name: the links that repeat it or lead a line."""
    for title, start, end in links:
        leads = not any(map(str.isalnum, text[text.rfind("\n", 0, start) + 1 : start]))
        if leads or name.lower() in f"{title}\n{text[start:end]}".lower():
            yield title


def _is_the_word(word: str) -> bool:
    return word.lower().replace("_", "").replace(" ", "") in _WORDS


def _with_callers(templates: Keys, listing: Listing) -> Keys:
    templates = np.unique(templates)
    while True:
        more = np.union1d(templates, listing.calls["caller"][np.isin(listing.calls["callee"], templates)])
        if len(more) == len(templates):
            return templates
        templates = more
