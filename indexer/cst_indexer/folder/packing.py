"""A tree of frozen dataclasses as files: each array in its own, which opens mapped; the rest as JSON."""

import re
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa
from scipy import sparse

from cst_indexer.folder.mapping import link_array, map_array
from cst_indexer.stores.faiss_index import FaissIndex

Tree = TypeVar("Tree")


class Packer:
    """Writes each array once, and links to it where it is already a file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._written: dict[int, tuple[object, str]] = {}  # holds the object, so that its id is not reused

    def pack(self, value: Any, place: str) -> Any:
        """The JSON form of a value. `place` says where in the tree it stands, and names its files."""
        if isinstance(value, sparse.csr_array):
            arrays = [
                self.pack(getattr(value, part), f"{place}.{part}") for part in ("data", "indices", "indptr")
            ]
            return {"$sparse": arrays, "shape": [int(size) for size in value.shape]}
        if isinstance(value, np.ndarray | pa.Table | pa.Array | FaissIndex):
            if id(value) not in self._written:
                stem = f"{len(self._written):03}-{re.sub('[^a-z0-9.]+', '_', place.lower())[-80:]}"
                self._written[id(value)] = value, self._write(value, stem)
            layout = {"dtype": value.dtype.str, "shape": value.shape} if isinstance(value, np.ndarray) else {}
            return {"$file": self._written[id(value)][1], **layout}
        if is_dataclass(value):
            return {
                part.name: self.pack(getattr(value, part.name), f"{place}.{part.name}")
                for part in fields(value)
            }
        if isinstance(value, dict):
            return [[key, self.pack(part, f"{place}.{key}")] for key, part in value.items()]
        if isinstance(value, tuple | list):
            return [self.pack(part, f"{place}.{position}") for position, part in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    def _write(self, value: np.ndarray | pa.Table | pa.Array | FaissIndex, stem: str) -> str:
        if isinstance(value, FaissIndex):
            path = self.folder / f"{stem}.faiss"
            if not link_array(value.serialised, path):
                value.serialised.tofile(path)
        elif isinstance(value, np.ndarray):
            path = self.folder / f"{stem}.npy"
            if not link_array(value, path):
                np.save(path, np.asarray(value, order="C"), allow_pickle=False)
        else:
            path = self.folder / f"{stem}.arrow"
            table = value if isinstance(value, pa.Table) else pa.Table.from_arrays([value], [""])
            with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
                writer.write_table(table.combine_chunks())
        return path.name


class Unpacker:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._read = cache(self._read_file)

    def unpack(self, kind: type[Tree], packed: Any) -> Tree:
        return self._value(kind, packed)

    def _value(self, kind: Any, packed: Any) -> Any:
        if not isinstance(packed, dict | list):
            return packed
        if isinstance(packed, dict) and "$file" in packed:
            return self._read(packed["$file"], packed.get("dtype"), *packed.get("shape", ()))
        if isinstance(packed, dict) and "$sparse" in packed:
            arrays = tuple(self._value(np.ndarray, part) for part in packed["$sparse"])
            return sparse.csr_array(arrays, shape=tuple(packed["shape"]))
        origin, arguments = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType):  # only ever `X | None`
            return self._value(arguments[0], packed)
        if origin is dict:
            return {key: self._value(arguments[1], part) for key, part in packed}
        if origin is tuple:
            kinds = arguments[:1] * len(packed) if arguments[-1] is ... else arguments
            return tuple(map(self._value, kinds, packed))
        hints = _hints(kind)
        return kind(**{name: self._value(hints[name], part) for name, part in dict(packed).items()})

    def _read_file(self, name: str, dtype: str, *shape: int) -> Any:
        path = self.folder / Path(name).name
        if path.suffix == ".npy":
            return map_array(path, np.dtype(dtype), shape)
        if path.suffix == ".faiss":
            return FaissIndex(np.asarray(np.memmap(path, np.uint8, "r")))
        table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
        if table.column_names != [""]:
            return table
        return table[0].chunk(0) if len(table) else pa.nulls(0, table[0].type)


_hints = cache(get_type_hints)
