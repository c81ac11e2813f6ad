"""Opening a version of an older format or tokenizer, by training again on its documents, links and settings.

The result lies in a folder inside the version's, which appears in one step. Nothing old is touched.
"""

import logging
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from filelock import FileLock

from cst_core.corpus import Links
from cst_core.topics import TopicSettings
from cst_core.workers import Workers
from cst_indexer import words
from cst_indexer.building.build import assemble
from cst_indexer.building.inputs import Collection
from cst_indexer.folder.packing import read_file
from cst_indexer.folder.versions import FORMAT, STATE, Draft, Folder, flush
from cst_indexer.model import Settings
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.origin import Origin
from cst_indexer.sources.source import Source

# Format 1 kept none. Where today's reading says otherwise, the next update stores the documents anew.
_USUAL_METADATA = {"id_type": "str", "title_from": "[]"}


def migrated(folder: Folder, version: Path, manifest: dict[str, Any]) -> Snapshot:
    """Where the index cannot be written to, the result lasts only as long as it is open."""
    home, scratch = version / f"format-{FORMAT}-tokenizer-{words.VERSION}", version / "migrating"
    if not home.is_dir():
        try:
            scratch.mkdir(exist_ok=True)
            lock = FileLock(version / "migration.lock").acquire()
        except OSError:
            logging.getLogger(__name__).warning("The index is read-only. Open it once with write access.")
            with TemporaryDirectory(ignore_cleanup_errors=True) as elsewhere:
                _rebuild(version, manifest, Path(elsewhere))
                return read_file(Path(elsewhere, STATE))
        with lock:
            if not home.is_dir():  # else another process was first
                _rebuild(version, manifest, scratch)
                scratch.rename(home)
                flush(version)
    folder.checked_manifest(home)
    return read_file(home / STATE)


def _rebuild(version: Path, manifest: dict[str, Any], path: Path) -> None:
    logging.getLogger(__name__).warning(
        "This index is from an earlier release. It is trained again now, which takes as long as `cst index`."
    )
    old = _format_1(version, manifest["index"]) if manifest["format"] == 1 else _format_2(version)
    draft = Draft(version.name, path)
    draft.finish(assemble(draft, *old, Workers()), manifest["previous"])


def _format_2(version: Path) -> tuple[Collection, Settings]:
    old = read_file(version / STATE)
    return Collection(old.sources, old.links, old.origin), old.settings


def _format_1(version: Path, index: dict[str, Any]) -> tuple[Collection, Settings]:
    def path(entry: dict[str, str]) -> Path:
        return version / Path(entry["$file"]).name

    def table(entry: dict[str, str]) -> pa.Table:
        with pa.memory_map(str(path(entry))) as file:
            return pa.ipc.open_file(file).read_all().replace_schema_metadata(_USUAL_METADATA)

    sources = tuple(Source.of(source["name"], table(source["table"])) for source in index["sources"])
    links = tuple(
        Links(tuple(each["sources"]), np.load(path(each["matches"])), np.load(path(each["non_matches"])))
        for each in index["links"]
    )
    origin = index["origin"]
    if origin:
        columns = {role: tuple(names) for role, names in origin["columns"]}
        origin = Origin(dict(origin["sources"]), tuple(origin["links"]), columns, {})
    chosen = index["settings"]
    topics = TopicSettings(
        **{
            each.name: chosen["topics"][each.name]
            for each in fields(TopicSettings)
            if each.name in chosen["topics"]
        }
    )
    return Collection(sources, links, origin), Settings(topics, chosen["same"], chosen["encoder"])
