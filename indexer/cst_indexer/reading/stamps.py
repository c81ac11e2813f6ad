"""Whether an input has changed, or is still being written."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from time import sleep, time

from cst_indexer.errors import InputError
from cst_indexer.reading.folders import is_text_file, visible_files

_QUIET_SECONDS = 0.25
_SUSPECT_QUIET_SECONDS = 3.0
_IDLE_SECONDS = 60.0  # after which a program that keeps a file open is taken to have finished with it


def stamp_of(path: Path) -> str:
    """Differs whenever the file, or one of the folder's text files, may have changed."""
    facts = [(str(file), each.st_size, each.st_mtime_ns, each.st_ctime_ns) for file, each in _statuses(path)]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _statuses(path: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for file in filter(is_text_file, visible_files(path)) if path.is_dir() else [path]:
        with suppress(OSError):  # the reader says what is missing
            yield file, file.stat()


@contextmanager
def unchanging(stamps: Mapping[str, str]) -> Iterator[None]:
    """Around the reading of these paths. That one is half written explains any other fault in it."""
    try:
        yield
    except InputError:
        check_finished(stamps)
        raise
    check_finished(stamps)


def check_finished(stamps: Mapping[str, str], suspect: bool = False) -> None:
    """Refuse the inputs that have changed since they were stamped, or that a program is still writing.

    Nothing in half a file shows that it is one, so one that was saved a moment ago is watched for a moment.
    A `suspect` one, which has lost rows, is watched for longer, as a writer may pause.
    """
    ages = {file: time() - each.st_mtime for path in stamps for file, each in _statuses(Path(path))}
    recent = {str(file.resolve()) for file, age in ages.items() if suspect or age < _IDLE_SECONDS}
    # A caller may well keep its own temporary file open.
    if recent and (writing := _writer(recent, () if suspect else (os.getpid(), os.getppid()))):
        raise InputError(f"{writing}. Try again when that has finished and closed it.")
    quiet = _SUSPECT_QUIET_SECONDS if suspect else _QUIET_SECONDS
    sleep(max(quiet - max(min(ages.values(), default=quiet), 0), 0))
    for path, stamp in stamps.items():
        if stamp_of(Path(path)) != stamp:
            raise InputError(
                f"{path} changed while it was read, so it may be half written. Try again when it is whole. "
                "A file that is written under another name and then renamed is always whole."
            )


def _writer(files: Collection[str], trusted: Collection[int]) -> str | None:
    """Which process has one of the files open for writing. Only Linux tells, and only of the user's own."""
    for process in Path("/proc").glob("[0-9]*"):
        descriptors = []
        with suppress(OSError):
            descriptors = [] if int(process.name) in trusted else [*(process / "fd").iterdir()]
        for descriptor in descriptors:
            with suppress(OSError):
                if (
                    file := str(descriptor.readlink())
                ) in files and descriptor.lstat().st_mode & stat.S_IWUSR:
                    return f"{file} is still being written by process {process.name}"
    return None
