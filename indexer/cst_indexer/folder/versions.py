"""Opening the live version, and replacing it in one step."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from cst_indexer import words
from cst_indexer.errors import CstError, InputError, writing
from cst_indexer.folder.packing import read_file, write_file
from cst_indexer.snapshot import Snapshot

Part = TypeVar("Part")

FORMAT = 2
"""Raise it, and read the old one in `building/migration.py`, when what `docs/format.md` says changes."""

KEPT_VERSIONS = 3
MANIFEST, STATE = "manifest.json", "state.bin"

_POINTER, _LOCK, _VERSIONS = "CURRENT", "writer.lock", "versions"
_VERSION_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}")
_REPLACE_PAUSES = (0.01, 0.05, 0.2, 1.0, 3.0)  # seconds


@dataclass(frozen=True)
class Folder:
    """An index folder. Reading takes no lock: a version never changes once it is live."""

    path: Path

    def live(self) -> str:
        try:
            version = (self.path / _POINTER).read_text("utf-8", "replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{self.path} holds no index. Build one with `cst index`.") from None
        if not _VERSION_NAME.fullmatch(version):
            raise self._damaged(f"{_POINTER} names no version")
        return version

    def open(self, version: str | None = None) -> Snapshot:
        """Map a version's files, which keeps them readable even after a writer prunes them."""
        version = version or self.live()
        folder = self.version_path(version)
        manifest = self.checked_manifest(folder)
        if (manifest["format"], manifest["tokenizer"]) == (FORMAT, words.VERSION):
            snapshot = read_file(folder / STATE)
        else:
            from cst_indexer.building.migration import migrated

            snapshot = migrated(self, folder, manifest)
        return _Opened(**{each.name: getattr(snapshot, each.name) for each in fields(Snapshot)}, folder=self)

    def checked_manifest(self, folder: Path) -> dict[str, Any]:
        manifest = self._manifest(folder)
        if manifest["format"] > FORMAT or manifest["tokenizer"] > words.VERSION:
            raise InputError(
                f"{self.path} was written by a newer release (format version {manifest['format']}; "
                f"this one reads {FORMAT}). Upgrade cst-search."
            )
        for name, size in manifest["files"].items():
            if not (folder / name).is_file() or (folder / name).stat().st_size != size:
                raise self._damaged(f"{name} is missing or truncated")
        return manifest

    def history(self) -> list[str]:
        """The live version, then those before it that are still here."""
        versions: list[str] = []
        with suppress(InputError):  # a damaged version ends the history
            version = self.live()
            while version and (self.version_path(version) / MANIFEST).is_file():
                versions.append(version)
                version = self._manifest(self.version_path(version))["previous"]
        return versions

    def version_path(self, version: str) -> Path:
        return self.path.absolute() / _VERSIONS / version

    @contextmanager
    def writer(self) -> Iterator["Writer"]:
        """Hold the lock. Whatever is not live or shortly before it is removed, also after a failure."""
        from filelock import FileLock, Timeout

        created = not self.path.exists()
        self.check_ours()
        with writing(self.path):
            (self.path / _VERSIONS).mkdir(parents=True, exist_ok=True)
            try:
                lock = FileLock(self.path / _LOCK, timeout=0).acquire()
            except Timeout:
                raise CstError(
                    f"Another job is writing to {self.path}. Try again when it has finished."
                ) from None
        with lock:
            writer = Writer(self)
            writer.prune()
            try:
                yield writer
            finally:
                writer.prune()
                if created and not self.history():
                    shutil.rmtree(self.path, ignore_errors=True)

    def check_ours(self) -> None:
        """Refuse anything but a new or empty folder, an index, or what a killed first build left."""
        if not self.path.exists():
            return
        names = {entry.name for entry in self.path.iterdir()} if self.path.is_dir() else {""}
        versions = [*(self.path / _VERSIONS).glob("[!.]*")] if self.path.is_dir() else []
        begun = names <= {_VERSIONS, _LOCK, f".{_POINTER}.new"}
        finished = _POINTER in names and any((version / MANIFEST).is_file() for version in versions)
        if not (begun or finished) or not all(_VERSION_NAME.fullmatch(version.name) for version in versions):
            raise InputError(f"{self.path} exists and is not an index. Choose a new or an empty folder.")

    def _manifest(self, folder: Path) -> dict[str, Any]:
        try:
            return dict(json.loads((folder / MANIFEST).read_bytes()))
        except (FileNotFoundError, ValueError):
            raise self._damaged(f"{MANIFEST} is missing or truncated") from None

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"The index {self.path} is damaged: {cause}. Copy it again, or rerun `cst index`.")


