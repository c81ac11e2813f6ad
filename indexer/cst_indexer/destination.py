"""Where a result may be written, so that no input, index or person's work is lost.

A result's file carries a receipt: the kind of result and a digest of its bytes. Only a file that still agrees
with its receipt may be replaced. The receipt is an extended attribute or, where Python or the file system has
none, a hidden file beside the result.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from cst_indexer.errors import InputError, writing

_ATTRIBUTE = "user.cst.receipt"


@dataclass(frozen=True)
class Destination:
    """Making one checks it, so make it before the long work."""

    path: Path
    kind: str  # such as "table of hits"
    inputs: Sequence[str | Path] = ()  # files and folders that the job, or its index, reads

    def __post_init__(self) -> None:
        with writing(self.path):
            self._check()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """The file takes its place only once it is whole. Until then an earlier one stays as it is."""
        with writing(self.path):
            if self._is_stream:
                with self.path.expanduser().open("wb") as file:
                    yield file
                return
            draft = self._target.with_name(f".{secrets.token_hex(8)}.part")
            try:
                with draft.open("xb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                self.accept(draft)
            finally:
                draft.unlink(missing_ok=True)

    def accept(self, draft: Path) -> None:
        """Move a finished file, which lies on the same disk, into place."""
        receipt = self._receipt(draft)
        self._check()  # someone may have saved their work there meanwhile
        try:
            os.setxattr(draft, _ATTRIBUTE, receipt)
        except (AttributeError, OSError):
            self._receipt_file.write_bytes(receipt)
        if self._target.exists():
            shutil.copymode(self._target, draft)
        draft.replace(self._target)

    @property
    def _target(self) -> Path:
        return Path(os.path.realpath(self.path.expanduser()))

    @property
    def _receipt_file(self) -> Path:
        return self._target.with_name(f".{self._target.name}.cst")

    @property
    def _is_stream(self) -> bool:
        """A pipe or a device is written to, and never replaced."""
        given = self.path.expanduser()
        return given.exists() and not given.is_file() and not given.is_dir()

    def _check(self) -> None:
        if not self._is_stream and (cause := self._objection()):
            raise InputError(f"{self.path} {cause}")

    def _objection(self) -> str | None:
        target = self._target
        if target.is_dir():
            return "is a folder. Name a file."
        if not target.parent.is_dir():
            return "cannot be written: its folder does not exist."
        if not os.access(target.parent, os.W_OK):
            return "cannot be written: its folder is read-only."
        index = next(filter(_is_index, target.parents), None)
        if index and (index != target.parent or (target.exists() and not self._stored_receipt())):
            return f"is a part of the index {index}. Choose another name."
        if not target.exists():
            return None
        inputs = [path for path in (Path(each).expanduser() for each in self.inputs) if os.path.exists(path)]  # noqa: PTH110
        if any(place.samefile(path) for place in (target, *target.parents) for path in inputs):
            return "is an input, which would be lost. Choose another name."
        if target.stat().st_size and self._stored_receipt() != self._receipt(target):
            return (
                f"is not an earlier {self.kind} as cst left it, and what it holds would be lost. "
                "Choose another name, or delete the file."
            )
        return None

    def _receipt(self, path: Path) -> bytes:
        with path.open("rb") as file:
            return f"{self.kind} {hashlib.file_digest(file, 'sha256').hexdigest()}".encode()

    def _stored_receipt(self) -> bytes | None:
        with suppress(AttributeError, OSError):
            return os.getxattr(self._target, _ATTRIBUTE)
        with suppress(OSError):
            return self._receipt_file.read_bytes()
        return None


def _is_index(folder: Path) -> bool:
    return (folder / "CURRENT").is_file() and (folder / "versions").is_dir()
