"""The names that people give their columns, likeliest first."""

from collections.abc import Iterable

from cst_indexer.reading.table import plain_spelling

ID = ("id", "docid", "documentid", "identifier", "uid", "uuid", "key", "pmid", "sku", "doi")
TITLE = ("title", "name", "headline", "heading", "productname", "itemname")
TEXT = ("text", "abstract", "summary", "description", "body", "content", "contents", "fulltext", "claims")
LINKS = ("links", "cites")
LABEL = ("label", "match", "ismatch", "matched", "matching")

_USUAL = frozenset((*ID, *TITLE, *TEXT, *LINKS, *LABEL, "alias", "entity", "mention", "context"))


def usual_names(cells: Iterable[str]) -> int:
    """How many of a row's cells are well-known column names."""
    return sum(len(cell) < 40 and plain_spelling(cell) in _USUAL for cell in cells)
