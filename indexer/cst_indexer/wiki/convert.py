"""From dumps to a folder of ordinary input files, which appear only once all are whole."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import permutations, starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from cst_core.workers import ONE_THREAD, Workers
from cst_indexer.destination import Destination
from cst_indexer.errors import InputError, writing
from cst_indexer.wiki.dumps import sort_dumps
from cst_indexer.wiki.processes import Processes, spawn
from cst_indexer.wiki.records import json_lines, make_records, tsv_lines
from cst_indexer.wiki.wikis import Wiki, read_pairs, read_wiki, share_disambiguations

if TYPE_CHECKING:
    from cst_core.arrays import Ints

_UNFINISHED = ".unfinished"


@dataclass(frozen=True)
class Conversion:
    rows: dict[Path, int]  # the files written, and the rows in each
    notes: list[str]  # what the user may have expected to be otherwise


def convert(dumps: Sequence[Path], folder: Path, workers: Workers = ONE_THREAD) -> Conversion:
    """Write each wiki's articles, aliases and anchors into `folder`, and the links between the wikis."""
    sorted_dumps, unused = sort_dumps(dumps)
    rows: dict[str, int] = {}
    names = [each.site.name for each in sorted_dumps]
    files = [
        *(file for name in names for file in _files_of(name)),
        *starmap(_links_file, permutations(names, 2)),
    ]
    with _staging(folder, files, dumps) as scratch, spawn(workers) as processes:
        wikis = {
            each.site.name: read_wiki(each, scratch / each.site.name, processes) for each in sorted_dumps
        }
        pairs = read_pairs(wikis, processes)
        wikis = share_disambiguations(wikis, pairs)
        for wiki in wikis.values():
            rows |= _write_wiki(wiki, scratch, processes)
        for (left, right), pages in pairs.items():
            rows |= _write_links(wikis[left], wikis[right], pages, scratch)
    notes = [f"Skipped {table.path}: the table {table.name} is not needed." for table in unused]
    if len(wikis) > 1 and not pairs:
        notes.append("No links between languages were written. Add a wiki's langlinks.sql.gz to get them.")
    return Conversion({folder / name: count for name, count in rows.items()}, notes)


def _files_of(wiki: str) -> tuple[str, str, str]:
    return f"{wiki}.jsonl.gz", f"anchors.{wiki}.jsonl.gz", f"aliases.{wiki}.tsv"


def _links_file(left: str, right: str) -> str:
    return f"links.{left}-{right}.tsv"


def _write_wiki(wiki: Wiki, scratch: Path, processes: Processes) -> dict[str, int]:
    site = wiki.dumps.site
    files = _files_of(site.name)
    wiki.catalogue.marking(wiki.disambiguations).save(wiki.folder)
    counts = np.zeros(3, np.int64)
    meanings: dict[int, list[str]] = {}
    names: dict[int, set[str]] = defaultdict(set)
    with (
        _create(scratch, files[0], json_lines([])) as documents,
        _create(scratch, files[1], json_lines([])) as anchors,
        _create(scratch, files[2], tsv_lines([("alias", "entity")])) as aliases,
    ):
        for done, records in enumerate(processes.stream(partial(make_records, site), wiki.spools), 1):
            documents.write(records.documents)
            anchors.write(records.anchors)
            aliases.write(records.aliases)
            counts += (*records.counts, records.aliases.count(b"\n"))
            meanings |= records.meanings
            for page, name in records.names:
                names[page].add(name)
            processes.workers.report(f"Writing {site.name}", done, len(wiki.spools))
        for page, entities in meanings.items():
            aliases.write(tsv_lines((name, entity) for name in sorted(names[page]) for entity in entities))
            counts[2] += len(names[page]) * len(entities)
    return dict(zip(files, counts.tolist(), strict=True))


def _write_links(left: Wiki, right: Wiki, pages: Ints, scratch: Path) -> dict[str, int]:
    pages = pages[~np.isin(pages[:, 0], left.disambiguations) & ~np.isin(pages[:, 1], right.disambiguations)]
    ours, theirs = left.dumps.site, right.dumps.site
    name = _links_file(ours.name, theirs.name)
    with _create(scratch, name, tsv_lines([(ours.name, theirs.name)])) as file:
        file.write(tsv_lines((ours.identifier(one), theirs.identifier(other)) for one, other in pages))
    return {name: len(pages)}


@contextmanager
def _create(scratch: Path, name: str, start: bytes) -> Iterator[BinaryIO]:
    with (scratch / (name + _UNFINISHED)).open("wb") as file:
        file.write(start)
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _staging(folder: Path, files: Sequence[str], dumps: Sequence[Path]) -> Iterator[Path]:
    """A scratch folder on the same disk. Its finished files move into `folder` if nothing went wrong."""
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=f"{_UNFINISHED}-", dir=folder)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror}. Choose another folder.") from error
    try:
        with writing(folder), scratch as name:
            destinations = {file: Destination(folder / file, "conversion", dumps) for file in files}
            yield Path(name)
            for file in Path(name).glob(f"*{_UNFINISHED}"):
                destinations[file.stem].accept(file)
    finally:
        if is_new:
            with suppress(OSError):  # it stays unless it is empty
                folder.rmdir()
