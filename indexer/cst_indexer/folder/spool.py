"""Stacking blocks of rows on disk, so that a collection's vectors never have to fit in memory."""

from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
from scipy import sparse

from cst_core.arrays import Sparse
from cst_indexer.folder.mapping import map_array

Tree = TypeVar("Tree")


def map_arrays(function: Callable[..., Any], tree: Tree, *others: Any) -> Tree:
    """Apply a function to the arrays at each place of like-shaped trees of dataclasses and dicts."""
    if isinstance(tree, dict):
        return type(tree)(
            {key: map_arrays(function, tree[key], *(other[key] for other in others)) for key in tree}
        )
    if is_dataclass(tree):
        parts = ([getattr(each, part.name) for each in (tree, *others)] for part in fields(tree))
        kind: Any = type(tree)
        return kind(*(map_arrays(function, *part) for part in parts))
    return function(tree, *others)


def spool(trees: Iterable[Tree], folder: Path) -> Tree:
    """Stack one or more trees row by row, into mapped files."""
    files = None
    for tree in trees:
        if files is None:
            files = map_arrays(lambda block: (_SparseFile if sparse.issparse(block) else _File)(folder), tree)
        map_arrays(lambda file, block: file.append(block), files, tree)
    assert files is not None
    return map_arrays(lambda file: file.mapped(), files)


class _File:
    """A `.npy` file that grows: the format pads its header so that the row count can."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / f"{uuid4().hex}.npy"
        self.path.touch()
        self.rows = 0
        self.last = np.empty(0)  # no rows, of the blocks' type and width

    def append(self, block: np.ndarray) -> None:
        self.rows, self.last = self.rows + len(block), block[:0].copy()
        header = {"descr": block.dtype.str, "fortran_order": False, "shape": (self.rows, *block.shape[1:])}
        with self.path.open("r+b") as file:
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, 2)
            file.write(np.ascontiguousarray(block).reshape(-1).data)

    def mapped(self) -> np.ndarray:
        return map_array(self.path, self.last.dtype, (self.rows, *self.last.shape[1:]))


class _SparseFile:
    def __init__(self, folder: Path) -> None:
        self.values, self.columns = _File(folder), _File(folder)
        self.lengths = [np.zeros(1, np.int32)]
        self.width = 0

    def append(self, block: Sparse) -> None:
        self.values.append(block.data.astype(np.float32, copy=False))
        self.columns.append(block.indices.astype(np.int32, copy=False))
        self.lengths.append(np.diff(block.indptr))
        self.width = block.shape[1]

    def mapped(self) -> Sparse:
        starts = np.cumsum(
            np.concatenate(self.lengths), dtype=np.int32 if self.values.rows < 2**31 else np.int64
        )
        entries = self.values.mapped(), self.columns.mapped(), starts
        return sparse.csr_array(entries, shape=(len(starts) - 1, self.width))
