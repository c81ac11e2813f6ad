"""Vectors from any sentence-transformers model, by the fastest way that it allows."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import numpy as np

from cst_core.arrays import Floats
from cst_core.workers import Progress
from cst_indexer.encoder.exported import GRAPH, ExportedEncoder, Role
from cst_indexer.encoder.process import TorchProcess
from cst_indexer.errors import CstError, InputError, writing

_LONGEST = 1500  # characters: more than an encoder reads, and cheap to tokenise
_EXPORT_FORMAT = 1
_LOADING = Lock()


def encode(name: str, texts: Sequence[str], role: Role) -> Floats:
    """Unit vectors, [texts, dimensions], and zeros for texts without a word. Threads may call it at once."""
    with _LOADING:
        encoder = _load(name)
    rows = [row for row, text in enumerate(map(_excerpt, texts)) if any(map(str.isalnum, text))]
    found = encoder.encode([_excerpt(texts[row]) for row in rows] or ["a"], role)  # "a" gives the dimensions
    vectors = np.zeros((len(texts), found.shape[1]), np.float32)
    vectors[rows] = found[: len(rows)]
    return vectors


def tune(name: str, pairs: Sequence[tuple[str, str]], folder: Path, progress: Progress | None = None) -> None:
    """Fine-tune on pairs of a query and its passage, into a new folder that `encode` takes as a name."""
    if len(pairs) < 2:
        raise InputError("Tuning an encoder needs at least two known links.")
    if folder.exists():
        raise InputError(f"{folder} exists. Name a new folder for the tuned encoder.")
    excerpts = [[*map(_excerpt, pair)] for pair in pairs]
    with writing(folder), _draft_of(folder) as draft, closing(TorchProcess(name)) as process:
        process.call("tune", excerpts, draft, progress=progress and partial(progress, "Tuning the encoder"))


def _excerpt(text: str) -> str:
    return text.lstrip()[:_LONGEST].rstrip().encode(errors="replace").decode()  # tokenizers refuse surrogates


@cache
def _load(name: str) -> ExportedEncoder | TorchProcess:
    """A model is exported once per machine. One that cannot be leaves no graph, and torch runs it."""
    folder = _export_folder(name)
    if not os.path.exists(folder):  # noqa: PTH110 - `Path.exists` raises where a folder may not be read
        # The cache may be read-only or full, or another process may have been first.
        with suppress(OSError), _draft_of(folder) as draft, closing(TorchProcess(name)) as process:
            process.encode(["a"], "query")  # a model that does not work at all is an error
            try:
                process.call("export", draft)
            except CstError:
                Path(draft, GRAPH).unlink(missing_ok=True)
    return ExportedEncoder(folder) if os.access(folder / GRAPH, os.R_OK) else TorchProcess(name)


def _export_folder(name: str) -> Path:
    """A model on disk is known by its files, so that a changed one is exported again."""
    files = sorted(Path(name).resolve().rglob("*")) if Path(name).is_dir() else []
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    key = hashlib.sha256(ascii((_EXPORT_FORMAT, stamps or name)).encode()).hexdigest()[:24]
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cst-search", "encoders", key)


@contextmanager
def _draft_of(folder: Path) -> Iterator[str]:
    """Where to write a folder that appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        draft = Path(scratch, "draft").absolute()
        draft.mkdir()
        yield str(draft)
        draft.rename(folder)
