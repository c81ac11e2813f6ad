"""Failures that a user can act on. The message names the place, the cause and what to do."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

_DISK_FAULTS = {
    errno.ENOSPC: "the disk is full. Free some space, or write to another disk",
    errno.EDQUOT: "your disk quota is used up. Free some space, or write to another disk",
    errno.EFBIG: "a file would be larger than this disk or account allows. Write to another disk",
    errno.EROFS: "the disk is read-only. Write to another disk",
    errno.EIO: "the disk reports a fault. Write to another disk",
    errno.EACCES: "permission was denied. Check who may write there, and that no program has the file open",
    errno.EPERM: "permission was denied. Check who may write there",
}


class CstError(Exception):
    """The job could not be done."""


class InputError(CstError, ValueError):
    """A file, an option or a query is wrong."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise missing_extra(extra) from error


def missing_extra(extra: str) -> CstError:
    return CstError(f"This needs the `{extra}` extra. In the project's folder: pip install '.[{extra}]'")


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Say in plain words why the disk refused a write to this file or folder. Other errors pass through."""
    try:
        yield
    except OSError as error:
        # numpy reports a short write with no error number.
        number = errno.ENOSPC if " requested and " in str(error) else error.errno
        if number not in _DISK_FAULTS:
            raise
        raise CstError(f"{path} could not be written: {_DISK_FAULTS[number]}.") from error
