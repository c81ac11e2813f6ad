"""The second pass: cleaned pages in, rows of the output files out, with titles turned into ids."""

import csv
import gzip
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson

from cst_indexer.wiki.catalogue import Catalogue
from cst_indexer.wiki.disambiguation import meanings
from cst_indexer.wiki.pages import Page, spooled_pages
from cst_indexer.wiki.site import Site, split_qualifier, title_keys

CONTEXT = 200  # characters on each side of an anchor, within its paragraph


@dataclass(frozen=True)
class OutputPieces:
    """Pieces of the output files. Gzip members can be joined end to end."""

    documents: bytes
    anchors: bytes
    aliases: bytes
    counts: tuple[int, int]  # of documents and anchors
    meanings: dict[int, list[str]]  # the entities that each disambiguation page offers
    names: list[tuple[int, str]]  # disambiguation pages, and the names that lead to them


def make_records(site: Site, spool: Path) -> OutputPieces:
    pages = spooled_pages(spool)
    spool.unlink()
    titles = list({page.title for page in pages} | {link[0] for page in pages for link in page.links})
    found = _find(site, Catalogue.open(spool.parent), titles)
    entities = {title: site.identifier(page) for title, page in found.items() if page > 0}

    # A title occurs twice if a page was moved while the dump ran. The catalogue has chosen one.
    articles = [page for page in pages if not page.redirect and found[page.title] == page.id]
    anchors = [anchor for page in articles for anchor in _anchors(page, entities)]
    ambiguous = [page for page in pages if found[page.title] < 0]
    return OutputPieces(
        json_lines(_document(page, entities) for page in articles),
        json_lines(anchors),
        tsv_lines(alias for page in pages for alias in _aliases(page, entities)),
        (len(articles), len(anchors)),
        {page.id: _meanings(page, entities) for page in ambiguous if not page.redirect},
        [(-found[page.title], split_qualifier(page.title)[0]) for page in ambiguous],
    )


def _find(site: Site, catalogue: Catalogue, titles: list[str]) -> dict[str, int]:
    """As in MediaWiki, a title that no page has leads to the one that has it in another script."""
    found = dict(zip(titles, catalogue.find(title_keys(titles)).tolist(), strict=True))
    lost = {title: other for title in titles if not found[title] and (other := site.in_one_script(title))}
    return found | dict(zip(lost, catalogue.find(title_keys(lost.values())).tolist(), strict=True))


def json_lines(rows: Iterable[dict]) -> bytes:
    lines = b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
    return gzip.compress(lines, compresslevel=1, mtime=0)


def tsv_lines(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _document(page: Page, entities: dict[str, str]) -> dict:
    own = entities[page.title]
    linked = dict.fromkeys(entities.get(title, own) for title, _, _ in page.links)
    links = [entity for entity in linked if entity != own]
    return {"id": own, "title": page.title, "text": page.text, "links": links, "categories": page.categories}


def _anchors(page: Page, entities: dict[str, str]) -> Iterator[dict]:
    for title, start, end in page.links:
        if title in entities:
            before = page.text[max(start - CONTEXT, 0) : start].rpartition("\n")[2]
            mention, after = page.text[start:end], page.text[end : end + CONTEXT].partition("\n")[0]
            yield {
                "id": f"{entities[page.title]}@{start}",
                "mention": mention,
                "context": before + mention + after,
                "start": len(before),
                "entity": entities[title],
            }


def _aliases(page: Page, entities: dict[str, str]) -> list[tuple[str, str]]:
    """An article's or redirect's title, with and without its qualifier."""
    if page.title not in entities:
        return []
    names = dict.fromkeys([page.title, split_qualifier(page.title)[0]])
    given = split_qualifier(page.redirect)[0]  # by the page that this one leads to
    return [(name, entities[page.title]) for name in names if name != given]


def _meanings(page: Page, entities: dict[str, str]) -> list[str]:
    titles = meanings(split_qualifier(page.title)[0], page.text, page.links)
    return list(dict.fromkeys(entities[title] for title in titles if title in entities))
