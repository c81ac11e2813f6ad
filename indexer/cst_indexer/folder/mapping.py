"""Arrays that are views of files."""

import math
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np


def map_array(path: Path, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    """A `.npy` file of known layout. `np.load` parses headers with `ast`, which is not thread-safe."""
    if dtype.hasobject:
        raise ValueError(f"{path} does not hold plain numbers")
    header = path.stat().st_size - dtype.itemsize * math.prod(shape)
    return np.asarray(np.memmap(str(path), dtype, "r", header, shape))


def link_array(array: np.ndarray, path: Path) -> bool:
    """Give the file that this array maps another name, if it maps a whole one."""
    mapped: Any = array
    while isinstance(mapped.base, np.ndarray):
        mapped = mapped.base
    if not isinstance(mapped, np.memmap) or mapped.__array_interface__ != array.__array_interface__:
        return False
    try:
        os.link(str(mapped.filename), path)
    except OSError:  # a file system without hard links
        shutil.copyfile(str(mapped.filename), path)
    return True
