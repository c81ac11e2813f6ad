"""One file of an index: a tree in JSON, and the arrays that it points to. It opens mapped, and holds no descriptor."""

import json
import os
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from cst_indexer.folder.schema import name_of, types

_ALIGNMENT = 64


def write_file(path: Path, value: Any, adopt: Callable[[Path], None]) -> None:
    """A part that has a file of its own is only named, and passed to `adopt`."""
    with path.open("wb") as file:

        def write(data: Any) -> list[int]:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            return [file.tell(), file.write(data)]

        def pack(part: Any) -> Any:
            if isinstance(part, np.ndarray):
                return {
                    "array": write(np.ascontiguousarray(part).reshape(-1).view(np.uint8)),
                    "dtype": part.dtype.str,
                    "shape": part.shape,
                }
            if isinstance(part, sparse.csr_array):
                return {
                    "sparse": pack((part.data, part.indices, part.indptr)),
                    "shape": [*map(int, part.shape)],
                }
            if isinstance(part, pa.Table):
                return {"table": write(_serialised(part))}
            if isinstance(part, pa.Array):
                return {"column": pack(pa.Table.from_arrays([part], [""]))}
            if is_dataclass(part) and getattr(part, "file", "") and part is not value:
                adopt(Path(part.file))  # type: ignore[union-attr]
                return {"file": Path(part.file).name}  # type: ignore[union-attr]
            if is_dataclass(part):
                members = {
                    each.name: pack(getattr(part, each.name)) for each in fields(part) if each.name != "file"
                }
                return {"type": name_of(type(part)), "members": members}
            if isinstance(part, dict):
                return {"map": [*map(pack, part.items())]}
            if isinstance(part, tuple | list):
                return [*map(pack, part)]
            return part.item() if isinstance(part, np.generic) else part

        start, _ = write(json.dumps(pack(value)).encode())
        file.write(start.to_bytes(8, "little"))
        file.flush()
        os.fsync(file.fileno())


def read_file(path: Path) -> Any:
    with pa.memory_map(str(path)) as file:  # the mapping lasts as long as any view of it
        whole = file.read_buffer()
    types_by_name = types()

    def unpack(packed: Any) -> Any:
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
                return types_by_name[name](**{key: unpack(member) for key, member in members.items()})
            case {"map": items}:
                return dict(unpack(items))
        return packed

    value = unpack(json.loads(whole[int.from_bytes(whole[-8:].to_pybytes(), "little") : -8].to_pybytes()))
    return replace(value, file=str(path)) if hasattr(value, "file") else value


def _serialised(table: pa.Table) -> pa.Buffer:
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return stream.getvalue()
