"""The first pass: XML in, cleaned pages on disk and a few numbers about each in memory."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import orjson

from cst_core.workers import Workers
from cst_indexer.wiki import disambiguation
from cst_indexer.wiki.catalogue import CALL, ENTRY, NOTICE, Listing
from cst_indexer.wiki.dump_file import damaged, pieces
from cst_indexer.wiki.markup import strip_opaque
from cst_indexer.wiki.site import ARTICLE, TEMPLATE, Site, page_id, title_keys
from cst_indexer.wiki.templates import calls, notices
from cst_indexer.wiki.wikitext import Link, Prose, read_prose

_NOT_INCLUDED = re.compile(r"<noinclude>.*?(?:</noinclude>|\Z)|</?includeonly>", re.DOTALL)
_REDIRECT = re.compile(r"\s*#(REDIRECT)?[^\[\n]*\[\[([^\]|]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Page:
    id: int
    title: str
    redirect: str
    text: str
    links: list[Link]
    categories: list[str]


@dataclass(frozen=True)
class Piece:
    """Some whole <page> elements of a dump, and the file in which their cleaned form waits."""

    xml: str
    dump: Path
    spool: Path


def page_pieces(dump: Path, workers: Workers) -> Iterator[str]:
    ending = ""
    for piece in pieces(dump, "</page>", workers):
        if piece.endswith("</page>"):
            yield piece[max(piece.find("<page>"), 0) :]
        else:
            ending = piece
    if "<page>" in ending or not ending.rstrip().endswith("</mediawiki>"):
        raise damaged(dump, "it ends before </mediawiki>")


def read_piece(site: Site, piece: Piece) -> Listing:
    pages, entries, used, called = [], [], [], []
    for number, namespace, name, redirect, wikitext in _raw_pages(site, piece):
        if namespace == ARTICLE:
            wikitext = "" if redirect else strip_opaque(wikitext)
            prose = read_prose(wikitext, site) if wikitext else Prose()
            pages.append(Page(number, name, site.title(redirect), prose.text, prose.links, prose.categories))
            key, target = title_keys([name, site.title(redirect)])
            variant = title_keys([spelling])[0] if (spelling := site.in_one_script(name)) else 0
            signs = disambiguation.signs(name, wikitext, prose)
            entries.append((number, key, variant, target if redirect else 0, signs))
            used += [(number, key) for key in title_keys(map(site.template, notices(wikitext)))]
        elif namespace == TEMPLATE:
            called += _template_calls(site, name, redirect, wikitext)
    piece.spool.write_bytes(zlib.compress(orjson.dumps(pages), 1))
    return Listing(np.array(entries, ENTRY), np.array(used, NOTICE), np.array(called, CALL))


def spooled_pages(spool: Path) -> list[Page]:
    return [Page(**fields) for fields in orjson.loads(zlib.decompress(spool.read_bytes()))]


def _raw_pages(site: Site, piece: Piece) -> Iterator[tuple[int, int, str, str, str]]:
    """Each page's id, namespace, name, redirect target (or "") and latest wikitext."""
    try:
        for page in ElementTree.fromstring(f"<pages>{piece.xml}</pages>"):
            title, wikitext = page.findtext("title", ""), page.findtext("revision[last()]/text", "")
            namespace, name = (ARTICLE, title) if page.findtext("ns") == "0" else site.split(title)
            if namespace == ARTICLE and page.findtext("ns", "0") != "0":
                continue
            yield page_id(page.findtext("id", "")), namespace, name, _redirect(page, wikitext), wikitext
    except (ElementTree.ParseError, ValueError) as error:
        first = piece.xml.partition("<title>")[2].partition("<")[0][:80]
        raise damaged(piece.dump, f"a page at or after {first!r} cannot be read") from error


def _redirect(page: ElementTree.Element, wikitext: str) -> str:
    """Older dumps mark a redirect without its target, or not at all."""
    mark, written = page.find("redirect"), _REDIRECT.match(wikitext)
    if mark is not None and mark.get("title"):
        return mark.attrib["title"]
    return written[2] if written and (written[1] or mark is not None) else ""


def _template_calls(site: Site, name: str, redirect: str, wikitext: str) -> list[tuple[int, int]]:
    """What a page takes in along with this template: other templates, and perhaps the magic word."""
    included = strip_opaque(_NOT_INCLUDED.sub("", wikitext))
    callees = [site.template(callee) for callee in ([redirect] if redirect else calls(included))]
    if disambiguation.has_magic_word(included):
        callees.append(disambiguation.MAGIC_WORD)
    caller, *keys = title_keys([name, *callees])
    return [(caller, key) for key in keys]