@dataclass(frozen=True)
class _Opened(Snapshot):
    """Travels to a cluster's workers as its path, and they map the same files."""

    folder: Folder

    def __reduce__(self) -> tuple[Any, ...]:
        return Folder(self.folder.path.absolute()).open, (self.version,)


@dataclass(frozen=True)
class Draft:
    """A version under construction."""

    version: str
    path: Path

    def store(self, kind: str, part: Part) -> Part:
        """Give a segment or the model a file of its own, and return it as mapped from there."""
        path = self.path / f"{kind}-{os.urandom(6).hex()}.bin"
        with writing(self.path):
            write_file(path, part, self._adopt)
        return read_file(path)

    def holds(self, file: str) -> bool:
        return Path(file).parent == self.path

    def finish(self, snapshot: Snapshot, previous: str | None) -> None:
        """Write the rest. Files of earlier versions are shared as hard links."""
        used = {STATE}

        def adopt(file: Path) -> None:
            used.add(file.name)
            self._adopt(file)

        with writing(self.path):
            write_file(self.path / STATE, snapshot, adopt)
            for name in {file.name for file in self.path.iterdir()} - used:
                with suppress(OSError):  # Windows keeps a file that is still mapped
                    (self.path / name).unlink()
            sizes = {name: (self.path / name).stat().st_size for name in sorted(used)}
            manifest = {"format": FORMAT, "tokenizer": words.VERSION, "previous": previous, "files": sizes}
            replace_file(self.path / MANIFEST, json.dumps(manifest, indent=1))
            flush(self.path.parent)

    def _adopt(self, file: Path) -> None:
        if not (path := self.path / file.name).exists():
            try:
                os.link(file, path)
            except OSError:  # a file system without hard links
                shutil.copyfile(file, path)
                flush(path)


@dataclass(frozen=True)
class Writer:
    """What the holder of the lock may do."""

    folder: Folder

    def begin(self) -> Draft:
        version = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(4).hex()}"
        with writing(self.folder.path):
            self.folder.version_path(version).mkdir()
        return Draft(version, self.folder.version_path(version))

    def save(self, snapshot: Snapshot) -> Snapshot:
        """Write a begun version out in full, without making it live, and return it as stored."""
        draft = Draft(snapshot.version, self.folder.version_path(snapshot.version))
        draft.finish(snapshot, next(iter(self.folder.history()), None))
        return self.folder.open(snapshot.version)

    def activate(self, version: str) -> None:
        replace_file(self.folder.path / _POINTER, f"{version}\n")

    def prune(self) -> None:
        """On Windows, what a reader still maps stays until a later job."""
        history = self.folder.history()
        if (self.folder.path / _POINTER).exists() and not history:
            return  # with a damaged pointer, any version may be the good one
        for entry in (self.folder.path / _VERSIONS).iterdir():
            if _VERSION_NAME.fullmatch(entry.name) and entry.name not in history[:KEPT_VERSIONS]:
                with suppress(OSError):  # first, so that a version that is only partly gone is not opened
                    (entry / MANIFEST).unlink()
                shutil.rmtree(entry, ignore_errors=True)


def replace_file(path: Path, text: str) -> None:
    """Readers see the old text or the new, also after a crash. The caller holds the writer's lock."""
    pending = path.with_name(f".{path.name}.new")
    with writing(path):
        pending.write_text(text, "utf-8")
        flush(pending)
        for pause in _REPLACE_PAUSES:
            with suppress(PermissionError):  # Windows replaces no file while a reader has it open
                pending.replace(path)
                break
            time.sleep(pause)
        else:
            pending.replace(path)
        flush(path.parent)


def flush(path: Path) -> None:
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
