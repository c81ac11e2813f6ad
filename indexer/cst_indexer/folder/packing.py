"""One file of an index: a tree in JSON and the arrays that it points to, mapped without a descriptor."""

import copyreg
import json
import os
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from scipy import sparse

from cst_indexer.folder.schema import name_of, types

_ALIGNMENT = 64


def write_file(path: Path, value: Any, adopt: Callable[[Path], None]) -> None:
    """A part that has a file of its own is only named, and passed to `adopt`."""
    with path.open("wb") as file:
        start, _ = _write(file, json.dumps(_pack(file, adopt, value)).encode())
        file.write(start.to_bytes(8, "little"))
        file.flush()
        os.fsync(file.fileno())


def _write(file: BinaryIO, data: Any) -> list[int]:
    file.write(bytes(-file.tell() % _ALIGNMENT))
    return [file.tell(), file.write(data)]


def _pack(file: BinaryIO, adopt: Callable[[Path], None], part: Any) -> Any:
    pack = partial(_pack, file, adopt)
    if isinstance(part, np.ndarray):
        data = np.ascontiguousarray(part).reshape(-1).view(np.uint8)
        return {"array": _write(file, data), "dtype": part.dtype.str, "shape": part.shape}
    if isinstance(part, sparse.csr_array):
        return {"sparse": pack((part.data, part.indices, part.indptr)), "shape": [*map(int, part.shape)]}
    if isinstance(part, pa.Table):
        return {"table": _write(file, _serialised(part))}
    if isinstance(part, pa.Array):
        return {"column": pack(pa.Table.from_arrays([part], [""]))}
    if stored := getattr(part, "file", ""):
        adopt(Path(stored))
        return {"file": Path(stored).name}
    if is_dataclass(type(part)):
        members = {each.name: pack(getattr(part, each.name)) for each in fields(part) if each.name != "file"}
        return {"type": name_of(type(part)), "members": members}
    if isinstance(part, dict):
        return {"map": [*map(pack, part.items())]}
    if isinstance(part, tuple | list):
        return [*map(pack, part)]
    return part.item() if isinstance(part, np.generic) else part


def read_file(path: Path) -> Any:
    with pa.memory_map(str(path)) as file:  # the mapping lasts as long as any view of it
        whole = file.read_buffer()
    start = int.from_bytes(whole[-8:].to_pybytes(), "little")
    value = _unpack(path, whole, json.loads(whole[start:-8].to_pybytes()))
    return replace(value, file=str(path)) if hasattr(value, "file") else value


def _unpack(path: Path, whole: pa.Buffer, packed: Any) -> Any:
    unpack = partial(_unpack, path, whole)  # a recursive closure is a cycle, which keeps the mapping
    match packed:
        case list():
            return tuple(map(unpack, packed))
        case {"array": [start, size], "dtype": dtype, "shape": shape}:
            return np.frombuffer(whole.slice(start, size), dtype).reshape(shape)
        case {"sparse": arrays, "shape": shape}:
            return sparse.csr_array(unpack(arrays), shape=tuple(shape))
        case {"table": [start, size]}:
            return pa.ipc.open_stream(whole.slice(start, size)).read_all()
        case {"column": table}:
            return unpack(table)[0].chunk(0)
        case {"file": name}:
            return read_file(path.with_name(name))
        case {"type": name, "members": members}:
            return types()[name](**{key: unpack(member) for key, member in members.items()})
        case {"map": items}:
            return dict(unpack(items))
    return packed


def _by_path(part: Any) -> tuple[Any, ...]:
    """A part that has a file travels to and from a cluster's workers as its path."""
    if part.file:
        return read_file, (Path(part.file),)
    return type(part), tuple(getattr(part, each.name) for each in fields(part))


copyreg.pickle(types()["segment"], _by_path)
copyreg.pickle(types()["model"], _by_path)


def _serialised(table: pa.Table) -> pa.Buffer:
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return stream.getvalue()
