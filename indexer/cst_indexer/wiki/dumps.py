"""Sorting the user's files by what they hold and which wiki they come from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cst_indexer.errors import InputError
from cst_indexer.wiki.dump_file import head
from cst_indexer.wiki.site import Site
from cst_indexer.wiki.sql import SqlTable


@dataclass(frozen=True)
class Dumps:
    """One wiki's files. Large wikis come in several parts."""

    site: Site
    pages: list[Path] = field(default_factory=list)
    langlinks: list[SqlTable] = field(default_factory=list)
    page_props: list[SqlTable] = field(default_factory=list)


def sort_dumps(paths: Sequence[Path]) -> tuple[list[Dumps], list[SqlTable]]:
    """Each wiki's files, by its name, and the SQL tables that are of no use."""
    wikis: dict[str, Dumps] = {}
    tables = []
    for path in paths:
        text = head(path)
        if text.lstrip().startswith("<") and "<mediawiki" in text[:1000]:
            _add_pages(wikis, text, path)
        elif table := SqlTable.of(text, path):
            tables.append(table)
        else:
            raise InputError(
                f"{path} is neither a MediaWiki XML dump nor an SQL dump (plain, bzip2 or gzip). "
                "Give files such as kowiki-latest-pages-articles.xml.bz2 and kowiki-latest-langlinks.sql.gz."
            )
    if not wikis:
        raise InputError("None of the files holds pages. Add an XML dump, such as pages-articles.xml.bz2.")
    unused = []
    for table in tables:
        if table.name == "langlinks":
            _owner(table, wikis).langlinks.append(table)
        elif table.name == "page_props":
            _owner(table, wikis).page_props.append(table)
        else:
            unused.append(table)
    return [wikis[name] for name in sorted(wikis)], unused


def _add_pages(wikis: dict[str, Dumps], start: str, path: Path) -> None:
    if "</text>" not in start and re.search(r'<text [^<>]*\bid="[^<>]*/>', start):
        raise InputError(f"{path} is a stub dump, which holds no text. Use the wiki's pages-articles dump.")
    site = Site.of(start, path)
    dumps = wikis.setdefault(site.name, Dumps(site))
    if dumps.site.database != site.database:
        raise InputError(
            f"{dumps.pages[0]} and {path} come from different wikis that would both be named {site.name!r}. "
            "Convert them into separate folders."
        )
    dumps.pages.append(path)


def _owner(table: SqlTable, wikis: dict[str, Dumps]) -> Dumps:
    for dumps in wikis.values():
        if dumps.site.database == table.database:
            return dumps
    known = ", ".join(dumps.site.database for dumps in wikis.values())
    raise InputError(
        f"{table.path} holds the {table.name} of {table.database!r}, but the XML dumps are of {known}. "
        "Add that wiki's pages, or leave this file out."
    )
