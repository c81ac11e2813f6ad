"""Opening the live version, and replacing it in one step."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cst_indexer import words
from cst_indexer.errors import CstError, InputError
from cst_indexer.folder.packing import Packer, Unpacker
from cst_indexer.snapshot import Snapshot

FORMAT = 1
"""Raise it, and migrate in `Folder.open`, when a stored dataclass changes."""

KEPT_VERSIONS = 3

_POINTER, _LOCK, _VERSIONS, _MANIFEST = "CURRENT", "writer.lock", "versions", "manifest.json"
_VERSION_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}")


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
        manifest, folder = self._manifest(version), self.version_path(version)
        if manifest["format"] > FORMAT or manifest["tokenizer"] > words.VERSION:
            raise InputError(
                f"{self.path} was written by a newer release (format version {manifest['format']}; "
                f"this one reads {FORMAT}). Upgrade cst-search."
            )
        for name, size in manifest["files"].items():
            if not (folder / name).is_file() or (folder / name).stat().st_size != size:
                raise self._damaged(f"{name} is missing or truncated")
        return _Opened(**vars(Unpacker(folder).unpack(Snapshot, manifest["index"])), folder=self)

    def history(self) -> list[str]:
        """The live version, then those before it that are still here."""
        versions: list[str] = []
        with suppress(InputError):  # a damaged version ends the history
            version = self.live()
            while version and self.version_path(version).is_dir():
                versions.append(version)
                version = self._manifest(version)["previous"]
        return versions

    def version_path(self, version: str) -> Path:
        return self.path / _VERSIONS / version

    @contextmanager
    def writer(self) -> Iterator["Writer"]:
        """Hold the lock. Whatever is not live or shortly before it is removed, also after a failure."""
        from filelock import FileLock, Timeout

        created = not self.path.exists()
        self._claim()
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

    def _claim(self) -> None:
        ours = (self.path / _VERSIONS).is_dir() and all(
            _VERSION_NAME.fullmatch(entry.name) for entry in (self.path / _VERSIONS).glob("[!.]*")
        )
        if self.path.exists() and not ours and (self.path.is_file() or any(self.path.iterdir())):
            raise InputError(f"{self.path} exists and is not an index. Choose a new or an empty folder.")
        (self.path / _VERSIONS).mkdir(parents=True, exist_ok=True)

    def _manifest(self, version: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.version_path(version) / _MANIFEST).read_bytes()))
        except (FileNotFoundError, ValueError):
            raise self._damaged(f"{_MANIFEST} is missing or truncated") from None

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"The index {self.path} is damaged: {cause}. Copy it again, or rerun `cst index`.")


@dataclass(frozen=True)
class _Opened(Snapshot):
    """Travels to a cluster's workers as its path, and they map the same files."""

    folder: Folder

    def __reduce__(self) -> tuple[Any, ...]:
        return Folder(self.folder.path.absolute()).open, (self.version,)


@dataclass(frozen=True)
class Writer:
    """What the holder of the lock may do."""

    folder: Folder

    def begin(self) -> "Draft":
        version = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(4).hex()}"
        draft = Draft(version, self.folder.version_path(version) / "scratch")
        draft.scratch.mkdir(parents=True)
        return draft

    def save(self, snapshot: Snapshot) -> Snapshot:
        """Write a begun version out in full, without making it live, and return it as stored."""
        folder = self.folder.version_path(snapshot.version)
        index = Packer(folder).pack(snapshot, "index")
        shutil.rmtree(folder / "scratch", ignore_errors=True)
        manifest = {
            "format": FORMAT,
            "tokenizer": words.VERSION,
            "previous": next(iter(self.folder.history()), None),
            "index": index,
            "files": {file.name: file.stat().st_size for file in sorted(folder.glob("*.*"))},
        }
        (folder / _MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")
        for path in (*folder.iterdir(), folder, folder.parent):
            _flush(path)
        return self.folder.open(snapshot.version)

    def activate(self, version: str) -> None:
        replace_file(self.folder.path / _POINTER, f"{version}\n")

    def prune(self) -> None:
        history = self.folder.history()
        if (self.folder.path / _POINTER).exists() and not history:
            return  # with a damaged pointer, any version may be the good one
        for entry in (self.folder.path / _VERSIONS).iterdir():
            if _VERSION_NAME.fullmatch(entry.name) and entry.name not in history[:KEPT_VERSIONS]:
                shutil.rmtree(entry, ignore_errors=True)


@dataclass(frozen=True)
class Draft:
    """A version under construction."""

    version: str
    scratch: Path  # for arrays too large for memory


def replace_file(path: Path, text: str) -> None:
    """Readers see the old text or the new, also after a crash. The caller holds the writer's lock."""
    pending = path.with_name(f".{path.name}.new")
    pending.write_text(text, "utf-8")
    _flush(pending)
    pending.replace(path)
    _flush(path.parent)


def _flush(path: Path) -> None:
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
