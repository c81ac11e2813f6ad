"""Documents as a segment stores them: their columns, their compressed texts, and a digest of each."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pyarrow as pa

from cst_core.arrays import Ints, Keys
from cst_core.kernel import kernel
from cst_core.sparse import read_only
from cst_indexer.arrow import to_numpy

_FRAME_BYTES = 32_768  # larger frames compress better, and make one text slower to read
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class CompressedTexts:
    """Texts end to end in UTF-8, in zstd frames of whole texts."""

    frames: np.ndarray  # bytes
    frame_starts: np.ndarray  # [frames + 1]: in `frames`
    firsts: Ints  # [frames + 1]: each frame's first text
    starts: np.ndarray  # [texts + 1]: in the uncompressed bytes

    @classmethod
    def of(cls, texts: pa.ChunkedArray) -> "CompressedTexts":
        starts, letters = _buffers(texts.combine_chunks())
        firsts = np.append(np.flatnonzero(np.diff(starts[:-1] // _FRAME_BYTES, prepend=-1)), len(texts))
        frames = [
            pa.compress(letters[a:b], "zstd", asbytes=True)
            for a, b in zip(starts[firsts], starts[firsts[1:]], strict=False)
        ]
        sizes = np.cumsum([0, *map(len, frames)])
        return cls(np.frombuffer(b"".join(frames), np.uint8), sizes, firsts.astype(np.int32), starts.copy())

    def read(self, rows: Ints) -> list[str]:
        homes, texts = np.searchsorted(self.firsts, rows, "right") - 1, [""] * len(rows)
        frame, letters, start = -1, b"", 0
        for number in np.argsort(homes, kind="stable").tolist():
            if homes[number] != frame:
                frame = homes[number]
                start, stop = self.starts[self.firsts[frame : frame + 2]].tolist()
                packed = self.frames[self.frame_starts[frame] : self.frame_starts[frame + 1]]
                letters = pa.decompress(packed, stop - start, "zstd", asbytes=True)
            texts[number] = letters[
                self.starts[rows[number]] - start : self.starts[rows[number] + 1] - start
            ].decode()
        return texts


@dataclass(frozen=True)
class Rows:
    table: pa.Table  # without `text`, once that is compressed
    texts: CompressedTexts | None = None
    digests: Keys | None = None

    def packed(self) -> "Rows":
        return Rows(
            self.table.drop_columns("text"), CompressedTexts.of(self.table["text"]), digests_of(self.table)
        )

    def values(self, column: str, rows: Ints) -> list:
        if column == "text" and self.texts:
            return self.texts.read(rows)
        cells = self.table[column]
        return [cells[row].as_py() for row in rows.tolist()]


def digests_of(table: pa.Table) -> Keys:
    """64 bits for each row, which change with any of its cells, and with the table's columns."""
    digests = np.full(
        len(table),
        crc32(repr((table.column_names, table.schema.types, table.schema.metadata)).encode()),
        np.uint64,
    )
    for column in table.columns:
        cells = column.combine_chunks()
        if pa.types.is_nested(cells.type):
            offsets = to_numpy(cells.offsets).astype(np.int64)
            members = _digests(*_buffers(cells.values))
            digests = digests * _MIX + _digests(8 * offsets, read_only(members.view(np.uint8)))
        else:
            digests = digests * _MIX + _digests(*_buffers(cells))
    return digests


def _buffers(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each text starts, and their bytes."""
    texts = texts.cast(pa.large_string())
    _, offsets, letters = texts.buffers()
    starts = np.frombuffer(offsets or bytes(8), np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return starts.copy(), read_only(np.frombuffer(letters or b"", np.uint8))


@kernel
def _digests(starts: np.ndarray, letters: np.ndarray) -> Keys:
    digests = np.empty(len(starts) - 1, np.uint64)
    for row in range(len(digests)):
        digest = np.uint64(starts[row + 1] - starts[row])
        for at in range(starts[row], starts[row + 1], 4):
            word = np.uint64(0)
            for letter in letters[at : min(at + 4, starts[row + 1])]:
                word = word << np.uint64(8) | letter
            digest = (digest ^ word) * _MIX
            digest ^= digest >> np.uint64(29)
        digests[row] = digest
    return digests
